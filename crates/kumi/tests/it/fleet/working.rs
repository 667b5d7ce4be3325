//! A member on a worker works as one in a worktree does.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use kumi_testkit::{call, json};

use super::SOLO;
use super::rig::Fleet;
use crate::support::guard::Guard;
use crate::support::player::{Player, bash, edit, read, write};
use crate::support::story::{Sleeper, eventually, has, lacks, query, start_lead};
use crate::support::{World, entry};

#[test]
fn tools_setup_and_verify_run_on_the_worker_and_the_changes_land() {
    let world = World::repository(&[
        ("app", "committed\n"),
        ("old/file", ""),
        (".gitignore", ".env\ndeps/\n"),
        (".gitattributes", "* text eol=lf\n"),
    ]);
    world.write("app", "uncommitted\n");
    world.write(".env", "the user's\n");
    let fleet = Fleet::start(&world);
    let mut command = fleet.worker_command(&[], "box", &[]);
    let worker = fleet.launch("box", command.env("WHERE", "far").env("OPENAI_API_KEY", "a-key"));
    let team = "{members: [{name: a, worker: [], setup: 'mkdir deps && echo $WHERE > deps/lib'}],
        tasks: [{id: work, subject: Work, verify: 'test $WHERE = far -a -x run -a -e theirs'}]}";
    let (run, mut a) = (fleet.host(team, &[]), Player::new(&world, "a"));

    has(&a.does(read("app")), "uncommitted");
    has(&a.does(read("deps/lib")), "far");
    assert_eq!(
        a.does(bash("test ! -e .env && printenv OPENAI_API_KEY; git status -s")),
        "(no output)"
    );
    let root = a.does(bash("pwd"));
    has(&a.request().system(), &format!("You work in {root}."));
    a.does(edit(&format!("{root}/app"), "uncommitted", "edited"));
    a.does(bash(r"{ printf '\211PNG'; head -c 449996 /dev/zero | tr '\0' x; } > large"));
    assert_eq!(a.says(read("large")).request().images(), 1);
    a.does(bash(&format!(
        "cd {root}; printf 'x\\r\\n' > run; chmod +x run; ln -s app link; rm -r old"
    )));
    has(&a.does(call("Grep", json!({"pattern": "edited"}))), "app");
    a.says(write(".env", "mine")).hears(&["will not land"]);
    has(&world.run(&["status"]).exits(0).stdout, "a on box");
    assert_eq!(world.read("app"), "uncommitted\n");
    world.write("theirs", "");
    a.completes();

    assert_eq!(entry(&run.wait().exits(0).json()["members"], "a")["worker"], "box");
    assert_eq!([world.read("app"), world.read("run")], ["edited\n", "x\r\n"]);
    assert_eq!(world.read(".env"), "the user's\n");
    assert_eq!(world.path("large").metadata().unwrap().len(), 450_000);
    assert_ne!(world.path("run").metadata().unwrap().permissions().mode() & 0o100, 0);
    assert_eq!(world.path("link").read_link().unwrap(), Path::new("app"));
    assert!(!world.path("old").exists() && !world.path("deps").exists());
    assert_eq!(fleet.streams(), ["kumi1-offers"]);
    worker.logs("Released a");
    let folder = world.path("~/machines/box/workers/1");
    eventually("the worker is empty", || folder.read_dir().unwrap().next().is_none().then_some(()));
    world.run(&["undo"]).exits(0);
    assert_eq!(world.read("app"), "uncommitted\n");
}

