//! The memory and CPU that a product uses, at rest and with a very large team.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use kumi_testkit::Response;

use super::cost::file;
use crate::figures::Figures;
use crate::job::{Job, Task};
use crate::machine::Processes;
use crate::play::play;
use crate::products::{Adapter, Kumi, Product};
use crate::rig::{Bench, Rig, Run, assigned, complete, task};

/// Longer than any run.
const FOR_EVER: Duration = Duration::from_secs(30 * 60);
const TASKS_EACH: usize = 10;

pub(super) fn idle(bench: &Bench, product: Product, figures: &mut Figures) -> Result<()> {
    let rig = bench.rig()?;
    let steps = vec![file(&rig, "notes", 200)?];
    let tasks = (0..9).map(|owner| Task { owner, steps: steps.clone(), ..Task::default() });
    let adapter: Arc<dyn Adapter> = match product {
        Product::Kumi => Arc::new(Kumi::on_screen()),
        peer => peer.adapter(bench),
    };
    let _played = play(&rig, &adapter, Job { tasks: tasks.collect(), ..Job::default() })?;

    // Spare threads end after ten seconds, which is not what idling costs.
    std::thread::sleep(Duration::from_millis(bench.size(12_000) as u64));
    let (processes, window) =
        (Processes::of_the_product()?, Duration::from_millis(bench.size(10_000) as u64));
    let (cpu, wake_ups) = processes.activity(window)?;

    figures.add("10 idle members: memory", processes.mebibytes()?, "MiB");
    figures.add("10 idle members: CPU", cpu.div_duration_f64(window) * 100.0, "% of a core");
    figures.add("10 idle members: wake-ups", wake_ups / window.as_secs_f64(), "a second");
    Ok(())
}

pub(super) fn scale(bench: &Bench, product: Product, figures: &mut Figures) -> Result<()> {
    let tenth = run_large_team(bench, product, figures, bench.size(100))?;
    // The peers run only the tenth, to keep the benchmark short.
    if product == Product::Kumi {
        let whole = run_large_team(bench, product, figures, bench.size(1000))?;
        figures.add("CPU time at ten times the size", whole.div_duration_f64(tenth), "times");
    }
    Ok(())
}

/// Tasks come in layers, one for each member, and each is blocked by two of the layer before.
fn blockers(members: usize, id: usize) -> impl Iterator<Item = usize> {
    let layer = (id / members).checked_sub(1).map(|layer| layer * members);
    layer.into_iter().flat_map(move |layer| [id, id + 1].map(|n| layer + n % members))
}

/// Starts Kumi on layers of tasks. Returns once `last` of them are done, and the team waits for an answer to the one
/// after them.
pub(super) fn run_layers(rig: &Rig, members: usize, last: usize) -> Result<Run> {
    let mut tasks = Vec::from_iter((0..last).map(|n| task(n, blockers(members, n))));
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
fn run_large_team(
    bench: &Bench,
    product: Product,
    figures: &mut Figures,
    members: usize,
) -> Result<Duration> {
    let (rig, last, began) = (bench.rig()?, members * TASKS_EACH, Instant::now());
    let mut measure = || {
        let (team, processes) =
            (format!("{members} members, {last} tasks"), Processes::of_the_product()?);
        let cpu = processes.cpu_time()?;
        figures.add(format!("{team}: wall time"), began.elapsed().as_secs_f64(), "s");
        figures.add(format!("{team}: CPU time"), cpu.as_secs_f64(), "s");
        figures.add(format!("{team}: peak memory"), processes.peak_mebibytes()?, "MiB");
        Ok(cpu)
    };
    if product == Product::Kumi {
        let _run = run_layers(&rig, members, last)?;
        return measure();
    }
    let task = |id| Task {
        owner: id % members,
        blockers: blockers(members, id).collect(),
        ..Task::default()
    };
    rig.server.forget_requests();
    let job = Job { tasks: (0..last).map(task).collect(), ..Job::default() };
    let _played = play(&rig, &product.adapter(bench), job)?;
    measure()
}
