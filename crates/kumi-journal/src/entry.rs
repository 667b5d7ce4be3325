//! What a conversation is made of, and what viewers are told as it grows.

use std::sync::Arc;

use kumi_core::{Input, MemberName, Record, Timestamp};
use kumi_model::{Content, Reply, ToolDef};
use serde::{Deserialize, Serialize};

/// The start of a request, which members with the same tools and briefing share byte for byte.
#[derive(Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Prefix {
    /// The tools.
    pub tools: Vec<ToolDef>,
    /// The system text, most shared first.
    pub shared: Vec<Arc<str>>,
}

/// What a tool call came to.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolOutput {
    /// What the model is shown.
    pub content: Vec<Content>,
    /// Whether the call failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

impl ToolOutput {
    /// A success.
    pub fn ok(text: impl Into<String>) -> Self {
        Self { content: vec![Content::Text(text.into())], is_error: false }
    }

    /// A failure, worded so that the model can act on it.
    pub fn error(text: impl ToString) -> Self {
        Self { content: vec![Content::Text(text.to_string())], is_error: true }
    }

    /// The content, with a mark in place of each picture.
    pub fn text(&self) -> String {
        let parts = self.content.iter().map(|content| match content {
            Content::Text(text) => text.as_str(),
            Content::Image(_) => "[image]",
        });
        parts.collect::<Vec<_>>().join("\n")
    }
}

impl<E: ToString> From<Result<String, E>> for ToolOutput {
    fn from(result: Result<String, E>) -> Self {
        result.map_or_else(Self::error, Self::ok)
    }
}

/// One addition to a member's conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// A conversation begins. Its prefix and role never change.
    Opened {
        /// The [`kumi_core::Member::serial`] of the member that it belongs to.
        serial: u64,
        /// What it shares with others. The store keeps this apart, and viewers are not sent it.
        #[serde(skip)]
        prefix: Arc<Prefix>,
        /// The member's own system text.
        role: String,
    },
    /// What the member was told.
    Input(Vec<Input>),
    /// What its model answered.
    Reply(Reply),
    /// What one of that reply's calls came to.
    Result {
        /// The call's id.
        call: String,
        /// Its outcome.
        output: ToolOutput,
    },
}

/// An entry, with whose it is and when it was made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// When.
    pub at: Timestamp,
    /// Whose.
    pub member: MemberName,
    /// What.
    pub entry: Entry,
}

/// What one or more transactions added to the journal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    /// The team's events.
    pub records: Vec<Record>,
    /// The additions to conversations.
    pub lines: Vec<Line>,
    /// How many records and lines the journal has with these, by which a viewer that reads the file
    /// and follows the host can tell what it has seen twice.
    pub position: u64,
    /// A new charter, as JSON.
    #[serde(skip)]
    pub(crate) charter: Option<String>,
}

impl Commit {
    pub(crate) fn is_empty(&self) -> bool {
        self.records.is_empty() && self.lines.is_empty() && self.charter.is_none()
    }
}

/// Something that is worth watching but not keeping.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Live {
    /// More of a reply's text.
    Text(String),
    /// More of the model's thinking.
    Thinking(String),
    /// The text and thinking of this reply so far are void.
    Discarded,
}

/// What a viewer of a running team is sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    /// This is now on disk.
    Commit(Arc<Commit>),
    /// A member's reply is arriving.
    Live(MemberName, Live),
}
