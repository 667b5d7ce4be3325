//! Writes what an outside agent says and does into its conversation, for every view to show.

use std::collections::BTreeSet;

use kumi_acp::{Call, Kind, Outcome};
use kumi_agent::Outsider;
use kumi_core::{Usage, clip, limits};
use kumi_journal::{Entry, Live, ToolOutput};
use kumi_model::{Reply, Stop, ToolCall};

use super::actions;

/// How much of a call's result is kept. The agent has its own copy.
const OUTPUT_BYTES: usize = 8_000;

/// One turn's part of a conversation. Dropping it closes what is open.
pub(super) struct Transcript<'a> {
    member: &'a Outsider,
    /// What has been said and streamed, but not stored.
    said: String,
    /// The calls that are stored without a result.
    open: BTreeSet<String>,
    /// The calls that have ended, of which some agents send further updates.
    closed: BTreeSet<String>,
}

impl<'a> Transcript<'a> {
    pub(super) fn new(member: &'a Outsider) -> Self {
        Self { member, said: String::new(), open: BTreeSet::new(), closed: BTreeSet::new() }
    }

    pub(super) fn say(&mut self, text: String) {
        if self.said.len() > limits::TEXT_BYTES {
            self.flush();
        }
        self.said += &text;
        self.member.seat.journal.stream(&self.member.seat.name, Live::Text(text));
    }

    pub(super) fn think(&self, text: String) {
        self.member.seat.journal.stream(&self.member.seat.name, Live::Thinking(text));
    }

    pub(super) fn call(&mut self, call: &Call) {
        if self.closed.contains(&call.id) {
            return;
        }
        if !self.open.contains(&call.id) {
            self.flush();
        }
        // The MCP server records these itself.
        if actions::is_team_tool(self.member, call) {
            return;
        }
        let has_ended = matches!(call.outcome, Outcome::Done | Outcome::Failed);
        if (has_ended || is_legible(call)) && self.open.insert(call.id.clone()) {
            let action = actions::of(call).swap_remove(0);
            let stored =
                ToolCall { id: call.id.clone(), name: action.tool, input: Ok(action.input) };
            self.append(Entry::Reply(Reply::new(
                "",
                vec![stored],
                Stop::ToolUse,
                Usage::default(),
            )));
        }
        if has_ended {
            self.close(call);
        }
    }

    fn close(&mut self, call: &Call) {
        self.closed.extend(self.open.take(&call.id));
        let is_error = call.outcome == Outcome::Failed;
        let output = ToolOutput { is_error, ..ToolOutput::ok(clip(&call.output, OUTPUT_BYTES)) };
        self.append(Entry::Result { call: call.id.clone(), output });
        if call.kind == Kind::Edit && !is_error {
            let seat = &self.member.seat;
            let inside =
                call.paths.iter().flat_map(|path| path.strip_prefix(seat.workspace.root()));
            let changed = inside.map(Into::into).collect();
            seat.journal.transact(|team| team.files_changed(&seat.name, changed));
        }
    }

    /// Stores what has been said since the last call, and returns it.
    pub(super) fn flush(&mut self) -> String {
        let said = std::mem::take(&mut self.said);
        if !said.trim().is_empty() {
            self.append(Entry::Reply(Reply::new(&said, Vec::new(), Stop::Done, Usage::default())));
        }
        said
    }

    fn append(&self, entry: Entry) {
        let seat = &self.member.seat;
        seat.journal.transact(|transaction| transaction.append(&seat.name, entry));
    }
}

/// Whether enough of the call's input has arrived to show what it does.
fn is_legible(call: &Call) -> bool {
    match call.kind {
        Kind::Read | Kind::Edit => !call.paths.is_empty(),
        Kind::Run => call.command().is_some(),
        Kind::Fetch | Kind::Other => call.input.as_object().is_some_and(|input| !input.is_empty()),
    }
}

impl Drop for Transcript<'_> {
    fn drop(&mut self) {
        for call in std::mem::take(&mut self.open) {
            let output = ToolOutput::error("The turn ended before this call did.");
            self.append(Entry::Result { call, output });
        }
        self.flush();
    }
}
