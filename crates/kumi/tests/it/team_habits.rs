//! What models do out of habit, such as saying too little or too much at once, loses nothing.

use kumi_testkit::{Response, call, json, text};

use crate::support::story::*;
use crate::support::{World, complete, entry};

const ONE_TASK: &str = "{members: [name: a, name: b], tasks: [{id: 1, subject: Look, owner: a}]}";

#[test]
fn a_report_survives_the_remark_that_answers_its_reminder() {
    let world = World::new();
    let done = [text("Marking it complete."), set_status("1", "completed")];
    world.server.replies("a", [Response::from("The whole report."), done.into()]);

    let result = world.run_team(ONE_TASK, &[]).exits(0).json();

    assert_eq!(result["result"], "The whole report.\n\nMarking it complete.");
}

#[test]
fn a_member_that_completes_is_still_told_that_its_message_was_not_sent() {
    let world = World::new();
    let run = world.start_team(ONE_TASK, &[]);

    let a = step(&world, world.server.next("a"), [send("nobody", "Look."), complete("1", "Done")]);

    has(&a.news(), "no member is named `nobody`");
    a.reply("Never mind.");
    run.wait().exits(0);
}

#[test]
fn a_member_that_asks_without_expects_reply_keeps_its_task_until_the_answer() {
    let world = World::new();
    world.server.reserve("b");
    let run = world.start_team(ONE_TASK, &[]);
    let a = step(&world, world.server.next("a"), send("b", "Which port?"));
    let b = world.server.next("b");
    step(&world, a, "Waiting for b.").reply("Still waiting for b.");
    member_once(&world, "a", "waiting");

    step(&world, b, send("a", "Port 9090.")).reply("");

    let a = world.server.next("a");
    has(&a.news(), "Port 9090.");
    a.reply(complete("1", "It is 9090."));
    assert_eq!(run.wait().exits(0).json()["result"], "It is 9090.");
}

#[test]
fn a_lead_that_was_down_gets_the_results_that_came_meanwhile() {
    let world = World::new();
    let (run, lead) = start_lead(&world, &[]);
    world.server.script(LEAD, |model| drop(model.request().reply(Response::status(400))));
    lead.reply([task_for("a"), spawn("a")]);
    let a = world.server.next("a");
    member_once(&world, LEAD, "failed");
    a.reply([send(LEAD, "A warning."), complete("1", "A result.")]);
    run.wait().exits(1);

    let run = world.start(&["resume", "--output-format", "json"]);

    let lead = world.server.next(LEAD);
    ["A warning.", "A result."].iter().for_each(|part| has(&lead.news(), part));
    conclude(&world, run, lead, 0);
}

#[test]
fn the_task_of_a_stopped_member_waits_for_the_replacement_that_the_lead_names() {
    let world = World::new();
    let (run, lead) = start_lead(&world, &[]);
    let spare = call("Agent", json!({"name": "spare"}));
    let lead = step(&world, lead, [task_for("a"), spawn("a"), spare]);
    let _stuck = world.server.next("a");

    let stop = call("TaskStop", json!({"task_id": "a"}));
    let reassign = call("TaskUpdate", json!({"taskId": "1", "owner": "b"}));
    let lead = step(&world, lead, [stop, spawn("b"), reassign]);

    world.server.next("b").reply(complete("1", "Done"));
    assert_eq!(entry(&conclude(&world, run, lead, 0)["tasks"], "1")["owner"], "b");
}

#[test]
fn a_model_cannot_make_a_headless_run_wait_for_the_user() {
    let world = World::new();
    let (run, lead) = start_lead(&world, &[]);
    let planner = json!({"name": "a", "prompt": "Plan.", "requirePlan": "user"});
    world.server.replies("a", [call("ExitPlanMode", json!({"plan": "Rename it."}))]);

    step(&world, lead, call("Agent", planner)).reply("Waiting.");

    let lead = world.server.next(LEAD);
    has(&lead.news(), "Rename it.");
    conclude(&world, run, lead, 0);
}

#[test]
fn a_ready_made_team_can_be_started_twice() {
    let world = World::repository(&[("app.py", "one()\n")]);
    world.write("app.py", "two()\n");
    world.server.respond(finish);
    let review = || call("TeamCreate", json!({"team": "review", "vars": {"depth": "quick"}}));
    let (run, mut lead) = start_lead(&world, &[]);

    for reviewer in ["reviewer", "reviewer-2"] {
        lead = step(&world, lead, review());
        while !lead.news().contains(&format!("{reviewer} did")) {
            lead = step(&world, lead, "Waiting.");
        }
    }

    assert_eq!(conclude(&world, run, lead, 0)["tasks"].as_array().unwrap().len(), 2);
}

#[test]
fn a_reviewer_cannot_add_to_the_work_of_a_review() {
    let world = World::repository(&[("app.py", "one()\n")]);
    world.write("app.py", "two()\n");
    world.server.respond(|request| match request.turns() {
        0 => call("TaskCreate", json!({"subject": "Look into this too"})),
        _ => finish(request),
    });

    let result = world.run(&["review", "--quick", "--output-format", "json"]).exits(0).json();

    assert_eq!(result["tasks"].as_array().unwrap().len(), 1);
}
