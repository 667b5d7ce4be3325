//! How blocks look.

use std::path::Path;

use jiff::tz::TimeZone;
use kumi_client::{Tone, count, narrate_call, one_line};
use kumi_core::{Actor, Timestamp};
use ratatui::style::Style;
use ratatui::text::Span;
use regex::Regex;

use crate::app::Project;
use crate::block::{Block, Blocks, Call};
use crate::replica::Replica;
use crate::scroll::{Feed, Look};
use crate::text::{Row, diff, fit, hang, indent, markdown, plain, span, wrap};
use crate::theme;

/// The lines of a change, a message or an error that show while it is folded.
const FOLDED_LINES: usize = 8;
/// The lines that show when it is not.
const UNFOLDED_LINES: usize = 2_000;

/// Blocks, with what it takes to draw them.
pub(crate) struct Reader<'a> {
    pub(crate) blocks: &'a Blocks,
    pub(crate) replica: &'a Replica,
    pub(crate) project: &'a Project,
}

impl Feed for Reader<'_> {
    fn len(&self) -> usize {
        self.blocks.len()
    }

    fn revision(&self, index: usize) -> u64 {
        self.blocks.revision(index) * 2 + u64::from(self.stands_apart(index))
    }

    fn rows(&self, index: usize, look: Look) -> Vec<Row> {
        let mut rows = self.lay_out(self.blocks.get(index), look);
        if self.stands_apart(index) {
            rows.insert(0, Row::default());
        }
        rows
    }

    fn contains(&self, index: usize, pattern: &Regex) -> bool {
        self.blocks.get(index).contains(pattern)
    }
}

impl Reader<'_> {
    fn stands_apart(&self, index: usize) -> bool {
        let Some(before) = index.checked_sub(1).map(|before| self.blocks.get(before)) else {
            return false;
        };
        match (before, self.blocks.get(index)) {
            (Block::Diff(_), Block::Diff(line)) => line.starts_with("diff --git "),
            (before, block) => !(before.is_activity() && block.is_activity()),
        }
    }

    fn lay_out(&self, block: &Block, look: Look) -> Vec<Row> {
        let inner = Look { columns: look.columns.saturating_sub(2), ..look };
        let marked = |mark, style, rows| hang(Span::styled(mark, style), rows);
        match block {
            Block::User { text, queued: false } => {
                marked("› ", theme::ACCENT, plain(text, theme::STRONG, inner.columns))
            }
            Block::User { text, queued: true } => {
                let text = format!("{text} (not read yet)");
                marked("› ", theme::FAINT, plain(&text, theme::FAINT, inner.columns))
            }
            Block::Reply(text) => marked("  ", theme::PLAIN, markdown::rows(text, inner.columns)),
            Block::Thinking(text) => {
                let rows = plain(text.trim(), theme::FAINT.italic(), inner.columns);
                marked("∴ ", theme::FAINT, rows[rows.len().saturating_sub(3)..].to_vec())
            }
            Block::Call(call) => self::call(call, &self.project.root, inner),
            Block::Message { from, text } => {
                let name = self.name(from);
                let bar = Span::styled("▎ ", name.style);
                let body = fold(text, inner, markdown::rows);
                indent(bar, std::iter::once(name.into()).chain(body).collect())
            }
            Block::Told(text) if look.unfolded => {
                marked("· ", theme::FAINT, plain(text, theme::FAINT, inner.columns))
            }
            Block::Told(text) => {
                let first = text.lines().next().filter(|line| !line.ends_with(':'));
                let gist = one_line(first.unwrap_or(text), inner.columns);
                marked("· ", theme::FAINT, vec![span(gist, theme::FAINT).into()])
            }
            Block::Notice { tone, text } => {
                let (mark, style) = toned(*tone);
                marked(mark, style, plain(text, style, inner.columns))
            }
            Block::Post { at, from, heading, tone, body } => {
                let name = from.iter().flat_map(|from| [self.name(from), Span::raw(" ")]);
                let heading = name.chain([span(heading, toned(*tone).1)]).collect();
                let inner = Look { columns: look.columns.saturating_sub(7), ..look };
                let mut rows = wrap(heading, inner.columns);
                rows.extend(fold(body, inner, markdown::rows));
                hang(Span::styled(self.clock(*at), theme::FAINT), rows)
            }
            Block::Markdown(text) => markdown::rows(text, look.columns),
            Block::Text(text) => plain(text, theme::PLAIN, look.columns),
            Block::Diff(text) => diff::rows(text, look.columns),
        }
    }

    fn name(&self, actor: &Actor) -> Span<'static> {
        match actor {
            Actor::User => Span::styled("you", theme::STRONG),
            Actor::Member(name) => span(name.as_str(), self.replica.color(name)),
        }
    }

    fn clock(&self, at: Timestamp) -> String {
        let at = jiff::Timestamp::from_millisecond(at.0.cast_signed()).unwrap_or_default();
        let zone = self.project.time_zone.clone().unwrap_or(TimeZone::UTC);
        zone.to_datetime(at).strftime("%H:%M  ").to_string()
    }
}

