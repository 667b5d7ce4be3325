//! How a command ends: its exit status and, if it failed, the cause and a hint.

use std::io;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

pub(crate) type Result<T = Status> = std::result::Result<T, Error>;

/// An exit status. Scripts rely on these numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Status {
    Success = 0,
    Failure = 1,
    /// Bad usage or configuration. No request was made.
    Refused = 2,
    Paused = 3,
    HungUp = 129,
    Interrupted = 130,
    Terminated = 143,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// Why a command did not do its job, worded for the user.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Error {
    pub(crate) status: Status,
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
}

impl Error {
    pub(crate) fn new(status: Status, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), hint: None }
    }

    /// The command was not one that could be carried out.
    pub(crate) fn refused(message: impl ToString) -> Self {
        Self::new(Status::Refused, message)
    }

    /// The command was tried, and failed.
    pub(crate) fn failed(message: impl ToString) -> Self {
        Self::new(Status::Failure, message)
    }

    pub(crate) fn with_hint(self, hint: impl Into<Option<String>>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub(crate) fn hinting(self, hint: &str) -> Self {
        self.with_hint(hint.to_owned())
    }

    /// Words a failure of the system, given what was being done.
    pub(crate) fn cannot(what: &str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::failed(format!("cannot {what}: {cause}"))
    }

    /// Whether it only ends the command early, as when the reader of a pipe has had enough.
    pub(crate) fn is_harmless(&self) -> bool {
        self.status == Status::Success
    }
}

macro_rules! from_hinted {
    ($($source:ty => $status:ident),* $(,)?) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::new(Status::$status, &error).with_hint(error.hint())
            }
        }
    )*};
}

from_hinted! {
    kumi_config::FileError => Refused,
    kumi_config::TeamError => Refused,
    kumi_fleet::Error => Refused,
    kumi_journal::Error => Failure,
    kumi_model::Error => Refused,
    kumi_runtime::Error => Refused,
    kumi_workspace::Error => Failure,
}

impl From<kumi_client::Error> for Error {
    fn from(error: kumi_client::Error) -> Self {
        use kumi_client::Error::{Io, Journal};
        let broke = matches!(error, Io { .. } | Journal(_));
        Self::new(if broke { Status::Failure } else { Status::Refused }, &error)
            .with_hint(error.hint())
    }
}

impl From<kumi_core::Refusal> for Error {
    fn from(refusal: kumi_core::Refusal) -> Self {
        Self::refused(refusal)
    }
}
