//! Reserving each request's worst case, so that no ceiling can be passed.

use super::Step;
use crate::{
    Account, Bill, Cap, Event, LimitReached, MemberName, Payer, Quote, Reservation, Ticket, limits,
};

impl Step<'_> {
    /// Queues a request. It may be sent once [`crate::Team::granted`] says so.
    pub fn reserve(&mut self, member: &MemberName, quote: Quote) -> Ticket {
        let ticket = Ticket(self.counters.tickets + 1);
        let task = self.current_task(&self.members[member]).map(|task| task.id.clone());
        let reservation = Reservation { member: member.clone(), task, quote };
        self.emit(Event::RequestQueued { ticket, reservation });
        ticket
    }

    /// Settles a request. With no `bill`, it was cut off before the provider reported one.
    pub fn request_ended(&mut self, ticket: Ticket, bill: Option<Bill>, answered: bool) {
        if let Some(request) = self.in_flight.get(&ticket).or_else(|| self.queued.get(&ticket)) {
            let member = request.member.clone();
            self.emit(Event::RequestEnded { ticket, member, bill, answered });
        }
    }

    /// Grants what fits. If nothing is in flight even so, returns the limit that is in the way.
    pub(super) fn grant_requests(&mut self) -> Option<LimitReached> {
        let mut limit = None;
        for ticket in self.queued.keys().copied().collect::<Vec<_>>() {
            let reservation = &self.queued[&ticket];
            let wanted = reservation.quote.max_tokens;
            // While others are in flight their unused reservations are worth waiting for.
            let alone = self.in_flight.is_empty();
            let fewest = if alone { wanted.min(limits::USEFUL_OUTPUT_TOKENS) } else { wanted };
            match self.room(reservation, fewest) {
                Ok(max_tokens) => self.emit(Event::RequestGranted { ticket, max_tokens }),
                Err(reached) => drop(limit.get_or_insert(reached)),
            }
        }
        limit.filter(|_| self.in_flight.is_empty())
    }

    fn room(&self, reservation: &Reservation, fewest: u32) -> Result<u32, LimitReached> {
        let Reservation { member: name, task, quote } = reservation;
        let room = |account: &Account, cap: &Cap, payer: Payer| {
            let room = account.room(cap, quote, fewest, self.now);
            room.map_err(|measure| LimitReached { payer, measure })
        };
        let member = &self.members[name];
        // A subagent that runs out of turns does not pause the team: it answers with what it has.
        let own_turns = member.profile.spec.max_turns.filter(|_| !member.is_subagent());
        let turns = own_turns.map(|turns| turns.get().into()).or(self.terms.member.turns);
        let member_cap = Cap { turns, ..self.terms.member };

        let mut tokens = room(&self.account, &self.terms.run, Payer::Run)?;
        tokens = tokens.min(room(&member.account, &member_cap, Payer::Member(name.clone()))?);
        if let Some(id) = task {
            let account = &self.tasks[id].account;
            tokens = tokens.min(room(account, &self.terms.task, Payer::Task(id.clone()))?);
        }
        if quote.price.is_none() && self.terms.run.tokens.is_none() {
            let cap = Cap { tokens: Some(limits::UNPRICED_TOKENS), ..Cap::default() };
            tokens = tokens.min(room(&self.unpriced, &cap, Payer::Run)?);
        }
        Ok(tokens)
    }
}
