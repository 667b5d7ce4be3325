//! Everything that the runtime has to tell a model. `wording` puts it into words.

use serde::{Deserialize, Serialize};

use crate::{Actor, ApprovalId, Gate, JobId, MailId, MemberName, TaskId, Verdict, Wait};

/// Something in a member's inbox.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs, reason = "`Team::word` says what each one means")]
pub enum Notice {
    Begin,
    Mail { mail: MailId },
    Report { from: MemberName, text: String, awaited: bool },
    Assignment { task: TaskId },
    Reminder { task: TaskId },
    GateFailed { task: TaskId, gate: Gate, output: String, neighbours: Vec<TaskId> },
    TaskEnded { task: TaskId, urgent: bool },
    TaskFreed { task: TaskId, urgent: bool },
    HoldEnded { task: TaskId },
    JobEnded { job: JobId, report: String, awaited: bool },
    MemberLeft { member: MemberName, urgent: bool },
    ShutDown { member: MemberName },
    PlanToApprove { approval: ApprovalId },
    PlanAnswered { by: Actor, verdict: Verdict },
    Deadlock { waits: Vec<Wait> },
    StillRunning { waits: Vec<Wait> },
    Hook { text: String, urgent: bool },
    Bounced,
    Restarted,
    Settled { stuck: Vec<TaskId> },
}

impl Notice {
    /// Whether it is worth waking an idle member for. The rest ride along with the next request.
    pub(crate) fn is_urgent(&self) -> bool {
        match self {
            Self::Report { awaited: urgent, .. }
            | Self::JobEnded { awaited: urgent, .. }
            | Self::TaskEnded { urgent, .. }
            | Self::TaskFreed { urgent, .. }
            | Self::MemberLeft { urgent, .. }
            | Self::Hook { urgent, .. } => *urgent,
            Self::ShutDown { .. } => false,
            _ => true,
        }
    }

    /// Whether the lead should have read it before the run ends.
    pub(crate) fn is_news(&self) -> bool {
        self.is_urgent() || !matches!(self, Self::JobEnded { .. } | Self::Hook { .. })
    }

    /// Whether it has nothing left to say to a member that is done with the task `id`.
    pub(crate) fn is_spent_with(&self, id: &TaskId) -> bool {
        match self {
            Self::Assignment { task } | Self::Reminder { task } | Self::GateFailed { task, .. } => {
                task == id
            }
            Self::HoldEnded { .. } | Self::JobEnded { .. } => true,
            _ => false,
        }
    }
}
