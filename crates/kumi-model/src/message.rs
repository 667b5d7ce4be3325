//! A conversation, in the form that the journal stores.

use serde::{Deserialize, Serialize};

use crate::Reply;

/// One entry of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// What the model is told. Adjacent ones are sent as one turn, tool results first.
    User(Vec<Part>),
    /// What the model answered. Each of its calls needs a result before the next request.
    Assistant(Reply),
}

/// A piece of a user message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Text.
    Text(String),
    /// A picture.
    Image(Image),
    /// The answer to a tool call.
    ToolResult {
        /// The id of the call.
        id: String,
        /// What the tool returned.
        content: Vec<Content>,
        /// Whether the call failed.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
}

/// A piece of a tool's result.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Text.
    Text(String),
    /// A picture.
    Image(Image),
}

/// A picture.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Image {
    /// `image/png`, `image/jpeg`, `image/gif` or `image/webp`.
    pub media_type: String,
    /// The file's bytes, in standard base64.
    pub data: String,
}
