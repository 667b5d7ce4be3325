//! Lays out tables, wrapping the widest columns when there is no room.

use pulldown_cmark::Alignment;
use ratatui::text::Span;

use super::wrap::total;
use super::{Row, wrap};
use crate::theme;

pub(crate) type Cell = Vec<Span<'static>>;

const GAP: &str = "  ";

/// The rows of a table whose first record is its heading.
pub(crate) fn rows(records: Vec<Vec<Cell>>, alignments: &[Alignment], columns: usize) -> Vec<Row> {
    let widths = widths(&records, alignments.len(), columns);
    let mut rows = Vec::new();
    for (index, record) in records.into_iter().enumerate() {
        let cells: Vec<_> = record.into_iter().zip(&widths).map(|(c, w)| wrap(c, *w)).collect();
        let height = cells.iter().map(Vec::len).max().unwrap_or(0);
        rows.extend((0..height).map(|line| row(&cells, line, &widths, alignments)));
        if index == 0 {
            let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
            rows.push(Span::styled(rules.join(GAP), theme::RULE).into());
        }
    }
    rows
}

fn widths(records: &[Vec<Cell>], count: usize, columns: usize) -> Vec<usize> {
    let widest =
        |column| records.iter().filter_map(|r| r.get(column)).map(|c: &Cell| total(c)).max();
    let wanted: Vec<_> = (0..count).map(|column| widest(column).unwrap_or(0)).collect();
    let room = columns.saturating_sub(GAP.len() * count.saturating_sub(1));
    let fits = |cap: &usize| wanted.iter().map(|width| width.min(cap)).sum::<usize>() <= room;
    let cap = (2..=room).rev().find(fits).unwrap_or(2);
    wanted.into_iter().map(|width| width.min(cap)).collect()
}

fn row(cells: &[Vec<Row>], line: usize, widths: &[usize], alignments: &[Alignment]) -> Row {
    let mut row = Row::default();
    for ((cell, width), alignment) in cells.iter().zip(widths).zip(alignments) {
        let spans = cell.get(line).map(|row| row.spans.clone()).unwrap_or_default();
        let spare = width.saturating_sub(total(&spans));
        let before = match alignment {
            Alignment::Right => spare,
            Alignment::Center => spare / 2,
            Alignment::Left | Alignment::None => 0,
        };
        row.spans.push(Span::raw(" ".repeat(before)));
        row.spans.extend(spans);
        row.spans.push(Span::raw(" ".repeat(spare - before) + GAP));
    }
    row
}
