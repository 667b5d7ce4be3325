//! What a run, a member or a task has used, and how much more fits under its ceiling.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Cap, MemberName, Money, TaskId, Timestamp, Usage, limits};

/// The worst case of a request, before its output limit is chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quote {
    /// The most tokens that the prompt can have.
    pub prompt_tokens: u64,
    /// The output limit that the member would like.
    pub max_tokens: u32,
    /// What it can cost, if the model has a price.
    pub price: Option<QuotedPrice>,
}

/// The money side of a [`Quote`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuotedPrice {
    /// The prompt, with no cache hit.
    pub prompt: Money,
    /// One output token.
    pub output_token: Money,
}

impl Quote {
    fn load(&self, output_tokens: u32) -> Load {
        let output = u64::from(output_tokens);
        let cost = self.price.map_or(Money::ZERO, |price| {
            price.prompt + Money::from_nanos(price.output_token.nanos().saturating_mul(output))
        });
        Load { cost, tokens: self.prompt_tokens.saturating_add(output) }
    }
}

/// Money and tokens that are set aside.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Load {
    cost: Money,
    tokens: u64,
}

/// A request that is waiting for its reservation, or in flight.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    /// Who makes it.
    pub member: MemberName,
    /// The task that it is charged to.
    pub task: Option<TaskId>,
    /// Its worst case.
    pub quote: Quote,
}

/// What has been used.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Account {
    /// Tokens, as providers reported them.
    pub usage: Usage,
    /// The cost of those tokens.
    pub cost: Money,
    /// What the same tokens would have cost without the providers' caches.
    pub uncached_cost: Money,
    /// Requests that were answered.
    pub requests: u64,
    /// Requests in flight at their worst, and the prompts of those that never reported.
    held: Load,
    in_flight: u32,
    turns: u64,
    since: Option<Timestamp>,
}

/// What a provider reported for a request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bill {
    /// The tokens.
    pub usage: Usage,
    /// Their cost.
    pub cost: Money,
    /// Their cost had there been no cache.
    pub uncached_cost: Money,
}

impl Account {
    /// Sets the worst case of a request aside.
    pub(crate) fn open(&mut self, quote: &Quote, now: Timestamp) {
        self.hold(quote.load(quote.max_tokens));
        self.in_flight += 1;
        self.turns += 1;
        self.since.get_or_insert(now);
    }

    /// Replaces the worst case of a request with its bill.
    pub(crate) fn close(&mut self, quote: &Quote, bill: Option<&Bill>, answered: bool) {
        let load = quote.load(quote.max_tokens);
        self.held.cost = self.held.cost.saturating_sub(load.cost);
        self.held.tokens = self.held.tokens.saturating_sub(load.tokens);
        self.in_flight -= 1;
        match bill {
            Some(bill) => self.charge(bill, answered),
            // The provider never said what it billed, but it will have billed the prompt.
            None => self.hold(quote.load(0)),
        }
    }

    fn hold(&mut self, load: Load) {
        self.held.cost += load.cost;
        self.held.tokens = self.held.tokens.saturating_add(load.tokens);
    }

    /// Adds what a request was billed.
    pub fn charge(&mut self, bill: &Bill, answered: bool) {
        self.usage += bill.usage;
        self.cost += bill.cost;
        self.uncached_cost += bill.uncached_cost;
        self.requests += u64::from(answered);
    }

    /// What the providers' caches have saved, less what writing to them cost.
    pub fn saved(&self) -> Money {
        self.uncached_cost.saturating_sub(self.cost)
    }

    pub(crate) fn restart_clock(&mut self) {
        self.turns = 0;
        self.since = None;
    }

    /// Whether what is spent and set aside is within `cap`.
    pub(crate) fn is_within(&self, cap: &Cap) -> bool {
        let tokens = self.usage.total_tokens().saturating_add(self.held.tokens);
        cap.cost.is_none_or(|cap| self.cost + self.held.cost <= cap)
            && cap.tokens.is_none_or(|cap| tokens <= cap)
    }

    /// How many of the quoted output tokens fit under `cap`, if enough do.
    pub(crate) fn room(&self, cap: &Cap, quote: &Quote, now: Timestamp) -> Result<u32, Measure> {
        // While others are in flight, what they leave unused is worth waiting for.
        let fewest = match self.in_flight {
            0 => quote.max_tokens.min(limits::USEFUL_OUTPUT_TOKENS),
            _ => quote.max_tokens,
        };
        if let Some(turns) = cap.turns.filter(|&turns| self.turns >= turns) {
            return Err(Measure::Turns(turns));
        }
        let elapsed = self.since.map_or(0, |since| now.0.saturating_sub(since.0) / 1000);
        if let Some(seconds) = cap.seconds.filter(|&seconds| elapsed >= seconds) {
            return Err(Measure::Seconds(seconds));
        }
        let mut room = u64::from(quote.max_tokens);
        let mut narrow = |fits: Option<u64>, measure| {
            room = room.min(fits.filter(|&fits| fits >= u64::from(fewest)).ok_or(measure)?);
            Ok(())
        };
        if let Some(tokens) = cap.tokens {
            let used = self.usage.total_tokens().saturating_add(self.held.tokens);
            let left = tokens.checked_sub(used.saturating_add(quote.prompt_tokens));
            narrow(left, Measure::Tokens(tokens))?;
        }
        if let Some((cost, price)) = cap.cost.zip(quote.price) {
            let left =
                cost.nanos().checked_sub((self.cost + self.held.cost + price.prompt).nanos());
            let fits = left.map(|left| left.checked_div(price.output_token.nanos()));
            narrow(fits.map(|fits| fits.unwrap_or(u64::MAX)), Measure::Cost(cost))?;
        }
        Ok(u32::try_from(room).unwrap_or(u32::MAX))
    }
}

/// One part of a [`Cap`], with its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "these mirror the fields of `Cap`")]
pub enum Measure {
    Cost(Money),
    Tokens(u64),
    Turns(u64),
    Seconds(u64),
}

/// Whose ceiling it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "these mirror the fields of `Terms`")]
pub enum Payer {
    Run,
    Member(MemberName),
    Task(TaskId),
}

/// The ceiling that a request does not fit under.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LimitReached {
    /// Whose ceiling.
    pub payer: Payer,
    /// Which part of it.
    pub measure: Measure,
}

impl fmt::Display for LimitReached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the next request could pass the limit of ")?;
        match self.measure {
            Measure::Cost(cost) => write!(f, "{cost}"),
            Measure::Tokens(tokens) => write!(f, "{tokens} tokens"),
            Measure::Turns(1) => f.write_str("1 turn"),
            Measure::Turns(turns) => write!(f, "{turns} turns"),
            Measure::Seconds(seconds) => write!(f, "{seconds} s"),
        }?;
        match &self.payer {
            Payer::Run => f.write_str(" for the run"),
            Payer::Member(name) => write!(f, " for {name}"),
            Payer::Task(id) => write!(f, " for task {id}"),
        }
    }
}
