//! What happens by itself after each command, and whether the team has settled.

use super::Step;
use crate::notice::Notice;
use crate::{Activity, Approver, Event, Gate, MemberName, Phase, Stage, TaskId, Wait, limits};

impl Step<'_> {
    pub(super) fn advance(&mut self) {
        let phase = loop {
            self.retry_parked();
            self.schedule();
            self.begin_idle_checks();
            if let Some(phase) = self.phase_unless_still() {
                break phase;
            }
            if !self.break_stillness() {
                break self.resting_phase();
            }
        };
        if phase != self.phase {
            self.emit(Event::PhaseChanged { phase });
        }
    }

    /// How the team stands, unless it needs a push from Kumi to go any further.
    fn phase_unless_still(&mut self) -> Option<Phase> {
        let limit = self.grant_requests();
        // A hook at a gate may itself be waiting for the budget, so it cannot put off the pause.
        let needs_no_budget = |id: &TaskId| self.tasks[id].stage != Stage::AtGate(Gate::Hooks);
        if self.index.busy > 0 || self.index.at_gate.iter().any(needs_no_budget) {
            return Some(Phase::Running);
        }
        if let Some(limit) = limit {
            return Some(Phase::Paused(limit));
        }
        if !self.index.at_gate.is_empty() || !self.in_flight.is_empty() {
            return Some(Phase::Running);
        }
        if self.approvals().any(|approval| approval.approver == Approver::User) {
            return Some(Phase::AwaitingUser);
        }
        let awaits_job = !self.waiting_for(|wait| matches!(wait, Wait::Job { .. })).is_empty();
        awaits_job.then_some(Phase::AwaitingJobs)
    }

    fn resting_phase(&self) -> Phase {
        if self.index.waiters.is_empty() { Phase::Settled } else { Phase::AwaitingUser }
    }

    /// With nothing moving, does the least that gets something to move, if anything can.
    fn break_stillness(&mut self) -> bool {
        if !self.waiting_for(|wait| *wait == Wait::User).is_empty() {
            return false;
        }
        self.decide_a_parked_task()
            || self.wake_a_waiter()
            || self.remind_an_idle_owner()
            || self.report_to_lead()
    }

    /// Wakes one waiter only, since what it does next may well free the others.
    fn wake_a_waiter(&mut self) -> bool {
        let waiters = self.index.waiters.iter().map(|name| &self.members[name]);
        let next = waiters
            .filter(|member| member.activity == Activity::Idle && !member.is_subagent())
            .min_by_key(|member| (member.name().is_lead(), member.deadlocks, member.idle_since));
        let Some(name) = next.map(|member| member.name().clone()) else { return false };
        let waits = self.end_waits(&name, |_| true);
        // One that goes straight back to waiting is left to the reminder about its open task.
        if self.members[&name].deadlocks < limits::DEADLOCKS {
            self.notify(&name, Notice::Deadlock { waits });
        }
        true
    }

    /// Wakes the members that wait for a background job, which may be one that never ends.
    pub fn lose_patience(&mut self) {
        let is_job = |wait: &Wait| matches!(wait, Wait::Job { .. });
        if self.phase == Phase::AwaitingJobs {
            for name in self.waiting_for(is_job) {
                let waits = self.end_waits(&name, is_job);
                self.notify(&name, Notice::StillRunning { waits });
            }
        }
    }

    /// Chases a task whose owner was excused when its turn ended: above all the lead's own.
    fn remind_an_idle_owner(&mut self) -> bool {
        let lead_may_rest = |name: &MemberName| name.is_lead() && self.terms.attended;
        let owner = self.index.owned.iter().map(|(name, _)| name).find(|name| {
            self.members.get(*name).is_some_and(|member| member.activity == Activity::Idle)
                && self.is_working_on_any(name)
                && !lead_may_rest(name)
        });
        let Some(name) = owner.cloned() else { return false };
        let text = self.members[&name].last_text.clone();
        self.chase_open_tasks(&name, &text);
        true
    }

    /// Wakes the lead if it has results to read, or tasks that cannot start to hear about.
    fn report_to_lead(&mut self) -> bool {
        let Some(lead) = self.lead().filter(|lead| lead.is_alive()) else { return false };
        let news = lead.inbox.iter().any(Notice::is_news);
        // With a user there, tasks that a lone lead has listed are its plan, not a stall.
        let is_plan = self.terms.attended && self.counters.roster == 0;
        let stuck =
            self.tasks().filter(|task| task.stage == Stage::Pending && !task.reported_stuck);
        let stuck: Vec<_> = stuck.filter(|_| !is_plan).map(|task| task.id.clone()).collect();
        let worth_waking = news || !stuck.is_empty();
        if worth_waking {
            self.notify_lead(Notice::Settled { stuck });
        }
        worth_waking
    }
}
