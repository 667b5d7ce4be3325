//! The signatures of the parts that are being written.
#![allow(unused, clippy::todo)]

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kumi_core::{MemberName, Scope, TaskId};
use serde::{Deserialize, Serialize};

use crate::{Error, Refusal, Warden, Workspace};

/// The whole environment of commands and of git.
pub type Env = BTreeMap<OsString, OsString>;

/// What a project needs to know about the machine.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The whole environment of commands and of git, without Kumi's keys.
    pub env: Env,
    /// The user's home folder.
    pub home: Option<PathBuf>,
    /// Working directories besides the project's root.
    pub extra_dirs: Vec<PathBuf>,
    /// Files and folders that commands must not see, such as Kumi's state and control socket.
    pub hidden: Vec<PathBuf>,
}

/// What one member may do.
#[derive(Debug, Clone, Default)]
pub struct Access {
    /// Whether it may change files. If not, its commands' effects are always discarded.
    pub may_write: bool,
    /// Whether its commands may write to the shared `.git` while no other member is writing.
    pub git_write: bool,
    /// Whether it works in a worktree of its own.
    pub isolated: bool,
    /// Where it works, relative to the root.
    pub cwd: Option<PathBuf>,
}

/// How far this machine can hold commands in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Protection {
    /// Commands are confined, and each is a transaction.
    Overlay,
    /// Commands are confined, but write in place. Those whose effects are discarded cannot write.
    Confined {
        /// Why there is no overlay.
        reason: String,
    },
    /// Commands can do all that the user can, and their effects cannot be discarded.
    None {
        /// Why there is no sandbox.
        reason: String,
    },
}

/// A worktree that was kept because it holds work that exists nowhere else.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Leftover {
    /// Whose it is.
    pub member: MemberName,
    /// Where it is.
    pub path: PathBuf,
    /// The files whose changes have not landed.
    pub unlanded: Vec<PathBuf>,
    /// The branches there that hold the member's own commits.
    pub branches: Vec<String>,
}

/// A team's hold on the user's files. Clones share it.
#[derive(Clone)]
pub struct Project;

impl Project {
    /// Opens the project at `root` for the team whose private folder is `state_dir`.
    pub fn open(root: &Path, state_dir: &Path, options: Options) -> Result<Self, Error> { todo!() }
    /// The root, with links resolved.
    pub fn root(&self) -> &Path { todo!() }
    /// How far commands are held in. The first call probes the machine.
    pub async fn protection(&self) -> Protection { todo!() }
    /// Opens `member`'s workspace, or reopens it after a crash.
    pub async fn workspace(&self, member: MemberName, access: Access, warden: Arc<dyn Warden>) -> Result<Arc<dyn Workspace>, Error> { todo!() }
    /// The tasks that have changes in the user's tree, with the files that each changed.
    pub async fn changes_by_task(&self) -> Result<BTreeMap<TaskId, Vec<PathBuf>>, Error> { todo!() }
    /// Commits `task`'s changes and no others. Returns the commit's id, or `None` if there are none.
    pub async fn commit(&self, task: &TaskId, message: &str) -> Result<Option<String>, Error> { todo!() }
    /// Saves a task's result at `path`, or under a numbered name if a file that is not an earlier
    /// output is there. Returns where, relative to the root.
    pub async fn save_output(&self, path: &Path, text: &str, task: &TaskId) -> Result<PathBuf, Error> { todo!() }
    /// Removes the worktrees that hold nothing of their own, and lists the others.
    pub async fn close(&self) -> Result<Vec<Leftover>, Error> { todo!() }
}

/// A search for files by name.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Glob {
    /// The glob, relative to `path`.
    pub pattern: String,
    /// The resolved folder to search, by default the member's `cwd`.
    pub path: Option<PathBuf>,
}

/// What a [`Grep`] reports.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GrepMode {
    /// The names of the files that match.
    #[default]
    FilesWithMatches,
    /// The lines that match.
    Content,
    /// How many lines match in each file.
    Count,
}

/// A search in files.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Grep {
    /// A regular expression, as ripgrep reads it.
    pub pattern: String,
    /// The resolved file or folder to search, by default the member's `cwd`.
    pub path: Option<PathBuf>,
    /// Only files that match one of these globs, separated by spaces or commas.
    pub glob: Option<String>,
    /// Only files of this ripgrep type, such as `rust`.
    pub file_type: Option<String>,
    /// What to report.
    pub mode: GrepMode,
    /// Whether case is ignored.
    pub ignore_case: bool,
    /// Whether to leave out line numbers.
    pub no_line_numbers: bool,
    /// Whether to show only the matching part of each line.
    pub only_matching: bool,
    /// Lines of context before each match.
    pub before: usize,
    /// Lines of context after each match.
    pub after: usize,
    /// How many lines of results to show: 250 by default, and as many as fit for 0.
    pub head_limit: Option<usize>,
    /// How many lines of results to skip.
    pub offset: usize,
    /// Whether a match may span lines, with `.` matching a line's end.
    pub multiline: bool,
}

/// What a team did to files, readable with or without its host. Its calls block.
/// Wherever a `task` is taken, `None` means the whole run.
pub struct History;

/// How much of one file changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FileSummary {
    /// The file: relative to the root, or absolute if it lies outside.
    pub path: PathBuf,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
    /// Who changed it.
    pub authors: Vec<MemberName>,
}

/// A version of a file that was not applied, or was displaced.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct RefusedVersion {
    /// What [`History::refused_content`] takes.
    pub number: i64,
    /// The file.
    pub path: PathBuf,
    /// Who wrote it, or `None` for somebody outside the team.
    pub author: Option<MemberName>,
    /// For which task.
    pub task: Option<TaskId>,
    /// Why it was refused.
    pub reason: String,
}

impl History {
    /// Opens the history in a team's private folder.
    pub fn open(state_dir: &Path) -> Result<Self, Error> { todo!() }
    /// The changes to the user's tree, as a unified diff.
    pub fn diff(&self, task: Option<&TaskId>) -> Result<String, Error> { todo!() }
    /// The same changes, counted by file.
    pub fn summary(&self, task: Option<&TaskId>) -> Result<Vec<FileSummary>, Error> { todo!() }
    /// The versions that were refused, oldest first.
    pub fn refused(&self, task: Option<&TaskId>) -> Result<Vec<RefusedVersion>, Error> { todo!() }
    /// The bytes of a refused version.
    pub fn refused_content(&self, number: i64) -> Result<Vec<u8>, Error> { todo!() }
    /// Takes the changes back, all or none, and names the files.
    pub fn undo(&self, task: Option<&TaskId>) -> Result<Vec<PathBuf>, Error> { todo!() }
}

/// A change to review.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// What it is, such as `uncommitted changes`.
    pub title: String,
    /// Its files, in git's order.
    pub files: Vec<FileDiff>,
}

/// One file of a [`Change`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDiff {
    /// The file, relative to the root.
    pub path: PathBuf,
    /// Its unified diff, with git's header.
    pub diff: String,
}

/// Finds what `kumi review [REV]` means, within `paths` if there are any. It blocks.
pub fn change_under_review(root: &Path, env: &Env, rev: Option<&str>, paths: &[PathBuf]) -> Result<Option<Change>, Error> { todo!() }

/// The top of the repository that holds `cwd`, or `cwd` itself outside one.
pub fn find_root(cwd: &Path) -> PathBuf { todo!() }

/// Whether `scope` covers a file under `root` that is not ignored. It blocks.
pub fn any_file_matches(root: &Path, scope: &Scope) -> bool { todo!() }
