//! A conversation can start anew, and its member still knows its role, its team and its task.

use kumi_testkit::{Request, Response, Wire, call, json};

use crate::support::player::{Player, read};
use crate::support::{Running, World, complete};

const SOLO: &str = "{members: [{name: a, prompt: Guard the schema.}], tasks: [{id: work, subject: Find the leak}]}";
const SUMMARY: &str = "The leak is in the pool.";

fn asks_for_a_summary(request: &Request) -> bool {
    request.news().contains("replaced by your summary")
}

#[track_caller]
fn assert_starts_anew(request: &Request, known: &[&str]) {
    let text = request.text();
    assert_eq!(request.turns(), 0, "{text}");
    assert!(known.iter().all(|fact| text.contains(fact)), "{known:?} in {text}");
}

#[test]
fn a_member_is_compacted_before_its_context_is_full() {
    for wire in Wire::ALL {
        let mut world = World::new();
        world.wire = wire;
        world.server.set_context_limit(32_000);
        (0..20).for_each(|n| world.write(&n.to_string(), &"a line of the log\n".repeat(500)));
        world.server.respond(|request| match request {
            _ if asks_for_a_summary(request) => Response::from(SUMMARY),
            _ if request.text().contains(SUMMARY) => complete("work", "Found").into(),
            _ => read(&request.turns().to_string()).into(),
        });
        let small = json!({"models": {"scripted": {"contextWindow": 32_000}}});
        let provider = match wire {
            Wire::Messages => "anthropic",
            Wire::Responses => "openai",
            Wire::Chat => "local",
        };
        let settings = json!({"providers": {provider: small}}).to_string();

        world.run_team(SOLO, &["--model", "scripted", "--settings", &settings]).exits(0);

        let last = world.server.requests().pop().unwrap();
        assert_starts_anew(&last, &[SUMMARY, "Guard the schema.", "Task work is yours"]);
    }
}

#[test]
fn a_member_is_compacted_when_the_provider_says_that_its_prompt_is_too_long() {
    for wire in Wire::ALL {
        let mut world = World::new();
        world.wire = wire;
        world.write("log", "the pool grows");
        let run = world.start_team(SOLO, &["--model", "scripted"]);
        let mut a = Player::new(&world, "a");

        a.says(read("log")).says(Response::too_long(40_000, 32_000));
        assert!(asks_for_a_summary(a.hears(&["the pool grows"]).request()));
        a.says(SUMMARY);

        assert_starts_anew(a.request(), &[SUMMARY, "Guard the schema.", "Task work is yours"]);
        a.completes();
        run.wait().exits(0);
    }
}

#[test]
fn a_compacted_lead_still_knows_its_role_its_team_and_the_open_tasks() {
    let world = World::new();
    let run = world.start(&["run", "Go"]);
    let [mut lead, mut parser] = ["team-lead", "parser"].map(|name| Player::new(&world, name));
    let role = lead.request().system();
    let task = call("TaskCreate", json!({"subject": "Parse dates", "owner": "parser"}));
    lead.says([task, call("Agent", json!({"name": "parser", "prompt": "Work"}))]);

    lead.says(Response::too_long(300_000, 200_000)).says("I started something.");

    let known = [&role, "The team: parser, team-lead", "1 [in_progress] Parse dates (parser)"];
    assert_starts_anew(lead.request(), &known);
    lead.says("Waiting");
    parser.completes();
    lead.says("Done");
    run.wait().exits(0);
}

#[test]
fn a_cleared_member_has_its_role_and_none_of_its_turns() {
    let world = World::new();
    world.write("log", "an old finding");
    let (run, mut a) = (world.start_team(SOLO, &[]), Player::new(&world, "a"));
    a.does(read("log"));

    world.run(&["member", "clear", "a"]).exits(0);
    a.says(read("log"));

    assert_starts_anew(a.request(), &["Guard the schema.", "Task work is yours"]);
    assert!(!a.request().text().contains("an old finding"));
    a.completes();
    run.wait().exits(0);
}

#[test]
fn a_member_carries_its_conversation_on_with_another_model_or_provider() {
    let world = World::new();
    world.write("log", "an old finding");
    world.write("~/team.yaml", SOLO);
    let mut kumi = world.kumi(&["run", "--team", world.path("~/team.yaml").to_str().unwrap()]);
    let run = Running::start(kumi.envs(Wire::ALL.map(|it| world.server.env(it)).concat()));
    let mut a = Player::new(&world, "a");
    a.does(read("log"));

    let models = [
        ("haiku", Wire::Messages),
        ("openai/scripted", Wire::Responses),
        ("local/scripted", Wire::Chat),
        ("opus", Wire::Messages),
    ];
    for (model, wire) in models {
        world.run(&["member", "model", "a", model]).exits(0);
        let request = a.says(call("TaskList", json!({}))).request();
        assert!(request.model().contains(model.rsplit('/').next().unwrap()));
        assert!(request.wire() == wire && request.text().contains("an old finding"));
    }

    a.completes();
    run.wait().exits(0);
}
