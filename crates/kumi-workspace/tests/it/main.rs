//! Members at work on real files, with real git and bubblewrap.
#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod commands;
mod files;
mod history;
mod overhead;
mod races;
mod replicas;
mod review;
mod search;
mod team;
mod worktrees;
