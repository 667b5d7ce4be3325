//! The commands that a team takes. Each checks first and only then emits events, so that a refused
//! command changes nothing.

mod approvals;
mod budget;
mod gates;
mod mail;
mod roster;
mod scheduler;
mod settling;
mod tasks;
mod turns;
mod updates;

use std::ops::Deref;

pub use gates::GateOutcome;
pub use updates::TaskChange;

use crate::notice::Notice;
use crate::{Event, Member, MemberName, Record, Refusal, Team, Terms, Timestamp, Wait, limits};

/// A team that is taking commands. It reads as the team does.
#[derive(Debug)]
pub struct Step<'a> {
    team: &'a mut Team,
    records: Vec<Record>,
}

impl Team {
    /// Carries out `commands`, then starts whatever they made possible.
    ///
    /// The records are already applied. They belong together: store and replay them as one.
    pub fn step<T>(
        &mut self,
        now: Timestamp,
        commands: impl FnOnce(&mut Step<'_>) -> T,
    ) -> (T, Vec<Record>) {
        self.now = self.now.max(now);
        let mut step = Step { team: self, records: Vec::new() };
        let outcome = commands(&mut step);
        if !step.closed {
            step.advance();
        }
        (outcome, step.records)
    }
}

impl Deref for Step<'_> {
    type Target = Team;

    fn deref(&self) -> &Team {
        self.team
    }
}

impl Step<'_> {
    /// Lays down the team's terms.
    pub fn set_terms(&mut self, terms: Terms) {
        if terms != self.terms {
            self.emit(Event::TermsSet { terms });
        }
    }

    /// Leaves the team as it stands while its host ends: nothing more starts until it is resumed.
    pub fn close(&mut self) {
        self.emit(Event::Closed);
    }

    /// Records something that the user should know, unless they were told since the last resume.
    pub fn warn(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.warnings.contains(&text) {
            self.emit(Event::Warned { text });
        }
    }

    fn emit(&mut self, event: Event) {
        let record = Record { at: self.team.now, event };
        self.team.apply(&record);
        self.records.push(record);
    }

    /// Puts `notice` into the inbox of `member`, if there is such a member to read it.
    fn notify(&mut self, member: &MemberName, notice: Notice) {
        if self.members.get(member).is_some_and(Member::takes_mail) {
            self.emit(Event::Notified { member: member.clone(), notice });
        }
    }

    fn notify_lead(&mut self, notice: Notice) {
        self.notify(&MemberName::lead(), notice);
    }

    fn begin_wait(&mut self, member: &MemberName, wait: Wait) {
        if !self.members[member].waits.contains(&wait) {
            self.emit(Event::WaitBegan { member: member.clone(), wait });
        }
    }

    /// Ends those of `member`'s waits that match, and returns them.
    fn end_waits(&mut self, member: &MemberName, matches: impl Fn(&Wait) -> bool) -> Vec<Wait> {
        let waits: Vec<_> =
            self.members[member].waits.iter().filter(|w| matches(w)).cloned().collect();
        for wait in waits.iter().cloned() {
            self.emit(match wait {
                Wait::Approval { approval } | Wait::Plan { approval } => {
                    Event::ApprovalWithdrawn { approval }
                }
                Wait::Budget { ticket } => Event::RequestEnded {
                    ticket,
                    member: member.clone(),
                    bill: None,
                    answered: false,
                },
                wait => Event::WaitEnded { member: member.clone(), wait },
            });
        }
        waits
    }
}

fn check_length(text: &str) -> Result<(), Refusal> {
    if text.len() > limits::TEXT_BYTES { Err(Refusal::TooLong) } else { Ok(()) }
}

fn check_text(text: &str, what: &'static str) -> Result<(), Refusal> {
    if text.trim().is_empty() { Err(Refusal::Empty(what)) } else { check_length(text) }
}
