//! `kumi undo`.

use kumi_core::Phase;
use kumi_runtime::Machine;
use kumi_workspace::History;

use crate::error::{Error, Result};
use crate::target::{Snapshot, Work};
use crate::terminal;
use crate::wording::{count, word};

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi undo
  kumi undo build-3f2a --task api";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    work: Work,
}

impl Args {
    pub(crate) fn run(self, machine: &Machine) -> Result {
        let (Snapshot { dir, team, live }, task) = self.work.read(machine)?;
        let (work, is_running) = match &task {
            Some(id) => (format!("task {id}"), team.task(id)?.is_running()),
            None => (format!("team {}", dir.name()), *team.phase() != Phase::Settled),
        };
        if live && is_running {
            let hint = format!(
                "wait for it, or suspend the team with `kumi stop --team {}`",
                word(dir.name())
            );
            return Err(Error::refused(format!("{work} is still running")).with_hint(hint));
        }
        let paths = History::open(dir.path())?.undo(task.as_ref())?;
        if paths.is_empty() {
            return terminal::print(format!(
                "There is nothing of {work} to undo. `kumi ls` lists earlier teams."
            ));
        }
        let files: String = paths.iter().map(|path| format!("\n  {}", path.display())).collect();
        terminal::print(format!(
            "Took back the changes of {work} to {}:{files}",
            count(paths.len(), "file")
        ))
    }
}
