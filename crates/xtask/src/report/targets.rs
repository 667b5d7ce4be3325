//! What Kumi aims at, set before it was tuned.

use std::fmt::{self, Display};

#[derive(Clone, Copy)]
pub(super) enum Target {
    /// The best peer's median is at least this many times Kumi's.
    Times(f64),
    /// Kumi's median, in the measure's unit.
    AtMost(f64),
}

/// By part of the measure's name.
const TARGETS: [(&str, Target); 14] = [
    ("billed input", Target::Times(2.0)),
    ("Minimal review: requests", Target::AtMost(10.0)),
    ("Minimal review: bytes sent", Target::Times(10.0)),
    ("A teammate's first request", Target::Times(4.0)),
    ("Start to first request", Target::Times(10.0)),
    ("Spawn to the teammate's first request", Target::Times(10.0)),
    ("Message to an idle member's next request", Target::Times(100.0)),
    ("empty tasks, 3 members", Target::Times(50.0)),
    ("empty tasks, one member", Target::Times(10.0)),
    ("10 idle members: memory", Target::AtMost(30.0)),
    ("10 idle members: wake-ups", Target::AtMost(0.0)),
    ("over a schedule with no overhead", Target::AtMost(5.0)),
    ("1000 members, 10000 tasks: peak memory", Target::AtMost(300.0)),
    // Linear, give or take a fifth for the noise in a short run.
    ("CPU time at ten times the size", Target::AtMost(12.0)),
];

impl Target {
    pub(super) fn of(measure: &str) -> Option<Self> {
        TARGETS.iter().find(|(part, _)| measure.contains(part)).map(|&(_, target)| target)
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Times(ratio) => write!(f, "{ratio}×"),
            Self::AtMost(limit) => write!(f, "≤ {limit}"),
        }
    }
}
