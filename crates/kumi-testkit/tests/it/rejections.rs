//! What the real services refuse, the server refuses.

use kumi_testkit::{Server, Value, Wire, json};

use crate::client::*;

#[track_caller]
fn assert_rejected(server: &Server, wire: Wire, body: &Value, reason: &str) {
    let reply = post(server, wire, body);
    assert_eq!(reply.0.status(), 400, "{wire:?} accepted {body}");
    let message = reply.json()["error"]["message"].clone();
    assert_eq!(message, server.rejections().last().expect("a rejection").message);
    assert!(message.to_string().contains(reason), "{wire:?}: {message}");
}

#[track_caller]
fn assert_accepted(server: &Server, wire: Wire, body: &Value) {
    let reply = post(server, wire, body);
    assert_eq!(reply.0.status(), 200, "{}", reply.text());
}

fn called(wire: Wire, id: &str) -> Value {
    let function = json!({"name": "Read", "arguments": "{}"});
    match wire {
        Wire::Messages => {
            assistant([json!({"type": "tool_use", "id": id, "name": "Read", "input": {}})])
        }
        Wire::Responses => with(with(function, "type", "function_call"), "call_id", id),
        Wire::Chat => {
            json!({"role": "assistant", "tool_calls": [{"type": "function", "id": id, "function": function}]})
        }
    }
}

fn result(wire: Wire, id: &str) -> Value {
    match wire {
        Wire::Messages => {
            user([json!({"type": "tool_result", "tool_use_id": id, "content": "ok"})])
        }
        Wire::Responses => json!({"type": "function_call_output", "call_id": id, "output": "ok"}),
        Wire::Chat => json!({"role": "tool", "tool_call_id": id, "content": "ok"}),
    }
}

fn tool(wire: Wire, name: &str, schema: Value) -> Value {
    match wire {
        Wire::Messages => json!({"name": name, "input_schema": schema}),
        Wire::Responses => json!({"type": "function", "name": name, "parameters": schema}),
        Wire::Chat => json!({"type": "function", "function": {"name": name, "parameters": schema}}),
    }
}

#[test]
fn a_wrong_key_is_refused_and_only_a_local_server_needs_none() {
    let server = answering_server();
    let statuses = |key| {
        Wire::ALL.map(|wire| post_with_key(&server, wire, &question(wire, "Hi"), key).0.status())
    };
    assert_eq!(statuses(Some("sk-wrong")), [401, 401, 401]);
    assert_eq!(statuses(None), [401, 401, 200]);
    assert_eq!(server.rejections().len(), 5);
}

#[test]
fn each_call_needs_one_result_at_the_start_of_the_next_turn() {
    let server = answering_server();
    for wire in Wire::ALL {
        let (hi, call, done) = (user("Hi"), called(wire, "a"), result(wire, "a"));
        assert_accepted(&server, wire, &conversation(wire, json!([hi, call, done, hi])));
        for (messages, reason) in [
            (json!([hi, call, hi]), "without results"),
            (json!([hi, call, hi, done]), "without results"),
            (json!([hi, call, called(wire, "b"), done]), "without results"),
            (json!([hi, done]), "no open call"),
            (json!([hi, call, done, done]), "no open call"),
            (json!([hi, call, done, call, done]), "must be unique"),
            (json!([hi, called(wire, "a.b"), result(wire, "a.b")]), "should match pattern"),
            (json!([hi, assistant("Well,")]), "must end with a user message"),
            (json!([hi, assistant(json!([])), hi]), "non-empty content"),
        ] {
            assert_rejected(&server, wire, &conversation(wire, messages), reason);
        }
    }
}

#[test]
fn tools_need_good_names_and_schemas() {
    let server = answering_server();
    let object = json!({"type": "object"});
    for wire in Wire::ALL {
        let good = tool(wire, "Read", object.clone());
        let offering = |tools| with(question(wire, "Hi"), "tools", tools);
        assert_accepted(&server, wire, &offering(json!([good])));
        for (bad, reason) in [
            (tool(wire, "mcp.read", object.clone()), "should match pattern"),
            (tool(wire, &"x".repeat(65), object.clone()), "should match pattern"),
            (good.clone(), "must be unique"),
            (tool(wire, "Ls", json!({"type": "string"})), "must have type"),
            (tool(wire, "Ls", json!({"type": "object", "oneOf": []})), "top level"),
            (
                tool(wire, "Ls", json!({"type": "object", "properties": {"n": {"type": "int"}}})),
                "unknown type",
            ),
        ] {
            assert_rejected(&server, wire, &offering(json!([good, bad])), reason);
        }
    }
}

