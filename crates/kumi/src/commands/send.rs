//! `kumi send`.

use kumi_client::Command;
use kumi_core::{Address, BadName};
use kumi_runtime::Machine;

use crate::error::Result;
use crate::target::Steering;

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi send backend \"Keep the old endpoint working\"
  kumi send '*' \"The schema has changed\"";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A member, such as team-lead, or '*' for everyone
    #[arg(value_parser = address)]
    name: Address,
    /// The message
    text: String,
    #[command(flatten)]
    team: Steering,
}

fn address(name: &str) -> std::result::Result<Address, BadName> {
    if name == "*" { Ok(Address::Everyone) } else { name.parse().map(Address::Member) }
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        self.team.send(machine, Command::Send { to: self.name, text: self.text }).await
    }
}
