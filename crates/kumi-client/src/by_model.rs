//! What a team has spent on each model.

use std::collections::BTreeMap;

use kumi_core::{Account, Event, Member, Team, Ticket};

/// Charges each request to the model that its member had when it was made.
#[derive(Debug, Default)]
pub struct SpendByModel {
    accounts: BTreeMap<String, Account>,
    requests: BTreeMap<Ticket, String>,
}

impl SpendByModel {
    /// Takes in the team's next event. `team` is as that event left it.
    pub fn enter(&mut self, event: &Event, team: &Team) {
        let (model, bill, answered) = match event {
            Event::RequestQueued { ticket, reservation } => {
                let member = team.member(reservation.member.as_str()).ok();
                let model = member.and_then(Member::word_model);
                self.requests.extend(model.map(|model| (*ticket, model)));
                return;
            }
            Event::AttemptBilled { ticket, bill } => {
                (self.requests.get(ticket).cloned(), Some(bill), false)
            }
            Event::RequestEnded { ticket, bill, answered, .. } => {
                (self.requests.remove(ticket), bill.as_ref(), *answered)
            }
            _ => return,
        };
        if let Some((model, bill)) = model.zip(bill) {
            self.accounts.entry(model).or_default().charge(bill, answered);
        }
    }

    /// Each model that was billed, in the order of their names.
    pub fn accounts(&self) -> impl Iterator<Item = (&str, &Account)> {
        self.accounts.iter().map(|(model, account)| (model.as_str(), account))
    }
}
