//! All that outlasts a host: chance, the outside world, and the record that is audited.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Poll;

use kumi_core::MemberName;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Verdict;
use super::audit::Audit;
use super::behaviour::Mind;
use super::dice::Dice;
use super::scenario::Scenario;
use super::till::Till;

/// What commands and edits have really done.
#[derive(Default)]
pub(super) struct Deeds {
    /// The marks of the calls that have acted.
    pub(super) acted: BTreeSet<u64>,
    /// How often each command has succeeded for each member.
    pub(super) passes: BTreeMap<(MemberName, String), u64>,
    /// How often each member's worktree has landed.
    pub(super) landings: BTreeMap<MemberName, u64>,
}

pub(super) struct World {
    pub(super) dice: Dice,
    pub(super) scenario: Scenario,
    pub(super) audit: Mutex<Audit>,
    pub(super) till: Mutex<Till>,
    pub(super) deeds: Mutex<Deeds>,
    pub(super) minds: Mutex<BTreeMap<MemberName, Mind>>,
    pub(super) mischief: Allowance,
    pub(super) whims: Allowance,
    /// The steps until the host crashes.
    pub(super) fuse: Allowance,
    /// Tells the run that the fuse has burnt down.
    pub(super) blown: Notify,
    marks: AtomicU64,
    broken: Mutex<Option<String>>,
}

/// A number of times that something may still happen.
pub(super) struct Allowance(AtomicU64);

impl Allowance {
    pub(super) fn take(&self) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }

    pub(super) fn set(&self, left: u64) {
        self.0.store(left, Relaxed);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.0.load(Relaxed) == 0
    }
}

impl World {
    pub(super) fn new(seed: u64) -> Self {
        let dice = Dice::new(seed);
        let scenario = Scenario::new(&dice);
        Self {
            mischief: Allowance(scenario.mischief.into()),
            whims: Allowance(scenario.whims.into()),
            fuse: Allowance(0.into()),
            audit: Mutex::default(),
            till: Mutex::default(),
            deeds: Mutex::default(),
            minds: Mutex::default(),
            blown: Notify::new(),
            marks: AtomicU64::default(),
            broken: Mutex::default(),
            dice,
            scenario,
        }
    }

    /// A text that occurs nowhere else, by which a message or a call can be followed.
    pub(super) fn mark(&self) -> String {
        format!("mark~{}", self.marks.fetch_add(1, Relaxed))
    }

    /// Takes a step towards the crash. After it, nothing of the host's has any effect.
    pub(super) fn poll_alive(&self) -> Poll<()> {
        if self.fuse.take() {
            return Poll::Ready(());
        }
        self.blown.notify_waiters();
        Poll::Pending
    }

    /// Lets up to `longest` milliseconds pass. It never returns to a host that has crashed.
    pub(super) async fn pass_time(&self, longest: u64) {
        let delay = self.dice.delay(longest);
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        } else if self.dice.chance(50) {
            tokio::task::yield_now().await;
        }
        std::future::poll_fn(|_| self.poll_alive()).await;
    }

    /// Ends the run if an invariant is broken.
    pub(super) fn judge(&self, verdict: Verdict) {
        if let Err(broken) = verdict {
            self.broken.lock().get_or_insert(broken);
            self.fuse.set(0);
            self.blown.notify_waiters();
        }
    }

    /// The first invariant that was broken.
    pub(super) fn broken(&self) -> Option<String> {
        self.broken.lock().clone()
    }
}

/// The number of the [`World::mark`] in `text`.
pub(super) fn mark_in(text: &str) -> Option<u64> {
    let (_, rest) = text.split_once("mark~")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
