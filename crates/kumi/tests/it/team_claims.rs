//! A task has one owner, goes only to a member that fits, and is never forgotten.

use kumi_testkit::{Request, Value, call, json};

use crate::support::story::*;
use crate::support::{World, assigned, complete, entry};

#[test]
fn one_of_thirty_two_claimers_wins_and_the_rest_are_told_who() {
    let world = World::new();
    let names = Vec::from_iter((0..32).map(|n| format!("m{n}")));
    let (run, lead) = start_lead(&world, &["--max-members", "32"]);
    let prize = call("TaskCreate", json!({"subject": "The prize"}));
    let lead = step(&world, lead, Vec::from_iter(names.iter().map(|it| spawn(it)).chain([prize])));
    let take_all = || Vec::from_iter(names.iter().map(|name| world.server.next(name)));

    take_all().into_iter().for_each(|it| drop(it.reply(set_status("1", "in_progress"))));

    let (losers, mut winners): (Vec<_>, Vec<_>) =
        take_all().into_iter().partition(|it| it.results()[0].is_error);
    assert_eq!(winners.len(), 1);
    let winner = winners.remove(0);
    for loser in losers {
        refused(loser.results()[0], &format!("task 1 belongs to {};", winner.who()));
        loser.reply("Too slow.");
    }
    winner.reply(complete("1", "Won"));
    conclude(&world, run, lead, 0);
}

