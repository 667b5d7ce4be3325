//! What a worker adds to a call, and how work spreads over workers, all on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use kumi_testkit::{Block, Value, call, json};

use crate::figures::Figures;
use crate::rig::{Bench, NO_BUDGET, Rig, Run, complete, source};

const CALLS: usize = 100;
/// How long each command waits, and how many of them each member runs.
const WAIT: Duration = Duration::from_secs(2);
const COMMANDS: usize = 10;

/// Makes the call for the file with this number.
type Maker = fn(usize) -> Block;

/// A server or a worker, which is killed when this is dropped.
struct Daemon(Child);

impl Daemon {
    /// Starts `command`, and returns it with the first line of its log that has `ready` in it.
    fn start(command: &mut Command, ready: &str) -> Result<(Self, String)> {
        let name = command.get_program().display().to_string();
        let child = command.stderr(Stdio::piped()).spawn();
        let mut daemon = Self(child.with_context(|| format!("cannot run {name}"))?);
        let log = daemon.0.stderr.take().context("it has no log")?;
        let mut lines = BufReader::new(log).lines().map_while(Result::ok);
        let line = lines.find(|line| line.contains(ready)).context("it never became ready")?;
        std::thread::spawn(move || lines.for_each(drop));
        Ok((daemon, line))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

/// Starts a server, `workers` workers with a slot each, and a team with a task for each member.
fn start(
    bench: &Bench,
    rig: &Rig,
    workers: usize,
    members: Vec<Value>,
) -> Result<(Run, Vec<Daemon>)> {
    (0..200).try_for_each(|n| rig.write(format!("src/{n}.txt"), &source("line", 4000)))?;
    let task = |it: &Value| json!({"id": it["name"], "subject": "Step", "owner": it["name"]});
    let tasks = Vec::from_iter(members.iter().map(task));
    rig.write("team.json", &json!({"members": members, "tasks": tasks}).to_string())?;
    rig.commit()?;

    let unpacked = bench.tools.join("nats-server");
    let mut server = rig.command(if unpacked.exists() { unpacked } else { "nats-server".into() });
    server.args(["-js", "-a", "127.0.0.1", "-p", "-1", "-sd"]).arg(rig.home());
    let (server, listening) = Daemon::start(&mut server, "client connections on")?;
    let nats = format!("--nats=nats://{}", listening.rsplit(' ').next().unwrap_or_default());
    let mut daemons = vec![server];
    for _ in 0..workers {
        daemons.push(Daemon::start(&mut rig.kumi(&["worker", &nats, "--slots=1"]), "is ready")?.0);
    }
    let args = ["run", "--team=team.json", "--permission-mode=acceptEdits", NO_BUDGET, &nats];
    Ok((rig.start(&args)?, daemons))
}

fn bash(command: &str) -> Block {
    call("Bash", json!({"command": command}))
}

pub(super) fn run(bench: &Bench, figures: &mut Figures) -> Result<()> {
    calls(bench, figures)?;
    let alone = throughput(bench, 1)?;
    for workers in [2, 4, 8] {
        let share = throughput(bench, workers)? / (alone * workers as f64);
        let measure = format!("Commands that wait, {workers} workers: short of linear throughput");
        figures.add(measure, (1.0 - share) * 100.0, "%");
    }
    Ok(())
}

/// Has a member in a worktree and one on a worker make the same calls, turn about.
fn calls(bench: &Bench, figures: &mut Figures) -> Result<()> {
    let rig = bench.rig()?;
    let near = json!({"name": "near", "isolation": "worktree"});
    let _running = start(bench, &rig, 1, vec![near, json!({"name": "far", "worker": []})])?;
    let (mut near, mut far) = (rig.server.next("near"), rig.server.next("far"));
    let kinds: [(&str, Maker); 3] = [
        ("a Read", |n| call("Read", json!({"file_path": format!("src/{n}.txt")}))),
        ("a command that reads", |n| bash(&format!("head -1 src/{n}.txt"))),
        ("an Edit, with its checkpoint", |n| {
            let path = format!("src/{n}.txt");
            call("Edit", json!({"file_path": path, "old_string": "line_0 ", "new_string": "zero "}))
        }),
    ];
    for (kind, make) in kinds {
        for n in 0..bench.size(CALLS) {
            let (local, remote);
            (near, local) = rig.hop(near, make(n), "near")?;
            (far, remote) = rig.hop(far, make(n), "far")?;
            let added = (remote.as_secs_f64() - local.as_secs_f64()) * 1e3;
            figures.add(format!("What a worker adds to {kind}"), added, "ms");
        }
    }
    Ok(())
}

/// Commands a second, from the first one's start to the last one's result.
fn throughput(bench: &Bench, workers: usize) -> Result<f64> {
    let (rig, commands) = (bench.rig()?, bench.size(COMMANDS));
    let names = Vec::from_iter((0..workers).map(|n| format!("m{n}")));
    let members = names.iter().map(|name| json!({"name": name, "worker": []})).collect();
    let (run, _daemons) = start(bench, &rig, workers, members)?;
    // Each member's first command sets its sandbox up.
    let warm = |name: &String| Ok(rig.hop(rig.server.next(name), bash("true"), name)?.0);
    let ready: Vec<_> = names.iter().map(warm).collect::<Result<_>>()?;

    let (began, sleep) = (std::time::Instant::now(), format!("sleep {}", WAIT.as_secs()));
    let work = |mut request: kumi_testkit::Pending, name: &str| {
        for _ in 0..commands {
            request = rig.hop(request, bash(&sleep), name)?.0;
        }
        anyhow::Ok(request)
    };
    let last: Vec<_> = std::thread::scope(|scope| {
        let members = ready.into_iter().zip(&names);
        let threads = Vec::from_iter(members.map(|(it, name)| scope.spawn(|| work(it, name))));
        let join = |it: std::thread::ScopedJoinHandle<'_, _>| it.join().expect("a member panicked");
        threads.into_iter().map(join).collect::<Result<_>>()
    })?;
    let time = began.elapsed();
    for request in last {
        let done = complete(&request, "Done.");
        request.reply(done);
    }
    run.finish()?;
    Ok((workers * commands) as f64 / time.as_secs_f64())
}
