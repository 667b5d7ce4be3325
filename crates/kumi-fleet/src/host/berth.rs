//! A member's checkout on one worker, kept in step with its mirror.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use kumi_workspace::{Merged, Refusal, Snapshot};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;

use super::lease::{Lapse, Lease};
use super::mirror::{Mirror, Pass};
use crate::limits::{CHECKPOINT_BYTES, TREE_BYTES};
use crate::wire::{Answer, Call, Opening, Reply, Request, Shipment, Terms};

pub(super) struct Berth {
    pub lease: Arc<Lease>,
    mirror: Arc<Mirror>,
    /// What the checkout holds. It is locked for the whole of a call that may change that.
    tree: Mutex<Snapshot>,
}

/// What came of a call.
pub(super) struct Outcome {
    pub result: Result<Value, Refusal>,
    /// The files that a search would show.
    pub found: BTreeSet<PathBuf>,
    /// What became of its changes, if it had any.
    pub merged: Option<Merged>,
}

impl Outcome {
    pub(super) fn value<T: DeserializeOwned>(&mut self) -> Result<T, Refusal> {
        let value = std::mem::replace(&mut self.result, Ok(Value::Null))?;
        let invalid = |error| Refusal::Failed(format!("The worker's answer is not valid: {error}"));
        serde_json::from_value(value).map_err(invalid)
    }
}

impl Berth {
    /// Has the worker check the mirror out, sending only what it lacks.
    pub(super) async fn open(lease: Arc<Lease>, mirror: Arc<Mirror>) -> Result<Self, Lapse> {
        let latest = ask(&lease, &Request::Latest).await?.result.unwrap_or_default();
        let mut base = serde_json::from_value::<Option<Snapshot>>(latest)?;
        if let Some(latest) = &base
            && !mirror.depot.has(latest).await
        {
            base = None;
        }
        mirror.replica.prepare().await?;
        let tree = ship(&lease, &mirror, base).await?;
        let snapshot = tree.snapshot.clone();
        let alias = mirror.root().to_string_lossy().into_owned();
        ask(&lease, &Request::Open(Opening { tree, alias })).await?;
        Ok(Self { lease, mirror, tree: Mutex::new(snapshot) })
    }

    /// Waits until the last checkpoint of a lease that is over is in the mirror.
    pub(super) async fn settle(&self) {
        drop(self.tree.lock().await);
    }

    /// Makes `call`, in whose search the `withheld` files have no part. A lapse ends the lease.
    pub(super) async fn call(
        &self,
        pass: &Pass,
        call: &Call,
        withheld: &BTreeSet<PathBuf>,
    ) -> Result<Outcome, Lapse> {
        let unreadable = if call.runs() { pass.unreadable() } else { Vec::new() };
        let terms = Terms { caller: pass.caller.clone(), unreadable, withheld: withheld.clone() };
        let request = Request::Work(call.clone(), terms);
        let outcome = if call.acts() {
            self.act(pass, &request).await
        } else {
            self.look(pass, &request).await
        };
        outcome.inspect_err(|_| self.lease.over.cancel())
    }

    /// Ends the jobs of a member that has left. If the worker does not answer, they end with it.
    pub(super) async fn see_off(&self, pass: &Pass) {
        drop(ask(&self.lease, &Request::Leave(pass.caller.id)).await);
    }

    async fn look(&self, pass: &Pass, request: &Request) -> Result<Outcome, Lapse> {
        // While a command runs the checkout stays as it is, and reads need not wait for its end.
        if let Ok(mut tree) = self.tree.try_lock() {
            self.catch_up(pass, &mut tree).await?;
        } else if self.mirror.is_stale() {
            self.catch_up(pass, &mut *self.tree.lock().await).await?;
        }
        let Answer { result, found, .. } = ask(&self.lease, request).await?;
        Ok(Outcome { result, found, merged: None })
    }

    async fn act(&self, pass: &Pass, request: &Request) -> Result<Outcome, Lapse> {
        let mut tree = self.tree.lock().await;
        self.catch_up(pass, &mut tree).await?;
        self.lease.clear_output();
        let doubt = self.mirror.doubt();
        let Answer { result, found, checkpoint } = ask(&self.lease, request).await?;
        let mut merged = None;
        if let Some(checkpoint) = checkpoint {
            self.lease.shelf.receive(&self.mirror.depot, &checkpoint, CHECKPOINT_BYTES).await?;
            let merge = pass.replica.merge(tree.clone(), checkpoint.snapshot.clone());
            merged = Some(merge.await?);
            *tree = checkpoint.snapshot;
        }
        if !merged.as_ref().is_some_and(|merged| merged.differs) {
            doubt.dispel();
        }
        Ok(Outcome { result, found, merged })
    }

    /// Sends what has changed in the mirror, and takes back what the mirror has refused.
    async fn catch_up(&self, pass: &Pass, tree: &mut Snapshot) -> Result<(), Lapse> {
        if self.lease.over.is_cancelled() {
            return Err(Lapse::NotBegun);
        }
        let doubt = self.mirror.doubt();
        if pass.replica.prepare().await? || self.mirror.is_stale() {
            let shipment = ship(&self.lease, &self.mirror, Some(tree.clone())).await?;
            let snapshot = shipment.snapshot.clone();
            // Whatever went wrong, the call that this makes way for has not begun.
            ask(&self.lease, &Request::Reset(shipment)).await.map_err(|_| Lapse::NotBegun)?;
            *tree = snapshot;
        }
        doubt.dispel();
        Ok(())
    }
}

async fn ship(lease: &Lease, mirror: &Mirror, base: Option<Snapshot>) -> Result<Shipment, Lapse> {
    mirror.set_stale(false);
    let snapshot = mirror.replica.snapshot(base.clone()).await?;
    let shipping = lease.shelf.ship(&mirror.depot, snapshot, base.as_ref(), TREE_BYTES);
    Ok(lease.over.run_until_cancelled(shipping).await.ok_or(Lapse::NotBegun)??)
}

async fn ask(lease: &Lease, request: &Request) -> Result<Answer, Lapse> {
    let reply = lease.call(lease.shelf.wrap(request).await?).await?;
    lease.shelf.unwrap::<Reply>(&reply).await?.map_err(Lapse::Broken)
}
