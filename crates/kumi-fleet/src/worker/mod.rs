//! A worker: takes offers from the work queue while it has a free slot, and serves each lease.

mod bench;
mod calls;
mod checkout;
mod deputy;
mod premises;
mod tenancy;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use async_nats::Subscriber;
use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{AckKind, Message};
use futures::StreamExt;
use futures::future::join_all;
use kumi_core::{Label, MemberName, WorkerName};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::premises::Premises;
use self::tenancy::Tenancy;
use crate::Server;
use crate::error::{Error, Result};
use crate::limits::{PULL_LIFE, PULSE};
use crate::server::hear;
use crate::wire::{Id, Offer, ToHost};

/// What a worker offers, and where it works.
pub struct WorkerOptions {
    /// What `kumi status` calls it.
    pub name: WorkerName,
    /// What members may ask it for.
    pub labels: Vec<Label>,
    /// How many workspaces it holds at once.
    pub slots: u16,
    /// Where it keeps them. Several workers may share this folder.
    pub folder: PathBuf,
    /// What its workspaces are opened with. The folder is hidden from commands in any case.
    pub workspaces: kumi_workspace::Options,
    /// Hears what it does.
    pub report: Box<dyn Fn(Happening<'_>) + Send + Sync>,
}

/// Something that a worker has done, or that keeps it from working.
#[derive(Debug)]
#[allow(missing_docs, reason = "`Display` says what each one is")]
pub enum Happening<'a> {
    Took(&'a MemberName),
    Received { member: &'a MemberName, bytes: u64 },
    Released { member: &'a MemberName, reason: &'static str },
    Stalled(&'a Error),
}

impl fmt::Display for Happening<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Took(member) => write!(f, "Took {member}"),
            Self::Received { member, bytes } => write!(f, "Received {bytes} bytes for {member}"),
            Self::Released { member, reason } => write!(f, "Released {member}: {reason}"),
            Self::Stalled(error) => write!(f, "Cannot take work, and keeps trying: {error}"),
        }
    }
}

/// This machine's workspaces, on offer to the teams that use a server.
pub struct Worker {
    options: WorkerOptions,
    server: Server,
    process: Id,
    premises: Premises,
    slots: Arc<Semaphore>,
    tenancies: TaskTracker,
    draining: CancellationToken,
}

impl Worker {
    /// Makes ready to work. A machine without a sandbox is refused.
    pub async fn new(server: Server, options: WorkerOptions) -> Result<Self> {
        let premises = Premises::occupy(&options.folder, options.workspaces.clone()).await?;
        let slots = Arc::new(Semaphore::new(options.slots.into()));
        let (process, (tenancies, draining)) = (Id::random(), Default::default());
        Ok(Self { options, server, process, premises, slots, tenancies, draining })
    }

    /// Works until `drain` fires. It then finishes the commands that are running, and hands every
    /// workspace back. Dropping the future ends the commands, as if the worker had been killed.
    pub async fn run(self, drain: impl Future<Output = ()>) -> Result<()> {
        let (endings, worker) = (self.server.endings().await?, Arc::new(self));
        let labels = worker.options.labels.iter().map(Some).chain([None]);
        let queues = join_all(labels.map(|label| worker.serve_queue(label)));
        tokio::select! {
            _ = queues => {}
            () = worker.follow(endings) => {}
            () = drain => {}
        }
        worker.draining.cancel();
        worker.tenancies.close();
        worker.tenancies.wait().await;
        // A host that does not hear the last words finds out from the silence.
        drop(timeout(PULSE, worker.server.client.flush()).await);
        Ok(())
    }

    async fn follow(&self, mut endings: Subscriber) {
        loop {
            self.premises.dismiss(hear(&mut endings).await);
        }
    }

    async fn serve_queue(self: &Arc<Self>, label: Option<&Label>) {
        let mut is_stalled = false;
        loop {
            // The server may be restarting, with or without what it had stored.
            match self.server.queue(label).await {
                Ok(queue) => {
                    is_stalled = false;
                    while self.take_next(&queue).await.is_ok() {}
                }
                Err(_) if is_stalled => {}
                Err(error) => {
                    is_stalled = true;
                    (self.options.report)(Happening::Stalled(&error));
                }
            }
            sleep(PULSE / 2).await;
        }
    }

    async fn take_next(self: &Arc<Self>, queue: &PullConsumer) -> Result<()> {
        drop(self.slots.acquire().await);
        let pull = async {
            let batch = queue.batch().max_messages(1).expires(PULL_LIFE).messages().await;
            batch.map_err(Error::server)?.next().await.transpose().map_err(Error::server)
        };
        let Some(message) = timeout(PULL_LIFE + PULSE, pull).await.map_err(Error::server)?? else {
            return Ok(());
        };
        let verdict = self.consider(&message).await;
        message.ack_with(verdict).await.map_err(Error::server)
    }

    async fn consider(self: &Arc<Self>, message: &Message) -> AckKind {
        let Ok(offer) = serde_json::from_slice::<Offer>(&message.payload) else {
            return AckKind::Ack;
        };
        let fits = offer.labels.iter().all(|label| self.options.labels.contains(label));
        let Some(slot) = Arc::clone(&self.slots).try_acquire_owned().ok().filter(|_| fits) else {
            return AckKind::Nak(Some(PULSE / 10));
        };
        match self.claim(offer).await {
            Ok(tenancy) => drop(self.tenancies.spawn(async move {
                tenancy.serve().await;
                drop(slot);
            })),
            // The offer is void, or will be made again.
            Err(Error::Server(_)) => {}
            Err(error) => (self.options.report)(Happening::Stalled(&error)),
        }
        AckKind::Ack
    }

    async fn claim(self: &Arc<Self>, Offer { lease, member, .. }: Offer) -> Result<Tenancy> {
        let (leases, shelf) = self.server.buckets(lease.team).await?;
        let messages = self.server.listen(lease.worker_subject()).await?;
        let team = self.premises.team(lease.team).await?;
        let claim = ToHost::Claimed { worker: self.options.name.clone(), process: self.process };
        let (key, entry) = (lease.workspace.to_string(), serde_json::to_vec(&claim)?);
        leases.update(key, entry.into(), lease.epoch).await.map_err(Error::server)?;
        self.server.send(lease.host_subject(), &claim).await;
        Ok(Tenancy::new(Arc::clone(self), lease, member, team, shelf, messages))
    }
}
