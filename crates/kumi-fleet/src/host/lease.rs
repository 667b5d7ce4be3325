//! The host's end of a lease: finds a worker, carries calls to it, and notices its silence.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_nats::Subscriber;
use kumi_core::{MemberName, WorkerName};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::{Fleet, Placement};
use crate::Server;
use crate::error::{Error, Result};
use crate::limits::{HOST_PATIENCE, OFFER_LIFE, PULSE};
use crate::server::hear;
use crate::shelf::Shelf;
use crate::wire::{Id, LeaseId, Offer, Parcel, Pulse, ToHost, ToWorker};

/// Why a call has no answer. In each case the lease is over.
#[derive(Debug)]
pub(super) enum Lapse {
    /// The worker never began it, if it is a command.
    NotBegun,
    /// The worker fell silent, and may have begun it.
    Lost { printed: String },
    /// The worker cannot go on, or what it sent cannot be taken.
    Broken(String),
}

impl<E: Into<Error>> From<E> for Lapse {
    fn from(error: E) -> Self {
        Self::Broken(error.into().to_string())
    }
}

pub(super) struct Lease {
    pub worker: WorkerName,
    pub process: Id,
    pub shelf: Shelf,
    pub over: CancellationToken,
    id: LeaseId,
    server: Server,
    calls: Mutex<Calls>,
    /// Has the next pulse sent at once, because a call was given up.
    abandoned: Notify,
}

#[derive(Default)]
struct Calls {
    next: u64,
    open: BTreeMap<u64, (Parcel, oneshot::Sender<Parcel>)>,
    printed: String,
    drained: bool,
}

impl Lease {
    /// Offers `workspace` until a worker with the placement's labels claims it, or its patience ends.
    pub(super) async fn seek(
        fleet: &Fleet,
        workspace: Id,
        member: &MemberName,
        Placement { labels, patience, .. }: &Placement,
    ) -> Result<Arc<Self>> {
        let (server, team) = (&fleet.server, fleet.team);
        let (mut unanswered, mut trouble) = (None::<LeaseId>, None);
        let rounds = async {
            loop {
                let began = Instant::now();
                let offer = async {
                    let (leases, shelf) = server.admit(team).await?;
                    // The new revision also voids every earlier offer.
                    let entry = leases.put(workspace.to_string(), "wanted".into());
                    let epoch = entry.await.map_err(Error::server)?;
                    let lease = LeaseId { team, workspace, epoch, channel: Id::random() };
                    if let Some(earlier) = unanswered.replace(lease) {
                        // A worker whose claim came too late would hold its slot for nothing.
                        server.send(earlier.worker_subject(), &ToWorker::End).await;
                    }
                    let messages = server.listen(lease.host_subject()).await?;
                    let offer = Offer { lease, member: member.clone(), labels: labels.clone() };
                    server.offer(&offer).await.map(|()| (lease, shelf, messages))
                };
                match offer.await {
                    Ok((id, shelf, messages)) => {
                        trouble = None;
                        if let Some(lease) = Self::await_claim(server, id, shelf, messages).await {
                            return lease;
                        }
                    }
                    Err(error) => {
                        trouble = Some(error);
                        sleep_until(began + PULSE).await;
                    }
                }
            }
        };
        let lease = timeout(*patience, rounds).await;
        lease.map_err(|_| trouble.unwrap_or(Error::NoWorker(patience.as_secs())))
    }

    async fn await_claim(
        server: &Server,
        id: LeaseId,
        shelf: Shelf,
        mut messages: Subscriber,
    ) -> Option<Arc<Self>> {
        let claim = timeout(OFFER_LIFE, hear(&mut messages)).await;
        let Ok(ToHost::Claimed { worker, process }) = claim else { return None };
        let (server, (over, calls, abandoned)) = (server.clone(), Default::default());
        let lease = Arc::new(Self { worker, process, shelf, over, id, server, calls, abandoned });
        tokio::spawn(Arc::clone(&lease).attend(messages));
        Some(lease)
    }

    /// Has the worker answer `request`. Dropping the future ends the call there.
    pub(super) async fn call(&self, request: Parcel) -> Result<Parcel, Lapse> {
        if self.over.is_cancelled() {
            return Err(Lapse::NotBegun);
        }
        let (sender, reply) = oneshot::channel();
        let id = {
            let mut calls = self.calls.lock();
            let id = calls.next;
            calls.next += 1;
            calls.open.insert(id, (request.clone(), sender));
            id
        };
        let _open = Open { lease: self, id };
        self.send(&ToWorker::Call { id, request }).await;
        tokio::select! {
            biased;
            Ok(reply) = reply => Ok(reply),
            () = self.over.cancelled() => Err(match &*self.calls.lock() {
                Calls { drained: true, .. } => Lapse::NotBegun,
                Calls { printed, .. } => Lapse::Lost { printed: printed.clone() },
            }),
        }
    }

    /// Forgets what the last command printed, as the next is about to begin.
    pub(super) fn clear_output(&self) {
        self.calls.lock().printed.clear();
    }

    async fn send(&self, message: &ToWorker) {
        self.server.send(self.id.worker_subject(), message).await;
    }

    /// Runs the lease to its end. Nothing listens to the worker after that, which is the fence.
    async fn attend(self: Arc<Self>, mut messages: Subscriber) {
        let (mut pulses, mut serial, mut heard) = (interval(PULSE), 0, Instant::now());
        pulses.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                () = self.over.cancelled() => break,
                _ = pulses.tick() => {
                    serial += 1;
                    self.send(&ToWorker::Pulse(self.pulse(serial))).await;
                }
                () = self.abandoned.notified() => pulses.reset_immediately(),
                message = hear(&mut messages) => {
                    heard = Instant::now();
                    self.take(message).await;
                }
                () = sleep_until(heard + HOST_PATIENCE) => self.over.cancel(),
            }
        }
        self.send(&ToWorker::End).await;
    }

    fn pulse(&self, serial: u64) -> Pulse {
        let calls = self.calls.lock();
        Pulse { serial, next: calls.next, open: calls.open.keys().copied().collect() }
    }

    async fn take(&self, message: ToHost) {
        match message {
            ToHost::Reply { id, reply } => {
                if let Some((_, caller)) = self.calls.lock().open.remove(&id) {
                    drop(caller.send(reply));
                }
            }
            ToHost::Beat { missing, printed } => {
                let again: Vec<_> = {
                    let mut calls = self.calls.lock();
                    calls.printed = printed.unwrap_or(std::mem::take(&mut calls.printed));
                    let again = calls.open.iter().filter(|(id, _)| missing.contains(id));
                    again.map(|(id, (request, _))| (*id, request.clone())).collect()
                };
                for (id, request) in again {
                    self.send(&ToWorker::Call { id, request }).await;
                }
            }
            ToHost::Gone => {
                self.calls.lock().drained = true;
                self.over.cancel();
            }
            ToHost::Claimed { .. } => {}
        }
    }
}

/// A call that somebody waits for.
struct Open<'a> {
    lease: &'a Lease,
    id: u64,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if self.lease.calls.lock().open.remove(&self.id).is_some() {
            self.lease.abandoned.notify_one();
        }
    }
}
