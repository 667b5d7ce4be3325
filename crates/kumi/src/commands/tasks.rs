//! `kumi tasks`.

use kumi_client::{TaskSummary, one_line};
use kumi_runtime::Machine;

use crate::error::Result;
use crate::table::{Table, optional};
use crate::target::Reading;
use crate::terminal;

const TEXT_COLUMNS: usize = 60;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    team: Reading,
    /// Print a JSON array, with each task's whole result
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self, machine: &Machine) -> Result {
        let summary = self.team.read(machine)?.summary();
        if self.json {
            return terminal::print_json(&summary.tasks);
        }
        terminal::print_or_say(
            table(&summary.tasks),
            &format!("Team {} has no tasks.", summary.team),
        )
    }
}

pub(super) fn table(tasks: &[TaskSummary]) -> Table<5> {
    let row = |task: &TaskSummary| {
        let detail = task.detail.as_deref().or(task.result.as_deref()).unwrap_or_default();
        [
            task.id.to_string(),
            format!("{}{}", task.status, if task.inferred { " (inferred)" } else { "" }),
            optional(task.owner.as_ref()),
            one_line(&task.subject, TEXT_COLUMNS),
            one_line(detail, TEXT_COLUMNS),
        ]
    };
    Table::new(["TASK", "STATUS", "OWNER", "SUBJECT", "DETAIL"], tasks.iter().map(row))
}
