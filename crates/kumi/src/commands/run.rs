//! `kumi run`, and the part of it that the built-in teams share.

use std::io::{self, IsTerminal, Read};

use kumi_core::limits::TEXT_BYTES;
use kumi_runtime::{Launch, Machine};

use crate::error::{Error, Result};
use crate::flags::RunFlags;
use crate::hosting::{self, Start};

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi run \"Fix the failing tests\" --permission-mode acceptEdits --allowedTools \"Bash(npm test:*)\"
  kumi run --team sign-in.yaml --var provider=github --dry-run
  kumi run --output-format json --max-budget-usd 2 < task.md";

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// What to ask the lead. With no UI, no prompt and no --team, it is read from stdin
    pub(crate) prompt: Option<String>,
    /// A team file to run, by its path or its name. With no prompt there is no lead
    #[arg(long, value_name = "FILE|NAME", help_heading = "Team")]
    pub(crate) team: Option<String>,
    #[command(flatten)]
    pub(crate) new: NewTeam,
}

/// The flags of a command that starts a new team.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Team")]
pub(crate) struct NewTeam {
    /// A value for one of the team file's inputs; repeatable
    #[arg(long = "var", value_name = "KEY=VALUE", value_parser = assignment)]
    vars: Vec<(String, String)>,
    /// The team's name; by default one is made up
    #[arg(long, value_name = "NAME")]
    team_name: Option<String>,
    /// Print the members, tasks, scopes and ceiling, and make no request
    #[arg(long, conflicts_with = "detach")]
    pub(crate) dry_run: bool,
    #[command(flatten)]
    pub(crate) flags: RunFlags,
}

fn assignment(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let prompt = match self.prompt {
            None if self.team.is_some() => Ok(None),
            None => read_stdin().and_then(require_text).map(Some),
            Some(prompt) => require_text(prompt).map(Some),
        };
        match prompt {
            Ok(prompt) => self.new.start(machine, self.new.launch(self.team, prompt)).await,
            Err(error) => hosting::report_refusal(self.new.flags.output.format, error),
        }
    }
}

impl NewTeam {
    pub(crate) fn needs_no_ui(&self) -> bool {
        self.dry_run || self.flags.detaches()
    }

    pub(crate) fn launch(&self, team: Option<String>, prompt: Option<String>) -> Launch {
        Launch {
            name: self.team_name.clone(),
            team,
            vars: self.vars.iter().cloned().collect(),
            prompt,
        }
    }

    /// Runs the team file called `team`, with those of these inputs that have a value.
    pub(crate) async fn run_built_in(
        &self,
        machine: &Machine,
        team: &str,
        inputs: impl IntoIterator<Item = (&str, Option<String>)>,
    ) -> Result {
        let mut launch = self.launch(Some(team.to_owned()), None);
        let given = inputs.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        launch.vars.extend(given);
        self.start(machine, launch).await
    }

    async fn start(&self, machine: &Machine, launch: Launch) -> Result {
        if self.dry_run {
            return hosting::preview(machine, &self.flags, launch).await;
        }
        hosting::run(machine, &self.flags, Start::New(launch)).await
    }
}

fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    if !io::stdin().is_terminal() {
        let mut bounded = io::stdin().take(TEXT_BYTES as u64 + 1);
        bounded.read_to_end(&mut bytes).map_err(Error::cannot("read the prompt from stdin"))?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn require_text(prompt: String) -> Result<String> {
    if prompt.len() > TEXT_BYTES {
        let error = Error::refused(format!("the prompt is longer than {TEXT_BYTES} bytes"));
        return Err(error.hinting("put it in a file, and name that file in the prompt"));
    }
    if prompt.trim().is_empty() {
        let error = Error::refused("there is no prompt");
        return Err(
            error.hinting("give one as an argument or on stdin, or name a team file with --team")
        );
    }
    Ok(prompt)
}
