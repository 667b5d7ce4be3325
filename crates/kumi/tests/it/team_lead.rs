//! The lead waits by ending its turn, is woken only for news, and cannot run away with the bill.

use kumi_testkit::{Response, call, json};

use crate::support::story::*;
use crate::support::{World, complete};

#[test]
fn a_headless_run_waits_for_five_teammates_and_wakes_the_lead_once_with_all_their_results() {
    let world = World::new();
    let names = ["a", "b", "c", "d", "e"];
    let (run, lead) = start_lead(&world, &[]);
    step(&world, lead, [names.map(task_for), names.map(spawn)].concat()).reply("Waiting.");
    member_once(&world, LEAD, "idle");

    for request in names.map(|name| world.server.next(name)) {
        let done = finish(&request);
        request.reply(done);
    }

    let lead = world.server.next(LEAD);
    (1..).zip(names).for_each(|(task, name)| has(&lead.news(), &format!("{name} did {task}.")));
    assert_eq!(conclude(&world, run, lead, 0)["num_turns"], 3 + 5);
}

#[test]
fn a_teammate_with_nothing_to_do_costs_no_request() {
    let world = World::new();

    try_calls(&world, &[], [call("Agent", json!({"name": "spare"}))]);

    assert_eq!(world.server.requests().len(), 2);
}

#[test]
fn status_says_what_a_teammate_waits_for() {
    let (world, sleeper) = (World::new(), Sleeper::new());
    let job = call("Bash", json!({"command": sleeper.0, "run_in_background": true}));
    world.server.replies("a", [Response::from(job), "Waiting for the tests.".into()]);
    let _run = world.start_team("{members: [name: a], tasks: [{id: 1, subject: Test}]}", BYPASS);
    sleeper.wait_for(&world, 1);

    let member = member_once(&world, "a", "waiting");

    has(member["detail"].as_str().unwrap(), &sleeper.0);
    has(&world.run(&["status"]).stdout, "job-1");
}

#[test]
fn agents_that_always_spawn_agents_are_stopped_at_a_depth() {
    let world = World::new();
    world.server.respond(|request| match request.results().first() {
        None => Response::from(call("Agent", json!({"prompt": "Delegate.", "model": "opus"}))),
        Some(result) => result.text.clone().into(),
    });

    has(&world.run(&["run", "Go."]).exits(0).stdout, "You have no tool named Agent.");
    assert_eq!(query(&world, "status")["members"].as_array().unwrap().len(), 1 + 3);
}

#[test]
fn a_lead_that_never_stops_spawning_is_stopped_by_a_count_or_by_the_budget() {
    for (limit, status, reason) in [
        (["--max-members", "1"], 1, "agents spawned in all"),
        (["--max-budget-usd", "0.2"], 3, "$0.20"),
    ] {
        let world = World::new();
        world.server.respond(|request| match request.who() {
            LEAD => Response::from(call("Agent", json!({"prompt": "Look.", "model": "opus"}))),
            who => format!("{who} looked. ").repeat(250).into(),
        });

        let run = world.run(&[&["run", "Go.", "--verbose"], &limit[..]].concat()).exits(status);

        has(&run.stderr, reason);
    }
}

#[test]
fn a_run_whose_task_can_never_start_tells_the_lead_once_and_exits_with_a_failure() {
    let world = World::new();
    let (run, lead) = start_lead(&world, &[]);
    let lead = step(&world, lead, task_for("nobody"));

    let lead = step(&world, lead, "Waiting.");

    has(&lead.news(), "These tasks cannot start");
    let result = conclude(&world, run, lead, 1);
    has(result["errors"][0].as_str().unwrap(), "task 1 was left undone");
    assert_eq!(result["num_turns"], 3);
}

