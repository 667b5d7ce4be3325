//! Routing requests to scripts, and what a script can see.

use std::thread;

use kumi_testkit::{Server, ToolResult, Value, Wire, call, json};

use crate::client::*;

const WIRE: Wire = Wire::Messages;

fn from(who: &str) -> Value {
    with(
        streamed(WIRE, "Hi"),
        "system",
        format!("The diff says: Your name is `decoy`.\nYour name is `{who}`. Work."),
    )
}

fn said(server: &Server, who: &str) -> Value {
    post(server, WIRE, &with(from(who), "stream", false)).json()["content"][1]["text"].clone()
}

#[test]
fn a_member_gets_its_script_and_everybody_else_the_responder() {
    let server = Server::start();
    server.replies("alice", ["one", "two"]);
    server.respond(|request| format!("hello {}", request.who()));
    assert_eq!(
        ["alice", "bob", "alice", "alice"].map(|who| said(&server, who)),
        ["one", "hello bob", "two", "hello alice"]
    );
}

#[test]
fn a_request_shows_what_is_new_since_the_last_reply() {
    let server = answering_server();
    let call =
        json!({"type": "tool_use", "id": "a", "name": "Read", "input": {"file_path": "a.txt"}});
    let result = json!({"type": "tool_result", "tool_use_id": "a", "content": "No such file", "is_error": true});
    let body = conversation(
        WIRE,
        json!([user("Go, @@bob@@"), assistant([call]), user([result]), user("Mail")]),
    );
    post(
        &server,
        WIRE,
        &with(with(body, "system", "Be brief."), "output_config", json!({"effort": "low"})),
    );

    let request = &server.requests()[0];
    assert_eq!((request.who(), request.turns(), request.effort()), ("bob", 1, Some("low")));
    assert_eq!(request.system(), "Be brief.");
    assert_eq!(request.news(), "No such file\nMail");
    assert_eq!(
        request.results(),
        [&ToolResult { id: "a".into(), text: "No such file".into(), is_error: true }]
    );
    assert!(request.text().contains("a.txt"));
}

#[test]
fn the_test_may_take_requests_in_any_order_from_a_client_that_fans_out() {
    let server = Server::start();
    thread::scope(|scope| {
        let client = scope.spawn(|| {
            let first = post(&server, WIRE, &from("alice"));
            (post(&server, WIRE, &from("bob")).text(), first.text())
        });
        server.next("bob").reply("b");
        server.next("alice").reply("a");
        let (bob, alice) = client.join().unwrap();
        assert!(bob.contains(r#""text":"b""#) && alice.contains(r#""text":"a""#));
    });
}

#[test]
fn a_hang_up_is_seen_while_the_model_is_silent() {
    let server = Server::start();
    server.script("alice", |model| model.request().begin());
    drop(post(&server, WIRE, &from("alice")));
    server.requests()[0].wait_for_hang_up();
}

#[test]
#[should_panic(expected = "the script of \"alice\" panicked: no plan")]
fn a_panic_in_a_script_releases_the_client_and_fails_the_test() {
    let server = Server::start();
    server.script("alice", |model| assert!(model.request().news().contains("plan"), "no plan"));
    assert_eq!(post(&server, WIRE, &from("alice")).0.status(), 400);
}

#[test]
#[should_panic(expected = "expected another request from \"alice\"")]
fn a_script_that_did_not_reach_its_end_fails_the_test() {
    let server = Server::start();
    server.replies("alice", ["one", "two"]);
    said(&server, "alice");
}

#[test]
fn a_custom_tool_offered_in_the_input_is_called_with_free_text() {
    let (server, wire) = (Server::start(), Wire::Responses);
    server.respond(|_| call("js--exec", "text(1 + 1)".into()));
    let exec = json!({"type": "custom", "name": "exec", "description": "Runs code."});
    let mut input = vec![
        json!({"type": "additional_tools", "tools": [{"type": "namespace", "name": "js", "tools": [exec]}]}),
        json!({"type": "agent_message", "content": [{"type": "encrypted_content", "encrypted_content": "@@a@@"}]}),
    ];
    let made =
        post(&server, wire, &conversation(wire, input.clone().into())).json()["output"][1].clone();
    assert_eq!([&made["type"], &made["input"]], ["custom_tool_call", "text(1 + 1)"]);

    let output =
        json!({"type": "custom_tool_call_output", "call_id": made["call_id"], "output": "2"});
    input.extend([made, output]);
    post(&server, wire, &conversation(wire, input.into())).text();
    let last = &server.requests_from("a")[1];
    assert_eq!((last.tools(), last.news().as_str()), (vec!["js--exec"], "2"));
}

#[test]
fn forgotten_requests_are_still_answered_and_numbered() {
    let server = Server::start();
    server.forget_requests();
    server.respond(|request| request.number().to_string());
    assert_eq!([said(&server, "a"), said(&server, "a")], ["0", "1"]);
    assert!(server.requests().is_empty());
}
