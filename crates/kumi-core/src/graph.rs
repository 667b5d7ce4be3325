//! Turns written tasks into a checked graph: ids, copies for `each` and `rounds`, and no cycle.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use crate::{Actor, Origin, Refusal, Stage, TaskId, TaskSpec, Team, limits};

/// Tasks that are ready to be listed, in order.
pub(crate) type NewTasks = IndexMap<TaskId, (TaskSpec, Origin)>;

impl Team {
    /// Works out the tasks that `specs` stand for, without listing any.
    pub(crate) fn plan_tasks(&self, specs: Vec<TaskSpec>) -> Result<NewTasks, Refusal> {
        let written: HashSet<_> = specs.iter().filter_map(|spec| spec.id.clone()).collect();
        let mut numbers = (self.counters.task_number + 1..)
            .map(TaskId::from)
            .filter(|id| !self.id_is_taken(id) && !written.contains(id));
        let mut plan =
            Plan { team: self, tasks: NewTasks::new(), groups: HashMap::new(), edges: 0, bytes: 0 };
        for mut spec in specs {
            if let Some(id) = spec.id.take().or_else(|| numbers.next()) {
                plan.add(id, spec)?;
            }
        }
        plan.resolve_blockers()?;
        let mut blocks: HashMap<_, Vec<_>> = HashMap::new();
        for (id, (spec, _)) in &plan.tasks {
            spec.blocked_by.iter().for_each(|blocker| blocks.entry(blocker).or_default().push(id));
        }
        check_acyclic(plan.tasks.keys(), |id| blocks.get(id).cloned().unwrap_or_default())?;
        Ok(plan.tasks)
    }

    /// The tasks that `specs` would become if they were listed now, each with its id.
    pub fn preview_tasks(&self, specs: Vec<TaskSpec>) -> Result<Vec<(TaskId, TaskSpec)>, Refusal> {
        Ok(self.plan_tasks(specs)?.into_iter().map(|(id, (spec, _))| (id, spec)).collect())
    }

    /// Makes `specs` subtasks, if `by` is working on a task that has `subtasks`. Returns that task.
    pub(crate) fn adopt(&self, by: &Actor, specs: &mut [TaskSpec]) -> Option<TaskId> {
        let parent = self.current_task(self.members.get(by.member()?)?)?;
        let review = &parent.spec.subtasks.as_ref()?.review;
        for spec in specs {
            spec.blocked_by.push(parent.id.clone());
            let is_reviewers_own =
                spec.owner == *review || spec.each.iter().any(|name| Some(name) == review.as_ref());
            if spec.review.is_none() && !is_reviewers_own {
                spec.review.clone_from(review);
            }
        }
        Some(parent.id.clone())
    }

    /// The pairs of a dependant of `parent` and one of its new `subtasks`, less any that would
    /// close a cycle.
    pub(crate) fn edges_to_subtasks(
        &self,
        parent: &TaskId,
        subtasks: &[TaskId],
    ) -> Vec<(TaskId, TaskId)> {
        let parent = &self.tasks[parent];
        let dependants =
            parent.blocks.iter().map(|id| &self.tasks[id]).filter(|task| {
                task.stage == Stage::Pending && task.author.member() != parent.owner()
            });
        let edges = dependants.map(|task| {
            subtasks.iter().map(|subtask| (task.id.clone(), subtask.clone())).collect::<Vec<_>>()
        });
        edges.filter(|edges| self.check_new_edges(edges).is_ok()).flatten().collect()
    }

    /// The tasks that `id` means as a blocker: itself, or the last round of its copies.
    pub(crate) fn meant_by(&self, id: &TaskId) -> Option<&[TaskId]> {
        let task = self.tasks.get(id).map(|task| std::slice::from_ref(&task.id));
        task.or_else(|| self.groups.get(id)?.last().map(Vec::as_slice))
    }

    /// Refuses the pairs of a blocked task and its blocker, if they would close a cycle.
    pub(crate) fn check_new_edges(&self, edges: &[(TaskId, TaskId)]) -> Result<(), Refusal> {
        check_acyclic(edges.iter().map(|(blocked, _)| blocked), |id| {
            let new = edges.iter().filter(|(_, blocker)| blocker == id).map(|(blocked, _)| blocked);
            self.tasks[id].blocks.iter().chain(new).collect()
        })
    }

    /// Gives each open task the length of the longest chain that it heads.
    pub(crate) fn rank_tasks(&mut self) {
        let open = self.tasks.values().filter(|task| task.is_open()).map(|task| &task.id);
        let mut order = Vec::new();
        let blocks = |id: &TaskId| self.tasks[id].blocks.iter().collect();
        walk(open, blocks, |id| order.push(id.clone())).expect("no cycle is ever let in");
        for id in order {
            let below = self.tasks[&id].blocks.iter().map(|id| self.tasks[id].rank + 1).max();
            self.edit_task(&id, |task| task.rank = below.unwrap_or(0));
        }
        self.index.ranks_stale = false;
    }
}

struct Plan<'a> {
    team: &'a Team,
    tasks: NewTasks,
    /// The last round of each task that was copied.
    groups: HashMap<TaskId, Vec<TaskId>>,
    edges: usize,
    bytes: usize,
}

