//! A running team: its state in memory, and the group commit that keeps the disk in step with it.
//!
//! Transactions take effect in memory at once and reach the disk in the same order. So whoever is
//! about to act on the world, with a request, a command or an acknowledgement, first awaits
//! [`Journal::sync`]; then nothing that led to the act can be lost.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::pin::pin;
use std::sync::Arc;
use std::time::SystemTime;

use kumi_core::{Member, MemberName, Step, Team, Timestamp};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{Notify, broadcast, mpsc};
use tokio::time::Instant;

use crate::{Commit, Entry, Error, Line, Live, Store, Update};

/// How far a viewer may fall behind before it is cut off. It never holds the team up.
const VIEWER_BACKLOG: usize = 4096;

/// Wall-clock time that follows tokio's clock, so it never goes back and a test can pause it.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    origin: Timestamp,
    started: Instant,
}

impl Clock {
    /// A clock that reads `origin` now.
    pub fn starting_at(origin: Timestamp) -> Self {
        Self { origin, started: Instant::now() }
    }

    /// A clock that is set by the system's.
    pub fn system() -> Self {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self::starting_at(Timestamp(since_epoch.as_millis() as u64))
    }

    /// The time.
    pub fn now(&self) -> Timestamp {
        Timestamp(self.origin.0 + self.started.elapsed().as_millis() as u64)
    }
}

/// The one way to read and change a running team. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Journal(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    state: Mutex<State>,
    store: Arc<Mutex<Store>>,
    clock: Clock,
    unwritten: Notify,
    /// Not a `watch`, which wakes its receivers in a random order that no seed repeats.
    written: Notify,
    viewers: broadcast::Sender<Update>,
}

#[derive(Debug)]
struct State {
    team: Team,
    pending: Commit,
    transactions: u64,
    /// How many of those are on disk.
    durable: u64,
    wakers: HashMap<MemberName, Arc<Notify>>,
}

/// Commands to the team and additions to conversations, which are kept together or not at all.
#[derive(Debug)]
pub struct Transaction<'a, 'team> {
    step: &'a mut Step<'team>,
    pending: &'a mut Commit,
    now: Timestamp,
}

impl Transaction<'_, '_> {
    /// Adds to `member`'s conversation.
    pub fn append(&mut self, member: &MemberName, entry: Entry) {
        self.pending.lines.push(Line { at: self.now, member: member.clone(), entry });
    }

    /// Records how the team was launched, for [`Store::charter`].
    pub fn set_charter(&mut self, charter: &impl Serialize) -> Result<(), Error> {
        self.pending.charter = Some(serde_json::to_string(charter)?);
        Ok(())
    }
}

impl<'team> Deref for Transaction<'_, 'team> {
    type Target = Step<'team>;

    fn deref(&self) -> &Self::Target {
        self.step
    }
}

impl DerefMut for Transaction<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.step
    }
}

impl Journal {
    /// Replays `store`. Nothing reaches it until [`Journal::write_behind`] runs.
    pub fn new(store: Store, clock: Clock) -> Result<Self, Error> {
        let state = State {
            team: store.team()?,
            pending: Commit { position: store.position()?, ..Commit::default() },
            transactions: 0,
            durable: 0,
            wakers: HashMap::new(),
        };
        Ok(Self(Arc::new(Shared {
            state: Mutex::new(state),
            store: Arc::new(Mutex::new(store)),
            clock,
            unwritten: Notify::new(),
            written: Notify::new(),
            viewers: broadcast::Sender::new(VIEWER_BACKLOG),
        })))
    }

    /// The time by the journal's clock.
    pub fn now(&self) -> Timestamp {
        self.0.clock.now()
    }

    /// Looks at the team.
    pub fn read<T>(&self, look: impl FnOnce(&Team) -> T) -> T {
        look(&self.0.state.lock().team)
    }

    /// Changes the team and its conversations, and wakes the members that this concerns.
    pub fn transact<T>(&self, change: impl FnOnce(&mut Transaction<'_, '_>) -> T) -> T {
        let now = self.now();
        let mut state = self.0.state.lock();
        let State { team, pending, transactions, wakers, .. } = &mut *state;
        let (outcome, records) =
            team.step(now, |step| change(&mut Transaction { step, pending, now }));
        pending.records.extend(records);
        if !pending.is_empty() {
            *transactions += 1;
            self.0.unwritten.notify_one();
        }
        team.take_touched().filter_map(|name| wakers.get(&name)).for_each(|w| w.notify_waiters());
        outcome
    }

    /// Waits until every transaction so far is on disk. If the disk fails, that is never.
    pub async fn sync(&self) {
        let transactions = self.0.state.lock().transactions;
        loop {
            let written = self.0.written.notified();
            if self.0.state.lock().durable >= transactions {
                return;
            }
            written.await;
        }
    }

    /// Waits until `found` has something to say about `member`, asking again when that changes.
    pub async fn until<T>(
        &self,
        member: &MemberName,
        mut found: impl FnMut(&Team, &Member) -> Option<T>,
    ) -> T {
        let waker = self.0.state.lock().wakers.entry(member.clone()).or_default().clone();
        loop {
            let mut changed = pin!(waker.notified());
            changed.as_mut().enable();
            if let Some(found) = self.read(|team| found(team, team.member(member.as_str()).ok()?)) {
                return found;
            }
            changed.await;
        }
    }

    /// Writes transactions as they come, as many at once as there are, until the disk fails.
    ///
    /// Each commit goes to `durable` and to the viewers once it is safe.
    pub async fn write_behind(&self, durable: mpsc::UnboundedSender<Arc<Commit>>) -> Error {
        loop {
            self.0.unwritten.notified().await;
            // Those whom a transaction woke have one of their own to add to the same sync.
            tokio::task::yield_now().await;
            let (commit, transactions) = {
                let mut state = self.0.state.lock();
                let mut commit = std::mem::take(&mut state.pending);
                commit.position += (commit.records.len() + commit.lines.len()) as u64;
                state.pending.position = commit.position;
                (Arc::new(commit), state.transactions)
            };
            if commit.is_empty() {
                continue;
            }
            let written = commit.clone();
            if let Err(error) = self.with_store(move |store| store.write(&written)).await {
                return error;
            }
            // Neither the dispatcher nor a viewer has to be listening.
            drop(durable.send(commit.clone()));
            drop(self.0.viewers.send(Update::Commit(commit)));
            self.0.state.lock().durable = transactions;
            self.0.written.notify_waiters();
        }
    }

    /// Uses the store, off the async threads if there is a disk to wait for.
    pub async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> T + Send + 'static,
    ) -> T {
        let store = self.0.store.clone();
        if let Some(mut store) = store.try_lock().filter(|store| store.is_in_memory()) {
            return work(&mut store);
        }
        unblock(move || work(&mut store.lock())).await
    }

    /// Shows viewers a piece of a reply that is still arriving.
    pub fn stream(&self, member: &MemberName, live: Live) {
        drop(self.0.viewers.send(Update::Live(member.clone(), live)));
    }

    /// What happens from now on.
    pub fn subscribe(&self) -> broadcast::Receiver<Update> {
        self.0.viewers.subscribe()
    }
}

/// Does blocking `work` off the async threads.
pub async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(outcome) => outcome,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this future.
        Err(_) => std::future::pending().await,
    }
}
