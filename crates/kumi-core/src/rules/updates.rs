//! One `TaskUpdate`: what it comes down to, and whether its author may ask for that.

use super::{Step, check_length};
use crate::{
    Actor, Event, MemberName, Notice, Refusal, Release, Stage, Task, TaskId, TaskStatus, Until,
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
        if new_owner.is_some_and(|owner| owner.is_some() && *owner == self.other_party(task)) {
            return Err(Refusal::SelfReview(task.id.clone()));
        }
        match wanted_status(by, task, change.status, new_owner.map(Option::as_ref)) {
            None => Ok(Move::Stay),
            Some(wanted) if task.is_running() => move_running(by, task, wanted),
            Some(wanted) if wanted == task.status() && wanted != TaskStatus::Pending => {
                Ok(Move::Stay)
            }
            Some(TaskStatus::Deleted) => check_may_decide(by, task).map(|()| Move::Drop),
            Some(wanted) if task.stage == Stage::Pending => {
                self.move_pending(by, task, wanted, edges)
            }
            Some(TaskStatus::Pending) if task.stage == Stage::Failed => {
                check_may_decide(by, task).map(|()| Move::Retry)
            }
            Some(_) if task.stage == Stage::Failed => Err(wrong_status(
                task,
                "it must be retried first: status \"pending\" gives it back to its owner, and \
                 `owner` to you or another",
            )),
            Some(_) => {
                Err(wrong_status(task, "it cannot change; create a new task for further work"))
            }
        }
    }

    fn move_pending(
        &self,
        by: &Actor,
        task: &Task,
        wanted: TaskStatus,
        edges: &[(TaskId, TaskId)],
    ) -> Result<Move, Refusal> {
        match wanted {
            TaskStatus::InProgress | TaskStatus::Completed => {
                let member = member_of(by)?;
                self.check_claim(&member, task, edges)?;
                let done = wanted == TaskStatus::Completed;
                Ok(if done { Move::HandIn(member) } else { Move::Claim(member) })
            }
            TaskStatus::Failed => check_may_shape(by, task).map(|()| Move::Fail),
            _ if task.owner().is_none() => Ok(Move::Stay),
            _ => check_may_shape(by, task).map(|()| Move::Stay),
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
}

/// The status that an update comes down to, if it asks for a move at all.
fn wanted_status(
    by: &Actor,
    task: &Task,
    status: Option<TaskStatus>,
    new_owner: Option<Option<&MemberName>>,
) -> Option<TaskStatus> {
    let is_self = |owner: Option<&MemberName>| owner.is_some() && owner == by.member();
    let is_anothers = task.owner().is_some() && !is_self(task.owner());
    match (status, new_owner) {
        // The scheduler starts other members' tasks, however the lead words it.
        (Some(TaskStatus::InProgress), Some(owner)) if !is_self(owner) => Some(TaskStatus::Pending),
        (Some(TaskStatus::InProgress), None) if by.directs() && is_anothers => None,
        // A teammate that names itself the owner claims the task, so that only one can.
        (None, Some(owner)) if is_self(owner) && !by.directs() && task.unmet == 0 => {
            Some(TaskStatus::InProgress)
        }
        (None, Some(_)) => Some(TaskStatus::Pending),
        (status, _) => status,
    }
}

fn move_running(by: &Actor, task: &Task, wanted: TaskStatus) -> Result<Move, Refusal> {
    let owner = by.member().filter(|name| task.owner() == Some(name)).ok_or_else(|| owned(task))?;
    match wanted {
        TaskStatus::InProgress => Ok(Move::Stay),
        _ if task.stage != Stage::Working => {
            Err(wrong_status(task, "only its gates can move it now"))
        }
        TaskStatus::Completed => Ok(Move::HandIn(owner.clone())),
        TaskStatus::Failed => Ok(Move::Fail),
        TaskStatus::Pending => Ok(Move::Decline),
        TaskStatus::Deleted if by.directs() => Ok(Move::Drop),
        TaskStatus::Deleted => {
            Err(wrong_status(task, "it can only be completed, failed or given back"))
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
