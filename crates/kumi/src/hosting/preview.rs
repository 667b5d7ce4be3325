//! `--dry-run`: who would do what, in which order, and under which ceiling.

use kumi_core::{Cap, Profile, TaskId, TaskSpec, Terms};
use kumi_runtime::{Launch, Machine, Preview};
use serde_json::json;

use super::{refusal, report_refusal};
use crate::error::Result;
use crate::flags::RunFlags;
use crate::table::{Table, list, optional, sections};
use crate::terminal;
use crate::wording::count;

pub(crate) async fn preview(machine: &Machine, flags: &RunFlags, launch: Launch) -> Result {
    let Preview { members, tasks, terms, warnings } =
        match kumi_runtime::preview(machine, flags.options(), launch).await {
            Ok(preview) => preview,
            Err(error) => return report_refusal(flags.output.format, refusal(error)),
        };
    warnings.iter().for_each(terminal::warning);
    if flags.output.format.is_json() {
        let members: Vec<_> = members.into_iter().map(|member| member.spec).collect();
        let tasks: Vec<_> =
            tasks.into_iter().map(|(id, spec)| TaskSpec { id: Some(id), ..spec }).collect();
        let max_budget_usd = terms.run.cost.map(|cost| cost.usd());
        let plan = json!({"type": "dry_run", "members": members, "tasks": tasks, "max_budget_usd": max_budget_usd});
        return terminal::print_json(&plan);
    }
    let members = Table::new(
        ["MEMBER", "AGENT", "MODEL", "MAY CHANGE", "WORKS IN"],
        members.iter().map(member_row),
    );
    let header = ["TASK", "SUBJECT", "OWNER", "AFTER", "HOLDS", "VERIFY", "REVIEW", "OUTPUT"];
    let tasks = Table::new(header, tasks.iter().map(task_row));
    terminal::print(sections(&[&members, &tasks, &ceilings(&terms)]))
}

fn member_row(Profile { spec, can_edit, .. }: &Profile) -> [String; 5] {
    let scope = match &spec.writes {
        _ if !can_edit => "nothing".to_owned(),
        Some(scope) => scope.to_string(),
        None => "anything".to_owned(),
    };
    let worktree = if spec.worker.is_some() { "a worker" } else { "a worktree" };
    let worktree = spec.isolation.map(|_| worktree.to_owned());
    let place =
        list(worktree.into_iter().chain(spec.cwd.iter().map(|cwd| cwd.display().to_string())));
    [
        spec.name.to_string(),
        optional(spec.agent.as_ref()),
        optional(spec.model.clone().or(spec.driver.clone().map(String::from)).as_ref()),
        scope,
        place,
    ]
}

fn task_row((id, spec): &(TaskId, TaskSpec)) -> [String; 8] {
    let anybody = || format!("any {}", spec.role.as_deref().unwrap_or("member"));
    [
        id.to_string(),
        spec.subject.clone(),
        spec.owner.as_ref().map_or_else(anybody, ToString::to_string),
        list(&spec.blocked_by),
        spec.writes.to_string(),
        optional(spec.verify.as_ref()),
        optional(spec.review.as_ref()),
        optional(spec.output.as_ref().map(|path| path.display())),
    ]
}

fn ceilings(terms: &Terms) -> String {
    let caps = [("the run", terms.run), ("each member", terms.member), ("each task", terms.task)];
    let lines = caps.into_iter().filter(|(_, cap)| *cap != Cap::default()).map(|(payer, cap)| {
        let parts = [
            cap.cost.map(|cost| cost.to_string()),
            cap.tokens.map(|tokens| count(tokens, "token")),
            cap.turns.map(|turns| count(turns, "request")),
            cap.seconds.map(|seconds| count(seconds, "second")),
        ];
        format!("Ceiling for {payer}: {}\n", list(parts.into_iter().flatten()))
    });
    lines.collect()
}