#[test]
fn blank_text_and_unknown_fields_are_refused() {
    let server = answering_server();
    assert_rejected(&server, Wire::Messages, &question(Wire::Messages, " \n"), "non-whitespace");
    assert_rejected(
        &server,
        Wire::Messages,
        &with(question(Wire::Messages, "Hi"), "temperature", 0),
        "Extra inputs",
    );
    for wire in Wire::ALL {
        assert_rejected(
            &server,
            wire,
            &with(question(wire, "Hi"), "colour", "red"),
            "Extra inputs",
        );
    }
}

#[test]
fn breakpoints_are_limited_in_number_order_and_place() {
    let (server, wire) = (answering_server(), Wire::Messages);
    let marked = |count| conversation(wire, json!([user(vec![breakpoint("Hi"); count])]));
    let ephemeral = json!({"type": "ephemeral"});
    assert_accepted(&server, wire, &marked(4));
    assert_rejected(&server, wire, &marked(5), "maximum of 4");

    let hour = with(breakpoint("Hi"), "cache_control", with(ephemeral.clone(), "ttl", "1h"));
    assert_rejected(
        &server,
        wire,
        &conversation(wire, json!([user([breakpoint("Hi"), hour])])),
        "1h",
    );

    let thought =
        json!({"type": "thinking", "thinking": "", "signature": "", "cache_control": ephemeral});
    assert_rejected(
        &server,
        wire,
        &conversation(wire, json!([assistant([thought]), user("Hi")])),
        "cache_control",
    );
    for wire in [Wire::Responses, Wire::Chat] {
        assert_rejected(
            &server,
            wire,
            &conversation(wire, json!([user([breakpoint("Hi")])])),
            "cache_control",
        );
    }
}

#[test]
fn signed_thinking_freezes_all_that_came_before_it() {
    let (server, wire) = (answering_server(), Wire::Messages);
    let said = post(&server, wire, &question(wire, "Hi")).json()["content"].clone();
    let after = |opening: Value, said: &Value| {
        conversation(wire, json!([opening, assistant(said.clone()), user("More")]))
    };
    let faithful = after(user("Hi"), &said);
    assert_accepted(&server, wire, &faithful);
    assert_accepted(&server, wire, &after(user([breakpoint("Hi")]), &said));

    for edited in [
        after(user("Hello"), &said),
        with(faithful.clone(), "system", "Today is Monday."),
        with(faithful, "tools", [tool(wire, "Late", json!({"type": "object"}))]),
    ] {
        assert_rejected(&server, wire, &edited, "bound to a different conversation");
    }
    let reworded = json!([with(said[0].clone(), "thinking", "Other thoughts"), said[1]]);
    assert_rejected(&server, wire, &after(user("Hi"), &reworded), "Invalid `signature`");
}

#[test]
fn reasoning_is_replayed_whole_and_with_its_following_item() {
    let (server, wire) = (answering_server(), Wire::Responses);
    let output = post(&server, wire, &question(wire, "Hi")).json()["output"].clone();
    let (hi, reasoning, message) = (user("Hi"), &output[0], &output[1]);
    assert_accepted(&server, wire, &conversation(wire, json!([hi, reasoning, message, hi])));
    assert_rejected(
        &server,
        wire,
        &conversation(wire, json!([hi, reasoning, hi])),
        "following item",
    );
    let partial = with(reasoning.clone(), "encrypted_content", "gAAAAA");
    assert_rejected(
        &server,
        wire,
        &conversation(wire, json!([hi, partial, message, hi])),
        "could not be verified",
    );
}

#[test]
fn prompts_and_replies_have_size_limits() {
    let server = answering_server();
    server.set_context_limit(100);
    for (wire, reason) in
        Wire::ALL.into_iter().zip(["prompt is too long", "context window", "context size"])
    {
        assert_accepted(&server, wire, &question(wire, &"word".repeat(99)));
        assert_rejected(&server, wire, &question(wire, &"word".repeat(100)), reason);
    }
    server.set_output_limit(99);
    for wire in Wire::ALL {
        assert_rejected(&server, wire, &question(wire, "Hi"), "100 > 99");
    }
}

#[test]
#[should_panic(expected = "a request was rejected")]
fn a_rejection_that_the_test_did_not_ask_about_fails_it() {
    post(&answering_server(), Wire::Messages, &question(Wire::Messages, ""));
}
