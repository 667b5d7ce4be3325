//! Starts a conversation anew from a summary, before it outgrows the model's context.

use std::fmt::Write as _;

use kumi_core::{Activity, Input, clip, tagged};
use kumi_hooks::Event;
use kumi_journal::{Entry, ToolOutput};
use kumi_model::{ErrorKind, Message, Part, Request, TokenEstimate};

use crate::{Agent, Failure, prompts, request};

/// How much of a tool's input or output is kept when a conversation has to be shortened by hand.
const EXCERPT_BYTES: usize = 1_000;

/// The longest prompt of the user's that is repeated beside a summary.
const VERBATIM_BYTES: usize = 8_000;

impl Agent {
    /// Whether the prompt leaves too little room, and a summary would give back a useful amount.
    pub(crate) fn is_nearly_full(&self, window: u64) -> bool {
        let request = self.conversation.request(None);
        let opening = &request.messages[..request.messages.len().min(1)];
        let fixed = Request { messages: opening, ..request }.estimate_tokens().typical;
        let unread: usize =
            self.conversation.unanswered().iter().map(|input| input.text.len()).sum();
        let total = request.estimate_tokens().typical;
        let summarizable = total.saturating_sub(fixed + TokenEstimate::of_bytes(unread).typical);
        total > window / 5 * 4 && summarizable > window / 8
    }

    /// Replaces the conversation with the model's summary of it, unless a hook forbids that.
    pub(crate) async fn compact(&mut self, focus: Option<&str>) -> Result<bool, Failure> {
        if self.seat.fire(pre_compact(focus)).await.block.is_some() {
            return Ok(false);
        }
        let ask = format!("{}{}", prompts::SUMMARIZE, focus.unwrap_or_default());
        let summary = match self.summarize_in_place(&ask).await? {
            Some(summary) => summary,
            None => self.summarize_excerpts(&ask).await?,
        };
        self.reopen(Some(&summary)).await;
        Ok(true)
    }

    /// Like [`Agent::compact`], for a conversation that the provider will not read any more.
    pub(crate) async fn compact_rejected(&mut self) -> Result<(), Failure> {
        // There is no other way on, so the hooks are told but cannot forbid it.
        self.seat.fire(pre_compact(None)).await;
        let summary = self.summarize_excerpts(prompts::SUMMARIZE).await?;
        self.reopen(Some(&summary)).await;
        Ok(())
    }

    /// Asks at the end of the conversation itself, most of which the provider has cached.
    async fn summarize_in_place(&self, ask: &str) -> Result<Option<String>, Failure> {
        let model = self.seat.model()?;
        let window = model.context_window().await;
        let mut messages = self.conversation.messages().to_vec();
        messages.push(Message::User(vec![Part::Text(Input::from_kumi(ask).text)]));
        let request = Request { messages: &messages, ..self.request(&model, window) };
        if request.estimate_tokens().typical + u64::from(request.max_tokens) > window {
            return Ok(None);
        }
        self.summary_from(request).await
    }

    /// Asks about as much of the conversation as fits, as plain text.
    async fn summarize_excerpts(&self, ask: &str) -> Result<String, Failure> {
        let model = self.seat.model()?;
        let window = model.context_window().await;
        let excerpts = |bytes: u64| excerpts(self.conversation.messages(), bytes as usize);
        // No token is shorter than a byte, so this fits whatever the language.
        let text = format!(
            "{}\n{}",
            tagged("conversation", "", &excerpts(window / 2)),
            Input::from_kumi(ask).text
        );
        let messages = [Message::User(vec![Part::Text(text)])];
        let request = Request {
            tools: &[],
            shared: &[],
            messages: &messages,
            ..self.request(&model, window)
        };
        Ok(self.summary_from(request).await?.unwrap_or_else(|| excerpts(window / 8)))
    }

    async fn summary_from(&self, request: Request<'_>) -> Result<Option<String>, Failure> {
        let (seat, model) = (&self.seat, self.seat.model()?);
        match request::ask(&seat.journal, &seat.name, &model, request, false).await {
            Ok(answer) => {
                let reply = seat.journal.transact(|transaction| answer.settle(transaction));
                Ok(Some(reply.text())
                    .filter(|text| reply.calls().is_empty() && !text.trim().is_empty()))
            }
            Err(error) if matches!(error.kind(), ErrorKind::ContextOverflow { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Opens a new conversation with the member's role, the team as it stands, and unread input.
    pub(crate) async fn reopen(&mut self, summary: Option<&str>) {
        let started = self
            .seat
            .begin_conversation(Some(if summary.is_some() { "compact" } else { "clear" }))
            .await;
        let summary = summary.map(|summary| {
            Input::from_kumi(&format!(
                "Your conversation so far was replaced by this summary.\n{summary}"
            ))
        });
        let (name, opening) = (self.seat.name.clone(), self.opening());
        let unanswered = self.conversation.unanswered().to_vec();
        self.seat.journal.transact(|transaction| {
            let Ok(member) = transaction.member(name.as_str()) else { return };
            let fits = |input: &Input| summary.is_some() && input.text.len() <= VERBATIM_BYTES;
            let mut inputs = transaction.recap(member);
            inputs.extend(transaction.users_words(member).filter(fits));
            inputs.retain(|input| !unanswered.contains(input));
            inputs.extend(started.into_iter().chain(summary).chain(unanswered));
            if inputs.is_empty() && member.activity == Activity::Working {
                inputs.push(Input::from_kumi("The user cleared your conversation. End your turn."));
            }
            self.conversation.append(transaction, &name, opening);
            if !inputs.is_empty() {
                self.conversation.append(transaction, &name, Entry::Input(inputs));
            }
        });
    }
}

fn pre_compact(focus: Option<&str>) -> Event<'static> {
    Event::PreCompact {
        manual: focus.is_some(),
        instructions: focus.unwrap_or_default().to_owned(),
    }
}

/// The conversation as text of at most about `bytes`: its start, and as much of its end as fits.
pub(crate) fn excerpts(messages: &[Message], bytes: usize) -> String {
    let mut text = String::new();
    for message in messages {
        match message {
            Message::Assistant(reply) => {
                let _ = writeln!(text, "You: {}", reply.text());
                for call in reply.calls() {
                    let input = call.input.map(|input| input.to_string()).unwrap_or_default();
                    let _ =
                        writeln!(text, "You called {}: {}", call.name, clip(&input, EXCERPT_BYTES));
                }
            }
            Message::User(parts) => text.extend(parts.iter().map(excerpt)),
        }
    }
    if text.len() <= bytes {
        return text;
    }
    let head = &text[..text.floor_char_boundary(bytes / 4)];
    let tail = &text[text.ceil_char_boundary(text.len() - bytes / 4 * 3)..];
    format!("{head}\n[…]\n{tail}")
}

fn excerpt(part: &Part) -> String {
    match part {
        Part::Text(text) => format!("You were told: {text}\n"),
        Part::Image(_) => "You were shown a picture.\n".to_owned(),
        Part::ToolResult { content, is_error, .. } => {
            let output = ToolOutput { content: content.clone(), is_error: *is_error };
            format!("Result: {}\n", clip(&output.text(), EXCERPT_BYTES))
        }
    }
}
