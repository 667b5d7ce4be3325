//! The team tools as an MCP server, for members that are other vendors' agents.
//!
//! An agent that connects by itself is a client. It has no driver: a call starts its turn, and
//! `Wait` ends it. It becomes a member at its first call, since most agents start their servers
//! long before they have a use for them.

mod clients;
mod joining;
mod leading;
mod receipts;
mod server;
mod wait;

pub(crate) use joining::serve_joiner;
pub use leading::{Following, Lead};
pub(crate) use server::Server;
