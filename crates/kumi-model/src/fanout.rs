//! Lets one request write a shared prefix to the provider's cache before the others read it.
//!
//! An entry can be read once its writer's response has begun. Requests that start together would
//! each pay to write it.

use std::collections::HashMap;
use std::time::Duration;

use blake3::Hash;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

/// The shortest time for which a provider keeps an entry, counted from a request's start.
const CACHE_LIFETIME: Duration = Duration::from_secs(300);

/// The prefixes that a provider has cached, or is about to.
#[derive(Default)]
pub(crate) struct Prefixes(Mutex<HashMap<Hash, Warmth>>);

enum Warmth {
    /// The channel closes when the first request's response begins, or when that request ends.
    Warming(watch::Receiver<()>),
    WarmUntil(Instant),
}

/// One attempt's part in keeping a prefix warm. Dropping it lets any waiting requests go on.
pub(crate) struct Pass<'a> {
    prefixes: &'a Prefixes,
    key: Hash,
    issued: Instant,
    /// Held by the attempt that went first.
    gate: Option<watch::Sender<()>>,
}

impl Prefixes {
    /// Admits an attempt, or returns a channel that closes when it should ask again.
    pub(crate) fn enter(&self, key: Hash) -> Result<Pass<'_>, watch::Receiver<()>> {
        let issued = Instant::now();
        let mut prefixes = self.0.lock();
        prefixes.retain(|_, warmth| !matches!(warmth, Warmth::WarmUntil(end) if *end <= issued));
        let gate = match prefixes.get(&key) {
            Some(Warmth::Warming(opened)) => return Err(opened.clone()),
            Some(Warmth::WarmUntil(_)) => None,
            None => {
                let (gate, opened) = watch::channel(());
                prefixes.insert(key, Warmth::Warming(opened));
                Some(gate)
            }
        };
        Ok(Pass { prefixes: self, key, issued, gate })
    }
}

impl Pass<'_> {
    /// Records that the response has begun.
    pub(crate) fn warmed(mut self) {
        self.prefixes.0.lock().insert(self.key, Warmth::WarmUntil(self.issued + CACHE_LIFETIME));
        self.gate = None;
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        if self.gate.is_some() {
            self.prefixes.0.lock().remove(&self.key);
        }
    }
}
