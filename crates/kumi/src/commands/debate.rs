//! `kumi debate`: the built-in team file of that name.

use kumi_runtime::Machine;

use super::run::NewTeam;
use crate::error::Result;

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi debate \"Should we move sessions from Postgres to Redis?\" --rounds 2";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What to decide
    question: String,
    /// How many rounds to argue; by default 3
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10))]
    rounds: Option<u32>,
    #[command(flatten)]
    new: NewTeam,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let rounds = self.rounds.map(|number| number.to_string());
        self.new
            .run_built_in(
                machine,
                "debate",
                [("question", Some(self.question)), ("rounds", rounds)],
            )
            .await
    }
}
