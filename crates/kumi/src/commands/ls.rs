//! `kumi ls`.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use kumi_client::{Spend, State, TeamDir};
use kumi_runtime::Machine;
use serde::{Serialize, Serializer};

use crate::error::Result;
use crate::table::{Table, optional};
use crate::target::Snapshot;
use crate::terminal;
use crate::wording::{dollars, tasks_done};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing {
    team: String,
    state: State,
    live: bool,
    /// When a host last started on it.
    #[serde(serialize_with = "as_text")]
    started: Option<Timestamp>,
    members: usize,
    tasks: usize,
    tasks_completed: usize,
    #[serde(flatten)]
    spend: Spend,
}

fn as_text<S: Serializer>(time: &Option<Timestamp>, to: S) -> std::result::Result<S::Ok, S::Error> {
    time.map(|time| format!("{time:.0}")).serialize(to)
}

impl Args {
    pub(crate) fn run(self, machine: &Machine) -> Result {
        let mut listings = Vec::new();
        for dir in machine.teams().list()? {
            match Listing::of(dir.clone()) {
                Ok(listing) => listings.push(listing),
                Err(error) => terminal::warning(format!("{}: {}", dir.name(), error.message)),
            }
        }
        if self.json {
            return terminal::print_json(&listings);
        }
        let header = ["TEAM", "STATE", "STARTED", ">MEMBERS", ">TASKS", ">COST"];
        let table = Table::new(header, listings.into_iter().map(Listing::row));
        terminal::print_or_say(table, "No team has run in this project.")
    }
}

impl Listing {
    fn of(dir: TeamDir) -> Result<Self> {
        let Snapshot { dir, team, live } = Snapshot::of(dir)?;
        let (tasks_completed, tasks) = tasks_done(&team);
        Ok(Self {
            team: dir.name().to_owned(),
            state: State::of(&team, live),
            live,
            started: dir.last_hosted().and_then(|time| time.try_into().ok()),
            members: team.members().count(),
            tasks,
            tasks_completed,
            spend: team.account().into(),
        })
    }

    fn row(self) -> [String; 6] {
        [
            self.team,
            self.state.to_string(),
            optional(self.started.map(|time| time.to_zoned(TimeZone::system()).strftime("%F %R"))),
            self.members.to_string(),
            format!("{}/{}", self.tasks_completed, self.tasks),
            dollars(self.spend.cost_usd),
        ]
    }
}
