//! The grid: the end of every member's conversation, side by side.

use std::mem::take;

use kumi_core::Member;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::text::Span;
use ratatui::widgets::{Block, BorderType, Padding};

use super::paint;
use crate::app::App;
use crate::scroll::Scroll;
use crate::text::{fit, span};
use crate::theme;

/// The smallest cell that is still worth reading.
const CELL: Size = Size::new(38, 7);

impl App {
    /// Draws the page of the grid that has the selected member.
    pub(crate) fn draw_grid(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let mut scrolls = take(&mut self.grid);
        let members = self.replica.listed();
        let (across, down) = shape(members.len(), area.as_size());
        let at = members.iter().position(|member| Some(member.name()) == self.selected.as_ref());
        let page = members.chunks(across * down).nth(at.unwrap_or(0) / (across * down));
        let strips = Layout::vertical(vec![Constraint::Fill(1); down]).split(area);
        let mut shown = std::collections::HashMap::new();
        for (strip, members) in strips.iter().zip(page.unwrap_or_default().chunks(across)) {
            let cells = Layout::horizontal(vec![Constraint::Fill(1); members.len()]).split(*strip);
            for (cell, member) in cells.iter().zip(members) {
                let mut scroll = scrolls.remove(member.name()).unwrap_or_else(Scroll::following);
                self.draw_cell(frame, *cell, member, &mut scroll);
                shown.insert(member.name().clone(), scroll);
            }
        }
        self.grid = shown;
    }

    fn draw_cell(&self, frame: &mut Frame<'_>, area: Rect, member: &Member, scroll: &mut Scroll) {
        let name = member.name();
        let (border, style) = match Some(name) == self.selected.as_ref() {
            true => (BorderType::Thick, self.replica.color(name).not_bold()),
            false => (BorderType::Rounded, theme::RULE),
        };
        let cost = span(format!(" {} ", member.word_cost()), theme::FAINT);
        let mut title = vec![Span::raw(" ")];
        title.extend(self.badge(member));
        title.extend([Span::raw("  "), self.state(member), Span::raw(" ")]);
        let block = Block::bordered()
            .border_type(border)
            .border_style(style)
            .padding(Padding::horizontal(1))
            .title_style(super::UNSTYLED)
            .title(fit(title, area.width.saturating_sub(3).into()))
            .title_bottom(cost.into_right_aligned_line());
        let inner = block.inner(area);
        frame.render_widget(block, area);
        if let Some(conversation) = self.replica.conversation(name) {
            let reader = self.reader(conversation.blocks());
            paint(frame, inner, scroll.show(&reader, inner.as_size(), false, None));
        }
    }
}

/// How many cells go across and down: as square as `size` allows.
fn shape(members: usize, size: Size) -> (usize, usize) {
    let most_across = usize::from(size.width / CELL.width).max(1);
    let most_down = usize::from(size.height / CELL.height).max(1);
    let members = members.max(1);
    let square = (1..).find(|side| side * side >= members).unwrap_or(1);
    let across = square.max(members.div_ceil(most_down)).min(most_across);
    (across, members.div_ceil(across).min(most_down))
}
