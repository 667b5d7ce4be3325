//! The team tools as an MCP server, for members that are other vendors' agents.

mod server;
mod wait;

pub(crate) use server::Server;
