//! `kumi debate`: the built-in team file of that name.

use kumi_runtime::Machine;

use super::run::NewTeam;
use crate::error::Result;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What to decide
    question: String,
    #[command(flatten)]
    new: NewTeam,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        self.new.run_built_in(machine, "debate", "question", Some(self.question)).await
    }
}