#[test]
fn the_lead_answers_the_user_while_teammates_work() {
    let world = World::new();
    let (run, lead) = start_lead(&world, &[]);
    step(&world, lead, [task_for("a"), spawn("a")]).reply("Waiting.");
    let a = world.server.next("a");
    member_once(&world, LEAD, "idle");

    world.run(&["send", LEAD, "How is it going?"]).exits(0);

    let lead = world.server.next(LEAD);
    assert_eq!(lead.news(), "How is it going?");
    lead.reply("Still at it.");
    member_once(&world, LEAD, "idle");
    has(&world.run(&["log"]).stdout, "Still at it.");
    a.reply(complete("1", "Done"));
    conclude(&world, run, world.server.next(LEAD), 0);
}

#[test]
fn the_lead_cannot_take_over_a_task_that_a_teammate_holds() {
    let world = World::new();
    let (run, lead) = start_lead(&world, &[]);
    let lead = step(&world, lead, [task_for("a"), spawn("a")]);
    let a = world.server.next("a");

    let grab = call("TaskUpdate", json!({"taskId": "1", "owner": LEAD, "status": "in_progress"}));
    let lead = step(&world, lead, [grab, complete("1", "Mine")]);

    lead.results().iter().for_each(|result| refused(result, "task 1 belongs to a"));
    a.reply(complete("1", "Theirs"));
    assert_eq!(conclude(&world, run, lead, 0)["tasks"][0]["result"], "Theirs");
}

#[test]
fn the_lead_is_woken_when_a_task_of_its_own_becomes_ready() {
    let world = World::new();
    let (run, lead) = start_lead(&world, &[]);
    let own = call("TaskCreate", json!({"subject": "Merge", "owner": LEAD, "blockedBy": "1"}));
    step(&world, lead, [task_for("a"), own, spawn("a"), spawn("busy")]).reply("Waiting.");
    let [a, busy] = ["a", "busy"].map(|name| world.server.next(name));

    a.reply(complete("1", "Half"));

    let lead = world.server.next(LEAD);
    has(&lead.news(), "Task 2 is yours: Merge");
    busy.reply("Done.");
    conclude(&world, run, step(&world, lead, complete("2", "Whole")), 0);
}

#[test]
fn a_team_is_formed_in_one_call_or_not_at_all() {
    let world = World::new();
    world.server.respond(finish);
    let team = |owner| {
        let tasks = [
            json!({"id": "api", "subject": "API", "owner": "back"}),
            json!({"id": "ui", "subject": "UI", "owner": owner, "blockedBy": "api"}),
        ];
        let members = [json!({"name": "back"}), json!({"name": "front"})];
        call("TeamCreate", json!({"brief": "Add sign-in.", "members": members, "tasks": tasks}))
    };
    let (run, lead) = start_lead(&world, &[]);

    let lead = step(&world, lead, [team("frnt"), team("front")]);

    refused(lead.results()[0], "`frnt`, who is not a member");
    has(&lead.results()[1].text, "Members: back, front. Tasks: api, ui.");
    let lead = step(&world, lead, "Waiting.");
    has(&lead.text(), "front did ui.");
    has(&world.server.requests_from("front")[0].system(), "Add sign-in.");
    conclude(&world, run, lead, 0);
}

#[test]
fn a_teammate_can_start_subagents_and_teammates_and_gets_their_answers() {
    let world = World::new();
    world.server.reserve("a");
    world.server.respond(|request| format!("{} says 42.", request.who()));
    let run = world.start_team("{members: [name: a], tasks: [{id: 1, subject: Ask around}]}", &[]);

    let calls = [call("Agent", json!({"prompt": "Count."})), spawn("helper")];
    let mut a = step(&world, world.server.next("a"), calls);

    assert_eq!(a.results()[0].text, "agent-1 says 42.");
    if !a.news().contains("helper says 42.") {
        a = step(&world, a, "Waiting.");
    }
    has(&a.news(), "helper says 42.");
    lacks(&world.server.requests_from("agent-1")[0].text(), "Ask around");
    a.reply(complete("1", "42"));
    run.wait().exits(0);
}
