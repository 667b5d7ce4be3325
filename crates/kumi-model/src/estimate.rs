//! The size of a prompt, without a tokeniser or a request.

use std::iter::Sum;
use std::ops::Add;

use serde_json::Value;

use crate::{Content, Message, Part, Request};

/// The markup that a provider puts around each block.
const BLOCK: TokenEstimate = TokenEstimate { typical: 4, at_most: 32 };
/// Providers scale pictures down, so a picture's cost has a ceiling whatever its bytes.
const IMAGE: TokenEstimate = TokenEstimate { typical: 1_600, at_most: 5_000 };
/// The instructions on calling tools that a provider adds.
const TOOL_PREAMBLE: TokenEstimate = TokenEstimate { typical: 200, at_most: 1_000 };

/// How many tokens a prompt has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TokenEstimate {
    /// The likely count, for deciding when to compact: 3.5 bytes to a token.
    pub typical: u64,
    /// A safe bound, for reserving budget: no token is shorter than a byte.
    pub at_most: u64,
}

impl TokenEstimate {
    /// The tokens in this many bytes of prose or code.
    pub fn of_bytes(bytes: usize) -> Self {
        let bytes = bytes as u64;
        Self { typical: bytes.saturating_mul(2).div_ceil(7), at_most: bytes }
    }
}

impl Add for TokenEstimate {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            typical: self.typical.saturating_add(other.typical),
            at_most: self.at_most.saturating_add(other.at_most),
        }
    }
}

impl Sum for TokenEstimate {
    fn sum<I: Iterator<Item = Self>>(estimates: I) -> Self {
        estimates.fold(Self::default(), Add::add)
    }
}

impl Request<'_> {
    /// The size of the prompt: what the provider last counted, plus what was appended since.
    pub fn estimate_tokens(&self) -> TokenEstimate {
        let mut appended = TokenEstimate::default();
        for message in self.messages.iter().rev() {
            appended = appended
                + match message {
                    Message::Assistant(reply)
                        if !reply.detached && reply.usage.prompt_tokens() > 0 =>
                    {
                        let counted = reply.usage.total_tokens();
                        return appended
                            + BLOCK
                            + TokenEstimate { typical: counted, at_most: counted };
                    }
                    Message::Assistant(reply) => {
                        let calls = reply.call_refs().into_iter();
                        let calls = calls.map(|call| of_text(call.name) + of_json(call.input));
                        reply.texts().into_iter().map(of_text).chain(calls).sum()
                    }
                    Message::User(parts) => parts.iter().map(of_part).sum(),
                };
        }
        self.estimate_prefix() + of_text(self.role) + appended
    }

    /// The size of the part that members share.
    pub(crate) fn estimate_prefix(&self) -> TokenEstimate {
        let tools = self.tools.iter();
        let tools =
            tools.map(|it| of_text(&it.name) + of_text(&it.description) + of_json(&it.schema));
        let preamble = self.tools.first().map(|_| TOOL_PREAMBLE);
        self.shared.iter().map(|text| of_text(text)).chain(tools).chain(preamble).sum()
    }
}

fn of_part(part: &Part) -> TokenEstimate {
    match part {
        Part::Text(text) => of_text(text),
        Part::Image(_) => IMAGE,
        Part::ToolResult { id, content, .. } => {
            let content = content.iter().map(|content| match content {
                Content::Text(text) => of_text(text),
                Content::Image(_) => IMAGE,
            });
            of_text(id) + content.sum()
        }
    }
}

fn of_text(text: &str) -> TokenEstimate {
    BLOCK + TokenEstimate::of_bytes(text.len())
}

fn of_json(value: &Value) -> TokenEstimate {
    TokenEstimate::of_bytes(value.to_string().len())
}
