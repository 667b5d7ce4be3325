//! `kumi stop`.

use kumi_client::{Client, Command, Error::NotRunning, TeamDir};
use kumi_runtime::Machine;

use crate::error::Result;
use crate::target::{Steering, steer};
use crate::terminal;
use crate::wording::word;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A member to stop for good. With none, or a team's name, the team is suspended
    name: Option<String>,
    #[command(flatten)]
    team: Steering,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let team = self.team.find(machine);
        let Some(name) = self.name else { return suspend(&team?).await };
        let is_member = match &team {
            Ok(team) => team.store()?.team()?.member(&name).is_ok(),
            Err(_) => false,
        };
        let may_be_team = !is_member && self.team.team.is_none_or(|team| team == name);
        match machine.teams().find(Some(&name)) {
            Ok(named) if may_be_team => suspend(&named).await,
            _ => steer(&team?, Command::Stop { member: name }).await,
        }
    }
}

async fn suspend(team: &TeamDir) -> Result {
    let mut client = Client::connect(team).await?;
    match client.send(&Command::Suspend).await {
        // A host may be gone before it has answered.
        Ok(_) | Err(NotRunning(_)) => client.closed().await,
        Err(error) => return Err(error.into()),
    }
    // A host drops its clients, closes its journal, and only then gives up its socket and its lock.
    if let Ok(last) = Client::connect(team).await {
        last.closed().await;
    }
    let name = team.name();
    terminal::print(format!(
        "Team {name} is suspended. `kumi resume {}` carries it on.",
        word(name)
    ))
}
