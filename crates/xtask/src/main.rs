//! `cargo xtask bench`: measures the Kumi binary against the scripted model server.
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "printing a table is its job")]

mod figures;
mod machine;
mod rig;
mod scenarios;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use kumi_testkit::Value;

use crate::figures::Figures;
use crate::rig::Bench;
use crate::scenarios::Scenario;

/// Tasks for Kumi's developers
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure Kumi's overhead and cost, and print a Markdown table
    Bench(Args),
}

#[derive(clap::Args)]
struct Args {
    /// What to measure; by default all
    scenarios: Vec<Scenario>,
    /// Measure this binary instead of building a release one
    #[arg(long, value_name = "PATH")]
    kumi: Option<PathBuf>,
    /// How often to run each scenario
    #[arg(long, default_value = "5", value_name = "N")]
    runs: NonZeroU32,
    /// Shrink the slow scenarios tenfold, to check that they work
    #[arg(long)]
    small: bool,
    /// Where projects and journals go, and so which disk is measured
    #[arg(long, value_name = "DIR", default_value_os_t = std::env::temp_dir())]
    dir: PathBuf,
}

fn main() -> Result<()> {
    let Task::Bench(Args { mut scenarios, kumi, runs, small, dir }) = Task::parse();
    let locate = |path: PathBuf| path.canonicalize().with_context(|| path.display().to_string());
    let bench = Bench { kumi: locate(kumi.map_or_else(build, Ok)?)?, dir: locate(dir)?, small };
    if scenarios.is_empty() {
        scenarios = <Scenario as clap::ValueEnum>::value_variants().to_vec();
    }

    println!("{}. Runs of each scenario: {runs}.\n", machine::describe()?);
    println!("{}", Figures::HEADER);
    print!("{}", machine::time_disk_sync(&bench.dir)?);
    for scenario in scenarios {
        let mut figures = Figures::default();
        for _ in 0..runs.get() {
            scenario.run(&bench, &mut figures).with_context(|| format!("in {scenario:?}"))?;
        }
        print!("{figures}");
    }
    Ok(())
}

/// Builds the release binary, and returns where Cargo put it.
fn build() -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--release",
        "--package=kumi",
        "--message-format=json-render-diagnostics",
    ]);
    let output = cargo.stderr(std::process::Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the release build failed");
    let executable =
        |line: &str| line.parse::<Value>().ok()?["executable"].as_str().map(Into::into);
    String::from_utf8(output.stdout)?.lines().find_map(executable).context("Cargo built no binary")
}
