//! Draws a frame: shares the screen out among its parts, and fills the main view.

mod bars;
mod blocks;
mod board;
mod dialog;
mod grid;
mod roster;

use std::ops::Range;
use std::time::Instant;

use ratatui::Frame;
use ratatui::layout::{Margin, Rect, Size};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use ratatui::widgets::{Block, Borders};

use self::blocks::Reader;
use self::board::Board;
pub(crate) use self::dialog::Panel;
use crate::app::{App, View};
use crate::block::Blocks;
use crate::prompt;
use crate::scroll::Feed;
use crate::text::{Row, markdown, plain};
use crate::theme;

/// From this width on, the roster stands beside the main view and not above it.
const SIDE_BAR_FROM: u16 = 100;
/// Keeps a border's style from showing through its title.
const UNSTYLED: Style = Style::new().fg(Color::Reset).remove_modifier(Modifier::DIM);

const WELCOME: &str = "\
**What should we work on?**

The lead works alone, or forms a team when the job calls for one. For example:

- *Review this branch with three teammates: security, performance and tests*
- *Find out why the sign-in test is flaky*

`@` names a file, `/` runs a command, and `/help` lists the keys.";

impl App {
    /// Draws the whole screen. The editor gets its rows first, so it survives any size.
    pub fn draw(&mut self, frame: &mut Frame<'_>, now: Instant) {
        self.learn_models();
        let mut area = frame.area().inner(Margin::new(u16::from(frame.area().width >= 40), 0));
        let (columns, roomy) = (usize::from(area.width), area.height >= 6);
        let footer = if roomy { self.footer(columns, now) } else { Vec::new() };
        paint(frame, take_bottom(&mut area, footer.len() as u16), footer);
        let header = take_top(&mut area, u16::from(roomy));
        paint(frame, header, vec![self.header(columns)]);
        let menu = self.menu_rows(columns);
        let menu_height = (menu.len() as u16).min(area.height / 2);
        paint(frame, take_bottom(&mut area, menu_height), menu);
        let editor_height = self.editor.height(area.width.saturating_sub(2));
        let editor_height = editor_height.min((area.height / 2).max(1));
        let editor = take_bottom(&mut area, editor_height);
        let editor_title = take_bottom(&mut area, 1);
        self.draw_dialog(frame, &mut area, now);
        self.draw_middle(frame, area);
        paint(frame, editor_title, vec![self.editor_title(columns)]);
        self.draw_editor(frame, editor, now);
    }

    fn draw_editor(&self, frame: &mut Frame<'_>, mut area: Rect, now: Instant) {
        paint(frame, take_left(&mut area, 2), vec![Span::styled("›", theme::ACCENT).into()]);
        let editor = self.search.as_ref().map_or(&self.editor, |search| &search.editor);
        let cursor = editor.draw(frame, area);
        if self.confirmation.is_none() && !self.prompt_is_armed(now) {
            frame.set_cursor_position(cursor);
        }
    }

    fn draw_dialog(&mut self, frame: &mut Frame<'_>, area: &mut Rect, now: Instant) {
        let size = Size::new(area.width, (area.height * 3 / 4).max(14).min(area.height));
        let armed = self.prompt_is_armed(now);
        let waiting = prompt::queue(&self.replica.team, self.solo.as_ref()).count();
        let (panel, aside) = match (&mut self.confirmation, &mut self.prompt) {
            (Some(dialog), _) => (Panel::new(dialog, &self.replica, size, true), None),
            // A prompt that there is no room to read must not become answerable.
            (None, Some(prompt)) if size.height >= 4 => {
                prompt.shown(now);
                let panel = Panel::new(&mut prompt.dialog, &self.replica, size, armed);
                (panel, (waiting > 1).then(|| format!("1 of {waiting}")))
            }
            (None, _) => return,
        };
        let place = take_bottom(area, panel.height());
        panel.draw(frame, place, &aside.unwrap_or_default());
    }

