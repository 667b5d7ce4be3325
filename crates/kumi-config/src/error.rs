//! What is wrong with a file, and where.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::syntax::text;

/// A file that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct FileError {
    /// The file or, for text given on the command line, the flag.
    pub path: PathBuf,
    /// The place in it, if the cause has one.
    pub position: Option<Position>,
    /// The cause.
    pub message: String,
    excerpt: Option<Box<str>>,
    hint: Option<Box<str>>,
}

/// A place in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
}

impl FileError {
    pub(crate) fn new(path: &Path, message: impl AsRef<str>) -> Self {
        let message = text::printable(message.as_ref());
        Self { path: path.to_owned(), position: None, message, excerpt: None, hint: None }
    }

    /// Points at a byte of `text`.
    pub(crate) fn at(mut self, text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        self.position = Some(Position {
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|c| *c != '\n').count() + 1,
        });
        self
    }

    /// Shows the line that it points at. Not for settings, whose lines may hold keys.
    pub(crate) fn showing(mut self, text: &str) -> Self {
        const EXCERPT_BYTES: usize = 160;
        let line = self.line_of(text);
        self.excerpt = line.map(|line| text::printable(&text::clip(line, EXCERPT_BYTES)).into());
        self
    }

    /// Hints at what pasting has left on the line that it points at, which is hard to see.
    pub(crate) fn or_pasted(self, text: &str) -> Self {
        let line = self.line_of(text).unwrap_or_default();
        if line.starts_with("```") {
            self.with_hint("remove the Markdown fence around the file")
        } else if text.contains(":\u{a0}") || line.starts_with('\u{a0}') {
            self.with_hint("the file has no-break spaces, as pasted text does: make them ordinary")
        } else if line.trim_start().starts_with('“') || line.contains(": “") {
            self.with_hint("the line has curly quotes, as pasted text does: make them straight")
        } else {
            self
        }
    }

    fn line_of<'a>(&self, text: &'a str) -> Option<&'a str> {
        text.lines().nth(self.position?.line - 1)
    }

    /// Says what the user can do about it.
    #[must_use]
    pub fn with_hint(mut self, hint: impl AsRef<str>) -> Self {
        self.hint = Some(text::printable(hint.as_ref()).into());
        self
    }

    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        self.hint.as_deref().map(str::to_owned)
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::printable(&self.path.to_string_lossy()))?;
        let Some(Position { line, column }) = self.position else {
            return write!(f, ": {}", self.message);
        };
        write!(f, ":{line}:{column}: {}", self.message)?;
        self.excerpt.iter().try_for_each(|excerpt| write!(f, "\n{line:>5} | {excerpt}"))
    }
}
