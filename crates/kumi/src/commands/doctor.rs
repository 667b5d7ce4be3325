//! `kumi doctor`.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::process::Command;

use kumi_acp::Driver;
use kumi_client::Tone;
use kumi_config::{Config, Settings, Sources};
use kumi_runtime::Machine;
use kumi_workspace::{Project, Protection};
use tempfile::TempDir;

use crate::error::{Error, Result, Status};
use crate::flags::Configuration;
use crate::machine::{catalog, workspace_options};
use crate::table::list;
use crate::terminal::{self, BOLD, DIM, paint};
use crate::wording::count;

/// Before this, `git rev-parse` could not be told that a revision is no option.
const OLDEST_GIT: (u32, u32) = (2, 30);

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    configuration: Configuration,
}

/// What one check found. Only a bad one keeps a team from running.
struct Finding {
    tone: Tone,
    text: String,
    hint: Option<String>,
}

impl Finding {
    fn good(text: impl ToString) -> Self {
        Self { tone: Tone::Good, text: text.to_string(), hint: None }
    }

    fn warning(text: impl ToString, hint: Option<&str>) -> Self {
        Self { tone: Tone::Warning, text: text.to_string(), hint: hint.map(str::to_owned) }
    }

    fn bad(error: impl Into<Error>) -> Self {
        let Error { message, hint, .. } = error.into();
        Self { tone: Tone::Bad, text: message, hint }
    }

    fn print(&self, topic: &str) -> Result {
        let mark = match self.tone {
            Tone::Bad => "error",
            Tone::Warning => "warning",
            _ => "ok",
        };
        let mark = paint(terminal::style(self.tone), format!("{mark:8}"));
        let topic = paint(BOLD, format!("{topic:10}"));
        let hint =
            self.hint.iter().map(|hint| format!("\n{}", paint(DIM, format!("hint: {hint}"))));
        let text =
            hint.fold(paint(terminal::style(Tone::Plain), &self.text), |text, hint| text + &hint);
        terminal::print_painted(&format!(
            "{mark}{topic}{}",
            text.replace('\n', &format!("\n{:18}", ""))
        ))
    }
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let sources = machine.sources(&self.configuration.options());
        let mut findings =
            vec![("kumi", Finding::good(env!("CARGO_PKG_VERSION"))), ("git", git(machine))];
        match scratch(machine) {
            Ok(scratch) => {
                findings.push(("state", Finding::good(machine.state_dir.display())));
                findings.push((
                    "sandbox",
                    sandbox(machine, &scratch).await.unwrap_or_else(Finding::bad),
                ));
            }
            Err(error) => findings.push(("state", Finding::bad(error))),
        }
        match Config::load(&sources) {
            Ok(config) => {
                findings.push((
                    "models",
                    models(&sources, config.settings()).unwrap_or_else(Finding::bad),
                ));
                findings.extend(configuration(&config).map(|finding| ("config", finding)));
            }
            Err(error) => findings.push(("config", Finding::bad(error))),
        }
        findings.extend(drivers(machine).map(|finding| ("driver", finding)));
        for (topic, finding) in &findings {
            finding.print(topic)?;
        }
        let is_broken = findings.iter().any(|(_, finding)| finding.tone == Tone::Bad);
        Ok(if is_broken { Status::Failure } else { Status::Success })
    }
}

fn git(machine: &Machine) -> Finding {
    let needs = Some("`kumi review`, worktrees and --commit need git and a repository");
    let version = match Command::new("git").arg("--version").output() {
        Ok(output) => String::from_utf8_lossy(&output.stdout).trim().to_owned(),
        Err(error) => return Finding::warning(format!("git cannot be run: {error}"), needs),
    };
    if is_too_old(&version) {
        let (major, minor) = OLDEST_GIT;
        return Finding::warning(
            version,
            Some(&format!("Kumi needs git {major}.{minor} or later")),
        );
    }
    let root = machine.root();
    if root.join(".git").exists() {
        Finding::good(format!("{version}, in {}", root.display()))
    } else {
        Finding::warning(format!("{version}, but {} is in no repository", root.display()), needs)
    }
}

fn is_too_old(git_version: &str) -> bool {
    let mut numbers = git_version.split([' ', '.']).filter_map(|part| part.parse().ok());
    numbers.next().zip(numbers.next()).is_some_and(|version| version < OLDEST_GIT)
}

/// A folder where a team's would be, which shows that one can be made there.
fn scratch(machine: &Machine) -> Result<TempDir> {
    let state = &machine.state_dir;
    let make = || -> io::Result<_> {
        DirBuilder::new().recursive(true).mode(0o700).create(state)?;
        TempDir::new_in(state)
    };
    make().map_err(|cause| kumi_client::Error::Io { path: state.clone(), cause }.into())
}

async fn sandbox(machine: &Machine, scratch: &TempDir) -> Result<Finding> {
    let project = Project::open(&machine.root(), scratch.path(), workspace_options(machine))?;
    Ok(match project.protection().await {
        Protection::Overlay => Finding::good("commands are confined, and each is a transaction"),
        Protection::Confined { reason } => {
            Finding::warning(format!("commands are confined, but write in place: {reason}"), None)
        }
        Protection::None { reason } => {
            Finding::warning(format!("there is none, so no command runs unasked: {reason}"), None)
        }
    })
}

fn models(sources: &Sources, settings: &Settings) -> Result<Finding> {
    let catalog = catalog(sources, settings)?;
    let model = catalog.resolve(settings.model.as_deref())?;
    Ok(Finding::good(format!(
        "{} by default; providers: {}",
        model.info().spec(),
        list(catalog.providers())
    )))
}

/// The other vendors' agents, none of which a team needs.
fn drivers(machine: &Machine) -> impl Iterator<Item = Finding> {
    kumi_acp::KNOWN.iter().map(|known| {
        let (name, command) = (known.name, known.command);
        match Driver::parse(name).and_then(|driver| driver.find(&machine.cwd, &machine.env)) {
            Ok(()) => Finding::good(format!("{name}: found, and runs as `{command}`")),
            Err(_) => Finding::good(format!("{name}: not installed (`{}`)", known.install())),
        }
    })
}

fn configuration(config: &Config) -> impl Iterator<Item = Finding> {
    let loaded = [
        count(config.instructions().len(), "instruction file"),
        count(config.agents().count(), "agent"),
        count(config.skills().count(), "skill"),
        count(config.hooks().len(), "hook"),
        count(config.mcp().servers.len(), "MCP server"),
    ];
    let untrusted = config.withheld().iter().map(|withheld| {
        Finding::warning(format!("held back from {withheld}"), Some("`kumi trust` lets it apply"))
    });
    let problems = config
        .problems()
        .iter()
        .chain(&config.mcp().problems)
        .map(|problem| Finding::warning(problem, None));
    [Finding::good(list(loaded))].into_iter().chain(untrusted).chain(problems)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gits_version_is_compared_by_number() {
        let versions = ["2.9.5", "2.29.2", "2.30.0", "2.39.5 (Apple Git-154)", "3.0.0"];
        let too_old = versions.map(|version| is_too_old(&format!("git version {version}")));
        assert_eq!(too_old, [true, true, false, false, false]);
    }
}
