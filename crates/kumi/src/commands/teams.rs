//! `kumi teams`.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use kumi_config::{Config, ListedTeam, TeamPlace, team_schema, team_to_yaml};
use kumi_core::{MemberName, TeamSpec};
use kumi_runtime::{BUILT_IN_TEAMS, Machine};

use crate::error::{Error, Result};
use crate::flags::Configuration;
use crate::table::{Table, list, optional};
use crate::target::Snapshot;
use crate::terminal;
use crate::wording::word;

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi teams review > my-review.yaml
  kumi teams save release";

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Args {
    /// Print this team's file, to read or to copy into .kumi/teams
    name: Option<String>,
    /// Print the JSON Schema of team files, for editors
    #[arg(long, conflicts_with = "name")]
    schema: bool,
    #[command(flatten)]
    configuration: Configuration,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Save the teammates and tasks of a run in .kumi/teams, as a team that needs no lead
    Save {
        /// What to call the team file
        name: String,
        /// The team to save; by default this project's latest
        team: Option<String>,
    },
}

impl Args {
    pub(crate) fn run(self, machine: &Machine) -> Result {
        if let Some(Command::Save { name, team }) = self.command {
            return save(machine, &name, team.as_deref());
        }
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

fn save(machine: &Machine, name: &str, team: Option<&str>) -> Result {
    let Snapshot { dir, team, .. } = Snapshot::of(machine.teams().find(team)?)?;
    let no_teammates = || Error::refused(format!("team {} has no teammates to save", dir.name()));
    let spec = TeamSpec::of(&team).ok_or_else(no_teammates)?;
    let path = write_file(&machine.root(), name, &spec).map_err(Error::refused)?;
    let path = machine.root().join(path);
    let shown = path.strip_prefix(&machine.cwd).unwrap_or(&path).display().to_string();
    terminal::hint(format!("`kumi run --team {}` runs it", word(&shown)));
    terminal::print(shown)
}

/// Writes a new team file in the project. One that exists is never replaced.
pub(super) fn write_file(
    root: &Path,
    name: &str,
    spec: &TeamSpec,
) -> std::result::Result<PathBuf, String> {
    // A member's name is, by its rules, safe as a file name.
    let name = name.parse::<MemberName>().map_err(|error| error.to_string())?;
    let yaml = team_to_yaml(spec).map_err(|error| error.to_string())?;
    let folder = Path::new(".kumi/teams");
    let path = folder.join(format!("{name}.yaml"));
    let write = || {
        fs::create_dir_all(root.join(folder))?;
        File::create_new(root.join(&path))?.write_all(yaml.as_bytes())
    };
    write().map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
    Ok(path)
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
