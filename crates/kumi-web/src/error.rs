//! Why a request gave no page.

use std::time::Duration;

/// Why a request gave no page. The text never holds a URL's path or query, where keys may be.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The URL is not one that can be fetched.
    #[error("only http and https URLs without a user name or password can be fetched")]
    UnsupportedUrl,
    /// The caller's check refused a redirect.
    #[error("the page redirects to {host}, which was not followed: {reason}")]
    RedirectRefused {
        /// Where it leads.
        host: String,
        /// What the check said.
        reason: String,
    },
    /// The redirects do not end.
    #[error("the page redirects too many times")]
    TooManyRedirects,
    /// The server answered with an error.
    #[error("the server answered {0}")]
    Status(reqwest::StatusCode),
    /// The content is not text.
    #[error("the page is {0}, not text")]
    NotText(String),
    /// The HTML cannot be turned into text.
    #[error("the page cannot be read: {0}")]
    Unreadable(String),
    /// The whole page did not arrive in time.
    #[error("the page did not arrive within {0:?}")]
    TimedOut(Duration),
    /// The request could not be made, or broke off.
    #[error("the request failed: {0}")]
    Request(String),
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        Self::Request(root_cause(&error.without_url()))
    }
}

/// The innermost error, which is the one that says what happened.
pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
