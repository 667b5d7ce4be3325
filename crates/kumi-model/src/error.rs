//! What can go wrong with a model, told to the user.

use std::time::Duration;

/// Why a model could not be chosen or did not answer. It never holds a key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) should_retry: Option<bool>,
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The model's provider has no key or address.
    NotConfigured,
    /// A setting or an environment variable has a value that cannot be used.
    Config,
    /// The provider did not accept the key.
    Auth,
    /// The account is out of credit or at its spend limit.
    NoCredit,
    /// The provider has no such model, or there is no API at that address.
    UnknownModel,
    /// The prompt is too large. Compaction cures it.
    ContextOverflow {
        /// The size of the context window in tokens, if the server told.
        limit: Option<u64>,
    },
    /// The history changed under signed thinking. [`Reply::detach`](crate::Reply::detach) cures it.
    StaleThinking,
    /// The provider rejected the request for another reason.
    Rejected,
    /// The answer was not in the wire format, or did not end.
    Protocol,
    /// No connection could be made. Retried patiently if the server has answered before.
    Unreachable,
    /// Too many requests. Retried patiently.
    RateLimited,
    /// The provider is busy or briefly down. Retried patiently.
    Overloaded,
    /// The stream was cut or stalled. Retried patiently.
    Interrupted,
    /// The provider failed on this request. Retried a few times.
    Server,
}

impl Error {
    /// An error with a message of one line.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, retry_after: None, should_retry: None }
    }

    /// Adds what the user can do about it.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Adds how long the provider asked to be left alone.
    #[must_use]
    pub fn with_retry_after(self, delay: Duration) -> Self {
        Self { retry_after: Some(delay), ..self }
    }

    /// What kind of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        self.hint.clone()
    }

    /// Adds an aside to the message.
    pub(crate) fn noting(self, note: impl std::fmt::Display) -> Self {
        Self { message: format!("{} ({note})", self.message), ..self }
    }
}
