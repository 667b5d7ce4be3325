//! Turns text into rows of a given width. All that a model, tool or file wrote passes through
//! [`span`] on its way to the screen.

pub(crate) mod diff;
pub(crate) mod markdown;
pub(crate) mod table;
mod wrap;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
pub(crate) use wrap::{fit, spread, width, wrap};

/// One row of the screen.
pub(crate) type Row = Line<'static>;

/// `text` on one line, with nothing left in it that a terminal would obey.
pub(crate) fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    let text = text.as_ref().replace('\t', "    ").replace('\n', " ");
    Span::styled(kumi_client::printable(&text).into_owned(), style)
}

/// `text` with its own line breaks, wrapped to `columns`.
pub(crate) fn plain(text: &str, style: Style, columns: usize) -> Vec<Row> {
    text.lines().flat_map(|line| wrap(vec![span(line, style)], columns)).collect()
}

/// Puts `first` before the first of `rows`, and blanks as wide before the others.
pub(crate) fn hang(first: Span<'static>, rows: Vec<Row>) -> Vec<Row> {
    let blank = Span::raw(" ".repeat(width(&first.content)));
    prefix(std::iter::once(first).chain(std::iter::repeat(blank)), rows)
}

/// Puts `margin` before each of `rows`.
pub(crate) fn indent(margin: Span<'static>, rows: Vec<Row>) -> Vec<Row> {
    prefix(std::iter::repeat(margin), rows)
}

fn prefix(margins: impl Iterator<Item = Span<'static>>, mut rows: Vec<Row>) -> Vec<Row> {
    for (row, margin) in rows.iter_mut().zip(margins) {
        row.spans.insert(0, margin);
    }
    rows
}

/// A count of tokens in at most four characters.
pub(crate) fn tokens(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        1_000..9_950 => format!("{:.1}k", count as f64 / 1e3),
        9_950..999_500 => format!("{:.0}k", count as f64 / 1e3),
        999_500..9_950_000 => format!("{:.1}M", count as f64 / 1e6),
        _ => format!("{:.0}M", count as f64 / 1e6),
    }
}
