//! Tokens and prompt caches.

use std::thread;

use kumi_testkit::{Server, Usage, Value, Wire, call, json, text};

use crate::client::*;

fn billed(server: &Server, wire: Wire, body: &Value) -> Usage {
    post(server, wire, body).text();
    server.requests().last().expect("a request").usage()
}

/// A request whose first `tokens` tokens are system text with a breakpoint.
fn sharing(tokens: usize, question_text: &str) -> Value {
    let system = "x".repeat(tokens * 4 - 2);
    with(streamed(Wire::Messages, question_text), "system", [breakpoint(&system)])
}

#[test]
fn a_prefix_is_written_once_and_then_read_by_the_same_model() {
    let server = answering_server();
    let bill = |body| billed(&server, Wire::Messages, &body);
    assert_eq!(
        bill(sharing(600, "Hi")),
        Usage { input: 1, cache_write: 600, cache_read: 0, output: 2 }
    );
    assert_eq!(
        bill(sharing(600, "Yo")),
        Usage { input: 1, cache_write: 0, cache_read: 600, output: 2 }
    );
    assert_eq!(bill(with(sharing(600, "Hi"), "model", "claude-opus-5-6")).cache_write, 600);
    assert_eq!(server.usage(), Usage { input: 3, cache_write: 1200, cache_read: 600, output: 6 });
}

#[test]
fn a_clients_attribution_line_is_no_part_of_the_prefix() {
    let server = answering_server();
    let reads = ["one", "two"].map(|version| {
        let (mut body, line) =
            (sharing(600, "Hi"), format!("x-anthropic-billing-header: {version}"));
        body["system"].as_array_mut().unwrap().insert(0, json!({"type": "text", "text": line}));
        billed(&server, Wire::Messages, &body).cache_read
    });
    assert_eq!(reads, [0, 600]);
}

#[test]
fn a_short_prefix_is_not_cached() {
    let usage = billed(&answering_server(), Wire::Messages, &sharing(511, "Hi"));
    assert_eq!((usage.input, usage.cache_write), (512, 0));
}

#[test]
fn a_breakpoint_looks_back_twenty_positions() {
    let wire = Wire::Messages;
    let opening = "word".repeat(600);
    for (between, hits) in [(18, true), (19, false)] {
        let server = answering_server();
        billed(&server, wire, &conversation(wire, json!([user([breakpoint(&opening)])])));
        let mut messages = vec![user(opening.as_str())];
        messages.extend(vec![user("And"); between]);
        messages.push(user([breakpoint("So?")]));
        assert_eq!(
            billed(&server, wire, &conversation(wire, messages.into())).cache_read > 0,
            hits
        );
    }
}

#[test]
fn a_prefix_is_readable_only_once_its_writers_response_has_begun() {
    let server = Server::start();
    server.reserve("first");
    server.respond(|_| "Done.");
    thread::scope(|scope| {
        let send = |who: &str| post(&server, Wire::Messages, &sharing(600, &format!("@@{who}@@")));
        let first = scope.spawn(move || send("first"));
        let writer = server.next("first");
        send("too-soon").text();
        assert_eq!(server.requests_from("too-soon")[0].usage().cache_read, 0);
        writer.reply("Done.");
        first.join().unwrap().text();
    });
}

#[test]
fn beginning_a_response_is_enough_to_share_its_prefix() {
    let server = Server::start();
    server.script("first", |model| model.request().begin());
    server.respond(|_| "Done.");
    let _unfinished = post(&server, Wire::Messages, &sharing(600, "@@first@@"));
    assert_eq!(billed(&server, Wire::Messages, &sharing(600, "Hi")).cache_read, 600);
}

#[test]
fn openai_caches_prefixes_by_itself_in_steps_of_128_from_1024() {
    for wire in [Wire::Responses, Wire::Chat] {
        for (shared, read) in [(1000, 0), (1200, 1152)] {
            let server = answering_server();
            let ask = |ending: &str| question(wire, &("word".repeat(shared) + &ending.repeat(200)));
            assert_eq!(billed(&server, wire, &ask("this")).cache_read, 0);
            assert_eq!(billed(&server, wire, &ask("that")).cache_read, read);
        }
    }
}

#[test]
fn a_reply_is_cut_at_max_tokens() {
    let server = Server::start();
    server.respond(|_| [text("é".repeat(1000)), call("Read", json!({}))]);
    let reply = post(&server, Wire::Chat, &question(Wire::Chat, "Hi")).json();
    assert_eq!(reply["choices"][0]["finish_reason"], "length");
    assert_eq!(
        reply["choices"][0]["message"],
        json!({"role": "assistant", "content": "é".repeat(200), "tool_calls": null})
    );
    assert_eq!(server.usage().output, 100);
}
