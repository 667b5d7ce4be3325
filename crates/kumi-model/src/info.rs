//! What is known about a model before it is asked anything.

use kumi_core::{Effort, Money, Usage};

use crate::Price;

/// The suffix with which Claude Code asks for a context window of a million tokens.
pub(crate) const LONG_CONTEXT_SUFFIX: &str = "[1m]";

/// A model's name, limits and prices.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelInfo {
    /// The provider's name in settings.
    pub provider: String,
    /// The id that the provider knows it by.
    pub id: String,
    /// The largest prompt, if known. [`Model::context_window`](crate::Model::context_window) always knows.
    pub context_window: Option<u64>,
    /// The most tokens that it generates in one reply.
    pub max_output: u32,
    /// Its prices. Without them it counts as free, so no budget can limit it.
    pub price: Option<Price>,
    /// The levels of effort that it takes.
    pub efforts: Vec<Effort>,
    /// The shortest prefix that the provider caches.
    pub min_cacheable: u64,
    /// Whether OpenAI caches its prompts only at breakpoints, as it does from GPT-5.6 on.
    pub cache_breakpoints: bool,
    /// Whether it takes pictures, if known.
    pub images: Option<bool>,
    /// Whether it takes Anthropic's adaptive thinking.
    pub adaptive_thinking: bool,
    /// Whether its context window is known only from a `[1m]` after its name.
    pub long_context: bool,
}

impl ModelInfo {
    /// A model of which only the name is known.
    pub fn new(provider: impl Into<String>, id: impl Into<String>) -> Self {
        Self {
            provider: provider.into(),
            id: id.into(),
            context_window: None,
            max_output: 16_384,
            price: None,
            efforts: Vec::new(),
            min_cacheable: 1024,
            cache_breakpoints: false,
            images: None,
            adaptive_thinking: false,
            long_context: false,
        }
    }

    /// A name that [`Catalog::resolve`](crate::Catalog::resolve) turns into this model again.
    pub fn spec(&self) -> String {
        let suffix = if self.long_context { LONG_CONTEXT_SUFFIX } else { "" };
        format!("{}/{}{suffix}", self.provider, self.id)
    }

    /// What one request cost. Prices depend on the prompt's size, so add up costs, not usages.
    pub fn cost(&self, usage: &Usage) -> Money {
        self.price.as_ref().map_or(Money::ZERO, |price| price.cost(usage))
    }

    /// The most that one attempt at a request can cost.
    pub fn worst_case(&self, prompt_tokens: u64, max_tokens: u32) -> Money {
        let output = max_tokens.min(self.max_output).into();
        self.price.as_ref().map_or(Money::ZERO, |price| price.worst_case(prompt_tokens, output))
    }

    /// What one request would have cost with no cache.
    pub fn cost_uncached(&self, usage: &Usage) -> Money {
        let (input_tokens, output_tokens) = (usage.prompt_tokens(), usage.output_tokens);
        self.cost(&Usage { input_tokens, output_tokens, ..Usage::default() })
    }

    /// The highest level that it takes up to `wanted`, or else its lowest.
    pub(crate) fn nearest_effort(&self, wanted: Effort) -> Option<Effort> {
        let levels = || self.efforts.iter().copied();
        levels().filter(|level| *level <= wanted).max().or_else(|| levels().min())
    }
}
