//! Listing tasks, and what follows when one ends.

use super::Step;
use crate::graph::NewTasks;
use crate::{
    Actor, Event, MemberName, Notice, Origin, Refusal, Release, Stage, Task, TaskId, TaskSpec,
    Until, Wait,
};

impl Step<'_> {
    /// Lists tasks, all or none, and returns their ids. An owner may be a member that joins later.
    pub fn create_tasks(
        &mut self,
        by: &Actor,
        mut specs: Vec<TaskSpec>,
    ) -> Result<Vec<TaskId>, Refusal> {
        self.check_actor(by)?;
        let parent = self.adopt(by, &mut specs);
        let tasks = self.plan_tasks(specs)?;
        let ids = self.list_tasks(by, tasks, Until::TurnEnds);
        let edges = parent.map(|parent| self.edges_to_subtasks(&parent, &ids));
        for (task, by) in edges.into_iter().flatten() {
            self.emit(Event::TaskBlocked { task, by });
        }
        Ok(ids)
    }

    /// Marks a pending task as one that was completed before this team began.
    pub fn done_beforehand(&mut self, id: &TaskId) {
        if self.tasks.get(id).is_some_and(|task| task.stage == Stage::Pending) {
            self.emit(Event::TaskCompleted { task: id.clone() });
        }
    }

    pub(super) fn list_tasks(
        &mut self,
        by: &Actor,
        tasks: NewTasks,
        unowned: Until,
    ) -> Vec<TaskId> {
        let ids = tasks.keys().cloned().collect();
        for (task, (spec, origin)) in tasks {
            let until = if spec.owner.is_some() { Until::BatchEnds } else { unowned };
            let (spec, author) = (Box::new(spec), by.clone());
            self.emit(Event::TaskCreated { task: task.clone(), spec, author, origin });
            self.withhold(by, &task, until);
        }
        ids
    }

    /// Keeps a pending task from the scheduler while the model that touched it may add to it.
    pub(super) fn withhold(&mut self, by: &Actor, id: &TaskId, until: Until) {
        let Some(by) = by.member() else { return };
        let task = &self.tasks[id];
        let unchanged = task.withheld.as_ref().is_some_and(|(_, current)| {
            *current == until || (*current == Until::TurnEnds && task.owner().is_none())
        });
        if task.stage == Stage::Pending && !unchanged {
            self.emit(Event::TaskWithheld { task: id.clone(), by: by.clone(), until });
        }
    }

    /// Emits the event by which a task stops running, and wakes those that wait for its files.
    pub(super) fn let_go(&mut self, id: &TaskId, event: Event) {
        let held = self.index.holds.contains(id);
        self.emit(event);
        let is_this_hold = |wait: &Wait| matches!(wait, Wait::Hold { task } if task == id);
        for name in if held { self.waiting_for(is_this_hold) } else { Vec::new() } {
            self.end_waits(&name, is_this_hold);
            self.notify(&name, Notice::HoldEnded { task: id.clone() });
        }
    }

    /// Puts a task back on the list. The lead is woken only if nobody else can take it.
    pub(super) fn release(&mut self, id: &TaskId, release: Release, reason: &str) {
        let task = &self.tasks[id];
        let leads_own = task.owner().is_some_and(MemberName::is_lead);
        let news = release != Release::Retried && task.is_running() && !leads_own;
        let reason = reason.to_owned();
        self.let_go(id, Event::TaskReleased { task: id.clone(), release, reason });
        if news {
            let urgent = release == Release::Declined && !self.anybody_fits(&self.tasks[id]);
            self.notify_lead(Notice::TaskFreed { task: id.clone(), urgent });
        }
    }

    pub(super) fn complete_task(&mut self, id: &TaskId) {
        let task = &self.tasks[id];
        let leads_own = task.owner().is_some_and(MemberName::is_lead);
        // The lead knows what it has just completed itself, but not what came of its gates.
        let news = if leads_own { task.gate_run > 0 } else { task.reviews().is_none() };
        self.let_go(id, Event::TaskCompleted { task: id.clone() });
        if news {
            self.notify_lead(Notice::TaskEnded { task: id.clone(), urgent: leads_own });
        }
        self.excuse_round(id);
    }

    pub(super) fn fail_task(&mut self, id: &TaskId, reason: String) {
        self.let_go(id, Event::TaskFailed { task: id.clone(), reason: reason.clone() });
        let task = &self.tasks[id];
        let urgent = !matches!(task.origin, Origin::Copy { .. });
        if task.reviews().is_none() {
            self.notify_lead(Notice::TaskEnded { task: id.clone(), urgent });
        }
        self.conclude_review(id, Err(format!("the review failed: {reason}")));
        self.excuse_round(id);
    }

    /// Lets a round go on without its failed copies, once all have ended and most completed.
    pub(super) fn excuse_round(&mut self, id: &TaskId) {
        let round = self.round(&self.tasks[id]);
        if round.clone().any(Task::is_open) {
            return;
        }
        let completed = round.clone().filter(|copy| copy.stage == Stage::Completed).count();
        let failed: Vec<_> = round.filter(|copy| copy.stage == Stage::Failed).collect();
        if completed > failed.len() {
            let unexcused = failed.iter().filter(|copy| !copy.excused).map(|copy| copy.id.clone());
            for task in unexcused.collect::<Vec<_>>() {
                self.emit(Event::TaskExcused { task });
            }
        }
    }
}
