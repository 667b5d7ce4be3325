//! `kumi attach`: the terminal UI on a running team.

use std::future::ready;

use kumi_client::Error::NotRunning;
use kumi_config::Config;
use kumi_runtime::{Machine, Options};
use kumi_tui::Attachment;

use super::ui::viewer::{self, Placement, Viewer};
use crate::error::{Error, Result, Status};
use crate::target::{Snapshot, Steering};
use crate::wording::word;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The team; by default this project's latest live one
    team: Option<String>,
    /// Show only this member, and end when it does
    #[arg(long, value_name = "NAME")]
    member: Option<String>,
    #[command(flatten)]
    placement: Placement,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let team = Steering { team: self.team }.find(machine)?;
        if !team.is_live() {
            let hint = format!("`kumi --resume {}` carries it on in the UI", word(team.name()));
            return Err(Error::refused(NotRunning(team.name().to_owned())).with_hint(hint));
        }
        let find = |name| Ok::<_, Error>(team.store()?.team()?.live_member(name)?.name().clone());
        let member = self.member.as_deref().map(find).transpose()?;
        let options = Options::default();
        // The host has its configuration already: a file that broke since must not lock the user out.
        let bare = Options { bare: true, ..Options::default() };
        let load = |options| Config::load(&machine.sources(options));
        let config = load(&options).or_else(|_| load(&bare))?;
        let viewer = Viewer::new(machine, &options, config, &self.placement);
        let mut attachment = viewer.attachment(&team);
        if member.is_some() {
            attachment = Attachment { panes: None, ..attachment };
        }

        let mut app = viewer.app(member);
        let mut screen = viewer::open_screen(machine)?;
        let exit = screen.run(&mut app, ready(Ok::<_, Error>(attachment))).await?;
        drop(screen);
        if self.member.is_some() {
            return Ok(Status::Success);
        }
        viewer::leave(&team, exit).await;
        viewer::say_goodbye(&Snapshot::of(team)?)
    }
}
