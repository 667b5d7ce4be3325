//! `kumi clean`.

use kumi_client::TeamDir;
use kumi_core::Listed;
use kumi_runtime::Machine;
use kumi_workspace::Project;

use crate::error::{Error, Result, Status};
use crate::machine::workspace_options;
use crate::target::Snapshot;
use crate::{hosting, terminal};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Remove only this team, even if it could be resumed
    team: Option<String>,
    /// Also remove the teams that could be resumed
    #[arg(long, conflicts_with = "team")]
    all: bool,
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let teams = machine.teams().list()?;
        if let Some(name) = &self.team {
            // Only here is the project's root known, which the check of its worktrees needs.
            let Some(team) = teams.iter().find(|team| team.name() == name) else {
                let known = teams.iter().map(TeamDir::name).collect();
                return Err(kumi_client::Error::UnknownTeam { name: name.clone(), known }.into());
            };
            return self.remove(machine, team).await;
        }
        if teams.is_empty() {
            terminal::say("There is no team to remove.");
        }
        let mut status = Status::Success;
        for team in &teams {
            if let Err(error) = self.remove(machine, team).await {
                terminal::say(format!("Kept {}: {}", team.name(), error.message));
                if error.status == Status::Failure {
                    status = error.status;
                }
            }
        }
        Ok(status)
    }

    async fn remove(&self, machine: &Machine, team: &TeamDir) -> Result {
        if team.is_live() {
            return Err(Error::refused("the team is running").hinting("`kumi stop` suspends it"));
        }
        if !self.all && self.team.is_none() && !hosting::is_finished(&Snapshot::of(team.clone())?) {
            return Err(Error::refused("it can be resumed; name it or pass --all to remove it"));
        }
        if self.dry_run {
            return terminal::print(format!(
                "Would remove {}, unless it holds work that never landed",
                team.name()
            ));
        }
        let leftovers = Project::open(&machine.root(), team.path(), workspace_options(machine))?
            .close()
            .await?;
        if !leftovers.is_empty() {
            let places: Listed = leftovers.iter().map(|leftover| leftover.path.display()).collect();
            let error =
                Error::refused(format!("the team holds work that never landed, in {places}"));
            return Err(error.hinting("take what you need from there, and delete that folder"));
        }
        if let Err(error) = kumi_fleet::Fleet::clear_away(team.path(), &machine.env).await {
            terminal::warning(format!("{} may leave buckets on its server: {error}", team.name()));
        }
        team.remove()?;
        terminal::print(format!("Removed {}", team.name()))
    }
}
