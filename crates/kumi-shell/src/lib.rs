//! Runs the commands of Kumi's members, confined and bounded.
//!
//! [`Command`] runs a program of the user's own, such as a hook or an MCP server, unconfined. [`Sandbox::probe`]
//! finds out what this machine can confine, and [`Sandbox::shell`] gives a member its [`Shell`]. Either way the
//! processes end on a timeout, when their handle or future is dropped, and when the host dies.
//!
//! A [`Confinement`] is resolved into a plan, with one rule for each path that matters. Bubblewrap turns the plan into
//! mounts, and Seatbelt into a profile.

mod bubblewrap;
mod caches;
mod changes;
mod command;
mod confinement;
mod env;
mod error;
mod inherited;
mod job;
mod network;
mod output;
mod plan;
mod process;
mod running;
mod sandbox;
mod scratch;
mod seatbelt;
mod shell;
mod sockets;
mod tmp;
mod tripwire;

pub use changes::{Change, ChangeKind, Changes};
pub use command::{Command, Piped};
pub use confinement::{Access, Confinement};
pub use env::Env;
pub use error::Error;
pub use job::Job;
pub use output::Output;
pub use process::{Exit, Process};
pub use running::{Finished, Limits};
pub use sandbox::{Level, Sandbox};
pub use shell::{Outcome, Shell};
