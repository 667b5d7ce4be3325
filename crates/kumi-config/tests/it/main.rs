//! Loads set-ups that the tests write to disk.

mod agents;
mod editing;
mod fixture;
mod hooks;
mod input;
mod instructions;
mod mcp;
mod plugins;
mod settings;
mod skills;
mod teams;
mod trust;
