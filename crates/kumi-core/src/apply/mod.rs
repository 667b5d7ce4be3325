//! The effect of each event on a team. Nothing is decided here, so a replay cannot differ.

mod members;
mod requests;
mod tasks;

use crate::{Event, Phase, Question, Record, Team, Wait};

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

    fn renew_allowance(&mut self) {
        self.counters.chatter = 0;
        self.counters.cut_off = false;
    }

    fn restart_clocks(&mut self) {
        self.phase = Phase::Running;
        self.closed = false;
        self.warnings.clear();
        self.account.restart_clock();
        self.members.values_mut().for_each(|member| member.account.restart_clock());
        self.tasks.values_mut().for_each(|task| task.account.restart_clock());
    }
}
