//! Everything that can happen to a team. Its state is the sum of these, in order.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::notice::Notice;
use crate::{
    Actor, Approval, ApprovalId, Bill, Departure, Gate, JobId, LimitReached, Mail, MailId,
    MemberName, Note, Origin, PermissionMode, Profile, Reservation, Reset, TaskId, TaskSpec, Terms,
    Ticket, Timestamp, Until, Verdict, Wait, WorkerName,
};

/// An event and its time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// When it happened.
    pub at: Timestamp,
    /// What happened.
    pub event: Event,
}

/// How the team as a whole stands.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Phase {
    /// Something is moving.
    #[default]
    Running,
    /// Only background jobs are.
    AwaitingJobs,
    /// Nothing moves until the user answers.
    AwaitingUser,
    /// Nothing moves until a limit is raised.
    Paused(LimitReached),
    /// Nothing is left that could move.
    Settled,
}

/// What follows from a gate's failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Blame {
    /// It counts against the task.
    Counted,
    /// The owner is told, but a neighbour may be the cause, so it does not count.
    Doubtful,
    /// The gate runs again once a neighbour has finished.
    Deferred,
}

/// Why a task went back on the list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Release {
    /// Its owner does not want it.
    Declined,
    /// Its owner left the team.
    Orphaned,
    /// It had ended, and is to be tried again.
    Retried,
}

/// Something that happened to a team.
///
/// Its name is stored around its fields and not among them, which lets a replay parse in one pass.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each is a sentence in the past tense; `apply` has its effect")]
pub enum Event {
    TermsSet { terms: Terms },
    Briefed { text: Arc<str> },
    Closed,
    Resumed,
    PhaseChanged { phase: Phase },
    Warned { text: String },

    MemberJoined { profile: Box<Profile> },
    MemberChanged { member: MemberName, model: Option<String>, mode: Option<PermissionMode> },
    MemberPlaced { member: MemberName, worker: Option<WorkerName> },
    MemberDismissed { member: MemberName },
    MemberLeft { member: MemberName, departure: Departure },
    MemberRevived { member: MemberName },
    ResetAsked { member: MemberName, reset: Reset },
    ResetDone { member: MemberName },
    Notified { member: MemberName, notice: Notice },
    Delivered { member: MemberName },
    BatchEnded { member: MemberName },
    TurnEnded { member: MemberName, text: String },
    WaitBegan { member: MemberName, wait: Wait },
    WaitEnded { member: MemberName, wait: Wait },
    IdleCheckBegan { member: MemberName },
    IdleCheckEnded { member: MemberName, sent_back: bool },
    JobStarted { member: MemberName, job: JobId, command: String },
    JobEnded { job: JobId },
    FilesChanged { member: MemberName, task: Option<TaskId>, paths: Vec<PathBuf> },
    Denied { member: MemberName, denial: Denial },

    TaskCreated { task: TaskId, spec: Box<TaskSpec>, author: Actor, origin: Origin },
    TaskEdited { task: TaskId, subject: Option<String>, description: Option<String> },
    TaskAssigned { task: TaskId, owner: Option<MemberName> },
    TaskBlocked { task: TaskId, by: TaskId },
    TaskWithheld { task: TaskId, by: MemberName, until: Until },
    TaskStarted { task: TaskId, owner: MemberName },
    TaskReminded { task: TaskId, text: String },
    TaskHandedIn { task: TaskId, result: String, inferred: bool },
    GateOpened { task: TaskId, gate: Gate, decisive: bool },
    GateFailed { task: TaskId, gate: Gate, output: String, blame: Blame },
    OutputSaved { task: TaskId, path: PathBuf },
    TaskCompleted { task: TaskId },
    TaskFailed { task: TaskId, reason: String },
    TaskExcused { task: TaskId },
    TaskReleased { task: TaskId, release: Release, reason: String },
    TaskDropped { task: TaskId },

    MailSent { mail: Mail },
    ReplyGiven { from: MemberName, to: MemberName, mail: Option<MailId> },
    ExchangeCutOff { member: MemberName },
    NoteAdded { note: Note },
    ApprovalAsked { approval: Approval },
    ApprovalAnswered { approval: ApprovalId, by: Actor, verdict: Verdict },
    ApprovalWithdrawn { approval: ApprovalId },

    RequestQueued { ticket: Ticket, reservation: Reservation },
    RequestGranted { ticket: Ticket, max_tokens: u32 },
    RequestDelayed { member: MemberName, cause: String, millis: u64 },
    AttemptBilled { ticket: Ticket, bill: Bill },
    RequestEnded { ticket: Ticket, member: MemberName, bill: Option<Bill>, answered: bool },
}

/// A tool call that permissions refused.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    /// The tool.
    pub tool_name: String,
    /// The call's id.
    pub tool_use_id: String,
    /// The call's arguments.
    pub tool_input: serde_json::Value,
    /// Why, and how the user can allow it.
    pub reason: String,
}
