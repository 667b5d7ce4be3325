//! `kumi build`, `kumi hunt` and `kumi debate`, each from its command to its result.

use kumi_testkit::{Block, Request, Response, call, json};

use crate::support::story::{ask, bash, finish, has, lacks, write};
use crate::support::{World, assigned, complete, entry};

const EDITS: [&str; 2] = ["--permission-mode", "acceptEdits"];

#[test]
fn a_debate_of_three_members_and_three_rounds_takes_nine_requests_and_a_verdict() {
    let world = World::repository(&[]);
    world.server.respond(finish);

    let run = world.run(&["debate", "Tabs or {{rounds}} spaces?"]).exits(0);

    assert_eq!(run.stdout, "judge did verdict.\n");
    assert_eq!(world.server.requests().len(), 10);
    let red_team = world.server.requests_from("red-team");
    has(&red_team[0].system(), "Tabs or {{rounds}} spaces?");
    lacks(&red_team[0].news(), "advocate did");
    has(&red_team[2].news(), "advocate did argue.advocate.2.");
    has(&world.server.requests_from("judge")[0].news(), "red-team did argue.red-team.3.");
}

#[test]
fn debaters_can_ask_each_other_within_a_round() {
    let world = World::new();
    world.server.respond(|request| match (request.who(), request.turns()) {
        ("red-team", 0) => ask("advocate", "How many users?").into(),
        ("red-team", _) if !request.text().contains("About nine.") => "Waiting.".into(),
        ("advocate", _) if request.news().contains("How many users?") => {
            let reply = call("SendMessage", json!({"to": "red-team", "message": "About nine."}));
            Response::new([reply, finish(request)])
        }
        ("advocate", 1..) => "Answered.".into(),
        _ => finish(request).into(),
    });

    world.run(&["debate", "Should we shard?", "--rounds", "1"]).exits(0);

    has(&world.server.requests_from("red-team").last().unwrap().text(), "About nine.");
}

#[test]
fn a_hunt_tests_hypotheses_apart_then_against_each_other_and_keeps_the_users_file() {
    let world = World::repository(&[("app.py", "start()\n"), ("findings.md", "Mine.\n")]);
    world.server.respond(|request| match (request.who(), request.turns()) {
        ("investigator-1", 0) => bash("echo probe > app.py; cat app.py"),
        _ => finish(request),
    });

    let run = world.run(&["hunt", "It exits after one message"]).exits(0);

    has(&world.server.requests_from("investigator-1")[1].news(), "probe");
    let fifth = world.server.requests_from("investigator-5");
    has(&fifth[0].system(), "It exits after one message");
    has(&fifth[0].news(), "detective did frame.");
    lacks(&fifth[0].news(), "investigator-2 did");
    has(&fifth[1].news(), "investigator-2 did investigate.investigator-2.");
    has(
        &world.server.requests().last().unwrap().news(),
        "investigator-3 did refute.investigator-3.",
    );
    assert_eq!(world.server.requests().len(), 13);
    assert_eq!([world.read("app.py"), world.read("findings.md")], ["start()\n", "Mine.\n"]);
    assert_eq!(world.read("findings-2.md"), run.stdout);
}

#[test]
fn a_smaller_hunt_writes_findings_md() {
    let world = World::repository(&[]);
    world.server.respond(finish);

    world.run(&["hunt", "It hangs", "--hypotheses", "2"]).exits(0);

    assert_eq!(world.read("findings.md"), "detective did findings.\n");
    assert_eq!(world.server.requests().len(), 6);
}

fn planned(id: &str, blockers: &[&str]) -> Block {
    let (file, verify) = (format!("{id}.txt"), format!("grep done {id}.txt"));
    call(
        "TaskCreate",
        json!({"id": id, "subject": id, "blockedBy": blockers, "writes": file, "verify": verify}),
    )
}

