//! Stories about teams, told through the real binary. Only the model is scripted.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod approvals;
mod built_in_teams;
mod claude_code;
mod claude_code_calls;
mod compaction;
mod crashes;
mod fleet;
mod kill_cycles;
mod mcp_joining;
mod mcp_leading;
mod mcp_real_clients;
mod outside_agents;
mod provider_faults;
mod reading_and_steering;
mod real_adapters;
mod report;
mod request_layout;
mod review;
mod review_choice;
mod run_output;
mod shared_tree;
mod spine;
mod support;
mod team_claims;
mod team_completing;
mod team_files;
mod team_lead;
mod team_mail;
mod team_stopping;
mod terminal;
mod work_tools;
mod worktrees;
