//! Event sequences that the scripted server does not produce: other servers' quirks, and broken streams.

use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::WireFormat::{Chat, Messages, Responses};
use crate::{Content, MalformedInput, Message, Part, Reply, Stop};

fn model() -> ModelInfo {
    ModelInfo { cache_breakpoints: true, ..ModelInfo::new("test", "model") }
}

fn assemble(format: WireFormat, events: impl IntoIterator<Item = Value>) -> Reply {
    let mut assembler = assembler(format);
    for event in events {
        assembler.push(event, &mut |_| {}).unwrap();
    }
    let usage = assembler.usage();
    assembler.finish().into_reply(format, &model(), usage, 100)
}

fn body(format: WireFormat, messages: &[Message], to_openai: bool) -> Value {
    let shared: [Arc<str>; 3] = ["base".into(), "brief".into(), "".into()];
    let request =
        Request { shared: &shared, role: "role", messages, max_tokens: 100, ..Request::default() };
    let outgoing =
        Outgoing { model: &model(), id: "model", request: &request, images: true, to_openai };
    serde_json::from_slice(&encode(format, &outgoing)).unwrap()
}

fn inputs(reply: &Reply) -> Vec<Result<Value, MalformedInput>> {
    reply.calls().into_iter().map(|call| call.input).collect()
}

fn start(index: u64, block: Value) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

fn delta(index: u64, delta: Value) -> Value {
    json!({"type": "content_block_delta", "index": index, "delta": delta})
}

fn stop(reason: &str) -> Value {
    json!({"type": "message_delta", "delta": {"stop_reason": reason}})
}

fn chunk(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn item(item: Value) -> Value {
    json!({"type": "response.output_item.done", "item": item})
}

#[test]
fn messages_keeps_only_the_last_signature_of_a_block() {
    let sign = |signature| delta(0, json!({"type": "signature_delta", "signature": signature}));
    let thinking = start(0, json!({"type": "thinking", "thinking": "", "signature": ""}));
    let text = start(1, json!({"type": "text", "text": "Yes"}));
    let reply = assemble(Messages, [thinking, sign("first"), sign("last"), text]);
    assert_eq!(reply.blocks[0]["signature"], "last");
}

#[test]
fn messages_keeps_unknown_blocks_and_overwrites_usage() {
    let unknown = json!({"type": "novel", "data": [1]});
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 7, "output_tokens": 1});
    let reply = assemble(
        Messages,
        [
            json!({"type": "message_start", "message": {"usage": usage}}),
            json!({"type": "novel_event"}),
            start(0, unknown.clone()),
            start(1, json!({"type": "text", "text": " "})),
            start(2, json!({"type": "tool_use", "id": "a", "name": "List"})),
            json!({"type": "message_delta", "delta": {}, "usage": {"input_tokens": null, "output_tokens": 9}}),
        ],
    );
    assert_eq!(
        reply.blocks,
        [unknown, json!({"type": "tool_use", "id": "a", "name": "List", "input": {}})]
    );
    assert_eq!((reply.usage.prompt_tokens(), reply.usage.output_tokens), (12, 9));
    assert_eq!(reply.stop, Stop::ToolUse);
}

