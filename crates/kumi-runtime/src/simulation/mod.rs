//! Whole teams, run through the real runtime in simulated time, with Kumi's promises as invariants.
//!
//! A seed decides everything: the team (`scenario`), what its models say (`behaviour`), how their
//! provider and their commands fail (`provider`, `site`), what the user does (`user`), and where the
//! host crashes (`run`). `audit`, `post` and `till` hold the invariants.
//!
//! `KUMI_SIM_SEED` is the first seed and `KUMI_SIM_COUNT` the number of seeds. `KUMI_SIM_TRACE` is
//! how many of a failed run's last steps are printed.

mod audit;
mod behaviour;
mod dice;
mod post;
mod provider;
mod run;
mod scenario;
mod site;
mod stage;
mod till;
mod user;
mod world;

use std::collections::BTreeSet;

use kumi_core::{Blame, Departure, Event, Gate, Kind, Origin, Phase};

use self::run::simulate;
use self::stage::Stage;

/// Seeds that the suite runs.
const SEEDS: u64 = 100;
/// Steps that a failure is shown with.
const TRACE: u64 = 40;

/// The invariant that was broken, if any.
type Verdict = Result<(), String>;

/// Fails the enclosing check unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($broken:tt)+) => {
        if !$holds {
            return Err(format!($($broken)+));
        }
    };
}
use ensure;

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn random_teams_keep_the_promises() {
    let (stage, first) = (Stage::new(), setting("KUMI_SIM_SEED"));
    let count = setting("KUMI_SIM_COUNT").unwrap_or(if first.is_some() { 1 } else { SEEDS });
    for seed in (first.unwrap_or(0)..).take(count as usize) {
        let world = simulate(&stage, seed);
        if let Some(broken) = world.broken() {
            let trace = world.audit.lock().trace(setting("KUMI_SIM_TRACE").unwrap_or(TRACE));
            panic!("{trace}\nKUMI_SIM_SEED={seed}: {broken}");
        }
    }
}

#[test]
fn a_seed_gives_the_same_journal_every_time() {
    let stage = Stage::new();
    for seed in 0..SEEDS / 5 {
        let [first, second] = [(); 2].map(|()| simulate(&stage, seed));
        assert!(first.audit.lock().commits == second.audit.lock().commits, "seed {seed} differs");
    }
}

#[test]
fn the_seeds_of_the_suite_reach_the_hard_cases() {
    type Case = (&'static str, fn(&Event) -> bool);
    let cases: [Case; 12] = [
        ("a request lost in a crash", |it| matches!(it, Event::RequestEnded { bill: None, .. })),
        ("a billed attempt", |it| matches!(it, Event::AttemptBilled { .. })),
        ("a pause", |it| matches!(it, Event::PhaseChanged { phase: Phase::Paused(_) })),
        ("a failed gate", |it| matches!(it, Event::GateFailed { blame: Blame::Counted, .. })),
        ("a landing", |it| matches!(it, Event::GateOpened { gate: Gate::Landing, .. })),
        ("a review", |it| matches!(it, Event::TaskCreated { origin: Origin::Review(_), .. })),
        ("a round", |it| matches!(it, Event::TaskCreated { origin: Origin::Copy { .. }, .. })),
        ("an approval", |it| matches!(it, Event::ApprovalAnswered { .. })),
        ("a job", |it| matches!(it, Event::JobEnded { .. })),
        ("an endless exchange", |it| matches!(it, Event::ExchangeCutOff { .. })),
        ("a failed member", |it| {
            matches!(it, Event::MemberLeft { departure: Departure::Failed { .. }, .. })
        }),
        (
            "a subagent",
            |it| matches!(it, Event::MemberJoined { profile } if matches!(profile.kind, Kind::Subagent { .. })),
        ),
    ];
    let (stage, mut missing) = (Stage::new(), BTreeSet::from(cases.map(|(name, _)| name)));
    for seed in 0..SEEDS {
        let world = simulate(&stage, seed);
        for record in world.audit.lock().commits.iter().flat_map(|commit| &commit.records) {
            for (name, _) in cases.iter().filter(|(_, is)| is(&record.event)) {
                missing.remove(name);
            }
        }
        if missing.is_empty() {
            return;
        }
    }
    panic!("no seed led to {missing:?}");
}
