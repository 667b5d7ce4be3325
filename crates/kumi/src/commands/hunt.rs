//! `kumi hunt`: the built-in team file of that name.

use kumi_runtime::Machine;

use super::run::NewTeam;
use crate::error::Result;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What goes wrong
    symptom: String,
    #[command(flatten)]
    new: NewTeam,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        self.new.run_built_in(machine, "hunt", "symptom", Some(self.symptom)).await
    }
}