/// Plans three layers, gets `left` wrong once, and has the reviewer send `right` back once.
fn build(request: &Request) -> Response {
    let task = assigned(request);
    let edit = |text| Response::new([write(&format!("{task}.txt"), text), finish(request)]);
    match task.as_str() {
        "plan" => Response::new([
            planned("api", &[]),
            planned("left", &["api"]),
            planned("right", &["api"]),
            planned("tests", &["left", "right"]),
            complete("plan", "The shared design."),
        ]),
        "right.review" => {
            call("TaskUpdate", json!({"taskId": task, "status": "failed", "result": "Too short."}))
                .into()
        }
        "left" if !request.news().contains("gate failed") => edit("wrong"),
        "right" if request.news().contains("Too short.") => edit("done, at length"),
        "api" | "left" | "right" | "tests" => edit("done"),
        _ => finish(request).into(),
    }
}

#[test]
fn a_build_is_planned_then_each_task_is_verified_and_reviewed_and_the_whole_is_checked() {
    let world = World::repository(&[]);
    world.server.respond(build);

    let args = [&["build", "A parser for dates.", "--output-format", "json"][..], &EDITS].concat();
    let result = world.run(&args).exits(0).json();

    assert_eq!(result["result"], "reviewer did accept.");
    let task = |id: &str| entry(&result["tasks"], id);
    for id in ["api", "left", "right", "tests"] {
        assert_eq!(task(&format!("{id}.review"))["owner"], "reviewer");
    }
    assert_ne!(task("left")["owner"], task("right")["owner"]);
    assert_eq!(task("accept")["blockedBy"], json!(["plan", "api", "left", "right", "tests"]));
    assert_eq!([world.read("left.txt"), world.read("right.txt")], ["done", "done, at length"]);
    let requests = world.server.requests();
    has(&requests[0].system(), "A parser for dates.");
    has(&requests[1].news(), "The shared design.");
    assert_eq!(assigned(requests.last().unwrap()), "accept");
}

#[test]
fn a_spec_may_be_a_file_a_checklist_or_a_folder_of_task_files() {
    let world = World::repository(&[(
        "specs/my tasks.md",
        "- [x] T001 Set up\n- [ ] T002 [P] Add the model\n",
    )]);
    world.write(
        "~/list/1.json",
        r#"{"id": "1", "subject": "Schema", "status": "completed", "blocks": ["2"]}"#,
    );
    world.write(
        "~/list/2.json",
        r#"{"id": "2", "subject": "Queries", "description": "Use indexes."}"#,
    );
    world.server.respond(finish);
    let run = |spec: &str| world.run(&[&["build", spec][..], &EDITS].concat());
    let shown = || world.server.requests().last().unwrap().system();

    has(&run("specs/task.md").exits(2).stderr, "specs/task.md");
    has(&run("specs").exits(2).stderr, "no task files");
    has(&run(" ").exits(2).stderr, "it is empty");
    assert!(world.server.requests().is_empty());
    run("specs/my tasks.md").exits(0);
    has(&shown(), "- [ ] T002 [P] Add the model");
    run("../home/list").exits(0);
    has(&shown(), "Task 1 (completed): Schema");
    has(&shown(), "Task 2 (pending): Queries\nBlocked by: 1\nUse indexes.");
}

#[test]
fn a_build_that_could_not_edit_stops_before_any_request() {
    let world = World::repository(&[]);

    has(&world.run(&["build", "A parser"]).exits(2).stderr, "--permission-mode acceptEdits");
    has(&world.run(&["build", "A parser", "--dry-run"]).exits(0).stdout, "architect");
    assert!(world.server.requests().is_empty());

    world.server.respond(finish);
    world.run(&["build", "A parser", "--allowedTools", "Edit(src/**)"]).exits(0);
}

#[test]
fn a_printed_copy_of_a_built_in_team_is_the_same_team() {
    let world = World::repository(&[]);
    world.write("app.py", "start()\n");
    for (name, input) in [
        ("review", "depth=full"),
        ("build", "spec=A b"),
        ("hunt", "symptom=x"),
        ("debate", "question=x"),
    ] {
        world.write("~/copy.yaml", &world.run(&["teams", name]).exits(0).stdout);
        let plan =
            |team| world.run(&["run", "--dry-run", "--var", input, "--team", team]).exits(0).stdout;

        assert_eq!(plan("../home/copy.yaml"), plan(name));
    }
}
