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
mod built_in_teams;
mod report;
mod review;
mod team_files;
mod claude_code;
mod approvals;
mod compaction;
mod crashes;
mod kill_cycles;
mod provider_faults;
mod shared_tree;
mod worktrees;
mod claude_code_calls;
mod reading_and_steering;
mod request_layout;
mod review_choice;
mod run_output;
mod team_claims;
mod team_completing;
mod team_lead;
mod team_mail;
mod team_stopping;
mod work_tools;
