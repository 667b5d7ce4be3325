//! The body of a Responses request. Nothing is stored at the provider, so each has the whole history.

use std::borrow::Cow;

use kumi_core::Effort;
use serde::Serialize;
use serde_json::Value;

use crate::wire::turns::{Piece, Turn};
use crate::wire::{DataUrl, Displayed, Entry, Outgoing};

/// OpenAI rejects a lower limit on output.
const FEWEST_TOKENS: u32 = 16;

#[derive(Serialize)]
pub(in crate::wire) struct Body<'a> {
    model: &'a str,
    max_output_tokens: u32,
    stream: bool,
    store: bool,
    prompt_cache_key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<[&'static str; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Reasoning>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<String>,
    input: Vec<Entry<'a, Item<'a>>>,
}

#[derive(Serialize)]
struct Reasoning {
    effort: Effort,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    /// Always false: strict schemas can have no optional fields.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message { role: &'static str, content: Content<'a> },
    FunctionCall { call_id: &'a str, name: &'a str, arguments: Displayed<&'a Value> },
    FunctionCallOutput { call_id: &'a str, output: Content<'a> },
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
    InputText {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        prompt_cache_breakpoint: Option<Breakpoint>,
    },
    InputImage {
        image_url: Displayed<DataUrl<'a>>,
        detail: &'static str,
    },
}

#[derive(Serialize)]
#[serde(tag = "mode", rename = "explicit")]
struct Breakpoint {}

impl<'a> Body<'a> {
    pub(in crate::wire) fn new(outgoing: &'a Outgoing<'a>, turns: &'a [Turn<'a>]) -> Self {
        let request = outgoing.request;
        let tools = request.tools.iter().map(|tool| Tool {
            name: &tool.name,
            description: &tool.description,
            parameters: &tool.schema,
            strict: false,
        });
        let reasons = !outgoing.model.efforts.is_empty();
        let marked = marked_system(outgoing);
        Self {
            model: outgoing.id,
            max_output_tokens: request.max_tokens.max(FEWEST_TOKENS),
            stream: true,
            store: false,
            prompt_cache_key: outgoing.cache_key(),
            include: reasons.then_some(["reasoning.encrypted_content"]),
            reasoning: request.effort.map(|effort| Reasoning { effort }),
            tools: tools.collect(),
            tool_choice: request.tool_choice(),
            instructions: marked.is_none().then(|| outgoing.system_text()).flatten(),
            input: marked
                .map(Entry::Made)
                .into_iter()
                .chain(turns.iter().flat_map(items))
                .collect(),
        }
    }
}

/// The system text as a message with a breakpoint after the shared part, which `instructions` cannot
/// carry. OpenAI itself marks only the end of a prompt, and no other member's prompt ends there.
fn marked_system<'a>(outgoing: &'a Outgoing<'a>) -> Option<Item<'a>> {
    if !(outgoing.to_openai && outgoing.model.cache_breakpoints) {
        return None;
    }
    let last_shared = outgoing.shared().count().checked_sub(1)?;
    let parts = outgoing.shared().chain(outgoing.role()).enumerate().map(|(position, text)| {
        Part::InputText {
            text,
            prompt_cache_breakpoint: (position == last_shared).then_some(Breakpoint {}),
        }
    });
    Some(Item::Message { role: "developer", content: Content::Parts(parts.collect()) })
}

fn items<'a>(turn: &'a Turn<'a>) -> Vec<Entry<'a, Item<'a>>> {
    match turn {
        Turn::User { results, rest } => {
            let results = results.iter().map(|result| {
                let output = if result.content.iter().any(Piece::is_image) {
                    parts(&result.content)
                } else {
                    Content::Text(Piece::join(&result.content))
                };
                Item::FunctionCallOutput { call_id: &result.id, output }
            });
            let rest =
                (!rest.is_empty()).then(|| Item::Message { role: "user", content: parts(rest) });
            results.chain(rest).map(Entry::Made).collect()
        }
        Turn::Native(items) => items.iter().map(Entry::Replayed).collect(),
        Turn::Translated { text, calls } => {
            let text = text.iter().map(|text| Item::Message {
                role: "assistant",
                content: Content::Text(text.into()),
            });
            let calls = calls.iter().map(|call| Item::FunctionCall {
                call_id: &call.id,
                name: &call.name,
                arguments: Displayed(&call.input),
            });
            text.chain(calls).map(Entry::Made).collect()
        }
    }
}

fn parts<'a>(pieces: &[Piece<'a>]) -> Content<'a> {
    let parts = pieces.iter().map(|piece| match *piece {
        Piece::Text(text) => Part::InputText { text, prompt_cache_breakpoint: None },
        Piece::Image(image) => {
            Part::InputImage { image_url: Displayed(DataUrl(image)), detail: "auto" }
        }
    });
    Content::Parts(parts.collect())
}
