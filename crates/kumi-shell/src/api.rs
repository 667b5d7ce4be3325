//! The signatures of the public API.
#![allow(unused_variables, clippy::todo, missing_docs)]
use crate::Confinement;
use std::{collections::BTreeMap, ffi::{OsStr, OsString}, fmt, io, path::{Path, PathBuf}, time::Duration};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

/// A process's whole environment.
pub type Env = BTreeMap<OsString, OsString>;

/// Why a command did not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{program}` was not found")]
    NotFound { program: String },
    #[error("the folder {} does not exist", .0.display())]
    NoFolder(PathBuf),
    /// The sandbox could not be set up, so nothing ran.
    #[error("the sandbox could not be set up: {0}")]
    Sandbox(String),
    /// `Access::Transaction` was asked for where there is no overlay.
    #[error("this machine has no overlay")]
    NoOverlay,
    #[error("could not {action}: {source}")]
    Io { action: &'static str, source: io::Error },
}
impl Error { pub fn hint(&self) -> Option<String> { todo!() } }

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// Its exit status; as in a shell, 128 plus the number of a signal that ended it.
    Code(i32),
    TimedOut,
}
impl Exit { pub fn success(self) -> bool { self == Self::Code(0) } }

/// The head and tail of a stream. `Display` gives the text, with a line that counts what was left out.
#[derive(Debug, Clone, Default)]
pub struct Output;
impl Output {
    /// Every byte, unless the stream was longer than its limit.
    pub fn complete(&self) -> Option<&[u8]> { todo!() }
    /// How many bytes were left out.
    pub fn omitted(&self) -> u64 { todo!() }
    pub fn is_empty(&self) -> bool { todo!() }
}
impl fmt::Display for Output { fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { todo!() } }

/// Bounds on one run.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    /// Bytes of stdout to keep.
    pub stdout: usize,
    /// Bytes of stderr to keep apart. With `None`, stderr goes into stdout in the order written.
    pub stderr: Option<usize>,
}

/// What a finished command left.
#[derive(Debug, Clone)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: Output,
    pub stderr: Output,
    /// It left children running, as with `&`, and they were ended with it.
    pub ended_children: bool,
}

/// An unconfined program, looked up on the `PATH` of its own environment.
#[derive(Clone)]
pub struct Command;
impl Command {
    pub fn new(program: impl Into<OsString>, cwd: impl Into<PathBuf>, env: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Self { todo!() }
    /// `bash -c script`, or `sh -c script` where there is no bash.
    pub fn shell(script: &str, cwd: impl Into<PathBuf>, env: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Self { todo!() }
    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self { todo!() }
    /// Runs to the end, with `stdin` as its input or else `/dev/null`.
    pub async fn run(&self, stdin: Option<&[u8]>, limits: Limits) -> Result<Finished, Error> { todo!() }
    /// Starts a long-lived process, such as a server, with all three streams piped.
    pub fn spawn(&self) -> Result<Piped, Error> { todo!() }
}

/// A running process and its streams.
#[derive(Debug)]
pub struct Piped {
    pub process: Process,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    /// Keep reading it, or the process blocks; [`Output::collect`] does so within a bound.
    pub stderr: ChildStderr,
}
impl Output {
    /// Reads a stream to its end, keeping at most `limit` bytes.
    pub async fn collect(stream: impl tokio::io::AsyncRead + Unpin, limit: usize) -> Self { todo!() }
}

/// A process and all that it starts. Dropping it ends them.
#[derive(Debug)]
pub struct Process;
impl Process {
    /// Waits for the process, then ends what it left running. Cancel-safe.
    pub async fn wait(&mut self) -> Result<Exit, Error> { todo!() }
}

/// What this machine can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level { Unconfined, Confined, Overlay }

/// This machine's sandbox. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Sandbox;
impl Sandbox {
    /// Looks for bubblewrap on `env`'s `PATH` and tries it. Working folders go under `state`, which commands cannot see.
    pub async fn probe(env: &Env, state: &Path) -> Self { todo!() }
    pub fn level(&self) -> Level { todo!() }
    /// Why the level is not higher, and what would raise it.
    pub fn shortfall(&self) -> Option<&str> { todo!() }
    /// One member's shell, whose commands get exactly `env`; its `HOME` locates the tool caches. Costs nothing until used.
    pub fn shell(&self, env: Env) -> Shell { todo!() }
}

/// One member's commands, which share a `/tmp` and a loopback network. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Shell;
impl Shell {
    /// Runs `script` in the absolute folder `cwd`. Dropping the future ends it and discards its overlay.
    pub async fn run(&self, script: &str, cwd: &Path, confinement: &Confinement, limits: Limits) -> Result<Outcome, Error> { todo!() }
    /// Starts a background job that keeps `limit` bytes of its output. Overlay accesses count as `ReadOnly`.
    pub async fn start(&self, script: &str, cwd: &Path, confinement: &Confinement, limit: usize) -> Result<Job, Error> { todo!() }
}

/// What a member's command did.
#[derive(Debug)]
pub struct Outcome {
    pub finished: Finished,
    /// For `Access::Transaction`, also after a failure or a timeout.
    pub changes: Option<Changes>,
    /// For `Access::Discard`: it wrote to the tree, and that was thrown away.
    pub discarded: bool,
    /// Read-only paths that did not exist and that it created. They are not in `changes` or left in place.
    pub refused: Vec<PathBuf>,
}

/// A background job. Dropping it ends it.
#[derive(Debug)]
pub struct Job;
impl Job {
    /// Its stdout and stderr so far.
    pub fn output(&self) -> Output { todo!() }
    /// How it ended, if it has.
    pub fn exit(&self) -> Option<Exit> { todo!() }
    /// Waits for its end. The future does not borrow the job, and also resolves when the job is dropped.
    pub fn wait(&self) -> impl Future<Output = Finished> + Send + use<> { async { todo!() } }
}

/// What a transaction changed. The new content lasts until this is dropped.
#[derive(Debug)]
pub struct Changes;
impl Changes {
    /// In an order that can be applied: a removal precedes what replaces it, a folder is made before its content
    /// and removed after it.
    pub fn entries(&self) -> &[Change] { todo!() }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// Relative to the tree.
    pub path: PathBuf,
    pub kind: ChangeKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChangeKind {
    /// A file was created or written, or its mode or times were set; the content may equal the old one.
    /// `content` is readable, has the command's mtime, and may be moved away. `mode` holds the permission bits.
    File { content: PathBuf, mode: u32 },
    Symlink { target: PathBuf },
    /// A file or symlink is gone. A removed folder is resolved against the tree as it is when the command ends,
    /// so this may name a file that somebody else made meanwhile.
    Deleted,
    /// A folder that the tree lacks, empty or not. Its entries follow; `content` holds them all and may be moved whole.
    NewFolder { content: PathBuf },
    /// A folder is gone. Its entries came before.
    DeletedFolder,
}
