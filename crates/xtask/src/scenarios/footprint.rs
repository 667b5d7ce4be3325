//! The memory and CPU that a host uses, at rest and with a very large team.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use kumi_testkit::{Response, call, json};

use crate::figures::Figures;
use crate::rig::{Bench, LEAD, Rig, Run, assigned, complete, spawn, task};

/// Longer than any run.
const FOR_EVER: Duration = Duration::from_secs(30 * 60);
const TASKS_EACH: usize = 10;

pub(super) fn idle(bench: &Bench, figures: &mut Figures) -> Result<()> {
    let rig = bench.rig()?;
    rig.write("notes.txt", "Some notes.\n")?;
    rig.server.reserve(LEAD);
    rig.server.respond(|request| match request.turns() {
        0 => Response::from(call("Read", json!({"file_path": "notes.txt"}))),
        _ => "Ready.".into(),
    });
    let run = rig.start(&["run", "Go."])?;
    let teammates = Vec::from_iter((1..10).map(|n| spawn(&format!("m{n}"))));
    let (lead, _) = rig.hop(rig.server.next(LEAD), teammates, LEAD)?;
    // A settled team would exit, so the lead's last request stays open.
    let (lead, _) = rig.hop(lead, "Waiting.", LEAD)?;
    lead.begin();

    // Spare threads end after ten seconds, which is not what idling costs.
    let window = Duration::from_millis(bench.size(12_000) as u64);
    std::thread::sleep(window);
    let wake_ups = run.process().wake_ups(window)?;

    figures.add("Peak memory, 10 members", run.process().peak_mebibytes()?, "MiB");
    figures.add("Idle wake-ups, 10 members", wake_ups / window.as_secs_f64(), "a second");
    Ok(())
}

pub(super) fn scale(bench: &Bench, figures: &mut Figures) -> Result<()> {
    let tenth = run_large_team(bench, figures, bench.size(100))?;
    let whole = run_large_team(bench, figures, bench.size(1000))?;
    figures.add("CPU time at ten times the size", whole.div_duration_f64(tenth), "times");
    Ok(())
}

/// Starts layers of tasks, each blocked by two of the layer before. Returns once `last` of them are done, and the
/// team waits for an answer to the one after them.
pub(super) fn run_layers(rig: &Rig, members: usize, last: usize) -> Result<Run> {
    let blockers = |n: usize| {
        let layer = (n / members).checked_sub(1).map(|layer| layer * members);
        layer.into_iter().flat_map(move |layer| [n, n + 1].map(|n| layer + n % members))
    };
    let mut tasks = Vec::from_iter((0..last).map(|n| task(n, blockers(n))));
    tasks.push(task(last, last - members..last));
    let (done, all_done) = mpsc::channel();
    rig.server.forget_requests();
    rig.server.respond(move |request| {
        let response = Response::from(complete(request, "Done."));
        let is_last = assigned(request) == last.to_string() && done.send(()).is_ok();
        if is_last { response.taking(FOR_EVER) } else { response }
    });

    let mut run = rig.start_team(members, tasks)?;
    while all_done.recv_timeout(Duration::from_secs(1)).is_err() {
        run.is_running()?;
    }
    Ok(run)
}

/// Returns the CPU time.
fn run_large_team(bench: &Bench, figures: &mut Figures, members: usize) -> Result<Duration> {
    let (rig, last) = (bench.rig()?, members * TASKS_EACH);
    let run = run_layers(&rig, members, last)?;

    let (team, cpu) = (format!("{members} members, {last} tasks"), run.process().cpu_time()?);
    figures.time(format!("{team}: wall time"), run.began.elapsed());
    figures.time(format!("{team}: CPU time"), cpu);
    figures.add(format!("{team}: peak memory"), run.process().peak_mebibytes()?, "MiB");
    Ok(cpu)
}
