//! What a member can do to files, and whom its workspace asks before it does.

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use kumi_core::{JobId, TaskId};
use kumi_shell::{Env, Piped};
use serde::{Deserialize, Serialize};

use crate::{Glob, Grep, Refusal};

/// The team's say over one member's files. It is called from blocking threads, with file locks
/// held, so it must answer at once and never call back into a workspace.
pub trait Warden: Send + Sync {
    /// The task to credit with the member's changes.
    fn task(&self) -> Option<TaskId>;

    /// Whether the member may change `path`, or the reason for the model why not. The path is
    /// relative to the project's root (also from a worktree), or absolute if it lies outside.
    fn may_change(&self, path: &Path) -> Result<(), String>;

    /// Whether searches may show the file at the absolute `path`.
    fn may_read(&self, path: &Path) -> bool;

    /// What the member's commands must not be able to read.
    fn unreadable(&self) -> Vec<Unreadable>;

    /// Whether `task` has been started and has not ended.
    fn is_running(&self, task: &TaskId) -> bool;

    /// Whether another member is at work that may change the shared tree.
    fn others_are_writing(&self) -> bool;
}

/// Files that a member may not read: those that match, and all below them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unreadable {
    /// An absolute path, which need not exist.
    pub base: PathBuf,
    /// A glob below `base`. With none, `base` itself is meant.
    pub glob: Option<String>,
}

/// One member's view of the project: the shared tree, or a worktree of its own.
///
/// Every `path` given to the file tools must have come from [`Workspace::resolve`]. If it leads
/// somewhere else by then, the call is refused. Dropping a future ends its command, if any, and
/// never leaves a change half-applied or unrecorded.
#[async_trait]
pub trait Workspace: Send + Sync {
    /// The top of the tree that the member works in.
    fn root(&self) -> &Path;

    /// Where commands start and relative paths begin.
    fn cwd(&self) -> &Path;

    /// Makes `path` absolute and follows its links, also if it or their target does not exist.
    async fn resolve(&self, path: &Path) -> Result<PathBuf, Refusal>;

    /// Shows an image, or up to `limit` numbered lines from line `offset`, counted from 1.
    async fn read(
        &self,
        path: &Path,
        offset: Option<usize>,
        limit: Option<usize>,
    ) -> Result<Contents, Refusal>;

    /// Creates a file, or replaces one that the member has read.
    async fn write(&self, path: &Path, text: &str) -> Result<Written, Refusal>;

    /// Replaces text in a file.
    async fn edit(&self, path: &Path, edit: Edit) -> Result<Written, Refusal>;

    /// Lists files by name, newest first, as text for the model.
    async fn glob(&self, query: Glob) -> Result<String, Refusal>;

    /// Searches in files, in the order of their names, as text for the model.
    async fn grep(&self, query: Grep) -> Result<String, Refusal>;

    /// Runs a command to its end and merges what it changed.
    async fn run(&self, command: Command) -> Result<Ran, Refusal>;

    /// Starts `script` in the background, where it sees the live tree and cannot change it, except
    /// for ignored folders if its `effects` are kept.
    async fn start(
        &self,
        job: JobId,
        script: &str,
        network: bool,
        effects: Effects,
    ) -> Result<(), Refusal>;

    /// Starts a long-lived program, with the network. It writes directly to a worktree, and cannot
    /// write to the shared tree, where its changes could be neither checked nor credited.
    async fn spawn(&self, _program: Program) -> Result<Piped, Refusal> {
        Err(Refusal::Failed("This workspace cannot run an outside agent.".to_owned()))
    }

    /// What `job` has printed so far.
    async fn job_output(&self, job: JobId) -> Result<String, Refusal>;

    /// Waits for `job` to end. Dropping this future leaves it running.
    async fn wait(&self, job: JobId) -> Result<Ran, Refusal>;

    /// Ends `job` and all that it started.
    async fn stop(&self, job: JobId) -> Result<(), Refusal>;

    /// Ends all of the member's background jobs.
    async fn stop_all(&self);

