//! What goes wrong, worded for the model or for the user.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a member's call did nothing, worded for its model.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Refusal {
    /// The member may not change the file.
    #[error("{} was not changed: {reason}", .path.display())]
    Denied {
        /// The file.
        path: PathBuf,
        /// The warden's words, or the workspace's own.
        reason: String,
    },
    /// Somebody else changed the same lines.
    #[error(
        "{} was not changed, because your change conflicts with somebody else's. Redo yours on \
         top of theirs. Your version is kept as number {kept}. Their change:\n{diff}",
        .path.display()
    )]
    Conflict {
        /// The file.
        path: PathBuf,
        /// The number of the refused version in the [`crate::History`].
        kept: i64,
        /// What the author had not seen.
        diff: String,
    },
    /// The call cannot be done as it was made.
    #[error("{0}")]
    Invalid(String),
    /// The machine failed.
    #[error("{0}")]
    Failed(String),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// A failure, worded for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", .path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The kept versions could not be read or written.
    #[error("the kept versions of files are not usable: {0}")]
    Store(#[from] rusqlite::Error),
    /// The kept versions are in a format that this Kumi does not know.
    #[error("the kept versions of files cannot be opened: {0}")]
    Migration(#[from] rusqlite_migration::Error),
    /// Git could not be started.
    #[error("git could not be started: {0}")]
    NoGit(io::Error),
    /// Git failed.
    #[error("`git {command}` failed: {message}")]
    Git {
        /// The subcommand.
        command: String,
        /// What it printed.
        message: String,
    },
    /// Something that needs git was asked for outside a repository.
    #[error("{need} needs a git repository, and {} is not in one", .root.display())]
    NotARepository {
        /// What was asked for.
        need: &'static str,
        /// The project.
        root: PathBuf,
    },
    /// The text names no commit, branch or range.
    #[error("`{0}` is not a commit, branch or range of this repository")]
    UnknownRevision(String),
    /// A member's `cwd` is no folder of the project.
    #[error("the working directory {} is not a folder in the project", .0.display())]
    BadCwd(PathBuf),
    /// An undo would overwrite later changes.
    #[error("nothing was undone, because later changes would be lost in {}", list(.0))]
    LaterChanges(Vec<PathBuf>),
    /// A task's changes do not apply to `HEAD` without somebody else's.
    #[error("nothing was committed: the task's changes build on uncommitted ones in {}", list(.0))]
    Entangled(Vec<PathBuf>),
    /// A task changed files that belong to another repository.
    #[error("nothing was committed: the task also changed a submodule, in {}", list(.0))]
    InSubmodule(Vec<PathBuf>),
    /// A folder has too many files to compare or copy.
    #[error("{} has over {limit} files outside its ignored folders", .root.display())]
    TooManyFiles {
        /// The folder.
        root: PathBuf,
        /// The most that Kumi takes.
        limit: usize,
    },
    /// Git printed more than Kumi takes.
    #[error("the changes come to over {} MiB", .0 >> 20)]
    TooLarge(u64),
    /// A snapshot from another machine holds what no tree may.
    #[error("{name:?} {problem}")]
    UnfitFile {
        /// The file.
        name: PathBuf,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// No version has this number.
    #[error("no refused version has the number {0}")]
    UnknownVersion(i64),
}

impl Error {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Store(_) => "check that the disk that holds Kumi's state is not full",
            Self::Migration(_) => "if a newer Kumi ran this team, use that version",
            Self::NoGit(_) => "install git and put it on PATH",
            Self::NotARepository { .. } => "run Kumi in a repository, or make one with `git init`",
            Self::UnknownRevision(_) => "name a commit, a branch, or a range such as main..HEAD",
            Self::BadCwd(_) => "give `cwd` as an existing folder, relative to the project's root",
            Self::LaterChanges(_) => {
                "undo the later task first, or see `kumi diff` and edit by hand"
            }
            Self::Entangled(_) | Self::InSubmodule(_) => {
                "the changes are in the working tree; commit them yourself"
            }
            Self::TooManyFiles { .. } => "run Kumi in a smaller folder, or add to .gitignore",
            Self::UnknownVersion(_) => "`kumi diff` lists the refused versions",
            Self::TooLarge(_) => "add what is generated to .gitignore",
            Self::Io { .. } | Self::Git { .. } | Self::UnfitFile { .. } => return None,
        };
        Some(hint.to_owned())
    }
}

/// Names the first few of `paths`.
pub(crate) fn list(paths: &[PathBuf]) -> String {
    const NAMED: usize = 10;
    let names: Vec<_> = paths.iter().take(NAMED).map(|path| path.to_string_lossy()).collect();
    match paths.len().saturating_sub(NAMED) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// Adds the file's name to an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause: cause.into() })
    }
}
