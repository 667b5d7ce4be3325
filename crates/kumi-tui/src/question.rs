//! Questions that are asked before there is a team, on a screen of their own.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Span;

use crate::block::Block;
use crate::dialog::{Dialog, Pressed};
use crate::editor::Editor;
use crate::replica::Replica;
use crate::views::{Panel, paint, take_left, take_top};
use crate::{Error, Screen, theme};

/// The widest that a question gets, so that its lines stay easy to read.
const COLUMNS: u16 = 100;

impl Screen {
    /// Has the user pick one of `options`, or none with Esc. The `body` is Markdown.
    pub async fn choose(
        &mut self,
        title: &str,
        body: &str,
        options: &[impl AsRef<str>],
    ) -> Result<Option<usize>, Error> {
        let mut dialog = question(title, body);
        dialog.options =
            (0..).zip(options).map(|(i, o)| (o.as_ref().to_owned(), Some(i))).collect();
        loop {
            self.draw(|frame| _ = draw(frame, &mut dialog))?;
            if let Event::Key(key) = self.event().await?
                && let Pressed::Answered(answer) = dialog.press(normalised(key))
            {
                return Ok(answer);
            }
        }
    }

    /// Has the user type some text, or none with Esc. The `body` is Markdown.
    pub async fn ask(&mut self, title: &str, body: &str) -> Result<Option<String>, Error> {
        let (mut dialog, mut editor) = (question(title, body), Editor::default());
        loop {
            self.draw(|frame| {
                let mut area = draw(frame, &mut dialog);
                paint(
                    frame,
                    take_left(&mut area, 4),
                    vec![Span::styled("  ›", theme::ACCENT).into()],
                );
                let cursor = editor.draw(frame, area);
                frame.set_cursor_position(cursor);
            })?;
            match self.event().await? {
                Event::Key(key) if normalised(key).code == KeyCode::Esc => return Ok(None),
                Event::Key(key) if !editor.press(normalised(key)) && !editor.is_empty() => {
                    return Ok(Some(editor.text()));
                }
                Event::Paste(text) => editor.paste(&text),
                _ => {}
            }
        }
    }
}

fn question(title: &str, body: &str) -> Dialog<Option<usize>> {
    Dialog::new(title, (!body.is_empty()).then(|| Block::Markdown(body.to_owned())), None)
}

/// Ctrl+C is Esc here, and letting go of a key is nothing.
fn normalised(key: KeyEvent) -> KeyEvent {
    match (key.kind, key.code, key.modifiers) {
        (KeyEventKind::Release, ..) => KeyCode::Null.into(),
        (_, KeyCode::Char('c'), KeyModifiers::CONTROL) => KeyCode::Esc.into(),
        _ => key,
    }
}

/// Draws the question, and returns the room below it.
fn draw(frame: &mut Frame<'_>, dialog: &mut Dialog<Option<usize>>) -> Rect {
    let mut area = frame.area().inner(Margin::new(1, 1));
    area.width = area.width.min(COLUMNS);
    let panel = Panel::new(dialog, &Replica::default(), area.as_size(), true);
    let place = take_top(&mut area, panel.height());
    panel.draw(frame, place, "esc quits");
    area
}
