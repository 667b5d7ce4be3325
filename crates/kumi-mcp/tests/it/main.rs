//! The client against `mcp-server-everything`, which must be on `PATH`, and against awkward servers.

mod awkward;
mod everything;
mod lifetime;
mod revisions;
mod team;
