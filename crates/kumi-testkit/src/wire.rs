//! The three wire formats, and what their readers and writers share.

mod chat;
mod messages;
mod responses;

use axum::http::HeaderMap;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::answer::Answer;
use crate::failure::{Checked, Failure, invalid, require};
use crate::prompt::Ask;
use crate::{API_KEY, Request};

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wire {
    /// Anthropic Messages.
    Messages,
    /// OpenAI Responses.
    Responses,
    /// Chat Completions, as local servers speak it. A key is optional, but a wrong one is refused.
    Chat,
}

impl Wire {
    /// Every format, for tests that must pass on each.
    pub const ALL: [Self; 3] = [Self::Messages, Self::Responses, Self::Chat];

    /// The endpoint's path on the server.
    pub fn path(self) -> &'static str {
        match self {
            Self::Messages => "/v1/messages",
            Self::Responses => "/v1/responses",
            Self::Chat => "/v1/chat/completions",
        }
    }

    pub(crate) fn read(self, headers: &HeaderMap, body: &[u8]) -> Checked<Ask> {
        self.authenticate(headers)?;
        let is_json = header(headers, "content-type")
            .is_some_and(|kind| kind.starts_with("application/json"));
        require!(is_json, "content-type: must be application/json");
        match self {
            Self::Messages => messages::read(header(headers, "anthropic-version"), parse(body)?),
            Self::Responses => responses::read(parse(body)?),
            Self::Chat => chat::read(parse(body)?),
        }
    }

    fn authenticate(self, headers: &HeaderMap) -> Checked {
        let bearer =
            header(headers, "authorization").and_then(|value| value.strip_prefix("Bearer "));
        match bearer.or(header(headers, "x-api-key").filter(|_| self == Self::Messages)) {
            Some(API_KEY) => Ok(()),
            Some(_) => Err(Failure::Status(401, "invalid API key".into())),
            None if self == Self::Chat => Ok(()),
            None => Err(Failure::Status(401, "an API key is required".into())),
        }
    }

    /// The event that a model sends before it has anything to say.
    pub(crate) fn opening(self, request: &Request) -> Event {
        match self {
            Self::Messages => messages::opening(request),
            Self::Responses => responses::opening(request),
            Self::Chat => chat::opening(request),
        }
    }

    /// All events after the opening.
    pub(crate) fn events(self, answer: &Answer) -> Vec<Event> {
        match self {
            Self::Messages => messages::events(answer),
            Self::Responses => responses::events(answer),
            Self::Chat => chat::events(answer),
        }
    }

    /// The reply to a request that does not stream.
    pub(crate) fn whole(self, answer: &Answer) -> Value {
        match self {
            Self::Messages => messages::whole(answer),
            Self::Responses => responses::whole(answer),
            Self::Chat => chat::whole(answer),
        }
    }

    pub(crate) fn error_event(self, failure: &Failure) -> Event {
        match self {
            Self::Messages => Event::named(&failure.body(self)),
            Self::Responses => Event::named(&json!({
                "type": "error", "code": failure.openai_type_and_code().1, "message": failure.message(self),
                "param": null, "sequence_number": 0,
            })),
            Self::Chat => Event::data(failure.body(self)),
        }
    }
}

/// One server-sent event.
pub(crate) struct Event {
    pub(crate) text: String,
    /// Whether it carries a piece of a block's body.
    pub(crate) is_delta: bool,
}

impl Event {
    fn data(data: impl std::fmt::Display) -> Self {
        Self { text: format!("data: {data}\n\n"), is_delta: false }
    }

    fn named(data: &Value) -> Self {
        let name = data["type"].as_str().unwrap_or_default();
        Self { text: format!("event: {name}\ndata: {data}\n\n"), is_delta: false }
    }

    fn delta(self) -> Self {
        Self { is_delta: true, ..self }
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Checked<T> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(body))
        .map_err(|error| invalid(error.to_string()))
}

/// Content given as a list of blocks, or as a string that stands for one.
struct Blocks<T>(Vec<T>);

impl<T> Default for Blocks<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: DeserializeOwned + From<String>> Deserialize<'de> for Blocks<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(vec![text.into()])),
            list => serde_json::from_value(list).map(Self).map_err(D::Error::custom),
        }
    }
}

/// Refuses top-level fields that the service does not know.
fn check_extras(extras: &serde_json::Map<String, Value>, known: &[&str]) -> Checked {
    match extras.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => Err(invalid(format!("{key}: Extra inputs are not permitted"))),
        None => Ok(()),
    }
}

fn check_effort(effort: Option<&str>, known: &[&str]) -> Checked {
    require!(
        effort.is_none_or(|effort| known.contains(&effort)),
        "effort: must be one of {known:?}"
    );
    Ok(())
}

const OPENAI_EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

fn digest(attachment: &Value) -> blake3::Hash {
    blake3::hash(attachment.to_string().as_bytes())
}
