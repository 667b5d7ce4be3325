//! The host's rules hold on a worker as they do at home.

use kumi_testkit::{call, json};

use super::rig::Fleet;
use crate::support::guard::Guard;
use crate::support::player::{Player, bash, read, write};
use crate::support::story::{has, lacks};
use crate::support::{Running, World};

#[test]
fn rules_limits_and_protected_files_hold() {
    let world = World::repository(&[
        ("src/app", "token in the open\n"),
        ("src/key.pem", "token of the user's\n"),
        ("src/frozen", "cold\n"),
        (".gitignore", "deps/\n"),
    ]);
    let fleet = Fleet::start(&world);
    let _worker = fleet.worker("box", &[]);
    let team = "{members: [{name: a, worker: [], writes: [src/**, .claude/**]}],
        tasks: [{id: work, subject: Work}]}";
    let rules = "--disallowedTools=Read(*.pem),Edit(src/frozen)";
    let (run, mut a) = (fleet.host(team, &[rules]), Player::new(&world, "a"));

    a.says(write("elsewhere", "")).hears(&["may change only"]);
    let script = "for f in src/app src/frozen elsewhere .claude/settings.json; do
        mkdir -p .claude; echo changed > $f; done";
    a.says(bash(script)).hears(&[
        "src/frozen was not",
        "elsewhere was not",
        "protected",
        "kept as",
    ]);
    let after = a.does(bash("cat src/frozen; echo token >> src/app; ls"));
    assert_eq!(after, "cold\nsrc");

    let grep = a.does(call("Grep", json!({"pattern": "token", "output_mode": "content"})));
    has(&grep, "src/app");
    lacks(&(grep + &a.does(call("Glob", json!({"pattern": "*"})))), "key.pem");
    let links = "mkdir deps; cd deps; ln -s ../src/key.pe? inside; ln -s ~/.cache/runs outside";
    a.does(bash(links));
    a.says(read("deps/inside")).hears(&["Read(*.pem)"]);
    a.says(read("deps/outside")).hears(&["leads out of your workspace"]);
    a.says(bash("sh -c 'cat $0' \"$(ls -d src/k*)\""));
    lacks(&a.request().text(), "of the user's");
    a.completes();

    run.wait().exits(0);
    assert_eq!(world.git(&["status", "--short"]), " M src/app\n");
    has(&world.run(&["diff"]).exits(0).stderr, "refused");
}

#[test]
fn a_command_has_the_network_only_if_it_was_allowed() {
    let world = World::repository(&[]);
    let fleet = Fleet::start(&world);
    let _worker = fleet.worker("box", &[]);
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let run = fleet.host(super::SOLO, &["--allowedTools=Bash(./allowed)"]);
    let mut a = Player::new(&world, "a");

    a.does(write("other", &format!("#!/usr/bin/env bash\n: <> /dev/tcp/127.0.0.1/{port}\n")));
    a.does(bash("chmod +x other; cp other allowed"));
    a.says(bash("./other")).hears(&["Exit code 1"]);
    a.does(bash("./allowed"));
    a.completes();

    run.wait().exits(0);
}

#[test]
fn a_read_only_creator_gains_nothing_by_asking_for_a_worker() {
    let world = World::repository(&[]);
    let fleet = Fleet::start(&world);
    let _worker = fleet.worker("box", &[]);
    let team =
        "{members: [{name: a, tools: [Read, Bash, Agent]}], tasks: [{id: 1, subject: Look}]}";
    let run = fleet.host(team, &["--disallowedTools=Bash(curl *)"]);
    let mut a = Player::new(&world, "a");

    let hire = |setup| call("Agent", json!({"prompt": "Go", "worker": [], "setup": setup}));
    a.says(hire("curl --version")).hears(&["is refused"]);
    world.server.reserve("a");
    world.server.respond(|request| match request.results().first() {
        None => kumi_testkit::Response::from(bash("echo text > file")),
        Some(result) => result.text.as_str().into(),
    });
    let answer = a.does(hire("true"));
    assert!(answer.contains("thrown away") || answer.contains("read-only"), "{answer}");
    a.completes();

    run.wait().exits(0);
    assert_eq!(world.git(&["status", "--short"]), "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_machine_without_a_sandbox_is_no_worker() {
    let world = World::new();
    let fleet = Fleet::start(&world);
    let bare = Guard::NoSandbox.kumi(&world, &[]);
    let path = bare.get_envs().find_map(|(name, value)| value.filter(|_| name == "PATH")).unwrap();

    let refused = Running::start(fleet.worker_command(&[], "box", &[]).env("PATH", path)).wait();

    has(&refused.exits(2).stderr, "needs a sandbox");
}

#[test]
fn a_subagent_works_on_its_creators_worker_under_its_own_limits() {
    let world = World::repository(&[(".gitignore", "deps/\n")]);
    let fleet = Fleet::start(&world);
    let _worker = fleet.worker("box", &["--slots=1"]);
    let (run, mut a) = (fleet.host(super::SOLO, &[]), Player::new(&world, "a"));
    world.server.reserve("a");
    world.server.respond(|request| match request.results().first() {
        None => kumi_testkit::Response::from(bash("cat deps/lib | tee mine beyond")),
        Some(result) => result.text.as_str().into(),
    });

    a.does(bash("mkdir deps; echo only there > deps/lib"));
    let answer = a.does(call("Agent", json!({"prompt": "Go", "writes": ["mine"]})));

    has(&answer, "beyond was not changed");
    assert_eq!(a.does(bash("cat mine; ls")), "only there\ndeps\nmine");
    a.completes();
    run.wait().exits(0);
    assert_eq!(world.git(&["status", "--short"]), "?? mine\n");
}
