//! A request as tests see it, whatever its wire format.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::http::HeaderMap;
use bytes::Bytes;
use parking_lot::{Condvar, Mutex};
use serde_json::Value;
use tokio::sync::watch;

use crate::cache::Quote;
use crate::limits::PATIENCE;
use crate::prompt::{Ask, Content, Prompt, Role, text_of};
use crate::{Response, ToolResult, Usage, Wire};

/// How much of a request's news a transcript shows.
const EXCERPT_BYTES: usize = 600;

/// A request that the server accepted. Clones are cheap and see its later progress.
#[derive(Clone)]
pub struct Request(Arc<Record>);

/// A request as it came off the wire.
pub(crate) struct Arrival {
    pub(crate) wire: Wire,
    pub(crate) at: Instant,
    pub(crate) headers: HeaderMap,
    pub(crate) raw: Bytes,
}

struct Record {
    number: usize,
    who: String,
    arrival: Arrival,
    ask: Ask,
    quote: Quote,
    body: OnceLock<Value>,
    cue: watch::Sender<Cue>,
    progress: Mutex<Progress>,
    ended: Condvar,
}

/// What the script has told the server to do with a request so far.
#[derive(Clone)]
pub(crate) enum Cue {
    Hold,
    Begin,
    Reply(Response),
}

#[derive(Default)]
struct Progress {
    billed: Usage,
    answered: Option<Instant>,
    ending: Option<Ending>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Sent,
    HungUp,
}

impl Request {
    pub(crate) fn new(number: usize, arrival: Arrival, ask: Ask, quote: Quote) -> Self {
        Self(Arc::new(Record {
            number,
            who: sender(&ask.prompt).unwrap_or_default(),
            arrival,
            ask,
            quote,
            body: OnceLock::new(),
            cue: watch::Sender::new(Cue::Hold),
            progress: Mutex::default(),
            ended: Condvar::new(),
        }))
    }

    /// The member that sent it: from ``Your name is `NAME`.`` in the system text, else from that sentence or
    /// `@@NAME@@` in the first user turn, else empty.
    pub fn who(&self) -> &str {
        &self.0.who
    }

    /// Its place among all accepted requests, from 0.
    pub fn number(&self) -> usize {
        self.0.number
    }

    /// Its wire format.
    pub fn wire(&self) -> Wire {
        self.0.arrival.wire
    }

    /// The model that it names.
    pub fn model(&self) -> &str {
        &self.ask().model
    }

    /// The reasoning effort that it asks for.
    pub fn effort(&self) -> Option<&str> {
        self.ask().effort.as_deref()
    }

    /// Its limit on output tokens.
    pub fn max_tokens(&self) -> Option<u64> {
        self.ask().max_tokens
    }

    /// When its last byte arrived.
    pub fn arrived(&self) -> Instant {
        self.0.arrival.at
    }

    /// When the server started to send the reply's content.
    pub fn answered(&self) -> Option<Instant> {
        self.0.progress.lock().answered
    }

    /// Its body, byte for byte.
    pub fn raw(&self) -> &[u8] {
        &self.0.arrival.raw
    }

    /// The length of its body in bytes.
    pub fn size(&self) -> usize {
        self.raw().len()
    }

    /// Its body as JSON.
    pub fn body(&self) -> &Value {
        self.0.body.get_or_init(|| {
            serde_json::from_slice(self.raw()).expect("an accepted request is JSON")
        })
    }

