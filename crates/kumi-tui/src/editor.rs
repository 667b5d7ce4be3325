//! The box in which the user types: several lines, with a history.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui_textarea::{CursorMove, DataCursor, TextArea, WrapMode};

use crate::{text, theme};

/// The most rows that it grows to before it scrolls.
const ROWS: usize = 8;

#[derive(Debug)]
pub(crate) struct Editor {
    area: TextArea<'static>,
    history: Vec<String>,
    /// The entry of the history that is being shown, and the draft that it has displaced.
    recalled: Option<(usize, String)>,
}

impl Default for Editor {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(theme::PLAIN);
        area.set_cursor_style(theme::PLAIN);
        area.set_selection_style(theme::MARKED);
        Self { area, history: Vec::new(), recalled: None }
    }
}

impl Editor {
    pub(crate) fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub(crate) fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub(crate) fn set(&mut self, text: &str) {
        self.area.clear();
        self.area.insert_str(text);
    }

    /// Empties the box, and keeps its text in the history.
    pub(crate) fn take(&mut self) -> String {
        let text = self.text();
        self.area.clear();
        self.remember(text.clone());
        text
    }

    pub(crate) fn remember(&mut self, text: String) {
        self.recalled = None;
        if !text.trim().is_empty() && self.history.last() != Some(&text) {
            self.history.push(text);
        }
    }

    pub(crate) fn has_history(&self) -> bool {
        !self.history.is_empty()
    }

    /// Whether it shows an entry of the history that the user has not edited.
    pub(crate) fn is_recalling(&self) -> bool {
        self.recalled.is_some()
    }

    /// Inserts pasted text. Terminals send its line breaks as carriage returns.
    pub(crate) fn paste(&mut self, text: &str) {
        self.area.insert_str(text.replace("\r\n", "\n").replace('\r', "\n"));
    }

    /// The word that ends at the cursor, and whether it is the first of the text.
    pub(crate) fn word(&self) -> (&str, bool) {
        let DataCursor(row, column) = self.area.cursor();
        let line = &self.area.lines()[row];
        let before = &line[..line.char_indices().nth(column).map_or(line.len(), |(at, _)| at)];
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        (word, row == 0 && word.len() == before.len())
    }

    /// Replaces the word that ends at the cursor.
    pub(crate) fn complete(&mut self, with: &str) {
        for _ in 0..self.word().0.chars().count() {
            self.area.delete_char();
        }
        self.area.insert_str(with);
    }

    /// Edits or moves. Returns `false` for an Enter that means "send".
    pub(crate) fn press(&mut self, key: KeyEvent) -> bool {
        let edited = match (key.code, key.modifiers) {
            (KeyCode::Enter, KeyModifiers::NONE) if !self.word().0.ends_with('\\') => return false,
            (KeyCode::Enter, KeyModifiers::NONE) => self.area.delete_char() && self.break_line(),
            (KeyCode::Enter, _) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => self.break_line(),
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => self.area.delete_line_by_head(),
            (KeyCode::Char('_' | '7'), KeyModifiers::CONTROL) => self.area.undo(),
            (KeyCode::Up, _) => self.climb(CursorMove::Up),
            (KeyCode::Down, _) => self.climb(CursorMove::Down),
            _ => self.area.input(key),
        };
        if edited {
            self.recalled = None;
        }
        true
    }

    fn break_line(&mut self) -> bool {
        self.area.insert_newline();
        true
    }

    /// Moves a row up or down, or past the first or last one into the history. It edits nothing.
    fn climb(&mut self, direction: CursorMove) -> bool {
        let row = self.area.screen_cursor().row;
        self.area.move_cursor(direction);
        if self.area.screen_cursor().row == row {
            self.recall(direction == CursorMove::Up);
        }
        false
    }

    fn recall(&mut self, earlier: bool) {
        let (shown, draft) = self.recalled.take().unwrap_or((self.history.len(), self.text()));
        let index = if earlier { shown.saturating_sub(1) } else { shown + 1 };
        match self.history.get(index).cloned() {
            Some(text) => {
                self.set(&text);
                self.recalled = Some((index, draft));
            }
            None if shown < self.history.len() => self.set(&draft),
            None => {}
        }
    }

    /// The rows that it wants at this width.
    pub(crate) fn height(&self, columns: u16) -> u16 {
        let rows = |line: &String| {
            let start = &line[..line.floor_char_boundary(ROWS * 4 * usize::from(columns))];
            text::plain(start, theme::PLAIN, columns.saturating_sub(1).into()).len().max(1)
        };
        let wrapped: usize = self.area.lines().iter().take(ROWS).map(rows).sum();
        wrapped.max(self.area.screen_cursor().row + 1).min(ROWS) as u16
    }

    /// Draws it, and returns where the terminal's cursor belongs. An input method composes there.
    pub(crate) fn draw(&self, frame: &mut Frame<'_>, area: Rect) -> Position {
        // The last column is kept for a cursor at the end of a full row.
        let inner = Rect { width: area.width.saturating_sub(1), ..area };
        if inner.is_empty() {
            return area.as_position();
        }
        frame.render_widget(&self.area, inner);
        let (cursor, (top, _)) = (self.area.screen_cursor(), self.area.scroll_offset());
        let row = cursor.row.saturating_sub(top.into()).min(usize::from(area.height) - 1);
        Position::new(area.x + cursor.col.min(inner.width.into()) as u16, area.y + row as u16)
    }
}
