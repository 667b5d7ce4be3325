//! Makes a model request within the budget, and accounts for it however it ends.

use kumi_core::{Bill, MemberName, Money, Quote, QuotedPrice, Ticket, Usage};
use kumi_journal::{Journal, Live, Transaction};
use kumi_model::{Error, Model, ModelInfo, Progress, Reply, Request};
use tokio::sync::Notify;

/// A request that was granted. Unless it is settled with a reply, dropping it frees its reservation.
pub(crate) struct Meter {
    journal: Journal,
    ticket: Option<Ticket>,
}

/// A reply that has yet to be paid for.
pub(crate) struct Answer {
    pub(crate) reply: Reply,
    bill: Bill,
    meter: Meter,
}

impl Answer {
    /// Pays for the reply, in the transaction that stores it.
    pub(crate) fn settle(mut self, transaction: &mut Transaction<'_, '_>) -> Reply {
        if let Some(ticket) = self.meter.ticket.take() {
            transaction.request_ended(ticket, Some(self.bill), true);
        }
        self.reply
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        // Whatever its attempts were billed has been charged as they ended.
        if let Some(ticket) = self.ticket {
            self.journal.transact(|team| team.request_ended(ticket, Some(Bill::default()), false));
        }
    }
}

/// Asks `model` on behalf of `member`, once the budget has room. `watched` streams it to viewers.
pub(crate) async fn ask(
    journal: &Journal,
    member: &MemberName,
    model: &Model,
    request: Request<'_>,
    watched: bool,
) -> Result<Answer, Error> {
    let info = model.info();
    let quote = quote(info, &request);
    loop {
        let ticket = journal.transact(|team| team.reserve(member, quote));
        let meter = Meter { journal: journal.clone(), ticket: Some(ticket) };
        let max_tokens = journal.until(member, |team, _| team.granted(ticket)).await;
        journal.sync().await;

        let overdrawn = Notify::new();
        let show = |live| {
            if watched {
                journal.stream(member, live);
            }
        };
        let progress = |progress| match progress {
            Progress::Started => {}
            Progress::Text(text) => show(Live::Text(text)),
            Progress::Thinking(text) => show(Live::Thinking(text)),
            Progress::Discarded => show(Live::Discarded),
            Progress::Wasted(usage) => {
                if !journal.transact(|team| team.attempt_billed(ticket, bill(info, usage))) {
                    overdrawn.notify_one();
                }
            }
            Progress::BackingOff { delay, cause, .. } => journal.transact(|team| {
                team.request_delayed(member, cause.to_string(), delay.as_millis() as u64);
            }),
        };
        let request = Request { max_tokens, ..request };
        tokio::select! {
            biased;
            // Failed attempts have eaten into the reservation, so the next needs a new one.
            () = overdrawn.notified() => {}
            reply = model.complete(&request, &progress) => {
                return reply.map(|reply| Answer { bill: bill(info, reply.usage), reply, meter });
            }
        }
    }
}

fn quote(model: &ModelInfo, request: &Request<'_>) -> Quote {
    let prompt_tokens = request.estimate_tokens().at_most;
    let prompt = model.worst_case(prompt_tokens, 0);
    let output_token = model.worst_case(prompt_tokens, 1).saturating_sub(prompt);
    // Dollars cannot limit a model that is free, so it falls under the limit in tokens.
    let price =
        (prompt + output_token > Money::ZERO).then_some(QuotedPrice { prompt, output_token });
    Quote { prompt_tokens, max_tokens: request.max_tokens, price }
}

fn bill(model: &ModelInfo, usage: Usage) -> Bill {
    Bill { usage, cost: model.cost(&usage), uncached_cost: model.cost_uncached(&usage) }
}
