//! Reviews, plans and tool calls wait for whoever decides, and no circle of waits stalls a run.

use kumi_testkit::{Block, call, json, text};

use crate::support::guard::Guard;
use crate::support::player::{Player, bash, write};
use crate::support::{Running, World, complete, entry};

fn plan(steps: &str) -> Block {
    call("ExitPlanMode", json!({"plan": steps}))
}

/// What `kumi approve --list` shows, once something is open.
fn open_approvals(world: &World) -> String {
    let mut listings = (0..2000).map(|_| world.run(&["approve", "--list"]).exits(0).stdout);
    listings.find(|listing| !listing.is_empty()).expect("nobody asked for approval")
}

#[test]
fn a_reviewer_sees_the_changes_and_can_send_them_back() {
    let team = "{members: [name: a, {name: critic, tools: Read}], tasks: [
        {id: work, subject: Work, owner: a, review: critic},
        {id: next, subject: Next, owner: a, blockedBy: work}]}";
    let world = World::new();
    let run = Guard::AcceptEdits.start(&world, team);
    let [mut a, mut critic] = ["a", "critic"].map(|name| Player::new(&world, name));

    a.does(bash("echo 'eval(x)' > app.py"));
    a.completes();
    critic.hears(&["Review task work", "+eval(x)"]).fails("Do not use eval");
    a.hears(&["review gate failed", "Do not use eval"]).does(bash("echo 'int(x)' > app.py"));
    a.completes();
    critic.hears(&["+int(x)"]);
    assert_eq!(entry(&world.run(&["tasks", "--json"]).json(), "next")["status"], "pending");
    critic.completes();
    a.hears(&["Task next is yours"]).completes();

    run.wait().exits(0);
}

#[test]
fn a_member_is_read_only_until_the_lead_approves_its_plan() {
    let world = World::new();
    let run = Running::start(&mut Guard::Bypass.kumi(&world, &["run", "Go"]));
    let [mut lead, mut a] = ["team-lead", "a"].map(|name| Player::new(&world, name));
    let answer = |id: &str, approve: bool| {
        let message = json!({"type": "plan_approval_response", "request_id": id,
            "approve": approve, "feedback": "Keep the table"});
        call("SendMessage", json!({"to": "a", "message": message}))
    };
    lead.does(call("Agent", json!({"name": "a", "prompt": "Migrate", "requirePlan": "lead"})));
    lead.says("Waiting");

    a.says([write("early", ""), bash("touch early")]).hears(&["plan"]).says(plan("Drop it"));
    lead.hears(&["Drop it"]).does(answer("1", false));
    lead.says("Waiting");
    a.hears(&["rejected", "Keep the table"]).says(write("early", "")).says(plan("Rename it"));
    lead.hears(&["Rename it"]).does(answer("2", true));
    lead.says("Waiting");
    a.hears(&["approved"]).does(write("late", ""));
    a.says("Renamed");
    lead.hears(&["Renamed"]).says("Done");

    run.wait().exits(0);
    assert!(world.path("late").exists() && !world.path("early").exists());
}

#[test]
fn the_user_rejects_a_plan_with_feedback_and_approves_the_next_after_a_crash() {
    let team = "{members: [{name: a, requirePlan: user}], tasks: [{id: work, subject: Work}]}";
    let world = World::new();
    let run = Running::start(Guard::AcceptEdits.team(&world, team).arg("--ask"));
    let mut a = Player::new(&world, "a");

    a.says(plan("Drop it"));
    assert!(open_approvals(&world).contains("Drop it"));
    world.run(&["approve", "--deny", "--message", "Keep the table"]).exits(0);
    a.hears(&["rejected", "Keep the table"]).says(write("early", "")).says(plan("Rename it"));
    assert!(open_approvals(&world).contains("Rename it"));
    drop(run);
    let run = Running::start(Guard::AcceptEdits.kumi(&world, &["resume"]).arg("--ask"));
    assert!((0..2000).any(|_| world.run(&["approve"]).status == 0));
    a.hears(&["approved"]).does(write("late", ""));
    a.completes();

    run.wait().exits(0);
    assert!(world.path("late").exists() && !world.path("early").exists());
}

#[test]
fn with_ask_a_tool_call_waits_for_kumi_approve() {
    let world = World::new();
    let run = world.start_team("{members: [name: a], tasks: [{id: t, subject: Work}]}", &["--ask"]);
    let mut a = Player::new(&world, "a");

    a.says(write("denied", ""));
    assert!(open_approvals(&world).contains("a asks to use Write"));
    world.run(&["approve", "--deny", "--message", "Not that one"]).exits(0);
    a.hears(&["Not that one"]).says(bash("touch allowed"));
    assert!(open_approvals(&world).contains("touch allowed") && !world.path("allowed").exists());
    world.run(&["approve"]).exits(0);
    a.completes();

    run.wait().exits(0);
    assert!(world.path("allowed").exists() && !world.path("denied").exists());
}

#[test]
fn two_members_that_need_each_others_files_both_finish() {
    let team =
        "{members: [name: a, name: b], tasks: [{id: left, subject: Left, owner: a, writes: a/**},
        {id: right, subject: Right, owner: b, writes: b/**}]}";
    let world = World::new();
    world.server.respond(|request| {
        let (task, other) = if request.who() == "a" { ("left", "b/x") } else { ("right", "a/x") };
        let news = request.news();
        match request.turns() {
            0 => write(other, ""),
            _ if news.contains("no longer holds") => write(other, ""),
            _ if news.contains("was not changed") => text("I will wait."),
            _ => complete(task, "Done"),
        }
    });

    Guard::AcceptEdits.start(&world, team).wait().exits(0);

    let requests = world.server.requests();
    assert_eq!(requests.iter().filter(|it| it.news().contains("That will not come")).count(), 1);
    assert!(world.path("a/x").exists() != world.path("b/x").exists());
}

#[test]
fn two_members_that_review_each_other_both_finish() {
    let team =
        "{members: [name: a, name: b], tasks: [{id: left, subject: Left, owner: a, review: b},
        {id: right, subject: Right, owner: b, review: a}]}";
    let world = World::new();
    let run = world.start_team(team, &[]);
    let [mut a, mut b] = ["a", "b"].map(|name| Player::new(&world, name));

    a.completes();
    b.completes();
    a.hears(&["Review task right"]);
    b.hears(&["Review task left"]).completes();
    a.completes();

    run.wait().exits(0);
}

#[test]
fn two_members_that_wait_for_each_others_answer_both_finish() {
    let team = "{members: [name: a, name: b],
        tasks: [{id: a, subject: Left, owner: a}, {id: b, subject: Right, owner: b}]}";
    let world = World::new();
    world.server.respond(|request| {
        let other = if request.who() == "a" { "b" } else { "a" };
        let question = json!({"to": other, "message": "You first?", "expects_reply": true});
        match request.turns() {
            0 => call("SendMessage", question),
            _ if ["will not come", "no reply"].iter().any(|it| request.news().contains(it)) => {
                complete(request.who(), "I decided alone")
            }
            _ => text("I will wait."),
        }
    });

    world.run_team(team, &[]).exits(0);

    assert!(world.server.requests().iter().any(|it| it.news().contains("That will not come")));
}
