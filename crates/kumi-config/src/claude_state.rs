//! The little that Kumi takes from Claude Code's `.claude.json`: trust and MCP servers.
//!
//! The file also holds a login and megabytes of history. The parser skips those without keeping them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::syntax::json::{self, Object};
use crate::syntax::text;
use crate::{FileError, limits};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ClaudeState {
    pub(crate) mcp_servers: Object,
    pub(crate) projects: HashMap<PathBuf, ProjectState>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ProjectState {
    pub(crate) has_trust_dialog_accepted: bool,
    pub(crate) mcp_servers: Object,
    pub(crate) enabled_mcpjson_servers: Vec<String>,
    pub(crate) disabled_mcpjson_servers: Vec<String>,
    pub(crate) disabled_mcp_servers: Vec<String>,
}

impl ClaudeState {
    pub(crate) fn read(path: &Path) -> Result<Self, FileError> {
        match text::read_up_to(path, limits::CLAUDE_STATE_BYTES)? {
            Some(text) => json::parse(path, &text.text),
            None => Ok(Self::default()),
        }
    }
}
