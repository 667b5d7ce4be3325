//! A request's content in a form that does not depend on its wire format.

use std::time::Duration;

use blake3::{Hash, Hasher};
use serde_json::Value;

use crate::limits::{BYTES_PER_TOKEN, tokens};

/// What any image or document costs, whatever the length of its encoding.
const ATTACHMENT_TOKENS: usize = 1000;

/// OpenAI caches prefixes in steps of this many tokens.
pub(crate) const STEP_TOKENS: usize = 128;

/// A tool's result as the model received it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolResult {
    /// The id of the call that it answers.
    pub id: String,
    /// Its text blocks, joined by newlines.
    pub text: String,
    /// Only Messages has this flag; it is false on the other formats.
    pub is_error: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Tools and system text, ahead of the conversation.
    Preamble,
    User,
    Assistant,
}

pub(crate) enum Content {
    Tool { name: String, description: String, schema: Value },
    Text(String),
    Attachment(Hash),
    Thinking(String),
    Call { id: String, name: String, arguments: String },
    Result(ToolResult, Vec<Hash>),
}

impl Content {
    /// The bytes that stand for this content's tokens.
    fn render(&self, out: &mut Vec<u8>) {
        let mut fields = |fields: &[&str]| {
            for field in fields {
                out.extend(field.bytes().chain([0]));
            }
        };
        let attachments = match self {
            Self::Tool { name, description, schema } => {
                return fields(&[name, description, &schema.to_string()]);
            }
            Self::Text(text) => return fields(&[text]),
            Self::Thinking(text) => return fields(&["thinking", text]),
            Self::Call { id, name, arguments } => return fields(&[id, name, arguments]),
            Self::Attachment(digest) => std::slice::from_ref(digest),
            Self::Result(result, attachments) => {
                fields(&[&result.id, &result.text, if result.is_error { "error" } else { "" }]);
                attachments
            }
        };
        for digest in attachments {
            out.extend(digest.as_bytes().iter().cycle().take(ATTACHMENT_TOKENS * BYTES_PER_TOKEN));
        }
    }
}

/// One block of the prompt, and the prefix that ends with it.
pub(crate) struct Part {
    pub(crate) role: Role,
    pub(crate) content: Content,
    /// The lifetime asked for by a cache breakpoint here.
    pub(crate) breakpoint: Option<Duration>,
    pub(crate) prefix: Hash,
    pub(crate) prefix_tokens: u64,
}

/// Tools, then system text, then the conversation: the order in which providers cache.
#[derive(Default)]
pub(crate) struct Prompt {
    pub(crate) parts: Vec<Part>,
    /// The digest of the prefix at every multiple of [`STEP_TOKENS`].
    pub(crate) steps: Vec<Hash>,
    hasher: Hasher,
    bytes: usize,
}

impl Prompt {
    pub(crate) fn push(&mut self, role: Role, content: Content, breakpoint: Option<Duration>) {
        const STEP_BYTES: usize = STEP_TOKENS * BYTES_PER_TOKEN;
        let mut rendered = vec![role as u8];
        content.render(&mut rendered);
        let mut rest = rendered.as_slice();
        while !rest.is_empty() {
            let (piece, after) =
                rest.split_at(rest.len().min(STEP_BYTES - self.bytes % STEP_BYTES));
            self.hasher.update(piece);
            self.bytes += piece.len();
            if self.bytes.is_multiple_of(STEP_BYTES) {
                self.steps.push(self.digest());
            }
            rest = after;
        }
        self.parts.push(Part {
            role,
            content,
            breakpoint,
            prefix: self.digest(),
            prefix_tokens: self.tokens(),
        });
    }

    pub(crate) fn digest(&self) -> Hash {
        self.hasher.finalize()
    }

    pub(crate) fn tokens(&self) -> u64 {
        tokens(self.bytes)
    }

    /// A system message is part of the preamble until the conversation starts, and input after that.
    pub(crate) fn role_of_system_text(&self) -> Role {
        if self.parts.last().is_none_or(|part| part.role == Role::Preamble) {
            Role::Preamble
        } else {
            Role::User
        }
    }

    /// Runs of parts with one role, since providers merge adjacent messages.
    pub(crate) fn turns(&self, role: Role) -> impl Iterator<Item = &[Part]> {
        self.parts.chunk_by(|a, b| a.role == b.role).filter(move |turn| turn[0].role == role)
    }

    /// Everything since the last assistant turn.
    pub(crate) fn news(&self) -> &[Part] {
        let start =
            self.parts.iter().rposition(|part| part.role != Role::User).map_or(0, |last| last + 1);
        &self.parts[start..]
    }
}

/// The readable text of these parts, one after another on separate lines.
pub(crate) fn text_of(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match &part.content {
        Content::Text(text) | Content::Call { arguments: text, .. } => Some(text.as_str()),
        Content::Result(result, _) => Some(&result.text),
        Content::Tool { .. } | Content::Attachment(_) | Content::Thinking(_) => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

/// Everything that a request asks for.
#[derive(Default)]
pub(crate) struct Ask {
    pub(crate) model: String,
    pub(crate) prompt: Prompt,
    pub(crate) max_tokens: Option<u64>,
    pub(crate) effort: Option<String>,
    pub(crate) stream: bool,
    /// Chat Completions streams usage only on request.
    pub(crate) stream_usage: bool,
    /// Settings that must match for the conversation to be read from the cache.
    pub(crate) cache_scope: String,
}
