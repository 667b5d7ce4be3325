//! What a member wants to do, and where it stands.

use std::path::{Path, PathBuf};

use kumi_core::PermissionMode;
use serde_json::Value;
use url::Url;

/// One tool call.
#[derive(Clone, Copy)]
pub struct Action<'a> {
    /// The tool's name, as the model calls it.
    pub tool: &'a str,
    /// The call's input, for `Tool(param:value)` rules.
    pub input: &'a Value,
    /// What the call does.
    pub effect: Effect<'a>,
}

/// What a tool call does.
#[derive(Clone, Copy)]
pub enum Effect<'a> {
    /// Reads a file, or searches a folder.
    Read(Target<'a>),
    /// Creates or changes a file.
    Edit(Target<'a>),
    /// Runs a shell command.
    Run(Command<'a>),
    /// Fetches a URL.
    Fetch(&'a Url),
    /// Calls the MCP tool that the action names.
    Mcp,
    /// Starts an agent of this type.
    Agent(&'a str),
    /// Loads a skill.
    Skill {
        /// The skill's name.
        name: &'a str,
        /// Its arguments; may be empty.
        args: &'a str,
    },
    /// Touches only the team's own state, so it is allowed unless a rule says otherwise.
    Other,
}

/// A file, by both of its absolute paths.
#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    /// As the model wrote it, joined to the member's folder. It may hold `..`.
    pub written: &'a Path,
    /// With every symlink followed, a dangling one too.
    pub resolved: &'a Path,
}

impl<'a> Target<'a> {
    /// A path that is known to have no symlink in it.
    pub fn plain(path: &'a Path) -> Self {
        Self { written: path, resolved: path }
    }
}

/// A shell command.
#[derive(Clone, Copy)]
pub struct Command<'a> {
    /// The text that Bash will be given.
    pub text: &'a str,
    /// The absolute folder that it starts in.
    pub cwd: &'a Path,
    /// Whether it asks for the network.
    pub network: bool,
    /// Follows the symlinks in an absolute path, which may hold `..` and need not exist.
    pub resolve: &'a (dyn Fn(&Path) -> PathBuf + Sync),
}

/// What is particular to the member that acts.
#[derive(Debug, Clone, Copy)]
pub struct Standing<'a> {
    /// Its permission mode.
    pub mode: PermissionMode,
    /// The root of its tree, without symlinks: the project's root, or its own worktree.
    pub root: &'a Path,
    /// Whether it lacks edit tools or an approved plan. Plan mode implies this.
    pub read_only: bool,
    /// Whether a sandbox confines its commands.
    pub confined: bool,
}

impl Standing<'_> {
    pub(crate) fn is_read_only(&self) -> bool {
        self.read_only || self.mode == PermissionMode::Plan
    }

    pub(crate) fn bypasses(&self) -> bool {
        self.mode == PermissionMode::BypassPermissions
    }

    pub(crate) fn accepts_edits(&self) -> bool {
        self.mode == PermissionMode::AcceptEdits
    }
}
