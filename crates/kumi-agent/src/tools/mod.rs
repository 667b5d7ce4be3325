//! The tools that work on the world, as opposed to those that work on the team.

mod files;
mod mcp;
mod shell;
mod web;

pub use mcp::mcp_tools;
pub use shell::{describe_run, job_id};

use crate::Toolbox;

/// The tools without which a member is read-only.
pub const EDIT_TOOLS: [&str; 2] = ["Write", "Edit"];

/// All the built-in work tools.
pub fn work_tools() -> Toolbox {
    Toolbox::default()
        .with(files::Read)
        .with(files::Glob)
        .with(files::Grep)
        .with(files::Edit)
        .with(files::Write)
        .with(shell::Bash)
        .with(shell::TaskOutput)
        .with(web::WebFetch)
}
