//! The rows around the main view: the header, the suggestions and the footer.

use std::time::Instant;

use kumi_client::State;
use kumi_core::{PermissionMode, Stage};
use ratatui::text::Span;

use super::blocks::toned;
use super::window;
use crate::app::{App, View};
use crate::prompt;
use crate::text::{Row, fit, plain, span, spread, width};
use crate::theme;

/// The most suggestions in sight at once.
const MENU_ROWS: usize = 6;
/// The most keys that the footer names.
const HINTS: usize = 5;
/// The most rows of a remark.
const REMARK_ROWS: usize = 4;

impl App {
    pub(crate) fn header(&self, columns: usize) -> Row {
        if let Some(member) = self.member().filter(|_| self.solo.is_some()) {
            let mut left = self.badge(member);
            left.extend([Span::raw("  "), self.state(member)]);
            return spread(left, vec![span(member.word_cost(), theme::FAINT)], columns);
        }
        let mut left = vec![Span::styled("kumi", theme::ACCENT.bold())];
        left.push(span(format!("  {}  ", self.name), theme::PLAIN));
        left.push(self.team_state());
        let (all, done) = self.team().tasks().fold((0, 0), |(all, done), task| {
            (all + 1, done + usize::from(task.stage == Stage::Completed))
        });
        let tasks = (all > 0).then(|| span(format!("{done}/{all} tasks  "), theme::FAINT));
        let cost = span(self.team().account().cost.to_string(), theme::STRONG);
        let limit =
            self.team().terms().run.cost.map(|cap| span(format!(" of {cap}"), theme::FAINT));
        spread(left, tasks.into_iter().chain([cost]).chain(limit).collect(), columns)
    }

