//! `kumi status`.

use kumi_client::{MemberSummary, narrate_question};
use kumi_core::Phase;
use kumi_runtime::Machine;

use super::tasks;
use crate::error::{Result, Status};
use crate::table::{Table, optional, sections};
use crate::target::Reading;
use crate::wording::{dollars, totals, word};
use crate::{hosting, terminal};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    team: Reading,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self, machine: &Machine) -> Result {
        let snapshot = self.team.read(machine)?;
        let summary = snapshot.summary();
        if self.json {
            return terminal::print_json(&summary);
        }
        let mut title =
            format!("Team {} {}: {}", summary.team, summary.state, totals(&snapshot.team, None));
        if let Phase::Paused(limit) = snapshot.team.phase() {
            title += &format!("\nIt is paused because {limit}.");
        }
        let members = summary.members.iter().map(member_row);
        let members = Table::new(["MEMBER", "STATUS", "MODEL", ">COST", "DETAIL"], members);
        let approvals = summary.approvals.iter();
        let approvals = approvals
            .map(|it| [it.id.to_string(), it.member.to_string(), narrate_question(&it.question)]);
        let approvals = Table::new(["APPROVAL", "FROM", "FOR"], approvals);
        terminal::print(sections(&[&title, &members, &tasks::table(&summary.tasks), &approvals]))?;

        let team = word(&summary.team);
        if !snapshot.live && !hosting::is_finished(&snapshot) {
            terminal::hint(format!("`kumi resume {team}` carries it on"));
        } else if let Some(approval) = summary.approvals.first() {
            terminal::hint(format!("answer with `kumi approve {} --team {team}`", approval.id));
        }
        Ok(Status::Success)
    }
}

fn member_row(member: &MemberSummary) -> [String; 5] {
    [
        match &member.worker {
            Some(worker) => format!("{} on {worker}", member.name),
            None => member.name.to_string(),
        },
        member.status.to_string(),
        member.driver.as_ref().map_or_else(|| member.model.clone(), ToString::to_string),
        if member.unknown.contains(&"cost_usd") {
            "unknown".into()
        } else {
            dollars(member.spend.cost_usd)
        },
        optional(member.detail.as_ref()),
    ]
}
