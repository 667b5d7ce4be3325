//! The three wire formats: a request to bytes, and events to a reply. Nothing here does I/O.

mod chat;
mod draft;
mod messages;
mod responses;
#[cfg(test)]
mod tests;
mod turns;

use std::fmt::Display;

use kumi_core::Usage;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

pub(crate) use self::draft::Draft;
pub(crate) use self::turns::has_images;
use crate::bill::Delta;
use crate::reply::is_blank;
use crate::{Image, ModelInfo, Request, WireFormat};

/// A request, with what is known of the server that gets it.
pub(crate) struct Outgoing<'a> {
    pub(crate) model: &'a ModelInfo,
    /// The model's id on the wire.
    pub(crate) id: &'a str,
    pub(crate) request: &'a Request<'a>,
    /// Whether pictures may be sent.
    pub(crate) images: bool,
    /// Whether the server is OpenAI's own, and not one that imitates it.
    pub(crate) to_openai: bool,
}

/// Builds a reply from a stream's events, other than errors.
pub(crate) trait Assembler: Send {
    /// Takes an event, or says why the reply is void.
    fn push(&mut self, event: Value, show: &mut dyn FnMut(Delta<'_>))
    -> Result<Flow, &'static str>;

    /// Takes a `[DONE]` line.
    fn done(&mut self) -> Flow {
        Flow::More
    }

    /// The provider's counts so far.
    fn usage(&self) -> Usage;

    fn finish(self: Box<Self>) -> Draft;
}

/// How far a stream has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    /// If the stream ends here, it was cut.
    More,
    /// The reply is whole, but its usage may follow.
    Whole,
    Finished,
}

pub(crate) fn path(format: WireFormat) -> &'static str {
    match format {
        WireFormat::Messages => "messages",
        WireFormat::Responses => "responses",
        WireFormat::Chat => "chat/completions",
    }
}

pub(crate) fn encode(format: WireFormat, outgoing: &Outgoing<'_>) -> Vec<u8> {
    let turns = turns::of(outgoing, format);
    match format {
        WireFormat::Messages => serde_json::to_vec(&messages::Body::new(outgoing, &turns)),
        WireFormat::Responses => serde_json::to_vec(&responses::Body::new(outgoing, &turns)),
        WireFormat::Chat => serde_json::to_vec(&chat::Body::new(outgoing, &turns)),
    }
    .expect("a body is made of strings and JSON values")
}

pub(crate) fn assembler(format: WireFormat) -> Box<dyn Assembler> {
    match format {
        WireFormat::Messages => Box::<messages::Stream>::default(),
        WireFormat::Responses => Box::<responses::Stream>::default(),
        WireFormat::Chat => Box::<chat::Stream>::default(),
    }
}

impl Outgoing<'_> {
    fn shared(&self) -> impl Iterator<Item = &str> {
        self.request.shared.iter().map(AsRef::as_ref).filter(|text| !is_blank(text))
    }

    fn role(&self) -> Option<&str> {
        Some(self.request.role).filter(|role| !is_blank(role))
    }

    /// All system text as one, since many chat templates allow only one system message.
    fn system_text(&self) -> Option<String> {
        let segments: Vec<_> = self.shared().chain(self.role()).collect();
        (!segments.is_empty()).then(|| segments.join("\n\n"))
    }

    /// Routes requests with the same prefix to the same cache.
    fn cache_key(&self) -> String {
        format!("kumi-{}", &self.request.prefix_key(self.model).to_hex()[..32])
    }
}

/// Serialises as the string that it displays as, without building that string.
struct Displayed<T>(T);

impl<T: Display> Serialize for Displayed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

struct DataUrl<'a>(&'a Image);

impl Display for DataUrl<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "data:{};base64,{}", self.0.media_type, self.0.data)
    }
}

/// An entry of a list that mixes a provider's own blocks with ones that Kumi makes.
#[derive(Serialize)]
#[serde(untagged)]
enum Entry<'a, T> {
    Replayed(&'a Value),
    Made(T),
}

/// Appends `piece` to the string at `key`, which starts empty.
fn append(object: &mut Map<String, Value>, key: &str, piece: &str) {
    match object.get_mut(key) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(object.insert(key.to_owned(), piece.into())),
    }
}

/// Appends `item` to the array at `key`, which starts empty.
fn push_item(object: &mut Map<String, Value>, key: &str, item: Value) {
    match object.get_mut(key) {
        Some(Value::Array(items)) => items.push(item),
        _ => drop(object.insert(key.to_owned(), vec![item].into())),
    }
}

/// Takes the value at `key` out of an event; null if there is none.
fn take(event: &mut Value, key: &str) -> Value {
    event.get_mut(key).map(Value::take).unwrap_or_default()
}

/// OpenAI's counts, in which the prompt's total includes what the cache read and wrote.
fn openai_usage(prompt: &Value, details: &Value, output: &Value) -> Usage {
    let count = |value: &Value| value.as_u64().unwrap_or_default();
    let (read, written) = (count(&details["cached_tokens"]), count(&details["cache_write_tokens"]));
    Usage {
        input_tokens: count(prompt).saturating_sub(read).saturating_sub(written),
        cache_creation_input_tokens: written,
        cache_read_input_tokens: read,
        output_tokens: count(output),
    }
}
