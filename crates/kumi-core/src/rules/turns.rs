//! A member's turn: taking its input, ending a batch of calls, and ending the turn.

use std::path::PathBuf;

use super::Step;
use crate::member::IdleCheck;
use crate::notice::Notice;
use crate::{
    Activity, Denial, Departure, Event, Input, JobId, MemberName, Stage, TaskId, Wait, clip, limits,
};

impl Step<'_> {
    /// Hands `name` all that it has not seen, and starts its turn if it was idle.
    ///
    /// Store the input in the member's conversation together with this step's records: that is
    /// what makes each message arrive exactly once.
    pub fn deliver(&mut self, name: &MemberName) -> Vec<Input> {
        let member = &self.members[name];
        let input = if member.has_work() { self.unread(member) } else { Vec::new() };
        if !input.is_empty() {
            self.emit(Event::Delivered { member: name.clone() });
        }
        input
    }

    /// Starts the turn of an idle member that acts unbidden, and hands it all that it has not seen.
    pub fn begin_turn(&mut self, name: &MemberName) -> Vec<Input> {
        let member = &self.members[name];
        if member.activity != Activity::Idle {
            return Vec::new();
        }
        let input = self.unread(member);
        self.emit(Event::Delivered { member: name.clone() });
        input
    }

    /// Notes that all the calls of a reply have run, and says whether that ends the turn.
    pub fn end_batch(&mut self, name: &MemberName) -> bool {
        let member = &self.members[name];
        if member.activity != Activity::Working {
            return true;
        }
        let at_gates = member.tasks.iter().any(|id| self.tasks[id].stage == Stage::HandedIn);
        let nothing_in_hand = !self.is_working_on_any(name) || !member.waits.is_empty();
        // The lead has the user to answer, so only its gates interrupt it.
        let done = if name.is_lead() { at_gates } else { nothing_in_hand };
        let over = member.handed_in && (done || self.pending_plan(name).is_some());
        let has_children = self.index.children.get(name).any(|child| self.members[child].withheld);
        if member.fresh || member.handed_in || has_children || self.index.withheld.has(name) {
            self.emit(Event::BatchEnded { member: name.clone() });
            self.open_handed_in(name);
        }
        if over {
            self.emit(Event::TurnEnded { member: name.clone(), text: String::new() });
            if self.members[name].waits.is_empty() {
                self.answer_with(name, "");
            }
            self.end_grace(name);
        }
        over
    }

    /// Ends a turn that the model ended itself, with `text` as its last words.
    pub fn end_turn(&mut self, name: &MemberName, text: &str) {
        if self.members[name].activity != Activity::Working {
            return;
        }
        let text = clip(text.trim(), limits::TEXT_BYTES);
        self.open_handed_in(name);
        self.emit(Event::TurnEnded { member: name.clone(), text: text.clone() });
        let member = &self.members[name];
        let waiting = !member.waits.is_empty();
        if member.is_subagent() {
            if !waiting && !member.urgent {
                self.depart(name, Departure::Answered { text });
            }
            return;
        }
        let (has_task, more_to_read) = (!member.tasks.is_empty(), member.urgent);
        let answered = if waiting { Vec::new() } else { self.answer_with(name, &text) };
        if !name.is_lead() {
            if !has_task && !text.is_empty() && !answered.iter().any(MemberName::is_lead) {
                let text = text.clone();
                self.notify_lead(Notice::Report { from: name.clone(), text, awaited: false });
            }
            // It may be waiting for a reply that it did not ask for in so many words. Its task is
            // then decided only once nothing else can move.
            let task = self.current_task(&self.members[name]).map(|task| &task.attempt);
            let has_asked = task.is_some_and(|it| it.messages > 0 && it.reminded.is_some());
            if !waiting && !more_to_read && !has_asked && !self.members[name].leaving {
                self.chase_open_tasks(name, &text);
            }
        }
        self.end_grace(name);
    }

    /// Gives a turn's last words to those who wait for a reply, and returns their names.
    fn answer_with(&mut self, name: &MemberName, text: &str) -> Vec<MemberName> {
        let mut answered = Vec::new();
        for (to, mail) in self.members[name].owes.clone() {
            if self.is_unread(name, mail) {
                continue;
            }
            self.emit(Event::ReplyGiven { from: name.clone(), to: to.clone(), mail });
            if !answered.contains(&to) {
                let text = if text.is_empty() { "(ended its turn with no reply)" } else { text };
                let text = text.to_owned();
                self.notify(&to, Notice::Report { from: name.clone(), text, awaited: true });
                answered.push(to);
            }
        }
        answered
    }

    /// Reminds an owner of a task that it left open or, the second time, decides on the evidence.
    pub(super) fn chase_open_tasks(&mut self, name: &MemberName, text: &str) {
        for id in self.members[name].tasks.clone() {
            let task = &self.tasks[&id];
            match task.attempt.reminded.as_deref() {
                _ if task.stage != Stage::Working => {}
                None => {
                    self.emit(Event::TaskReminded { task: id.clone(), text: text.to_owned() });
                    self.notify(name, Notice::Reminder { task: id });
                }
                Some(_) => self.infer(name, &id, task.report_with(text)),
            }
        }
    }

    fn infer(&mut self, name: &MemberName, id: &TaskId, said: String) {
        let task = &self.tasks[id];
        if task.reviews().is_some() {
            return self.reject(id, format!("{name} gave no verdict. {said}"));
        }
        let evidence = if self.members[name].profile.can_edit {
            !task.changed.is_empty() && !task.attempt.denied && task.spec.verify.is_some()
        } else {
            !said.is_empty()
        };
        if evidence {
            self.hand_in(id, said, true);
            self.open_handed_in(name);
        } else if said.is_empty() {
            self.fail_task(id, format!("{name} ended its turn twice with the task open"));
        } else {
            self.fail_task(id, said);
        }
    }

    /// Ends a member's turn at the user's wish. With a task in hand, it waits to hear from them.
    pub fn interrupt(&mut self, name: &MemberName) {
        if self.members[name].activity != Activity::Working {
            return;
        }
        if self.members[name].is_subagent() {
            return self.depart(name, Departure::Stopped { reason: "by the user".to_owned() });
        }
        for wait in self.members[name].waits.clone() {
            if let Wait::Subagent { name: subagent, background: false } = wait {
                self.depart(&subagent, Departure::Stopped { reason: "by the user".to_owned() });
            }
        }
        self.end_turn_waits(name);
        self.open_handed_in(name);
        self.emit(Event::TurnEnded { member: name.clone(), text: String::new() });
        if self.is_working_on_any(name) && (self.terms.attended || !name.is_lead()) {
            self.begin_wait(name, Wait::User);
        }
        self.end_grace(name);
    }

    /// Has a member read what a hook said: at once if `urgent`, else with its next request.
    pub fn relay_hook(&mut self, name: &MemberName, text: &str, urgent: bool) {
        self.notify(name, Notice::Hook { text: clip(text, limits::TEXT_BYTES), urgent });
    }

    pub(super) fn begin_idle_checks(&mut self) {
        for member in self.index.idle_checks_due.clone() {
            if !self.members[&member].has_work() {
                self.emit(Event::IdleCheckBegan { member });
            }
        }
    }

    /// Takes the outcome of the `TeammateIdle` hooks: why they send the member back, if they do.
    pub fn idle_checked(&mut self, name: &MemberName, objection: Option<&str>) {
        let member = &self.members[name];
        if member.idle_check != IdleCheck::Running {
            return;
        }
        let claimable = (self.index.ready_unowned.iter().flat_map(|(_, tasks)| tasks))
            .any(|priority| self.misfit(member, &self.tasks[&priority.task]).is_none());
        let patience = if claimable { limits::HOOK_BLOCKS } else { 1 };
        let objection = objection.filter(|_| member.tasks.is_empty());
        let sent_back = objection.filter(|_| member.idle_blocks < patience);
        self.emit(Event::IdleCheckEnded { member: name.clone(), sent_back: sent_back.is_some() });
        match (sent_back, objection) {
            (Some(text), _) => self.relay_hook(name, text, true),
            (None, Some(_)) => {
                self.warn(format!("{name} idles, though a TeammateIdle hook objects"))
            }
            (None, None) => {}
        }
    }

    /// Credits changed files, relative to the project's root, to a member and its task.
    pub fn files_changed(&mut self, name: &MemberName, paths: Vec<PathBuf>) {
        let task = self.current_task(&self.members[name]).map(|task| task.id.clone());
        if !paths.is_empty() {
            self.emit(Event::FilesChanged { member: name.clone(), task, paths });
        }
    }

    /// Notes that a member was refused a file that `task` holds, and so may wait for it.
    pub fn ran_into_hold(&mut self, name: &MemberName, task: TaskId) {
        let member = &self.members[name];
        // A subagent's caller is waiting already, and is better told.
        let may_wait = member.activity == Activity::Working && !member.is_subagent();
        if may_wait && self.index.holds.contains(&task) {
            self.begin_wait(name, Wait::Hold { task });
        }
    }

    /// Notes a tool call that permissions refused.
    pub fn denied(&mut self, name: &MemberName, denial: Denial) {
        self.emit(Event::Denied { member: name.clone(), denial });
    }

    /// Notes a background job, which its member waits for if it ends its turn.
    pub fn job_started(&mut self, name: &MemberName, command: &str) -> JobId {
        let (job, command) = (JobId(self.counters.jobs + 1), clip(command, 100));
        if self.members[name].is_alive() {
            self.emit(Event::JobStarted { member: name.clone(), job, command: command.clone() });
            self.begin_wait(name, Wait::Job { job, command });
        }
        job
    }

    /// Tells a member how its job ended.
    pub fn job_ended(&mut self, job: JobId, report: String) {
        if let Some((name, awaited)) = self.forget_job(job) {
            self.notify(&name, Notice::JobEnded { job, report, awaited });
        }
    }

    /// Drops a job whose end its member has seen. Returns the member, and whether it was waiting.
    pub fn forget_job(&mut self, job: JobId) -> Option<(MemberName, bool)> {
        let (name, _) = self.jobs.get(&job)?.clone();
        self.emit(Event::JobEnded { job });
        let waits =
            self.end_waits(&name, |w| matches!(w, Wait::Job { job: other, .. } if *other == job));
        Some((name, !waits.is_empty()))
    }
}
