//! The durable record of a Kumi team: its events and conversations, in SQLite.
//!
//! The journal is the truth. A [`Journal`] is the one way to change a running team: a transaction
//! steps the [`kumi_core::Team`] and appends to conversations, and both reach the disk together.
//! A [`Store`] is the file, which anybody may read, whether or not a host is writing to it.

mod entry;
mod journal;
mod store;

pub use entry::{Commit, Entry, Line, Live, Prefix, ToolOutput, Update};
pub use journal::{Clock, Journal, Transaction, unblock};
pub use store::{Error, Store};