    fn team_state(&self) -> Span<'static> {
        match (prompt::queue(self.team(), None).count(), State::of(self.team(), true)) {
            _ if self.selected.is_none() => Span::styled("starting", theme::FAINT),
            (waiting @ 1.., _) => span(format!("{waiting} waiting for you"), theme::URGENT.bold()),
            (_, State::Paused) => Span::styled("paused", theme::URGENT.bold()),
            _ if !self.replica.has_work() => Span::styled("idle", theme::FAINT),
            (_, State::Waiting) => Span::styled("waiting for you", theme::URGENT),
            _ => Span::styled("working", theme::GOOD),
        }
    }

    /// The name of the main view, on a rule.
    pub(crate) fn view_title(&self, columns: usize) -> Row {
        let title = match &self.view {
            View::Conversation | View::Grid => return rule(Vec::new(), Vec::new(), columns),
            View::Board => "Tasks",
            View::Timeline => "Timeline",
            View::Page { title, .. } => title,
        };
        rule(vec![span(title, theme::STRONG)], Vec::new(), columns)
    }

    /// The rule above the editor, which says where typing goes.
    pub(crate) fn editor_title(&self, columns: usize) -> Row {
        let name = self.recipient();
        let left = match &self.search {
            Some(search) if search.pattern.is_some() && !self.scroll.has_match() => {
                vec![Span::styled("search", theme::STRONG), Span::styled(" no match", theme::BAD)]
            }
            Some(_) => vec![Span::styled("search", theme::STRONG)],
            None if self.is_writing_answer() => vec![Span::styled("your answer", theme::URGENT)],
            None => vec![
                Span::styled("to ", theme::FAINT),
                span(name.as_str(), self.replica.color(&name)),
            ],
        };
        let below = !self.scroll.at_end() && !matches!(self.view, View::Grid);
        let right = below.then(|| Span::styled("↓ more", theme::ACCENT));
        rule(left, right.into_iter().collect(), columns)
    }

    pub(crate) fn is_writing_answer(&self) -> bool {
        self.prompt.as_ref().is_some_and(|prompt| prompt.writing.is_some())
    }

    pub(crate) fn menu_rows(&self, columns: usize) -> Vec<Row> {
        let range = window(self.menu.suggestions.len(), self.menu.selected, MENU_ROWS);
        let (first, shown) = (range.start, &self.menu.suggestions[range]);
        let widest = shown.iter().map(|suggestion| width(&suggestion.text)).max().unwrap_or(0);
        let rows = shown.iter().zip(first..).map(|(suggestion, index)| {
            let (pointer, style) = match index == self.menu.selected {
                true => ("› ", theme::ACCENT.bold()),
                false => ("  ", theme::PLAIN),
            };
            let gap = " ".repeat(widest - width(&suggestion.text) + 2);
            let about = span(gap + &suggestion.about, theme::FAINT);
            fit(vec![Span::styled(pointer, style), span(&suggestion.text, style), about], columns)
        });
        rows.collect()
    }

    /// A remark if there is one, and otherwise the mode and the keys that matter now.
    pub(crate) fn footer(&self, columns: usize, now: Instant) -> Vec<Row> {
        if let Some((tone, text)) = &self.remark {
            let mut rows = plain(text, toned(*tone).1, columns);
            rows.truncate(REMARK_ROWS);
            return rows;
        }
        let mode = self.mode();
        let mut hints = self.hints(now);
        let room = columns.saturating_sub(width(&mode.content) + 2);
        while hints.len() > HINTS || hints.len() > 1 && width(&hints.join(" · ")) > room {
            hints.remove(hints.len() - 2);
        }
        vec![spread(vec![mode], vec![span(hints.join(" · "), theme::FAINT)], columns)]
    }

    fn mode(&self) -> Span<'static> {
        let Some(member) = self.member() else { return Span::default() };
        let (name, style) = match member.profile.spec.permission_mode.unwrap_or_default() {
            PermissionMode::Default => ("default mode", theme::FAINT),
            PermissionMode::AcceptEdits => ("accept edits", theme::GOOD),
            PermissionMode::Plan => ("plan mode", theme::ACCENT),
            PermissionMode::DontAsk => ("don't ask", theme::ACCENT),
            PermissionMode::BypassPermissions => ("bypass permissions", theme::BAD),
        };
        match (member.name().is_lead() && self.team().terms().delegate, style == theme::FAINT) {
            (true, true) => Span::styled("delegate mode", theme::ACCENT),
            (true, false) => span(format!("delegate mode, {name}"), style),
            (false, _) => Span::styled(name, style),
        }
    }

    /// The last one is kept when there is no room for all; the others go from the end.
    fn hints(&self, now: Instant) -> Vec<&'static str> {
        if self.confirmation.is_some() || self.prompt_is_armed(now) {
            return vec!["↑↓ choose", "enter confirm", "esc no"];
        }
        if self.search.is_some() {
            return vec!["↑ earlier", "↓ later", "esc close"];
        }
        if self.is_writing_answer() {
            return vec!["enter send", "esc back"];
        }
        if self.prompt.is_some() && !self.editor.is_empty() {
            return vec!["send or clear your text to answer"];
        }
        let several = self.solo.is_none() && self.team().members().nth(1).is_some();
        let hints = match self.view {
            View::Conversation => vec![
                self.member().is_some_and(|member| member.has_work()).then_some("esc interrupt"),
                several.then_some("shift+↑↓ member"),
                self.team().tasks().next().map(|_| "ctrl+t tasks"),
                several.then_some("ctrl+g grid"),
                several.then_some("ctrl+r timeline"),
                Some("shift+tab mode"),
                Some("/help"),
            ],
            View::Grid => vec![Some("shift+↑↓ member"), Some("enter open"), Some("esc back")],
            View::Board | View::Timeline => vec![Some("ctrl+o details"), Some("esc back")],
            View::Page { .. } => vec![Some("↑↓ scroll"), Some("esc back")],
        };
        hints.into_iter().flatten().collect()
    }
}

/// A horizontal rule with a label near each end.
fn rule(left: Vec<Span<'static>>, right: Vec<Span<'static>>, columns: usize) -> Row {
    let line = |text: String| Span::styled(text, theme::RULE);
    let labelled = |label: Vec<Span<'static>>| match label.is_empty() {
        true => label,
        false => [vec![line("─ ".into())], label, vec![line(" ─".into())]].concat(),
    };
    let (mut spans, right) = (labelled(left), labelled(right));
    let used: usize = spans.iter().chain(&right).map(|span| width(&span.content)).sum();
    spans.push(line("─".repeat(columns.saturating_sub(used))));
    spans.extend(right);
    fit(spans, columns)
}
