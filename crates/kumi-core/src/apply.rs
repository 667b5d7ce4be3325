//! The effect of each event on a team. Nothing is decided here, so a replay cannot differ.

use crate::member::IdleCheck;
use crate::notice::Notice;
use crate::task::Attempt;
use crate::{
    Account, Activity, Actor, Address, ApprovalId, Bill, Blame, Departure, Event, Handover, Mail,
    Member, MemberName, Origin, PermissionMode, Phase, Profile, Question, Record, Release,
    Reservation, Stage, Task, TaskId, TaskSpec, Team, Ticket, Until, Verdict, Wait,
};

impl Team {
    /// Applies one event. Applying a team's events in order to a new team rebuilds it.
    pub fn apply(&mut self, Record { at, event }: &Record) {
        self.now = *at;
        self.counters.events += 1;
        self.apply_to_team(event);
        self.apply_to_member(event);
        self.apply_to_task(event);
    }

    fn apply_to_team(&mut self, event: &Event) {
        match event {
            Event::TermsSet { terms } => self.terms = terms.clone(),
            Event::PhaseChanged { phase } => self.phase = phase.clone(),
            Event::Briefed { text } => {
                self.briefing = Some(text.clone()).filter(|it| !it.is_empty())
            }
            Event::Warned { text } => drop(self.warnings.insert(text.clone())),
            Event::Closed => self.closed = true,
            Event::Resumed => self.restart_clocks(),
            Event::MailSent { mail } => self.post(mail),
            Event::ExchangeCutOff { .. } => self.counters.cut_off = true,
            Event::NoteAdded { note } => self.notes.push(note.clone()),
            Event::JobStarted { member, job, command } => {
                self.counters.jobs = job.0;
                self.jobs.insert(*job, (member.clone(), command.clone()));
            }
            Event::JobEnded { job } => drop(self.jobs.remove(job)),
            Event::ApprovalAsked { approval } => {
                self.counters.approvals = approval.id.0;
                self.approvals.insert(approval.id, approval.clone());
                self.edit_member(&approval.member, |member| {
                    member.waits.push(approval.wait());
                    member.handed_in |= matches!(approval.question, Question::Plan { .. });
                });
            }
            Event::ApprovalAnswered { approval, verdict, .. } => {
                self.close_approval(*approval, Some(verdict));
            }
            Event::ApprovalWithdrawn { approval } => self.close_approval(*approval, None),
            Event::RequestQueued { ticket, reservation } => {
                self.counters.tickets = ticket.0;
                self.queued.insert(*ticket, reservation.clone());
                let wait = Wait::Budget { ticket: *ticket };
                self.edit_member(&reservation.member, |member| member.waits.push(wait));
            }
            Event::RequestGranted { ticket, max_tokens } => self.grant(*ticket, *max_tokens),
            Event::AttemptBilled { ticket, bill } => {
                let reservation = self.in_flight[ticket].clone();
                self.each_account(&reservation, |account| account.charge(bill, false));
            }
            Event::RequestEnded { ticket, bill, answered, .. } => {
                self.settle_request(*ticket, bill.as_ref(), *answered);
            }
            Event::FilesChanged { .. } | Event::TaskCompleted { .. } | Event::TaskFailed { .. } => {
                self.renew_allowance();
            }
            _ => {}
        }
    }

    fn apply_to_member(&mut self, event: &Event) {
        match event {
            Event::MemberJoined { profile } => self.admit(profile),
            Event::MemberChanged { member, model, mode } => self.edit_member(member, |member| {
                let spec = &mut member.profile.spec;
                spec.model = model.clone().or(spec.model.take());
                spec.permission_mode = mode.or(spec.permission_mode);
            }),
            Event::MemberPlaced { member, worker } => {
                self.members[member].worker.clone_from(worker);
            }
            Event::MemberDismissed { member } => self.edit_member(member, |m| m.leaving = true),
            Event::MemberLeft { member, departure } => self.see_off(member, departure),
            Event::MemberRevived { member } => {
                self.edit_member(member, |member| member.activity = Activity::Idle);
            }
            Event::ResetAsked { member, reset } => {
                self.edit_member(member, |member| member.reset = Some(reset.clone()));
            }
            Event::ResetDone { member } => self.edit_member(member, |member| member.reset = None),
            Event::RequestDelayed { member, cause, .. } => {
                self.members[member].backing_off = Some(cause.clone());
            }
            Event::RequestEnded { member, .. } => self.members[member].backing_off = None,
            Event::Notified { member, notice } => self.notify(member, notice.clone()),
            Event::Delivered { member } => self.empty_inbox(member),
            Event::BatchEnded { member } => self.finish(member, Until::BatchEnds),
            Event::TurnEnded { member, text } => self.rest(member, text),
            Event::WaitBegan { member, wait } => self.begin_wait(member, wait),
            Event::WaitEnded { member, wait } => self.end_wait(member, wait),
            Event::ReplyGiven { from, to, mail } => {
                self.end_wait(to, &Wait::Reply { from: from.clone(), mail: *mail });
            }
            Event::IdleCheckBegan { member } => {
                self.edit_member(member, |member| member.idle_check = IdleCheck::Running);
            }
            Event::IdleCheckEnded { member, sent_back } => self.edit_member(member, |member| {
                member.idle_check = IdleCheck::Done;
                member.idle_blocks = if *sent_back { member.idle_blocks + 1 } else { 0 };
            }),
            Event::Denied { member, denial } => {
                self.denials.push(denial.clone());
                self.mark_denied(member);
            }
            _ => {}
        }
    }

