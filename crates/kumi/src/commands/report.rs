//! `kumi report`.

use std::fs;
use std::path::{Path, PathBuf};

use kumi_client::Summary;
use kumi_report::{Review, Run};
use kumi_runtime::Machine;
use kumi_workspace::History;

use crate::error::{Error, Result};
use crate::target::Reading;
use crate::terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    team: Reading,
    /// Where to write the page, or - for stdout; by default among the team's own files
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self, machine: &Machine) -> Result {
        let dir = self.team.find(machine)?;
        let (live, mut run) = (dir.is_live(), Run::default());
        dir.store()?.each_record(|record| run.enter(&record))?;
        let summary = Summary::new(dir.name(), run.team(), live);
        let review = Review::of(run.team(), &machine.root(), &machine.env);
        let page = kumi_report::page(&summary, &run, review.as_ref(), &History::open(dir.path())?)?;

        let path = self.output.unwrap_or_else(|| dir.path().join("report.html"));
        if path == Path::new("-") {
            return terminal::print_content(page.as_bytes());
        }
        fs::write(&path, page).map_err(Error::cannot(&format!("write {}", path.display())))?;
        terminal::print(path.display())
    }
}