#[test]
fn a_cut_call_does_not_run_even_if_the_server_completed_its_json() {
    let call = |id| json!({"type": "tool_use", "id": id, "name": "Write"});
    let input = |json| json!({"type": "input_json_delta", "partial_json": json});
    let events = [
        start(0, call("a")),
        delta(0, input(r#"{"n":1}"#)),
        start(1, call("b")),
        delta(1, input("{}")),
    ];
    let reply = assemble(Messages, events.into_iter().chain([stop("max_tokens")]));
    assert_eq!(inputs(&reply), [Ok(json!({"n": 1})), Err(MalformedInput::CutOff)]);
}

#[test]
fn a_refusal_holds_no_calls() {
    let call = start(0, json!({"type": "tool_use", "id": "a", "name": "Bash"}));
    let reply = assemble(Messages, [call, stop("refusal")]);
    assert!(matches!(reply.stop, Stop::Refusal { .. }) && reply.calls().is_empty());
}

#[test]
fn a_reply_that_failed_its_schema_is_void() {
    assert!(assembler(Messages).push(stop("schema_enforcement_failed"), &mut |_| {}).is_err());
}

#[test]
fn responses_notices_a_cut_that_llama_cpp_calls_complete() {
    let usage = json!({"input_tokens": 50, "input_tokens_details": {"cached_tokens": 30}, "output_tokens": 100});
    let reply = assemble(
        Responses,
        [
            item(
                json!({"type": "function_call", "call_id": "a", "name": "Write", "arguments": "{"}),
            ),
            json!({"type": "response.completed", "response": {"status": "completed", "usage": usage}}),
        ],
    );
    assert_eq!((&reply.stop, inputs(&reply)), (&Stop::CutOff, vec![Err(MalformedInput::CutOff)]));
    assert_eq!(reply.blocks[0]["arguments"], "{}");
    assert_eq!((reply.usage.input_tokens, reply.usage.cache_read_input_tokens), (20, 30));
}

#[test]
fn responses_replays_reasoning_and_phase_unaltered() {
    let text = json!([{"type": "output_text", "text": "Hi"}]);
    let items = [
        json!({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "sealed"}),
        json!({"type": "message", "role": "assistant", "phase": "commentary", "content": text}),
    ];
    let reply = assemble(Responses, items.clone().map(item));
    assert_eq!(body(Responses, &[Message::Assistant(reply)], false)["input"], json!(items));
}

#[test]
fn chat_separates_calls_whatever_their_indexes_and_ids() {
    let function = |n: u64| json!({"name": "Read", "arguments": json!({"n": n}).to_string()});
    let styles: [fn(u64, Value) -> Value; 4] = [
        |n, function| json!({"index": 0, "id": format!("id{n}"), "function": function}),
        |n, function| json!({"id": format!("id{n}"), "function": function}),
        |_, function| json!({"function": function}),
        |n, _| json!({"index": n, "id": "same", "function": {"name": "Read", "arguments": {"n": n}}}),
    ];
    for style in styles {
        let mut reply =
            assemble(Chat, [1, 2].map(|n| chunk(json!({"tool_calls": [style(n, function(n))]}))));
        reply.make_ids_unique(&[]);
        let calls = reply.calls();
        assert_eq!(inputs(&reply), [Ok(json!({"n": 1})), Ok(json!({"n": 2}))]);
        assert!(!calls[0].id.is_empty() && calls[0].id != calls[1].id);
        assert_eq!(reply.stop, Stop::ToolUse);
    }
}

#[test]
fn chat_joins_interleaved_calls() {
    let piece = |index, json| {
        chunk(
            json!({"tool_calls": [{"index": index, "function": {"name": "Read", "arguments": json}}]}),
        )
    };
    let reply = assemble(
        Chat,
        [piece(0, r#"{"a":"#), piece(1, r#"{"b":"#), piece(0, "{}}"), piece(1, "2}")],
    );
    assert_eq!(inputs(&reply), [Ok(json!({"a": {}})), Ok(json!({"b": 2}))]);
}

#[test]
fn chat_echoes_reasoning_and_signatures() {
    let extra = json!({"google": {"thought_signature": "signed"}});
    let call = json!({"id": "a", "type": "function", "function": {"name": "Read", "arguments": "{}"}, "extra_content": extra});
    let think = |text| {
        chunk(
            json!({"reasoning_content": text, "reasoning_details": [{"type": "reasoning.text", "text": text}]}),
        )
    };
    let usage =
        json!({"choices": [], "usage": {"prompt_tokens": 10, "prompt_cache_hit_tokens": 4}});
    let reply = assemble(
        Chat,
        [think("Let me"), think(" see"), chunk(json!({"tool_calls": [call]})), usage],
    );
    assert_eq!(reply.usage.cache_read_input_tokens, 4);
    assert_eq!(
        body(Chat, &[Message::Assistant(reply)], false)["messages"][1],
        json!({
            "role": "assistant", "content": null, "reasoning_content": "Let me see",
            "reasoning_details": [{"type": "reasoning.text", "text": "Let me see"}], "tool_calls": [call],
        })
    );
}

#[test]
fn an_id_that_another_format_forbids_is_replaced_in_both_call_and_result() {
    let id = "functions.Read:0";
    let reply =
        assemble(Chat, [chunk(json!({"tool_calls": [{"id": id, "function": {"name": "Read"}}]}))]);
    let result = Part::ToolResult {
        id: id.into(),
        content: vec![Content::Text("ok".into())],
        is_error: false,
    };
    let history = [Message::Assistant(reply), Message::User(vec![result])];
    assert_eq!(body(Chat, &history, false)["messages"][2]["tool_call_id"], id);
    let sent = &body(Messages, &history, false)["messages"];
    assert_ne!(sent[0]["content"][0]["id"], id);
    assert_eq!(sent[0]["content"][0]["id"], sent[1]["content"][0]["tool_use_id"]);
}

#[test]
fn only_openai_itself_gets_its_newer_fields() {
    let marked = json!([
        {"type": "input_text", "text": "base"},
        {"type": "input_text", "text": "brief", "prompt_cache_breakpoint": {"mode": "explicit"}},
        {"type": "input_text", "text": "role"},
    ]);
    assert_eq!(body(Responses, &[], true)["input"][0]["content"], marked);
    assert_eq!(body(Responses, &[], true).get("instructions"), None);
    assert_eq!(body(Responses, &[], false)["instructions"], "base\n\nbrief\n\nrole");
    assert_eq!(body(Chat, &[], true)["max_completion_tokens"], 100);
    assert_eq!(body(Chat, &[], false)["max_tokens"], 100);
    assert_eq!(body(Chat, &[], false).get("prompt_cache_key"), None);
}

#[test]
fn events_of_the_wrong_shape_do_not_panic() {
    let kinds = [
        "content_block_start",
        "content_block_delta",
        "message_delta",
        "response.output_item.done",
        "response.completed",
    ];
    let keys = [
        "type",
        "delta",
        "content_block",
        "item",
        "choices",
        "tool_calls",
        "function",
        "reasoning_details",
        "content",
        "response",
        "output",
    ];
    fn junk(rng: &mut fastrand::Rng, keys: &[&str], depth: u8) -> Value {
        match rng.u8(..if depth == 0 { 3 } else { 7 }) {
            0 => Value::Null,
            1 => rng.choice(["tool_use", "function_call", "message", "{"]).into(),
            2 => 1.into(),
            3 => json!([junk(rng, keys, depth - 1)]),
            _ => (0..4).map(|_| (*rng.choice(keys).unwrap(), junk(rng, keys, depth - 1))).collect(),
        }
    }
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        for format in [Messages, Responses, Chat] {
            let mut assembler = assembler(format);
            for kind in kinds {
                let part = junk(&mut rng, &keys, 3);
                let event = json!({"type": kind, "content_block": part, "delta": part, "item": part, "response": part, "choices": [{"delta": part}]});
                let _ = assembler.push(event, &mut |_| {});
            }
            let mut reply = assembler.finish().into_reply(format, &model(), Usage::default(), 100);
            reply.make_ids_unique(&[]);
            assert!(reply.calls().iter().all(|call| !call.id.is_empty()), "seed {seed}");
        }
    }
}
