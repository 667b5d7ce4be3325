//! Runs the commands of Kumi's members, confined and bounded.
//!
//! [`Command`] runs a program of the user's own, such as a hook or an MCP server, unconfined. [`Sandbox::probe`]
//! finds out what this machine can confine, and [`Sandbox::shell`] gives a member its [`Shell`]. Either way the
//! processes end on a timeout, when their handle or future is dropped, and when the host dies.

mod api;
mod confinement;

pub use api::*;
pub use confinement::{Access, Confinement};
