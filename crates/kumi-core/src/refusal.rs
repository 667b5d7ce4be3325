//! Why a command was not carried out. A refused command changes nothing.

use std::fmt::{self, Display};

use crate::{ApprovalId, Departure, MemberName, TaskId, TaskStatus, limits};

/// A list that prints a bounded number of its items.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    shown: Vec<String>,
    more: usize,
}

impl<T: Display> FromIterator<T> for Listed {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut items = items.into_iter();
        let shown = items.by_ref().take(limits::LISTED).map(|item| item.to_string()).collect();
        Self { shown, more: items.count() }
    }
}

impl Display for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.shown.is_empty(), self.more) {
            (true, _) => f.write_str("none"),
            (false, 0) => f.write_str(&self.shown.join(", ")),
            (false, more) => write!(f, "{} and {more} more", self.shown.join(", ")),
        }
    }
}

/// Why a command was not carried out, in words that a model or a user can act on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum Refusal {
    #[error("no member is named `{name}`; the members are: {known}")]
    UnknownMember { name: String, known: Listed },
    #[error("{name} is no longer in the team: it {departure}")]
    Departed { name: MemberName, departure: Departure },
    #[error("the name `{0}` is taken; send that member a message, or choose another name")]
    NameTaken(MemberName),
    #[error("work of an earlier `{0}` is still at its gates; wait for it, or choose another name")]
    NameAtGates(MemberName),
    #[error("members may be nested only {} deep; do this work yourself", limits::DEPTH)]
    TooDeep,
    #[error(
        "the limit of {0} spawned members is reached (--max-members); wait for one to finish, \
         or give the work to one that exists"
    )]
    TooManyMembers(usize),
    #[error("a team may have at most {limit} {what}")]
    TooLarge { what: &'static str, limit: usize },
    #[error("the text is over {} bytes; put it in a file and name that", limits::TEXT_BYTES)]
    TooLong,
    #[error("the {0} is empty")]
    Empty(&'static str),
    #[error("only {who} may {what}")]
    NotAllowed { who: &'static str, what: &'static str },

    #[error("there is no task `{id}`; the tasks are: {known}")]
    UnknownTask { id: TaskId, known: Listed },
    #[error("task {task} is blocked by `{blocker}`, which is not a task; the tasks are: {known}")]
    UnknownBlocker { task: TaskId, blocker: TaskId, known: Listed },
    #[error("task {task} names `{name}`, who is not a member; the members are: {known}")]
    UnknownAssignee { task: TaskId, name: MemberName, known: Listed },
    #[error("there already is a task `{0}`")]
    DuplicateTask(TaskId),
    #[error("dependency cycle: {}", arrows(.0))]
    Cycle(Vec<TaskId>),
    #[error("task {0} has both `owner` and `each`")]
    OwnerAndEach(TaskId),
    #[error("task {0} would be reviewed by its own owner")]
    SelfReview(TaskId),
    #[error("task {task} belongs to {owner}; message them, or have them stopped first")]
    Owned { task: TaskId, owner: MemberName },
    #[error("task {task} is blocked by {blockers}; end your turn, and it will start by itself")]
    Blocked { task: TaskId, blockers: Listed },
    #[error("task {task} changes files that running task {holder} holds; it will start after that")]
    Held { task: TaskId, holder: TaskId },
    #[error("task {task} is not for {member}: {why}")]
    Unfit { task: TaskId, member: MemberName, why: String },
    #[error("task {task} is {status}, so {consequence}")]
    WrongStatus { task: TaskId, status: TaskStatus, consequence: &'static str },

    #[error("that is your own name; a message is for somebody else")]
    SelfAddressed,
    #[error(
        "this exchange has used its allowance of messages, and the user has been told; \
         decide with what you know, finish your work and end your turn"
    )]
    CutOff,
    #[error("that member has no plan that waits for approval")]
    NoPlan,
    #[error("there is no open approval {id}; the open ones are: {known}")]
    UnknownApproval { id: ApprovalId, known: Listed },
}

fn arrows(cycle: &[TaskId]) -> String {
    let shown: Vec<_> = cycle.iter().take(limits::LISTED).map(TaskId::as_str).collect();
    let gap = if cycle.len() > shown.len() { " → …" } else { "" };
    format!("{}{gap} → {}", shown.join(" → "), shown.first().unwrap_or(&""))
}

impl Refusal {
    /// What the author of a team file can do about it.
    pub fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Self::Cycle(_) => "each of these waits for the one before it; remove one `blockedBy`",
            Self::UnknownBlocker { .. } => "`blockedBy` takes the `id` of another task",
            Self::UnknownAssignee { .. } => "add it under `members`, or correct the name",
            Self::DuplicateTask(_) | Self::NameTaken(_) => "ids and names must be unique",
            Self::OwnerAndEach(_) => "`each` already gives every copy its owner",
            Self::SelfReview(_) => "name another member in `review`",
            _ => return None,
        })
    }

    /// The task that a team file should be opened at.
    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Cycle(cycle) => cycle.first(),
            Self::UnknownBlocker { task, .. }
            | Self::UnknownAssignee { task, .. }
            | Self::Unfit { task, .. }
            | Self::DuplicateTask(task)
            | Self::OwnerAndEach(task)
            | Self::SelfReview(task) => Some(task),
            _ => None,
        }
    }
}
