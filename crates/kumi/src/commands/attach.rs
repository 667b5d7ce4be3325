//! `kumi attach`: the terminal UI on a running team.

use kumi_runtime::Machine;

use crate::error::{Error, Result};
use crate::target::Steering;
use crate::wording::word;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The team; by default this project's latest live one
    team: Option<String>,
    /// Show only this member
    #[arg(long, value_name = "NAME")]
    member: Option<String>,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let team = Steering { team: self.team }.find(machine)?;
        let hint = format!("`kumi log {} --follow` shows the team's progress", word(team.name()));
        Err(Error::refused("this build has no terminal UI").with_hint(hint))
    }
}
