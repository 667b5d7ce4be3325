//! `kumi resume`.

use kumi_client::{Error::UnknownTeam, TeamDir};
use kumi_runtime::Machine;

use crate::error::Result;
use crate::flags::RunFlags;
use crate::hosting::{self, Start};
use crate::target::Snapshot;

pub(crate) const EXAMPLES: &str = "\
The team keeps the flags that are not given again.

Examples:
  kumi resume --max-budget-usd 40
  kumi resume team-3f2a \"Now update the changelog\"";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The team; by default this project's latest
    team: Option<String>,
    /// More for the lead to do
    prompt: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
}

impl Args {
    pub(crate) async fn run(mut self, machine: &Machine) -> Result {
        let snapshot = match self.find(machine).and_then(Snapshot::of) {
            Ok(snapshot) => snapshot,
            Err(error) => return hosting::report_refusal(self.flags.output.format, error),
        };
        if self.prompt.is_none() && hosting::is_finished(&snapshot) {
            return hosting::repeat(machine, &snapshot, self.flags.output);
        }
        let start = Start::Resume { team: snapshot.dir.name().to_owned(), prompt: self.prompt };
        drop(snapshot);
        hosting::run(machine, &self.flags, start).await
    }

    /// A lone argument of several words that names no team is a prompt. One word is more likely a slip.
    fn find(&mut self, machine: &Machine) -> Result<TeamDir> {
        let teams = machine.teams();
        match teams.find(self.team.as_deref()) {
            Err(UnknownTeam { name, .. })
                if self.prompt.is_none() && name.contains(char::is_whitespace) =>
            {
                self.prompt = Some(name);
                Ok(teams.find(None)?)
            }
            found => Ok(found?),
        }
    }
}
