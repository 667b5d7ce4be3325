//! Chat Completions, as OpenAI defines it and as other servers bend it.

mod body;
mod stream;

pub(super) use body::Body;
pub(super) use stream::Stream;
