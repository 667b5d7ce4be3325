//! What `kumi` and `kumi attach` share: the facts that the UI is handed, and how it is left.

use std::ffi::OsStr;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use jiff::tz::TimeZone;
use kumi_client::{Client, Command, State, TeamDir, Tone};
use kumi_config::{Config, Inventory, Skill, Sources, TeammateMode};
use kumi_core::MemberName;
use kumi_runtime::{Machine, Options};
use kumi_tui::{App, Attachment, Exit, Multiplexer, Panes, Project, Screen, SlashCommand};

use crate::commands::{inspect, teams};
use crate::error::{Error, Result, Status};
use crate::flags::keyword;
use crate::machine::catalog;
use crate::target::Snapshot;
use crate::terminal;
use crate::wording::{totals, word};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(crate) struct Placement {
    /// Where teammates are shown; by default in panes inside tmux, and otherwise in Kumi's screen
    #[arg(long, value_name = "MODE", value_parser = keyword::<TeammateMode>())]
    teammate_mode: Option<TeammateMode>,
}

pub(crate) struct Viewer<'a> {
    machine: &'a Machine,
    sources: Sources,
    config: Config,
    mode: Option<TeammateMode>,
}

fn variable<'a>(machine: &'a Machine, name: &str) -> Option<&'a str> {
    machine.env.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
}

pub(crate) fn open_screen(machine: &Machine) -> Result<Screen> {
    let is_dumb = variable(machine, "TERM") == Some("dumb");
    if is_dumb || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        let hint = "`kumi run` and `kumi log --follow` need none; `kumi --help` lists the commands";
        return Err(Error::refused("the UI needs a terminal").hinting(hint));
    }
    Ok(Screen::open(variable(machine, "NO_COLOR").is_none())?)
}

impl<'a> Viewer<'a> {
    pub(crate) fn new(
        machine: &'a Machine,
        options: &Options,
        config: Config,
        placement: &Placement,
    ) -> Self {
        let mode = placement.teammate_mode.or(config.settings().teammate_mode);
        Self { machine, sources: machine.sources(options), config, mode }
    }

    /// The UI, on the whole team or on one member.
    pub(crate) fn app(&self, member: Option<MemberName>) -> App {
        let skills = self.config.skills().filter(|skill| skill.user_invocable);
        let sources = self.sources.clone();
        let project = Project {
            root: self.machine.cwd.clone(),
            commands: skills.map(|skill| slash_command(skill)).collect(),
            describe: Some(Box::new(move || {
                inspect::describe(&Inventory::take(&sources), &sources.cwd)
            })),
            catalog: catalog(&self.sources, self.config.settings()).ok(),
            time_zone: Some(TimeZone::system()),
        };
        let missing = match self.mode.filter(|_| member.is_none() && self.multiplexer().is_none()) {
            Some(TeammateMode::Tmux) => Some("tmux"),
            Some(TeammateMode::Iterm2) => Some("iTerm2"),
            Some(TeammateMode::Auto | TeammateMode::InProcess) | None => None,
        };
        let mut app = App::new(project, member);
        if let Some(program) = missing {
            let remark = format!("Panes need Kumi to run inside {program}. Ctrl+G shows the grid.");
            app.remark(Tone::Warning, remark);
        }
        app
    }

    pub(crate) fn attachment(&self, team: &TeamDir) -> Attachment {
        let (root, cwd) = (self.sources.project_root.clone(), self.machine.cwd.clone());
        let panes = self.multiplexer().zip(self.launcher());
        Attachment {
            team: team.clone(),
            panes: panes.map(|(multiplexer, launcher)| Panes::new(multiplexer, launcher, cwd)),
            save: Arc::new(move |name, spec| teams::write_file(&root, name, spec)),
        }
    }

    /// Only tmux is used unasked; the others need `auto` or their own name.
    fn multiplexer(&self) -> Option<Multiplexer> {
        let variable = |name| variable(self.machine, name);
        let tmux = variable("TMUX").and(variable("TMUX_PANE"));
        let tmux = tmux.map(|pane| Multiplexer::Tmux { pane: pane.to_owned() });
        let iterm2 = variable("ITERM_SESSION_ID").map(|_| Multiplexer::ITerm2);
        match self.mode {
            None | Some(TeammateMode::Tmux) => tmux,
            Some(TeammateMode::Iterm2) => iterm2,
            Some(TeammateMode::InProcess) => None,
            Some(TeammateMode::Auto) => tmux
                .or(variable("ZELLIJ").map(|_| Multiplexer::Zellij))
                .or(variable("WEZTERM_PANE").map(|_| Multiplexer::WezTerm))
                .or(iterm2),
        }
    }

    /// A pane has its multiplexer's environment, so it is told where the state is. It needs no key.
    fn launcher(&self) -> Option<Vec<String>> {
        let home = format!("KUMI_HOME={}", self.machine.state_dir.to_str()?);
        let color = variable(self.machine, "NO_COLOR").map(|_| "NO_COLOR=1".to_owned());
        let kumi = std::env::current_exe().ok()?.to_str()?.to_owned();
        Some(["env".to_owned(), home].into_iter().chain(color).chain([kumi]).collect())
    }
}

fn slash_command(skill: &Skill) -> SlashCommand {
    let hint = skill.argument_hint.as_ref().map(|hint| format!("{hint}: ")).unwrap_or_default();
    SlashCommand { name: skill.name.clone(), description: hint + &skill.description }
}

/// Suspends the team if the user chose that. A host that has gone already needs no telling.
pub(crate) async fn leave(team: &TeamDir, exit: Exit) {
    if exit == Exit::Paused
        && let Ok(mut host) = Client::connect(team).await
        && host.send(&Command::Suspend).await.is_ok()
    {
        host.closed().await;
    }
}

/// Says, on the user's own screen, how the team was left and how to get back to it.
pub(crate) fn say_goodbye(Snapshot { dir, team, live }: &Snapshot) -> Result {
    let (name, state) = (word(dir.name()), State::of(team, *live));
    terminal::say(format!("{name} {state}: {}", totals(team, None)));
    terminal::hint(match state {
        State::Running | State::Waiting => format!("`kumi attach {name}` returns to it"),
        _ => format!("`kumi --resume {name}` carries it on"),
    });
    Ok(Status::Success)
}

impl From<kumi_tui::Error> for Error {
    fn from(error: kumi_tui::Error) -> Self {
        let status = match &error {
            kumi_tui::Error::Signal(signal) => {
                let statuses = [Status::HungUp, Status::Interrupted, Status::Terminated];
                statuses.into_iter().find(|status| *status as i32 == 128 + signal)
            }
            kumi_tui::Error::Terminal(_) | kumi_tui::Error::Team(_) => None,
        };
        Self::new(status.unwrap_or(Status::Failure), &error).with_hint(error.hint())
    }
}
