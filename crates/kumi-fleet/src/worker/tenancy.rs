//! The worker's end of a lease: answers the host's calls for as long as it hears from the host.

use std::sync::{Arc, OnceLock};

use async_nats::Subscriber;
use kumi_core::{MemberName, clip};
use kumi_workspace::Snapshot;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::calls::Calls;
use super::checkout::Checkout;
use super::premises::Team;
use super::{Happening, Worker};
use crate::error::{Error, Result};
use crate::limits::{TEXT_BYTES, TREE_BYTES, WORKER_PATIENCE};
use crate::server::hear;
use crate::shelf::Shelf;
use crate::wire::{Answer, Call, LeaseId, Parcel, Reply, Request, Shipment, ToHost, ToWorker};

const SILENT: &str = "its host fell silent";

pub(super) struct Tenancy {
    desk: Arc<Desk>,
    lease: LeaseId,
    messages: Subscriber,
    calls: Calls,
    running: JoinSet<(u64, Parcel)>,
}

/// What a lease's calls work with.
struct Desk {
    worker: Arc<Worker>,
    member: MemberName,
    team: Arc<Team>,
    shelf: Shelf,
    checkout: OnceLock<Checkout>,
}

impl Tenancy {
    pub(super) fn new(
        worker: Arc<Worker>,
        lease: LeaseId,
        member: MemberName,
        team: Arc<Team>,
        shelf: Shelf,
        messages: Subscriber,
    ) -> Self {
        let desk = Arc::new(Desk { worker, member, team, shelf, checkout: OnceLock::new() });
        Self { desk, lease, messages, calls: Calls::default(), running: JoinSet::new() }
    }

    /// Serves the lease to its end, and ends whatever is running then.
    pub(super) async fn serve(mut self) {
        let desk = Arc::clone(&self.desk);
        (desk.worker.options.report)(Happening::Took(&desk.member));
        let reason = self.attend(&desk).await;
        self.running.shutdown().await;
        (desk.worker.options.report)(Happening::Released { member: &desk.member, reason });
    }

    async fn attend(&mut self, desk: &Desk) -> &'static str {
        let mut deadline = Instant::now() + WORKER_PATIENCE;
        loop {
            let is_draining = desk.worker.draining.is_cancelled();
            if is_draining && self.calls.are_settled() {
                self.send(&ToHost::Gone).await;
                return "the worker is draining";
            }
            tokio::select! {
                biased;
                () = desk.team.ended.cancelled() => return "its team has ended",
                () = sleep_until(deadline) => return SILENT,
                () = desk.worker.draining.cancelled(), if !is_draining => {}
                Some(finished) = self.running.join_next() => {
                    let Ok((id, reply)) = finished else { return "a call has panicked" };
                    self.calls.finish(id, reply.clone());
                    self.send(&ToHost::Reply { id, reply }).await;
                }
                message = hear(&mut self.messages) => {
                    // A process that was suspended wakes to messages that are long out of date.
                    if Instant::now() >= deadline {
                        return SILENT;
                    }
                    deadline = Instant::now() + WORKER_PATIENCE;
                    match message {
                        ToWorker::Call { .. } if is_draining => {}
                        ToWorker::Call { id, request } => self.begin(id, request),
                        ToWorker::Pulse(pulse) => {
                            self.calls.hear(pulse);
                            self.beat().await;
                        }
                        ToWorker::End => return "its host is done with it",
                    }
                }
            }
        }
    }

    fn begin(&mut self, id: u64, request: Parcel) {
        let Some(wanted) = self.calls.begin(id, only_waits(&request)) else { return };
        let desk = Arc::clone(&self.desk);
        self.running.spawn(async move {
            let answer = desk.answer(&request, &wanted).await;
            let failure = |error: Error| Reply::Err(clip(&error.to_string(), TEXT_BYTES / 10));
            let reply = match desk.shelf.wrap(&answer.map_or_else(failure, Ok)).await {
                Ok(reply) => reply,
                Err(error) => desk.shelf.wrap(&failure(error)).await.expect("it fits a message"),
            };
            (id, reply)
        });
    }

    async fn beat(&self) {
        for (id, reply) in self.calls.unheard() {
            self.send(&ToHost::Reply { id, reply }).await;
        }
        let printed = self.desk.checkout.get().and_then(Checkout::printed);
        self.send(&ToHost::Beat { missing: self.calls.missing(), printed }).await;
    }

    async fn send(&self, message: &ToHost) {
        self.desk.worker.server.send(self.lease.host_subject(), message).await;
    }
}

fn only_waits(request: &Parcel) -> bool {
    let Parcel::Inline(json) = request else { return false };
    matches!(serde_json::from_str(json.get()), Ok(Request::Work(Call::Wait(_), _)))
}

impl Desk {
    async fn answer(&self, request: &Parcel, wanted: &CancellationToken) -> Result<Answer> {
        let (depot, done) = (&self.team.depot, || Ok(Ok(().into()).into()));
        match (self.shelf.unwrap(request).await?, self.checkout.get()) {
            (Request::Latest, _) => Ok(Ok(serde_json::to_value(depot.latest().await?)?).into()),
            (Request::Open(opening), None) => {
                self.receive(&opening.tree).await?;
                let premises = &self.worker.premises;
                let checkout =
                    Checkout::open(premises, depot.clone(), self.member.clone(), opening).await?;
                self.checkout.get_or_init(|| checkout);
                done()
            }
            (Request::Reset(shipment), Some(checkout)) => {
                checkout.reset(self.receive(&shipment)).await?;
                done()
            }
            (Request::Work(call, terms), Some(checkout)) => {
                checkout.work((&self.worker.premises, &self.shelf), call, terms, wanted).await
            }
            (Request::Leave(caller), Some(checkout)) => {
                checkout.see_off(caller).await;
                done()
            }
            _ => Err(Error::OutOfTurn),
        }
    }

    async fn receive(&self, shipment: &Shipment) -> Result<Snapshot> {
        let bytes = self.shelf.receive(&self.team.depot, shipment, TREE_BYTES).await?;
        if bytes > 0 {
            (self.worker.options.report)(Happening::Received { member: &self.member, bytes });
        }
        Ok(shipment.snapshot.clone())
    }
}
