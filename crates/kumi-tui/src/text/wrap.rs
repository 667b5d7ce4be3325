//! Breaks and cuts styled text by terminal cells.

use ratatui::buffer::CellWidth;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;

use super::Row;

/// The cells that `text` takes.
pub(crate) fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(cells).sum() }
}

fn cells(grapheme: &str) -> usize {
    grapheme.cell_width().into()
}

pub(super) fn total(spans: &[Span<'_>]) -> usize {
    spans.iter().map(|span| width(&span.content)).sum()
}

struct Glyph<'a> {
    text: &'a str,
    style: Style,
    cells: usize,
}

impl Glyph<'_> {
    /// Japanese and Chinese have no spaces: a line may end at any wide character, but must not
    /// start with closing punctuation.
    fn may_break_before(&self, next: &Self) -> bool {
        let closes = next.text.starts_with(|c| "、。，．）」』】！？ー".contains(c));
        self.text == " " || (self.cells > 1 || next.cells > 1) && !closes
    }
}

fn glyphs<'a>(spans: &'a [Span<'_>]) -> impl Iterator<Item = Glyph<'a>> {
    spans.iter().flat_map(|span| {
        let glyph = |text| Glyph { text, style: span.style, cells: cells(text) };
        span.content.graphemes(true).map(glyph)
    })
}

fn join(glyphs: &[Glyph<'_>]) -> Row {
    let run = |run: &[Glyph<'_>]| {
        Span::styled(run.iter().map(|glyph| glyph.text).collect::<String>(), run[0].style)
    };
    glyphs.chunk_by(|a, b| a.style == b.style).map(run).collect()
}

/// Breaks one line into rows of at most `columns`, between words where it can.
pub(crate) fn wrap(spans: Vec<Span<'static>>, columns: usize) -> Vec<Row> {
    if total(&spans) <= columns {
        return vec![spans.into()];
    }
    let glyphs: Vec<_> = glyphs(&spans).collect();
    let mut rest = &glyphs[..];
    let mut rows = Vec::new();
    while !rest.is_empty() {
        let fitting = fitting(rest, columns).max(1);
        let may_end = |&end: &usize| {
            rest.get(end)
                .is_none_or(|next| next.text == " " || rest[end - 1].may_break_before(next))
        };
        let end = (fitting.div_ceil(3)..=fitting).rev().find(may_end).unwrap_or(fitting);
        rows.push(join(&rest[..end]));
        let spaces = rest[end..].iter().take_while(|glyph| glyph.text == " ").count();
        rest = &rest[end + spaces..];
    }
    rows
}

fn fitting(glyphs: &[Glyph<'_>], columns: usize) -> usize {
    let mut used = 0;
    let fits = |glyph: &&Glyph<'_>| {
        used += glyph.cells;
        used <= columns
    };
    glyphs.iter().take_while(fits).count()
}

/// Cuts one line to `columns`, with a mark if any is lost.
pub(crate) fn fit(spans: Vec<Span<'static>>, columns: usize) -> Row {
    if total(&spans) <= columns {
        return spans.into();
    }
    let mut glyphs: Vec<_> = glyphs(&spans).take(columns).collect();
    glyphs.truncate(fitting(&glyphs, columns.saturating_sub(1)));
    if let Some(last) = glyphs.last() {
        glyphs.push(Glyph { text: "…", style: last.style, cells: 1 });
    }
    join(&glyphs)
}

/// One row with `left` and `right` at its two ends. It is `left` that gives way, down to a third.
pub(crate) fn spread(left: Vec<Span<'static>>, right: Vec<Span<'static>>, columns: usize) -> Row {
    let taken = total(&right);
    if taken == 0 || taken + 1 + total(&left).min(columns / 3) > columns {
        return fit(left, columns);
    }
    let mut row = fit(left, columns - taken - 1);
    row.spans.push(Span::raw(" ".repeat(columns - taken - total(&row.spans))));
    row.spans.extend(right);
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &'static str, columns: usize) -> Vec<String> {
        wrap(vec![Span::raw(text)], columns).iter().map(|row| row.to_string()).collect()
    }

    #[test]
    fn lines_break_between_words_and_inside_one_that_is_too_long() {
        assert_eq!(rows("one two three", 7), ["one two", "three"]);
        assert_eq!(rows("abcdefghij", 4), ["abcd", "efgh", "ij"]);
    }

    #[test]
    fn japanese_breaks_by_cells_and_never_before_a_full_stop() {
        assert_eq!(rows("日本語です。次へ", 10), ["日本語で", "す。次へ"]);
    }

    #[test]
    fn a_character_wider_than_the_row_still_makes_progress() {
        assert_eq!(rows("日本", 0), ["日", "本"]);
    }

    #[test]
    fn a_cut_never_splits_a_wide_character() {
        assert_eq!(fit(vec![Span::raw("日本語です")], 6).to_string(), "日本…");
    }
}