impl Plan<'_> {
    fn add(&mut self, id: TaskId, mut spec: TaskSpec) -> Result<(), Refusal> {
        if spec.subject.trim().is_empty() {
            return Err(Refusal::Empty("subject of a task"));
        }
        if spec.subject.len() + spec.description.len() > limits::TEXT_BYTES {
            return Err(Refusal::TooLong);
        }
        let (each, rounds) = (std::mem::take(&mut spec.each), spec.rounds.take());
        if each.is_empty() && rounds.is_none() {
            return self.insert(id, spec, Origin::Written);
        }
        if !each.is_empty() && spec.owner.is_some() {
            return Err(Refusal::OwnerAndEach(id));
        }
        self.check_unused(&id)?;
        let voices =
            if each.is_empty() { vec![None] } else { each.into_iter().map(Some).collect() };
        let last = rounds.map_or(1, u32::from);
        for round in 1..=last {
            let mut copies = Vec::new();
            for voice in &voices {
                let mut suffix: String = voice.iter().map(|name| format!(".{name}")).collect();
                let mut copy = spec.clone();
                copy.owner = voice.clone().or(copy.owner);
                copy.output = copy.output.filter(|_| round == last);
                if rounds.is_some() {
                    suffix = format!("{suffix}.{round}");
                    copy.subject = format!("{} (round {round} of {last})", spec.subject);
                }
                copies.push(id.suffixed(&suffix));
                self.insert(id.suffixed(suffix), copy, Origin::Copy { group: id.clone(), round })?;
            }
            spec.blocked_by = copies;
        }
        self.groups.insert(id, spec.blocked_by);
        Ok(())
    }

    fn check_unused(&self, id: &TaskId) -> Result<(), Refusal> {
        let taken = self.tasks.contains_key(id) || self.groups.contains_key(id);
        if taken || self.team.id_is_taken(id) {
            Err(Refusal::DuplicateTask(id.clone()))
        } else {
            Ok(())
        }
    }

    fn insert(&mut self, id: TaskId, spec: TaskSpec, origin: Origin) -> Result<(), Refusal> {
        self.check_unused(&id)?;
        if spec.review.is_some() && spec.review == spec.owner {
            return Err(Refusal::SelfReview(id));
        }
        if self.team.tasks.len() + self.tasks.len() >= limits::TASKS {
            return Err(Refusal::TooLarge { what: "tasks", limit: limits::TASKS });
        }
        self.bytes += spec.subject.len() + spec.description.len();
        if self.bytes > limits::PLAN_BYTES {
            return Err(Refusal::TooLarge {
                what: "bytes of new tasks",
                limit: limits::PLAN_BYTES,
            });
        }
        count_edges(&mut self.edges, spec.blocked_by.len())?;
        self.tasks.insert(id, (spec, origin));
        Ok(())
    }

    /// Replaces each id that stands for copies with those copies.
    fn resolve_blockers(&mut self) -> Result<(), Refusal> {
        for index in 0..self.tasks.len() {
            let mut blockers = indexmap::IndexSet::new();
            for id in std::mem::take(&mut self.tasks[index].0.blocked_by) {
                let new = self.tasks.contains_key(&id).then(|| std::slice::from_ref(&id));
                let copies = || self.groups.get(&id).map(Vec::as_slice);
                let Some(meant) = new.or_else(copies).or_else(|| self.team.meant_by(&id)) else {
                    let known = self.team.tasks().map(|task| &task.id).chain(self.tasks.keys());
                    let task = self.tasks.keys()[index].clone();
                    return Err(Refusal::UnknownBlocker {
                        task,
                        blocker: id,
                        known: known.collect(),
                    });
                };
                count_edges(&mut self.edges, meant.len() - 1)?;
                blockers.extend(meant.iter().cloned());
            }
            self.tasks[index].0.blocked_by = blockers.into_iter().collect();
        }
        Ok(())
    }
}

fn count_edges(edges: &mut usize, more: usize) -> Result<(), Refusal> {
    *edges += more;
    if *edges > limits::DEPENDENCIES {
        return Err(Refusal::TooLarge { what: "dependencies", limit: limits::DEPENDENCIES });
    }
    Ok(())
}

fn check_acyclic<'a>(
    starts: impl Iterator<Item = &'a TaskId>,
    next: impl Fn(&TaskId) -> Vec<&'a TaskId>,
) -> Result<(), Refusal> {
    walk(starts, next, |_| {}).map_err(Refusal::Cycle)
}

/// Visits each task after all that follow it, or returns a cycle. A chain may be as long as the
/// team is large, so this keeps its own stack.
fn walk<'a>(
    starts: impl Iterator<Item = &'a TaskId>,
    next: impl Fn(&TaskId) -> Vec<&'a TaskId>,
    mut visit: impl FnMut(&TaskId),
) -> Result<(), Vec<TaskId>> {
    let mut visited = HashSet::new();
    let mut path: IndexMap<&TaskId, Vec<&TaskId>> = IndexMap::new();
    for start in starts {
        if !visited.contains(start) {
            path.insert(start, next(start));
        }
        while let Some((&id, unexplored)) = path.last_mut() {
            match unexplored.pop() {
                Some(following) if visited.contains(following) => {}
                Some(following) => match path.get_index_of(following) {
                    Some(at) => return Err(path.keys().skip(at).copied().cloned().collect()),
                    None => drop(path.insert(following, next(following))),
                },
                None => {
                    visit(id);
                    visited.insert(id);
                    path.pop();
                }
            }
        }
    }
    Ok(())
}
