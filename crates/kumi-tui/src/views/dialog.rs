//! How a dialog looks.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::text::Span;
use ratatui::widgets::{Block, BorderType, Padding};

use super::blocks::Reader;
use super::{UNSTYLED, paint, window};
use crate::app::Project;
use crate::dialog::Dialog;
use crate::replica::Replica;
use crate::text::{Row, fit, hang, plain, span};
use crate::theme;

/// The columns that the border and its padding take.
const FRAME_COLUMNS: u16 = 4;

/// A dialog that is laid out, and so knows its height.
pub(crate) struct Panel {
    title: Vec<Span<'static>>,
    body: Vec<Row>,
    options: Vec<Row>,
    armed: bool,
    /// Whether some of the body is still to be read.
    cut: bool,
}

impl Panel {
    /// Lays `dialog` out within `size`. Unless it is `armed`, no answer is marked.
    pub(crate) fn new<T>(
        dialog: &mut Dialog<T>,
        replica: &Replica,
        size: Size,
        armed: bool,
    ) -> Self {
        let columns = size.width.saturating_sub(FRAME_COLUMNS);
        let room = size.height.saturating_sub(2);
        let most_options = if dialog.body.len() == 0 { room } else { (room * 2 / 3).max(1) };
        let options = options(dialog, Size::new(columns, most_options), armed);
        let height = room.saturating_sub(options.len() as u16 + 1).max(1);
        let reader = Reader { blocks: &dialog.body, replica, project: &Project::default() };
        let mut body = dialog.scroll.show(&reader, Size::new(columns, height), true, None);
        if !body.is_empty() && !options.is_empty() && body.len() + options.len() < room.into() {
            body.push(Row::default());
        }
        Self { title: dialog.title.clone(), body, options, armed, cut: !dialog.scroll.at_end() }
    }

    pub(crate) fn height(&self) -> u16 {
        (self.body.len() + self.options.len() + 2) as u16
    }

    /// Draws it, with `aside` in its upper right corner.
    pub(crate) fn draw(self, frame: &mut Frame<'_>, area: Rect, aside: &str) {
        let title =
            [Span::raw(" ")].into_iter().chain(self.title).chain([Span::raw(" ")]).collect();
        let mut block = Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(if self.armed { theme::URGENT } else { theme::RULE })
            .padding(Padding::horizontal(1))
            .title_style(UNSTYLED)
            .title(fit(title, area.width.saturating_sub(2).into()));
        if !aside.is_empty() {
            block = block.title(span(format!(" {aside} "), theme::FAINT).into_right_aligned_line());
        }
        if self.cut {
            let more = Span::styled(" there is more: pgdn ", theme::URGENT.bold());
            block = block.title_bottom(more.into_right_aligned_line());
        }
        let parts = [Constraint::Fill(1), Constraint::Length(self.options.len() as u16)];
        let [body, options] = Layout::vertical(parts).areas(block.inner(area));
        frame.render_widget(block, area);
        paint(frame, body, self.body);
        paint(frame, options, self.options);
    }
}

fn options<T>(dialog: &Dialog<T>, size: Size, armed: bool) -> Vec<Row> {
    let (mut rows, mut selected_row) = (Vec::new(), 0);
    for (index, (label, _)) in dialog.options.iter().enumerate() {
        let (pointer, style) = match (armed, index == dialog.selected) {
            (true, true) => ("›", theme::ACCENT.bold()),
            (true, false) => (" ", theme::PLAIN),
            (false, _) => (" ", theme::FAINT),
        };
        if index == dialog.selected {
            selected_row = rows.len();
        }
        let number = if index < 9 { format!("{}.", index + 1) } else { "  ".to_owned() };
        let label = plain(label, style, size.width.saturating_sub(5).into());
        rows.extend(hang(Span::styled(format!("{pointer} {number} "), style), label));
    }
    rows.drain(window(rows.len(), selected_row, size.height.into())).collect()
}
