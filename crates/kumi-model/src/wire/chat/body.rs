//! The body of a Chat Completions request, with only the fields that the server is sure to know.

use std::borrow::Cow;

use kumi_core::Effort;
use serde::Serialize;
use serde_json::Value;

use crate::wire::turns::{Piece, Turn};
use crate::wire::{DataUrl, Displayed, Entry, Outgoing};

#[derive(Serialize)]
pub(in crate::wire) struct Body<'a> {
    model: &'a str,
    #[serde(flatten)]
    dialect: Dialect,
    stream: bool,
    stream_options: StreamOptions,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<Effort>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<&'static str>,
    messages: Vec<Entry<'a, Message<'a>>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Dialect {
    OpenAi { max_completion_tokens: u32, prompt_cache_key: String },
    Compatible { max_tokens: u32 },
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Signature<'a>,
}

#[derive(Serialize)]
struct Signature<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: String,
    },
    User {
        content: Content<'a>,
    },
    Assistant {
        content: Option<&'a str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: Cow<'a, str>,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: ImageUrl<'a> },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: Displayed<DataUrl<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Invocation<'a>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: Displayed<&'a Value>,
}

impl<'a> Body<'a> {
    pub(in crate::wire) fn new(outgoing: &'a Outgoing<'a>, turns: &'a [Turn<'a>]) -> Self {
        let request = outgoing.request;
        let tools = request.tools.iter().map(|tool| Tool {
            function: Signature {
                name: &tool.name,
                description: &tool.description,
                parameters: &tool.schema,
            },
        });
        let system = outgoing.system_text().map(|content| Entry::Made(Message::System { content }));
        Self {
            model: outgoing.id,
            dialect: if outgoing.to_openai {
                Dialect::OpenAi {
                    max_completion_tokens: request.max_tokens,
                    prompt_cache_key: outgoing.cache_key(),
                }
            } else {
                Dialect::Compatible { max_tokens: request.max_tokens }
            },
            stream: true,
            stream_options: StreamOptions { include_usage: true },
            reasoning_effort: request.effort,
            tools: tools.collect(),
            tool_choice: request.tool_choice(),
            messages: system.into_iter().chain(turns.iter().flat_map(messages)).collect(),
        }
    }
}

fn messages<'a>(turn: &'a Turn<'a>) -> Vec<Entry<'a, Message<'a>>> {
    match turn {
        Turn::User { results, rest } => {
            // A tool's message holds only text, so its pictures go into the user's.
            let pictures =
                results.iter().flat_map(|it| &it.content).filter(|piece| piece.is_image());
            let rest: Vec<_> = pictures.chain(rest).copied().collect();
            let rest = (!rest.is_empty()).then(|| Message::User { content: content(&rest) });
            let results = results.iter().map(|it| Message::Tool {
                tool_call_id: &it.id,
                content: Piece::join(&it.content),
            });
            results.chain(rest).map(Entry::Made).collect()
        }
        Turn::Native(messages) => messages.iter().map(Entry::Replayed).collect(),
        Turn::Translated { text, calls } => {
            let calls = calls.iter().map(|call| Call {
                id: &call.id,
                function: Invocation { name: &call.name, arguments: Displayed(&call.input) },
            });
            vec![Entry::Made(Message::Assistant {
                content: text.as_deref(),
                tool_calls: calls.collect(),
            })]
        }
    }
}

fn content<'a>(pieces: &[Piece<'a>]) -> Content<'a> {
    if !pieces.iter().any(Piece::is_image) {
        return Content::Text(Piece::join(pieces));
    }
    let parts = pieces.iter().map(|piece| match *piece {
        Piece::Text(text) => Part::Text { text },
        Piece::Image(image) => {
            Part::ImageUrl { image_url: ImageUrl { url: Displayed(DataUrl(image)) } }
        }
    });
    Content::Parts(parts.collect())
}
