//! The loop: take input, ask the model, run its calls.

use std::sync::Arc;

use kumi_core::{Activity, Input, Reset};
use kumi_journal::{Entry, Prefix, Transaction};
use kumi_model::{ErrorKind, Model, Request, Stop};

use crate::conversation::Conversation;
use crate::repeats::Repeats;
use crate::{Seat, Toolbox, request};

/// The output limit of a request. It is modest, because the budget sets all of it aside.
const OUTPUT_TOKENS: u32 = 16_384;
/// In a context smaller than this, text that goes on past its limit crowds out the work.
const SMALL_CONTEXT: u64 = 16_384;
/// How often in a row a reply that was cut off is asked to go on, each time with twice the room.
const CONTINUATIONS: u32 = 2;

/// What a member's conversations start from.
#[derive(Clone)]
pub struct Outfit {
    /// Its tools.
    pub tools: Toolbox,
    /// Their definitions, and the system text that it shares with others.
    pub prefix: Arc<Prefix>,
    /// Its own system text.
    pub role: String,
}

/// How a turn ended.
#[derive(Debug, PartialEq, Eq)]
pub enum TurnEnd {
    /// The model called no tool. The turn is still open in the team, for the caller to end.
    Said(String),
    /// The team ended it, because the member handed its work in.
    HandedIn,
}

/// Why a member cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Its model cannot be reached, or rejects its requests.
    #[error(transparent)]
    Model(#[from] kumi_model::Error),
    /// Its model declines the work.
    #[error("the model declined to answer{}", .0.as_ref().map(|why| format!(": {why}")).unwrap_or_default())]
    Declined(Option<String>),
    /// Its model is stuck in a loop.
    #[error("it made the same {0} call again and again, with the same result")]
    Repeating(String),
    /// Its instructions and first input alone fill the model's context.
    #[error("its instructions and input do not fit in the model's context of {0} tokens")]
    Oversized(u64),
    /// It is another vendor's agent, which has failed.
    #[error("{reason}")]
    Outside {
        /// What went wrong.
        reason: String,
        /// What the user can do about it.
        hint: Option<String>,
    },
}

impl Failure {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        match self {
            Self::Model(error) => error.hint(),
            Self::Oversized(_) => {
                Some("use a model with a larger context, or give the team less to read".into())
            }
            Self::Outside { hint, .. } => hint.clone(),
            Self::Declined(_) | Self::Repeating(_) => None,
        }
    }
}

/// One member at work.
pub struct Agent {
    pub(crate) seat: Arc<Seat>,
    pub(crate) outfit: Outfit,
    pub(crate) conversation: Conversation,
    pub(crate) repeats: Repeats,
    cut_off: CutOff,
}

/// The replies in a row that were cut off.
#[derive(Default)]
struct CutOff {
    count: u32,
    /// Their text, which the reply that finishes it is added to.
    text: String,
}

impl Agent {
    /// A member that carries on the conversation in `entries`, if that is its own.
    pub fn new(seat: Arc<Seat>, outfit: Outfit, entries: Vec<Entry>) -> Self {
        let conversation = Conversation::restore(entries, seat.serial);
        Self { seat, outfit, conversation, repeats: Repeats::default(), cut_off: CutOff::default() }
    }

    /// Takes the member's input and works until its turn ends.
    pub async fn turn(&mut self) -> Result<TurnEnd, Failure> {
        self.close_calls("The user interrupted this call. It may have run in part.");
        self.cut_off = CutOff::default();
        self.repeats = Repeats::default();
        self.take_input().await?;
        // What it was woken for may have been taken back meanwhile.
        if self.seat.member(|member| member.activity != Activity::Working) {
            return Ok(TurnEnd::HandedIn);
        }
        self.ask_model().await?;
        self.work().await
    }

    /// Carries on a turn that was under way when the host stopped.
    pub async fn resume(&mut self) -> Result<TurnEnd, Failure> {
        self.close_call_under_way();
        self.work().await
    }

    async fn work(&mut self) -> Result<TurnEnd, Failure> {
        loop {
            if let Some(end) = self.act_on_reply().await? {
                return Ok(end);
            }
            if self.seat.is_out_of_turns() {
                let said =
                    self.conversation.latest_reply().map(|reply| reply.text()).unwrap_or_default();
                return Ok(TurnEnd::Said(format!("{said}\n(Stopped at maxTurns, unfinished.)")));
            }
            self.take_input().await?;
            self.ask_model().await?;
        }
    }