    /// The value of one of its headers.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.arrival.headers.get(name)?.to_str().ok()
    }

    /// All system text ahead of the conversation.
    pub fn system(&self) -> String {
        self.ask().prompt.turns(Role::Preamble).map(text_of).collect()
    }

    /// The names of its tools, in order.
    pub fn tools(&self) -> Vec<&str> {
        let names = self.ask().prompt.parts.iter().filter_map(|part| match &part.content {
            Content::Tool { name, .. } => Some(name.as_str()),
            _ => None,
        });
        names.collect()
    }

    /// All input since the last assistant turn, tool results included.
    pub fn news(&self) -> String {
        text_of(self.ask().prompt.news())
    }

    /// The tool results since the last assistant turn, in order.
    pub fn results(&self) -> Vec<&ToolResult> {
        let results = self.ask().prompt.news().iter().filter_map(|part| match &part.content {
            Content::Result(result, _) => Some(result),
            _ => None,
        });
        results.collect()
    }

    /// How many images came since the last assistant turn, in tool results or beside them.
    pub fn images(&self) -> usize {
        let counts = self.ask().prompt.news().iter().map(|part| match &part.content {
            Content::Attachment(_) => 1,
            Content::Result(_, attachments) => attachments.len(),
            _ => 0,
        });
        counts.sum()
    }

    /// The system text and the whole conversation, with the arguments and results of calls.
    pub fn text(&self) -> String {
        text_of(&self.ask().prompt.parts)
    }

    /// How many assistant turns the conversation has had: 0 in a member's first request.
    pub fn turns(&self) -> usize {
        self.ask().prompt.turns(Role::Assistant).count()
    }

    /// What it has been billed: its prompt once the response began, and the output once that was sent.
    pub fn usage(&self) -> Usage {
        self.0.progress.lock().billed
    }

    /// Whether the client has closed the connection before the response's end.
    pub fn hung_up(&self) -> bool {
        self.0.progress.lock().ending == Some(Ending::HungUp)
    }

    /// Blocks until the client hangs up, and panics if it does not.
    #[track_caller]
    pub fn wait_for_hang_up(&self) {
        self.0.ended.wait_while_for(
            &mut self.0.progress.lock(),
            |progress| progress.ending.is_none(),
            PATIENCE,
        );
        assert!(self.hung_up(), "the client did not hang up on {self:?}");
    }

    pub(crate) fn ask(&self) -> &Ask {
        &self.0.ask
    }

    pub(crate) fn quote(&self) -> &Quote {
        &self.0.quote
    }

    pub(crate) fn cues(&self) -> watch::Receiver<Cue> {
        self.0.cue.subscribe()
    }

    /// Cues only move forward: the first reply stands.
    pub(crate) fn cue(&self, next: Cue) {
        self.0.cue.send_if_modified(|cue| {
            let advances = matches!((&*cue, &next), (Cue::Hold, _) | (Cue::Begin, Cue::Reply(_)));
            if advances {
                *cue = next;
            }
            advances
        });
    }

    pub(crate) fn bill_prompt(&self) {
        self.0.progress.lock().billed = self.quote().usage;
    }

    pub(crate) fn bill_output(&self, tokens: u64) {
        let mut progress = self.0.progress.lock();
        progress.billed.output = tokens;
        progress.answered = Some(Instant::now());
    }

    /// The first ending stands.
    pub(crate) fn end(&self, ending: Ending) {
        self.0.progress.lock().ending.get_or_insert(ending);
        self.0.ended.notify_all();
    }
}

fn sender(prompt: &Prompt) -> Option<String> {
    // The last such sentence, because shared context comes first and may quote one.
    let named =
        |text: &str| Some(text.rsplit_once("Your name is `")?.1.split_once('`')?.0.to_owned());
    let marked = |text: &str| {
        let is_name = |word: &&str| {
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        };
        text.rsplit_once("@@")?.0.split("@@").skip(1).find(is_name).map(str::to_owned)
    };
    let first = |role| prompt.turns(role).next().map(text_of).unwrap_or_default();
    named(&first(Role::Preamble)).or_else(|| {
        let opening = first(Role::User);
        named(&opening).or_else(|| marked(&opening))
    })
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let news = self.news();
        let excerpt = &news[..news.floor_char_boundary(EXCERPT_BYTES)];
        write!(
            f,
            "#{} from {:?}, turn {}: {excerpt:?} -> ",
            self.number(),
            self.who(),
            self.turns()
        )?;
        match &*self.0.cue.borrow() {
            Cue::Hold | Cue::Begin => f.write_str("unanswered"),
            Cue::Reply(Response { failure: Some(failure), .. }) => write!(f, "{failure:?}"),
            Cue::Reply(Response { blocks, .. }) => blocks.iter().try_for_each(|block| {
                write!(f, "[{:?} {:.EXCERPT_BYTES$}]", block.kind, block.body)
            }),
        }
    }
}

/// A request that awaits its reply. If it is dropped, the model stays silent until the client hangs up.
#[derive(Debug)]
pub struct Pending(pub(crate) Request);

impl Pending {
    /// Sends the headers and the first event now, as a model does before it thinks. That makes the prompt readable
    /// from the cache, and releases a client that holds other requests back until then.
    pub fn begin(&self) {
        self.0.cue(Cue::Begin);
    }

    /// Answers the request, and returns its record.
    #[track_caller]
    pub fn reply(self, response: impl Into<Response>) -> Request {
        let response = response.into();
        let too_late = response.failure.is_some() && matches!(*self.0.cues().borrow(), Cue::Begin);
        assert!(
            !too_late,
            "the response has begun, so it cannot fail with a status: do that from `Server::script`"
        );
        self.0.cue(Cue::Reply(response));
        self.0
    }
}

impl Deref for Pending {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.0
    }
}
