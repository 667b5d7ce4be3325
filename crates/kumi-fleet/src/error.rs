//! What goes wrong between machines, worded for the user.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use kumi_core::WorkerName;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a host or a worker cannot go on.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum Error {
    #[error("--nats is not the URL of a NATS server")]
    BadUrl,
    #[error("the NATS server's URL has a password or a token in it, which other users could see")]
    SecretInUrl,
    #[error("{0} is not a loopback address, so the connection to it needs TLS and credentials")]
    Unprotected(String),
    #[error("{0} lets anybody in, who could then run commands on its workers")]
    OpenServer(String),
    #[error("cannot connect to {url}: {cause}")]
    Connect { url: String, cause: String },
    #[error("the NATS server takes only {0} bytes in a message")]
    SmallPayload(usize),
    #[error("the NATS server failed: {0}")]
    Server(String),
    #[error("a worker needs a sandbox, and {0}")]
    NoSandbox(String),
    #[error("a worker cannot work in {}, because a shell would need it quoted", .0.display())]
    AwkwardFolder(PathBuf),
    #[error("no worker took it within {0} s")]
    NoWorker(u64),
    #[error("its workspace cannot be set up on {worker}: {problem}")]
    Opening { worker: WorkerName, problem: String },
    #[error("its setup command failed on {worker}:\n{output}")]
    Setup { worker: WorkerName, output: String },
    #[error("a message or a bundle has over {} MiB", .0 >> 20)]
    TooLarge(u64),
    #[error("a bundle cannot be written or read: {0}")]
    Disk(io::Error),
    #[error("a call came out of turn")]
    OutOfTurn,
    #[error("a message is not valid: {0}")]
    Message(#[from] serde_json::Error),
    #[error("{}: {cause}", .path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Workspace(#[from] kumi_workspace::Error),
}

impl Error {
    pub(crate) fn server(cause: impl Display) -> Self {
        Self::Server(cause.to_string())
    }

    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::BadUrl => "give one such as nats://127.0.0.1:4222 or tls://nats.example.com",
            Self::SecretInUrl => "set NATS_USER and NATS_PASSWORD, or NATS_TOKEN",
            Self::Unprotected(_) => {
                "use a tls:// URL, and set NATS_USER and NATS_PASSWORD or pass --nats-creds"
            }
            Self::OpenServer(_) => {
                "give the server's configuration an `authorization` block, and no `no_auth_user`"
            }
            Self::Connect { .. } => "check the server, the credentials and --nats-ca",
            Self::SmallPayload(_) => "remove `max_payload` from the server's configuration",
            Self::Server(_) => {
                "check that it runs with JetStream (`nats-server -js`), and the account's limits"
            }
            Self::NoSandbox(_) => "`kumi doctor` says what this machine lacks",
            Self::AwkwardFolder(_) => "set KUMI_HOME to a path without spaces or symbols",
            Self::NoWorker(_) => {
                "start `kumi worker` with its labels and a free slot, or raise --worker-wait"
            }
            Self::Workspace(error) => return error.hint(),
            Self::Opening { .. }
            | Self::Setup { .. }
            | Self::TooLarge(_)
            | Self::Disk(_)
            | Self::OutOfTurn
            | Self::Message(_)
            | Self::Io { .. } => return None,
        };
        Some(hint.to_owned())
    }
}
