//! `kumi [PROMPT]`: the terminal UI with a lead. The team runs in a second process, so leaving it
//! running is only a matter of letting go, and a slow terminal never holds it up.

mod questions;
pub(super) mod viewer;

use kumi_config::Config;
use kumi_runtime::{Machine, Options};
use kumi_tui::{App, Exit, Screen};

use self::viewer::{Placement, Viewer};
use super::run;
use crate::error::{Error, Result, Status};
use crate::hosting::Start;
use crate::hosting::detach::Tie;
use crate::target::Snapshot;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// Carry on this project's latest team in the UI
    #[arg(short = 'c', long = "continue", conflicts_with_all = ["print", "team", "resume"])]
    latest: bool,
    /// Carry on a team in the UI; with no name, pick one from a list
    #[arg(short, long, value_name = "TEAM", conflicts_with_all = ["print", "team"])]
    resume: Option<Option<String>>,
    #[command(flatten)]
    placement: Placement,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine, run: run::Args) -> Result {
        if run.new.needs_no_ui() && !self.latest && self.resume.is_none() {
            return run.run(machine).await;
        }
        let options = run.new.flags.options();
        let mut screen = viewer::open_screen(machine)?;
        let config = questions::trust(&mut screen, machine, &options).await?;
        let start = self.start(&mut screen, machine, &config, &options, run).await?;
        let is_new = matches!(start, Start::New(_));
        let viewer = Viewer::new(machine, &options, config, &self.placement);
        let mut app = viewer.app(None);

        let (mut team, mut tie) = (None, None);
        let attach = async {
            let name = match start {
                Start::Resume { team, prompt: None } if is_live(machine, &team) => team,
                start => tie.insert(Tie::spawn(options, start).await?).team().to_owned(),
            };
            Ok::<_, Error>(viewer.attachment(team.insert(machine.teams().find(Some(&name))?)))
        };
        let exit = screen.run(&mut app, attach).await;
        drop(screen);

        let Some(team) = team else {
            return match exit {
                Err(nothing_to_do) if nothing_to_do.is_harmless() => {
                    terminal::print(nothing_to_do.message)
                }
                exit => exit.map(|_| Status::Success),
            };
        };
        // On any other way out, dropping the tie suspends the team.
        let exit = exit?;
        viewer::leave(&team, exit).await;
        if let Some(mut tie) = tie {
            tie.release().await;
            if exit != Exit::Detached {
                tie.hear_out().await?;
            }
        }
        if is_new && is_unused(&app) && team.remove().is_ok() {
            return Ok(Status::Success);
        }
        viewer::say_goodbye(&Snapshot::of(team)?)
    }

    async fn start(
        &self,
        screen: &mut Screen,
        machine: &Machine,
        config: &Config,
        options: &Options,
        run: run::Args,
    ) -> Result<Start> {
        let prompt = run.prompt.filter(|text| !text.trim().is_empty());
        let team = match &self.resume {
            Some(None) => questions::team(screen, machine).await?,
            Some(name) => machine.teams().find(name.as_deref())?,
            None if self.latest => machine.teams().find(None)?,
            None => {
                let mut launch = run.new.launch(run.team, prompt);
                questions::model(screen, machine, config, options).await?;
                questions::inputs(screen, config, &mut launch).await?;
                return Ok(Start::New(launch));
            }
        };
        Ok(Start::Resume { team: team.name().to_owned(), prompt })
    }
}

fn is_live(machine: &Machine, team: &str) -> bool {
    machine.teams().find(Some(team)).is_ok_and(|team| team.is_live())
}

/// Whether the user only looked in. Such a team would hide the real latest one.
fn is_unused(app: &App) -> bool {
    let team = app.team();
    team.members().count() == 1 && team.lead().is_some() && team.mail().is_empty()
}
