//! `kumi config`.

use kumi_config::SettingsFile;
use kumi_runtime::Machine;
use serde_json::Value;

use crate::error::{Error, Result, Status};
use crate::terminal;

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi config set teammateModel haiku
  kumi config set --project permissions.allow '[\"Bash(npm test:*)\"]'
  kumi config unset maxBudgetUsd";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Use the project's .kumi/settings.json, and not your own file
    #[arg(long, global = true)]
    project: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Print every key that is set, with secrets masked
    List,
    /// Print one value
    Get {
        /// A key, such as teammateModel or permissions.defaultMode
        key: String,
    },
    /// Set one value, keeping the file's comments and layout
    Set {
        /// The key
        key: String,
        /// Text, or JSON for a list or an object
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Remove one value
    Unset {
        /// The key
        key: String,
    },
}

impl Args {
    pub(crate) fn run(self, machine: &Machine) -> Result {
        let file = if self.project {
            SettingsFile::project(&machine.root())
        } else {
            SettingsFile::user(&machine.config_dir)
        };
        let path = file.path().display();
        match self.action.unwrap_or(Action::List) {
            Action::List => {
                let lines: String =
                    file.list()?.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
                return terminal::print_or_say(lines, &format!("Nothing is set in {path}."));
            }
            Action::Get { key } => {
                return match file.get(&key)? {
                    Some(Value::String(text)) => terminal::print(text),
                    Some(value) => terminal::print(value),
                    None => Err(Error::failed(format!("{key} is not set in {path}"))),
                };
            }
            Action::Set { key, value } => {
                file.set(&key, &value)?;
                terminal::say(format!("Set {key} in {path}."));
            }
            Action::Unset { key } if file.unset(&key)? => {
                terminal::say(format!("Removed {key} from {path}."))
            }
            Action::Unset { key } => terminal::say(format!("{key} was not set in {path}.")),
        }
        Ok(Status::Success)
    }
}
