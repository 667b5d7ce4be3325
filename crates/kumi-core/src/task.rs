//! A task and its way from pending, through the gates, to completed or failed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Account, Actor, MemberName, TaskId, TaskSpec};

/// A step between handing a task in and its being completed. They run in this order.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Gate {
    /// The task's `verify` command.
    Verify,
    /// The `TaskCompleted` hooks.
    Hooks,
    /// Another member's approval.
    Review,
    /// Applying a worktree's changes to the user's tree.
    Landing,
    /// Saving the result to the task's `output`.
    Output,
    /// The commit that `--commit` asks for.
    Commit,
}

/// Where a task is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stage {
    /// Not started.
    Pending,
    /// With its owner.
    Working,
    /// Handed in. Its gates open when the owner's batch of calls ends.
    HandedIn,
    /// The runtime is running this gate.
    AtGate(Gate),
    /// It failed this gate, perhaps through a neighbour's unfinished changes, and will try again.
    Parked(Gate),
    /// This other task is reviewing it.
    InReview(TaskId),
    /// Done, and checked.
    Completed,
    /// Given up.
    Failed,
    /// Taken off the list.
    Dropped,
}

/// A task's state as models and scripts know it.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, schemars::JsonSchema,
)]
#[schemars(description = "")]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "the words are the documentation")]
pub enum TaskStatus {
    Pending,
    InProgress,
    Completed,
    Failed,
    Deleted,
}

/// How a task came to be.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Somebody wrote it.
    #[default]
    Written,
    /// It is one of the copies that `each` and `rounds` make.
    Copy {
        /// The id that was written, which stands for all the copies.
        group: TaskId,
        /// Its round, from 1.
        round: u32,
    },
    /// It is the review of this other task.
    Review(TaskId),
}

/// How long a task is kept from the scheduler while a model may still be shaping it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    /// Until the model's batch of tool calls ends.
    BatchEnds,
    /// Until its turn ends.
    TurnEnds,
}

/// An earlier try at a task, which the next owner is told about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Handover {
    /// Who had it.
    pub from: MemberName,
    /// Why they no longer do.
    pub reason: String,
    /// Whether they worked in a worktree, where their changes still are.
    pub isolated: bool,
}

/// A piece of the team's work.
#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    /// Its id.
    pub id: TaskId,
    /// What it asks for, with its current owner and blockers.
    pub spec: TaskSpec,
    /// Who wrote it, and so whose permissions its `verify` and `output` have.
    pub author: Actor,
    /// How it came to be.
    pub origin: Origin,
    /// Where it is.
    pub stage: Stage,
    /// What its owner handed in, or why it failed.
    pub result: Option<String>,
    /// Whether Kumi handed it in, on evidence, for an owner that did not.
    pub inferred: bool,
    /// The tasks that it blocks.
    pub blocks: Vec<TaskId>,
    /// The files that were changed for it.
    pub changed: BTreeSet<PathBuf>,
    /// Gate failures that counted.
    pub failures: u8,
    /// The latest earlier try.
    pub handover: Option<Handover>,
    /// What it has used.
    pub account: Account,
    /// Counts the gates that were opened, so that a late verdict can be told from the current one.
    pub gate_run: u32,
    /// Its place in the order of creation.
    pub(crate) order: usize,
    /// The length of the longest chain that it heads. The scheduler keeps this.
    pub(crate) rank: usize,
    pub(crate) unmet: usize,
    /// Whether it failed, but its round goes on without it.
    pub(crate) excused: bool,
    pub(crate) withheld: Option<(MemberName, Until)>,
    pub(crate) declined: Vec<MemberName>,
    pub(crate) lost_owners: u8,
    pub(crate) needs_editor: bool,
    pub(crate) reported_stuck: bool,
    pub(crate) attempt: Attempt,
}

/// What is known of the current owner's try at a task.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Attempt {
    pub(crate) isolated: bool,
    /// What the owner said when it ended its turn and was reminded.
    pub(crate) reminded: Option<String>,
    pub(crate) denied: bool,
    pub(crate) messages: u32,
    pub(crate) doubtful_failures: u8,
    pub(crate) changed_since_failure: bool,
    /// Whether a failure of the running gate counts whatever the neighbours are doing.
    pub(crate) decisive: bool,
    /// The team's `tree_epoch` when the latest gate opened.
    pub(crate) tree_epoch: u64,
}

impl Task {
    pub(crate) fn new(
        id: TaskId,
        spec: TaskSpec,
        author: Actor,
        origin: Origin,
        order: usize,
    ) -> Self {
        Self {
            needs_editor: !spec.writes.is_empty(),
            id,
            spec,
            author,
            origin,
            stage: Stage::Pending,
            result: None,
            inferred: false,
            blocks: Vec::new(),
            changed: BTreeSet::new(),
            failures: 0,
            handover: None,
            account: Account::default(),
            gate_run: 0,
            order,
            rank: 0,
            unmet: 0,
            excused: false,
            withheld: None,
            declined: Vec::new(),
            lost_owners: 0,
            reported_stuck: false,
            attempt: Attempt::default(),
        }
    }

    /// Its state as models and scripts know it.
    pub fn status(&self) -> TaskStatus {
        match self.stage {
            Stage::Pending => TaskStatus::Pending,
            Stage::Completed => TaskStatus::Completed,
            Stage::Failed => TaskStatus::Failed,
            Stage::Dropped => TaskStatus::Deleted,
            Stage::Working
            | Stage::HandedIn
            | Stage::AtGate(_)
            | Stage::Parked(_)
            | Stage::InReview(_) => TaskStatus::InProgress,
        }
    }

    /// Who has it, or will.
    pub fn owner(&self) -> Option<&MemberName> {
        self.spec.owner.as_ref()
    }

    /// Whether it has started and not ended.
    pub fn is_running(&self) -> bool {
        self.status() == TaskStatus::InProgress
    }

    /// Whether it has not ended.
    pub fn is_open(&self) -> bool {
        self.is_running() || self.stage == Stage::Pending
    }

    /// The task that this one reviews.
    pub fn reviews(&self) -> Option<&TaskId> {
        match &self.origin {
            Origin::Review(task) => Some(task),
            Origin::Written | Origin::Copy { .. } => None,
        }
    }

    /// Whether the tasks that it blocks may start, as far as it is concerned.
    pub fn is_met(&self) -> bool {
        self.excused || matches!(self.stage, Stage::Completed | Stage::Dropped)
    }

    /// All that its owner has said of it, given these `latest` words. The answer to a reminder is
    /// often a mere "done", after the real report.
    pub fn report_with(&self, latest: &str) -> String {
        match self.attempt.reminded.as_deref().unwrap_or_default() {
            first if first.contains(latest) => first.to_owned(),
            first => format!("{first}\n\n{latest}").trim().to_owned(),
        }
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.stage == Stage::Pending && self.unmet == 0 && self.withheld.is_none()
    }

    /// Whether the shared tree has changes of its that are not yet checked.
    pub(crate) fn is_dirty(&self) -> bool {
        self.is_running() && !self.attempt.isolated && !self.changed.is_empty()
    }
}
