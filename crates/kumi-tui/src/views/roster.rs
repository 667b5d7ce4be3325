//! The roster: who is doing what, on which model, and at what cost.

use kumi_core::{Member, MemberStatus, Task, Wait};
use ratatui::layout::Size;
use ratatui::text::Span;

use super::window;
use crate::app::{App, View};
use crate::prompt;
use crate::text::{Row, fit, span, spread, tokens, width};
use crate::theme;

/// The rows of a member in the side bar, when there is room.
const CARD_ROWS: usize = 3;

impl App {
    /// The roster beside the conversation, and below it as many tasks as fit.
    pub(crate) fn side_bar(&self, size: Size) -> Vec<Row> {
        let (columns, height) = (usize::from(size.width), usize::from(size.height));
        let members = self.replica.listed();
        if members.len() * CARD_ROWS > height {
            return self.roster_lines(size);
        }
        let spaced = members.len() * (CARD_ROWS + 1) + self.team().open_tasks().min(6) < height;
        let gap = spaced.then(Row::default);
        let card = |member: &&Member| self.card(member, columns).into_iter().chain(gap.clone());
        let mut rows: Vec<_> = members.iter().flat_map(card).collect();
        rows.extend((!spaced).then(Row::default));
        rows.extend(self.task_lines(columns, height.saturating_sub(rows.len())));
        rows
    }

    /// The roster with a row for each member, around the selected one if not all fit.
    pub(crate) fn roster_lines(&self, size: Size) -> Vec<Row> {
        let (members, height) = (self.replica.listed(), usize::from(size.height));
        let overflows = members.len() > height && height > 1;
        let at = members.iter().position(|member| self.is_selected(member)).unwrap_or(0);
        let shown = &members[window(members.len(), at, height - usize::from(overflows))];
        let names = shown.iter().map(|member| width(member.name().as_str())).max().unwrap_or(0);
        let line = |member: &&Member| self.line(member, names.min(20), size.width.into());
        let mut rows: Vec<_> = shown.iter().map(line).collect();
        if overflows {
            let working = members.iter().filter(|m| m.status() == MemberStatus::Working).count();
            let (hidden, all) = (members.len() - shown.len(), members.len());
            let summary = format!("    {hidden} more · {working} of {all} working");
            rows.push(span(summary, theme::FAINT).into());
        }
        rows
    }

    fn is_selected(&self, member: &Member) -> bool {
        self.selected.as_ref() == Some(member.name())
    }

    /// Its state's mark and its name.
    pub(crate) fn badge(&self, member: &Member) -> Vec<Span<'static>> {
        let name = span(member.name().as_str(), self.replica.color(member.name()));
        vec![theme::status_mark(member.status()), name]
    }

    fn pointed_badge(&self, member: &Member) -> Vec<Span<'static>> {
        let pointer =
            Span::styled(if self.is_selected(member) { "› " } else { "  " }, theme::ACCENT);
        std::iter::once(pointer).chain(self.badge(member)).collect()
    }

    /// What it is doing, or waiting for.
    pub(crate) fn state(&self, member: &Member) -> Span<'static> {
        let asks = prompt::queue(self.team(), Some(member.name())).next().is_some();
        if asks || member.waits.contains(&Wait::User) {
            return Span::styled("needs you", theme::URGENT.bold());
        }
        let style = match member.status() {
            MemberStatus::Failed => theme::BAD,
            _ if member.backing_off.is_some() => theme::URGENT,
            MemberStatus::Idle | MemberStatus::Stopped => theme::FAINT,
            MemberStatus::Working | MemberStatus::Waiting => theme::PLAIN,
        };
        span(self.team().doing(member).unwrap_or_else(|| member.status().to_string()), style)
    }

    /// Its worker, its model, and how full its context is.
    fn equipment(&self, member: &Member) -> String {
        let model = member.word_model().map(|model| {
            model.rsplit('/').next().unwrap_or(&model).trim_start_matches("claude-").to_owned()
        });
        let used = self.replica.conversation(member.name()).and_then(|talk| talk.context());
        let context = used.map(|used| match self.context_window(member) {
            Some(window) => format!("{}% ctx", (used * 100).div_ceil(window.max(1))),
            None => format!("{} ctx", tokens(used)),
        });
        let worker = member.worker.iter().map(|worker| format!("on {worker}"));
        worker.chain(model).chain(context).collect::<Vec<_>>().join(" · ")
    }

    fn card(&self, member: &Member, columns: usize) -> [Row; CARD_ROWS] {
        let cost = span(member.word_cost(), theme::FAINT);
        let under = |text| fit(vec![Span::raw("    "), text], columns);
        [
            spread(self.pointed_badge(member), vec![cost], columns),
            under(self.state(member)),
            under(span(self.equipment(member), theme::FAINT)),
        ]
    }

    pub(crate) fn line(&self, member: &Member, names: usize, columns: usize) -> Row {
        let padding = names.saturating_sub(width(member.name().as_str())) + 2;
        let mut left = self.pointed_badge(member);
        left.extend([Span::raw(" ".repeat(padding)), self.state(member)]);
        let (equipment, cost) = (self.equipment(member), member.word_cost());
        let right = if columns >= 72 { format!(" {equipment} {cost:>7}") } else { cost };
        spread(left, vec![span(right, theme::FAINT)], columns)
    }

    /// The task list in brief, from the first task that is still to do if not all fit.
    fn task_lines(&self, columns: usize, height: usize) -> Vec<Row> {
        let tasks: Vec<_> = self.team().tasks().collect();
        if tasks.is_empty() || height < 2 || matches!(self.view, View::Board) {
            return Vec::new();
        }
        let first_open = tasks.iter().position(|task| !task.is_met()).unwrap_or(tasks.len());
        let line = |task: &&Task| {
            let style = if task.is_running() { theme::PLAIN } else { theme::FAINT };
            let subject = span(&task.spec.subject, style);
            fit(vec![Span::raw("  "), theme::stage_mark(&task.stage), subject], columns)
        };
        let shown = tasks[window(tasks.len(), first_open, height - 1)].iter().map(line);
        std::iter::once(Span::styled("  Tasks", theme::STRONG).into()).chain(shown).collect()
    }
}
