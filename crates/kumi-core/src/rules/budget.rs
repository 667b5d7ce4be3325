//! Reserving each request's worst case, so that no ceiling can be passed.

use super::Step;
use crate::{
    Account, Bill, Cap, Event, LimitReached, MemberName, Payer, Quote, Reservation, Terms, Ticket,
    limits,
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

    /// Lays down new terms, under which turns and time count afresh.
    pub fn renew_terms(&mut self, terms: Terms) {
        self.set_terms(terms);
        self.emit(Event::Resumed);
    }

    /// Notes that a request in flight is waiting for its provider.
    pub fn request_delayed(&mut self, member: &MemberName, cause: String, millis: u64) {
        self.emit(Event::RequestDelayed { member: member.clone(), cause, millis });
    }

    /// Charges a failed attempt, and says whether the reservation still covers another.
    pub fn attempt_billed(&mut self, ticket: Ticket, bill: Bill) -> bool {
        if !self.in_flight.contains_key(&ticket) {
            return false;
        }
        self.emit(Event::AttemptBilled { ticket, bill });
        self.ceilings(&self.in_flight[&ticket]).all(|(_, account, cap)| account.is_within(&cap))
    }

    /// Grants what fits. If nothing is in flight even so, returns the limit that is in the way.
    pub(super) fn grant_requests(&mut self) -> Option<LimitReached> {
        let mut limit = None;
        for ticket in self.queued.keys().copied().collect::<Vec<_>>() {
            match self.room(&self.queued[&ticket]) {
                Ok(max_tokens) => self.emit(Event::RequestGranted { ticket, max_tokens }),
                // It is next in line for what the requests in flight leave unused.
                Err(LimitReached { payer: Payer::Run, .. }) if !self.in_flight.is_empty() => break,
                Err(reached) => drop(limit.get_or_insert(reached)),
            }
        }
        limit.filter(|_| self.in_flight.is_empty())
    }

    fn room(&self, reservation: &Reservation) -> Result<u32, LimitReached> {
        self.ceilings(reservation).try_fold(u32::MAX, |tokens, (payer, account, cap)| {
            let room = account.room(&cap, &reservation.quote, self.now);
            room.map(|room| room.min(tokens)).map_err(|measure| LimitReached { payer, measure })
        })
    }

    /// Every ceiling that a request is under, with what has been used of it.
    fn ceilings(&self, request: &Reservation) -> impl Iterator<Item = (Payer, &Account, Cap)> {
        let member = &self.members[&request.member];
        // A subagent that runs out of turns does not pause the team: it answers with what it has.
        let own_turns = member.profile.spec.max_turns.filter(|_| !member.is_subagent());
        let turns = own_turns.map(|turns| turns.get().into()).or(self.terms.member.turns);
        let task = request
            .task
            .as_ref()
            .map(|id| (Payer::Task(id.clone()), &self.tasks[id].account, self.terms.task));
        let unpriced =
            (request.quote.price.is_none() && self.terms.run.tokens.is_none()).then(|| {
                (
                    Payer::Run,
                    &self.unpriced,
                    Cap { tokens: Some(limits::UNPRICED_TOKENS), ..Cap::default() },
                )
            });
        let always = [
            (Payer::Run, &self.account, self.terms.run),
            (
                Payer::Member(request.member.clone()),
                &member.account,
                Cap { turns, ..self.terms.member },
            ),
        ];
        always.into_iter().chain(task).chain(unpriced)
    }
}
