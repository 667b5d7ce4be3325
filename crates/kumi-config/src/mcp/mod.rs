//! MCP servers as values, with their variables expanded.

pub(crate) mod read;
pub(crate) mod select;

use std::fmt;
use std::time::Duration;

use indexmap::IndexMap;

use crate::Origin;

/// A server that the user has approved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct McpServer {
    /// The `SERVER` of `mcp__SERVER__TOOL`, as written; a plugin's is `plugin_PLUGIN_NAME`.
    pub name: String,
    /// How to reach it.
    pub transport: McpTransport,
    /// How long one tool call may take, if it says.
    pub timeout: Option<Duration>,
    /// The file, and perhaps the plugin, that declares it.
    pub origin: Origin,
}

/// How to reach an MCP server. Any field may hold a key, so `Debug` shows none of them.
#[derive(Clone, PartialEq, Eq)]
pub enum McpTransport {
    /// A child process.
    Stdio {
        /// The program.
        command: String,
        /// Its arguments.
        args: Vec<String>,
        /// Variables to add to its environment, `CLAUDE_PROJECT_DIR` among them.
        env: IndexMap<String, String>,
    },
    /// Streamable HTTP.
    Http {
        /// The endpoint.
        url: String,
        /// Sent with every request.
        headers: IndexMap<String, String>,
    },
}

impl fmt::Debug for McpTransport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Stdio { .. } => "Stdio",
            Self::Http { .. } => "Http",
        };
        f.debug_struct(name).finish_non_exhaustive()
    }
}
