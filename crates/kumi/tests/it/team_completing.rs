//! How a task ends: completed, failed, or left open by its owner.

use kumi_testkit::{Block, Response, call, json};

use crate::support::story::*;
use crate::support::{World, complete, entry};

const EDITS: &[&str] = &["--permission-mode", "acceptEdits"];
const CHECKED: &str = "{members: [name: a], tasks: [{id: 1, subject: Job, verify: test -d .}]}";

fn fail(task: &str, reason: &str) -> Block {
    call("TaskUpdate", json!({"taskId": task, "status": "failed", "result": reason}))
}

#[test]
fn the_next_task_comes_with_its_blockers_result_and_no_request_between() {
    let world = World::new();
    world.server.replies("a", [complete("1", "The port is 8080."), complete("2", "Opened")]);
    let team = "
members: [name: a]
tasks: [{id: 1, subject: Find}, {id: 2, subject: Open, description: Use the firewall., blockedBy: 1}]";

    world.run_team(team, &[]).exits(0);

    let requests = world.server.requests();
    assert_eq!(requests.len(), 2);
    has(&requests[1].news(), "Use the firewall.\n<result task=\"1\" by=\"a\">\nThe port is 8080.");
}

#[test]
fn the_third_failed_gate_fails_the_task_and_keeps_its_edits_and_its_dependants_blocked() {
    let world = World::new();
    world.server.respond(|_| [write("half.txt", "half"), complete("1", "Done")]);
    let team = "
members: [name: a]
tasks: [{id: 1, subject: Try, verify: 'echo no go; false'}, {id: 2, subject: Next, blockedBy: 1}]";

    let result = world.run_team(team, EDITS).exits(1).json();

    let requests = world.server.requests();
    assert_eq!(requests.len(), 3);
    has(&requests[2].news(), "no go");
    assert_eq!(["1", "2"].map(|id| &entry(&result["tasks"], id)["status"]), ["failed", "pending"]);
    assert_eq!(result["tasks"][0]["changed"], json!(["half.txt"]));
    assert_eq!(world.read("half.txt"), "half");
}

#[test]
fn the_lead_can_retry_reassign_and_drop_a_failed_task() {
    let world = World::new();
    world.server.respond(|request| fail("1", &format!("{} cannot", request.who())));
    let (run, lead) = start_lead(&world, &[]);
    let mut lead =
        step(&world, lead, [task_for("a"), spawn("a"), call("Agent", json!({"name": "b"}))]);
    let reassign = call("TaskUpdate", json!({"taskId": "1", "owner": "b"}));

    for (failures, remedy) in
        (1..).zip([set_status("1", "pending"), reassign, set_status("1", "deleted")])
    {
        while lead.text().matches("Task 1 is failed").count() < failures {
            lead = step(&world, lead, "Waiting.");
        }
        lead = step(&world, lead, remedy);
    }

    has(&lead.text(), "b cannot");
    has(&world.server.requests_from("a")[1].news(), "it failed. a cannot");
    assert_eq!(conclude(&world, run, lead, 0)["tasks"], json!([]));
}

#[test]
fn an_owner_that_leaves_its_task_open_is_reminded_once_and_then_the_task_fails_with_its_words() {
    let world = World::new();
    world.server.respond(|_| "I think it is fine.");

    let result = world.run_team(CHECKED, EDITS).exits(1).json();

    let requests = world.server.requests();
    assert_eq!(requests.len(), 2);
    has(&requests[1].news(), "Task 1 is still open.");
    assert_eq!(result["tasks"][0]["result"], "I think it is fine.");
}

#[test]
fn changed_files_and_a_passing_verify_are_evidence_that_an_open_task_is_done() {
    let world = World::new();
    world
        .server
        .replies("a", [Response::from(write("new.txt", "new")), "Made.".into(), "Made.".into()]);

    let task = &world.run_team(CHECKED, EDITS).exits(0).json()["tasks"][0];

    assert_eq!([&task["status"], &task["inferred"]], [&json!("completed"), &json!(true)]);
    has(&world.run(&["tasks"]).stdout, "completed (inferred)");
}

#[test]
fn there_is_no_evidence_for_an_owner_that_was_denied_something() {
    let world = World::new();
    let writes = [write("new.txt", "new"), write("../outside.txt", "new")];
    world.server.replies("a", [Response::from(writes), "Made.".into(), "Made.".into()]);

    assert_eq!(world.run_team(CHECKED, EDITS).exits(1).json()["tasks"][0]["status"], "failed");
}

#[test]
fn the_text_of_an_owner_without_edit_tools_is_its_work() {
    let world = World::new();
    world.server.replies("a", ["Two bugs.", "Two bugs."]);
    let team = "{members: [{name: a, tools: [Read]}], tasks: [{id: 1, subject: Review}]}";

    let result = world.run_team(team, &[]).exits(0).json();

    assert_eq!(
        [&result["result"], &result["tasks"][0]["inferred"]],
        [&json!("Two bugs."), &json!(true)]
    );
}
