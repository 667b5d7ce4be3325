//! Keeps a member's workspace on a worker: finds one, sets it up, and finds the next.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use kumi_core::clip;
use kumi_workspace::{Command, Exit, Ran, Refusal};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::berth::Berth;
use super::lease::{Lapse, Lease};
use super::mirror::{Mirror, Pass};
use super::{Fleet, Placement, Progress};
use crate::error::{Error, Result};
use crate::limits::{TEXT_BYTES, WORKER_ATTEMPTS};
use crate::wire::{Call, Id};

/// All that it takes to put one member's workspace on a worker.
pub(super) struct Tenant {
    pub fleet: Arc<Fleet>,
    pub mirror: Arc<Mirror>,
    pub setup: Mutex<Option<Command>>,
    /// How many checkouts it has left.
    pub moves: AtomicU64,
    id: Id,
    owner: Arc<Pass>,
    placement: Placement,
    /// Lives while a member of the team works here, and after that while a gate makes a call.
    keeper: Mutex<Weak<Keeper>>,
}

#[derive(Clone)]
enum State {
    Seeking,
    Ready(Arc<Berth>),
    Failed(String),
}

/// Dropping it gives the worker's slot back.
pub(super) struct Keeper {
    state: watch::Receiver<State>,
    _task: AbortOnDropHandle<()>,
}

impl Keeper {
    fn start(tenant: Arc<Tenant>) -> Self {
        let (sender, state) = watch::channel(State::Seeking);
        let task = tokio::spawn(async move {
            let Err(error) = tenant.keep(&sender).await;
            sender.send_replace(State::Failed(error.to_string()));
            (tenant.placement.report)(Progress::Failed(error));
        });
        Self { state, _task: AbortOnDropHandle::new(task) }
    }

    /// The member's checkout, if it has one just now.
    fn current(&self) -> Option<Arc<Berth>> {
        match &*self.state.borrow() {
            State::Ready(berth) if !berth.lease.over.is_cancelled() => Some(Arc::clone(berth)),
            _ => None,
        }
    }

    /// The member's checkout, once it has one.
    pub(super) async fn berth(&self) -> Result<Arc<Berth>, Refusal> {
        let mut state = self.state.clone();
        loop {
            if let State::Failed(reason) = &*state.borrow_and_update() {
                return Err(Refusal::Failed(format!("The workspace has no worker: {reason}")));
            }
            if let Some(berth) = self.current() {
                return Ok(berth);
            }
            state.changed().await.expect("a keeper says that it has failed before it ends");
        }
    }
}

impl Tenant {
    pub(super) fn new(
        fleet: Arc<Fleet>,
        mirror: Mirror,
        owner: Arc<Pass>,
        placement: Placement,
    ) -> Arc<Self> {
        let (id, mirror, (setup, moves, keeper)) =
            (Id::random(), mirror.into(), Default::default());
        Arc::new(Self { fleet, mirror, setup, moves, id, owner, placement, keeper })
    }

    /// Its keeper, which is started if it has none.
    pub(super) fn keeper(self: &Arc<Self>) -> Arc<Keeper> {
        let mut slot = self.keeper.lock();
        let keeper = slot.upgrade().unwrap_or_else(|| Keeper::start(Arc::clone(self)).into());
        *slot = Arc::downgrade(&keeper);
        keeper
    }

    /// Its checkout, if it has one just now.
    pub(super) fn berth(&self) -> Option<Arc<Berth>> {
        self.keeper.lock().upgrade()?.current()
    }

    async fn keep(&self, state: &watch::Sender<State>) -> Result<Infallible> {
        let (report, member) = (&self.placement.report, &self.owner.caller.name);
        let mut failures = 0;
        loop {
            report(Progress::Waiting);
            let lease = Lease::seek(&self.fleet, self.id, member, &self.placement).await?;
            let _ends_with_this = lease.over.clone().drop_guard();
            report(Progress::Placed(lease.worker.clone()));
            match self.move_in(&lease).await {
                Ok(Ok(berth)) => {
                    failures = 0;
                    state.send_replace(State::Ready(Arc::clone(&berth)));
                    lease.over.cancelled().await;
                    berth.settle().await;
                    self.moves.fetch_add(1, Ordering::Relaxed);
                }
                Ok(Err(output)) => {
                    return Err(Error::Setup { worker: lease.worker.clone(), output });
                }
                Err(_) if failures + 1 < WORKER_ATTEMPTS => failures += 1,
                Err(lapse) => {
                    let problem = match lapse {
                        Lapse::Broken(problem) => clip(&problem, TEXT_BYTES),
                        Lapse::NotBegun | Lapse::Lost { .. } => "the worker was lost".to_owned(),
                    };
                    return Err(Error::Opening { worker: lease.worker.clone(), problem });
                }
            }
        }
    }

    /// A checkout that is ready for work, or else what its setup command printed.
    async fn move_in(&self, lease: &Arc<Lease>) -> Result<Result<Arc<Berth>, String>, Lapse> {
        // The second member of a team to arrive finds the first one's tree, and brings less.
        let arrival = self.fleet.arrival(lease.process).lock_owned().await;
        let berth = Arc::new(Berth::open(Arc::clone(lease), Arc::clone(&self.mirror)).await?);
        drop(arrival);
        let Some(setup) = self.setup.lock().clone() else { return Ok(Ok(berth)) };
        let mut outcome = berth.call(&self.owner, &Call::Run(setup), &BTreeSet::new()).await?;
        Ok(match outcome.value::<Ran>() {
            Ok(ran) if ran.exit == Exit::Code(0) => Ok(berth),
            Ok(ran) => Err(clip(&ran.output, TEXT_BYTES)),
            Err(refusal) => Err(clip(&refusal.to_string(), TEXT_BYTES)),
        })
    }
}
