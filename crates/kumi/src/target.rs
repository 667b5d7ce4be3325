//! The arguments by which a command names its team, and how that team is found.

use kumi_client::{Client, Command, Summary, TeamDir};
use kumi_core::{TaskId, Team};
use kumi_runtime::Machine;

use crate::error::Result;
use crate::terminal;

/// A team as its journal has it now.
pub(crate) struct Snapshot {
    pub(crate) dir: TeamDir,
    pub(crate) team: Team,
    pub(crate) live: bool,
}

impl Snapshot {
    pub(crate) fn of(dir: TeamDir) -> Result<Self> {
        // Asked first, so that a team that ends meanwhile is not taken for an interrupted one.
        let live = dir.is_live();
        Ok(Self { team: dir.store()?.team()?, dir, live })
    }

    pub(crate) fn summary(&self) -> Summary {
        Summary::new(self.dir.name(), &self.team, self.live)
    }
}

/// A team to read, live or ended.
#[derive(Debug, clap::Args)]
pub(crate) struct Reading {
    /// The team; by default this project's latest
    team: Option<String>,
    /// The same, as the steering commands spell it
    #[arg(long = "team", value_name = "TEAM", conflicts_with = "team", hide = true)]
    named: Option<String>,
}

impl Reading {
    fn name(&self) -> Option<&str> {
        self.team.as_deref().or(self.named.as_deref())
    }

    pub(crate) fn find(&self, machine: &Machine) -> Result<TeamDir> {
        Ok(machine.teams().find(self.name())?)
    }

    pub(crate) fn read(&self, machine: &Machine) -> Result<Snapshot> {
        Snapshot::of(self.find(machine)?)
    }
}

/// The changes of a run, or of one of its tasks.
#[derive(Debug, clap::Args)]
pub(crate) struct Work {
    #[command(flatten)]
    team: Reading,
    /// Only this task's changes. A task of the latest team may also be given in place of TEAM
    #[arg(long, value_name = "ID")]
    task: Option<TaskId>,
}

impl Work {
    pub(crate) fn read(self, machine: &Machine) -> Result<(Snapshot, Option<TaskId>)> {
        let snapshot = match self.team.read(machine) {
            Ok(snapshot) => snapshot,
            Err(error) => return self.as_task(machine).ok_or(error),
        };
        if let Some(task) = &self.task {
            snapshot.team.task(task)?;
        }
        Ok((snapshot, self.task))
    }

    fn as_task(&self, machine: &Machine) -> Option<(Snapshot, Option<TaskId>)> {
        let task = self.team.team.as_ref().filter(|_| self.task.is_none())?.parse().ok()?;
        let latest = Snapshot::of(machine.teams().find(None).ok()?).ok()?;
        latest.team.task(&task).is_ok().then_some((latest, Some(task)))
    }
}

/// A live team to steer.
#[derive(Debug, clap::Args)]
pub(crate) struct Steering {
    /// The team; by default this project's latest live one
    #[arg(long, global = true)]
    pub(crate) team: Option<String>,
}

impl Steering {
    pub(crate) fn find(&self, machine: &Machine) -> Result<TeamDir> {
        let teams = machine.teams();
        if self.team.is_none()
            && let Some(live) = teams.list()?.into_iter().find(TeamDir::is_live)
        {
            return Ok(live);
        }
        Ok(teams.find(self.team.as_deref())?)
    }

    pub(crate) async fn send(&self, machine: &Machine, command: Command) -> Result {
        steer(&self.find(machine)?, command).await
    }
}

/// Has the host of `team` carry out `command`, and prints its answer.
pub(crate) async fn steer(team: &TeamDir, command: Command) -> Result {
    let answer = Client::connect(team).await?.send(&command).await?;
    terminal::print(answer)
}
