//! Turns the protocol's updates into [`Event`]s.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    ContentBlock, PromptResponse, SessionUpdate, StopReason, ToolCallContent, ToolCallStatus,
    ToolCallUpdate, ToolKind,
};
use kumi_core::Usage;

use crate::{Call, Change, Ending, Event, Kind, Outcome};

/// More calls than any agent has under way at once.
const MAX_OPEN_CALLS: usize = 256;

/// The calls under way, since an update holds only the fields that have changed.
#[derive(Default)]
pub(crate) struct Calls {
    open: HashMap<String, Call>,
    pub(crate) titles_commands: bool,
}

impl Calls {
    pub(crate) fn forget(&mut self) {
        self.open.clear();
    }

    pub(crate) fn event(&mut self, update: SessionUpdate) -> Option<Event> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => text(chunk.content).map(Event::Text),
            SessionUpdate::AgentThoughtChunk(chunk) => text(chunk.content).map(Event::Thought),
            SessionUpdate::ToolCall(call) => Some(Event::Call(self.merge(call.into()))),
            SessionUpdate::ToolCallUpdate(update) => Some(Event::Call(self.merge(update))),
            _ => None,
        }
    }

    /// The call as it stands after `update`.
    pub(crate) fn merge(&mut self, update: ToolCallUpdate) -> Call {
        let (id, fields) = (update.tool_call_id.to_string(), update.fields);
        let mut call = self.open.remove(&id).unwrap_or_else(|| Call { id, ..Call::default() });
        call.title = fields.title.filter(|title| !title.is_empty()).unwrap_or(call.title);
        if call.tool.is_empty() {
            call.tool.clone_from(&call.title);
        }
        call.kind = fields.kind.map_or(call.kind, kind);
        call.outcome = fields.status.map_or(call.outcome, outcome);
        call.input = fields.raw_input.unwrap_or(call.input);
        if self.titles_commands && call.kind == Kind::Run && call.input.is_null() {
            call.input = serde_json::json!({"command": call.title});
        }
        if let Some(locations) = fields.locations {
            call.paths = locations.into_iter().map(|location| location.path).collect();
        }
        if let Some(content) = fields.content {
            take_content(&mut call, content);
        }
        if let Some(raw) = fields.raw_output.filter(|_| call.output.is_empty()) {
            call.output = raw.as_str().map_or_else(|| raw.to_string(), str::to_owned);
        }
        let is_open = matches!(call.outcome, Outcome::Pending | Outcome::Running);
        if is_open && self.open.len() < MAX_OPEN_CALLS {
            self.open.insert(call.id.clone(), call.clone());
        }
        call
    }
}

fn take_content(call: &mut Call, content: Vec<ToolCallContent>) {
    let (mut texts, mut changes) = (Vec::new(), Vec::new());
    for part in content {
        match part {
            ToolCallContent::Content(part) => texts.extend(text(part.content)),
            ToolCallContent::Diff(diff) => {
                let old = diff.old_text.unwrap_or_default();
                changes.push(Change { path: diff.path, old, new: diff.new_text });
            }
            _ => {}
        }
    }
    call.output = texts.join("\n");
    if !changes.is_empty() {
        call.changes = changes;
    }
}

fn text(block: ContentBlock) -> Option<String> {
    match block {
        ContentBlock::Text(content) => Some(content.text),
        _ => None,
    }
}

fn kind(kind: ToolKind) -> Kind {
    match kind {
        ToolKind::Read | ToolKind::Search => Kind::Read,
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => Kind::Edit,
        ToolKind::Execute => Kind::Run,
        ToolKind::Fetch => Kind::Fetch,
        _ => Kind::Other,
    }
}

fn outcome(status: ToolCallStatus) -> Outcome {
    match status {
        ToolCallStatus::InProgress => Outcome::Running,
        ToolCallStatus::Completed => Outcome::Done,
        ToolCallStatus::Failed => Outcome::Failed,
        _ => Outcome::Pending,
    }
}

pub(crate) fn ending(response: &PromptResponse) -> Ending {
    match response.stop_reason {
        StopReason::Cancelled => Ending::Cancelled,
        StopReason::Refusal => Ending::Declined,
        _ => Ending::Done,
    }
}

pub(crate) fn tokens(response: &PromptResponse) -> Option<Usage> {
    let usage = response.usage.as_ref()?;
    let mut tokens = Usage {
        input_tokens: 0,
        cache_creation_input_tokens: usage.cached_write_tokens.unwrap_or_default(),
        cache_read_input_tokens: usage.cached_read_tokens.unwrap_or_default(),
        output_tokens: usage.output_tokens,
    };
    // Agents differ on whether the input includes what was cached, but the total is the total.
    let rest = usage.total_tokens.saturating_sub(tokens.total_tokens());
    tokens.input_tokens = usage.input_tokens.min(rest);
    tokens.output_tokens += rest - tokens.input_tokens;
    Some(tokens)
}
