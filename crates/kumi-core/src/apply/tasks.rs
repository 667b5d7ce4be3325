//! The effect of events on tasks and on the graph between them.

use crate::task::Attempt;
use crate::{
    Activity, Actor, Blame, Event, Handover, MemberName, Notice, Origin, Release, Stage, Task,
    TaskId, TaskSpec, Team,
};

impl Team {
    pub(super) fn apply_to_task(&mut self, event: &Event) {
        match event {
            Event::TaskCreated { task, spec, author, origin } => {
                self.list(task, spec, author, origin);
            }
            Event::TaskEdited { task, subject, description } => self.edit_task(task, |task| {
                task.spec.subject = subject.clone().unwrap_or(task.spec.subject.clone());
                task.spec.description =
                    description.clone().unwrap_or(task.spec.description.clone());
            }),
            Event::TaskAssigned { task, owner } => self.edit_task(task, |task| {
                task.spec.owner.clone_from(owner);
                task.reported_stuck = false;
            }),
            Event::TaskBlocked { task, by } => {
                self.edit_task(task, |task| task.spec.blocked_by.push(by.clone()));
                self.link(task, by);
            }
            Event::TaskWithheld { task, by, until } => {
                self.edit_task(task, |task| task.withheld = Some((by.clone(), *until)));
            }
            Event::TaskStarted { task, owner } => self.start(task, owner),
            Event::TaskReminded { task, text } => {
                self.edit_task(task, |task| task.attempt.reminded = Some(text.clone()));
            }
            Event::FilesChanged { task: Some(task), paths, .. } => self.edit_task(task, |task| {
                task.changed.extend(paths.iter().cloned());
                task.attempt.changed_since_failure = true;
            }),
            Event::TaskHandedIn { task, result, inferred } => self.hand_in(task, result, *inferred),
            Event::GateOpened { task, gate, decisive } => {
                let tree_epoch = self.counters.tree_epoch;
                self.edit_task(task, |task| {
                    task.stage = Stage::AtGate(*gate);
                    task.gate_run += 1;
                    task.attempt.decisive = *decisive;
                    task.attempt.tree_epoch = tree_epoch;
                });
            }
            Event::GateFailed { task, gate, blame, .. } => self.edit_task(task, |task| {
                task.failures += u8::from(*blame == Blame::Counted);
                task.attempt.doubtful_failures += u8::from(*blame == Blame::Doubtful);
                task.attempt.changed_since_failure = false;
                task.attempt.reminded = None;
                task.stage = match blame {
                    Blame::Deferred => Stage::Parked(*gate),
                    Blame::Counted | Blame::Doubtful => Stage::Working,
                };
            }),
            Event::TaskCompleted { task } => self.end(task, |task| task.stage = Stage::Completed),
            Event::TaskFailed { task, reason } => self.end(task, |task| {
                task.stage = Stage::Failed;
                task.inferred = false;
                task.result = Some(reason.clone());
            }),
            Event::TaskDropped { task } => self.end(task, |task| task.stage = Stage::Dropped),
            Event::TaskExcused { task } => self.edit_task(task, |task| task.excused = true),
            Event::TaskReleased { task, release, reason } => self.release(task, *release, reason),
            _ => {}
        }
    }

    /// Changes a task, and keeps the count of unmet blockers right in the tasks that it blocks.
    pub(crate) fn edit_task(&mut self, id: &TaskId, edit: impl FnOnce(&mut Task)) {
        let task = &mut self.tasks[id];
        let (was_met, was_dirty) = (task.is_met(), task.is_dirty());
        self.index.task(task, false);
        edit(task);
        self.index.task(task, true);
        self.counters.tree_epoch += u64::from(was_dirty && !task.is_dirty());
        if task.is_met() != was_met {
            self.recount_blockers(id);
        }
    }

    fn recount_blockers(&mut self, id: &TaskId) {
        let met = self.tasks[id].is_met();
        for blocked in self.tasks[id].blocks.clone() {
            self.edit_task(&blocked, |task| {
                task.unmet = if met { task.unmet - 1 } else { task.unmet + 1 }
            });
        }
    }

