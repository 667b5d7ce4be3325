//! A scripted reply as the model would have produced it: signed, given ids, and cut at `max_tokens`.

use crate::limits::{BYTES_PER_TOKEN, tokens};
use crate::response::{Block, Kind};
use crate::{Request, Response, Usage, Wire, thinking};

/// Enough to make a client join deltas, and few enough to keep benchmarks about the client.
const DELTAS_PER_BLOCK: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    Finished,
    Calls,
    MaxTokens,
    Refusal,
}

pub(crate) struct Answer<'a> {
    pub(crate) request: &'a Request,
    pub(crate) blocks: Vec<Block>,
    pub(crate) stop: Stop,
    pub(crate) usage: Usage,
}

impl<'a> Answer<'a> {
    pub(crate) fn new(request: &'a Request, response: &Response) -> Self {
        let mut script: Vec<_> = response
            .blocks
            .iter()
            .filter(|b| !b.body.is_empty() || b.kind != Kind::Text)
            .cloned()
            .collect();
        if request.wire() != Wire::Chat
            && !response.unsigned
            && script.first().is_some_and(|b| b.kind != Kind::Thinking)
        {
            script.insert(0, thinking(""));
        }
        let mut stop = match script.iter().any(|block| matches!(block.kind, Kind::Call(_))) {
            _ if response.refusal => Stop::Refusal,
            true => Stop::Calls,
            false => Stop::Finished,
        };

        let allowed = request.max_tokens().unwrap_or(u64::MAX);
        let (mut blocks, mut output) = (Vec::new(), 0);
        for mut block in script {
            let (cost, left) = (tokens(block.body.len()), allowed - output);
            output += cost.min(left);
            if cost > left {
                block
                    .body
                    .truncate(block.body.floor_char_boundary(left as usize * BYTES_PER_TOKEN));
                blocks.extend((left > 0).then_some(block));
                stop = Stop::MaxTokens;
                break;
            }
            blocks.push(block);
        }
        Self { request, blocks, stop, usage: Usage { output, ..request.quote().usage } }
    }

    /// The id of the block at `index`, unique on this server.
    pub(crate) fn id(&self, prefix: &str, index: usize) -> String {
        format!("{prefix}_{:016}x{index:03}", self.request.number())
    }
}

/// Splits a block's body into the pieces that are streamed.
pub(crate) fn deltas(mut body: &str) -> impl Iterator<Item = &str> {
    let size = body.len().div_ceil(DELTAS_PER_BLOCK);
    std::iter::from_fn(move || {
        let (piece, rest) = body.split_at(body.ceil_char_boundary(size));
        body = rest;
        (!piece.is_empty()).then_some(piece)
    })
}
