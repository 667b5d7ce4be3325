//! What tokens cost.

use kumi_core::{Money, Usage};
use serde::Deserialize;

/// The price of a million tokens. Settings give it in US dollars.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "f64")]
pub struct Rate(pub Money);

impl TryFrom<f64> for Rate {
    type Error = &'static str;

    fn try_from(usd: f64) -> Result<Self, Self::Error> {
        Money::from_usd(usd).map(Self).ok_or("a price cannot be negative")
    }
}

impl Rate {
    fn of(self, tokens: u64) -> Money {
        let nanos = (u128::from(self.0.nanos()) * u128::from(tokens)).div_ceil(1_000_000);
        Money::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
    }
}

/// A model's prices.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Price {
    /// For prompt tokens that the cache has no part in.
    pub input: Rate,
    /// For prompt tokens written to the cache; by default as `input`.
    pub cache_write: Option<Rate>,
    /// For prompt tokens read from the cache; by default as `input`.
    pub cache_read: Option<Rate>,
    /// For generated tokens.
    pub output: Rate,
    /// A prompt size, and the prices of a whole request whose prompt is larger.
    pub above: Option<(u64, Box<Price>)>,
}

impl Price {
    pub(crate) fn cost(&self, usage: &Usage) -> Money {
        let tier = self.tier(usage.prompt_tokens());
        tier.input.of(usage.input_tokens)
            + tier.cache_write.unwrap_or(tier.input).of(usage.cache_creation_input_tokens)
            + tier.cache_read.unwrap_or(tier.input).of(usage.cache_read_input_tokens)
            + tier.output.of(usage.output_tokens)
    }

    pub(crate) fn worst_case(&self, prompt_tokens: u64, output_tokens: u64) -> Money {
        let tier = self.tier(prompt_tokens);
        let cached = tier.cache_write.max(tier.cache_read).unwrap_or_default();
        tier.input.max(cached).of(prompt_tokens) + tier.output.of(output_tokens)
    }

    fn tier(&self, prompt_tokens: u64) -> &Self {
        match &self.above {
            Some((threshold, dearer)) if prompt_tokens > *threshold => dearer.tier(prompt_tokens),
            _ => self,
        }
    }
}
