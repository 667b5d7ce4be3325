//! Prompt caches, and what a request is billed because of them.

use std::collections::HashMap;
use std::iter::Sum;
use std::time::{Duration, Instant};

use blake3::{Hash, Hasher};

use crate::Wire;
use crate::limits::min_cacheable;
use crate::prompt::{Ask, Content, Part, Role, STEP_TOKENS};

pub(crate) const FIVE_MINUTES: Duration = Duration::from_secs(5 * 60);
pub(crate) const ONE_HOUR: Duration = Duration::from_secs(60 * 60);

/// How many positions Anthropic searches from a breakpoint, that one included.
const LOOK_BACK: usize = 20;
const AUTOMATIC_MIN_TOKENS: u64 = 1024;
const AUTOMATIC_LIFETIME: Duration = Duration::from_secs(30 * 60);

/// Billed tokens. The counts are disjoint on every wire format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Prompt tokens neither read from the cache nor written to it.
    pub input: u64,
    /// Prompt tokens written to the cache.
    pub cache_write: u64,
    /// Prompt tokens read from the cache.
    pub cache_read: u64,
    /// Tokens of the reply.
    pub output: u64,
}

impl Usage {
    /// The size of the whole prompt.
    pub fn prompt(self) -> u64 {
        self.input + self.cache_write + self.cache_read
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            input: a.input + b.input,
            cache_write: a.cache_write + b.cache_write,
            cache_read: a.cache_read + b.cache_read,
            output: a.output + b.output,
        })
    }
}

/// What a prompt costs, fixed on arrival, and what it will leave in the cache once its response begins.
#[derive(Default)]
pub(crate) struct Quote {
    pub(crate) usage: Usage,
    /// The share of the write that lives for an hour.
    pub(crate) hour_write: u64,
    entries: Vec<(Hash, Duration)>,
}

#[derive(Default)]
pub(crate) struct Cache {
    /// Each prefix's last use and lifetime.
    entries: HashMap<Hash, (Instant, Duration)>,
}

impl Cache {
    pub(crate) fn quote(&self, wire: Wire, ask: &Ask, now: Instant) -> Quote {
        let mut quote = if wire == Wire::Messages {
            self.at_breakpoints(ask, now)
        } else {
            self.automatic(ask, now)
        };
        if wire == Wire::Chat {
            quote.usage.cache_write = 0;
        }
        quote.usage.input = ask.prompt.tokens() - quote.usage.cache_read - quote.usage.cache_write;
        quote
    }

    /// Lifetimes count from the start of the request, not of its response.
    pub(crate) fn commit(&mut self, quote: &Quote, arrived: Instant) {
        self.entries
            .extend(quote.entries.iter().map(|&(key, lifetime)| (key, (arrived, lifetime))));
    }

    fn lifetime_if_live(&self, key: Hash, now: Instant) -> Option<Duration> {
        self.entries
            .get(&key)
            .filter(|&&(used, lifetime)| now < used + lifetime)
            .map(|&(_, lifetime)| lifetime)
    }

    fn at_breakpoints(&self, ask: &Ask, now: Instant) -> Quote {
        let parts = &ask.prompt.parts;
        let key_of = |part: &Part| {
            key(
                &ask.model,
                if part.role == Role::Preamble { "" } else { &ask.cache_scope },
                part.prefix,
            )
        };
        let mut quote = Quote::default();
        let (mut read, mut written, mut written_for_an_hour) = (0, 0, 0);
        for (index, part) in parts.iter().enumerate() {
            let Some(lifetime) = part.breakpoint else { continue };
            if part.prefix_tokens < min_cacheable(&ask.model) {
                continue;
            }
            let positions = parts[..=index].chunk_by(share_a_position).rev().take(LOOK_BACK);
            let mut candidates = positions.flat_map(|run| run.iter().rev());
            if let Some((hit, renewed)) =
                candidates.find_map(|p| Some((p, self.lifetime_if_live(key_of(p), now)?)))
            {
                read = hit.prefix_tokens.max(read);
                quote.entries.push((key_of(hit), renewed));
            }
            quote.entries.push((key_of(part), lifetime));
            written = part.prefix_tokens;
            if lifetime == ONE_HOUR {
                written_for_an_hour = written;
            }
        }
        quote.usage = Usage { cache_read: read, cache_write: written - read, ..Usage::default() };
        quote.hour_write = written_for_an_hour.saturating_sub(read);
        quote
    }

    fn automatic(&self, ask: &Ask, now: Instant) -> Quote {
        let keys: Vec<_> =
            ask.prompt.steps.iter().map(|&step| key(&ask.model, &ask.cache_scope, step)).collect();
        let cacheable = |steps: usize| {
            Some((steps * STEP_TOKENS) as u64).filter(|&n| n >= AUTOMATIC_MIN_TOKENS)
        };
        let Some(written) = cacheable(keys.len()) else { return Quote::default() };
        let live =
            keys.iter().take_while(|&&key| self.lifetime_if_live(key, now).is_some()).count();
        let read = cacheable(live).unwrap_or(0);
        Quote {
            usage: Usage { cache_read: read, cache_write: written - read, ..Usage::default() },
            hour_write: 0,
            entries: keys.into_iter().map(|key| (key, AUTOMATIC_LIFETIME)).collect(),
        }
    }
}

fn key(model: &str, scope: &str, prefix: Hash) -> Hash {
    Hasher::new()
        .update(prefix.as_bytes())
        .update(model.as_bytes())
        .update(&[0])
        .update(scope.as_bytes())
        .finalize()
}

fn share_a_position(a: &Part, b: &Part) -> bool {
    matches!(
        (&a.content, &b.content),
        (Content::Call { .. }, Content::Call { .. }) | (Content::Result(..), Content::Result(..))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_lives_five_minutes_from_its_last_use() {
        let mut ask = Ask::default();
        ask.prompt.push(Role::User, Content::Text("word ".repeat(1000)), Some(FIVE_MINUTES));
        let (mut cache, start) = (Cache::default(), Instant::now());
        let hits = [0, 4, 8, 14].map(|minute| {
            let now = start + Duration::from_secs(minute * 60);
            let quote = cache.quote(Wire::Messages, &ask, now);
            cache.commit(&quote, now);
            quote.usage.cache_read > 0
        });
        assert_eq!(hits, [false, true, true, false]);
    }
}
