//! `kumi teams`.

use kumi_config::{Config, ListedTeam, TeamPlace, team_schema};
use kumi_runtime::{BUILT_IN_TEAMS, Machine};

use crate::error::Result;
use crate::flags::Configuration;
use crate::table::{Table, list, optional};
use crate::terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print this team's file, to read or to copy into .kumi/teams
    name: Option<String>,
    /// Print the JSON Schema of team files, for editors
    #[arg(long, conflicts_with = "name")]
    schema: bool,
    #[command(flatten)]
    configuration: Configuration,
}

impl Args {
    pub(crate) fn run(self, machine: &Machine) -> Result {
        if self.schema {
            return terminal::print(format!("{:#}", team_schema()));
        }
        let config = Config::load(&machine.sources(&self.configuration.options()))?;
        match &self.name {
            Some(name) => {
                terminal::print_content(config.team(name, BUILT_IN_TEAMS)?.text().as_bytes())
            }
            None => {
                let rows = config.teams(BUILT_IN_TEAMS).into_iter().map(row);
                terminal::print(Table::new(["TEAM", "FROM", "INPUTS", "DESCRIPTION"], rows))
            }
        }
    }
}

fn row(ListedTeam { name, place, file }: ListedTeam) -> [String; 4] {
    let place = match place {
        TeamPlace::Project => "project",
        TeamPlace::User => "user",
        TeamPlace::BuiltIn => "built in",
    };
    let (inputs, description) = match file {
        Ok(file) => (list(file.inputs().keys()), optional(file.description())),
        Err(error) => (String::new(), format!("cannot be used: {error}")),
    };
    [name, place.to_owned(), inputs, description]
}
