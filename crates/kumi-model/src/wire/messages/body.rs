//! The body of a Messages request, with its cache breakpoints.
//!
//! Of the four that are allowed, two mark the shared system text: its first segment, which every
//! member with these tools has, and its end. One marks the end of the conversation, to write it.
//! One marks where the previous request ended, to read that: the server looks back only twenty
//! blocks from a breakpoint, and one turn can add more.

use kumi_core::Effort;
use serde::Serialize;
use serde_json::Value;

use crate::wire::turns::{Piece, Turn};
use crate::wire::{Entry, Outgoing};

#[derive(Serialize)]
pub(in crate::wire) struct Body<'a> {
    model: &'a str,
    max_tokens: u32,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Thinking>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Marked<Tool<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<ToolChoice>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Marked<Block<'a>>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "adaptive")]
struct Thinking {
    display: &'static str,
}

#[derive(Serialize)]
struct ToolChoice {
    r#type: &'static str,
}

#[derive(Serialize)]
struct OutputConfig {
    effort: Effort,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Entry<'a, Marked<Block<'a>>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: ImageSource<'a>,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a Value,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: Vec<Block<'a>>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct ImageSource<'a> {
    media_type: &'a str,
    data: &'a str,
}

/// Something that can carry a breakpoint.
#[derive(Serialize)]
struct Marked<T> {
    #[serde(flatten)]
    item: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Breakpoint>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
struct Breakpoint {}

impl<'a> Body<'a> {
    pub(in crate::wire) fn new(outgoing: &'a Outgoing<'a>, turns: &'a [Turn<'a>]) -> Self {
        let request = outgoing.request;
        let tools = request.tools.iter().map(|tool| {
            Marked::new(Tool {
                name: &tool.name,
                description: &tool.description,
                input_schema: &tool.schema,
            })
        });
        let mut tools: Vec<_> = tools.collect();
        let mut system: Vec<_> =
            outgoing.shared().map(|text| Marked::new(Block::Text { text })).collect();
        mark(system.first_mut());
        mark(system.last_mut());
        mark(tools.last_mut().filter(|_| system.is_empty()));
        system.extend(outgoing.role().map(|text| Marked::new(Block::Text { text })));

        let mut messages: Vec<_> = turns.iter().map(Message::new).collect();
        for message in messages.iter_mut().rev().filter(|message| message.role == "user").take(2) {
            if let Some(Entry::Made(block)) = message.content.last_mut() {
                mark(Some(block));
            }
        }

        Self {
            model: outgoing.id,
            max_tokens: request.max_tokens,
            stream: true,
            // Left to their default, new models think unseen, even in their remarks between calls.
            thinking: outgoing
                .model
                .adaptive_thinking
                .then_some(Thinking { display: "summarized" }),
            output_config: request.effort.map(|effort| OutputConfig { effort }),
            tools,
            tool_choice: request.tool_choice().map(|r#type| ToolChoice { r#type }),
            system,
            messages,
        }
    }
}

impl<'a> Message<'a> {
    fn new(turn: &'a Turn<'a>) -> Self {
        let made = |block| Entry::Made(Marked::new(block));
        match turn {
            Turn::User { results, rest } => {
                let results = results.iter().map(|result| Block::ToolResult {
                    tool_use_id: &result.id,
                    content: result.content.iter().map(Block::new).collect(),
                    is_error: result.is_error,
                });
                Self {
                    role: "user",
                    content: results.chain(rest.iter().map(Block::new)).map(made).collect(),
                }
            }
            Turn::Native(blocks) => {
                Self { role: "assistant", content: blocks.iter().map(Entry::Replayed).collect() }
            }
            Turn::Translated { text, calls } => {
                let text = text.iter().map(|text| Block::Text { text });
                let calls = calls.iter().map(|it| Block::ToolUse {
                    id: &it.id,
                    name: &it.name,
                    input: &it.input,
                });
                Self { role: "assistant", content: text.chain(calls).map(made).collect() }
            }
        }
    }
}

impl<'a> Block<'a> {
    fn new(piece: &Piece<'a>) -> Self {
        match *piece {
            Piece::Text(text) => Self::Text { text },
            Piece::Image(image) => Self::Image {
                source: ImageSource { media_type: &image.media_type, data: &image.data },
            },
        }
    }
}

impl<T> Marked<T> {
    fn new(item: T) -> Self {
        Self { item, cache_control: None }
    }
}

fn mark<T>(item: Option<&mut Marked<T>>) {
    if let Some(item) = item {
        item.cache_control = Some(Breakpoint {});
    }
}
