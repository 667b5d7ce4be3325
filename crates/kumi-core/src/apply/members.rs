//! The effect of events on members: their lives, inboxes and waits.

use crate::member::IdleCheck;
use crate::{
    Activity, Actor, Address, ApprovalId, Departure, Event, Mail, Member, MemberName, Notice,
    PermissionMode, Profile, Question, Team, Until, Verdict, Wait,
};

impl Team {
    pub(super) fn apply_to_member(&mut self, event: &Event) {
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

    pub(crate) fn edit_member(&mut self, name: &MemberName, edit: impl FnOnce(&mut Member)) {
        let member = &mut self.members[name];
        self.index.member(member, false);
        edit(member);
        self.index.member(member, true);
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
        // A task that was kept for this member may now go to another.
        self.index.worth_scheduling = true;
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

    pub(super) fn end_wait(&mut self, name: &MemberName, wait: &Wait) {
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

    pub(super) fn close_approval(&mut self, id: ApprovalId, verdict: Option<&Verdict>) {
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

    pub(super) fn post(&mut self, mail: &Mail) {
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
}
