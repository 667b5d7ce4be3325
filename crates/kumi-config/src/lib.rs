//! Reads Kumi's and Claude Code's configuration into values.
//!
//! Nothing here runs a program, prints, or looks at the process's environment.
//!
//! - [`Config::load`] gives what a run uses. What an untrusted project may not do is not in it.
//! - [`Inventory::take`] lists what the files say, trusted or not.
//! - [`TeamFile`] reads team files, and [`read_task_list`] Claude Code's saved tasks.
//! - [`SettingsFile`] and [`TrustStore`] change Kumi's own files.

mod agents;
mod claude_state;
mod config;
mod error;
mod fields;
mod hooks;
mod instructions;
mod inventory;
mod knowledge;
pub mod limits;
mod listing;
mod loader;
mod mcp;
mod nearby;
mod origin;
mod plugins;
mod problem;
mod secrets;
mod settings;
mod site;
mod skills;
mod sources;
mod syntax;
mod team;
mod tools;
mod trust;

pub use agents::{Agent, AgentError, Memory};
pub use config::{Config, McpServers};
pub use error::{FileError, Position};
pub use hooks::{Handler, Hook, HookEvent, Matcher};
pub use instructions::Instruction;
pub use inventory::{
    Inventory, ListedAgent, ListedFile, ListedHook, ListedPath, ListedRules, ListedServer,
};
pub use knowledge::Knowledge;
pub use mcp::{McpServer, McpTransport};
pub use nearby::Nearby;
pub use origin::{Origin, Plugin};
pub use problem::{Problem, Severity};
pub use secrets::without_secrets;
pub use settings::{Permissions, Rule, Settings, SettingsFile, TeammateMode};
pub use skills::{Fork, Invocation, Piece, Skill};
pub use sources::Sources;
pub use team::{
    ListedTeam, SavedTask, TeamError, TeamFile, TeamPlace, read_task_list, team_schema,
    team_to_yaml,
};
pub use tools::ToolAccess;
pub use trust::{Power, TrustStore, Withheld};

/// Reads a text file as people save it, within [`limits::FILE_BYTES`].
pub fn read_text(path: &std::path::Path) -> Result<String, FileError> {
    syntax::text::require(path)?.intact()
}

/// Reads a JSON file as people save it. One that is missing or empty is null.
pub fn read_json(path: &std::path::Path) -> Result<serde_json::Value, FileError> {
    syntax::json::read(path)
}