    fn apply_to_task(&mut self, event: &Event) {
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

    pub(crate) fn edit_member(&mut self, name: &MemberName, edit: impl FnOnce(&mut Member)) {
        let member = &mut self.members[name];
        self.index.member(member, false);
        edit(member);
        self.index.member(member, true);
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

    fn admit(&mut self, profile: &Profile) {
        let creator = profile.creator.member().map(|name| &self.members[name]);
        let depth = creator.map_or(0, |creator| creator.depth + 1);
        let mut member = Member::new(profile.clone(), depth, self.counters.events);
        // A subagent works for its creator, and knows no more of the team than that one does.
        let informant = creator.filter(|_| member.is_subagent());
        member.briefing = informant.map_or(&self.briefing, |creator| &creator.briefing).clone();
        if let Some(namesake) = self.members.get(member.name()) {
            member.account = namesake.account.clone();
            member.tasks.clone_from(&namesake.tasks);
        }
        self.counters.spawns += usize::from(creator.is_some());
        self.counters.roster += u64::from(member.is_teammate());
        self.index.member(&member, true);
        self.members.insert(member.name().clone(), member);
    }

    fn see_off(&mut self, name: &MemberName, departure: &Departure) {
        self.finish(name, Until::TurnEnds);
        self.counters.roster += u64::from(self.members[name].is_teammate());
        self.edit_member(name, |member| {
            member.activity = Activity::Departed(departure.clone());
            member.leaving = false;
            member.idle_check = IdleCheck::Done;
        });
    }

    fn notify(&mut self, name: &MemberName, notice: Notice) {
        if let Notice::Settled { stuck } = &notice {
            for id in stuck {
                self.tasks[id].reported_stuck = true;
            }
        }
        self.edit_member(name, |member| {
            let is_deadlock = matches!(notice, Notice::Deadlock { .. });
            member.deadlocks = member.deadlocks.saturating_add(u8::from(is_deadlock));
            member.urgent |= notice.is_urgent();
            member.inbox.push(notice);
        });
    }

    fn empty_inbox(&mut self, name: &MemberName) {
        let (notes, roster) = (self.notes.len(), self.counters.roster);
        let users_words = self.members[name].inbox.iter().rev().find_map(|notice| match notice {
            Notice::Mail { mail } if self.letter(*mail).from == Actor::User => Some(*mail),
            _ => None,
        });
        self.edit_member(name, |member| {
            member.activity = Activity::Working;
            member.users_words = users_words.or(member.users_words);
            member.inbox.clear();
            member.urgent = false;
            member.notes_seen = notes;
            member.roster_seen = Some(roster);
            member.idle_check = IdleCheck::Done;
            member.waits.retain(|wait| *wait != Wait::User);
        });
    }

    /// Lets go of what `name` was shaping, now that its batch or turn has ended.
    fn finish(&mut self, name: &MemberName, ended: Until) {
        for id in self.index.withheld.get(name).cloned().collect::<Vec<_>>() {
            self.edit_task(&id, |task| drop(task.withheld.take_if(|(_, until)| *until <= ended)));
        }
        let children = self.index.children.get(name).filter(|child| self.members[*child].withheld);
        for child in children.cloned().collect::<Vec<_>>() {
            self.edit_member(&child, |child| child.withheld = false);
        }
        self.edit_member(name, |member| {
            member.fresh = false;
            member.handed_in = false;
        });
    }

    fn rest(&mut self, name: &MemberName, text: &str) {
        self.finish(name, Until::TurnEnds);
        let (now, idle_hooks) = (self.counters.events, self.terms.idle_hooks);
        self.edit_member(name, |member| {
            member.activity = Activity::Idle;
            member.turns += 1;
            member.idle_since = now;
            member.verdicts.clear();
            if idle_hooks && member.is_teammate() {
                member.idle_check = IdleCheck::Due;
            }
            if !text.is_empty() {
                text.clone_into(&mut member.last_text);
            }
        });
    }

    fn begin_wait(&mut self, name: &MemberName, wait: &Wait) {
        self.edit_member(name, |member| member.waits.push(wait.clone()));
        match wait {
            Wait::Reply { from, mail } => self.members[from].owes.push((name.clone(), *mail)),
            Wait::Hold { .. } => self.mark_denied(name),
            _ => {}
        }
    }

    fn end_wait(&mut self, name: &MemberName, wait: &Wait) {
        self.edit_member(name, |member| member.waits.retain(|other| other != wait));
        if let Wait::Reply { from, mail } = wait {
            self.members[from].owes.retain(|(to, owed)| (to, owed) != (name, mail));
        }
    }

    fn mark_denied(&mut self, name: &MemberName) {
        if let Some(id) = self.current_task(&self.members[name]).map(|task| task.id.clone()) {
            self.tasks[&id].attempt.denied = true;
        }
    }

    fn close_approval(&mut self, id: ApprovalId, verdict: Option<&Verdict>) {
        let Some(approval) = self.approvals.remove(&id) else { return };
        self.end_wait(&approval.member, &approval.wait());
        self.members[&approval.member]
            .verdicts
            .extend(verdict.map(|verdict| (id, verdict.clone())));
        if verdict.is_some_and(|verdict| verdict.approved)
            && matches!(approval.question, Question::Plan { .. })
        {
            self.edit_member(&approval.member, |member| {
                member.plan_approved = true;
                let mode = &mut member.profile.spec.permission_mode;
                if *mode == Some(PermissionMode::Plan) {
                    *mode = Some(PermissionMode::Default);
                }
            });
        }
    }

    fn post(&mut self, mail: &Mail) {
        self.mail.push(mail.clone());
        let recipients = match &mail.letter.to {
            Address::Member(name) => vec![name.clone()],
            Address::Everyone => self.everyone_but(&mail.from),
        };
        for name in recipients {
            self.notify(&name, Notice::Mail { mail: mail.id });
            if mail.from == Actor::User {
                self.members[&name].deadlocks = 0;
            }
        }
        let Some(sender) = mail.from.member() else { return self.renew_allowance() };
        match self.current_task(&self.members[sender]).map(|task| task.id.clone()) {
            Some(task) => self.tasks[&task].attempt.messages += 1,
            None => self.counters.chatter += 1,
        }
    }

    pub(crate) fn everyone_but(&self, sender: &Actor) -> Vec<MemberName> {
        self.index.roster.iter().filter(|name| sender.member() != Some(name)).cloned().collect()
    }

    fn renew_allowance(&mut self) {
        self.counters.chatter = 0;
        self.counters.cut_off = false;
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

    /// Whether a task, or a set of copies, has had this id.
    pub fn id_is_taken(&self, id: &TaskId) -> bool {
        self.tasks.contains_key(id) || self.groups.contains_key(id)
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

    fn restart_clocks(&mut self) {
        self.phase = Phase::Running;
        self.closed = false;
        self.warnings.clear();
        self.account.restart_clock();
        self.members.values_mut().for_each(|member| member.account.restart_clock());
        self.tasks.values_mut().for_each(|task| task.account.restart_clock());
    }

    fn each_account(&mut self, reservation: &Reservation, mut edit: impl FnMut(&mut Account)) {
        edit(&mut self.account);
        edit(&mut self.members[&reservation.member].account);
        if let Some(task) = &reservation.task {
            edit(&mut self.tasks[task].account);
        }
        if reservation.quote.price.is_none() {
            edit(&mut self.unpriced);
        }
    }

    fn dequeue(&mut self, ticket: Ticket) -> Option<Reservation> {
        let reservation = self.queued.remove(&ticket)?;
        self.end_wait(&reservation.member, &Wait::Budget { ticket });
        Some(reservation)
    }

    fn grant(&mut self, ticket: Ticket, max_tokens: u32) {
        let Some(mut reservation) = self.dequeue(ticket) else { return };
        reservation.quote.max_tokens = max_tokens;
        let now = self.now;
        self.each_account(&reservation, |account| account.open(&reservation.quote, now));
        self.in_flight.insert(ticket, reservation);
    }

    fn settle_request(&mut self, ticket: Ticket, bill: Option<&Bill>, answered: bool) {
        self.dequeue(ticket);
        let Some(reservation) = self.in_flight.remove(&ticket) else { return };
        self.each_account(&reservation, |account| {
            account.close(&reservation.quote, bill, answered)
        });
    }
}
