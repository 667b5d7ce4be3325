//! A team's whole state, and the questions that can be asked of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::index::Index;
use crate::{
    Account, Actor, Approval, ApprovalId, Denial, JobId, Kind, Listed, Mail, MailId, Member,
    MemberName, Note, Origin, Phase, Refusal, Reservation, Stage, Task, TaskId, Terms, Ticket,
    Timestamp, Until, Wait,
};

/// A team. It changes only by [`Team::apply`], which [`Team::step`] calls for each event it makes.
#[derive(Debug, Clone, Default)]
pub struct Team {
    pub(crate) terms: Terms,
    pub(crate) phase: Phase,
    pub(crate) closed: bool,
    pub(crate) briefing: Option<Arc<str>>,
    pub(crate) members: IndexMap<MemberName, Member>,
    pub(crate) tasks: IndexMap<TaskId, Task>,
    /// The copies that `each` and `rounds` made, round by round.
    pub(crate) groups: HashMap<TaskId, Vec<Vec<TaskId>>>,
    /// What each task blocks that is named, but not yet listed, while several are being created.
    pub(crate) forward_references: HashMap<TaskId, Vec<TaskId>>,
    pub(crate) mail: Vec<Mail>,
    pub(crate) notes: Vec<Note>,
    pub(crate) approvals: BTreeMap<ApprovalId, Approval>,
    pub(crate) jobs: BTreeMap<JobId, (MemberName, String)>,
    pub(crate) warnings: HashSet<String>,
    pub(crate) denials: Vec<Denial>,
    pub(crate) queued: BTreeMap<Ticket, Reservation>,
    /// Requests in flight, each with its granted output limit as the quote's.
    pub(crate) in_flight: BTreeMap<Ticket, Reservation>,
    pub(crate) account: Account,
    /// What models without a price have used.
    pub(crate) unpriced: Account,
    pub(crate) counters: Counters,
    pub(crate) index: Index,
    pub(crate) now: Timestamp,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Counters {
    pub(crate) events: u64,
    pub(crate) task_number: u64,
    pub(crate) approvals: u64,
    pub(crate) jobs: u64,
    pub(crate) tickets: u64,
    pub(crate) spawns: usize,
    /// Goes up when a teammate joins or leaves.
    pub(crate) roster: u64,
    /// Goes up when a task with changes in the shared tree stops running.
    pub(crate) tree_epoch: u64,
    /// Messages between members with no task since the last piece of work.
    pub(crate) chatter: u32,
    pub(crate) cut_off: bool,
}

impl Team {
    /// What the user has laid down.
    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    /// How the team as a whole stands.
    pub fn phase(&self) -> &Phase {
        &self.phase
    }

    /// Whether its host has ended or is ending, so that nothing starts until it is resumed.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// What the whole team has used.
    pub fn account(&self) -> &Account {
        &self.account
    }

    /// Everybody who ever joined, in that order.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    /// The lead and the live teammates.
    pub fn roster(&self) -> impl Iterator<Item = &Member> {
        self.index.roster.iter().map(|name| &self.members[name])
    }

    /// The member called `name`, alive or not.
    pub fn member(&self, name: &str) -> Result<&Member, Refusal> {
        self.members.get(name).ok_or_else(|| Refusal::UnknownMember {
            name: name.to_owned(),
            known: self.index.roster.iter().collect(),
        })
    }

    /// The member called `name`, if it is still in the team.
    pub fn live_member(&self, name: &str) -> Result<&Member, Refusal> {
        let member = self.member(name)?;
        member.departure().map_or(Ok(member), |departure| {
            Err(Refusal::Departed { name: member.name().clone(), departure: departure.clone() })
        })
    }

    /// The lead, if the team has one.
    pub fn lead(&self) -> Option<&Member> {
        self.members.get(&MemberName::lead())
    }

    /// `member`, then the member that made it, and so on.
    pub fn lineage<'a>(&'a self, member: &'a Member) -> impl Iterator<Item = &'a Member> {
        let creator = |member: &&Member| self.members.get(member.profile.creator.member()?);
        std::iter::successors(Some(member), creator).take(usize::from(member.depth) + 1)
    }

    /// The subagent that `creator`'s tool call `call` made.
    pub fn subagent_of(&self, creator: &MemberName, call: &str) -> Option<&Member> {
        self.members.values().rev().find(|member| {
            matches!(&member.profile.kind, Kind::Subagent { call: id, .. } if id == call)
                && member.profile.creator.member() == Some(creator)
        })
    }

    /// The tasks on the list, in the order of their creation.
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(|task| task.stage != Stage::Dropped)
    }

    /// The task with this id, dropped or not.
    pub fn task(&self, id: &TaskId) -> Result<&Task, Refusal> {
        self.tasks.get(id).ok_or_else(|| Refusal::UnknownTask {
            id: id.clone(),
            known: self.tasks().map(|task| &task.id).collect(),
        })
    }

    /// How many tasks are pending or in progress.
    pub fn open_tasks(&self) -> usize {
        self.index.open_tasks
    }

    /// The task that `member`'s changes and requests are credited to. A subagent's is its creator's.
    pub fn current_task<'a>(&'a self, member: &'a Member) -> Option<&'a Task> {
        let owner = self.lineage(member).find(|member| !member.is_subagent())?;
        let mut tasks = owner.tasks.iter().rev().map(|id| &self.tasks[id]);
        tasks.clone().find(|task| task.stage == Stage::Working).or_else(|| tasks.next())
    }

