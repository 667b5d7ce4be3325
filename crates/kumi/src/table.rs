//! Aligned columns of text.

use std::fmt;

use comfy_table::{CellAlignment, presets};
use kumi_client::one_line;

/// The widest cell, which leaves room for a long path.
const CELL_COLUMNS: usize = 200;

/// A table with no borders, whose cells are each made one harmless line.
pub(crate) struct Table<const N: usize> {
    header: [&'static str; N],
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    /// A title that starts with `>` aligns its column to the right.
    pub(crate) fn new(
        header: [&'static str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        Self { header, rows: rows.into_iter().collect() }
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    /// Leaves out the columns that are empty, and so prints nothing of a table with no rows.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: Vec<_> =
            (0..N).filter(|&i| self.rows.iter().any(|row| !row[i].is_empty())).collect();
        if shown.is_empty() {
            return Ok(());
        }
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING);
        table.set_header(shown.iter().map(|&i| self.header[i].trim_start_matches('>')));
        for row in &self.rows {
            table.add_row(shown.iter().map(|&i| one_line(&row[i], CELL_COLUMNS)));
        }
        for (column, &i) in table.column_iter_mut().zip(&shown) {
            column.set_padding((0, 2));
            if self.header[i].starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        f.write_str(&table.trim_fmt())
    }
}

/// A cell for a value that may be missing.
pub(crate) fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A cell for a list.
pub(crate) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The parts that are not empty, with a blank line between them.
pub(crate) fn sections(parts: &[&dyn fmt::Display]) -> String {
    let texts = parts.iter().map(ToString::to_string).filter(|text| !text.is_empty());
    texts.collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_line_up_and_empty_columns_are_left_out() {
        let rows = [["設計", "", "7"], ["a\nb", "", "1200"]].map(|row| row.map(String::from));
        let table = Table::new(["TASK", "OWNER", ">N"], rows);
        assert_eq!(table.to_string(), "TASK     N\n設計     7\na b   1200");
    }
}
