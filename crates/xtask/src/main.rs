//! `cargo xtask bench`: measures the Kumi binary against the scripted model server.
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "printing a table is its job")]

mod bench;
mod figures;
mod isolation;
mod machine;
mod rig;
mod scenarios;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use kumi_testkit::Value;

/// Tasks for Kumi's developers
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure Kumi's overhead and cost, and print a Markdown table
    Bench(bench::Args),
    /// One run of one scenario, which `bench` starts in isolation
    #[command(hide = true)]
    Trial { json: String },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(args) => args.run(),
        Task::Trial { json } => isolation::inside(&json),
    }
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
