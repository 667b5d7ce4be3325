//! Lays out Markdown, which may stop anywhere because it is still streaming.

use std::mem::take;

use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Span;

use super::table::{self, Cell};
use super::{Row, diff, indent, plain, span, width, wrap};
use crate::theme;

/// Lists and quotes that are nested deeper than this are not indented further.
const DEPTH: usize = 8;

pub(crate) fn rows(text: &str, columns: usize) -> Vec<Row> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut writer = Writer { columns, ..Writer::default() };
    Parser::new_ext(text, options).for_each(|event| writer.write(event));
    writer.flush();
    writer.rows
}

/// What stands before the rows of a list item or a quote.
struct Margin {
    next: Span<'static>,
    later: Span<'static>,
}

#[derive(Default)]
struct Writer {
    columns: usize,
    rows: Vec<Row>,
    line: Vec<Span<'static>>,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// For each open list, its next number if it has numbers.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    /// The language and text of the open code block.
    code: Option<(String, String)>,
    alignments: Vec<Alignment>,
    records: Vec<Vec<Cell>>,
    gap_due: bool,
}

impl Writer {
    fn write(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) | Event::InlineHtml(text) => match &mut self.code {
                Some((_, code)) => code.push_str(&text),
                None => self.push(&text, theme::PLAIN),
            },
            Event::Code(code) => self.push(&code, theme::ACCENT),
            Event::Html(line) => self.emit(plain(&line, theme::PLAIN, self.room())),
            Event::SoftBreak | Event::HardBreak => self.flush(),
            Event::Rule => {
                self.emit(vec![Span::styled("─".repeat(self.room().min(40)), theme::RULE).into()]);
                self.gap_due = true;
            }
            Event::TaskListMarker(done) => self.push(if done { "✓ " } else { "○ " }, theme::FAINT),
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }

    fn open(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Heading { .. } | Tag::Strong => self.emphasise(theme::STRONG),
            Tag::Emphasis => self.emphasise(Style::new().italic()),
            Tag::Strikethrough => self.emphasise(Style::new().crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.to_string());
                self.emphasise(Style::new().underlined());
            }
            Tag::BlockQuote(_) => {
                let bar = Span::styled("│ ", theme::RULE);
                self.enter(Margin { next: bar.clone(), later: bar });
            }
            Tag::CodeBlock(kind) => {
                self.flush();
                let language = match kind {
                    CodeBlockKind::Fenced(language) => language.to_string(),
                    CodeBlockKind::Indented => String::new(),
                };
                self.code = Some((language, String::new()));
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => self.open_item(),
            Tag::Table(alignments) => self.alignments = alignments,
            Tag::TableHead => {
                self.records.push(Vec::new());
                self.emphasise(theme::STRONG);
            }
            Tag::TableRow => self.records.push(Vec::new()),
            _ => {}
        }
    }

    fn open_item(&mut self) {
        let mark = match self.lists.last_mut() {
            Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
            _ => "• ".to_owned(),
        };
        let later = Span::raw(" ".repeat(width(&mark)));
        self.enter(Margin { next: Span::styled(mark, theme::FAINT), later });
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.end_block(),
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_block();
            }
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough | TagEnd::TableHead => {
                self.styles.pop();
            }
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let target = self.links.pop().unwrap_or_default();
                if self.line.last().is_none_or(|label| label.content != target) {
                    self.push(&format!(" ({target})"), theme::FAINT);
                }
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.flush();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.gap_due |= self.lists.is_empty();
            }
            TagEnd::CodeBlock => self.close_code(),
            TagEnd::TableCell => {
                let cell = take(&mut self.line);
                self.records.last_mut().into_iter().for_each(|record| record.push(cell.clone()));
            }
            TagEnd::Table => {
                let rows = table::rows(take(&mut self.records), &self.alignments, self.room());
                self.emit(rows);
                self.end_block();
            }
            _ => {}
        }
    }

    fn close_code(&mut self) {
        let (language, code) = self.code.take().unwrap_or_default();
        let room = self.room().saturating_sub(2);
        let rows = match language.as_str() {
            "diff" | "patch" => diff::rows(&code, room),
            _ => plain(&code, theme::PLAIN, room),
        };
        self.emit(indent(Span::styled("▏ ", theme::RULE), rows));
        self.end_block();
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn emphasise(&mut self, style: Style) {
        self.styles.push(self.style().patch(style));
    }

    fn push(&mut self, text: &str, style: Style) {
        self.line.push(span(text, self.style().patch(style)));
    }

    fn enter(&mut self, margin: Margin) {
        self.flush();
        self.margins.push(margin);
    }

    fn room(&self) -> usize {
        let margins = self.margins.iter().take(DEPTH).map(|margin| width(&margin.later.content));
        self.columns.saturating_sub(margins.sum())
    }

    fn end_block(&mut self) {
        self.flush();
        self.gap_due = true;
    }

    fn flush(&mut self) {
        if !self.line.is_empty() {
            let rows = wrap(take(&mut self.line), self.room());
            self.emit(rows);
        }
    }

    fn emit(&mut self, rows: Vec<Row>) {
        if take(&mut self.gap_due) {
            self.rows.push(Row::default());
        }
        for row in rows {
            let margin =
                |margin: &mut Margin| std::mem::replace(&mut margin.next, margin.later.clone());
            self.rows.push(self.margins.iter_mut().take(DEPTH).map(margin).chain(row).collect());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, columns: usize) -> String {
        let rows = rows(text, columns);
        rows.iter().map(|row| row.to_string().trim_end().to_owned() + "\n").collect()
    }

    #[test]
    fn a_wrapped_item_hangs_under_its_own_text() {
        let text = "1. one two three\n   - four\n2. five";
        assert_eq!(shown(text, 12), "1. one two\n   three\n   • four\n2. five\n");
    }

    #[test]
    fn a_code_block_that_is_still_open_is_shown_as_code() {
        assert_eq!(shown("Try:\n```rust\nlet a = *b*;", 30), "Try:\n\n▏ let a = *b*;\n");
    }

    #[test]
    fn a_table_wraps_its_widest_column_to_fit() {
        let text = "| n | what |\n|--:|---|\n| 10 | one two three |";
        assert_eq!(shown(text, 12), " n  what\n──  ────────\n10  one two\n    three\n");
    }

    #[test]
    fn a_link_shows_where_it_leads() {
        assert_eq!(shown("[docs](https://a.test)", 40), "docs (https://a.test)\n");
    }
}
