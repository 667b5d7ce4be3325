//! Why an outside agent cannot work, in words for the user.

use std::time::Duration;

/// Why an outside agent cannot work.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The driver is empty, or its quotes are not closed.
    #[error("the driver `{0}` is not a command")]
    NoCommand(String),
    /// Its program is not on the `PATH`.
    #[error("`{program}` was not found, so the driver `{driver}` cannot start")]
    Missing {
        /// The driver, as the user named it.
        driver: String,
        /// The program.
        program: String,
        /// The command that installs it, if it is a known one.
        install: Option<String>,
    },
    /// It cannot work without a setting that is the user's to make.
    #[error("the driver `{driver}` needs {variable}=true: {why}")]
    NeedsConsent {
        /// The driver, as the user named it.
        driver: String,
        /// The variable.
        variable: &'static str,
        /// What it is for.
        why: &'static str,
    },
    /// The process ended, or closed its output.
    #[error("its agent {how}{}", if .said.is_empty() { String::new() } else { format!(": {}", .said) })]
    Ended {
        /// Such as "exited with status 1".
        how: String,
        /// What it wrote to its standard error.
        said: String,
    },
    /// It has sent nothing for this long.
    #[error("its agent sent nothing for {} s, and was ended", .0.as_secs())]
    Silent(Duration),
    /// Its user has not signed in.
    #[error("its agent is not signed in")]
    SignedOut,
    /// It answered a request with an error, or with something else than the protocol asks for.
    #[error("its agent failed: {0}")]
    Failed(String),
}

impl Error {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        Some(match self {
            Self::Missing { install: Some(install), .. } => format!("install it: {install}"),
            Self::Missing { .. } | Self::NoCommand(_) => {
                let names: Vec<_> = crate::KNOWN.iter().map(|known| known.name).collect();
                format!("a driver is {}, or the command of any ACP agent", names.join(", "))
            }
            Self::NeedsConsent { .. } => "set it if you trust this project's files".to_owned(),
            Self::Silent(_) => "KUMI_DRIVER_SILENCE sets this bound, in seconds".to_owned(),
            Self::SignedOut => "run that agent once by itself, and sign in there".to_owned(),
            Self::Ended { .. } | Self::Failed(_) => return None,
        })
    }
}
