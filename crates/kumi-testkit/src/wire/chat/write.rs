//! Writes a Chat Completions reply.

use serde_json::{Value, json};

use crate::Request;
use crate::answer::{Answer, Stop, deltas};
use crate::response::Kind;
use crate::wire::Event;

fn envelope(request: &Request, object: &str, choices: &[Value]) -> Value {
    json!({
        "id": format!("chatcmpl-{:020}", request.number()), "object": object, "created": 0, "model": request.model(),
        "choices": choices,
    })
}

fn chunk(request: &Request, delta: &Value, finish_reason: Option<&str>) -> Event {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    Event::data(envelope(request, "chat.completion.chunk", &[choice]))
}

fn with_usage(mut envelope: Value, answer: &Answer) -> Value {
    let usage = answer.usage;
    envelope["usage"] = json!({
        "prompt_tokens": usage.prompt(), "prompt_tokens_details": {"cached_tokens": usage.cache_read},
        "completion_tokens": usage.output, "total_tokens": usage.prompt() + usage.output,
    });
    envelope
}

fn finish_reason(stop: Stop) -> &'static str {
    match stop {
        Stop::Finished => "stop",
        Stop::Calls => "tool_calls",
        Stop::MaxTokens => "length",
        Stop::Refusal => "content_filter",
    }
}

fn tool_call(answer: &Answer, index: usize, name: &str, arguments: &str) -> Value {
    json!({"id": answer.id("call", index), "type": "function", "function": {"name": name, "arguments": arguments}})
}

pub(crate) fn opening(request: &Request) -> Event {
    chunk(request, &json!({"role": "assistant", "content": null}), None)
}

pub(crate) fn events(answer: &Answer) -> Vec<Event> {
    let request = answer.request;
    let (mut events, mut calls) = (Vec::new(), 0);
    for (index, block) in answer.blocks.iter().enumerate() {
        if let Kind::Call(name) = &block.kind {
            let mut call = tool_call(answer, index, name, "");
            call["index"] = json!(calls);
            events.push(chunk(request, &json!({"tool_calls": [call]}), None));
            calls += 1;
        }
        for piece in deltas(&block.body) {
            let delta = match block.kind {
                Kind::Thinking => json!({"reasoning_content": piece}),
                Kind::Text => json!({"content": piece}),
                Kind::Call(_) => {
                    json!({"tool_calls": [{"index": calls - 1, "function": {"arguments": piece}}]})
                }
            };
            events.push(chunk(request, &delta, None).delta());
        }
    }
    events.push(chunk(request, &json!({}), Some(finish_reason(answer.stop))));
    if request.ask().stream_usage {
        events
            .push(Event::data(with_usage(envelope(request, "chat.completion.chunk", &[]), answer)));
    }
    events.push(Event::data("[DONE]"));
    events
}

pub(crate) fn whole(answer: &Answer) -> Value {
    let (mut text, mut calls) = (None::<String>, Vec::new());
    for (index, block) in answer.blocks.iter().enumerate() {
        match &block.kind {
            Kind::Thinking => {}
            Kind::Text => text.get_or_insert_default().push_str(&block.body),
            Kind::Call(name) => calls.push(tool_call(answer, index, name, &block.body)),
        }
    }
    let message = json!({"role": "assistant", "content": text, "tool_calls": (!calls.is_empty()).then_some(calls)});
    let choice =
        json!({"index": 0, "message": message, "finish_reason": finish_reason(answer.stop)});
    with_usage(envelope(answer.request, "chat.completion", &[choice]), answer)
}
