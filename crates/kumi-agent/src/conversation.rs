//! A member's conversation: a frozen start, then a history that only grows.

use std::sync::Arc;

use kumi_core::{Effort, Input, MemberName};
use kumi_journal::{Entry, Prefix, Transaction};
use kumi_model::{Message, Part, Reply, Request, ToolCall};

/// The entries of one conversation, in the form that a request needs.
#[derive(Debug, Default)]
pub(crate) struct Conversation {
    /// The serial of the member that it was opened for.
    serial: Option<u64>,
    prefix: Arc<Prefix>,
    role: String,
    messages: Vec<Message>,
    /// What the member was told after its latest reply.
    unanswered: Vec<Input>,
}

impl Conversation {
    /// Rebuilds a conversation, unless it was that of an earlier member of the same name.
    pub(crate) fn restore(entries: Vec<Entry>, serial: u64) -> Self {
        let mut conversation = Self::default();
        entries.into_iter().for_each(|entry| conversation.apply(entry));
        if conversation.serial == Some(serial) { conversation } else { Self::default() }
    }

    /// Adds `entry` here and, as part of `transaction`, to the journal.
    pub(crate) fn append(
        &mut self,
        transaction: &mut Transaction<'_, '_>,
        owner: &MemberName,
        entry: Entry,
    ) {
        transaction.append(owner, entry.clone());
        self.apply(entry);
    }

    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Opened { serial, prefix, role } => {
                *self = Self { serial: Some(serial), prefix, role, ..Self::default() };
            }
            Entry::Input(inputs) => {
                let parts = inputs.iter().map(|input| Part::Text(input.text.clone()));
                self.messages.push(Message::User(parts.collect()));
                self.unanswered.extend(inputs);
            }
            Entry::Reply(reply) => {
                self.messages.push(Message::Assistant(reply));
                self.unanswered.clear();
            }
            Entry::Result { call, output } => {
                let (content, is_error) = (output.content, output.is_error);
                self.messages.push(Message::User(vec![Part::ToolResult {
                    id: call,
                    content,
                    is_error,
                }]));
            }
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.serial.is_some()
    }

    pub(crate) fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(crate) fn unanswered(&self) -> &[Input] {
        &self.unanswered
    }

    pub(crate) fn request(&self, effort: Option<Effort>) -> Request<'_> {
        let Prefix { tools, shared } = &*self.prefix;
        let (role, messages) = (&self.role, &self.messages);
        Request { tools, shared, role, messages, effort, ..Request::default() }
    }

    /// The latest reply, and the messages after it.
    fn split_at_reply(&self) -> Option<(&Reply, &[Message])> {
        self.messages.iter().enumerate().rev().find_map(|(index, message)| match message {
            Message::Assistant(reply) => Some((reply, &self.messages[index + 1..])),
            Message::User(_) => None,
        })
    }

    pub(crate) fn latest_reply(&self) -> Option<&Reply> {
        self.split_at_reply().map(|(reply, _)| reply)
    }

    /// The latest reply, if the member has been told nothing since but the results of its calls.
    pub(crate) fn open_reply(&self) -> Option<&Reply> {
        self.latest_reply().filter(|_| self.unanswered.is_empty())
    }

    /// The calls of the latest reply that have no result. Results come in the order of the calls.
    pub(crate) fn pending_calls(&self) -> Vec<ToolCall> {
        let Some((reply, after)) = self.split_at_reply() else { return Vec::new() };
        let is_result = |message: &&Message| matches!(message, Message::User(parts) if matches!(parts[..], [Part::ToolResult { .. }]));
        reply.calls().into_iter().skip(after.iter().filter(is_result).count()).collect()
    }
}
