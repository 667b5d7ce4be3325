//! Writes a Messages reply.

use serde_json::{Value, json};

use crate::answer::{Answer, Stop, deltas};
use crate::response::Kind;
use crate::wire::Event;
use crate::{Request, seal};

fn message(request: &Request, content: &[Value], stop_reason: Option<&str>, output: u64) -> Value {
    let quote = request.quote();
    json!({
        "id": format!("msg_{:020}", request.number()), "type": "message", "role": "assistant", "model": request.model(),
        "content": content, "stop_reason": stop_reason, "stop_sequence": null,
        "usage": {
            "input_tokens": quote.usage.input,
            "cache_creation_input_tokens": quote.usage.cache_write,
            "cache_read_input_tokens": quote.usage.cache_read,
            "cache_creation": {
                "ephemeral_5m_input_tokens": quote.usage.cache_write - quote.hour_write,
                "ephemeral_1h_input_tokens": quote.hour_write,
            },
            "output_tokens": output,
        },
    })
}

fn stop_reason(stop: Stop) -> &'static str {
    match stop {
        Stop::Finished => "end_turn",
        Stop::Calls => "tool_use",
        Stop::MaxTokens => "max_tokens",
        Stop::Refusal => "refusal",
    }
}

fn signature(request: &Request, thinking: &str) -> String {
    seal::sign(request.model(), request.ask().prompt.digest(), thinking)
}

pub(crate) fn opening(request: &Request) -> Event {
    Event::named(&json!({"type": "message_start", "message": message(request, &[], None, 1)}))
}

pub(crate) fn events(answer: &Answer) -> Vec<Event> {
    let mut events = vec![Event::named(&json!({"type": "ping"}))];
    for (index, block) in answer.blocks.iter().enumerate() {
        let (start, kind, field) = match &block.kind {
            Kind::Thinking => (
                json!({"type": "thinking", "thinking": "", "signature": ""}),
                "thinking_delta",
                "thinking",
            ),
            Kind::Text => (json!({"type": "text", "text": ""}), "text_delta", "text"),
            Kind::Call(name) => (
                json!({"type": "tool_use", "id": answer.id("toolu", index), "name": name, "input": {}}),
                "input_json_delta",
                "partial_json",
            ),
        };
        let delta = |delta| {
            Event::named(&json!({"type": "content_block_delta", "index": index, "delta": delta}))
        };
        events.push(Event::named(
            &json!({"type": "content_block_start", "index": index, "content_block": start}),
        ));
        events.extend(
            deltas(&block.body).map(|piece| delta(json!({"type": kind, field: piece})).delta()),
        );
        if block.kind == Kind::Thinking {
            events.push(delta(json!({"type": "signature_delta", "signature": signature(answer.request, &block.body)})));
        }
        events.push(Event::named(&json!({"type": "content_block_stop", "index": index})));
    }
    let usage = answer.usage;
    events.push(Event::named(&json!({
        "type": "message_delta",
        "delta": {"stop_reason": stop_reason(answer.stop), "stop_sequence": null},
        "usage": {
            "input_tokens": usage.input, "cache_creation_input_tokens": usage.cache_write,
            "cache_read_input_tokens": usage.cache_read, "output_tokens": usage.output,
        },
    })));
    events.push(Event::named(&json!({"type": "message_stop"})));
    events
}

pub(crate) fn whole(answer: &Answer) -> Value {
    let content = answer.blocks.iter().enumerate().map(|(index, block)| match &block.kind {
        Kind::Thinking => {
            json!({"type": "thinking", "thinking": block.body, "signature": signature(answer.request, &block.body)})
        }
        Kind::Text => json!({"type": "text", "text": block.body}),
        Kind::Call(name) => {
            let input = serde_json::from_str(&block.body).unwrap_or_else(|_| json!({}));
            json!({"type": "tool_use", "id": answer.id("toolu", index), "name": name, "input": input})
        }
    });
    message(
        answer.request,
        &content.collect::<Vec<_>>(),
        Some(stop_reason(answer.stop)),
        answer.usage.output,
    )
}
