//! `kumi diff`.

use kumi_runtime::Machine;
use kumi_workspace::{FileSummary, History, RefusedVersion};

use crate::error::{Result, Status};
use crate::table::{Table, list, optional};
use crate::target::Work;
use crate::terminal;
use crate::wording::{count, word};

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi diff --stat
  kumi diff --task api";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    work: Work,
    /// Count the lines by file, with their authors
    #[arg(long)]
    stat: bool,
    /// List the versions that were refused or displaced, or print the one with this number
    #[arg(long, value_name = "N", conflicts_with = "stat")]
    refused: Option<Option<i64>>,
}

impl Args {
    pub(crate) fn run(self, machine: &Machine) -> Result {
        let (snapshot, task) = self.work.read(machine)?;
        let (history, task) = (History::open(snapshot.dir.path())?, task.as_ref());
        if let Some(Some(number)) = self.refused {
            return terminal::print_content(&history.refused_content(number)?);
        }
        let refused = history.refused(task)?;
        if self.refused.is_some() {
            let table = Table::new(
                [">NUMBER", "FILE", "AUTHOR", "TASK", "REASON"],
                refused.iter().map(refused_row),
            );
            return terminal::print_or_say(table, "No version was refused.");
        }
        if self.stat {
            let rows = history.summary(task)?.into_iter().map(stat_row);
            terminal::print_or_say(
                Table::new(["FILE", ">ADDED", ">REMOVED", "BY"], rows),
                "No file was changed.",
            )?;
        } else {
            match history.diff(task)? {
                diff if diff.is_empty() => terminal::say("No file was changed."),
                diff => _ = terminal::print_content(diff.as_bytes())?,
            }
        }
        if !refused.is_empty() {
            let (versions, team) =
                (count(refused.len(), "refused version"), word(snapshot.dir.name()));
            terminal::hint(format!("`kumi diff {team} --refused` lists {versions}"));
        }
        Ok(Status::Success)
    }
}

fn stat_row(file: FileSummary) -> [String; 4] {
    [
        file.path.display().to_string(),
        file.added.to_string(),
        file.removed.to_string(),
        list(file.authors),
    ]
}

fn refused_row(version: &RefusedVersion) -> [String; 5] {
    [
        version.number.to_string(),
        version.path.display().to_string(),
        version.author.as_ref().map_or("(outside the team)".to_owned(), ToString::to_string),
        optional(version.task.as_ref()),
        version.reason.clone(),
    ]
}
