//! Faults that can heal are waited out. Those that cannot cost one member, and none of its work.

use kumi_testkit::{Fault, Response, Wire, call, json};

use crate::support::guard::Guard;
use crate::support::player::{Player, bash, write};
use crate::support::{Running, World, complete, entry};

const SOLO: &str = "{members: [name: a], tasks: [{id: work, subject: Work}]}";

#[test]
fn overload_and_rate_limits_are_waited_out_in_view_of_the_user() {
    for wire in Wire::ALL {
        let mut world = World::new();
        world.wire = wire;
        let overloaded = Response::status(if wire == Wire::Messages { 529 } else { 503 });
        let limited = Response::status(429).header("retry-after-ms", "10");
        world.server.replies("a", [overloaded, limited, complete("work", "Done").into()]);

        let run = world.run_team(SOLO, &["--model", "scripted"]).exits(0);

        assert!(run.stderr.contains("429"), "{}", run.stderr);
        let requests = world.server.requests();
        assert!(requests.iter().all(|request| request.raw() == requests[0].raw()));
    }
}

#[test]
fn the_calls_of_a_broken_stream_never_run() {
    thread_for_each_wire(|wire| {
        let mut world = World::new();
        world.wire = wire;
        let append = |word: &str| Response::new([bash(&format!("echo {word} >> log"))]);
        let broken =
            [Fault::Cut, Fault::EndEarly, Fault::Error].map(|it| append("broken").fault(it));
        let whole = [append("whole"), complete("work", "Done").into()];
        world.server.replies("a", broken.into_iter().chain(whole));

        Running::start(Guard::AcceptEdits.team(&world, SOLO).args(["--model", "scripted"]))
            .wait()
            .exits(0);

        assert_eq!(world.read("log"), "whole\n");
    });
}

/// The waits between attempts are real, so they are sat out side by side.
fn thread_for_each_wire(story: impl Fn(Wire) + Copy + Send) {
    std::thread::scope(|scope| drop(Wire::ALL.map(|wire| scope.spawn(move || story(wire)))));
}

#[test]
fn a_stalled_stream_is_given_up_and_asked_for_again() {
    let world = World::new();
    let done = || Response::from(complete("work", "Done"));
    world.server.replies("a", [done().fault(Fault::Stall), done()]);
    let settings = json!({"providers": {"anthropic": {"idleTimeoutMs": 1500}}}).to_string();

    world.run_team(SOLO, &["--settings", &settings]).exits(0);

    world.server.requests()[0].wait_for_hang_up();
}

#[test]
fn a_wrong_key_or_no_credit_is_not_retried_and_leaves_the_team_to_resume() {
    for refusal in [Response::status(401), Response::out_of_credit()] {
        let world = World::new();
        world.server.replies("a", [refusal, complete("work", "Done").into()]);

        let stopped = world.run_team(SOLO, &[]);

        assert!(stopped.status > 0 && stopped.stderr.contains("hint"), "{stopped:?}");
        assert_eq!(world.server.requests().len(), 1);
        world.run(&["resume"]).exits(0);
    }
}

#[test]
fn a_member_that_fails_for_good_frees_its_task_for_another() {
    let team = "{members: [name: a, name: b], tasks: [{id: work, subject: Work}]}";
    let world = World::new();
    world.server.respond(|request| match request.number() {
        0 => Response::error(400, "unreadable request"),
        _ => complete("work", "Done").into(),
    });

    let result = world.run_team(team, &[]).exits(0).json();

    let requests = world.server.requests();
    assert_eq!(requests.len(), 2);
    assert_eq!(entry(&result["members"], requests[0].who())["status"], "failed");
    assert_eq!(entry(&result["tasks"], "work")["owner"], requests[1].who());
}

#[test]
fn a_replacement_is_handed_the_failed_members_notes_and_changes() {
    let world = World::new();
    let run = Running::start(&mut Guard::AcceptEdits.kumi(&world, &["run", "Go"]));
    let [mut lead, mut a, mut b] = ["team-lead", "a", "b"].map(|name| Player::new(&world, name));
    let spawn = |name| call("Agent", json!({"name": name, "prompt": "Work"}));
    lead.says([call("TaskCreate", json!({"subject": "Parse", "owner": "a"})), spawn("a")]);
    lead.says("Waiting");
    a.does(write("lexer.rs", "half"));
    a.does(call("Note", json!({"text": "Tabs count as eight"})));

    a.says(Response::error(400, "unreadable request"));
    lead.hears(&["unreadable request"]);
    lead.says([call("TaskUpdate", json!({"taskId": "1", "owner": "b"})), spawn("b")])
        .says("Waiting");

    b.hears(&["Task 1 is yours", "a had this task before", "lexer.rs", "Tabs count as eight"]);
    b.does(bash("echo ' and the rest' >> lexer.rs"));
    b.completes();
    lead.hears(&["Task 1 is completed"]).says("Done");
    run.wait().exits(0);
    assert_eq!(world.read("lexer.rs"), "half and the rest\n");
}
