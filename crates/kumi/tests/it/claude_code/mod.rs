//! An existing Claude Code set-up works unchanged, for every member.

mod approvals;
mod delegation;
mod hook_events;
mod instructions;
mod mcp;
mod permissions;
mod phased_review;
mod roles;
mod settings;
mod skills;
mod team_hooks;
mod user;
mod web_server;
