//! A team's history as stretches of time, and the chain of tasks that decided how long it took.

use std::collections::{HashMap, HashSet};

use kumi_core::{Blame, Event, MemberName, Record, Task, TaskId, Team, Ticket};

/// What a stretch of a member's time went on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Activity {
    /// Working on this task.
    Work(TaskId),
    /// Waiting for this task's gates.
    Gates(TaskId),
    /// A model request.
    Request,
}

/// A stretch of time, in milliseconds from the run's start.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) member: MemberName,
    pub(crate) activity: Activity,
    pub(crate) from: u64,
    /// It is `None` while the span is open.
    pub(crate) to: Option<u64>,
}

/// A team, and when it did what. It is built by entering the journal's records in order.
#[derive(Debug, Default)]
pub struct Run {
    team: Team,
    /// Milliseconds since the Unix epoch.
    pub(crate) began: Option<u64>,
    pub(crate) length: u64,
    pub(crate) spans: Vec<Span>,
    /// Each task's latest span.
    latest: HashMap<TaskId, usize>,
    /// How many records had been entered when each task ended. Several can share a millisecond.
    ended: HashMap<TaskId, u64>,
    records: u64,
    /// For each task, the one whose end let it start.
    cause: HashMap<TaskId, TaskId>,
    last_task_of: HashMap<MemberName, TaskId>,
    requests: HashMap<Ticket, u64>,
}

impl Run {
    /// The team as the records so far leave it.
    pub fn team(&self) -> &Team {
        &self.team
    }

    /// Adds the next record.
    pub fn enter(&mut self, record: &Record) {
        self.team.apply(record);
        self.records += 1;
        let now = record.at.0.saturating_sub(*self.began.get_or_insert(record.at.0));
        self.length = self.length.max(now);
        match &record.event {
            Event::TaskStarted { task, owner } => {
                self.find_cause(task, owner);
                self.begin(task, Activity::Work);
            }
            Event::TaskHandedIn { task, .. } => self.begin(task, Activity::Gates),
            Event::GateFailed { task, blame: Blame::Counted | Blame::Doubtful, .. } => {
                self.begin(task, Activity::Work);
            }
            Event::TaskCompleted { task }
            | Event::TaskFailed { task, .. }
            | Event::TaskReleased { task, .. }
            | Event::TaskDropped { task } => self.end(task),
            Event::RequestGranted { ticket, .. } => _ = self.requests.insert(*ticket, now),
            Event::RequestEnded { ticket, member, .. } => {
                let span = |from| Span {
                    member: member.clone(),
                    activity: Activity::Request,
                    from,
                    to: Some(now),
                };
                self.spans.extend(self.requests.remove(ticket).map(span));
            }
            _ => {}
        }
    }

    fn begin(&mut self, task: &TaskId, activity: fn(TaskId) -> Activity) {
        self.end(task);
        self.ended.remove(task);
        if let Some(member) = self.team.task(task).ok().and_then(|task| task.owner()).cloned() {
            self.latest.insert(task.clone(), self.spans.len());
            self.spans.push(Span {
                member,
                activity: activity(task.clone()),
                from: self.length,
                to: None,
            });
        }
    }

    fn end(&mut self, task: &TaskId) {
        if let Some(&latest) = self.latest.get(task) {
            self.spans[latest].to.get_or_insert(self.length);
            self.ended.insert(task.clone(), self.records);
        }
    }

    /// A task waited for its blockers, or for its owner's previous task: whichever ended last.
    fn find_cause(&mut self, id: &TaskId, owner: &MemberName) {
        let Some(task) = self.team.task(id).ok().filter(|task| task.reviews().is_none()) else {
            return;
        };
        let previous = self.last_task_of.insert(owner.clone(), id.clone()).filter(|it| it != id);
        let ended = |id| Some((self.ended.get(id)?, id));
        let last = previous
            .iter()
            .chain(&task.spec.blocked_by)
            .filter_map(ended)
            .max_by_key(|(at, _)| *at);
        self.cause.extend(last.map(|(_, cause)| (id.clone(), cause.clone())));
    }

    /// The tasks in the order in which they ended, and then the open ones.
    pub(crate) fn tasks(&self) -> Vec<&Task> {
        let mut tasks: Vec<_> = self.team.tasks().collect();
        tasks.sort_by_key(|task| self.ended.get(&task.id).unwrap_or(&u64::MAX));
        tasks
    }

    /// The task that ended last, the one that it waited for, and so on back.
    pub(crate) fn critical_path(&self) -> HashSet<&TaskId> {
        let written = self.team.tasks().filter(|task| task.reviews().is_none());
        let started = written.map(|task| &task.id).filter(|id| self.latest.contains_key(*id));
        let mut next = started.max_by_key(|id| self.ended.get(*id).unwrap_or(&u64::MAX));
        let mut path = HashSet::new();
        // A task that was retried can have waited for one that had waited for it.
        while let Some(id) = next.filter(|id| path.insert(*id)) {
            next = self.cause.get(id);
        }
        path
    }
}