pub(crate) fn toned(tone: Tone) -> (&'static str, Style) {
    match tone {
        Tone::Detail | Tone::Plain => ("· ", theme::FAINT),
        Tone::Good => ("✓ ", theme::GOOD),
        Tone::Warning => ("! ", theme::URGENT),
        Tone::Bad => ("✗ ", theme::BAD),
    }
}

/// The start of `text`, and how much more there is. The rest is never laid out.
pub(crate) fn fold(text: &str, look: Look, lay_out: impl Fn(&str, usize) -> Vec<Row>) -> Vec<Row> {
    let limit = if look.unfolded { UNFOLDED_LINES } else { FOLDED_LINES };
    let lines: usize = text.split_inclusive('\n').take(limit).map(str::len).sum();
    let (shown, rest) = text.split_at(text.floor_char_boundary(lines.min(limit * 200)));
    let mut rows = lay_out(shown, look.columns);
    if !rest.trim().is_empty() {
        let key = if look.unfolded { "" } else { " (ctrl+o)" };
        let more = format!("… {}{key}", count(rest.lines().count(), "more line"));
        rows.push(Span::styled(more, theme::FAINT).into());
    }
    rows
}

fn call(call: &Call, root: &Path, look: Look) -> Vec<Row> {
    let mark = match (&call.output, call.failed) {
        (None, _) => Span::styled("◌ ", theme::URGENT),
        (Some(_), true) => Span::styled("✗ ", theme::BAD),
        (Some(_), false) => Span::styled("▸ ", theme::FAINT),
    };
    let narrated = narrate_call(&call.tool, &call.input);
    let (tool, gist) = narrated.split_once(' ').unwrap_or((&narrated, ""));
    let file = call.input["file_path"].as_str().map(Path::new);
    let gist = file.and_then(|file| file.strip_prefix(root).ok()?.to_str()).unwrap_or(gist);
    let heading = vec![span(tool, theme::STRONG), span(format!(" {gist}"), theme::FAINT)];
    let mut rows = vec![fit(heading, look.columns)];
    let change = change(call).filter(|_| !call.failed);
    if let Some(change) = &change {
        rows.extend(fold(change, look, diff::rows));
    } else if look.unfolded {
        rows.extend(fold(&arguments(call, gist), look, |text, w| plain(text, theme::PLAIN, w)));
    }
    if let Some(output) = call.output.as_ref().filter(|_| call.failed || look.unfolded) {
        let style = if call.failed { theme::BAD } else { theme::FAINT };
        rows.extend(fold(output, look, |text, columns| plain(text, style, columns)));
    }
    hang(mark, rows)
}

/// What a call of an edit tool changes, as a diff.
fn change(Call { tool, input, .. }: &Call) -> Option<String> {
    match tool.as_str() {
        "Edit" => Some(diff::between(input["old_string"].as_str()?, input["new_string"].as_str()?)),
        "Write" => Some(diff::between("", input["content"].as_str()?)),
        _ => None,
    }
}

/// The arguments that the call's heading does not already show.
fn arguments(call: &Call, gist: &str) -> String {
    let fields = call.input.as_object().into_iter().flatten();
    let line = |(name, value): (&String, &serde_json::Value)| match value.as_str() {
        Some(text) if text == gist && text.len() < 40 => String::new(),
        Some(text) => format!("{name}: {text}\n"),
        None => format!("{name}: {value}\n"),
    };
    fields.map(line).collect()
}
