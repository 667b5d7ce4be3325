//! Kumi's terminal UI. It is a client of a team's host, and has no team logic.
//!
//! [`App`] is the whole state: keys and the host's [`Report`]s go in, frames and [`Effect`]s come
//! out, and it does no I/O. [`Screen`] owns the terminal and joins the two in [`Screen::run`].

mod app;
mod block;
mod completion;
mod conversation;
mod dialog;
mod editor;
mod keys;
mod link;
mod pages;
mod panes;
mod prompt;
mod question;
mod replica;
mod screen;
mod scroll;
mod session;
mod slash;
mod text;
mod theme;
mod views;

pub use app::{App, Effect, Exit, Project, Report};
pub use pages::escape as escape_markdown;
pub use panes::{Multiplexer, Panes};
pub use screen::Screen;
pub use session::{Attachment, Save};
pub use slash::SlashCommand;

/// Why the UI could not go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The terminal failed, or hung up.
    #[error("cannot use the terminal: {0}")]
    Terminal(#[from] std::io::Error),
    /// The process was sent this signal.
    #[error("ended by signal {0}")]
    Signal(i32),
    /// The team cannot be followed.
    #[error(transparent)]
    Team(#[from] kumi_client::Error),
}

impl Error {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        match self {
            Self::Terminal(_) => Some("`kumi run` needs no terminal".to_owned()),
            Self::Signal(_) => None,
            Self::Team(error) => error.hint(),
        }
    }
}