    fn list(&mut self, id: &TaskId, spec: &TaskSpec, author: &Actor, origin: &Origin) {
        let order = self.tasks.len();
        let mut task = Task::new(id.clone(), spec.clone(), author.clone(), origin.clone(), order);
        match origin {
            Origin::Written => {}
            Origin::Copy { group, round } => {
                let rounds = self.groups.entry(group.clone()).or_default();
                rounds.resize(rounds.len().max(*round as usize), Vec::new());
                rounds[*round as usize - 1].push(id.clone());
            }
            Origin::Review(reviewed) => {
                task.declined.extend(self.tasks[reviewed].owner().cloned());
                self.edit_task(reviewed, |reviewed| reviewed.stage = Stage::InReview(id.clone()));
            }
        }
        task.blocks = self.forward_references.remove(id).unwrap_or_default();
        self.index.task(&task, true);
        self.tasks.insert(id.clone(), task);
        for blocker in &spec.blocked_by {
            self.link(id, blocker);
        }
        while self.id_is_taken(&TaskId::from(self.counters.task_number + 1)) {
            self.counters.task_number += 1;
        }
    }

    fn link(&mut self, id: &TaskId, blocker: &TaskId) {
        self.index.ranks_stale = true;
        let (met, blocks) = match self.tasks.get_mut(blocker) {
            Some(blocker) => (blocker.is_met(), &mut blocker.blocks),
            None => (false, self.forward_references.entry(blocker.clone()).or_default()),
        };
        blocks.push(id.clone());
        self.edit_task(id, |task| task.unmet += usize::from(!met));
    }

    fn start(&mut self, id: &TaskId, owner: &MemberName) {
        let isolated = self.members[owner].is_isolated();
        self.edit_task(id, |task| {
            task.stage = Stage::Working;
            task.spec.owner = Some(owner.clone());
            task.withheld = None;
            task.attempt = Attempt { isolated, ..Attempt::default() };
        });
        self.edit_member(owner, |member| {
            member.tasks.push(id.clone());
            member.idle_blocks = 0;
            member.deadlocks = 0;
        });
    }

    fn hand_in(&mut self, id: &TaskId, result: &str, inferred: bool) {
        self.edit_task(id, |task| {
            task.stage = Stage::HandedIn;
            task.result = Some(result.to_owned());
            task.inferred = inferred;
        });
        self.take_from_owner(id);
    }

    /// Tells a task's owner that the work is out of its hands, so it need not read of it any more.
    fn take_from_owner(&mut self, id: &TaskId) {
        let owner = self.tasks[id].owner().and_then(|owner| self.members.get(owner));
        let Some(owner) = owner.filter(|owner| owner.tasks.contains(id)) else { return };
        self.edit_member(&owner.name().clone(), |member| {
            member.handed_in |= member.activity == Activity::Working;
            member.inbox.retain(|notice| !notice.is_spent_with(id));
            member.urgent = member.inbox.iter().any(Notice::is_urgent);
        });
    }

    fn end(&mut self, id: &TaskId, edit: impl FnOnce(&mut Task)) {
        let task = &self.tasks[id];
        let owner = task.owner().filter(|_| task.is_running()).cloned();
        if task.stage == Stage::Working {
            self.take_from_owner(id);
        }
        if let Some(owner) = owner {
            self.edit_member(&owner, |member| member.tasks.retain(|task| task != id));
        }
        self.edit_task(id, edit);
    }

    fn release(&mut self, id: &TaskId, release: Release, reason: &str) {
        let owner = self.tasks[id].owner().and_then(|owner| self.members.get(owner));
        let was_editor = owner.is_some_and(|owner| owner.profile.can_edit);
        self.end(id, |task| {
            let tried = task.stage != Stage::Pending;
            let from = task.spec.owner.clone().filter(|_| tried);
            task.handover = from.map(|from| Handover {
                from,
                reason: reason.to_owned(),
                isolated: task.attempt.isolated,
            });
            match release {
                Release::Declined => task.declined.extend(task.spec.owner.take()),
                Release::Orphaned => {
                    task.spec.owner = None;
                    task.lost_owners += u8::from(tried);
                    task.needs_editor |= was_editor && task.reviews().is_none();
                }
                Release::Retried => (task.failures, task.lost_owners) = (0, 0),
            }
            task.stage = Stage::Pending;
            task.result = None;
            task.inferred = false;
            task.excused = false;
            task.reported_stuck = false;
        });
    }
}
