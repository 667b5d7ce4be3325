//! `kumi review`: the built-in team file of that name.

use kumi_runtime::Machine;

use super::run::NewTeam;
use crate::error::Result;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A commit, branch or range; by default the uncommitted changes, else this branch
    rev: Option<String>,
    #[command(flatten)]
    new: NewTeam,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        self.new.run_built_in(machine, "review", "rev", self.rev).await
    }
}
