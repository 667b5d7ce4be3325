//! What a script tells the model to say, or how to fail.

use std::time::Duration;

use serde_json::Value;

use crate::failure::Failure;

/// One block of a reply: see [`text`], [`call`], [`malformed_call`] and [`thinking`].
#[derive(Clone, Debug)]
pub struct Block {
    pub(crate) kind: Kind,
    /// The text, or a call's arguments.
    pub(crate) body: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Thinking,
    Text,
    Call(String),
}

/// Text from the model.
pub fn text(text: impl Into<String>) -> Block {
    Block { kind: Kind::Text, body: text.into() }
}

/// A tool call. The server gives it a fresh id. On Responses, an input that is a string calls a custom tool.
pub fn call(tool: impl Into<String>, input: Value) -> Block {
    Block { kind: Kind::Call(tool.into()), body: input.to_string() }
}

/// A tool call whose arguments are sent as they are, though they are not JSON.
pub fn malformed_call(tool: impl Into<String>, arguments: impl Into<String>) -> Block {
    Block { kind: Kind::Call(tool.into()), body: arguments.into() }
}

/// Visible thinking, which goes first in a reply in place of the usual empty block.
pub fn thinking(text: impl Into<String>) -> Block {
    Block { kind: Kind::Thinking, body: text.into() }
}

/// How a stream goes wrong, just before the last delta of its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The provider's "overloaded" error event.
    Error,
    /// The connection drops.
    Cut,
    /// The HTTP body ends properly, without the closing events.
    EndEarly,
    /// Nothing more is sent, until the client hangs up.
    Stall,
    /// That delta is sent for ever, as fast as the client reads.
    Endless,
}

/// The answer to one request. Strings, blocks and lists of blocks convert into it.
#[derive(Clone, Debug, Default)]
pub struct Response {
    pub(crate) blocks: Vec<Block>,
    pub(crate) failure: Option<Failure>,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) fault: Option<Fault>,
    pub(crate) delay: Duration,
    pub(crate) unsigned: bool,
    pub(crate) refusal: bool,
    pub(crate) split: bool,
}

impl Response {
    /// A reply. On Messages and Responses it opens with signed thinking or encrypted reasoning, unless it is empty.
    pub fn new(blocks: impl IntoIterator<Item = Block>) -> Self {
        Self { blocks: blocks.into_iter().collect(), ..Self::default() }
    }

    /// An HTTP error with the provider's body for that status.
    pub fn status(status: u16) -> Self {
        Self::error(status, format!("scripted failure {status}"))
    }

    /// Like [`status`](Self::status), with this message.
    pub fn error(status: u16, message: impl Into<String>) -> Self {
        assert!((400..600).contains(&status), "{status} is not an HTTP error status");
        Self::failing(Failure::Status(status, message.into()))
    }

    /// The 429 that must not be retried.
    pub fn out_of_credit() -> Self {
        Self::failing(Failure::OutOfCredit)
    }

    /// The provider's error for a prompt of `tokens` in a context of `limit`.
    pub fn too_long(tokens: u64, limit: u64) -> Self {
        Self::failing(Failure::TooLong { tokens, limit })
    }

    /// A reply that the provider's safety filter stopped.
    pub fn refusal() -> Self {
        Self { refusal: true, ..Self::default() }
    }

    fn failing(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    /// Adds `retry-after` to an HTTP error.
    pub fn retry_after(self, seconds: u64) -> Self {
        self.header("retry-after", seconds.to_string())
    }

    /// Adds a header, such as `retry-after-ms` or `x-should-retry`, to an HTTP error.
    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Breaks the stream.
    pub fn fault(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }

    /// Begins the response at once and takes this long over the rest, as a model would.
    pub fn taking(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Leaves out the thinking block.
    pub fn without_thinking(self) -> Self {
        Self { unsigned: true, ..self }
    }

    /// Sends each byte as its own HTTP chunk, which splits lines and UTF-8 sequences.
    pub fn byte_by_byte(self) -> Self {
        Self { split: true, ..self }
    }
}

impl From<&str> for Response {
    fn from(reply: &str) -> Self {
        text(reply).into()
    }
}

impl From<String> for Response {
    fn from(reply: String) -> Self {
        text(reply).into()
    }
}

impl From<Block> for Response {
    fn from(block: Block) -> Self {
        Self::new([block])
    }
}

impl<const N: usize> From<[Block; N]> for Response {
    fn from(blocks: [Block; N]) -> Self {
        Self::new(blocks)
    }
}

impl From<Vec<Block>> for Response {
    fn from(blocks: Vec<Block>) -> Self {
        Self::new(blocks)
    }
}
