//! Why a command did not run.

use std::io;
use std::path::PathBuf;

/// Why a command did not run, or its result could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no such executable file.
    #[error("`{program}` was not found")]
    NotFound {
        /// The program as it was named.
        program: String,
    },
    /// The working folder or the tree is missing.
    #[error("the folder {} does not exist", .0.display())]
    NoFolder(PathBuf),
    /// The sandbox could not be set up, so nothing ran.
    #[error("the sandbox could not be set up: {0}")]
    Sandbox(String),
    /// A transaction was asked for where there is no overlay.
    #[error("this machine has no overlay")]
    NoOverlay,
    /// The operating system refused a step.
    #[error("could not {action}: {source}")]
    Io {
        /// The step.
        action: &'static str,
        /// The refusal.
        source: io::Error,
    },
}

impl Error {
    /// What to do about it.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NotFound { .. } => "install it, or give its full path",
            Self::Sandbox(_) | Self::NoOverlay => "docs/sandbox.md lists what the sandbox needs",
            Self::Io { source, .. } if source.kind() == io::ErrorKind::ArgumentListTooLong => {
                "write the script to a file and run that"
            }
            Self::NoFolder(_) | Self::Io { .. } => return None,
        };
        Some(hint.to_owned())
    }

    pub(crate) fn io(action: &'static str) -> impl Fn(io::Error) -> Self + Copy {
        move |source| Self::Io { action, source }
    }
}
