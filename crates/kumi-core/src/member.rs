//! A member: who it is, what it is doing, and what it waits for.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::notice::Notice;
use crate::{
    Account, ApprovalId, JobId, MailId, MemberName, MemberSpec, TaskId, Ticket, Verdict, WorkerName,
};

/// Who gives a command.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Option<MemberName>", into = "Option<MemberName>")]
pub enum Actor {
    /// The person who runs Kumi, or a team file that they chose.
    User,
    /// A model.
    Member(MemberName),
}

impl Actor {
    /// The member's name, unless this is the user.
    pub fn member(&self) -> Option<&MemberName> {
        match self {
            Self::User => None,
            Self::Member(name) => Some(name),
        }
    }

    /// Whether this is the user or the lead, who direct the others.
    pub fn directs(&self) -> bool {
        self.member().is_none_or(MemberName::is_lead)
    }
}

impl From<Option<MemberName>> for Actor {
    fn from(name: Option<MemberName>) -> Self {
        name.map_or(Self::User, Self::Member)
    }
}

impl From<Actor> for Option<MemberName> {
    fn from(actor: Actor) -> Self {
        actor.member().cloned()
    }
}

impl From<&MemberName> for Actor {
    fn from(name: &MemberName) -> Self {
        Self::Member(name.clone())
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.member().map_or("the user", MemberName::as_str))
    }
}

/// A member's place in the team.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Talks to the user and directs the rest.
    Lead,
    /// Takes tasks and mail until it is stopped.
    Teammate,
    /// Answers one prompt for its creator, and ends.
    Subagent {
        /// The id of the tool call that made it, by which that call finds it again after a crash.
        call: String,
        /// Whether its creator works on meanwhile.
        background: bool,
    },
}

/// What a member is made from. Lead, teammate and subagent differ only in these values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// Its description, with its role's and its creator's values filled in.
    pub spec: MemberSpec,
    /// Its place in the team.
    pub kind: Kind,
    /// Who made it.
    pub creator: Actor,
    /// Whether it has tools that change files.
    pub can_edit: bool,
}

/// Why a member is no longer in the team.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Departure {
    /// It was told to stop.
    Stopped {
        /// By whom, or why.
        reason: String,
    },
    /// It cannot go on.
    Failed {
        /// What went wrong.
        reason: String,
        /// What the user can do about it.
        hint: Option<String>,
    },
    /// It is a subagent, and has answered.
    Answered {
        /// Its answer.
        text: String,
    },
}

impl fmt::Display for Departure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stopped { reason } => write!(f, "stopped ({reason})"),
            Self::Failed { reason, .. } => write!(f, "failed: {reason}"),
            Self::Answered { .. } => f.write_str("answered"),
        }
    }
}

/// Where a member is in its life.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Activity {
    /// Between turns.
    Idle,
    /// In a turn.
    Working,
    /// Gone.
    Departed(Departure),
}

/// Something that a member waits for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs, reason = "`Display` says what each one is")]
pub enum Wait {
    Reply { from: MemberName, mail: Option<MailId> },
    Job { job: JobId, command: String },
    Hold { task: TaskId },
    Approval { approval: ApprovalId },
    Plan { approval: ApprovalId },
    Subagent { name: MemberName, background: bool },
    Budget { ticket: Ticket },
    User,
}

impl Wait {
    /// Whether the member can do nothing else until this ends.
    fn suspends(&self) -> bool {
        matches!(
            self,
            Self::Approval { .. } | Self::Budget { .. } | Self::Subagent { background: false, .. }
        )
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reply { from, .. } => write!(f, "a reply from {from}"),
            Self::Job { job, command } => write!(f, "job-{job} ({command})"),
            Self::Hold { task } => write!(f, "files that task {task} holds"),
            Self::Approval { approval } => write!(f, "approval {approval}"),
            Self::Plan { approval } => write!(f, "approval {approval} of the plan"),
            Self::Subagent { name, .. } => write!(f, "subagent {name}"),
            Self::Budget { .. } => f.write_str("room in the budget"),
            Self::User => f.write_str("the user"),
        }
    }
}

