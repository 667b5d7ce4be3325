//! Joining and leaving the team.

use std::collections::HashSet;

use super::{Step, check_length};
use crate::notice::Notice;
use crate::{
    Actor, Departure, Event, Kind, Member, MemberName, Origin, PermissionMode, Profile, Refusal,
    Release, Reset, Stage, TaskId, TaskSpec, Until, Wait, WorkerName, limits,
};

impl Step<'_> {
    /// Adds a member, which starts at once if it has a prompt and otherwise waits for work.
    pub fn spawn(&mut self, profile: Profile) -> Result<(), Refusal> {
        let prompted = has_prompt(&profile);
        let (name, creator) = (profile.spec.name.clone(), profile.creator.clone());
        let retirees = self.check_room(&creator, std::slice::from_ref(&profile))?;
        let wait = match profile.kind {
            Kind::Subagent { background, .. } => Wait::Subagent { name: name.clone(), background },
            Kind::Lead | Kind::Teammate => Wait::Reply { from: name.clone(), mail: None },
        };
        // The lead hears from its teammates in batches; anybody else waits for the answer.
        let awaited = !creator.directs() || matches!(wait, Wait::Subagent { .. });
        self.admit(retirees, vec![profile]);
        if prompted {
            if let Some(creator) = creator.member().filter(|_| awaited) {
                self.begin_wait(creator, wait);
            }
            self.notify(&name, Notice::Begin);
        }
        Ok(())
    }

    /// Adds members and their tasks, all or none. Every owner and reviewer must be a member.
    ///
    /// They and all who join later share the `briefing`.
    pub fn form(
        &mut self,
        by: &Actor,
        briefing: Option<&str>,
        members: Vec<Profile>,
        tasks: Vec<TaskSpec>,
    ) -> Result<Vec<TaskId>, Refusal> {
        let retirees = self.check_room(by, &members)?;
        let tasks = self.plan_tasks(tasks)?;
        let newcomers = || members.iter().map(|profile| &profile.spec.name);
        let known: HashSet<_> = self.index.roster.iter().chain(newcomers()).collect();
        let mut needed = HashSet::new();
        for (task, (spec, _)) in &tasks {
            for name in spec.owner.iter().chain(&spec.review) {
                if !known.contains(name) {
                    let known = self.index.roster.iter().chain(newcomers()).collect();
                    let (task, name) = (task.clone(), name.clone());
                    return Err(Refusal::UnknownAssignee { task, name, known });
                }
                needed.insert(name);
            }
        }
        if retirees.iter().any(|name| needed.contains(name)) {
            return Err(Refusal::TooManyMembers(self.terms.max_members));
        }
        // With no task to start from, a member's prompt is its work.
        let prompted = members.iter().filter(|m| tasks.is_empty() && has_prompt(m));
        let prompted: Vec<_> = prompted.map(|profile| profile.spec.name.clone()).collect();
        if let Some(text) = briefing {
            self.emit(Event::Briefed { text: text.into() });
        }
        self.admit(retirees, members);
        for name in prompted {
            self.notify(&name, Notice::Begin);
        }
        Ok(self.list_tasks(by, tasks, Until::BatchEnds))
    }

    /// Checks that `joiners` may join, and returns the finished teammates that must make room.
    fn check_room(&self, by: &Actor, joiners: &[Profile]) -> Result<Vec<MemberName>, Refusal> {
        self.check_actor(by)?;
        if self.members.len() + joiners.len() > limits::MEMBERS {
            return Err(Refusal::TooLarge { what: "members", limit: limits::MEMBERS });
        }
        let mut names = HashSet::new();
        for Profile { spec, kind, .. } in joiners {
            spec.prompt.as_deref().map_or(Ok(()), check_length)?;
            let namesake = self.members.get(&spec.name);
            // Gates find their workspace by the owner's name, so it must not come to mean another.
            let moves_gates = |it: &Member| {
                !it.tasks.is_empty() && (it.is_isolated() || spec.isolation.is_some())
            };
            if namesake.is_some_and(|it| !it.is_alive() && moves_gates(it)) {
                return Err(Refusal::NameAtGates(spec.name.clone()));
            }
            let in_use = namesake.is_some_and(Member::is_alive);
            if in_use || !names.insert(&spec.name) || spec.name.is_lead() != (*kind == Kind::Lead) {
                return Err(Refusal::NameTaken(spec.name.clone()));
            }
        }
        let Some(creator) = by.member() else { return Ok(Vec::new()) };
        if self.members[creator].depth >= limits::DEPTH {
            return Err(Refusal::TooDeep);
        }
        let limit = self.terms.max_members;
        let lifetime_limit = limit.saturating_mul(limits::SPAWNS_PER_SLOT);
        if self.counters.spawns + joiners.len() > lifetime_limit {
            return Err(Refusal::TooLarge { what: "agents spawned in all", limit: lifetime_limit });
        }
        let excess = (self.index.spawned + joiners.len()).saturating_sub(limit);
        let free = self.index.free.iter().flat_map(|(_, members)| members).map(|(_, name)| name);
        let finished = free.filter(|name| self.has_finished(&self.members[*name]));
        let retirees: Vec<_> = finished.take(excess).cloned().collect();
        if retirees.len() < excess { Err(Refusal::TooManyMembers(limit)) } else { Ok(retirees) }
    }

    fn has_finished(&self, member: &Member) -> bool {
        member.profile.creator != Actor::User
            && !(member.fresh || member.is_busy())
            && member.waits.is_empty()
            && !self.index.owned.has(member.name())
    }

    fn admit(&mut self, retirees: Vec<MemberName>, joiners: Vec<Profile>) {
        for name in retirees {
            let reason = "it had finished, and its place was needed".to_owned();
            self.depart(&name, Departure::Stopped { reason });
        }
        for profile in joiners {
            self.emit(Event::MemberJoined { profile: Box::new(profile) });
        }
    }

    /// Changes a member's model or permission mode from its next request on.
    pub fn change_member(
        &mut self,
        name: &str,
        model: Option<String>,
        mode: Option<PermissionMode>,
    ) -> Result<(), Refusal> {
        let member = self.member(name)?.name().clone();
        self.emit(Event::MemberChanged { member, model, mode });
        Ok(())
    }

    /// Changes a member's mode, and that of those below it which shared it or would now exceed it.
    pub fn set_mode(&mut self, name: &str, mode: PermissionMode) -> Result<(), Refusal> {
        let member = self.live_member(name)?;
        let (head, old) = (member.name(), member.profile.spec.permission_mode);
        let is_below =
            |other: &&Member| head.is_lead() || self.lineage(other).any(|it| it.name() == head);
        let follows = |other: &&Member| {
            let own = other.profile.spec.permission_mode;
            other.is_alive() && (own == old || own > Some(mode))
        };
        let followers = self.members().filter(is_below).filter(follows).map(|it| it.name().clone());
        for member in followers.collect::<Vec<_>>() {
            self.emit(Event::MemberChanged { member, model: None, mode: Some(mode) });
        }
        Ok(())
    }

    /// Notes which worker a member's workspace is on, or that it waits for one.
    pub fn place(&mut self, name: &MemberName, worker: Option<WorkerName>) {
        if self.members[name].worker != worker {
            self.emit(Event::MemberPlaced { member: name.clone(), worker });
        }
    }

    /// Has a member's conversation started anew before its next request.
    pub fn reset(&mut self, name: &str, reset: Reset) -> Result<(), Refusal> {
        let member = self.live_member(name)?.name().clone();
        self.emit(Event::ResetAsked { member, reset });
        Ok(())
    }

    /// Notes that a member's conversation has started anew.
    pub fn reset_done(&mut self, name: &MemberName) {
        self.emit(Event::ResetDone { member: name.clone() });
    }

    /// Stops a member now, whatever it is doing, and frees its tasks.
    pub fn stop(&mut self, by: &Actor, name: &str) -> Result<(), Refusal> {
        let name = self.check_authority(by, name)?;
        self.send_away(by, &name);
        if *by == Actor::User {
            self.notify_lead(Notice::MemberLeft { member: name, urgent: false });
        }
        Ok(())
    }

    /// Stops every teammate, and returns their names.
    pub fn disband(&mut self, by: &Actor) -> Result<Vec<MemberName>, Refusal> {
        if !by.directs() {
            return Err(Refusal::NotAllowed { who: "the lead", what: "stop the team" });
        }
        let teammates = self.everyone_but(&Actor::Member(MemberName::lead()));
        for name in &teammates {
            self.send_away(by, name);
        }
        if self.briefing.is_some() {
            self.emit(Event::Briefed { text: "".into() });
        }
        Ok(teammates)
    }

    /// Stops a member as soon as it is between turns, and says whether that was at once.
    ///
    /// If it was not, the runtime calls [`Step::end_grace`] a little later.
    pub fn dismiss(&mut self, by: &Actor, name: &str) -> Result<bool, Refusal> {
        let member = self.check_authority(by, name)?;
        let at_once = !self.members[&member].has_work();
        if at_once {
            self.send_away(by, &member);
        } else {
            self.emit(Event::MemberDismissed { member });
        }
        Ok(at_once)
    }

    /// Stops a member that was dismissed, if it is still there.
    pub fn end_grace(&mut self, name: &MemberName) {
        if self.members[name].leaving {
            self.depart(name, Departure::Stopped { reason: "on request".to_owned() });
            self.notify_lead(Notice::ShutDown { member: name.clone() });
        }
    }

    /// Stops a member. A model that does so may have somebody in mind for its tasks.
    fn send_away(&mut self, by: &Actor, name: &MemberName) {
        let tasks: Vec<_> = self.index.owned.get(name).cloned().collect();
        self.depart(name, Departure::Stopped { reason: format!("by {by}") });
        tasks.iter().for_each(|task| self.withhold(by, task, Until::TurnEnds));
    }

    fn check_authority(&self, by: &Actor, name: &str) -> Result<MemberName, Refusal> {
        self.check_actor(by)?;
        let member = self.live_member(name)?;
        if member.name().is_lead() && *by != Actor::User {
            return Err(Refusal::NotAllowed { who: "the user", what: "stop the lead" });
        }
        if !by.directs() && member.profile.creator != *by {
            return Err(Refusal::NotAllowed {
                who: "the lead or its creator",
                what: "stop a member",
            });
        }
        Ok(member.name().clone())
    }

    /// Takes a member out of the team for a reason of the runtime's.
    pub fn depart(&mut self, name: &MemberName, departure: Departure) {
        if !self.members[name].is_alive() {
            return;
        }
        let subagents = self.index.children.get(name).filter(|c| self.members[*c].is_subagent());
        for subagent in subagents.cloned().collect::<Vec<_>>() {
            self.depart(&subagent, Departure::Stopped { reason: format!("{name} left") });
        }
        self.open_handed_in(name);
        self.end_waits(name, |_| true);
        let jobs = self.jobs.iter().filter(|(_, (owner, _))| owner == name).map(|(job, _)| *job);
        for job in jobs.collect::<Vec<_>>() {
            self.emit(Event::JobEnded { job });
        }
        let (reason, failed) =
            (departure.to_string(), matches!(departure, Departure::Failed { .. }));
        self.emit(Event::MemberLeft { member: name.clone(), departure });
        self.tell_those_waiting_for(name);
        for task in self.index.owned.get(name).cloned().collect::<Vec<_>>() {
            // A task at its gates needs no owner to get through them.
            if matches!(self.tasks[&task].stage, Stage::Pending | Stage::Working) && !name.is_lead()
            {
                self.orphan(&task, &format!("{name} {reason}"));
            }
        }
        if failed && self.members[name].is_teammate() {
            self.notify_lead(Notice::MemberLeft { member: name.clone(), urgent: true });
        }
    }

    fn tell_those_waiting_for(&mut self, name: &MemberName) {
        let left = || Notice::MemberLeft { member: name.clone(), urgent: true };
        for (asker, mail) in self.members[name].owes.clone() {
            self.emit(Event::ReplyGiven { from: name.clone(), to: asker.clone(), mail });
            self.notify(&asker, left());
        }
        let profile = &self.members[name].profile;
        if let (Kind::Subagent { background, .. }, Actor::Member(creator)) =
            (profile.kind.clone(), profile.creator.clone())
        {
            let waits = self
                .end_waits(&creator, |w| matches!(w, Wait::Subagent { name: n, .. } if n == name));
            if background && !waits.is_empty() {
                self.notify(&creator, left());
            }
        }
    }

    /// Finds a task whose owner has left another owner, or fails it where that makes no sense.
    pub(super) fn orphan(&mut self, id: &TaskId, reason: &str) {
        let task = &self.tasks[id];
        let started = task.stage != Stage::Pending;
        let hopeless = started && task.lost_owners + 1 >= limits::LOST_OWNERS;
        // A copy is one member's voice, which another cannot supply.
        if hopeless || matches!(task.origin, Origin::Copy { .. }) {
            return self.fail_task(id, reason.to_owned());
        }
        self.release(id, Release::Orphaned, reason);
    }

    /// Picks the team up after its host has died or paused: what was in flight then is gone.
    pub fn resume(&mut self) {
        self.emit(Event::Resumed);
        let lost = self.in_flight.iter().map(|(ticket, request)| (*ticket, request.member.clone()));
        for (ticket, member) in lost.collect::<Vec<_>>() {
            self.emit(Event::RequestEnded { ticket, member, bill: None, answered: false });
        }
        for job in self.jobs.keys().copied().collect::<Vec<_>>() {
            self.job_ended(job, "was interrupted when Kumi stopped. It was not run again.".into());
        }
        for name in self.members.keys().cloned().collect::<Vec<_>>() {
            self.resume_member(&name);
        }
        for id in self.index.at_gate.clone() {
            if let Stage::AtGate(gate) = self.tasks[&id].stage {
                let decisive = self.tasks[&id].attempt.decisive;
                self.emit(Event::GateOpened { task: id, gate, decisive });
            }
        }
    }

    fn resume_member(&mut self, name: &MemberName) {
        self.end_turn_waits(name);
        self.idle_checked(name, None);
        self.end_grace(name);
        if self.revive(name) && name.is_lead() {
            self.notify(name, Notice::Restarted);
        }
    }

    /// Gives a lead or teammate that failed another chance, and says whether there was one.
    pub(super) fn revive(&mut self, name: &MemberName) -> bool {
        let member = &self.members[name];
        let failed =
            matches!(member.departure(), Some(Departure::Failed { .. })) && !member.is_subagent();
        if failed {
            self.emit(Event::MemberRevived { member: name.clone() });
        }
        failed
    }
}

fn has_prompt(profile: &Profile) -> bool {
    profile.spec.prompt.as_ref().is_some_and(|text| !text.trim().is_empty())
}
