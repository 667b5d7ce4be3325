//! Stories about teams, told through the real binary. Only the model is scripted.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod mcp_joining;
mod mcp_leading;
mod mcp_real_clients;
mod outside_agents;
mod real_adapters;
mod spine;
mod support;
mod terminal;