/// A member's state in one word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "the words are the documentation")]
pub enum MemberStatus {
    Idle,
    Working,
    Waiting,
    Stopped,
    Failed,
}

/// A way to start a member's conversation anew.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reset {
    /// With nothing of the old one.
    Clear,
    /// From a summary, which is to dwell on this.
    Compact(String),
}

/// How far the `TeammateIdle` hooks are with a member.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum IdleCheck {
    Done,
    Due,
    Running,
}

/// One of the team's agents.
#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    /// What it is made from.
    pub profile: Profile,
    /// Where it is in its life.
    pub activity: Activity,
    /// Its running tasks, oldest first.
    pub tasks: Vec<TaskId>,
    /// What it waits for.
    pub waits: Vec<Wait>,
    /// What it has used.
    pub account: Account,
    /// The text that ended its latest turn.
    pub last_text: String,
    /// Whether it was asked to stop, and will once its work is handed in.
    pub leaving: bool,
    /// Whether its plan was approved.
    pub plan_approved: bool,
    /// How many turns it has ended.
    pub turns: u64,
    /// Tells it from an earlier member of the same name.
    pub serial: u64,
    /// The team's brief and context as they stood when it joined.
    pub briefing: Option<Arc<str>>,
    /// What the user has asked to be done to its conversation.
    pub reset: Option<Reset>,
    /// Why its request is waiting for the provider, if it is.
    pub backing_off: Option<String>,
    /// The worker that its workspace is on.
    pub worker: Option<WorkerName>,
    /// The answers to the questions that it has asked in this turn.
    pub(crate) verdicts: Vec<(ApprovalId, Verdict)>,
    pub(crate) depth: u8,
    pub(crate) inbox: Vec<Notice>,
    /// Whether anything in the inbox is worth a request.
    pub(crate) urgent: bool,
    /// Who waits for a reply from it.
    pub(crate) owes: Vec<(MemberName, Option<MailId>)>,
    /// Whether its creator is still in the batch of calls that made it.
    pub(crate) withheld: bool,
    /// Whether it has yet to finish its first batch of calls.
    pub(crate) fresh: bool,
    /// Whether it has handed work in during this batch of calls.
    pub(crate) handed_in: bool,
    /// When it last became idle, as a count of events.
    pub(crate) idle_since: u64,
    pub(crate) idle_check: IdleCheck,
    pub(crate) idle_blocks: u8,
    pub(crate) deadlocks: u8,
    /// The latest message from the user that it has read.
    pub(crate) users_words: Option<MailId>,
    pub(crate) notes_seen: usize,
    pub(crate) roster_seen: Option<u64>,
}

impl Member {
    pub(crate) fn new(profile: Profile, depth: u8, now: u64) -> Self {
        Self {
            withheld: profile.kind == Kind::Teammate && profile.creator != Actor::User,
            profile,
            activity: Activity::Idle,
            tasks: Vec::new(),
            waits: Vec::new(),
            account: Account::default(),
            last_text: String::new(),
            leaving: false,
            plan_approved: false,
            turns: 0,
            serial: now,
            briefing: None,
            reset: None,
            backing_off: None,
            worker: None,
            verdicts: Vec::new(),
            depth,
            inbox: Vec::new(),
            urgent: false,
            owes: Vec::new(),
            fresh: true,
            handed_in: false,
            idle_since: now,
            idle_check: IdleCheck::Done,
            idle_blocks: 0,
            deadlocks: 0,
            users_words: None,
            notes_seen: 0,
            roster_seen: None,
        }
    }

    /// Its name.
    pub fn name(&self) -> &MemberName {
        &self.profile.spec.name
    }

    /// Why it is gone, if it is.
    pub fn departure(&self) -> Option<&Departure> {
        match &self.activity {
            Activity::Departed(departure) => Some(departure),
            Activity::Idle | Activity::Working => None,
        }
    }

