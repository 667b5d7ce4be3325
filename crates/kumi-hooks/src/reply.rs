//! What one handler's answer means for its event.

use kumi_config::HookEvent;
use serde::Deserialize;
use serde_json::Value;

use crate::{Outcome, Permission};

/// The most characters of any one text that a hook passes on.
const MAX_CHARS: usize = 10_000;
/// The most bytes of a reply that are read. One may hold a whole file as updated input.
pub(crate) const MAX_REPLY_BYTES: usize = 4 * 1024 * 1024;

const NO_REASON: &str = "A hook refused this and gave no reason.";

/// A hook's JSON reply.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reply {
    #[serde(rename = "continue")]
    carry_on: Option<bool>,
    stop_reason: Option<String>,
    system_message: Option<String>,
    decision: Option<String>,
    reason: Option<String>,
    hook_specific_output: Option<Specific>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Specific {
    additional_context: Option<String>,
    permission_decision: Option<String>,
    permission_decision_reason: Option<String>,
    updated_input: Option<Value>,
    #[serde(alias = "updatedMCPToolOutput")]
    updated_tool_output: Option<Value>,
    decision: Option<RequestDecision>,
}

/// The answer to a `PermissionRequest`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RequestDecision {
    behavior: String,
    updated_input: Option<Value>,
    updated_permissions: Option<Value>,
    message: Option<String>,
    interrupt: bool,
}

/// The outcome of a hook that objects, as by exiting with status 2.
pub(crate) fn objection(event: HookEvent, reason: &str) -> Outcome {
    use HookEvent as E;
    let reason = reason_or_default(Some(reason));
    match event {
        E::PermissionRequest => Outcome::default(),
        E::SessionStart | E::SessionEnd | E::SubagentStart | E::Notification => {
            Outcome { messages: vec![reason], ..Outcome::default() }
        }
        _ => Outcome { block: Some(reason), ..Outcome::default() },
    }
}

/// The outcome of a JSON reply, or why it cannot be read.
pub(crate) fn from_json(event: HookEvent, text: &str) -> Result<Outcome, String> {
    let reply: Reply = serde_json::from_str(text)
        .map_err(|error| format!("gave a reply that is not valid: {error}"))?;
    let specific = reply.hook_specific_output.unwrap_or_default();
    let mut outcome = match (event, reply.decision.as_deref()) {
        (_, Some("block" | "deny")) => objection(event, &reply.reason.unwrap_or_default()),
        (HookEvent::PreToolUse, Some("approve" | "allow")) => permitting(Permission::Allow),
        _ => Outcome::default(),
    };
    outcome.messages.extend(reply.system_message.as_deref().map(cap));
    outcome
        .context
        .extend(specific.additional_context.as_deref().map(cap).filter(|text| !text.is_empty()));
    if reply.carry_on == Some(false)
        && !matches!(event, HookEvent::TaskCreated | HookEvent::SessionEnd)
    {
        outcome.stop =
            Some(cap(reply.stop_reason.as_deref().unwrap_or("A hook stopped this member.")));
    }
    Ok(outcome.merge(match event {
        HookEvent::PreToolUse => before_call(specific)?,
        HookEvent::PermissionRequest => specific.decision.map(on_request).unwrap_or_default(),
        HookEvent::PostToolUse => {
            Outcome { updated_output: specific.updated_tool_output, ..Outcome::default() }
        }
        _ => Outcome::default(),
    }))
}

fn before_call(specific: Specific) -> Result<Outcome, String> {
    let reason = specific.permission_decision_reason.as_deref();
    let outcome = match specific.permission_decision.as_deref() {
        None => Outcome::default(),
        Some("allow") => permitting(Permission::Allow),
        Some("ask" | "defer") => {
            permitting(Permission::Ask(cap(reason.unwrap_or("A hook asks for approval."))))
        }
        Some("deny") => objection(HookEvent::PreToolUse, reason.unwrap_or_default()),
        Some(other) => return Err(format!("gave the unknown permissionDecision `{}`", cap(other))),
    };
    Ok(Outcome { updated_input: specific.updated_input, ..outcome })
}

fn on_request(decision: RequestDecision) -> Outcome {
    let mut outcome = Outcome::default();
    match decision.behavior.as_str() {
        "allow" => {
            (outcome.permission, outcome.updated_input) =
                (Some(Permission::Allow), decision.updated_input)
        }
        "deny" => {
            outcome.block = Some(reason_or_default(decision.message.as_deref()));
            outcome.stop = outcome.block.clone().filter(|_| decision.interrupt);
        }
        _ => {}
    }
    if decision.updated_permissions.is_some() {
        outcome.warnings.push(
            "A hook's updatedPermissions was not applied: only the user adds rules.".to_owned(),
        );
    }
    outcome
}

fn permitting(permission: Permission) -> Outcome {
    Outcome { permission: Some(permission), ..Outcome::default() }
}

fn reason_or_default(reason: Option<&str>) -> String {
    cap(reason.filter(|reason| !reason.trim().is_empty()).unwrap_or(NO_REASON))
}

/// Trims a text, and leaves out its middle if it is too long: a test run's verdict is at the end.
pub(crate) fn cap(text: &str) -> String {
    let text = text.trim();
    if text.chars().nth(MAX_CHARS).is_none() {
        return text.to_owned();
    }
    let mut starts = text.char_indices().map(|(index, _)| index);
    let head = starts.nth(MAX_CHARS / 2).unwrap_or_default();
    let tail = starts.nth_back(MAX_CHARS / 2 - 1).unwrap_or(head);
    format!("{}\n[…]\n{}", &text[..head], &text[tail..])
}
