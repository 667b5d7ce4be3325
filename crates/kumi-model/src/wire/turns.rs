//! A conversation as turns that any server takes: merged, never empty, and translated where needed.

use std::borrow::Cow;

use serde_json::Value;

use super::Outgoing;
use crate::reply::{is_blank, parse_input};
use crate::{Content, Image, Message, Part, Reply, WireFormat};

// Servers reject empty messages and blocks, so these stand in.
const NO_REPLY: &str = "(no reply)";
const NO_OUTPUT: &str = "(no output)";
const NO_MESSAGE: &str = "(empty message)";
const NO_IMAGE: &str = "(an image, left out because this model takes none)";

/// The longest id that every format takes.
const LONGEST_ID: usize = 40;
const LONGEST_NAME: usize = 64;

pub(super) enum Turn<'a> {
    User {
        results: Vec<ToolResult<'a>>,
        rest: Vec<Piece<'a>>,
    },
    /// A reply of this very model.
    Native(&'a [Value]),
    /// Any other reply, without its thinking.
    Translated {
        text: Option<String>,
        calls: Vec<Call<'a>>,
    },
}

pub(super) struct ToolResult<'a> {
    pub(super) id: Cow<'a, str>,
    /// Never empty.
    pub(super) content: Vec<Piece<'a>>,
    pub(super) is_error: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    Image(&'a Image),
}

pub(super) struct Call<'a> {
    pub(super) id: Cow<'a, str>,
    pub(super) name: Cow<'a, str>,
    /// An object.
    pub(super) input: Cow<'a, Value>,
}

pub(super) fn of<'a>(outgoing: &Outgoing<'a>, format: WireFormat) -> Vec<Turn<'a>> {
    let both_user =
        |a: &Message, b: &Message| matches!((a, b), (Message::User(_), Message::User(_)));
    let mut turns = Vec::new();
    for run in outgoing.request.messages.chunk_by(both_user) {
        turns.push(match run {
            [Message::Assistant(reply)]
                if reply.is_native(format, outgoing.model) && !reply.blocks.is_empty() =>
            {
                Turn::Native(&reply.blocks)
            }
            [Message::Assistant(reply)] => translate(reply),
            _ => merge(run, matches!(turns.last(), Some(Turn::Translated { .. })), outgoing.images),
        });
    }
    turns
}

pub(crate) fn has_images(messages: &[Message]) -> bool {
    parts(messages).any(|part| match part {
        Part::Text(_) => false,
        Part::Image(_) => true,
        Part::ToolResult { content, .. } => {
            content.iter().any(|it| matches!(it, Content::Image(_)))
        }
    })
}

fn parts(messages: &[Message]) -> impl Iterator<Item = &Part> {
    messages.iter().flat_map(|message| match message {
        Message::User(parts) => parts.as_slice(),
        Message::Assistant(_) => &[],
    })
}

fn merge(run: &[Message], ids_translated: bool, images: bool) -> Turn<'_> {
    let of_text = |text| Some(Piece::Text(text)).filter(|_| !is_blank(text));
    let of_image = |image| Some(if images { Piece::Image(image) } else { Piece::Text(NO_IMAGE) });
    let (mut results, mut rest) = (Vec::new(), Vec::new());
    for part in parts(run) {
        match part {
            Part::Text(text) => rest.extend(of_text(text.as_str())),
            Part::Image(image) => rest.extend(of_image(image)),
            Part::ToolResult { id, content, is_error } => {
                let content = content.iter().filter_map(|content| match content {
                    Content::Text(text) => of_text(text.as_str()),
                    Content::Image(image) => of_image(image),
                });
                let mut content: Vec<_> = content.collect();
                if content.is_empty() {
                    content.push(Piece::Text(NO_OUTPUT));
                }
                let id = if ids_translated { portable(id, LONGEST_ID) } else { id.into() };
                results.push(ToolResult { id, content, is_error: *is_error });
            }
        }
    }
    if results.is_empty() && rest.is_empty() {
        rest.push(Piece::Text(NO_MESSAGE));
    }
    Turn::User { results, rest }
}

fn translate(reply: &Reply) -> Turn<'_> {
    let calls = reply.call_refs().into_iter().map(|call| Call {
        id: portable(call.id, LONGEST_ID),
        name: portable(call.name, LONGEST_NAME),
        input: match call.input {
            Value::Object(_) => Cow::Borrowed(call.input),
            text => Cow::Owned(parse_input(text).unwrap_or_else(|_| serde_json::json!({}))),
        },
    });
    let calls: Vec<_> = calls.collect();
    let text = Some(reply.text()).filter(|text| !text.is_empty());
    Turn::Translated { text: text.or_else(|| calls.is_empty().then(|| NO_REPLY.to_owned())), calls }
}

/// `name` if every format takes it, or else a stand-in that is the same each time.
fn portable(name: &str, longest: usize) -> Cow<'_, str> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if plain && (1..=longest).contains(&name.len()) {
        return name.into();
    }
    format!("call_{}", &blake3::hash(name.as_bytes()).to_hex()[..24]).into()
}

impl<'a> Piece<'a> {
    pub(super) fn is_image(&self) -> bool {
        matches!(self, Self::Image(_))
    }

    /// The text of `pieces` as one, which is the only form that every server takes.
    pub(super) fn join(pieces: &[Self]) -> Cow<'a, str> {
        let texts = pieces.iter().map(|piece| match piece {
            Self::Text(text) => *text,
            Self::Image(_) => "(an image, which follows in the next message)",
        });
        match pieces {
            [Self::Text(text)] => Cow::Borrowed(text),
            _ => texts.collect::<Vec<_>>().join("\n\n").into(),
        }
    }
}