    /// Whether it is still in the team.
    pub fn is_alive(&self) -> bool {
        self.departure().is_none()
    }

    /// Whether it will read its inbox. A lead whose model failed does, once the team is resumed.
    pub(crate) fn takes_mail(&self) -> bool {
        let failed = matches!(self.departure(), Some(Departure::Failed { .. }));
        self.is_alive() || (failed && self.name().is_lead())
    }

    /// Whether it has yet to be told anything.
    pub fn is_new(&self) -> bool {
        self.roster_seen.is_none()
    }

    /// Whether it is a teammate, rather than the lead or a subagent.
    pub fn is_teammate(&self) -> bool {
        self.profile.kind == Kind::Teammate
    }

    /// Whether it is a subagent.
    pub fn is_subagent(&self) -> bool {
        matches!(self.profile.kind, Kind::Subagent { .. })
    }

    /// Whether it is an agent that has connected through `kumi mcp`.
    pub fn is_client(&self) -> bool {
        self.profile.spec.driver == Some(crate::Driver::Client)
    }

    /// Whether it works in a checkout of its own.
    pub fn is_isolated(&self) -> bool {
        self.profile.spec.isolation.is_some()
    }

    /// The worker that it waits for, in words. That does not keep it from being busy, since the
    /// wait ends by itself.
    pub fn wanted_worker(&self) -> Option<String> {
        let labels = self.profile.spec.worker.as_ref().filter(|_| self.worker.is_none())?;
        Some(match &labels[..] {
            [] => "a worker".to_owned(),
            labels => format!("a worker labelled {}", labels.iter().collect::<crate::Listed>()),
        })
    }

    /// Whether it may change nothing until a plan of its is approved.
    pub fn owes_plan(&self) -> bool {
        self.profile.spec.require_plan.is_some() && !self.plan_approved
    }

    /// Whether a message is still in its inbox.
    pub fn has_unread(&self, mail: MailId) -> bool {
        self.inbox.contains(&Notice::Mail { mail })
    }

    /// The answer to a question that it asked in this turn.
    pub fn verdict(&self, id: ApprovalId) -> Option<&Verdict> {
        self.verdicts.iter().find(|(asked, _)| *asked == id).map(|(_, verdict)| verdict)
    }

    /// Whether it is in a turn, or has a reason to start one.
    pub fn has_work(&self) -> bool {
        match self.activity {
            Activity::Working => true,
            Activity::Idle => self.urgent && !self.withheld,
            Activity::Departed(_) => false,
        }
    }

    /// Its state in one word.
    pub fn status(&self) -> MemberStatus {
        match &self.activity {
            Activity::Departed(Departure::Failed { .. }) => MemberStatus::Failed,
            Activity::Departed(_) => MemberStatus::Stopped,
            _ if self.wanted_worker().is_some() => MemberStatus::Waiting,
            _ if self.is_busy() => MemberStatus::Working,
            _ if self.waits.is_empty() && self.tasks.is_empty() => MemberStatus::Idle,
            _ => MemberStatus::Waiting,
        }
    }

    /// Whether it will do something without anybody's help.
    pub(crate) fn is_busy(&self) -> bool {
        (self.has_work() || self.idle_check == IdleCheck::Running)
            && !self.waits.iter().any(Wait::suspends)
    }

    /// Whether a new turn could start with a task.
    pub(crate) fn is_resting(&self) -> bool {
        self.activity == Activity::Idle
            && !(self.withheld || self.leaving || self.is_subagent())
            && !self.waits.contains(&Wait::User)
    }

    /// Whether it rests with no task at all.
    pub(crate) fn is_free(&self) -> bool {
        self.is_resting() && self.tasks.is_empty()
    }

    /// Whether it has read its creator's prompt and may be about to claim the task named there.
    pub(crate) fn is_newcomer(&self) -> bool {
        self.is_teammate()
            && self.fresh
            && self.activity == Activity::Working
            && self.tasks.is_empty()
    }
}
