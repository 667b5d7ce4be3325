//! A team comes back after `kill -9`, Ctrl-C or a full disk, and leaves no process behind.

use std::process::{Command, Stdio};

use kumi_testkit::{call, json};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::guard::{Guard, Pipe};
use crate::support::player::{Player, bash, mail, write};
use crate::support::{Running, World, assigned, complete, entry};

const SOLO: &str = "{members: [name: a], tasks: [{id: work, subject: Work}]}";

#[test]
fn names_histories_claims_and_unread_mail_return_after_a_kill() {
    let team = "{members: [name: a, name: b], tasks: [{id: x, subject: X}, {id: y, subject: Y}]}";
    let world = World::new();
    let run = Guard::AcceptEdits.start(&world, team);
    let [mut a, mut b] = ["a", "b"].map(|name| Player::new(&world, name));
    b.does(write("draft", "half of it"));
    a.does(mail("b", "The port is 9090"));
    world.run(&["send", "b", "Mind the tests"]).exits(0);
    let claims = [assigned(a.request()), assigned(b.request())];

    drop(run);
    let run = Guard::AcceptEdits.resume(&world);

    let [mut a, mut b] = ["a", "b"].map(|name| Player::new(&world, name));
    assert_eq!([assigned(a.request()), assigned(b.request())], claims);
    let history = b.request().text();
    for once in ["half of it", "The port is 9090", "Mind the tests"] {
        assert_eq!(history.matches(once).count(), 1, "{once} in {history}");
    }
    a.completes();
    b.completes();
    run.wait().exits(0);
}

#[test]
fn a_running_command_dies_with_its_host_and_is_reported_instead_of_rerun() {
    let cases = [Guard::AcceptEdits, Guard::NoSandbox].into_iter().flat_map(|guard| {
        [(Signal::KILL, None), (Signal::INT, Some(130)), (Signal::TERM, Some(143))]
            .map(|(signal, status)| (guard, signal, status))
    });
    for (guard, signal, status) in cases {
        let world = World::new();
        let pipe = Pipe::new(&world);
        let mut host = guard.team(&world, SOLO);
        let mut host = host.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut a = Player::new(&world, "a");
        let hold = format!("exec 3> {}; sleep 600 & sleep 600", Pipe::PATH);
        a.says([bash(&format!("echo ran >> node_modules/runs; {hold}")), write("after", "")]);
        let all_are_gone = pipe.meet_writer();

        kill_process(Pid::from_child(&host), signal).unwrap();
        assert_eq!(host.wait().unwrap().code(), status);
        all_are_gone();

        let run = guard.resume(&world);
        a.hears(&["was interrupted", "Not run"]).completes();
        run.wait().exits(0);
        assert_eq!(world.read("node_modules/runs"), "ran\n");
        assert!(!world.path("after").exists());
    }
}

#[test]
fn a_background_job_dies_with_its_host_and_its_member_is_told() {
    let world = World::new();
    let (pipe, run) = (Pipe::new(&world), Guard::AcceptEdits.start(&world, SOLO));
    let mut a = Player::new(&world, "a");
    let command = format!("sleep 600 > {}", Pipe::PATH);
    a.does(call("Bash", json!({"command": command, "run_in_background": true})));
    let all_are_gone = pipe.meet_writer();

    drop(run);
    all_are_gone();

    let run = Guard::AcceptEdits.resume(&world);
    Player::new(&world, "a").hears(&["job-1"]).completes();
    run.wait().exits(0);
}

#[test]
fn what_a_killed_command_wrote_in_place_can_be_undone() {
    let world = World::repository(&[("app", "old\n"), ("notes", "old\n")]);
    let (pipe, run) = (Pipe::new(&world), Guard::NoSandbox.start(&world, SOLO));
    // Kumi needs a moment to see a write, and says nothing when it has.
    let script = format!("echo new > app; echo new > made; sleep 0.5; sleep 600 > {}", Pipe::PATH);
    Player::new(&world, "a").says(bash(&script));
    let all_are_gone = pipe.meet_writer();
    drop(run);
    all_are_gone();
    world.write("notes", "the user's\n");

    world.run(&["undo", "work"]).exits(0);

    assert_eq!(world.git(&["status", "--short", "--", ":!node_modules"]), " M notes\n");
}

#[test]
fn a_second_host_is_refused_and_the_first_goes_on() {
    let world = World::new();
    let (run, mut a) = (world.start_team(SOLO, &[]), Player::new(&world, "a"));
    a.request();

    let refused = world.run(&["resume"]).exits(2);

    assert!(refused.stderr.contains("running"), "{}", refused.stderr);
    a.completes();
    run.wait().exits(0);
    assert_eq!(world.server.requests().len(), 1);
}

#[test]
fn a_teammate_spawned_after_a_resume_reaches_the_lead_once() {
    let world = World::new();
    let run = world.start(&["run", "Find the port"]);
    Player::new(&world, "team-lead").request();
    drop(run);

    let run = world.start(&["resume"]);
    let [mut lead, mut a] = ["team-lead", "a"].map(|name| Player::new(&world, name));
    lead.does(call("Agent", json!({"name": "a", "prompt": "Look"})));
    lead.says("Waiting");
    a.says("It is 9090");

    let history = lead.request().text();
    assert_eq!(["Find the port", "It is 9090"].map(|it| history.matches(it).count()), [1, 1]);
    lead.says("9090");
    assert_eq!(run.wait().exits(0).stdout, "9090\n");
}

/// `kumi`, where no file can grow past a megabyte or so.
fn on_a_small_disk(world: &World, kumi: &Command) -> Command {
    let mut command = world.program("bash");
    command.args(["-c", "trap '' XFSZ; ulimit -f 1000; exec \"$@\"", "-"]);
    command.arg(kumi.get_program()).args(kumi.get_args());
    command.envs(kumi.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

#[test]
fn a_full_disk_stops_the_run_and_no_finished_task_is_done_again() {
    let link =
        |n: u32| json!({"id": n, "subject": "Step", "blockedBy": Vec::from_iter(n.checked_sub(1))});
    let team = json!({"members": [{"name": "a"}], "tasks": Vec::from_iter((0..40).map(link))});
    let world = World::new();
    world.server.respond(|request| complete(&assigned(request), &"word ".repeat(500)));
    let kumi = Guard::AcceptEdits.team(&world, &team.to_string());

    let stopped = Running::start(&mut on_a_small_disk(&world, &kumi)).wait();

    assert!(stopped.status > 0 && stopped.stderr.contains("disk"), "{stopped:?}");
    assert_eq!(entry(&stopped.json()["tasks"], "0")["status"], "completed");
    Guard::AcceptEdits.resume(&world).wait().exits(0);
    let mut order: Vec<_> = world.server.requests().iter().map(assigned).collect();
    assert!(order.len() <= 41, "only the reply that could not be stored is asked for again");
    order.dedup();
    assert_eq!(order, Vec::from_iter((0..40).map(|n| n.to_string())));
}
