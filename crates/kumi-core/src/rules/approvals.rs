//! The one queue of things that wait for a decision: tool calls, plans and questions.

use super::{Step, check_text};
use crate::notice::Notice;
use crate::{
    Actor, Approval, ApprovalId, Approver, Event, Member, MemberName, PermissionMode, Question,
    Refusal, Team, Verdict, Wait,
};

impl Step<'_> {
    /// Queues a question. A plan ends the member's turn, and its answer starts the next.
    pub fn ask(&mut self, name: &MemberName, question: Question) -> Result<ApprovalId, Refusal> {
        let member = self.live_member(name.as_str())?;
        let spec = &member.profile.spec;
        let mut approver = Approver::User;
        if let Question::Plan { plan } = &question {
            check_text(plan, "plan")?;
            // Leaving plan mode is a permission, and only the user grants those.
            let leads_call = spec.require_plan == Some(Approver::Lead)
                && spec.permission_mode != Some(PermissionMode::Plan);
            if leads_call && !name.is_lead() && self.lead().is_some_and(Member::is_alive) {
                approver = Approver::Lead;
            }
            self.end_waits(name, |wait| matches!(wait, Wait::Plan { .. }));
        }
        let id = ApprovalId(self.counters.approvals + 1);
        let approval = Approval { id, member: name.clone(), approver, question };
        self.emit(Event::ApprovalAsked { approval });
        if approver == Approver::Lead {
            self.notify_lead(Notice::PlanToApprove { approval: id });
        }
        Ok(id)
    }

    /// Decides on a question.
    pub fn answer(&mut self, by: &Actor, id: ApprovalId, verdict: Verdict) -> Result<(), Refusal> {
        self.check_actor(by)?;
        let approval = self.approvals.get(&id).ok_or_else(|| Refusal::UnknownApproval {
            id,
            known: self.approvals.keys().collect(),
        })?;
        match approval.approver {
            Approver::User if *by != Actor::User => {
                return Err(Refusal::NotAllowed { who: "the user", what: "decide on that" });
            }
            Approver::Lead if !by.directs() => {
                return Err(Refusal::NotAllowed { who: "the lead", what: "decide on that" });
            }
            Approver::User | Approver::Lead => {}
        }
        let planner =
            matches!(approval.question, Question::Plan { .. }).then(|| approval.member.clone());
        self.emit(Event::ApprovalAnswered {
            approval: id,
            by: by.clone(),
            verdict: verdict.clone(),
        });
        if let Some(member) = planner {
            self.notify(&member, Notice::PlanAnswered { by: by.clone(), verdict });
        }
        Ok(())
    }

    /// Ends the waits that last only as long as the call that began them.
    pub(super) fn end_turn_waits(&mut self, name: &MemberName) {
        self.end_waits(name, |wait| matches!(wait, Wait::Approval { .. } | Wait::Budget { .. }));
    }
}

impl Team {
    /// The plan of `name`'s that waits for a decision.
    pub fn pending_plan(&self, name: &MemberName) -> Option<ApprovalId> {
        let is_plan =
            |a: &&Approval| a.member == *name && matches!(a.question, Question::Plan { .. });
        self.approvals().find(is_plan).map(|approval| approval.id)
    }
}