#[test]
fn work_for_a_role_or_for_edit_tools_never_goes_to_an_idle_reviewer() {
    let world = World::new();
    world
        .write(".claude/agents/builder.md", "---\nname: builder\ndescription: Builds\n---\nBuild.");
    world.server.respond(finish);
    let team = "
members: [{name: reviewer, tools: [Read]}, {name: maker, agent: builder}]
tasks:
  - {id: 1, subject: One, role: builder}
  - {id: 2, subject: Two, role: builder}
  - {id: 3, subject: Three, writes: src/**}";

    world.run_team(team, &[]).exits(0);

    assert_eq!(Vec::from_iter(world.server.requests().iter().map(Request::who)), ["maker"; 3]);
}

#[test]
fn a_declined_task_is_not_offered_again_and_the_lead_hears_when_nobody_is_left() {
    let world = World::new();
    world.server.respond(|request| match request.turns() {
        0 => kumi_testkit::Response::from(set_status("1", "pending")),
        _ => "Not for me.".into(),
    });
    let (run, lead) = start_lead(&world, &[]);
    let team = json!({"members": [{"name": "a"}, {"name": "b"}], "tasks": [{"id": 1, "subject": "Chore"}]});
    let mut lead = step(&world, lead, call("TeamCreate", team));

    while !lead.text().contains("cannot start") {
        lead = step(&world, lead, "Waiting.");
    }

    has(&lead.text(), "gave it back");
    conclude(&world, run, lead, 1);
    for name in ["a", "b"] {
        let heard = world.server.requests_from(name).last().unwrap().text();
        assert_eq!(heard.matches("Task 1 is yours").count(), 1);
    }
}

#[test]
fn a_stopped_owners_task_passes_to_another_with_the_reason() {
    let world = World::new();
    let team = "{members: [name: a, name: b], tasks: [{id: 1, subject: Job, owner: a}]}";
    let run = world.start_team(team, &[]);
    let a = world.server.next("a");

    world.run(&["stop", "a"]).exits(0);

    a.wait_for_hang_up();
    let b = world.server.next("b");
    has(&b.news(), "a had this task before: a stopped (by the user)");
    b.reply(complete("1", "Rescued"));
    assert_eq!(run.wait().exits(0).json()["tasks"][0]["owner"], "b");
}

#[test]
fn completed_tasks_outlast_their_team_and_a_restart_and_their_ids_are_not_reused() {
    let world = World::new();
    world.server.respond(finish);
    let (run, lead) = start_lead(&world, &[]);
    let lead = step(&world, lead, [task_for("a"), task_for("a"), spawn("a")]);
    let lead = step(&world, lead, "Waiting.");
    let _unanswered = step(&world, lead, call("TeamDelete", json!({})));
    drop(run);

    let run = world.start(&["resume", "--output-format", "json"]);
    let calls = [call("TaskList", json!({})), task_for(LEAD), complete("3", "Mine")];
    let lead = step(&world, world.server.next(LEAD), calls);

    assert_eq!(
        lead.results()[0].text,
        "1 [completed] Work for a (a)\n2 [completed] Work for a (a)"
    );
    assert_eq!(lead.results()[1].text, "Created task 3.");
    conclude(&world, run, lead, 0);
    let tasks = query(&world, "tasks");
    assert_eq!(["1", "2", "3"].map(|id| &entry(&tasks, id)["status"]), ["completed"; 3]);
}

#[test]
fn every_acknowledged_write_of_sixteen_writers_survives_a_kill() {
    let world = World::new();
    let names = Vec::from_iter((0..16).map(|n| format!("w{n}")));
    let counters = Value::from_iter(names.iter().map(|name| (name.as_str(), 0)));
    world.write("config.json", &format!("{counters:#}"));
    world.server.respond(|request| {
        let [old, new] =
            [0, 1].map(|add| format!("\"{}\": {}", request.who(), request.turns() + add));
        [
            call("Edit", json!({"file_path": "config.json", "old_string": old, "new_string": new})),
            call("TaskCreate", json!({"subject": new})),
        ]
    });
    let members =
        Vec::from_iter(names.iter().map(|name| json!({"name": name, "prompt": "Count."})));
    let run = world.start_team(&json!({"members": members}).to_string(), BYPASS);
    eventually("all are writing", || (world.server.requests().len() > 80).then_some(()));

    drop(run);

    let requests = world.server.requests();
    let config: Value = serde_json::from_str(&world.read("config.json")).unwrap();
    let tasks = query(&world, "tasks");
    for request in requests.iter().filter(|request| request.turns() > 0) {
        assert!(request.results().iter().all(|result| !result.is_error), "{}", request.news());
        assert!(config[request.who()].as_u64().unwrap() >= request.turns() as u64);
        let subject = format!("\"{}\": {}", request.who(), request.turns());
        assert!(tasks.as_array().unwrap().iter().any(|task| task["subject"] == subject));
    }
}

#[test]
fn the_longest_chain_starts_first() {
    let world = World::new();
    world.server.respond(finish);
    let team = "
members: [name: a]
tasks:
  - {id: lone, subject: Lone}
  - {id: root, subject: Root}
  - {id: stem, subject: Stem, blockedBy: root}
  - {id: leaf, subject: Leaf, blockedBy: stem}";

    world.run_team(team, &[]).exits(0);

    assert_eq!(Vec::from_iter(world.server.requests().iter().map(assigned))[..2], ["root", "stem"]);
}

#[test]
fn tasks_whose_files_overlap_take_turns_while_others_run_beside_them() {
    let world = World::new();
    let team = "
members: [name: a, name: b, name: c]
tasks:
  - {id: wide, subject: Wide, owner: a, writes: src/**}
  - {id: narrow, subject: Narrow, owner: b, writes: src/api/**}
  - {id: apart, subject: Apart, owner: c, writes: docs/**}";
    let run = world.start_team(team, &[]);
    let [a, c] = ["a", "c"].map(|name| world.server.next(name));

    assert_eq!(entry(&query(&world, "tasks"), "narrow")["status"], "pending");
    a.reply(complete("wide", ""));

    world.server.next("b").reply(complete("narrow", ""));
    c.reply(complete("apart", ""));
    run.wait().exits(0);
}

#[test]
fn a_cycle_or_an_unknown_blocker_is_refused_when_it_is_made() {
    let world = World::new();
    let create =
        |blocker: &[&str]| call("TaskCreate", json!({"subject": "S", "blockedBy": blocker}));
    let close = call("TaskUpdate", json!({"taskId": "1", "addBlockedBy": ["2"]}));
    let [first, second] = ["1", "2"].map(|id| complete(id, ""));

    let [_, _, cycle, unknown, ..] =
        try_calls(&world, &[], [create(&[]), create(&["1"]), close, create(&["9"]), first, second]);

    refused(&cycle, "dependency cycle");
    refused(&unknown, "`9`, which is not a task; the tasks are: 1, 2");
}

#[test]
fn nothing_starts_in_the_middle_of_a_batch_nor_an_ownerless_task_before_its_creators_turn_ends() {
    let world = World::new();
    world.server.respond(finish);
    let (run, lead) = start_lead(&world, &[]);
    let lead = step(&world, lead, call("Agent", json!({"name": "a"})));
    let loose = call("TaskCreate", json!({"subject": "Loose"}));
    let block = call("TaskUpdate", json!({"taskId": "1", "addBlockedBy": ["2"]}));

    let lead =
        step(&world, lead, [task_for("a"), call("Glob", json!({"pattern": "*"})), loose, block]);
    let lead = step(&world, lead, call("TaskList", json!({})));

    assert_eq!(lead.results()[0].text.matches("[pending]").count(), 2);
    let lead = step(&world, lead, "Waiting.");
    assert_eq!(Vec::from_iter(world.server.requests_from("a").iter().map(assigned)), ["2", "1"]);
    conclude(&world, run, lead, 0);
}
