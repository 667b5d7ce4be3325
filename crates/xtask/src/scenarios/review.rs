//! What reviews cost in requests, bytes and billed tokens.

use anyhow::{Result, ensure};
use kumi_testkit::{Block, Request, call, json};

use crate::figures::Figures;
use crate::rig::{Bench, LEAD, complete, source, spawn};

/// What Anthropic charges for a token written to or read from the cache, beside a plain one.
const CACHE_WRITE_PRICE: f64 = 1.25;
const CACHE_READ_PRICE: f64 = 0.1;
const FILES: usize = 5;

fn read(path: &str) -> Block {
    call("Read", json!({"file_path": path}))
}

pub(super) fn minimal(bench: &Bench, figures: &mut Figures) -> Result<()> {
    let (rig, names) = (bench.rig()?, ["a", "b", "c"]);
    names.iter().try_for_each(|name| rig.write(name, "A small file.\n"))?;
    let task =
        |name| call("TaskCreate", json!({"subject": format!("Review {name}"), "owner": name}));
    rig.server.respond(move |request| match (request.who(), request.turns()) {
        (LEAD, 0) => names.map(task).to_vec(),
        (LEAD, 1) => names.map(spawn).to_vec(),
        (LEAD, _) => vec![kumi_testkit::text("Nothing to add.")],
        (name, 0) => vec![read(name)],
        _ => vec![complete(request, "No problems.")],
    });

    rig.start(&["run", "Review the three files."])?.finish()?;

    let requests = rig.server.requests();
    figures.add("Minimal review: requests", requests.len() as f64, "");
    figures.bytes("Minimal review: all requests", requests.iter().map(Request::size).sum());
    figures.bytes("A teammate's first request", rig.server.requests_from("a")[0].size());
    Ok(())
}

pub(super) fn realistic(bench: &Bench, figures: &mut Figures) -> Result<()> {
    let rig = bench.rig()?;
    rig.write("CLAUDE.md", &source("rule", 10_000))?;
    (0..FILES).try_for_each(|n| rig.write(&format!("{n}.py"), &source("old", 8_000)))?;
    rig.commit()?;
    rig.write("change.py", &source("new", 40_000))?;
    rig.server.respond(|request| match (request.who(), request.turns()) {
        (who, turn @ 0..FILES) if who != "editor" => read(&format!("{turn}.py")),
        _ => complete(request, &"A finding. ".repeat(100)),
    });

    rig.start(&["review"])?.finish()?;

    let (requests, usage) = (rig.server.requests(), rig.server.usage());
    let reads = requests.iter().filter(|request| request.news().contains("old_0 = compute"));
    ensure!(reads.count() == 3 * FILES, "three reviewers should read {FILES} files each");
    let billed = usage.input as f64
        + usage.cache_write as f64 * CACHE_WRITE_PRICE
        + usage.cache_read as f64 * CACHE_READ_PRICE;
    figures.add("Realistic review: requests", requests.len() as f64, "");
    figures.add("Realistic review: input sent", usage.prompt() as f64, "tokens");
    figures.add("Realistic review: input billed", billed, "full-price tokens");
    Ok(())
}
