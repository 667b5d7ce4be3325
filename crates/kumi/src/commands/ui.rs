//! `kumi [PROMPT]`: the terminal UI with a lead.

use clap::CommandFactory;
use kumi_config::TeammateMode;
use kumi_runtime::Machine;

use super::run;
use crate::cli::Cli;
use crate::error::{Error, Result};
use crate::flags::keyword;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// Where teammates are shown
    #[arg(long, value_name = "MODE", value_parser = keyword::<TeammateMode>())]
    teammate_mode: Option<TeammateMode>,
}

impl Args {
    pub(crate) async fn run(self, _: &Machine, run: run::Args) -> Result {
        if run.prompt.is_some() || run.team.is_some() {
            let hint = "`kumi run` runs a team without one, and `kumi --help` lists the commands";
            return Err(Error::refused("this build has no terminal UI").hinting(hint));
        }
        terminal::print(Cli::command().render_help())
    }
}
