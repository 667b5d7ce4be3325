//! What goes into a request, whom it goes to, and what it may cost.

use kumi_testkit::{Request, Response, Server, Wire, call, json};

use crate::support::story::*;
use crate::support::{Running, World, complete, entry};

const TEAM: &str = "
inputs: {topic: {default: nothing}}
brief: The brief is about {{topic}}.
context: [file: api.md, command: echo from-a-command]
members: [{name: a, prompt: Prompt-for-a}, {name: b, prompt: Prompt-for-b}, {name: c}]
tasks:
  - {id: A, subject: First, description: Details-for-a, owner: a}
  - {id: B, subject: Second, description: Details-for-b, owner: b}
  - {id: C, subject: Third, owner: c}";

fn briefed_world() -> World {
    let world = World::new();
    world.write("CLAUDE.md", "Project-instructions");
    world.write("api.md", &"From-a-file. ".repeat(1000));
    world
}

#[test]
fn a_request_runs_from_most_shared_to_least_and_only_the_first_member_pays_for_the_shared_part() {
    let world = briefed_world();
    world.server.respond(finish);

    world.run_team(TEAM, &["--var", "topic=sign-in"]).exits(0);

    let text = world.server.requests_from("a")[0].text();
    let parts = [
        "Project-instructions",
        "about sign-in",
        "From-a-file",
        "from-a-command",
        "`a`",
        "Prompt-for-a",
        "Details-for-a",
    ];
    assert!(parts.map(|part| text.find(part).unwrap()).is_sorted(), "{text}");
    let requests = world.server.requests();
    assert_eq!(requests[0].usage().cache_read, 0);
    for later in &requests[1..] {
        assert_eq!(later.body()["tools"], requests[0].body()["tools"]);
        assert!(later.usage().cache_read > later.usage().prompt() * 9 / 10);
    }
}

#[test]
fn in_every_format_members_wait_for_a_slow_first_reply_and_then_read_the_cache() {
    for wire in Wire::ALL {
        let mut world = briefed_world();
        world.wire = wire;
        world.server.respond(|request| {
            // As a model does, it takes a while to begin.
            std::thread::sleep(std::time::Duration::from_millis(200));
            finish(request)
        });

        world.run_team(TEAM, &["--var", "topic=sign-in"]).exits(0);

        let requests = world.server.requests();
        assert_eq!(requests.iter().filter(|it| it.usage().cache_read == 0).count(), 1, "{wire:?}");
    }
}

#[test]
fn members_see_each_others_names_but_a_prompt_or_description_only_if_it_is_theirs_or_they_ask() {
    let world = briefed_world();
    world.server.reserve("a");
    world.server.respond(finish);
    let run = world.start_team(TEAM, &[]);

    let a = step(&world, world.server.next("a"), call("TaskList", json!({})));

    has(&a.text(), "The team: a, b, c.");
    lacks(&a.text(), "-for-b");
    let a = step(&world, a, call("TaskGet", json!({"taskId": "B"})));
    has(&a.news(), "Details-for-b");
    a.reply(complete("A", ""));
    run.wait().exits(0);
}

#[test]
fn history_only_grows_and_tools_and_system_text_stay_frozen_as_the_team_changes() {
    let world = World::new();
    world.write("CLAUDE.md", "Old instructions");
    world.server.respond(finish);
    let (run, lead) = start_lead(&world, &[]);
    world.write("CLAUDE.md", "New instructions");
    let team =
        json!({"brief": "A brief", "members": [{"name": "a"}], "tasks": [{"subject": "Job"}]});
    let lead = step(&world, lead, call("TeamCreate", team));
    let lead = step(&world, lead, "Waiting.");
    conclude(&world, run, lead, 0);

    for pair in world.server.requests_from(LEAD).windows(2) {
        assert!(pair[1].text().starts_with(&pair[0].text()));
        assert_eq!(pair[1].body()["tools"], pair[0].body()["tools"]);
        assert!(pair[1].usage().cache_read > pair[0].usage().prompt() * 9 / 10);
    }
}

#[test]
fn each_member_has_its_own_provider_and_model() {
    let world = World::new();
    let [openai, local] = [(); 2].map(|()| Server::start());
    [&world.server, &openai, &local].iter().for_each(|server| server.respond(finish));
    world.write("team.yaml", "
members: [{name: a, model: haiku}, {name: b, model: openai/gpt-test}, {name: c, model: local/scripted}]
tasks: [{id: all, subject: Speak, each: [a, b, c]}]");
    let mut kumi = world.kumi(&["run", "--team", "team.yaml", "--output-format", "json"]);
    kumi.envs(openai.env(Wire::Responses)).envs(local.env(Wire::Chat));

    let result = Running::start(&mut kumi).wait().exits(0).json();

    let sent = |server: &Server| {
        Vec::from_iter(server.requests().iter().map(|it| format!("{} {}", it.who(), it.model())))
    };
    has(&sent(&world.server).concat(), "a claude-haiku");
    assert_eq!([sent(&openai), sent(&local)], [["b gpt-test"], ["c scripted"]]);
    assert_eq!(entry(&result["members"], "b")["provider"], "openai");
}

#[test]
fn teammates_use_the_leads_model_unless_told_otherwise() {
    for (flags, expected) in [
        (&["--model", "opus"][..], "opus"),
        (&["--model", "opus", "--teammate-model", "haiku"], "haiku"),
    ] {
        let world = World::new();
        world.server.respond(|_| "Here.");
        let (run, lead) = start_lead(&world, flags);
        let own = call("Agent", json!({"name": "b", "prompt": "Go.", "model": "sonnet"}));

        conclude(&world, run, step(&world, lead, [spawn("a"), own]), 0);

        has(world.server.requests_from("a")[0].model(), expected);
        has(world.server.requests_from("b")[0].model(), "sonnet");
    }
}

#[test]
fn a_team_pauses_under_its_budget_and_carries_on_with_a_higher_one() {
    let world = World::new();
    world.server.respond(|request: &Request| match request.turns() {
        0..6 => Response::from(call("Note", json!({"text": "word ".repeat(300)}))),
        _ => finish(request).into(),
    });
    let team =
        "{members: [name: a, name: b, name: c], tasks: [{id: t, subject: Talk, each: [a, b, c]}]}";

    let paused = world.run_team(team, &["--max-budget-usd", "0.1"]).exits(3);

    let result = paused.json();
    assert_eq!(result["subtype"], "error_max_budget_usd");
    assert!((0.01..=0.1).contains(&result["total_cost_usd"].as_f64().unwrap()), "{result}");
    assert_eq!(result["usage"]["output_tokens"], world.server.usage().output);
    has(&paused.stderr, "--max-budget-usd");
    assert_eq!(query(&world, "status")["state"], "paused");
    world.run(&["resume", "--max-budget-usd", "5"]).exits(0);
    assert_eq!(world.server.requests().len(), 3 * 7);
}

#[test]
fn a_budget_too_small_for_one_request_lets_none_out() {
    let world = World::new();

    world.run(&["run", "Go.", "--max-budget-usd", "0.001"]).exits(3);

    assert!(world.server.requests().is_empty());
}

#[test]
fn the_budget_is_twenty_dollars_unless_the_user_names_one() {
    let world = World::new();
    world.write("team.yaml", "{members: [name: a], tasks: [{id: 1, subject: Job}]}");

    has(&world.run(&["run", "--team", "team.yaml", "--dry-run"]).exits(0).stdout, "$20.00");
}
