//! Workers, the server and the host can each be lost, and no acknowledged change is.

use rustix::process::Signal;

use super::SOLO;
use super::rig::Fleet;
use crate::support::World;
use crate::support::player::{Player, bash, read, write};
use crate::support::story::{eventually, has};

#[test]
fn another_worker_takes_over_and_the_one_that_comes_back_late_lands_nothing() {
    let world = World::repository(&[("app", "old\n"), (".gitignore", "deps/\n")]);
    let fleet = Fleet::start(&world);
    let first = fleet.worker("first", &[]);
    let run = fleet.host(&SOLO.replace("[]", "[], setup: 'mkdir deps; touch deps/lib'"), &[]);
    let mut a = Player::new(&world, "a");
    a.does(read("app"));
    a.does(write("kept", "acknowledged\n"));
    let _second = fleet.worker("second", &[]);

    a.says(bash(&format!("touch late; {}", Fleet::held("command"))));
    fleet.await_start("command");
    first.signal(Signal::STOP);
    fleet.let_go("command");
    a.hears(&["interrupted, because worker first was lost", "has moved"]);
    first.signal(Signal::CONT);
    first.logs("Released a: its host fell silent");

    assert_eq!(fleet.place_of("a").unwrap(), "second");
    assert_eq!(a.does(bash("cat kept deps/lib; ls")), "acknowledged\napp\ndeps\nkept");
    a.says(write("app", "new\n")).hears(&["Read it before"]);
    a.completes();
    run.wait().exits(0);
    assert_eq!(world.git(&["status", "--short"]), "?? kept\n");
    assert_eq!(fleet.starts_of("command"), 1);
}

#[test]
fn a_command_runs_once_and_is_answered_through_a_restart_of_the_server() {
    let world = World::repository(&[]);
    let mut fleet = Fleet::start(&world);
    let worker = fleet.worker("box", &[]);
    let (run, mut a) = (fleet.host(SOLO, &[]), Player::new(&world, "a"));

    a.says(bash(&format!("{}; echo once | tee -a log", Fleet::held("command"))));
    fleet.await_start("command");
    fleet.restart_server(|fleet| fleet.let_go("command"));
    a.hears(&["once"]);
    fleet.restart_server(|_| {
        a.says(bash("echo twice | tee -a log"));
    });
    a.hears(&["twice"]).completes();

    run.wait().exits(0);
    assert_eq!((world.read("log").as_str(), fleet.starts_of("command")), ("once\ntwice\n", 1));
    assert_eq!(worker.log().matches("Took").count(), 1);
    assert_eq!(fleet.streams(), ["kumi1-offers"]);
}

#[test]
fn a_draining_worker_finishes_its_command_and_hands_the_workspace_on() {
    let world = World::repository(&[]);
    let fleet = Fleet::start(&world);
    let mut first = fleet.worker("first", &[]);
    let (run, mut a) = (fleet.host(SOLO, &[]), Player::new(&world, "a"));

    a.says(bash(&format!("{}; echo finished | tee log", Fleet::held("command"))));
    fleet.await_start("command");
    first.signal(Signal::TERM);
    first.logs("Finishing");
    let _second = fleet.worker("second", &[]);
    fleet.let_go("command");

    assert!(first.wait().success());
    a.hears(&["finished", "has moved"]);
    assert_eq!(a.does(bash("cat log")), "finished");
    a.completes();
    run.wait().exits(0);
}

#[test]
fn a_killed_host_resumes_from_its_checkpoints() {
    let world = World::repository(&[]);
    let fleet = Fleet::start(&world);
    let _worker = fleet.worker("box", &["--slots=2"]);
    let (run, mut a) = (fleet.host(SOLO, &[]), Player::new(&world, "a"));
    a.does(bash("echo once >> log"));
    a.says(bash(&Fleet::held("command")));
    fleet.await_start("command");

    drop(run);
    let run = fleet.resume();

    a.hears(&["has moved"]);
    assert_eq!(a.does(bash("cat log")), "once");
    a.completes();
    run.wait().exits(0);
    assert_eq!((world.read("log").as_str(), fleet.starts_of("command")), ("once\n", 1));
    assert_eq!(fleet.streams(), ["kumi1-offers"]);
}

#[test]
fn clean_removes_what_a_killed_host_left_on_the_server() {
    let world = World::repository(&[]);
    let fleet = Fleet::start(&world);
    let run = fleet.host(SOLO, &[]);
    eventually("it has buckets", || {
        let has_queue = world.path("~/nats/jetstream/$G/streams").exists();
        (has_queue && fleet.streams().len() == 3).then_some(())
    });

    drop(run);

    has(&world.run(&["clean", "--all"]).exits(0).stdout, "Removed");
    assert_eq!(fleet.streams(), ["kumi1-offers"]);
}