    /// Tells how files have changed since the member was shown them. Each change is told once.
    async fn changes_unseen(&self) -> Result<Vec<Notice>, Refusal>;

    /// Forgets what the member was shown, because its context was cleared.
    async fn forget_shown(&self) -> Result<(), Refusal>;

    /// What was changed for `task`, as a unified diff. In a worktree, that is all that has not landed.
    async fn diff(&self, task: &TaskId) -> Result<String, Refusal>;

    /// Merges the user's tree into the worktree. It does nothing in the shared tree.
    async fn refresh(&self) -> Result<Refreshed, Refusal>;

    /// Applies all of the worktree's changes to the user's tree, or none, and names the files.
    /// It does nothing in the shared tree.
    async fn land(&self) -> Result<Vec<PathBuf>, Refusal>;
}

/// What [`Workspace::read`] found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Contents {
    /// Numbered lines, then a note on how to read on if some were left out.
    Text(String),
    /// A picture that models accept.
    Image {
        /// Such as `image/png`.
        media_type: String,
        /// The file as it is.
        bytes: Vec<u8>,
    },
}

/// A replacement of exact text.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edit {
    /// The text to find. If it is empty, the file must be empty or missing.
    pub old: String,
    /// What takes its place.
    pub new: String,
    /// Whether to replace every match. Otherwise there must be exactly one.
    pub replace_all: bool,
}

/// What a write or an edit did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    /// The file: relative to the root, or absolute if it lies outside.
    pub path: PathBuf,
    /// Whether it is new.
    pub created: bool,
    /// False if it already held exactly this.
    pub changed: bool,
    /// Whether it also holds changes of others that the member has yet to be told about.
    pub merged: bool,
}

/// A shell command.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Command {
    /// What the shell runs.
    pub script: String,
    /// When to end it.
    pub timeout: Duration,
    /// Whether it may reach the network.
    pub network: bool,
    /// What becomes of its changes.
    pub effects: Effects,
}

/// A long-lived program that works for a member, such as another vendor's agent.
// Not `Debug`, because the environment may hold keys.
pub struct Program {
    /// What the shell runs.
    pub script: String,
    /// Its whole environment.
    pub env: Env,
    /// Its own folders, outside the project. No file directly in one is hidden from it.
    pub writable: Vec<PathBuf>,
    /// Paths that it may read but not change, even if they are hidden from commands.
    pub read_only: Vec<PathBuf>,
    /// Paths that it may not read, besides those that are hidden from commands.
    pub hidden: Vec<PathBuf>,
}

/// What becomes of a command's changes to files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effects {
    /// They are merged into the tree.
    Keep,
    /// They are thrown away, in ignored folders too, as far as [`crate::Protection`] allows.
    Discard,
}

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    /// With this status; as in a shell, 128 plus the number of a signal that ended it.
    Code(i32),
    /// At its timeout.
    TimedOut,
    /// Because it was stopped.
    Stopped,
}

/// What a command did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ran {
    /// How it ended.
    pub exit: Exit,
    /// Its stdout and stderr, with the middle cut out if they are long.
    pub output: String,
    /// The files that it changed: relative to the root, or absolute if they lie outside.
    pub changed: Vec<PathBuf>,
    /// Its changes that were not applied.
    pub refused: Vec<Refused>,
}

/// A change that was not applied.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refused {
    /// The file.
    pub path: PathBuf,
    /// Why, in whole sentences for the model that name the file.
    pub reason: String,
}

/// A file that has changed since a member was shown it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// The file.
    pub path: PathBuf,
    /// For the model: the file's name, who changed it, and a short diff or the advice to read it.
    pub text: String,
}

/// What [`Workspace::refresh`] brought into a worktree.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refreshed {
    /// The files that changed there. If there are none, gates that passed before still hold.
    pub changed: Vec<PathBuf>,
    /// The files that the owner must fix before anything can land, also from earlier calls.
    pub conflicts: Vec<Refused>,
}
