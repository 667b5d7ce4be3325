//! The host of a Kumi team.
//!
//! `kumi-core` decides, and this crate acts. A [`Host`] holds every member as an async task, runs
//! what the team's events call for (gates, hooks, timers), and serves the control socket. To follow
//! a run, start at `host`, which sets up a `crew` and hands it to `dispatch`.

mod commands;
mod control;
mod crew;
mod dispatch;
mod draft;
mod driver;
mod error;
mod formation;
mod gates;
mod host;
mod mcp;
mod member;
mod options;
mod outfit;
mod outside;
mod recruiting;
mod remote;
mod resuming;
mod saved_list;
mod scribe;
mod session;
mod setup;
#[cfg(test)]
mod simulation;
mod team_tools;

pub use crew::Stay;
pub use dispatch::Cause;
pub use draft::{Preview, preview};
pub use error::Error;
pub use host::{Ending, Host};
pub use mcp::{Following, Lead};
pub use options::{Launch, Machine, Options};

/// The team files that are part of Kumi, by name. They are ordinary ones, with no help from Rust.
pub const BUILT_IN_TEAMS: &[(&str, &str)] = &[
    ("review", include_str!("../teams/review.yaml")),
    ("build", include_str!("../teams/build.yaml")),
    ("hunt", include_str!("../teams/hunt.yaml")),
    ("debate", include_str!("../teams/debate.yaml")),
];
