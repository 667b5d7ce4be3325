//! Mail is ordered, labelled and delivered exactly once, and waiting for it costs nothing.

use kumi_testkit::{Response, call, json};

use crate::support::story::*;
use crate::support::{World, assigned, complete};

const PAIR: &str = "
members: [name: a, name: b]
tasks: [{id: A, subject: First, owner: a}, {id: B, subject: Second, owner: b}]";

#[test]
fn a_misspelt_recipient_is_an_error_that_lists_the_names_and_stores_nothing() {
    let world = World::new();
    let tester = call("Agent", json!({"name": "tester"}));

    let [_, sent] = try_calls(&world, &[], [tester, send("testr", "Lost words")]);

    refused(&sent, "no member is named `testr`; the members are: team-lead, tester");
    let log = world.run(&["log", "--json"]).exits(0).stdout;
    assert_eq!(log.matches(r#""type":"mail_sent""#).count(), 1, "only the prompt is mail");
}

#[test]
fn each_of_a_thousand_reports_reaches_the_lead_once_and_before_the_news_that_follows_it() {
    let world = World::new();
    let members = Vec::from_iter((0..50).map(|n| json!({"name": format!("m{n}")})));
    let tasks = Vec::from_iter((0..1000).map(|n| json!({"id": n, "subject": "Report"})));
    world.server.respond(|request| match request.who() {
        // A lead that takes its time reads its mail in batches, which keeps this test short.
        LEAD => Response::from("Noted.").taking(std::time::Duration::from_millis(300)),
        _ => {
            let task = assigned(request);
            [send(LEAD, &format!("<body {task}>")), complete(&task, "")].into()
        }
    });

    let team = json!({"members": members, "tasks": tasks}).to_string();
    world.run_team(&team, &["Listen.", "--max-budget-usd", "1000"]).exits(0);

    let heard = world.server.requests_from(LEAD).last().unwrap().text();
    for n in 0..1000 {
        let places = Vec::from_iter(heard.match_indices(&format!("<body {n}>")).map(|it| it.0));
        assert_eq!(places.len(), 1, "report {n}");
        has(&heard[places[0]..], &format!("Task {n} is completed"));
    }
}

#[test]
fn a_busy_peer_finds_mail_in_its_very_next_request_in_order_and_under_the_senders_name() {
    let world = World::new();
    let run = world.start_team(PAIR, &[]);
    let look = || call("TaskList", json!({}));
    let b = step(&world, world.server.next("b"), look());

    let a = step(&world, world.server.next("a"), [send("b", "token-1"), send("b", "token-2")]);
    let b = step(&world, b, look());

    let first = "<message from=\"a\" id=\"1\">\ntoken-1\n</message>";
    has(b.news().split_once(first).unwrap().1, "token-2");
    let b = step(&world, b, look());
    assert_eq!(b.text().matches("token-1").count(), 1);
    a.reply(complete("A", ""));
    b.reply(complete("B", ""));
    run.wait().exits(0);
}

#[test]
fn a_message_to_everyone_reaches_all_but_its_sender() {
    let world = World::new();
    world.server.respond(|_| "Heard.");
    let (run, lead) = start_lead(&world, &[]);
    let [a, b] = ["a", "b"].map(|name| call("Agent", json!({"name": name})));

    let lead = step(&world, lead, [a, b, send("*", "Freeze the schema.")]);

    lacks(&lead.news(), "Freeze");
    conclude(&world, run, lead, 0);
    for name in ["a", "b"] {
        let requests = world.server.requests_from(name);
        assert_eq!(requests.len(), 1);
        has(&requests[0].news(), "Freeze the schema.");
    }
}

#[test]
fn the_same_job_reports_back_once_with_a_name_or_without() {
    let world = World::new();
    world.server.respond(|request| format!("{} found 42.", request.who()));
    let (run, lead) = start_lead(&world, &[]);

    let lead = step(&world, lead, [call("Agent", json!({"prompt": "Count."})), spawn("named")]);
    assert_eq!(lead.results()[0].text, "agent-1 found 42.");
    let lead = step(&world, lead, "Waiting.");

    assert_eq!(lead.text().matches("<message from=\"named\">\nnamed found 42.").count(), 1);
    assert_eq!(conclude(&world, run, lead, 0)["num_turns"], 5);
}

#[test]
fn a_reply_carries_the_id_of_the_question_that_it_answers() {
    let world = World::new();
    let run = world.start_team(PAIR, &[]);
    let b = world.server.next("b");
    let a = step(&world, world.server.next("a"), [ask("b", "Port?"), ask("b", "Host?")]);
    a.reply("Waiting.");
    let b = step(&world, b, call("TaskList", json!({})));

    let answer = call("SendMessage", json!({"to": "a", "message": "8080", "reply_to": 1}));
    let b = step(&world, b, answer);

    let a = world.server.next("a");
    has(&a.news(), "reply_to=\"1\">\n8080");
    b.reply([send("a", "localhost"), complete("B", "")]);
    eventually("b has answered", || {
        (query(&world, "tasks")[1]["status"] == "completed").then_some(())
    });
    let a = step(&world, a, call("TaskList", json!({})));
    has(&a.news(), "reply_to=\"2\">\nlocalhost");
    a.reply(complete("A", ""));
    run.wait().exits(0);
}

#[test]
fn a_member_that_waits_for_a_peer_makes_no_request_until_the_reply_comes() {
    let world = World::new();
    let run = world.start_team(PAIR, &[]);
    let mut a = world.server.next("a");
    step(&world, world.server.next("b"), ask("a", "Which port?")).reply("Waiting.");
    has(member_once(&world, "b", "waiting")["detail"].as_str().unwrap(), "reply from a");
    for n in 0..10 {
        a = step(&world, a, call("Glob", json!({"pattern": format!("*.{n}")})));
    }
    assert_eq!(world.server.requests_from("b").len(), 2);

    a.reply([send("b", "8080"), complete("A", "")]);

    let b = world.server.next("b");
    has(&b.news(), "8080");
    b.reply(complete("B", ""));
    run.wait().exits(0);
}

#[test]
fn a_waiter_is_woken_and_told_why_when_its_reply_can_never_come() {
    let world = World::new();
    world.server.respond(|request| {
        let other = if request.who() == "a" { "b" } else { "a" };
        match request.turns() {
            0 => Response::from(ask(other, "You first.")),
            _ if request.text().contains("That will not come") => finish(request).into(),
            _ if request.text().contains("is still open") => finish(request).into(),
            _ => "Waiting.".into(),
        }
    });

    world.run_team(PAIR, &[]).exits(0);

    let told = |it: &kumi_testkit::Request| it.news().contains("You were waiting for a reply from");
    assert!(world.server.requests().iter().any(told));
}

#[test]
fn an_exchange_that_does_no_work_is_cut_off_and_the_user_is_told() {
    let world = World::new();
    world.server.respond(|request| match request.results().first() {
        Some(result) if result.is_error => Response::from("I give up."),
        Some(_) if !request.news().contains("Thanks!") => "Sent.".into(),
        _ => send(if request.who() == "a" { "b" } else { "a" }, "Thanks!").into(),
    });

    let run = world.run_team("members: [{name: a, prompt: Thank b.}, name: b]", &[]).exits(0);

    has(&run.stderr, "cut off");
    assert!(world.server.requests().iter().any(|it| it.news().contains("allowance of messages")));
}

#[test]
fn a_task_has_an_allowance_of_thirty_messages() {
    let world = World::new();
    let run = world.start_team(PAIR, &[]);
    let b = world.server.next("b");

    let a = step(&world, world.server.next("a"), [(); 31].map(|()| send("b", "Psst")));

    assert!(!a.results()[29].is_error);
    refused(a.results()[30], "allowance of messages");
    a.reply(complete("A", ""));
    step(&world, b, call("TaskList", json!({}))).reply(complete("B", ""));
    run.wait().exits(0);
}

#[test]
fn a_note_wakes_nobody_and_is_shown_with_the_next_request() {
    let world = World::new();
    let team = "
members: [name: a, name: b]
tasks: [{id: A, subject: Dig, owner: a}, {id: B, subject: Fix, owner: b, blockedBy: A}]";
    let run = world.start_team(team, &[]);

    let a = step(&world, world.server.next("a"), call("Note", json!({"text": "It is the cache."})));
    assert_eq!(world.server.requests_from("b").len(), 0);
    a.reply(complete("A", ""));

    let b = world.server.next("b");
    has(&b.news(), "<note by=\"a\">\nIt is the cache.");
    let b = step(&world, b, call("Note", json!({})));
    has(&b.results()[0].text, "It is the cache.");
    b.reply(complete("B", ""));
    run.wait().exits(0);
}
