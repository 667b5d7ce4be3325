//! Chat Completions.

mod read;
mod write;

pub(super) use read::read;
pub(super) use write::{events, opening, whole};
