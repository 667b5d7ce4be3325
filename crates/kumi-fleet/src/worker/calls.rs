//! The record of a lease's calls, by which none is begun twice however often it is delivered.
//!
//! It need not outlive the process, because the lease does not.

use std::collections::BTreeMap;

use tokio_util::sync::{CancellationToken, DropGuard};

use crate::wire::{Parcel, Pulse};

#[derive(Default)]
pub(super) struct Calls {
    begun: BTreeMap<u64, Begun>,
    last: Pulse,
}

struct Begun {
    reply: Option<Parcel>,
    /// Whether it only waits for a job, which may never end.
    waits: bool,
    _wanted: DropGuard,
}

impl Calls {
    /// Notes that a call begins, unless it has before or the host has let go of it. The token is
    /// cancelled when the host does.
    pub(super) fn begin(&mut self, id: u64, waits: bool) -> Option<CancellationToken> {
        if self.begun.contains_key(&id) || !self.last.wants(id) {
            return None;
        }
        let token = CancellationToken::new();
        self.begun.insert(id, Begun { reply: None, waits, _wanted: token.clone().drop_guard() });
        Some(token)
    }

    pub(super) fn finish(&mut self, id: u64, reply: Parcel) {
        self.begun.entry(id).and_modify(|call| call.reply = Some(reply));
    }

    /// Forgets the calls that the host has let go of.
    pub(super) fn hear(&mut self, pulse: Pulse) {
        if pulse.serial > self.last.serial {
            self.begun.retain(|id, _| pulse.wants(*id));
            self.last = pulse;
        }
    }

    /// The calls that the host waits for, and that never came.
    pub(super) fn missing(&self) -> Vec<u64> {
        self.last.open.iter().filter(|id| !self.begun.contains_key(id)).copied().collect()
    }

    /// The replies that the host still waits for.
    pub(super) fn unheard(&self) -> Vec<(u64, Parcel)> {
        let reply = |id: &u64| Some((*id, self.begun.get(id)?.reply.clone()?));
        self.last.open.iter().filter_map(reply).collect()
    }

    /// Whether the host has every answer that is sure to come.
    pub(super) fn are_settled(&self) -> bool {
        self.begun.values().all(|call| call.waits)
    }
}

impl Pulse {
    fn wants(&self, id: u64) -> bool {
        id >= self.next || self.open.contains(&id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pulse(serial: u64, next: u64, open: &[u64]) -> Pulse {
        Pulse { serial, next, open: open.iter().copied().collect() }
    }

    #[test]
    fn a_call_begins_once_whenever_it_is_delivered_again() {
        let mut calls = Calls::default();
        assert!(calls.begin(0, false).is_some());
        assert!(calls.begin(0, false).is_none());

        calls.finish(0, Parcel::Shelved(Vec::new()));
        calls.hear(pulse(1, 1, &[0]));
        assert!(calls.begin(0, false).is_none());
        assert_eq!(calls.unheard().len(), 1);
        assert!(!calls.are_settled());

        calls.hear(pulse(2, 1, &[]));
        calls.hear(pulse(1, 1, &[0]));
        assert!(calls.begin(0, false).is_none());
        assert!(calls.are_settled());
    }

    #[test]
    fn a_lost_call_is_asked_for_and_an_abandoned_one_is_ended() {
        let mut calls = Calls::default();
        let abandoned = calls.begin(0, false).unwrap();
        calls.hear(pulse(1, 3, &[2]));
        assert!(abandoned.is_cancelled());
        assert_eq!(calls.missing(), [2]);
        assert!(calls.begin(1, false).is_none());
        assert!(calls.begin(2, false).is_some());
    }
}
