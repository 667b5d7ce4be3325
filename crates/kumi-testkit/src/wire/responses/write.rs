//! Writes a Responses reply.

use serde_json::{Value, json};

use crate::answer::{Answer, Stop, deltas};
use crate::response::Kind;
use crate::wire::Event;
use crate::{Request, seal};

fn response(request: &Request) -> Value {
    json!({
        "id": format!("resp_{:020}", request.number()), "object": "response", "created_at": 0, "model": request.model(),
        "status": "in_progress", "output": [], "error": null, "incomplete_details": null, "usage": null,
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
    })
}

fn output_text(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

fn summary_text(text: &str) -> Value {
    json!({"type": "summary_text", "text": text})
}

/// The input of a call to a custom tool, which a script gives as a JSON string.
fn free_text(body: &str) -> Option<String> {
    serde_json::from_str(body).ok()
}

/// An output item as it is first announced. As with the real service, that copy's reasoning is not fit to replay.
fn added(answer: &Answer, index: usize) -> Value {
    match &answer.blocks[index].kind {
        Kind::Thinking => {
            json!({"type": "reasoning", "id": answer.id("rs", index), "summary": [], "encrypted_content": "gAAAAA"})
        }
        Kind::Text => json!({
            "type": "message", "id": answer.id("msg", index), "role": "assistant", "status": "in_progress",
            "phase": if answer.stop == Stop::Calls { "commentary" } else { "final_answer" }, "content": [],
        }),
        Kind::Call(name) => {
            let (kind, field) = match free_text(&answer.blocks[index].body) {
                Some(_) => ("custom_tool_call", "input"),
                None => ("function_call", "arguments"),
            };
            let mut item = json!({
                "type": kind, "id": answer.id("fc", index), "call_id": answer.id("call", index),
                "name": name, field: "", "status": "in_progress",
            });
            if let Some((namespace, name)) = name.split_once(super::read::NAMESPACE_END) {
                (item["namespace"], item["name"]) = (namespace.into(), name.into());
            }
            item
        }
    }
}

fn done(answer: &Answer, index: usize) -> Value {
    let (block, mut item) = (&answer.blocks[index], added(answer, index));
    match block.kind {
        Kind::Thinking => {
            item["encrypted_content"] = seal::encrypt(&answer.id("rs", index)).into();
            item["summary"] =
                (!block.body.is_empty()).then(|| summary_text(&block.body)).into_iter().collect();
            return item;
        }
        Kind::Text => item["content"] = json!([output_text(&block.body)]),
        Kind::Call(_) => match free_text(&block.body) {
            Some(input) => item["input"] = input.into(),
            None => item["arguments"] = block.body.as_str().into(),
        },
    }
    let is_cut = answer.stop == Stop::MaxTokens && index + 1 == answer.blocks.len();
    item["status"] = if is_cut { "incomplete" } else { "completed" }.into();
    item
}

/// The events between an item's announcement and its end, without the fields that they all have.
fn progress(kind: &Kind, body: &str) -> Vec<Value> {
    let pieces = deltas(body);
    let mut events = Vec::new();
    match kind {
        Kind::Thinking if body.is_empty() => {}
        Kind::Thinking => {
            let event =
                |kind, field: &str, value| json!({"type": kind, "summary_index": 0, field: value});
            events.push(event("response.reasoning_summary_part.added", "part", summary_text("")));
            events.extend(pieces.map(|piece| {
                event("response.reasoning_summary_text.delta", "delta", piece.into())
            }));
            events.push(event("response.reasoning_summary_text.done", "text", body.into()));
            events.push(event("response.reasoning_summary_part.done", "part", summary_text(body)));
        }
        Kind::Text => {
            let part =
                |kind, text| json!({"type": kind, "content_index": 0, "part": output_text(text)});
            let text = |kind, field: &str, text| json!({"type": kind, "content_index": 0, field: text, "logprobs": []});
            events.push(part("response.content_part.added", ""));
            events.extend(pieces.map(|piece| text("response.output_text.delta", "delta", piece)));
            events.push(text("response.output_text.done", "text", body));
            events.push(part("response.content_part.done", body));
        }
        Kind::Call(_) if free_text(body).is_some() => {}
        Kind::Call(name) => {
            events.extend(pieces.map(
                |piece| json!({"type": "response.function_call_arguments.delta", "delta": piece}),
            ));
            events.push(json!({"type": "response.function_call_arguments.done", "name": name, "arguments": body}));
        }
    }
    events
}

pub(crate) fn opening(request: &Request) -> Event {
    Event::named(
        &json!({"type": "response.created", "sequence_number": 0, "response": response(request)}),
    )
}

pub(crate) fn events(answer: &Answer) -> Vec<Event> {
    let mut events =
        vec![json!({"type": "response.in_progress", "response": response(answer.request)})];
    for (index, block) in answer.blocks.iter().enumerate() {
        let item = added(answer, index);
        events.push(
            json!({"type": "response.output_item.added", "output_index": index, "item": item}),
        );
        for mut event in progress(&block.kind, &block.body) {
            event["item_id"] = item["id"].clone();
            event["output_index"] = index.into();
            events.push(event);
        }
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": done(answer, index)}));
    }
    let kind = if incomplete_reason(answer.stop).is_some() {
        "response.incomplete"
    } else {
        "response.completed"
    };
    events.push(json!({"type": kind, "response": whole(answer)}));

    let numbered = events.into_iter().zip(1..).map(|(mut event, number)| {
        event["sequence_number"] = json!(number);
        Event { is_delta: event.get("delta").is_some(), ..Event::named(&event) }
    });
    numbered.collect()
}

fn incomplete_reason(stop: Stop) -> Option<&'static str> {
    match stop {
        Stop::Finished | Stop::Calls => None,
        Stop::MaxTokens => Some("max_output_tokens"),
        Stop::Refusal => Some("content_filter"),
    }
}

pub(crate) fn whole(answer: &Answer) -> Value {
    let (mut response, usage, reason) =
        (response(answer.request), answer.usage, incomplete_reason(answer.stop));
    response["status"] = if reason.is_some() { "incomplete" } else { "completed" }.into();
    response["incomplete_details"] = reason.map(|reason| json!({"reason": reason})).into();
    response["output"] = (0..answer.blocks.len()).map(|index| done(answer, index)).collect();
    response["usage"] = json!({
        "input_tokens": usage.prompt(),
        "input_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.prompt() + usage.output,
    });
    response
}
