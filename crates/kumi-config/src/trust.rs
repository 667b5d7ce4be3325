//! Which projects the user trusts, and what is held back from the others.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use strum::Display;

use crate::FileError;
use crate::sources::real;
use crate::syntax::{json, text};

/// Kumi's record of the user's decisions. A refusal here outranks trust given in Claude Code.
#[derive(Debug, Clone)]
pub struct TrustStore {
    path: PathBuf,
}

pub(crate) type Decisions = BTreeMap<PathBuf, bool>;

impl TrustStore {
    /// The store in Kumi's folder of user configuration.
    pub fn new(user_dir: &Path) -> Self {
        Self { path: user_dir.join("trust.json") }
    }

    /// Trusts the project at `root` from now on.
    pub fn grant(&self, root: &Path) -> Result<(), FileError> {
        self.record(root, true)
    }

    /// Stops trusting the project at `root`.
    pub fn revoke(&self, root: &Path) -> Result<(), FileError> {
        self.record(root, false)
    }

    /// Every project that the user has decided on, and whether it is trusted.
    pub fn decisions(&self) -> Result<BTreeMap<PathBuf, bool>, FileError> {
        json::read(&self.path)
    }

    fn record(&self, root: &Path, trusted: bool) -> Result<(), FileError> {
        text::update(&self.path, |text| {
            let mut decisions: Decisions = json::parse(&self.path, text)?;
            decisions.insert(real(root), trusted);
            let text = serde_json::to_string_pretty(&decisions);
            Ok(text.map_err(|error| FileError::new(root, error.to_string()))? + "\n")
        })
    }
}

/// A power that a project has only once it is trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[allow(missing_docs, reason = "each is described by its text")]
pub enum Power {
    #[strum(to_string = "hooks")]
    Hooks,
    #[strum(to_string = "environment variables")]
    Env,
    #[strum(to_string = "MCP servers")]
    McpServers,
    #[strum(to_string = "allowed tools")]
    AllowRules,
    #[strum(to_string = "additional directories")]
    Directories,
    #[strum(to_string = "a looser permission mode")]
    PermissionMode,
    #[strum(to_string = "a memory")]
    Memory,
    #[strum(to_string = "model providers")]
    Providers,
    #[strum(to_string = "a higher limit")]
    Limits,
    #[strum(to_string = "changes to your plugins, hooks, servers or instructions")]
    Switches,
    #[strum(to_string = "shell commands")]
    Commands,
    #[strum(to_string = "files outside the project")]
    OutsideFiles,
}

/// Something that an untrusted project asked for and did not get.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Withheld {
    /// The file that asked.
    pub path: PathBuf,
    /// What it asked for.
    pub power: Power,
}

impl Withheld {
    /// Whether the project would behave so differently without it that a headless run must stop.
    pub fn stops_headless_run(&self) -> bool {
        matches!(self.power, Power::Hooks | Power::Env | Power::McpServers)
    }
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", text::printable(&self.path.to_string_lossy()), self.power)
    }
}
