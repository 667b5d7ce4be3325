//! Creating, changing, claiming and ending tasks.

use super::{Step, check_length};
use crate::graph::NewTasks;
use crate::notice::Notice;
use crate::{
    Actor, Event, MemberName, Origin, Refusal, Release, Stage, Task, TaskId, TaskSpec, TaskStatus,
    Until, Wait,
};

/// What one `TaskUpdate` asks for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TaskChange {
    /// A new title.
    pub subject: Option<String>,
    /// A new description.
    pub description: Option<String>,
    /// A new owner, or `Some(None)` for none.
    pub owner: Option<Option<MemberName>>,
    /// More tasks that must complete first.
    pub add_blocked_by: Vec<TaskId>,
    /// More tasks that must wait for this one.
    pub add_blocks: Vec<TaskId>,
    /// The status to move to.
    pub status: Option<TaskStatus>,
    /// What came of the work, or why it failed.
    pub result: Option<String>,
}

/// The move that a [`TaskChange`] comes down to.
enum Move {
    Stay,
    Claim(MemberName),
    HandIn(MemberName),
    Fail,
    Decline,
    Retry,
    Drop,
}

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
    fn withhold(&mut self, by: &Actor, id: &TaskId, until: Until) {
        let Some(by) = by.member() else { return };
        let task = &self.tasks[id];
        let unchanged = task.withheld.as_ref().is_some_and(|(_, current)| {
            *current == until || (*current == Until::TurnEnds && task.owner().is_none())
        });
        if task.stage == Stage::Pending && !unchanged {
            self.emit(Event::TaskWithheld { task: id.clone(), by: by.clone(), until });
        }
    }

    /// Changes a task, wholly or not at all.
    pub fn update_task(
        &mut self,
        by: &Actor,
        id: &TaskId,
        change: TaskChange,
    ) -> Result<(), Refusal> {
        self.check_actor(by)?;
        for text in [&change.subject, &change.description, &change.result].into_iter().flatten() {
            check_length(text)?;
        }
        let task = self.task(id)?;
        let edges = self.new_edges(by, task, &change)?;
        let step = self.choose_move(by, task, &change, &edges)?;
        let edited = change.subject.is_some() || change.description.is_some();
        if edited && !matches!(step, Move::Claim(_) | Move::HandIn(_)) {
            check_may_shape(by, task)?;
        }

        if edited {
            let (subject, description) = (change.subject, change.description);
            self.emit(Event::TaskEdited { task: id.clone(), subject, description });
            self.repeat_assignment(by, id);
        }
        for (task, blocker) in edges {
            self.emit(Event::TaskBlocked { task: task.clone(), by: blocker });
            self.withhold(by, &task, Until::BatchEnds);
        }
        self.make_move(by, id, step, change.result);
        let task = &self.tasks[id];
        if let Some(owner) = change.owner.filter(|owner| *owner != task.spec.owner)
            && task.stage == Stage::Pending
        {
            self.emit(Event::TaskAssigned { task: id.clone(), owner });
        }
        self.withhold(by, id, Until::BatchEnds);
        Ok(())
    }

    fn repeat_assignment(&mut self, by: &Actor, id: &TaskId) {
        let task = &self.tasks[id];
        let told = task.owner().filter(|o| task.stage == Stage::Working && by.member() != Some(o));
        if let Some(owner) = told.cloned() {
            self.notify(&owner, Notice::Assignment { task: id.clone() });
        }
    }

    /// The pairs of a blocked task and its blocker that `change` adds.
    fn new_edges(
        &self,
        by: &Actor,
        task: &Task,
        change: &TaskChange,
    ) -> Result<Vec<(TaskId, TaskId)>, Refusal> {
        let mut edges = indexmap::IndexSet::new();
        for blocker in &change.add_blocked_by {
            let meant = self.meant_by(blocker).ok_or_else(|| Refusal::UnknownBlocker {
                task: task.id.clone(),
                blocker: blocker.clone(),
                known: self.tasks().map(|task| &task.id).collect(),
            })?;
            edges.extend(meant.iter().map(|blocker| (task.id.clone(), blocker.clone())));
        }
        for blocked in &change.add_blocks {
            edges.insert((self.task(blocked)?.id.clone(), task.id.clone()));
        }
        edges.retain(|(blocked, blocker)| !self.tasks[blocked].spec.blocked_by.contains(blocker));
        let edges: Vec<_> = edges.into_iter().collect();
        self.check_new_edges(&edges)?;
        for (blocked, _) in &edges {
            let blocked = &self.tasks[blocked];
            if !matches!(blocked.stage, Stage::Pending | Stage::Failed) {
                return Err(wrong_status(blocked, "it can get no more blockers"));
            }
            if blocked.owner().is_some() {
                check_may_shape(by, blocked)?;
            }
        }
        Ok(edges)
    }

    fn choose_move(
        &self,
        by: &Actor,
        task: &Task,
        change: &TaskChange,
        edges: &[(TaskId, TaskId)],
    ) -> Result<Move, Refusal> {
        let new_owner = change.owner.as_ref().filter(|owner| **owner != task.spec.owner);
        let for_self =
            |owner: &Option<MemberName>| owner.is_some() && owner.as_ref() == by.member();
        let mine = for_self(&task.spec.owner);
        if new_owner.is_some_and(|owner| owner.is_some() && *owner == self.other_party(task)) {
            return Err(Refusal::SelfReview(task.id.clone()));
        }
        let wanted = match (change.status, new_owner) {
            // The scheduler starts other members' tasks, however the lead words it.
            (Some(TaskStatus::InProgress), Some(owner)) if !for_self(owner) => TaskStatus::Pending,
            (Some(TaskStatus::InProgress), None)
                if by.directs() && !mine && task.owner().is_some() =>
            {
                return Ok(Move::Stay);
            }
            (Some(status), _) => status,
            // A teammate that names itself the owner claims the task, so that only one can.
            (None, Some(owner)) if for_self(owner) && !by.directs() && task.unmet == 0 => {
                TaskStatus::InProgress
            }
            (None, Some(_)) => TaskStatus::Pending,
            (None, None) => return Ok(Move::Stay),
        };
        match (wanted, &task.stage) {
            (TaskStatus::Completed, Stage::Completed) | (TaskStatus::Deleted, Stage::Dropped) => {
                Ok(Move::Stay)
            }
            (TaskStatus::Failed, Stage::Failed) => Ok(Move::Stay),
            (_, Stage::Completed | Stage::Dropped) if wanted != TaskStatus::Deleted => {
                Err(wrong_status(task, "it cannot change; create a new task for further work"))
            }
            (_, _) if task.is_running() && !mine => Err(owned(task)),
            (TaskStatus::InProgress, _) if task.is_running() => Ok(Move::Stay),
            (TaskStatus::Completed, Stage::Working) => Ok(Move::HandIn(member_of(by)?)),
            (TaskStatus::Failed, Stage::Working) => Ok(Move::Fail),
            (TaskStatus::Pending, Stage::Working) => Ok(Move::Decline),
            (TaskStatus::Deleted, Stage::Working) if by.directs() => Ok(Move::Drop),
            (_, _) if task.is_running() => {
                Err(wrong_status(task, "only its gates can move it now"))
            }
            (TaskStatus::InProgress | TaskStatus::Completed, Stage::Pending) => {
                let member = member_of(by)?;
                self.check_claim(&member, task, edges)?;
                let done = wanted == TaskStatus::Completed;
                Ok(if done { Move::HandIn(member) } else { Move::Claim(member) })
            }
            (TaskStatus::InProgress | TaskStatus::Completed, _) => {
                Err(wrong_status(task, "it must be retried first, with status \"pending\""))
            }
            (TaskStatus::Pending, Stage::Pending) if task.owner().is_none() => Ok(Move::Stay),
            (TaskStatus::Pending, Stage::Pending) => check_may_shape(by, task).map(|()| Move::Stay),
            (TaskStatus::Failed, _) => check_may_shape(by, task).map(|()| Move::Fail),
            (TaskStatus::Pending, _) => check_may_decide(by, task).map(|()| Move::Retry),
            (TaskStatus::Deleted, _) => check_may_decide(by, task).map(|()| Move::Drop),
        }
    }

    /// The reviewer of a task, or the author of the work that a review is about.
    fn other_party(&self, task: &Task) -> Option<MemberName> {
        task.reviews()
            .map_or(&task.spec.review, |reviewed| &self.tasks[reviewed].spec.owner)
            .clone()
    }

    fn check_claim(
        &self,
        name: &MemberName,
        task: &Task,
        edges: &[(TaskId, TaskId)],
    ) -> Result<(), Refusal> {
        let id = || task.id.clone();
        if task.owner().is_some_and(|owner| owner != name) {
            return Err(owned(task));
        }
        if task.unmet > 0 {
            return Err(Refusal::Blocked { task: id(), blockers: self.unmet_blockers(task) });
        }
        let mut new_blockers = edges.iter().filter(|(blocked, _)| *blocked == task.id);
        if let Some((_, blocker)) = new_blockers.find(|(_, blocker)| !self.tasks[blocker].is_met())
        {
            return Err(Refusal::Blocked { task: id(), blockers: [blocker].into_iter().collect() });
        }
        if let Some(holder) = self.overlapping_hold(task) {
            return Err(Refusal::Held { task: id(), holder: holder.id.clone() });
        }
        match self.misfit(&self.members[name], task).filter(|_| task.owner().is_none()) {
            Some(why) => {
                Err(Refusal::Unfit { task: id(), member: name.clone(), why: why.to_owned() })
            }
            None => Ok(()),
        }
    }

    fn make_move(&mut self, by: &Actor, id: &TaskId, step: Move, result: Option<String>) {
        let said = result.or_else(|| self.tasks[id].attempt.reminded.clone()).unwrap_or_default();
        match step {
            Move::Stay => {}
            Move::Claim(owner) => self.emit(Event::TaskStarted { task: id.clone(), owner }),
            Move::HandIn(owner) => {
                if self.tasks[id].stage == Stage::Pending {
                    self.emit(Event::TaskStarted { task: id.clone(), owner });
                }
                self.hand_in(id, said, false);
            }
            Move::Fail if self.tasks[id].reviews().is_some() => self.reject(id, said),
            Move::Fail => self.fail_task(id, said),
            Move::Decline => {
                self.release(
                    id,
                    Release::Declined,
                    format!("{by} gave it back. {said}").trim_end(),
                );
            }
            Move::Retry => {
                let reason = self.tasks[id].result.clone().unwrap_or_default();
                self.release(id, Release::Retried, &format!("it failed. {reason}"));
            }
            Move::Drop => {
                self.let_go(id, Event::TaskDropped { task: id.clone() });
                self.conclude_review(id, Err(format!("{by} dropped the review")));
                self.excuse_round(id);
            }
        }
        for blocked in self.tasks[id].blocks.clone() {
            if self.tasks[&blocked].is_ready() {
                self.withhold(by, &blocked, Until::BatchEnds);
            }
        }
    }

    /// Emits the event by which a task stops running, and wakes those that wait for its files.
    fn let_go(&mut self, id: &TaskId, event: Event) {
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
    fn excuse_round(&mut self, id: &TaskId) {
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

fn member_of(actor: &Actor) -> Result<MemberName, Refusal> {
    actor.member().cloned().ok_or(Refusal::NotAllowed { who: "a member", what: "work on a task" })
}

fn wrong_status(task: &Task, consequence: &'static str) -> Refusal {
    Refusal::WrongStatus { task: task.id.clone(), status: task.status(), consequence }
}

fn owned(task: &Task) -> Refusal {
    let owner = task.owner().cloned().unwrap_or_else(MemberName::lead);
    Refusal::Owned { task: task.id.clone(), owner }
}

fn check_may_shape(by: &Actor, task: &Task) -> Result<(), Refusal> {
    let involved = by.directs() || task.author == *by || task.owner() == by.member();
    if involved { Ok(()) } else { Err(owned(task)) }
}

fn check_may_decide(by: &Actor, task: &Task) -> Result<(), Refusal> {
    if by.directs() || task.author == *by {
        return Ok(());
    }
    Err(Refusal::NotAllowed { who: "the lead or its author", what: "retry or delete a task" })
}
