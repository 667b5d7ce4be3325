//! Anthropic Messages.

mod body;
mod stream;

pub(super) use body::Body;
pub(super) use stream::Stream;
