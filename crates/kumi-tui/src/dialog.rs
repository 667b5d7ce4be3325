//! A question with numbered answers. Only Enter gives one, and only Esc backs out.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::text::Span;

use crate::block::{Block, Blocks};
use crate::scroll::{Move, Scroll};
use crate::text::span;
use crate::theme;

#[derive(Debug)]
pub(crate) struct Dialog<T> {
    pub(crate) title: Vec<Span<'static>>,
    pub(crate) body: Blocks,
    pub(crate) options: Vec<(String, T)>,
    pub(crate) selected: usize,
    /// What Esc means.
    pub(crate) escape: T,
    pub(crate) scroll: Scroll,
}

/// What a key did to a dialog.
pub(crate) enum Pressed<T> {
    Answered(T),
    Moved,
    Ignored,
}

impl<T: Clone> Dialog<T> {
    pub(crate) fn new(title: &str, body: impl IntoIterator<Item = Block>, escape: T) -> Self {
        Self {
            title: vec![span(title, theme::STRONG)],
            body: body.into_iter().collect(),
            options: Vec::new(),
            selected: 0,
            escape,
            scroll: Scroll::from_top(),
        }
    }

    pub(crate) fn option(mut self, label: impl Into<String>, answer: T) -> Self {
        self.options.push((label.into(), answer));
        self
    }

    pub(crate) fn press(&mut self, key: KeyEvent) -> Pressed<T> {
        if !key.modifiers.is_empty() {
            return Pressed::Ignored;
        }
        let last = self.options.len().saturating_sub(1);
        match key.code {
            KeyCode::Enter if !self.options.is_empty() => {
                return Pressed::Answered(self.options[self.selected].1.clone());
            }
            KeyCode::Esc => return Pressed::Answered(self.escape.clone()),
            KeyCode::Up => self.selected = self.selected.saturating_sub(1),
            KeyCode::Down => self.selected = last.min(self.selected + 1),
            KeyCode::Char(digit @ '1'..='9') if position(digit) < self.options.len() => {
                self.selected = position(digit);
            }
            KeyCode::PageUp => self.scroll.push(Move::Pages(-1)),
            KeyCode::PageDown => self.scroll.push(Move::Pages(1)),
            _ => return Pressed::Ignored,
        }
        Pressed::Moved
    }
}

fn position(digit: char) -> usize {
    digit as usize - '1' as usize
}
