//! Colours unified diffs.

use std::time::Duration;

use ratatui::text::Span;
use similar::TextDiff;

use super::{Row, hang, plain, span, wrap};
use crate::theme;

/// Past this a diff is merely less than minimal.
const PATIENCE: Duration = Duration::from_millis(5);

/// The lines that turn `old` into `new`. They are excerpts of a file, so there are no numbers.
pub(crate) fn between(old: &str, new: &str) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    let hunk = |ops: &Vec<_>| {
        let changes = ops.iter().flat_map(|op| diff.iter_changes(op));
        changes.map(|change| format!("{}{}\n", change.tag(), change.value())).collect::<String>()
    };
    diff.grouped_ops(2).iter().map(hunk).collect::<Vec<_>>().join("@@\n")
}

pub(crate) fn rows(diff: &str, columns: usize) -> Vec<Row> {
    diff.lines().flat_map(|line| row(line, columns)).collect()
}

fn row(line: &str, columns: usize) -> Vec<Row> {
    if ["--- ", "+++ "].iter().any(|header| line.starts_with(header)) {
        return plain(line, theme::STRONG, columns);
    }
    let (sign, style) = match line.as_bytes().first() {
        Some(b'+') => ("+ ", theme::GOOD),
        Some(b'-') => ("- ", theme::BAD),
        Some(b' ') => ("  ", theme::PLAIN),
        Some(b'@' | b'\\') => return wrap(vec![span(line, theme::FAINT)], columns),
        _ => return wrap(vec![span(line, theme::STRONG)], columns),
    };
    hang(Span::styled(sign, style), wrap(vec![span(&line[1..], style)], columns.saturating_sub(2)))
}
