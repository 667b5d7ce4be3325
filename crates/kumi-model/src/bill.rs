//! Keeps count of what an attempt costs, so that it is reported however the attempt ends.

use kumi_core::Usage;
use serde_json::Value;

use crate::{Progress, Request, TokenEstimate};

/// The bill of one attempt. Unless it is settled, dropping it reports [`Progress::Wasted`].
pub(crate) struct Bill<'a> {
    request: &'a Request<'a>,
    progress: &'a (dyn Fn(Progress) + Sync),
    running: bool,
    reported: Usage,
    streamed_bytes: usize,
}

impl<'a> Bill<'a> {
    pub(crate) fn new(request: &'a Request<'a>, progress: &'a (dyn Fn(Progress) + Sync)) -> Self {
        Self { request, progress, running: false, reported: Usage::default(), streamed_bytes: 0 }
    }

    /// Notes an event. From the first one on, the provider charges for the prompt.
    pub(crate) fn start(&mut self) {
        if !std::mem::replace(&mut self.running, true) {
            (self.progress)(Progress::Started);
        }
    }

    /// Counts a piece of output and reports it.
    pub(crate) fn pass_on(&mut self, delta: Delta<'_>) {
        let (Delta::Text(piece) | Delta::Thinking(piece) | Delta::Input(piece)) = delta;
        self.streamed_bytes += piece.len();
        match delta {
            _ if piece.is_empty() => {}
            Delta::Text(_) => (self.progress)(Progress::Text(piece.to_owned())),
            Delta::Thinking(_) => (self.progress)(Progress::Thinking(piece.to_owned())),
            Delta::Input(_) => {}
        }
    }

    /// Takes the provider's latest counts.
    pub(crate) fn reported(&mut self, usage: Usage) {
        self.reported = usage;
    }

    /// The usage of a complete reply: the provider's counts, or an estimate if it gave none.
    pub(crate) fn settle(mut self, blocks: &[Value]) -> Usage {
        self.running = false;
        if self.reported.prompt_tokens() > 0 {
            return self.reported;
        }
        if self.streamed_bytes == 0 {
            self.streamed_bytes = blocks.iter().map(|block| block.to_string().len()).sum();
        }
        self.estimate()
    }

    fn estimate(&self) -> Usage {
        let mut usage = self.reported;
        if usage.prompt_tokens() == 0 {
            usage.input_tokens = self.request.estimate_tokens().typical;
        }
        let streamed = TokenEstimate::of_bytes(self.streamed_bytes).typical;
        usage.output_tokens = usage.output_tokens.max(streamed.min(self.request.max_tokens.into()));
        usage
    }
}

impl Drop for Bill<'_> {
    fn drop(&mut self) {
        if self.running && !std::thread::panicking() {
            (self.progress)(Progress::Wasted(self.estimate()));
        }
    }
}

/// A piece of a reply, as it streams.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Delta<'a> {
    Text(&'a str),
    Thinking(&'a str),
    /// A piece of a call's input.
    Input(&'a str),
}
