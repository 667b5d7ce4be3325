//! Why a server cannot be used, for the user, and why a call gave no result, for the model.

use std::path::PathBuf;
use std::time::Duration;

/// A server that did not start, or has stopped.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the MCP server `{server}` {problem}{}", last_words(.stderr))]
pub struct Failure {
    /// Its name.
    pub server: String,
    /// What happened to it, as the rest of a sentence.
    pub problem: String,
    /// The start and end of what it wrote to stderr.
    pub stderr: String,
    /// The file that declares it.
    pub origin: Option<PathBuf>,
}

impl Failure {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        Some(match &self.origin {
            Some(path) => format!(
                "check its entry in {}; if it is only slow, raise MCP_TIMEOUT",
                path.display()
            ),
            None => "`kumi inspect` lists the servers that are configured".to_owned(),
        })
    }
}

fn last_words(stderr: &str) -> String {
    if stderr.is_empty() { String::new() } else { format!("; it wrote:\n{stderr}") }
}

/// Why a call gave no result. A tool that ran and failed gives an [`Output`](crate::Output) instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// No server has the tool.
    #[error("no MCP server offers the tool {0}")]
    UnknownTool(String),
    /// The input is not an object.
    #[error("the input of an MCP tool must be a JSON object")]
    NotAnObject,
    /// The server is not running, so the call was not made.
    #[error("the call was not made: {0}")]
    Unavailable(Failure),
    /// The server stopped during the call.
    #[error("the call may or may not have taken effect: {0}")]
    Interrupted(Failure),
    /// The server did not answer in time, and was told to give up.
    #[error(
        "the call was cancelled after {0:?} without an answer; it may or may not have taken effect"
    )]
    TimedOut(Duration),
    /// The server refused the call, or its answer could not be read.
    #[error("the call failed: {0}")]
    Failed(String),
}
