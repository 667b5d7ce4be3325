//! The `kumi` command: the only crate that prints or reads the environment. It has no team logic.

mod cli;
mod commands;
mod error;
mod flags;
mod hosting;
mod machine;
#[cfg(test)]
mod reference;
mod table;
mod target;
mod terminal;
mod timeline;
mod wording;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::Cli;
use crate::error::{Error, Result};

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        hosting::report_bad_usage(&error, std::env::args_os());
        error.exit()
    });
    let status = run(cli).unwrap_or_else(|error| {
        if !error.is_harmless() {
            terminal::error(&error);
        }
        error.status
    });
    status.into()
}

fn run(cli: Cli) -> Result {
    let machine = machine::survey()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(Error::cannot("start"))?;
    let status = runtime.block_on(cli.run(&machine));
    // All that matters is on disk, and a search that nobody awaits must not delay the exit.
    runtime.shutdown_background();
    status
}
