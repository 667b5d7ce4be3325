//! `kumi hunt`: the built-in team file of that name.

use kumi_runtime::Machine;

use super::run::NewTeam;
use crate::error::Result;

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi hunt \"The server hangs after the second request\"
  kumi hunt \"test_login fails one time in ten\" --hypotheses 3";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What goes wrong
    symptom: String,
    /// How many rival hypotheses to test; by default 5
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=5))]
    hypotheses: Option<u32>,
    #[command(flatten)]
    new: NewTeam,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let hypotheses = self.hypotheses.map(|number| number.to_string());
        self.new
            .run_built_in(
                machine,
                "hunt",
                [("symptom", Some(self.symptom)), ("hypotheses", hypotheses)],
            )
            .await
    }
}
