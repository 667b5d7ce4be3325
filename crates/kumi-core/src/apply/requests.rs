//! The effect of model requests on the accounts that they are charged to.

use crate::{Account, Bill, Reservation, Team, Ticket, Wait};

impl Team {
    pub(super) fn each_account(
        &mut self,
        reservation: &Reservation,
        mut edit: impl FnMut(&mut Account),
    ) {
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

    pub(super) fn grant(&mut self, ticket: Ticket, max_tokens: u32) {
        let Some(mut reservation) = self.dequeue(ticket) else { return };
        reservation.quote.max_tokens = max_tokens;
        let now = self.now;
        self.each_account(&reservation, |account| account.open(&reservation.quote, now));
        self.in_flight.insert(ticket, reservation);
    }

    pub(super) fn settle_request(&mut self, ticket: Ticket, bill: Option<&Bill>, answered: bool) {
        self.dequeue(ticket);
        let Some(reservation) = self.in_flight.remove(&ticket) else { return };
        self.each_account(&reservation, |account| {
            account.close(&reservation.quote, bill, answered)
        });
    }
}
