//! Turns what a stream delivered into a reply that is safe to run and to send back.

use kumi_core::Usage;
use serde_json::{Map, Value};

use crate::reply::{is_blank, is_call, list, parse_input, text};
use crate::{MalformedInput, ModelInfo, Reply, Stop, WireFormat};

/// A reply as it was streamed. Its blocks are objects; a call's input may be any text.
pub(crate) struct Draft {
    pub(crate) blocks: Vec<Value>,
    pub(super) stop: Stop,
}

impl Draft {
    pub(crate) fn into_reply(
        self,
        format: WireFormat,
        model: &ModelInfo,
        usage: Usage,
        max_tokens: u32,
    ) -> Reply {
        let Self { mut blocks, mut stop } = self;
        // llama.cpp reports a response as completed even when the limit ended it.
        if format == WireFormat::Responses
            && stop == Stop::Done
            && usage.output_tokens == u64::from(max_tokens)
        {
            stop = Stop::CutOff;
        }
        if matches!(stop, Stop::Refusal { .. }) {
            blocks.retain(|block| !is_call(block));
            blocks
                .iter_mut()
                .filter_map(Value::as_object_mut)
                .for_each(|it| drop(it.shift_remove("tool_calls")));
        }
        let ends_in_call =
            blocks.last().is_some_and(|it| is_call(it) || it.get("tool_calls").is_some());
        blocks.retain(|block| !is_void(block));
        // Servers reject thinking that nothing follows, and a cut leaves it without its signature.
        while stop != Stop::Pause && blocks.pop_if(|block| is_thinking(block)).is_some() {}

        let model = Some(format!("{}/{}", model.provider, model.id));
        let mut reply =
            Reply { stop, usage, format, model, blocks, malformed: Vec::new(), detached: false };
        repair_calls(&mut reply, ends_in_call);
        reply
    }
}

/// Gives each call an input that can be sent back, and notes those that must not run.
fn repair_calls(reply: &mut Reply, ends_in_call: bool) {
    let format = reply.format;
    let (_, key) = format.call_keys();
    // Some servers complete the JSON of a call that was cut, so even one that parses cannot be trusted.
    let last_is_cut = ends_in_call && reply.stop == Stop::CutOff;
    let calls = reply.calls_mut();
    let count = calls.len();
    let mut malformed = Vec::new();
    for (position, call) in calls.into_iter().enumerate() {
        let call = if format == WireFormat::Chat { &mut call["function"] } else { call };
        if text(&call["name"]).is_empty() {
            call["name"] = "unnamed".into();
        }
        let cut = last_is_cut && position + 1 == count;
        let input = match if cut { Err(MalformedInput::CutOff) } else { parse_input(&call[key]) } {
            Ok(_)
                if format != WireFormat::Messages
                    && text(&call[key]).trim_start().starts_with('{') =>
            {
                continue;
            }
            Ok(input) => input,
            Err(fault) => {
                malformed.push((position, fault));
                Map::new().into()
            }
        };
        call[key] = if format == WireFormat::Messages { input } else { input.to_string().into() };
    }
    reply.malformed = malformed;
    // Servers are careless about the reason, so the calls decide.
    if matches!(reply.stop, Stop::Done | Stop::ToolUse) {
        reply.stop = if count == 0 { Stop::Done } else { Stop::ToolUse };
    }
}

/// Whether a block says nothing, so that a server would reject it.
fn is_void(block: &Value) -> bool {
    let content = &block["content"];
    match text(&block["type"]) {
        "text" => is_blank(text(&block["text"])),
        "message" => {
            list(content).iter().all(|it| is_blank(text(&it["text"])) && it["type"] != "refusal")
        }
        // With nothing but an id, it refers to a response that was not stored.
        "reasoning" => block["encrypted_content"].is_null() && list(content).is_empty(),
        "" if block["role"] == "assistant" => {
            is_blank(text(content)) && block.get("tool_calls").is_none()
        }
        _ => false,
    }
}

fn is_thinking(block: &Value) -> bool {
    matches!(text(&block["type"]), "thinking" | "redacted_thinking" | "reasoning")
}
