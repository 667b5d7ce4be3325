//! One prompt to an outside agent: its budget, its events and its bill.

use std::sync::Arc;
use std::time::Duration;

use kumi_acp::{Ending, Event, Session, Spent};
use kumi_agent::{Outsider, Seat};
use kumi_core::{Bill, Money, Quote, QuotedPrice, Ticket};
use kumi_journal::Journal;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::actions;
use super::launch::Process;
use super::transcript::Transcript;
use crate::Error;

/// How long an agent gets to end a turn that is cancelled, before its process is ended.
const CANCEL_TIME: Duration = Duration::from_secs(5);

/// What a turn will use cannot be known, so it may begin while anything at all is left.
const ANYTHING: Quote = Quote {
    prompt_tokens: 0,
    max_tokens: 1,
    price: Some(QuotedPrice { prompt: Money::from_nanos(1), output_token: Money::ZERO }),
};

/// The process, if it can take another turn, and how this one went.
pub(super) type Aftermath = (Option<Process>, Result<Report, Error>);

/// How a prompt was answered.
pub(super) struct Report {
    pub(super) ending: Ending,
    /// What the agent said after its last call.
    pub(super) said: String,
}

/// A turn's place in the budget, which is charged when this is dropped.
pub(super) struct Meter {
    journal: Journal,
    ticket: Ticket,
    bill: Option<Bill>,
}

impl Meter {
    /// Waits until the budget has room for the member's turn.
    pub(super) async fn reserve(seat: &Seat) -> Self {
        let journal = &seat.journal;
        let ticket = journal.transact(|team| team.reserve(&seat.name, ANYTHING));
        let meter = Self { journal: journal.clone(), ticket, bill: None };
        journal.until(&seat.name, |team, _| team.granted(ticket)).await;
        journal.sync().await;
        meter
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        let (bill, answered) = (self.bill.unwrap_or_default(), self.bill.is_some());
        self.journal.transact(|team| team.request_ended(self.ticket, Some(bill), answered));
    }
}

/// Runs a turn to its end.
pub(super) async fn run(
    member: Arc<Outsider>,
    mut process: Process,
    prompt: String,
    mut meter: Meter,
    interrupted: CancellationToken,
) -> Aftermath {
    let report = async {
        process.save().await?;
        let (session, mut transcript) = (&mut process.session, Transcript::new(&member));
        session.prompt(prompt);
        let followed = follow(session, &mut transcript, Some(&member));
        let (ending, spent) = match interrupted.run_until_cancelled(followed).await {
            Some(ended) => ended?,
            None => {
                session.cancel();
                let ended = timeout(CANCEL_TIME, follow(session, &mut transcript, None)).await;
                ended.map_err(|_| kumi_acp::Error::Silent(CANCEL_TIME))??
            }
        };
        let total = spent.total_cost.unwrap_or(process.charged);
        // A total that has shrunk was started again.
        let cost =
            if total < process.charged { total } else { total.saturating_sub(process.charged) };
        let usage = spent.tokens.unwrap_or_default();
        (meter.bill, process.charged) = (Some(Bill { usage, cost, uncached_cost: cost }), total);
        let said = transcript.flush();
        process.save().await?;
        Ok(Report { ending, said })
    };
    let report = report.await;
    (report.is_ok().then_some(process), report)
}

/// Records the turn's events until it ends. With no `member` to decide, nothing more is allowed.
async fn follow(
    session: &mut Session,
    transcript: &mut Transcript<'_>,
    member: Option<&Outsider>,
) -> Result<(Ending, Spent), kumi_acp::Error> {
    loop {
        match session.next().await? {
            Event::Text(text) => transcript.say(text),
            Event::Thought(text) => transcript.think(text),
            Event::Call(call) => transcript.call(&call),
            Event::Asks(call, permission) => {
                transcript.call(&call);
                if let Some(member) = member {
                    permission.answer(actions::may_run(member, &call).await);
                }
            }
            Event::Ended(ending, spent) => return Ok((ending, spent)),
        }
    }
}
