//! What a team's work costs in requests, bytes and billed tokens.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kumi_testkit::{Request, Usage, Wire};

use crate::figures::Figures;
use crate::job::{Job, Step, Task, name, prose};
use crate::play::play;
use crate::products::{Adapter, Kumi, Product};
use crate::rig::{Bench, Rig, source};

/// What the providers charge for a token written to or read from the cache, beside a plain one.
const CACHE_WRITE_PRICE: f64 = 1.25;
const CACHE_READ_PRICE: f64 = 0.1;
const FIRST_TOKEN: Duration = Duration::from_millis(300);
const FILE_BYTES: usize = 8_000;

/// The start of the last line of [`source`].
fn ending(name: &str, bytes: usize) -> String {
    format!("{name}_{} =", bytes / 40 - 1)
}

fn path(rig: &Rig, name: &str) -> String {
    rig.project().join(format!("{name}.py")).display().to_string()
}

/// Makes a file, and the step that reads it.
pub(super) fn file(rig: &Rig, name: &str, bytes: usize) -> Result<Step> {
    rig.write(path(rig, name), &source(name, bytes))?;
    Ok(Step::Read { path: path(rig, name), ending: ending(name, bytes) })
}

fn files(rig: &Rig, count: usize) -> Result<Vec<Step>> {
    (0..count).map(|n| file(rig, &format!("part{n}"), FILE_BYTES)).collect()
}

pub(super) fn minimal(bench: &Bench, product: Product, figures: &mut Figures) -> Result<()> {
    let rig = bench.rig()?;
    let task = |owner| {
        let steps = vec![file(&rig, &format!("part{owner}"), 200)?];
        Ok(Task { owner, steps, description: prose(50), result_bytes: 50, ..Task::default() })
    };
    let job = Job { tasks: (0..3).map(task).collect::<Result<_>>()?, ..Job::default() };

    let requests = play(&rig, &product.adapter(bench), job)?.requests;

    figures.add("Minimal review: requests", requests.len() as f64, "");
    figures.bytes("Minimal review: bytes sent", requests.iter().map(Request::size).sum());
    let first = requests.iter().find(|request| request.who() == name(0));
    figures.bytes("A teammate's first request", first.context("nobody asked")?.size());
    Ok(())
}

/// Three reviewers see a 40 KB diff, read the same five files and report 1 KB each.
pub(super) fn review(rig: &Rig) -> Result<Job> {
    const DIFF_BYTES: usize = 40_000;
    let steps = files(rig, 5)?;
    rig.write("change.py", "")?;
    rig.commit()?;
    rig.write("change.py", &source("new", DIFF_BYTES))?;
    let task = Task { steps, description: prose(500), result_bytes: 1000, ..Task::default() };
    let tasks = (0..3).map(|owner| Task { owner, ..task.clone() }).collect();
    Ok(Job { tasks, diff_ending: Some(ending("new", DIFF_BYTES)), ..Job::default() })
}

/// Four members build an interface, two layers of four parts, two sets of tests, and what joins them. A task reads
/// its own file and its first blocker's, makes two edits of 1 KB, and runs a check that prints 1 KB.
pub(super) fn feature(rig: &Rig) -> Result<Job> {
    const BLOCKERS: [&[usize]; 12] = [
        &[],
        &[0],
        &[0],
        &[0],
        &[0],
        &[1, 2],
        &[2, 3],
        &[3, 4],
        &[4, 1],
        &[5, 6],
        &[7, 8],
        &[9, 10],
    ];
    let reads = files(rig, BLOCKERS.len())?;
    rig.write("check.log", &source("passed", 1000))?;
    rig.commit()?;
    let task = |(id, blockers): (usize, &[usize])| {
        let (part, mut steps) = (format!("part{id}"), vec![reads[id].clone()]);
        steps.extend(blockers.first().map(|&it| reads[it].clone()));
        let old = source(&part, FILE_BYTES);
        for (n, line) in old.split_inclusive('\n').enumerate().skip(50).step_by(100) {
            let new = source(&format!("new{n}"), 1000);
            steps.push(Step::Edit { path: path(rig, &part), old: line.to_owned(), new });
        }
        steps.push(Step::Run { command: "cat check.log".into(), ending: ending("passed", 1000) });
        let (owner, blockers, description) = (id % 4, blockers.to_vec(), prose(500));
        Task { owner, blockers, description, steps, result_bytes: 500, ..Task::default() }
    };
    Ok(Job { tasks: BLOCKERS.into_iter().enumerate().map(task).collect(), ..Job::default() })
}

/// Five members read the same two files, and then each makes a statement of 2 KB in each of three rounds, having
/// seen all those of the round before.
pub(super) fn debate(rig: &Rig) -> Result<Job> {
    const MEMBERS: usize = 5;
    let reads = files(rig, 2)?;
    rig.commit()?;
    let task = |id: usize| {
        let round_before = (id / MEMBERS).checked_sub(1).map(|round| round * MEMBERS);
        Task {
            owner: id % MEMBERS,
            blockers: round_before.into_iter().flat_map(|first| first..first + MEMBERS).collect(),
            description: prose(200),
            steps: if round_before.is_none() { reads.clone() } else { Vec::new() },
            result_bytes: 2000,
            ..Task::default()
        }
    };
    Ok(Job { tasks: (0..3 * MEMBERS).map(task).collect(), ..Job::default() })
}

/// The cache rules come with the wire format. A peer can be given only one here, so Kumi meets each on its own.
pub(super) fn billed(
    bench: &Bench,
    product: Product,
    figures: &mut Figures,
    title: &str,
    job: fn(&Rig) -> Result<Job>,
) -> Result<()> {
    for wire in Wire::ALL {
        let measure = format!("{title}: billed input, {wire:?} API");
        let adapter: Arc<dyn Adapter> = match product {
            Product::Kumi => Arc::new(Kumi::headless(wire)),
            peer => peer.adapter(bench),
        };
        if adapter.wire() != wire {
            figures.cannot(measure, "k tokens");
            continue;
        }
        let rig = bench.rig()?;
        rig.write(adapter.instructions(), &source("rule", 10_000))?;
        let (brief, rule) = (prose(500), ending("rule", 10_000));
        let job = Job { brief, rule, first_token: FIRST_TOKEN, ..job(&rig)? };

        let requests = play(&rig, &adapter, job)?.requests;

        let usage: Usage = requests.iter().map(Request::usage).sum();
        let billed = usage.input as f64
            + usage.cache_write as f64 * CACHE_WRITE_PRICE
            + usage.cache_read as f64 * CACHE_READ_PRICE;
        figures.add(format!("{title}: requests"), requests.len() as f64, "");
        figures.add(measure, billed / 1e3, "k tokens");
    }
    Ok(())
}
