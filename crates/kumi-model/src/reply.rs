//! A model's answer: the provider's own blocks, kept for replay, and one view of them for all formats.

use std::collections::{BTreeMap, HashSet};

use kumi_core::Usage;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Message, ModelInfo};

/// The protocol that a provider speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WireFormat {
    /// Anthropic Messages.
    Messages,
    /// OpenAI Responses.
    Responses,
    /// OpenAI Chat Completions, which most other servers speak too.
    Chat,
}

/// Why a reply ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The model ended its turn.
    Done,
    /// The model waits for the results of its calls.
    ToolUse,
    /// The output limit or the context window ended it. Any calls still need results.
    CutOff,
    /// The provider paused a long turn: append the reply and ask again.
    Pause,
    /// The model or a filter declined. A provider's refusal holds no calls.
    Refusal {
        /// The provider's name for the kind of request.
        category: Option<String>,
        /// The provider's reason.
        explanation: Option<String>,
    },
}

/// A model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolCall {
    /// Unique in the conversation.
    pub id: String,
    /// The tool's name, which need not be one that was offered.
    pub name: String,
    /// A JSON object, or why there is none.
    pub input: Result<Value, MalformedInput>,
}

/// Why a call cannot be run, in words for the model that made it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum MalformedInput {
    /// The reply ended in the middle of the call.
    #[error(
        "This call was cut off before its input ended, and did not run. \
         Send it again, split into smaller calls if it was long."
    )]
    CutOff,
    /// The input is not a JSON object.
    #[error("This call did not run: its input is not a JSON object ({0}). Send it again.")]
    Invalid(String),
}

/// A model's answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// Why it ended.
    pub stop: Stop,
    /// What it was billed.
    pub usage: Usage,
    pub(crate) format: WireFormat,
    /// The only model that may be sent `blocks` as they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) model: Option<String>,
    /// Content blocks (Messages), output items (Responses) or one message (Chat).
    pub(crate) blocks: Vec<Value>,
    /// By position among the calls. In `blocks` these have an empty input, which any server takes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) malformed: Vec<(usize, MalformedInput)>,
    /// Whether it was moved to another conversation, whose size `usage` does not tell.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) detached: bool,
}

/// A call as it lies in a reply's blocks.
pub(crate) struct CallRef<'a> {
    pub(crate) id: &'a str,
    pub(crate) name: &'a str,
    /// An object, or a string that holds one as JSON.
    pub(crate) input: &'a Value,
}

impl Reply {
    /// A reply that came from no wire, for a simulated provider.
    pub fn new(text: impl Into<String>, calls: Vec<ToolCall>, stop: Stop, usage: Usage) -> Self {
        let text = text.into();
        let mut blocks = Vec::new();
        let mut malformed = Vec::new();
        if !text.is_empty() {
            blocks.push(json!({"type": "text", "text": text}));
        }
        for (position, ToolCall { id, name, input }) in calls.into_iter().enumerate() {
            let input = input.unwrap_or_else(|fault| {
                malformed.push((position, fault));
                Map::new().into()
            });
            blocks.push(json!({"type": "tool_use", "id": id, "name": name, "input": input}));
        }
        let format = WireFormat::Messages;
        Self { stop, usage, format, model: None, blocks, malformed, detached: false }
    }

    /// What the model said, without its thinking.
    pub fn text(&self) -> String {
        self.texts().join("\n\n")
    }

    /// The tools that the model called, in order.
    pub fn calls(&self) -> Vec<ToolCall> {
        let mut malformed: BTreeMap<_, _> = self.malformed.iter().cloned().collect();
        let calls = self.call_refs().into_iter().enumerate();
        calls
            .map(|(position, call)| ToolCall {
                id: call.id.to_owned(),
                name: call.name.to_owned(),
                input: malformed.remove(&position).map_or_else(|| parse_input(call.input), Err),
            })
            .collect()
    }

    /// Makes the reply fit for a conversation other than its own, as when compaction keeps the last
    /// turns. Its thinking, which is signed for the history that came before it, is no longer sent.
    pub fn detach(&mut self) {
        self.model = None;
        self.detached = true;
    }