    fn draw_middle(&mut self, frame: &mut Frame<'_>, mut area: Rect) {
        if matches!(self.view, View::Grid) {
            return self.draw_grid(frame, area);
        }
        let has_roster = self.solo.is_none() && self.selected.is_some();
        let beside = area.width >= SIDE_BAR_FROM;
        if has_roster && !beside {
            let rows = self.roster_lines(Size::new(area.width, area.height.div_ceil(3).min(6)));
            paint(frame, take_top(&mut area, rows.len() as u16), rows);
        }
        let title = self.view_title(area.width.into());
        paint(frame, take_top(&mut area, 1), vec![title]);
        if has_roster && beside {
            let main_width = area.width - (area.width / 4).clamp(34, 48);
            let main = take_left(&mut area, main_width);
            let border = Block::new().borders(Borders::LEFT).border_style(theme::RULE);
            let inner = border.inner(area).inner(Margin::new(1, 0));
            frame.render_widget(border, area);
            let inner = Rect { width: inner.width + 1, ..inner };
            paint(frame, inner, self.side_bar(inner.as_size()));
            area = Rect { width: main.width - 1, ..main };
        }
        self.draw_main(frame, area);
    }

    fn draw_main(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let mut scroll = std::mem::take(&mut self.scroll);
        let nothing = Blocks::default();
        let conversation = self.selected.as_ref().and_then(|name| self.replica.conversation(name));
        let feed: &dyn Feed = match &self.view {
            View::Board => &Board::new(&self.replica),
            View::Timeline => &self.reader(&self.replica.timeline),
            View::Page { blocks, .. } => &self.reader(blocks),
            View::Conversation | View::Grid => {
                &self.reader(conversation.map_or(&nothing, |conversation| conversation.blocks()))
            }
        };
        let pattern = self.search.as_ref().and_then(|search| search.pattern.as_ref());
        let unfolded = self.unfolded || pattern.is_some();
        let rows = scroll.show(feed, area.as_size(), unfolded, pattern);
        if rows.is_empty() {
            let inner = area.inner(Margin::new(2, 1));
            paint(frame, inner, self.placeholder(inner.width.into()));
        }
        paint(frame, area, rows);
        self.scroll = scroll;
    }

    /// What stands in for a view that has nothing in it yet.
    fn placeholder(&self, columns: usize) -> Vec<Row> {
        let text = match self.view {
            View::Conversation if self.recipient().is_lead() => {
                return markdown::rows(WELCOME, columns);
            }
            View::Board => "There are no tasks yet.",
            _ => "There is nothing here yet.",
        };
        plain(text, theme::FAINT, columns)
    }

    fn reader<'a>(&'a self, blocks: &'a Blocks) -> Reader<'a> {
        Reader { blocks, replica: &self.replica, project: &self.project }
    }
}

/// Draws as many of `rows` as fit, from the top of `area`.
pub(crate) fn paint(frame: &mut Frame<'_>, area: Rect, rows: Vec<Row>) {
    for (place, row) in area.rows().zip(rows) {
        frame.render_widget(row, place);
    }
}

/// The `room` of `count` items that have the one `at` nearest their middle.
fn window(count: usize, at: usize, room: usize) -> Range<usize> {
    let start = at.saturating_sub(room / 2).min(count.saturating_sub(room));
    start..count.min(start + room)
}

pub(crate) fn take_top(area: &mut Rect, rows: u16) -> Rect {
    let taken = Rect { height: rows.min(area.height), ..*area };
    (area.y, area.height) = (taken.bottom(), area.height - taken.height);
    taken
}

fn take_bottom(area: &mut Rect, rows: u16) -> Rect {
    let height = rows.min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

pub(crate) fn take_left(area: &mut Rect, columns: u16) -> Rect {
    let taken = Rect { width: columns.min(area.width), ..*area };
    (area.x, area.width) = (taken.right(), area.width - taken.width);
    taken
}
