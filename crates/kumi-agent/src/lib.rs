//! One Kumi member's loop, conversation and work tools.
//!
//! An [`Agent`] asks its model, runs the calls in the reply, and asks again until the turn ends.
//! Everything that it says and hears goes through the journal, so it can be dropped at any await
//! and rebuilt where it stood. Lead, teammate and subagent are the same type with other values.

mod agent;
mod authority;
mod batch;
mod checkpoint;
mod commons;
mod compaction;
mod conversation;
mod judge;
mod mirror;
mod outsider;
pub mod prompts;
mod recollection;
mod repeats;
mod request;
mod schema;
mod seat;
mod skills;
mod tool;
mod tools;

pub use agent::{Agent, Failure, Outfit, TurnEnd};
pub use authority::Authority;
pub use commons::{Commons, Models, Session, Site};
pub use judge::ModelJudge;
pub use mirror::{Mirror, write_json};
pub use outsider::Outsider;
pub use schema::{definition, schema_for};
pub use seat::Seat;
pub use tool::{Call, Completion, Conduct, Intent, Permit, Tool, ToolError, Toolbox, Typed};
pub use tools::{EDIT_TOOLS, describe_run, job_id, mcp_tools, work_tools};