    /// Whether `model`, spoken to in `format`, can be sent the blocks unaltered.
    pub(crate) fn is_native(&self, format: WireFormat, model: &ModelInfo) -> bool {
        let maker = self.model.as_deref().and_then(|maker| maker.split_once('/'));
        self.format == format && maker == Some((&model.provider, &model.id))
    }

    pub(crate) fn texts(&self) -> Vec<&str> {
        let mut texts = Vec::new();
        for block in &self.blocks {
            match (self.format, block["type"].as_str()) {
                (WireFormat::Messages, Some("text")) => texts.push(&block["text"]),
                (WireFormat::Responses, Some("message")) => {
                    texts.extend(list(&block["content"]).iter().map(|part| &part["text"]));
                }
                (WireFormat::Chat, _) => texts.push(&block["content"]),
                _ => {}
            }
        }
        texts.into_iter().filter_map(Value::as_str).filter(|text| !is_blank(text)).collect()
    }

    pub(crate) fn call_refs(&self) -> Vec<CallRef<'_>> {
        let calls: Vec<&Value> = match self.format {
            WireFormat::Chat => self.blocks.iter().flat_map(|it| list(&it["tool_calls"])).collect(),
            _ => self.blocks.iter().filter(|block| is_call(block)).collect(),
        };
        let (id, input) = self.format.call_keys();
        calls
            .into_iter()
            .map(|call| {
                let function = call.get("function").unwrap_or(call);
                CallRef {
                    id: text(&call[id]),
                    name: text(&function["name"]),
                    input: &function[input],
                }
            })
            .collect()
    }

    /// The same calls as [`Self::call_refs`], to be repaired.
    pub(crate) fn calls_mut(&mut self) -> Vec<&mut Value> {
        let blocks = self.blocks.iter_mut();
        match self.format {
            WireFormat::Chat => {
                blocks.filter_map(|it| it.get_mut("tool_calls")?.as_array_mut()).flatten().collect()
            }
            _ => blocks.filter(|block| is_call(block)).collect(),
        }
    }

    /// Gives a new id to each call whose own is missing or already used in `history`.
    pub(crate) fn make_ids_unique(&mut self, history: &[Message]) {
        let earlier = history.iter().filter_map(|message| match message {
            Message::Assistant(reply) => Some(reply.call_refs()),
            Message::User(_) => None,
        });
        let mut used: HashSet<String> = earlier.flatten().map(|call| call.id.to_owned()).collect();
        let (key, _) = self.format.call_keys();
        let mut serial = used.len();
        for call in self.calls_mut() {
            let mut id = text(&call[key]).to_owned();
            while id.is_empty() || !used.insert(id.clone()) {
                serial += 1;
                id = format!("call_kumi_{serial}");
            }
            call[key] = id.into();
        }
    }
}

impl WireFormat {
    /// The keys of a call's id and of its input.
    pub(crate) fn call_keys(self) -> (&'static str, &'static str) {
        match self {
            Self::Messages => ("id", "input"),
            Self::Responses => ("call_id", "arguments"),
            Self::Chat => ("id", "arguments"),
        }
    }
}

/// Reads a call's input from an object or from JSON text. No input at all means `{}`.
pub(crate) fn parse_input(input: &Value) -> Result<Value, MalformedInput> {
    let parsed = match input {
        Value::String(json) if is_blank(json) => Value::Null,
        Value::String(json) => serde_json::from_str(json).map_err(|error| {
            if error.is_eof() {
                MalformedInput::CutOff
            } else {
                MalformedInput::Invalid(error.to_string())
            }
        })?,
        other => other.clone(),
    };
    match parsed {
        Value::Null => Ok(Map::new().into()),
        Value::Object(_) => Ok(parsed),
        _ => Err(MalformedInput::Invalid("it is JSON of another type".into())),
    }
}

pub(crate) fn is_call(block: &Value) -> bool {
    matches!(block["type"].as_str(), Some("tool_use" | "function_call"))
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

/// The string in `value`, or an empty one.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The array in `value`, or an empty one.
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