#[test]
fn the_tree_travels_once_and_a_conflict_goes_back_to_its_owner() {
    let noise: String = std::iter::repeat_with(fastrand::alphanumeric).take(2_000_000).collect();
    let world = World::repository(&[("port", "80\n"), ("noise", &noise)]);
    let fleet = Fleet::start(&world);
    let worker = fleet.worker("box", &["--slots=2"]);
    let team = "{members: [{name: a, worker: []}, {name: b, worker: []}],
        tasks: [{id: left, subject: Left, owner: a}, {id: right, subject: Right, owner: b}]}";
    let run = fleet.host(team, &[]);
    let [mut a, mut b] = ["a", "b"].map(|name| Player::new(&world, name));

    a.does(edit("port", "80", "81"));
    b.does(edit("port", "80", "82"));
    a.completes();
    eventually("it lands", || (world.read("port") == "81\n").then_some(()));
    b.completes().hears(&["port conflicts"]);
    has(&b.does(read("port")), "<<<<<<<");
    b.does(write("port", "83\n"));
    b.completes();

    run.wait().exits(0);
    assert_eq!(world.read("port"), "83\n");
    let log = worker.log();
    let sizes = log.lines().filter_map(|line| line.strip_prefix("Received ")?.split(' ').next());
    assert_eq!(sizes.filter(|size| size.parse::<usize>().unwrap() > 2000).count(), 1, "{log}");
}

#[test]
fn a_member_waits_visibly_for_a_worker_with_all_its_labels() {
    let world = World::repository(&[]);
    let fleet = Fleet::start(&world);
    let plain = fleet.worker("plain", &["--label=linux"]);
    let run = fleet.host(&SOLO.replace("[]", "[linux, gpu]"), &[]);

    let status = || Some(world.run(&["status"]).stdout).filter(|it| it.contains("waiting"));
    has(&eventually("it waits", status), "waiting for a worker labelled linux, gpu");
    assert_eq!(query(&world, "status")["state"], "running");
    let _fitting = fleet.worker("fitting", &["--label=gpu", "--label=big", "--label=linux"]);
    Player::new(&world, "a").completes();

    assert_eq!(entry(&run.wait().exits(0).json()["members"], "a")["worker"], "fitting");
    lacks(&plain.log(), "Took");
}

#[test]
fn the_wait_for_a_worker_ends_and_costs_no_request() {
    let world = World::repository(&[]);
    let fleet = Fleet::start(&world);

    let ended = fleet.host(SOLO, &["--worker-wait=1"]).wait().exits(1);

    has(&ended.stderr, "no worker took it within 1 s");
    assert!(world.server.requests().is_empty());
    assert_eq!(fleet.streams(), ["kumi1-offers"]);
    has(&Guard::AcceptEdits.start(&world, SOLO).wait().exits(2).stderr, "--nats");
}

#[test]
fn models_are_shown_worker_only_in_a_run_with_a_server() {
    let world = World::repository(&[]);
    let fleet = Fleet::start(&world);
    for (flags, count) in [(&[][..], 0), (&[fleet.flags[0].as_str()][..], 2)] {
        let (run, lead) = start_lead(&world, flags);
        let tools = lead.body()["tools"].to_string();
        assert_eq!(tools.matches(r#""worker":"#).count(), count, "{tools}");
        lead.reply("The end.");
        run.wait().exits(0);
    }
}

#[test]
fn a_member_that_is_stopped_ends_its_commands_and_frees_its_slot() {
    let world = World::repository(&[]);
    let fleet = Fleet::start(&world);
    let _worker = fleet.worker("box", &["--slots=1"]);
    let (run, mut a, sleeper) = (fleet.host(SOLO, &[]), Player::new(&world, "a"), Sleeper::new());

    a.does(call("Bash", json!({"command": "echo served", "run_in_background": true})));
    has(&a.does(call("TaskOutput", json!({"task_id": "job-1", "block": true}))), "served");
    a.does(call("Bash", json!({"command": sleeper.0, "run_in_background": true})));
    a.says(bash(&sleeper.0));
    sleeper.wait_for(&world, 2);
    world.run(&["spawn", "b", "--worker"]).exits(0);
    assert_eq!(fleet.place_of("b"), None);
    world.run(&["stop", "a"]).exits(0);

    sleeper.wait_for(&world, 0);
    Player::new(&world, "b").completes();
    run.wait().exits(0);
}
