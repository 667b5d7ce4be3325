//! Lookups that keep a command's cost independent of the team's size.
//!
//! All of this follows from the members and tasks. Whatever changes one of those takes it out of
//! the index first and puts it back afterwards.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::member::IdleCheck;
use crate::{Activity, Actor, Member, MemberName, Stage, Task, TaskId};

/// Orders ready tasks: reviews and the longest chain first, then the oldest.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Priority {
    rank: Reverse<usize>,
    order: usize,
    pub(crate) task: TaskId,
}

/// An agent type and whether edit tools go with it: what a member offers, or a task needs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Skillset {
    role: Option<String>,
    edits: bool,
}

impl Skillset {
    pub(crate) fn covers(&self, need: &Self) -> bool {
        (need.role.is_none() || need.role == self.role) && (self.edits || !need.edits)
    }
}

/// Sets by key, with no empty set left behind.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Groups<K, V>(BTreeMap<K, BTreeSet<V>>);

impl<K, V> Default for Groups<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord, V: Ord> Groups<K, V> {
    fn set(&mut self, key: K, value: V, present: bool) {
        if present {
            self.0.entry(key).or_default().insert(value);
        } else if let Some(group) = self.0.get_mut(&key) {
            group.remove(&value);
            if group.is_empty() {
                self.0.remove(&key);
            }
        }
    }

    pub(crate) fn get(&self, key: &K) -> impl Iterator<Item = &V> + use<'_, K, V> {
        self.0.get(key).into_iter().flatten()
    }

    pub(crate) fn has(&self, key: &K) -> bool {
        self.0.contains_key(key)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&K, &BTreeSet<V>)> {
        self.0.iter()
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Index {
    pub(crate) busy: usize,
    pub(crate) newcomers: usize,
    /// Live members that a model made.
    pub(crate) spawned: usize,
    /// Teammates in a turn that can change the shared tree.
    pub(crate) writing: usize,
    /// The lead and the live teammates.
    pub(crate) roster: BTreeSet<MemberName>,
    /// Teammates with no task, longest idle first.
    pub(crate) free: Groups<Skillset, (u64, MemberName)>,
    /// Members that wait for something.
    pub(crate) waiters: BTreeSet<MemberName>,
    pub(crate) idle_checks_due: BTreeSet<MemberName>,
    /// Live members by the member that made them.
    pub(crate) children: Groups<MemberName, MemberName>,

    pub(crate) open_tasks: usize,
    pub(crate) ready: usize,
    /// Open tasks by owner.
    pub(crate) owned: Groups<MemberName, TaskId>,
    pub(crate) ready_owned: Groups<MemberName, Priority>,
    pub(crate) ready_unowned: Groups<Skillset, Priority>,
    pub(crate) withheld: Groups<MemberName, TaskId>,
    pub(crate) holds: BTreeSet<TaskId>,
    pub(crate) dirty: BTreeSet<TaskId>,
    pub(crate) at_gate: BTreeSet<TaskId>,
    pub(crate) parked: BTreeSet<TaskId>,

    /// Owners that may be able to start one of their tasks. The scheduler prunes this.
    pub(crate) due: BTreeSet<MemberName>,
    /// Members that have changed, so that the runtime need wake no others.
    pub(crate) touched: BTreeSet<MemberName>,
    /// Whether the scheduler may find something new.
    pub(crate) worth_scheduling: bool,
    /// Whether the graph has changed since the tasks were ranked.
    pub(crate) ranks_stale: bool,
}

fn count(counter: &mut usize, counts: bool, present: bool) {
    match (counts, present) {
        (true, true) => *counter += 1,
        (true, false) => *counter -= 1,
        (false, _) => {}
    }
}

fn mark<T: Ord + Clone>(set: &mut BTreeSet<T>, item: &T, belongs: bool, present: bool) {
    match (belongs, present) {
        (true, true) => set.insert(item.clone()),
        (true, false) => set.remove(item),
        (false, _) => false,
    };
}

impl Index {
    /// Puts `member` into the index, or takes it out.
    pub(crate) fn member(&mut self, member: &Member, present: bool) {
        self.touched.insert(member.name().clone());
        if !member.is_alive() {
            return;
        }
        let (name, profile) = (member.name(), &member.profile);
        let idle = member.activity == Activity::Idle;
        let edits = profile.can_edit && !name.is_lead();
        count(&mut self.busy, member.is_busy(), present);
        count(&mut self.newcomers, member.is_newcomer(), present);
        count(&mut self.spawned, profile.creator != Actor::User, present);
        count(&mut self.writing, edits && !idle && !member.is_isolated(), present);
        mark(&mut self.roster, name, !member.is_subagent(), present);
        mark(&mut self.waiters, name, !member.waits.is_empty(), present);
        let check_due = member.idle_check == IdleCheck::Due && member.is_free();
        mark(&mut self.idle_checks_due, name, check_due, present);
        if let Some(creator) = profile.creator.member() {
            self.children.set(creator.clone(), name.clone(), present);
        }
        if member.is_free() && member.is_teammate() {
            let offer = Skillset { role: profile.spec.agent.clone(), edits };
            self.free.set(offer, (member.idle_since, name.clone()), present);
        }
        if present && member.is_resting() && self.ready_owned.has(name) {
            self.due.insert(name.clone());
        }
        self.worth_scheduling |= member.is_resting() || member.is_newcomer();
    }

    /// Puts `task` into the index, or takes it out.
    pub(crate) fn task(&mut self, task: &Task, present: bool) {
        let id = &task.id;
        let holds = task.is_running() && !task.spec.writes.is_empty();
        count(&mut self.open_tasks, task.is_open(), present);
        count(&mut self.ready, task.is_ready(), present);
        mark(&mut self.holds, id, holds, present);
        mark(&mut self.dirty, id, task.is_dirty(), present);
        mark(&mut self.at_gate, id, matches!(task.stage, Stage::AtGate(_)), present);
        mark(&mut self.parked, id, matches!(task.stage, Stage::Parked(_)), present);
        if let Some(owner) = task.owner().filter(|_| task.is_open()) {
            self.owned.set(owner.clone(), id.clone(), present);
        }
        if let Some((by, _)) = &task.withheld {
            self.withheld.set(by.clone(), id.clone(), present);
        }
        if task.is_ready() {
            let rank = if task.reviews().is_some() { usize::MAX } else { task.rank };
            let priority = Priority { rank: Reverse(rank), order: task.order, task: id.clone() };
            if let Some(owner) = task.owner() {
                self.ready_owned.set(owner.clone(), priority, present);
                self.due.insert(owner.clone());
            } else {
                let need = Skillset { role: task.spec.role.clone(), edits: task.needs_editor };
                self.ready_unowned.set(need, priority, present);
            }
        }
        self.worth_scheduling |= task.is_ready() || task.is_running();
    }
}
