//! Gives ready tasks to members that can take them.

use super::Step;
use crate::index::Priority;
use crate::notice::Notice;
use crate::{Event, Member, MemberName, Stage, Task, TaskId, Team};

impl Team {
    /// A running task whose hold overlaps the files that `task` changes.
    pub(crate) fn overlapping_hold(&self, task: &Task) -> Option<&Task> {
        if task.spec.writes.is_empty() {
            return None;
        }
        let mut holders = self.index.holds.iter().map(|id| &self.tasks[id]);
        holders
            .find(|holder| holder.id != task.id && holder.spec.writes.overlaps(&task.spec.writes))
    }

    /// Why `member` may not take an unowned task, if there is a reason.
    pub(crate) fn misfit(&self, member: &Member, task: &Task) -> Option<&'static str> {
        let (name, spec) = (member.name(), &member.profile.spec);
        let writes = &task.spec.writes;
        if member.is_subagent() {
            Some("a subagent takes no tasks")
        } else if task.spec.role.is_some() && task.spec.role != spec.agent && !name.is_lead() {
            Some("it is meant for another role")
        } else if task.needs_editor && !member.profile.can_edit {
            Some("it needs edit tools")
        } else if spec
            .writes
            .as_ref()
            .is_some_and(|may| !writes.is_empty() && !may.overlaps(writes))
        {
            Some("its files are outside that member's `writes`")
        } else if task.spec.review.as_ref() == Some(name) {
            Some("that member reviews it")
        } else if task.reviews().is_some_and(|id| self.tasks[id].owner() == Some(name)) {
            Some("it reviews that member's own work")
        } else {
            None
        }
    }

    /// Whether the scheduler would give this unowned task to `member`, were it free.
    pub(crate) fn would_offer(&self, member: &Member, task: &Task) -> bool {
        let fits = |member: &Member| {
            member.is_teammate()
                && self.misfit(member, task).is_none()
                && !task.declined.contains(member.name())
        };
        // A check to pass suggests edits to make, so the task is kept for a member that can.
        let is_kept_for_an_editor = || {
            task.spec.verify.is_some() && self.roster().any(|it| it.profile.can_edit && fits(it))
        };
        fits(member) && (member.profile.can_edit || !is_kept_for_an_editor())
    }

    /// Whether the scheduler would ever give this unowned task to one of today's teammates.
    pub(crate) fn anybody_fits(&self, task: &Task) -> bool {
        self.roster().any(|member| self.would_offer(member, task))
    }

    /// A member whose own task is at its gates, or is waiting, may still review another's.
    fn may_review(&self, member: &Member) -> bool {
        member.is_resting() && member.tasks.iter().all(|id| self.tasks[id].reviews().is_none())
    }

    /// A review that has lost its reviewer, and a teammate that could stand in.
    fn next_stand_in(&self) -> Option<(TaskId, MemberName)> {
        let mut reviews = self.index.ready_unowned.iter().flat_map(|(_, tasks)| {
            let tasks = tasks.iter().map(|priority| &self.tasks[&priority.task]);
            tasks.take_while(|task| task.reviews().is_some())
        });
        reviews.find_map(|review| {
            let fits = |m: &&Member| self.may_review(m) && self.would_offer(m, review);
            Some((review.id.clone(), self.roster().find(fits)?.name().clone()))
        })
    }

    /// The first of its own ready tasks that `member` could start now.
    fn next_owned(&self, member: &Member) -> Option<&Priority> {
        let may_start = |task: &Task| match task.reviews() {
            Some(_) => self.may_review(member),
            None => member.is_free() && self.overlapping_hold(task).is_none(),
        };
        let ready = self.index.ready_owned.get(member.name());
        ready
            .take(if member.is_free() { usize::MAX } else { 1 })
            .find(|p| may_start(&self.tasks[&p.task]))
    }

    /// The first unowned task that a free teammate could start now, with the longest idle of them.
    fn next_unowned(&self) -> Option<(TaskId, MemberName)> {
        // Leave as many as there are newcomers, whose prompts may tell them which one to claim.
        let ready: usize = self.index.ready_unowned.iter().map(|(_, tasks)| tasks.len()).sum();
        let left_to_newcomers = ready <= self.index.newcomers;
        let matches = self.index.ready_unowned.iter().filter_map(|(need, tasks)| {
            let free = || self.index.free.iter().filter(|(offer, _)| offer.covers(need));
            free().next()?;
            tasks.iter().find_map(|priority| {
                let task = &self.tasks[&priority.task];
                let spoken_for = left_to_newcomers && task.author.member().is_some();
                if spoken_for || self.overlapping_hold(task).is_some() {
                    return None;
                }
                let fits =
                    |(_, name): &&(u64, MemberName)| self.would_offer(&self.members[name], task);
                // Work that is not marked as either may well need editing, so editors go first.
                let read_only = |name: &MemberName| !self.members[name].profile.can_edit;
                let candidates = free().filter_map(|(_, members)| members.iter().find(fits));
                let (_, name) = candidates.min_by_key(|(since, name)| (read_only(name), *since))?;
                Some((priority, name))
            })
        });
        matches.min().map(|(priority, name)| (priority.task.clone(), name.clone()))
    }
}

impl Step<'_> {
    pub(super) fn schedule(&mut self) {
        if !self.index.worth_scheduling {
            return;
        }
        let (members, index) = (&self.team.members, &mut self.team.index);
        let ready_owned = &index.ready_owned;
        index.due.retain(|name| {
            members.get(name).is_some_and(Member::is_resting) && ready_owned.has(name)
        });
        let has_choice = !index.due.is_empty() || index.free.iter().next().is_some();
        if index.ranks_stale && has_choice && index.ready > 1 {
            self.team.rank_tasks();
        }
        self.start_owned();
        while let Some((task, member)) = self.next_stand_in().or_else(|| self.next_unowned()) {
            self.assign(task, &member);
        }
        self.team.index.worth_scheduling = false;
    }

    fn start_owned(&mut self) {
        let next =
            |team: &Team, name: &MemberName| team.next_owned(team.members.get(name)?).cloned();
        let due = self.index.due.iter().filter_map(|name| Some((next(self, name)?, name.clone())));
        let mut due: Vec<_> = due.collect();
        due.sort();
        for (_, name) in due {
            // A task that has just started may hold what this member's first choice changes.
            if let Some(priority) = next(self, &name) {
                self.assign(priority.task, &name);
            }
        }
    }

    fn assign(&mut self, task: TaskId, member: &MemberName) {
        debug_assert_eq!(self.tasks[&task].stage, Stage::Pending);
        self.emit(Event::TaskStarted { task: task.clone(), owner: member.clone() });
        self.notify(member, Notice::Assignment { task });
    }
}
