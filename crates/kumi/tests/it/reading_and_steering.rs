//! The commands that read a team, live or ended, and those that steer a live one.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use kumi_testkit::{API_KEY, call, json};

use crate::support::story::*;
use crate::support::{World, complete, entry};

const TEAM: &str = "
members: [name: a]
tasks: [{id: dig, subject: Dig a hole}, {id: fill, subject: Fill it, blockedBy: dig}]";
const NAMED: &[&str] = &["--team-name", "crew"];

fn everything_in(folder: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let below = |path: PathBuf| if path.is_dir() { everything_in(&path) } else { vec![path] };
    children.flat_map(below).collect()
}

#[test]
fn a_team_reads_the_same_way_while_it_runs_and_after_it_has_ended() {
    let world = World::new();
    let run = world.start_team(TEAM, NAMED);
    let a = step(&world, world.server.next("a"), complete("dig", "Two metres deep"));
    let check = |state: &str, done: u64, requests: u64| {
        let listed = &query(&world, "ls")[0];
        assert_eq!(
            json!([listed["team"], listed["state"], listed["tasks_completed"]]),
            json!(["crew", state, done])
        );
        assert_eq!(entry(&query(&world, "tasks"), "fill")["blockedBy"], json!(["dig"]));
        assert_eq!(entry(&query(&world, "usage")["members"], "a")["requests"], requests);
        for (command, part) in [
            ("ls", &*format!("{done}/2")),
            ("status", &format!("Team crew {state}")),
            ("tasks", "Two metres deep"),
            ("log", "started task fill"),
            ("usage", "(total)"),
        ] {
            has(&world.run(&[command]).exits(0).stdout, part);
        }
    };

    check("running", 1, 1);
    a.reply(complete("fill", "Level"));
    let result = run.wait().exits(0).json();

    check("completed", 2, 2);
    assert_eq!(query(&world, "usage")["total_cost_usd"], result["total_cost_usd"]);
    has(&world.run(&["log", "--member", "a"]).stdout, "Task dig is yours");
}

#[test]
fn a_command_means_the_latest_team_unless_it_names_another() {
    let world = World::new();
    world.server.respond(|_| "Hello.");
    assert_eq!(query(&world, "ls"), json!([]));
    has(&world.run(&["status"]).exits(2).stderr, "hint: ");

    for name in ["older", "newer"] {
        world.run(&["run", "Hi.", "--team-name", name]).exits(0);
    }

    assert_eq!(query(&world, "status")["team"], "newer");
    assert_eq!(world.run(&["status", "older", "--json"]).json()["team"], "older");
    has(&world.run(&["status", "oldr"]).exits(2).stderr, "older");
}

#[test]
fn the_user_can_spawn_message_and_stop_members_of_a_live_team() {
    let world = World::new();
    let run = world.start_team(TEAM, &[]);
    let a = world.server.next("a");

    world.run(&["spawn", "b", "Watch the hole.", "--model", "haiku"]).exits(0);
    let b = world.server.next("b");
    has(&b.news(), "Watch the hole.");
    has(b.model(), "haiku");
    has(&world.run(&["spawn", "b"]).exits(2).stderr, "is taken");

    world.run(&["send", "*", "Mind the cable."]).exits(0);
    has(&world.run(&["send", "c", "Hello"]).exits(2).stderr, "the members are: a, b");
    let [a, b] = [a, b].map(|it| step(&world, it, call("TaskList", json!({}))));
    [&a, &b].iter().for_each(|request| has(&request.news(), "Mind the cable."));

    world.run(&["stop", "b"]).exits(0);
    b.wait_for_hang_up();
    step(&world, a, complete("dig", "")).reply(complete("fill", ""));
    run.wait().exits(0);
}

#[test]
fn stop_without_a_name_suspends_the_team_and_steering_then_says_how_to_go_on() {
    let world = World::new();
    let run = world.start_team(TEAM, NAMED);
    let a = world.server.next("a");

    world.run(&["stop"]).exits(0);

    a.wait_for_hang_up();
    assert_eq!(run.wait().json()["subtype"], "error_interrupted");
    for command in [&["send", "a", "Hello"][..], &["spawn", "b"], &["stop", "a"], &["stop"]] {
        has(
            &world.run(command).exits(2).stderr,
            "team crew is not running\nhint: `kumi resume crew`",
        );
    }
}

#[test]
fn state_and_socket_are_private_to_the_user_and_hold_no_key() {
    let world = World::new();
    let _run = world.start_team(TEAM, &[]);
    let _a = step(&world, world.server.next("a"), complete("dig", ""));

    let files = everything_in(&world.path("~/state"));

    let (sockets, files): (Vec<_>, Vec<_>) =
        files.iter().partition(|path| path.metadata().unwrap().file_type().is_socket());
    assert_eq!(sockets.len(), 1);
    for folder in [sockets[0].parent().unwrap(), &world.path("~/state")] {
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
    assert!(files.iter().any(|path| path.ends_with("journal.db")));
    for file in files {
        lacks(&String::from_utf8_lossy(&fs::read(file).unwrap()), API_KEY);
    }
    assert_eq!(everything_in(&world.project), [""; 0].map(PathBuf::from));
}
