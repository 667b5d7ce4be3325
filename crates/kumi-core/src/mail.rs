//! What members and the user say to each other: mail, notes and requests for approval.

use serde::{Deserialize, Serialize};

use crate::{Actor, ApprovalId, Approver, MailId, MemberName, Timestamp, Wait};

/// Whom a message is for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Address {
    /// One member.
    Member(MemberName),
    /// The lead and all teammates, except the sender.
    Everyone,
}

/// A message as its sender writes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Letter {
    /// Whom it is for.
    pub to: Address,
    /// What it says.
    pub text: String,
    /// Whether the sender waits for an answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expects_reply: bool,
    /// The message that it answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<MailId>,
}

impl Letter {
    /// A message to one member that neither asks nor answers.
    pub fn to(member: MemberName, text: impl Into<String>) -> Self {
        Self {
            to: Address::Member(member),
            text: text.into(),
            expects_reply: false,
            reply_to: None,
        }
    }
}

/// A message that was sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mail {
    /// Its number.
    pub id: MailId,
    /// When it was sent.
    pub at: Timestamp,
    /// Who sent it.
    pub from: Actor,
    /// The message.
    #[serde(flatten)]
    pub letter: Letter,
}

/// A finding or decision on the shared board.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// Who wrote it.
    pub author: MemberName,
    /// What it says.
    pub text: String,
}

/// What a member asks somebody to decide.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Question {
    /// Whether a tool call may run.
    Tool {
        /// The tool's name.
        tool: String,
        /// The whole command, or the change as a diff.
        detail: String,
        /// Why it needs approval.
        reason: String,
        /// A permission rule that would allow calls like it.
        rule: Option<String>,
    },
    /// Whether the member may go ahead with a plan.
    Plan {
        /// The plan.
        plan: String,
    },
    /// Something that only the user knows.
    Choice {
        /// The question.
        question: String,
        /// Suggested answers.
        options: Vec<String>,
    },
}

/// An entry in the approval queue.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    /// Its number.
    pub id: ApprovalId,
    /// Who asks.
    pub member: MemberName,
    /// Who decides. The user may also decide what is put to the lead.
    pub approver: Approver,
    /// What is asked.
    pub question: Question,
}

impl Approval {
    /// A call waits for its answer. A plan's member is free to do other things meanwhile.
    pub(crate) fn wait(&self) -> Wait {
        match self.question {
            Question::Plan { .. } => Wait::Plan { approval: self.id },
            Question::Tool { .. } | Question::Choice { .. } => Wait::Approval { approval: self.id },
        }
    }
}

/// The decision on an [`Approval`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// Yes or no.
    pub approved: bool,
    /// Whether calls like it are allowed for the rest of the run.
    #[serde(default)]
    pub always: bool,
    /// Feedback, or the answer to a question.
    #[serde(default)]
    pub text: Option<String>,
}
