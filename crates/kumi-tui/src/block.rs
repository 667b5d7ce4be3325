//! The pieces that conversations, the timeline and pages are made of.

use kumi_client::Tone;
use kumi_core::{Actor, Timestamp};
use regex::Regex;

/// One thing to read.
#[derive(Debug, Clone)]
pub(crate) enum Block {
    /// The user's words, which the member may not have read yet.
    User {
        text: String,
        queued: bool,
    },
    /// A member's words, as Markdown.
    Reply(String),
    /// A model's thinking, while it streams.
    Thinking(String),
    Call(Call),
    /// Mail as its recipient got it.
    Message {
        from: Actor,
        text: String,
    },
    /// What Kumi told a member.
    Told(String),
    /// An event.
    Notice {
        tone: Tone,
        text: String,
    },
    /// An entry of the timeline.
    Post {
        at: Timestamp,
        from: Option<Actor>,
        heading: String,
        tone: Tone,
        body: String,
    },
    Markdown(String),
    Text(String),
    Diff(String),
}

/// A tool call and, once it is there, its result.
#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) tool: String,
    pub(crate) input: serde_json::Value,
    pub(crate) output: Option<String>,
    pub(crate) failed: bool,
}

impl Block {
    pub(crate) fn contains(&self, pattern: &Regex) -> bool {
        match self {
            Self::Call(Call { tool, input, output, .. }) => {
                let fields = input.as_object().into_iter().flat_map(|fields| fields.values());
                let mut texts = fields.filter_map(|field| field.as_str()).chain(output.as_deref());
                pattern.is_match(tool) || texts.any(|text| pattern.is_match(text))
            }
            Self::Post { heading, body, .. } => pattern.is_match(heading) || pattern.is_match(body),
            Self::User { text, .. }
            | Self::Reply(text)
            | Self::Message { text, .. }
            | Self::Notice { text, .. }
            | Self::Thinking(text)
            | Self::Told(text)
            | Self::Markdown(text)
            | Self::Text(text)
            | Self::Diff(text) => pattern.is_match(text),
        }
    }

    /// Whether it is a line of activity, which sits close to others of its kind.
    pub(crate) fn is_activity(&self) -> bool {
        matches!(self, Self::Call(_) | Self::Told(_) | Self::Notice { .. } | Self::Post { .. })
    }
}

/// A list of blocks, each with a number that changes when it does.
#[derive(Debug, Default)]
pub(crate) struct Blocks {
    entries: Vec<(u64, Block)>,
    revisions: u64,
}

impl Blocks {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn get(&self, index: usize) -> &Block {
        &self.entries[index].1
    }

    pub(crate) fn revision(&self, index: usize) -> u64 {
        self.entries[index].0
    }

    pub(crate) fn push(&mut self, block: Block) {
        self.insert(self.len(), block);
    }

    pub(crate) fn insert(&mut self, index: usize, block: Block) {
        self.revisions += 1;
        self.entries.insert(index, (self.revisions, block));
    }

    pub(crate) fn remove(&mut self, range: std::ops::Range<usize>) {
        self.entries.drain(range);
    }

    pub(crate) fn edit(&mut self, index: usize) -> &mut Block {
        self.revisions += 1;
        let (revision, block) = &mut self.entries[index];
        *revision = self.revisions;
        block
    }
}

impl FromIterator<Block> for Blocks {
    fn from_iter<I: IntoIterator<Item = Block>>(blocks: I) -> Self {
        let mut list = Self::default();
        blocks.into_iter().for_each(|block| list.push(block));
        list
    }
}
