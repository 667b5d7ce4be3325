//! Every bound on a team, each with its reason, and the terms that the user sets.

use serde::{Deserialize, Serialize};

use crate::Money;

/// Members in one team, ended ones included. Far past what one repository can keep busy.
pub const MEMBERS: usize = 10_000;
/// Tasks in one team, copies included.
pub const TASKS: usize = 100_000;
/// Blockers of all the tasks made in one call. `each` with `rounds` multiplies them.
pub const DEPENDENCIES: usize = 1_000_000;
/// Bytes of text in all the tasks made in one call, copies included.
pub const PLAN_BYTES: usize = 64 << 20;
/// Bytes in a message, note, description or result: a quarter of the smallest frontier context.
pub const TEXT_BYTES: usize = 200_000;
/// Bytes of results in one notice. Longer ones are cut, and `TaskGet` has them whole.
pub const RESULTS_BYTES: usize = 240_000;
/// Bytes of notes that a member is shown at once, newest first.
pub const NOTES_BYTES: usize = 16_000;
/// Names in a roster or an error, so that a large team does not bloat every request.
pub const LISTED: usize = 24;
/// Generations of members below the lead or the user.
pub const DEPTH: u8 = 3;
/// Models may spawn this many times the live limit in all, which ends a loop of short-lived agents.
pub const SPAWNS_PER_SLOT: usize = 16;
/// Gate failures that fail a task.
pub const GATE_FAILURES: u8 = 3;
/// Gate failures that are sent back without counting, because a neighbour may have caused them.
pub const DOUBTFUL_FAILURES: u8 = 3;
/// Owners that a task may lose before it fails: by then the task is the likelier cause.
pub const LOST_OWNERS: u8 = 3;
/// Messages that a task's owner may send while working on it.
pub const TASK_MESSAGES: u32 = 30;
/// Messages, besides one a member, that the team may exchange with no work in between.
pub const TEAM_MESSAGES: u32 = 50;
/// Times that a member is woken from a deadlock before its waiting no longer excuses an open task.
pub const DEADLOCKS: u8 = 2;
/// Times in a row that a hook may send a member back to work.
pub const HOOK_BLOCKS: u8 = 8;
/// The fewest output tokens that a request is worth making with.
pub const USEFUL_OUTPUT_TOKENS: u32 = 512;
/// Tokens that models without a price may use, unless the run has a token limit of its own.
pub const UNPRICED_TOKENS: u64 = 20_000_000;

/// A ceiling on what a run, a member or a task may use.
///
/// Dollars and tokens count from the team's start. Turns and time count afresh after a resume.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cap {
    /// Money.
    pub cost: Option<Money>,
    /// Prompt and output tokens.
    pub tokens: Option<u64>,
    /// Model requests.
    pub turns: Option<u64>,
    /// Seconds after which no new request starts.
    pub seconds: Option<u64>,
}

/// What the user and their configuration have laid down for a team.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// The ceiling for the whole team.
    pub run: Cap,
    /// The ceiling for each member.
    pub member: Cap,
    /// The ceiling for each task.
    pub task: Cap,
    /// How many members that models spawned may be alive at once.
    pub max_members: usize,
    /// Whether a user is there to answer questions.
    pub attended: bool,
    /// Whether the lead may only coordinate.
    pub delegate: bool,
    /// Whether each completed task is committed.
    pub commit: bool,
    /// Whether any `TaskCompleted` hook is configured.
    pub completion_hooks: bool,
    /// Whether any `TeammateIdle` hook is configured.
    pub idle_hooks: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            run: Cap { cost: Money::from_usd(20.0), ..Cap::default() },
            member: Cap::default(),
            task: Cap::default(),
            max_members: 16,
            attended: false,
            delegate: false,
            commit: false,
            completion_hooks: false,
            idle_hooks: false,
        }
    }
}
