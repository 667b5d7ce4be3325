//! Decides what a member may do. Values go in and a [`Decision`] comes out; there is no I/O.
//!
//! The team shares a [`Policy`]. Each tool call is put to it as an [`Action`], together with the
//! [`Standing`] of the member that makes it.

mod action;
mod commands;
mod decision;
mod files;
mod path_pattern;
mod places;
mod policy;
mod rule;
mod shell;
mod wildcard;

pub use action::{Action, Command, Effect, Standing, Target};
pub use decision::Decision;
pub use files::Hidden;
pub use places::Places;
pub use policy::{Policy, Rules};
pub use rule::{Rule, RuleError, split_rules};
