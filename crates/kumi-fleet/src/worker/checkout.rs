//! A member's files on a worker: a project of their own, and the checkpoints that leave it.

use std::collections::HashMap;
use std::sync::Arc;

use kumi_core::MemberName;
use kumi_workspace::{Access, Depot, Project, Replica, Snapshot};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::bench::Bench;
use super::deputy::Deputy;
use super::premises::{Folder, Premises};
use crate::error::Result;
use crate::limits::CHECKPOINT_BYTES;
use crate::shelf::Shelf;
use crate::wire::{Answer, Call, Caller, Id, Opening, Terms};

pub(super) struct Checkout {
    project: Project,
    /// Takes the snapshots, and runs no tool.
    replica: Replica,
    depot: Depot,
    alias: String,
    benches: Mutex<HashMap<Id, Arc<Bench>>>,
    /// What the host takes the tree to hold. It is locked by whatever may change the tree.
    tree: tokio::sync::Mutex<Snapshot>,
    _folder: Folder,
}

impl Checkout {
    pub(super) async fn open(
        premises: &Premises,
        depot: Depot,
        owner: MemberName,
        Opening { tree, alias }: Opening,
    ) -> Result<Self> {
        let folder = premises.new_folder();
        depot.check_out(&tree.snapshot, &folder.tree()).await?;
        let project = premises.project(&folder).await?;
        let deputy = Arc::new(Deputy::new(project.root().to_owned(), None));
        let replica = project.replica(owner, Access::default(), deputy, depot.clone()).await?;
        replica.assume(tree.snapshot.clone()).await?;
        let (benches, tree) = (Mutex::default(), tree.snapshot.into());
        Ok(Self { project, replica, depot, alias, benches, tree, _folder: folder })
    }

    async fn bench(&self, premises: &Premises, caller: Caller) -> Result<Arc<Bench>> {
        let Caller { id, name, cwd, may_write } = caller;
        if let Some(bench) = self.benches.lock().get(&id) {
            return Ok(Arc::clone(bench));
        }
        let root = self.project.root();
        // Git has no empty folders.
        drop(std::fs::create_dir_all(root.join(&cwd)));
        let deputy = Arc::new(Deputy::new(root.to_owned(), premises.options.home.clone()));
        let access = Access { may_write, git_write: true, cwd: Some(cwd), ..Access::default() };
        let replica =
            self.project.replica(name, access, deputy.clone(), self.depot.clone()).await?;
        let bench = Arc::new(Bench::new(replica, deputy, self.alias.clone()));
        Ok(Arc::clone(self.benches.lock().entry(id).or_insert(bench)))
    }

    pub(super) async fn see_off(&self, caller: Id) {
        let Some(bench) = self.benches.lock().remove(&caller) else { return };
        bench.end_jobs().await;
    }

    /// What the command that is running has printed so far.
    pub(super) fn printed(&self) -> Option<String> {
        self.benches.lock().values().find_map(|bench| bench.printed())
    }

    /// Makes the tree hold the snapshot that is `arriving`. Resets take effect in the order of
    /// their calls, however long each takes to arrive.
    pub(super) async fn reset(
        &self,
        arriving: impl Future<Output = Result<Snapshot>>,
    ) -> Result<()> {
        let mut tree = self.tree.lock().await;
        *tree = arriving.await?;
        Ok(self.replica.reset(tree.clone()).await?)
    }

    /// Makes `call`, and puts out a checkpoint if it has changed the tree and is still `wanted`.
    pub(super) async fn work(
        &self,
        (premises, shelf): (&Premises, &Shelf),
        call: Call,
        terms: Terms,
        wanted: &CancellationToken,
    ) -> Result<Answer> {
        let bench = self.bench(premises, terms.caller.clone()).await?;
        if !call.acts() {
            return Ok(bench.work(call, terms, wanted).await.0);
        }
        let mut tree = self.tree.lock().await;
        let (mut answer, has_changed) = bench.work(call, terms, wanted).await;
        if has_changed && !wanted.is_cancelled() {
            let snapshot = self.replica.snapshot(Some(tree.clone())).await?;
            if snapshot != *tree {
                let shipment =
                    shelf.ship(&self.depot, snapshot.clone(), Some(&tree), CHECKPOINT_BYTES);
                let shipment = shipment.await?;
                (answer.checkpoint, *tree) = (Some(shipment), snapshot);
            }
        }
        Ok(answer)
    }
}
