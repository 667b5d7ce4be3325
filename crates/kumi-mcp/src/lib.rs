//! A client for Model Context Protocol servers, with one connection to each for a whole team.
//!
//! A server starts when [`Servers::tools`] or [`Servers::call`] first needs it, so it delays only the
//! members that use it.

mod connection;
mod error;
mod output;
mod schema;
mod server;
mod servers;
mod tool;

pub use error::{CallError, Failure};
pub use output::{Image, Output};
pub use servers::{Listing, Options, Servers};
pub use tool::Tool;
