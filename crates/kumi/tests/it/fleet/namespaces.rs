//! One team through every fault, with each worker in a network namespace of its own.

use std::process::Command;
use std::time::{Duration, Instant};

use super::rig::{Daemon, Fleet};
use crate::support::player::{Player, bash};
use crate::support::story::{eventually, has};
use crate::support::{Running, World};

/// Set for the copy of the test that runs in a network made for it.
const INSIDE: &str = "KUMI_TEST_IN_OWN_NETWORK";
const SERVER: &str = "10.9.0.1";

const TEAM: &str = "{members: [{name: a, worker: []}, {name: b, worker: []}], tasks: [
    {id: a1, subject: Cut, owner: a}, {id: b1, subject: Killed, owner: b},
    {id: a2, subject: Restarted, owner: a, blockedBy: [a1, b1]},
    {id: b2, subject: Resumed, owner: b, blockedBy: a2, verify: test -s a1 -a -s b1 -a -s a2}]}";

fn sh(world: &World, script: &str) {
    Running::start(world.program("sh").args(["-ec", script])).wait().exits(0);
}

/// A worker whose only way out is the link `wNUMBER` to the bridge.
fn machine(fleet: &Fleet<'_>, number: usize) -> Daemon {
    let script = format!(
        "echo plug >&2; until ip link set wire up 2>/dev/null; do sleep 0.05; done
         ip link set lo up; ip address add 10.9.0.1{number}/24 dev wire; exec \"$@\""
    );
    let (name, world) = (format!("w{number}"), fleet.world);
    let launcher = ["unshare", "--net", "sh", "-ec", &script, "sh"];
    let mut command = fleet.worker_command(&launcher, &name, &["--slots=1"]);
    let worker = Daemon::start(&mut command, world.path(&format!("~/{name}.log")), "plug");
    let id = worker.id();
    sh(world, &format!("ip link add {name} up master lan type veth peer name wire netns {id}"));
    worker.logs("is ready");
    worker
}

/// Has `member` add a line to `file`, and then start a command that never ends.
fn begin_task(fleet: &Fleet<'_>, member: &mut Player<'_>, file: &str) {
    member.does(bash(&format!("echo done >> {file}")));
    let endless = format!("echo partial | tee -a {file}; sleep 2; {}", Fleet::held(file));
    member.says(bash(&endless));
    fleet.await_start(file);
}

/// Checks the time from a fault to the member's next request, which waits for its next worker.
fn taken_over(since: Instant, fault: &str) {
    let time = since.elapsed();
    println!("Taken over {time:.1?} after {fault}");
    assert!(time < Duration::from_secs(15));
}

#[test]
#[ignore = "needs root, for network namespaces, and takes a minute"]
fn every_task_lands_once_through_a_partition_a_killed_worker_a_restart_and_a_killed_host() {
    if std::env::var_os(INSIDE).is_none() {
        let name = std::thread::current().name().unwrap().to_owned();
        let mut again = Command::new("unshare");
        again.arg("--net").arg(std::env::current_exe().unwrap()).env(INSIDE, "1");
        let status = again.args(["--exact", &name, "--ignored", "--nocapture"]).status();
        return assert!(status.unwrap().success());
    }
    assert!(Command::new("ip").args(["link", "set", "lo", "up"]).status().unwrap().success());
    let world = World::repository(&[]);
    sh(&world, &format!("ip link add lan up type bridge; ip address add {SERVER}/24 dev lan"));
    let mut fleet = Fleet::protected(&world, SERVER, SERVER);
    let mut workers: Vec<_> = (0..4).map(|number| machine(&fleet, number)).collect();
    let number_of = |worker: &str| worker[1..].parse::<usize>().unwrap();
    let run = fleet.host(TEAM, &[]);
    let [mut a, mut b] = ["a", "b"].map(|name| Player::new(&world, name));

    begin_task(&fleet, &mut a, "a1");
    let (cut_off, since) = (fleet.place_of("a").unwrap(), Instant::now());
    sh(&world, &format!("ip link set {cut_off} nomaster"));
    a.hears(&["was interrupted", "It had printed:\npartial", "has moved"]);
    taken_over(since, "a partition");
    has(&workers[number_of(&cut_off)].log(), "Released a");
    fleet.let_go("a1");
    sh(&world, &format!("ip link set {cut_off} master lan"));
    a.completes();

    begin_task(&fleet, &mut b, "b1");
    workers[number_of(&fleet.place_of("b").unwrap())].kill();
    let since = Instant::now();
    b.hears(&["was interrupted", "has moved"]);
    taken_over(since, "a kill");
    b.completes();

    a.says(bash(&format!("echo done >> a2; {}", Fleet::held("a2"))));
    fleet.await_start("a2");
    fleet.restart_server(|fleet| fleet.let_go("a2"));
    a.hears(&["(no output)"]).completes();

    begin_task(&fleet, &mut b, "b2");
    drop(run);
    let run = fleet.resume();
    b.hears(&["has moved"]).completes();

    run.wait().exits(0);
    for task in ["a1", "b1", "a2", "b2"] {
        assert_eq!((world.read(task).as_str(), fleet.starts_of(task)), ("done\n", 1), "{task}");
    }
    eventually("the server is empty", || (fleet.streams() == ["kumi1-offers"]).then_some(()));
}
