//! Decisions as a user's rules and a member's calls meet them.

mod commands;
mod evasion;
mod files;
mod member;
mod rules;
