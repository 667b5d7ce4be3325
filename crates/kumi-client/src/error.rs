//! Why a team cannot be found, read or steered.

use std::io;
use std::path::{Path, PathBuf};

use kumi_core::{BadName, Listed};

/// Why a team cannot be found, read or steered.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum Error {
    #[error("no team has run in this project")]
    NoTeams,
    #[error("this project has no team named `{name}`; its teams are: {known}")]
    UnknownTeam { name: String, known: Listed },
    #[error("this project already has a team named `{0}`")]
    TeamExists(String),
    #[error(transparent)]
    BadName(#[from] BadName),
    #[error("team {0} is running already")]
    Hosted(String),
    #[error("team {0} is not running")]
    NotRunning(String),
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Journal(#[from] kumi_journal::Error),
    #[error("{}: {cause}", .path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl Error {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        Some(match self {
            Self::NoTeams => "start one with `kumi run PROMPT` or `kumi review`".to_owned(),
            Self::TeamExists(name) => {
                format!("carry it on with `kumi resume {name}`, or choose another name")
            }
            Self::Hosted(name) => {
                format!("see it with `kumi status {name}`, or end it with `kumi stop`")
            }
            Self::NotRunning(name) => format!("`kumi resume {name}` carries it on"),
            Self::Io { .. } => "KUMI_HOME chooses where Kumi keeps its state".to_owned(),
            Self::Journal(error) => return error.hint(),
            Self::UnknownTeam { .. } | Self::BadName(_) | Self::Refused(_) => return None,
        })
    }
}

/// Adds the file's name to an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause })
    }
}
