//! `kumi man`.

use std::fs;
use std::path::PathBuf;

use clap::CommandFactory;

use crate::cli::Cli;
use crate::error::{Error, Result, Status};

pub(crate) const EXAMPLES: &str = "\
Each command gets a page, to be read with `man kumi` or `man kumi-review`.

Examples:
  kumi man ~/.local/share/man/man1";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The folder, which is made if need be
    dir: PathBuf,
}

impl Args {
    pub(crate) fn run(self) -> Result {
        fs::create_dir_all(&self.dir)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.dir))
            .map_err(Error::cannot(&format!("write to {}", self.dir.display())))?;
        Ok(Status::Success)
    }
}
