//! The longer sequences of calls that models have learnt from Claude Code work as they are.

use kumi_testkit::{Block, Pending, Request, Response, Value, call, json};

use crate::support::story::*;
use crate::support::{World, assigned, entry};

const NAMES: [&str; 3] = ["a", "b", "c"];
const LINKS: usize = 20;

fn create(subject: &str) -> Block {
    call("TaskCreate", json!({"subject": subject, "description": subject, "activeForm": "Working"}))
}

fn hire(name: &str) -> Block {
    let fields = json!({
        "name": name, "description": "A teammate", "prompt": format!("You are {name}."),
        "subagent_type": "general-purpose", "team_name": "crew", "run_in_background": true,
    });
    call("Agent", fields)
}

fn wait_for(world: &World, mut lead: Pending, is_all: impl Fn(&str) -> bool) -> Pending {
    while !is_all(&lead.text()) {
        lead = step(world, lead, "Waiting.");
    }
    lead
}

#[track_caller]
fn assert_no_call_failed(world: &World) {
    for request in world.server.requests() {
        assert!(request.results().iter().all(|it| !it.is_error), "{}", request.news());
    }
}

/// Claims the task that goes with its name, reads, reports, and completes without a result.
fn reviewer(request: &Request, names_itself: bool) -> Response {
    let name = request.who();
    let task = (NAMES.iter().position(|it| *it == name).unwrap() + 1).to_string();
    let mut claim = json!({"taskId": task, "status": "in_progress"});
    if names_itself {
        claim["owner"] = json!(name);
    }
    match request.turns() {
        0 => [call("TaskUpdate", claim), read(&format!("{name}.txt"))].into(),
        1 => [send(LEAD, &format!("REPORT-{name}")), set_status(&task, "completed")].into(),
        _ => "Done.".into(),
    }
}

#[test]
fn a_review_with_ownerless_tasks_self_claims_reports_and_shutdown_requests() {
    for names_itself in [false, true] {
        let world = World::new();
        NAMES.iter().for_each(|name| world.write(&format!("{name}.txt"), "text\n"));
        world.server.respond(move |request| reviewer(request, names_itself));
        let (run, lead) = start_lead(&world, &[]);

        let team = call("TeamCreate", json!({"team_name": "crew", "description": "A review"}));
        let lead = step(&world, lead, team);
        let lead = step(&world, lead, NAMES.map(|name| create(&format!("Review {name}.txt"))));
        let lead = step(&world, lead, NAMES.map(hire));
        let lead = wait_for(&world, lead, |heard| heard.matches("REPORT-").count() == 3);
        let lead = step(&world, lead, NAMES.map(shut_down));
        let lead = wait_for(&world, lead, |heard| heard.matches("shutdown_approved").count() == 3);
        let lead = step(&world, lead, call("TeamDelete", json!({})));

        let tasks = &conclude(&world, run, lead, 0)["tasks"];
        assert_eq!(["1", "2", "3"].map(|id| &entry(tasks, id)["owner"]), NAMES);
        assert_no_call_failed(&world);
    }
}

fn owner_of(task: usize) -> &'static str {
    NAMES[task % NAMES.len()]
}

/// Lists a gate and a chain behind it, adds blockers and owners later, spawns, and opens the gate.
fn run_chain(world: &World, with_owners: bool, kick_off: Option<Block>) -> Value {
    let (run, lead) = start_lead(world, &[]);
    let lead = step(world, lead, Vec::from_iter((0..=LINKS).map(|n| create(&format!("Step {n}")))));
    let gate = json!({"taskId": "1", "owner": LEAD, "status": "in_progress"});
    let links = (2..=LINKS + 1).map(|task| {
        let mut link =
            json!({"taskId": task.to_string(), "addBlockedBy": [(task - 1).to_string()]});
        if with_owners {
            link["owner"] = json!(owner_of(task));
        }
        link
    });
    let updates = [gate].into_iter().chain(links).map(|update| call("TaskUpdate", update));
    let lead = step(world, lead, Vec::from_iter(updates));
    let lead = step(world, lead, NAMES.map(hire));
    for name in NAMES {
        member_once(world, name, "idle");
    }
    let open = [set_status("1", "completed")].into_iter().chain(kick_off);
    let lead = step(world, lead, Vec::from_iter(open));
    let lead = wait_for(world, lead, |heard| heard.contains("No task is open."));
    conclude(world, run, lead, 0)
}

fn is_assignment(request: &Request) -> bool {
    request.news().contains(" is yours: ")
}

#[test]
fn a_chain_whose_blockers_and_owners_come_in_later_calls_runs_in_order() {
    for with_owners in [false, true] {
        let world = World::new();
        world.server.respond(|request| match is_assignment(request) {
            true => Response::from(set_status(&assigned(request), "completed")),
            false => "ok".into(),
        });

        run_chain(&world, with_owners, None);

        let mut given = world.server.requests();
        given.retain(|request| request.who() != LEAD && is_assignment(request));
        assert_eq!(given.len(), LINKS);
        for (task, request) in (2..).zip(&given) {
            assert_eq!(assigned(request), task.to_string());
            assert!(!with_owners || request.who() == owner_of(task));
        }
        assert_no_call_failed(&world);
    }
}

#[test]
fn hand_off_messages_do_no_harm_to_a_chain() {
    let world = World::new();
    world.server.respond(|request| {
        if !is_assignment(request) {
            return Response::from("ok");
        }
        let task = assigned(request);
        let next = owner_of(task.parse::<usize>().unwrap() + 1);
        [set_status(&task, "completed"), send(next, "The next step is ready")].into()
    });

    run_chain(&world, true, Some(send(owner_of(2), "The first step is ready")));

    assert_no_call_failed(&world);
}

#[test]
fn teammates_that_list_and_claim_before_they_work_finish_a_chain() {
    let world = World::new();
    world.server.respond(|request| {
        let last = request.results().first().map(|result| result.text.clone()).unwrap_or_default();
        if is_assignment(request) || request.news().contains("is ready") {
            Response::from(call("TaskList", json!({})))
        } else if last.contains(&format!("({})", request.who())) && last.contains("[in_progress]") {
            let running = last.lines().find(|line| line.contains("[in_progress]")).unwrap();
            match running.contains(&format!("({})", request.who())) {
                true => set_status(running.split(' ').next().unwrap(), "in_progress").into(),
                false => "ok".into(),
            }
        } else if last.ends_with("is in_progress.") {
            set_status(&assigned(request), "completed").into()
        } else {
            "ok".into()
        }
    });

    let result = run_chain(&world, false, Some(send("a", "The first step is ready")));

    assert!(result["tasks"].as_array().unwrap().iter().all(|task| task["inferred"] == false));
    assert_no_call_failed(&world);
}
