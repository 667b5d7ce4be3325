//! The sizes and times that the server enforces.

use std::time::Duration;

use crate::Wire;

/// How long anybody waits for the other side: ample on a loaded machine, yet a stuck test still ends.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// Anthropic's limit on a request body.
pub(crate) const MAX_BODY_BYTES: usize = 32_000_000;

/// The rate of the stand-in tokenizer.
pub(crate) const BYTES_PER_TOKEN: usize = 4;

pub(crate) fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

/// A model's sizes in tokens, unless the test has set its own.
#[derive(Clone, Copy, Default)]
pub(crate) struct Limits {
    pub(crate) context: Option<u64>,
    pub(crate) output: Option<u64>,
}

impl Limits {
    pub(crate) fn context(self, wire: Wire, model: &str) -> u64 {
        self.context.unwrap_or(match wire {
            Wire::Messages if is_claude_4_5(model) => 200_000,
            Wire::Messages | Wire::Chat => 1_000_000,
            Wire::Responses => 922_000,
        })
    }

    pub(crate) fn output(self, model: &str) -> u64 {
        self.output.unwrap_or(if is_claude_4_5(model) { 64_000 } else { 128_000 })
    }
}

fn is_claude_4_5(model: &str) -> bool {
    model.starts_with("claude-haiku-4-5") || model.starts_with("claude-opus-4-5")
}

/// The shortest prefix, in tokens, that Anthropic caches for this model.
pub(crate) fn min_cacheable(model: &str) -> u64 {
    match model {
        _ if is_claude_4_5(model) => 4096,
        "claude-opus-4-6" => 4096,
        "claude-opus-4-7" => 2048,
        "claude-opus-4-8" | "claude-sonnet-5" | "claude-sonnet-4-6" => 1024,
        _ => 512,
    }
}
