//! An outside agent's calls in the terms of Kumi's own tools, which rules, hooks and views know.

use std::path::PathBuf;

use kumi_acp::{Call, Kind};
use kumi_agent::{Intent, Outsider, Seat};
use kumi_core::Member;
use kumi_workspace::Warden;
use serde_json::{Value, json};

/// The tool that stands for whatever is neither one of Kumi's nor an MCP server's.
const OTHER_TOOL: &str = "Outside";

/// A call of one of Kumi's tools that would do the same.
pub(super) struct Action {
    pub(super) tool: String,
    pub(super) input: Value,
    intent: Intent,
}

/// What `call` does: at least one action, and one for each file that it names.
pub(super) fn of(call: &Call) -> Vec<Action> {
    let action = |tool: &str, input, intent| Action { tool: tool.to_owned(), input, intent };
    let known: Vec<_> = match call.kind {
        Kind::Read => files(call)
            .map(|path| action("Read", json!({"file_path": path}), Intent::Read(path)))
            .collect(),
        Kind::Edit => files(call)
            .map(|path| {
                let change = call.changes.iter().find(|change| change.path == path);
                let (old, new) = change.map_or(("", ""), |it| (&it.old, &it.new));
                let input = json!({"file_path": path, "old_string": old, "new_string": new});
                action("Edit", input, Intent::Edit(path))
            })
            .collect(),
        // The command would share the agent's network, so the sandbox cannot vouch for it.
        Kind::Run => Vec::from_iter(call.command().map(|command| {
            action("Bash", json!({"command": command}), Intent::Run { command, network: true })
        })),
        Kind::Fetch => Vec::from_iter(call.input["url"].as_str().and_then(|url| {
            Some(action("WebFetch", json!({"url": url}), Intent::Fetch(url.parse().ok()?)))
        })),
        Kind::Other => Vec::new(),
    };
    if !known.is_empty() {
        return known;
    }
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    if call.kind == Kind::Other && call.tool.starts_with("mcp__") && call.tool.chars().all(is_name)
    {
        return vec![action(&call.tool, call.input.clone(), Intent::Mcp)];
    }
    vec![action(OTHER_TOOL, json!({"description": call.title, "input": call.input}), Intent::Mcp)]
}

fn files(call: &Call) -> impl Iterator<Item = PathBuf> {
    let named = call.paths.iter().chain(call.changes.iter().map(|change| &change.path));
    named.cloned().collect::<indexmap::IndexSet<_>>().into_iter()
}

/// Whether `call` is of a team tool, which passes the checkpoint when it reaches the MCP server.
pub(super) fn is_team_tool(member: &Outsider, call: &Call) -> bool {
    let name = call.tool_of(super::SERVER);
    member.tools.definitions().any(|tool| Some(tool.name.as_str()) == name)
}

/// Answers a request for permission. The protocol has no room for a reason, so that follows.
pub(super) async fn may_run(member: &Outsider, call: &Call) -> bool {
    if is_team_tool(member, call) {
        return true;
    }
    for action in of(call) {
        if let Err(reason) = check(&member.seat, &call.id, action).await {
            member.seat.tell(&format!("Your call `{}` was refused. {reason}", call.title));
            return false;
        }
    }
    true
}

async fn check(
    seat: &Seat,
    id: &str,
    Action { tool, input, intent }: Action,
) -> Result<(), String> {
    let edits = matches!(intent, Intent::Edit(_));
    if edits && seat.member(|it: &Member| it.profile.can_edit && !it.is_isolated()) {
        return Err("The project is read-only for you: give edits to a teammate.".to_owned());
    }
    let permit = seat.approve(id, &tool, intent, input).await?;
    match permit.path.strip_prefix(seat.workspace.root()) {
        Ok(inside) if edits => seat.authority.may_change(inside),
        _ => Ok(()),
    }
}