    async fn act_on_reply(&mut self) -> Result<Option<TurnEnd>, Failure> {
        let Some(reply) = self.conversation.open_reply() else { return Ok(None) };
        let (text, stop) = (reply.text(), reply.stop.clone());
        let CutOff { count, text: earlier } = std::mem::take(&mut self.cut_off);
        let continues = stop == Stop::CutOff && count < CONTINUATIONS;
        if !reply.calls().is_empty() {
            self.cut_off.count = if continues { count + 1 } else { 0 };
            self.run_calls(&text).await?;
            let over = self.seat.journal.transact(|team| team.end_batch(&self.seat.name));
            return Ok(over.then_some(TurnEnd::HandedIn));
        }
        let nudge = match stop {
            Stop::Refusal { explanation, category } => {
                return Err(Failure::Declined(explanation.or(category)));
            }
            Stop::CutOff
                if continues && self.seat.model()?.context_window().await >= SMALL_CONTEXT =>
            {
                "Your reply was cut off. Go on from where it stopped."
            }
            Stop::Pause => "Go on.",
            Stop::Done | Stop::ToolUse | Stop::CutOff => {
                return Ok(Some(TurnEnd::Said(earlier + &text)));
            }
        };
        self.cut_off = CutOff { count: count + 1, text: earlier + &text };
        self.record(|_| Some(Entry::Input(vec![Input::from_kumi(nudge)])));
        Ok(None)
    }

    /// Appends the entry that `make` returns, in the same transaction as whatever else it does.
    pub(crate) fn record(&mut self, make: impl FnOnce(&mut Transaction<'_, '_>) -> Option<Entry>) {
        self.seat.journal.transact(|transaction| {
            if let Some(entry) = make(transaction) {
                self.conversation.append(transaction, &self.seat.name, entry);
            }
        });
    }

    /// Does what the user has asked to be done to the conversation, if anything.
    pub async fn tidy(&mut self) -> Result<(), Failure> {
        match self.seat.member(|member| member.reset.clone()) {
            Some(Reset::Compact(focus)) if self.conversation.latest_reply().is_some() => {
                self.close_calls("The user interrupted this call. It may have run in part.");
                self.compact(Some(&focus)).await?;
            }
            Some(Reset::Clear) if self.conversation.is_open() => self.reopen(None).await,
            Some(_) => {}
            None => return Ok(()),
        }
        self.seat.journal.transact(|team| team.reset_done(&self.seat.name));
        Ok(())
    }

    /// Stores the model's reply to the conversation as it stands.
    async fn ask_model(&mut self) -> Result<(), Failure> {
        let model = self.seat.model()?;
        let mut compacted = false;
        loop {
            let window = model.context_window().await;
            if !compacted && self.is_nearly_full(window) {
                compacted = self.compact(None).await?;
            }
            let words_only = self.repeats.demands_words();
            let request = Request { words_only, ..self.request(&model, window) };
            let error = match request::ask(
                &self.seat.journal,
                &self.seat.name,
                &model,
                request,
                true,
            )
            .await
            {
                Ok(answer) => {
                    self.record(|transaction| Some(Entry::Reply(answer.settle(transaction))));
                    return Ok(());
                }
                Err(error) => error,
            };
            if !matches!(error.kind(), ErrorKind::ContextOverflow { .. } | ErrorKind::StaleThinking)
            {
                return Err(error.into());
            }
            if compacted || self.conversation.latest_reply().is_none() {
                return Err(match error.kind() {
                    ErrorKind::StaleThinking => error.into(),
                    _ => Failure::Oversized(model.context_window().await),
                });
            }
            self.compact_rejected().await?;
            compacted = true;
        }
    }

    pub(crate) fn request(&self, model: &Model, window: u64) -> Request<'_> {
        let request = self.conversation.request(self.seat.effort());
        // In a small context, the prompt needs most of the room.
        let usual =
            u32::try_from(window / 16).map_or(OUTPUT_TOKENS, |share| share.min(OUTPUT_TOKENS));
        let wanted = usual << self.cut_off.count.min(CONTINUATIONS);
        Request { max_tokens: wanted.min(model.info().max_output), ..request }
    }

    /// Adds all that is new to the member to its conversation.
    async fn take_input(&mut self) -> Result<(), Failure> {
        self.tidy().await?;
        let is_new = !self.conversation.is_open();
        let mut background =
            if is_new { self.seat.begin_conversation(None).await } else { Vec::new() };
        background.extend(self.seat.background().await);
        background.extend(self.repeats.warning());
        if is_new {
            let opening = self.opening();
            self.record(|_| Some(opening));
        }
        let name = self.seat.name.clone();
        self.record(|transaction| {
            let inputs: Vec<_> = background.into_iter().chain(transaction.deliver(&name)).collect();
            (!inputs.is_empty()).then_some(Entry::Input(inputs))
        });
        Ok(())
    }

    pub(crate) fn opening(&self) -> Entry {
        let Outfit { prefix, role, .. } = self.outfit.clone();
        Entry::Opened { serial: self.seat.serial, prefix, role }
    }
}