    /// The copies in `task`'s round, itself included. Any other task is alone in its round.
    pub fn round<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Task> + Clone {
        let ids = match &task.origin {
            Origin::Copy { group, round } => &self.groups[group][*round as usize - 1][..],
            Origin::Written | Origin::Review(_) => std::slice::from_ref(&task.id),
        };
        ids.iter().map(|id| &self.tasks[id])
    }

    /// The running task that holds `path`, unless it is `member`'s own.
    pub fn holder(&self, member: &Member, path: &Path) -> Option<&Task> {
        let owner = self.lineage(member).find(|member| !member.is_subagent()).map(Member::name);
        self.index
            .holds
            .iter()
            .map(|id| &self.tasks[id])
            .find(|task| task.owner() != owner && task.spec.writes.contains(path))
    }

    /// Whether anybody but the lead is changing the shared tree, or has unchecked changes there.
    pub fn teammates_are_writing(&self) -> bool {
        let by_teammate =
            |id: &TaskId| self.tasks[id].owner().is_some_and(|owner| !owner.is_lead());
        self.index.writing > 0 || self.index.dirty.iter().any(by_teammate)
    }

    /// Every message, oldest first.
    pub fn mail(&self) -> &[Mail] {
        &self.mail
    }

    pub(crate) fn letter(&self, id: MailId) -> &Mail {
        &self.mail[id.0 as usize - 1]
    }

    /// The shared board, oldest first.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The approval queue, oldest first.
    pub fn approvals(&self) -> impl Iterator<Item = &Approval> {
        self.approvals.values()
    }

    /// The tool calls that permissions refused.
    pub fn denials(&self) -> &[Denial] {
        &self.denials
    }

    /// The output limit that the request with this ticket may be sent with, once it may.
    pub fn granted(&self, ticket: Ticket) -> Option<u32> {
        self.in_flight.get(&ticket).map(|reservation| reservation.quote.max_tokens)
    }

    /// What `member` is doing or waiting for, in a few words.
    pub fn doing(&self, member: &Member) -> Option<String> {
        if let Some(departure) = member.departure() {
            return Some(departure.to_string());
        }
        if let Some(worker) = member.wanted_worker() {
            return Some(format!("waiting for {worker}"));
        }
        if let Some(cause) = &member.backing_off {
            return Some(format!("backing off: {cause}"));
        }
        if !member.is_busy() && !member.waits.is_empty() {
            return Some(format!("waiting for {}", member.waits.iter().collect::<Listed>()));
        }
        let task = self.current_task(member)?;
        Some(match self.obstacle(task) {
            Some(obstacle) => format!("task {} {obstacle}", task.id),
            None => format!("task {}: {}", task.id, task.spec.subject),
        })
    }

    /// What stands between an open task and its next step, other than its owner's work.
    pub fn obstacle(&self, task: &Task) -> Option<String> {
        match &task.stage {
            Stage::Pending => self.why_not_started(task),
            Stage::AtGate(gate) => Some(format!("is at its {gate} gate")),
            Stage::Parked(gate) => Some(format!("tries its {gate} gate again after a neighbour")),
            Stage::InReview(review) => Some(format!("waits for its review, task {review}")),
            _ => None,
        }
    }

    fn why_not_started(&self, task: &Task) -> Option<String> {
        if task.unmet > 0 {
            return Some(format!("is blocked by {}", self.unmet_blockers(task)));
        }
        if let Some((by, Until::TurnEnds)) = &task.withheld {
            return Some(format!("starts when {by} ends its turn or names an owner"));
        }
        if let Some(holder) = self.overlapping_hold(task) {
            return Some(format!("changes files that task {} holds", holder.id));
        }
        let Some(owner) = task.owner() else {
            let fitting = || self.roster().filter(|member| self.would_offer(member, task));
            return match fitting().next() {
                None => Some("fits no teammate".to_owned()),
                Some(_) if fitting().any(Member::is_free) => None,
                Some(_) => Some("waits for a teammate to be free".to_owned()),
            };
        };
        match self.live_member(owner.as_str()) {
            Ok(member) => {
                member.tasks.first().map(|id| format!("waits for {owner} to finish task {id}"))
            }
            Err(_) => Some(format!("is for {owner}, who is not in the team")),
        }
    }

    pub(crate) fn unmet_blockers(&self, task: &Task) -> Listed {
        let blockers = task.spec.blocked_by.iter().map(|id| &self.tasks[id]);
        blockers
            .filter(|blocker| !blocker.is_met())
            .map(|blocker| format!("{} ({})", blocker.id, blocker.status()))
            .collect()
    }

    /// The members whose state has changed since this was last called.
    pub fn take_touched(&mut self) -> impl Iterator<Item = MemberName> + use<> {
        std::mem::take(&mut self.index.touched).into_iter()
    }

    /// The members with a wait that matches.
    pub(crate) fn waiting_for(&self, matches: impl Fn(&Wait) -> bool) -> Vec<MemberName> {
        let waits = |name: &&MemberName| self.members[*name].waits.iter().any(&matches);
        self.index.waiters.iter().filter(waits).cloned().collect()
    }

    pub(crate) fn everyone_but(&self, sender: &Actor) -> Vec<MemberName> {
        self.index.roster.iter().filter(|name| sender.member() != Some(name)).cloned().collect()
    }

    /// Whether a task, or a set of copies, has had this id.
    pub fn id_is_taken(&self, id: &TaskId) -> bool {
        self.tasks.contains_key(id) || self.groups.contains_key(id)
    }

    /// Refuses a command from a member that has left: its driver may not have noticed yet.
    pub(crate) fn check_actor(&self, actor: &Actor) -> Result<(), Refusal> {
        actor.member().map_or(Ok(()), |name| self.live_member(name.as_str()).map(drop))
    }
}
