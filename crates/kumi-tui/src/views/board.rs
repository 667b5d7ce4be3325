//! The task board: what each task is, who has it, and what stands in its way.

use kumi_core::{Listed, Stage, Task};
use ratatui::text::Span;
use regex::Regex;

use super::blocks::fold;
use crate::replica::Replica;
use crate::scroll::{Feed, Look};
use crate::text::{Row, hang, markdown, plain, span, spread, width, wrap};
use crate::theme;

pub(crate) struct Board<'a> {
    replica: &'a Replica,
    tasks: Vec<&'a Task>,
    /// The width of the column of ids.
    ids: usize,
}

impl<'a> Board<'a> {
    pub(crate) fn new(replica: &'a Replica) -> Self {
        let tasks: Vec<_> = replica.team.tasks().collect();
        let ids = tasks.iter().map(|task| width(task.id.as_str())).max().unwrap_or(0).min(16);
        Self { replica, tasks, ids }
    }

    fn heading(&self, task: &Task, columns: usize) -> Row {
        let gap = " ".repeat(self.ids.saturating_sub(width(task.id.as_str())) + 2);
        let id = span(format!("{}{gap}", task.id), theme::STRONG);
        let owner = task.owner().map(|owner| span(owner.as_str(), self.replica.color(owner)));
        let cost = span(format!("{:>9}", task.account.cost), theme::FAINT);
        let right = owner.into_iter().chain([cost]).collect();
        spread(vec![id, span(&task.spec.subject, theme::PLAIN)], right, columns)
    }

    /// Its dependencies, holds and gates, in a line.
    fn facts(&self, task: &Task) -> Vec<Span<'static>> {
        let (spec, passed) = (&task.spec, task.stage == Stage::Completed);
        let obstacle = self.replica.team.obstacle(task);
        let blocked = task.stage == Stage::Pending && obstacle.is_some();
        let after = spec.blocked_by.iter().collect::<Listed>();
        let verb = if task.is_running() { "holds" } else { "writes" };
        let gate = |text: String| match passed {
            true => span(format!("✓ {text}"), theme::GOOD),
            false => span(text, theme::FAINT),
        };
        let facts = [
            obstacle.map(|text| span(text.trim_start_matches("is "), theme::URGENT)),
            (!spec.blocked_by.is_empty() && !blocked)
                .then(|| span(format!("after {after}"), theme::FAINT)),
            (!spec.writes.is_empty() && task.is_open())
                .then(|| span(format!("{verb} {}", spec.writes), theme::FAINT)),
            spec.verify.as_ref().map(|command| gate(format!("verify: {command}"))),
            spec.review.as_ref().map(|reviewer| gate(format!("review: {reviewer}"))),
            task.inferred.then(|| span("inferred from evidence", theme::URGENT)),
        ];
        let apart = |fact| [Span::styled(" · ", theme::FAINT), fact];
        facts.into_iter().flatten().flat_map(apart).skip(1).collect()
    }

    fn trouble(&self, task: &Task, look: Look) -> Vec<Row> {
        let text = match (&task.stage, self.replica.gate_failure(&task.id)) {
            (Stage::Failed, _) => task.result.clone().unwrap_or_default(),
            (Stage::Completed, _) | (_, None) => return Vec::new(),
            (_, Some((gate, output))) if look.unfolded => format!("{gate} failed:\n{output}"),
            (_, Some((gate, output))) => {
                let last = output.lines().rfind(|line| !line.trim().is_empty());
                format!("{gate} failed: {}", last.unwrap_or_default())
            }
        };
        fold(&text, look, |text, columns| plain(text, theme::BAD, columns))
    }
}

impl Feed for Board<'_> {
    fn len(&self) -> usize {
        self.tasks.len()
    }

    fn revision(&self, _: usize) -> u64 {
        self.replica.revision
    }

    fn rows(&self, index: usize, look: Look) -> Vec<Row> {
        let task = self.tasks[index];
        let look = Look { columns: look.columns.saturating_sub(2), ..look };
        let mut rows = vec![self.heading(task, look.columns)];
        let facts = self.facts(task);
        if !facts.is_empty() {
            rows.extend(wrap(facts, look.columns));
        }
        rows.extend(self.trouble(task, look));
        if look.unfolded {
            rows.extend(fold(&task.spec.description, look, |text, w| plain(text, theme::FAINT, w)));
            let result = task.result.iter().filter(|_| task.stage != Stage::Failed);
            rows.extend(result.flat_map(|result| fold(result, look, markdown::rows)));
            rows.push(Row::default());
        }
        hang(theme::stage_mark(&task.stage), rows)
    }

    fn contains(&self, index: usize, pattern: &Regex) -> bool {
        let Task { id, spec, result, .. } = self.tasks[index];
        let texts = [id.as_str(), &spec.subject, &spec.description];
        texts.into_iter().chain(result.as_deref()).any(|text| pattern.is_match(text))
    }
}
