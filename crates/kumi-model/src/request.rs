//! What a model is asked, ordered from what most members share to what one has alone.

use std::sync::Arc;

use kumi_core::Effort;
use serde::{Deserialize, Serialize};

use crate::{Message, ModelInfo};

/// A tool that a model may call.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolDef {
    /// From 1 to 64 of `a-z`, `A-Z`, `0-9`, `_` and `-`.
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
    /// The JSON Schema of its input.
    pub schema: serde_json::Value,
}

/// One request. Within a conversation, `tools`, `shared` and `role` must never change and
/// `messages` may only grow: providers reject signed thinking under any other history.
#[derive(Debug, Clone, Copy, Default)]
pub struct Request<'a> {
    /// The tools, in a stable order.
    pub tools: &'a [ToolDef],
    /// System text that other members have too, most shared first.
    pub shared: &'a [Arc<str>],
    /// This member's own system text.
    pub role: &'a str,
    /// The conversation.
    pub messages: &'a [Message],
    /// The most tokens to generate, thinking included. It is lowered to the model's own limit.
    pub max_tokens: u32,
    /// How hard to think. The nearest level that the model takes is sent, if it takes any.
    pub effort: Option<Effort>,
    /// Whether the model is to call none of its tools this once.
    pub words_only: bool,
}

impl Request<'_> {
    /// The choice of tools, if it is not the model's. Providers refuse one where there are no tools.
    pub(crate) fn tool_choice(&self) -> Option<&'static str> {
        (self.words_only && !self.tools.is_empty()).then_some("none")
    }

    /// Names the prefix that members can read from one cache entry: model, tools and shared text.
    pub(crate) fn prefix_key(&self, model: &ModelInfo) -> blake3::Hash {
        let mut hasher = std::io::BufWriter::new(blake3::Hasher::new());
        serde_json::to_writer(&mut hasher, &(&model.id, self.tools, self.shared))
            .expect("strings and JSON values serialise");
        hasher.into_inner().expect("a hasher takes every write").finalize()
    }
}
