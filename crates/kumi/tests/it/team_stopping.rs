//! Stopping never depends on a model agreeing, and leaves no process behind.

use kumi_testkit::{Response, call, json};

use crate::support::story::*;
use crate::support::{World, entry};

#[test]
fn a_teammate_that_ignores_a_shutdown_request_is_stopped_after_a_grace_period() {
    let world = World::new();
    let (run, lead) = start_lead(&world, &[]);
    let lead = step(&world, lead, spawn("deaf"));
    let deaf = world.server.next("deaf");

    let lead = step(&world, lead, shut_down("deaf"));
    let lead = step(&world, lead, "Waiting.");

    deaf.wait_for_hang_up();
    has(&lead.news(), "shutdown_approved");
    conclude(&world, run, lead, 0);
    assert_eq!(world.server.requests_from("deaf").len(), 1);
}

#[test]
fn a_teammate_that_was_shut_down_makes_no_more_requests_and_reads_as_stopped() {
    let world = World::new();
    world.server.replies("scout", ["Nothing found."]);
    let (run, lead) = start_lead(&world, &[]);
    let lead = step(&world, lead, spawn("scout"));
    let lead = step(&world, lead, "Waiting.");

    let lead = step(&world, lead, [shut_down("scout"), send("scout", "Still there?")]);

    has(&lead.results()[0].text, "shutdown_approved");
    refused(lead.results()[1], "scout is no longer in the team");
    assert_eq!(entry(&query(&world, "status")["members"], "scout")["status"], "stopped");
    assert_eq!(conclude(&world, run, lead, 0)["num_turns"], 5);
}

#[test]
fn stopping_a_teammate_in_a_long_command_ends_its_processes_and_frees_its_task() {
    let (world, sleeper) = (World::new(), Sleeper::new());
    world.server.replies("hung", [bash(&sleeper.tree())]);
    let (run, lead) = start_lead(&world, BYPASS);
    let lead = step(&world, lead, [task_for("hung"), spawn("hung")]);
    sleeper.wait_for(&world, 2);

    let lead = step(&world, lead, call("TaskStop", json!({"task_id": "hung"})));

    sleeper.wait_for(&world, 0);
    has(&lead.news(), "Released (hung");
    assert_eq!(query(&world, "tasks")[0]["status"], "pending");
    let reassign = call("TaskUpdate", json!({"taskId": "1", "owner": "fresh"}));
    let lead = step(&world, lead, [reassign, spawn("fresh")]);
    let fresh = world.server.next("fresh");
    has(&fresh.news(), "hung had this task before");
    let done = finish(&fresh);
    fresh.reply(done);
    assert_eq!(conclude(&world, run, lead, 0)["tasks"][0]["result"], "fresh did 1.");
}

#[test]
fn an_idle_teammate_is_told_from_a_dead_one_and_keeps_its_name() {
    let world = World::new();
    world.server.respond(|_| "Ready.");
    let (run, lead) = start_lead(&world, &[]);
    let lead = step(&world, lead, [spawn("alive"), spawn("dead")]);
    let lead = step(&world, lead, "Waiting.");

    world.run(&["stop", "dead"]).exits(0);

    let members = &query(&world, "status")["members"];
    assert_eq!(["alive", "dead"].map(|name| &entry(members, name)["status"]), ["idle", "stopped"]);
    let lead = step(&world, lead, [spawn("alive"), spawn("dead")]);
    refused(lead.results()[0], "the name `alive` is taken");
    assert_eq!(lead.results()[1].text, "Spawned dead.");
    conclude(&world, run, lead, 0);
}

#[test]
fn no_child_outlives_a_team_that_is_deleted_while_its_commands_resist() {
    let (world, sleeper) = (World::new(), Sleeper::new());
    world.server.replies("slow", [bash(&sleeper.tree())]);
    let (run, lead) = start_lead(&world, BYPASS);
    let lead = step(&world, lead, spawn("slow"));
    sleeper.wait_for(&world, 2);

    let lead = step(&world, lead, call("TeamDelete", json!({})));

    has(&lead.news(), "All teammates are stopped.");
    conclude(&world, run, lead, 0);
    assert_eq!(sleeper.count(&world), 0);
}

#[test]
fn killing_the_host_ends_its_teammates_requests_and_commands() {
    let (world, sleeper) = (World::new(), Sleeper::new());
    world.server.replies("busy", [bash(&sleeper.tree())]);
    let (run, lead) = start_lead(&world, BYPASS);
    let _lead = step(&world, lead, [spawn("busy"), spawn("thinker")]);
    let thinker = world.server.next("thinker");
    thinker.begin();
    sleeper.wait_for(&world, 2);

    drop(run);

    sleeper.wait_for(&world, 0);
    thinker.wait_for_hang_up();
    assert_eq!(query(&world, "status")["state"], "interrupted");
}

#[test]
fn finished_agents_give_up_their_places_without_being_closed() {
    let world = World::new();
    world.server.respond(|request| format!("{} is done.", request.who()));
    let (run, mut lead) = start_lead(&world, &["--max-members", "2"]);

    for n in 1..=10 {
        lead = step(&world, lead, call("Agent", json!({"prompt": "Look."})));
        assert_eq!(lead.results()[0].text, format!("agent-{n} is done."));
        lead = step(&world, lead, spawn(&format!("mate{n}")));
        assert_eq!(lead.results()[0].text, format!("Spawned mate{n}."));
        lead = step(&world, lead, "Waiting.");
        has(&lead.text(), &format!("mate{n} is done."));
    }

    conclude(&world, run, lead, 0);
}

#[test]
fn stopping_a_subagent_that_never_answers_returns_at_once_and_frees_its_place() {
    let world = World::new();
    world.server.replies("next", ["Here."]);
    let (run, lead) = start_lead(&world, &["--max-members", "1"]);
    let background = call("Agent", json!({"prompt": "Look.", "run_in_background": true}));
    let lead = step(&world, lead, [background, spawn("next")]);
    refused(lead.results()[1], "--max-members");
    let stuck = world.server.next("agent-1");

    let lead = step(&world, lead, [call("TaskStop", json!({"task_id": "agent-1"})), spawn("next")]);

    stuck.wait_for_hang_up();
    assert_eq!(lead.results()[1].text, "Spawned next.");
    conclude(&world, run, lead, 0);
}

#[test]
fn the_lead_is_woken_when_a_teammates_model_fails() {
    let world = World::new();
    world.server.replies("unlucky", [Response::error(400, "this prompt is cursed")]);
    let (run, lead) = start_lead(&world, &[]);
    let lead = step(&world, lead, [task_for("unlucky"), spawn("unlucky")]);
    let lead = step(&world, lead, "Waiting.");

    has(&lead.text(), "this prompt is cursed");
    let result = conclude(&world, run, lead, 1);
    assert_eq!(entry(&result["members"], "unlucky")["status"], "failed");
}
