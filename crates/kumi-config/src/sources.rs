//! Where configuration is looked for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// All that loading depends on besides the files themselves. Folders are absolute.
#[derive(Clone, Default)]
pub struct Sources {
    /// The folder that Kumi was started in.
    pub cwd: PathBuf,
    /// The root of the repository that holds `cwd`, or else `cwd`.
    pub project_root: PathBuf,
    /// The user's home folder.
    pub home: PathBuf,
    /// Kumi's own folder of user configuration.
    pub user_dir: PathBuf,
    /// The folder of an administrator's settings, such as `/etc/claude-code`.
    pub managed_dir: Option<PathBuf>,
    /// The process's environment.
    pub env: HashMap<String, String>,
    /// `--settings`: a file, or JSON.
    pub settings: Option<String>,
    /// `--mcp-config`: files, or JSON.
    pub mcp_config: Vec<String>,
    /// `--add-dir`.
    pub add_dirs: Vec<PathBuf>,
    /// `--bare`: read nothing from the project.
    pub bare: bool,
    /// `--trust`: trust the project for this run.
    pub trust: bool,
}

impl Sources {
    /// Claude Code's folder of user configuration: `CLAUDE_CONFIG_DIR`, or `~/.claude`.
    pub fn claude_dir(&self) -> PathBuf {
        self.moved_claude_dir().unwrap_or_else(|| self.home.join(".claude"))
    }

    pub(crate) fn claude_state_file(&self) -> PathBuf {
        self.moved_claude_dir().as_ref().unwrap_or(&self.home).join(".claude.json")
    }

    fn moved_claude_dir(&self) -> Option<PathBuf> {
        let dir = self.env.get("CLAUDE_CONFIG_DIR").filter(|dir| !dir.is_empty())?;
        Some(self.resolve(&self.cwd, dir))
    }

    /// A path as a user writes it: absolute, under `~`, or relative to `base`.
    pub(crate) fn resolve(&self, base: &Path, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        let joined = path.strip_prefix("~").map_or_else(|_| base.join(path), |p| self.home.join(p));
        joined.components().collect()
    }
}

/// `path` without links, or as it is if it does not exist.
pub(crate) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
