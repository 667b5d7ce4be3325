//! The commands that read a team, each from exec to exit.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use kumi_testkit::{Response, call, json};

use super::footprint::run_layers;
use crate::figures::Figures;
use crate::rig::{Bench, Rig, assigned, complete, output, source, task};

const READING: [&str; 14] = [
    "ls",
    "status",
    "status --json",
    "tasks",
    "log",
    "log --json",
    "log --member m0",
    "usage",
    "diff",
    "diff --stat",
    "report --output -",
    "resume",
    "inspect",
    "clean --dry-run",
];

fn time(rig: &Rig, figures: &mut Figures, command: &str, case: &str, repeats: usize) -> Result<()> {
    let args = Vec::from_iter(command.split(' '));
    for _ in 0..repeats {
        figures.time(format!("`kumi {command}`, {case}"), rig.start(&args)?.finish()?);
    }
    Ok(())
}

/// Reads a finished team, each of whose tasks wrote a file of 2 KB and gave a result of 500 bytes.
pub(super) fn reading(bench: &Bench, figures: &mut Figures) -> Result<()> {
    for tasks in [100, 1000].map(|it| bench.size(it)) {
        let (rig, members) = (bench.rig()?, tasks / 10);
        rig.write("README.md", "A project.\n")?;
        rig.commit()?;
        rig.server.forget_requests();
        rig.server.respond(|request| {
            let path = format!("src/{}.py", assigned(request));
            let write = call("Write", json!({"file_path": path, "content": source("new", 2000)}));
            [write, complete(request, &"It works. ".repeat(50))]
        });
        let list = (0..tasks).map(|n| task(n, n.checked_sub(members)));
        let whole = rig.start_team(members, list.collect())?.finish()?;

        let case = format!("{tasks} tasks");
        figures.time(format!("{members} members write a file in each of {case}"), whole);
        READING.iter().try_for_each(|command| time(&rig, figures, command, &case, 5))?;
    }
    Ok(())
}

/// Reads and resumes a very long run that was killed at its last task.
pub(super) fn history(bench: &Bench, figures: &mut Figures) -> Result<()> {
    const CASE: &str = "long history";
    let rig = bench.rig()?;
    drop(run_layers(&rig, bench.size(1000), bench.size(54_000))?);

    let events = output(&mut rig.kumi(&["log", "--json"]))?.lines().count();
    figures.add("Long history: events", events as f64, "");
    figures.add("Long history: journal", rig.journal_bytes()? as f64 / 1e6, "MB");
    for command in ["ls", "status"] {
        time(&rig, figures, command, CASE, 3)?;
    }
    let (asked, requests) = mpsc::channel::<Instant>();
    rig.server.respond(move |request| {
        _ = asked.send(request.arrived());
        Response::from("Nearly.").taking(Duration::from_secs(3600))
    });
    for _ in 0..3 {
        let run = rig.start(&["resume"])?;
        let arrived = requests.recv_timeout(Duration::from_secs(120));
        let time = arrived.context("the resumed team made no request")? - run.began;
        figures.time(format!("`kumi resume` to its first request, {CASE}"), time);
        let memory = run.process().peak_mebibytes()?;
        figures.add(format!("`kumi resume`: peak memory, {CASE}"), memory, "MiB");
    }
    Ok(())
}
