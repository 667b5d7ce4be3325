//! Reads Kumi's and Claude Code's configuration into values.

mod hooks;
mod mcp;
mod origin;
mod tools;

pub use hooks::{Handler, Hook, HookEvent, Matcher};
pub use mcp::{McpServer, McpTransport};
pub use origin::{Origin, Plugin};
