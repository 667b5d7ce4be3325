//! The folders that matter to a decision, and which of their files are protected.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

/// The folders that matter to a decision. Each is absolute and has no symlink in it.
#[derive(Debug, Clone)]
pub struct Places {
    /// The user's home folder.
    pub home: PathBuf,
    /// The project's root, which is the first working directory.
    pub project: PathBuf,
    /// The other working directories.
    pub directories: Vec<PathBuf>,
    /// The user's Claude Code folder, usually `~/.claude`.
    pub claude_config: PathBuf,
    /// The user's Kumi configuration folder.
    pub kumi_config: PathBuf,
    /// Kumi's state folder.
    pub state: PathBuf,
}

/// Folders of the user's Claude Code folder that every member may read.
const SHARED: &[&str] = &["agents", "skills", "commands", "rules", "knowledge", "plugins"];

/// Folders that hold both configuration and ordinary files.
const MIXED: &[&str] = &[".claude", ".kumi"];

/// The configuration in a [`MIXED`] folder.
const CONFIGURATION: &[&str] = &[
    "settings.json",
    "settings.local.json",
    "CLAUDE.md",
    "agents",
    "commands",
    "hooks",
    "plugins",
    "rules",
    "skills",
    "teams",
];

/// The parts of `.git` that make git run programs.
const GIT_CONFIGURATION: &[&str] = &["config", "config.worktree", "hooks"];

/// Files and folders whose contents other programs run or trust.
const PROTECTED: &[&str] = &[
    ".bash_login",
    ".bash_logout",
    ".bash_profile",
    ".bashrc",
    ".cargo",
    ".claude.json",
    ".devcontainer",
    ".envrc",
    ".gitconfig",
    ".gitmodules",
    ".husky",
    ".idea",
    ".mcp.json",
    ".npmrc",
    ".profile",
    ".vscode",
    ".zlogin",
    ".zprofile",
    ".zshenv",
    ".zshrc",
];

/// What changes a file. Commands must be able to run git, so less of `.git` is kept from them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Writer {
    Tool,
    Command,
}

impl Places {
    /// Where a path in a member's worktree would lie in the project.
    pub(crate) fn in_project(&self, path: &Path, root: &Path) -> PathBuf {
        path.strip_prefix(root).map_or_else(|_| path.to_owned(), |rest| self.project.join(rest))
    }

    pub(crate) fn is_state(&self, path: &Path, root: &Path) -> bool {
        let own_worktree = root.starts_with(&self.state) && path.starts_with(root);
        path.starts_with(&self.state) && !own_worktree
    }

    pub(crate) fn is_shared(&self, path: &Path) -> bool {
        path.strip_prefix(&self.claude_config)
            .is_ok_and(|rest| rest.iter().next().is_some_and(|folder| is_one_of(folder, SHARED)))
    }

    pub(crate) fn is_protected(&self, path: &Path, root: &Path, writer: Writer) -> bool {
        let configures_claude = path
            .strip_prefix(&self.claude_config)
            .is_ok_and(|rest| rest.iter().next().is_none_or(|name| is_one_of(name, CONFIGURATION)));
        if configures_claude
            || (path.starts_with(&self.kumi_config) && !root.starts_with(&self.kumi_config))
        {
            return true;
        }
        // A project may itself lie below a protected name, as in `.claude/worktrees`.
        let names: Vec<&OsStr> = path.strip_prefix(root).unwrap_or(path).iter().collect();
        names.iter().enumerate().any(|(index, name)| {
            let leads_to = |list| names.get(index + 1).is_none_or(|next| is_one_of(next, list));
            is_one_of(name, PROTECTED)
                || (is_one_of(name, MIXED) && leads_to(CONFIGURATION))
                || (is_one_of(name, &[".git"])
                    && (writer == Writer::Tool || leads_to(GIT_CONFIGURATION)))
        })
    }
}

/// Case is ignored because some file systems ignore it.
fn is_one_of(name: &OsStr, list: &[&str]) -> bool {
    list.iter().any(|entry| name.eq_ignore_ascii_case(entry))
}

/// Removes `.` and `..` from an absolute path without looking at the disk.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}
