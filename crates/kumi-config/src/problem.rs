//! What Kumi found in the configuration and cannot apply.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::inventory::lossy;
use crate::syntax::text;
use crate::{FileError, Position};

/// Something that does not work as it was written.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// The file that it is in.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// What is wrong and what Kumi does instead, safe to show in a terminal.
    pub message: String,
    /// Whether to interrupt the user with it.
    #[serde(skip)]
    pub severity: Severity,
}

/// How much a [`Problem`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Something has no effect in Kumi.
    Notice,
    /// Something is broken, or a restriction does not hold as written.
    Warning,
}

impl Problem {
    pub(crate) fn new(severity: Severity, path: &Path, message: impl AsRef<str>) -> Self {
        Self { path: path.to_owned(), message: text::printable(message.as_ref()), severity }
    }
}

impl From<FileError> for Problem {
    fn from(error: FileError) -> Self {
        let message = match error.position {
            Some(Position { line, column }) => {
                format!("line {line}, column {column}: {}", error.message)
            }
            None => error.message,
        };
        Self { path: error.path, message, severity: Severity::Warning }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", text::printable(&self.path.to_string_lossy()), self.message)
    }
}
