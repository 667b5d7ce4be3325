//! What an agent reports during a turn, in Kumi's own types.

use std::path::PathBuf;

use kumi_core::{Money, Usage};
use serde_json::Value;
use tokio::sync::oneshot;

/// One thing that an agent reports during a turn.
#[derive(Debug)]
pub enum Event {
    /// More of what it says.
    Text(String),
    /// More of what it thinks.
    Thought(String),
    /// A call has begun or moved on. This is all that is known of it so far.
    Call(Call),
    /// It waits for leave to make a call.
    Asks(Call, Permission),
    /// The turn is over.
    Ended(Ending, Spent),
}

/// One use of one of the agent's tools.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Call {
    /// Unique in the session.
    pub id: String,
    /// Its first title, which is the tool's name or the agent's fixed words for that tool.
    pub tool: String,
    /// The agent's latest words for it.
    pub title: String,
    /// What sort of thing it does.
    pub kind: Kind,
    /// Its input, in the agent's own form.
    pub input: Value,
    /// The files that it names.
    pub paths: Vec<PathBuf>,
    /// The changes that it makes to them.
    pub changes: Vec<Change>,
    /// The text of its result.
    pub output: String,
    /// How far it has got.
    pub outcome: Outcome,
}

/// What sort of thing a call does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    /// Reads or searches files.
    Read,
    /// Creates, changes, moves or deletes files.
    Edit,
    /// Runs a command.
    Run,
    /// Fetches from the web.
    Fetch,
    /// Anything else, such as an MCP tool.
    #[default]
    Other,
}

/// A change to a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// The file.
    pub path: PathBuf,
    /// The text that goes.
    pub old: String,
    /// The text that takes its place.
    pub new: String,
}

/// How far a call has got.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Outcome {
    /// Its input may still be arriving.
    #[default]
    Pending,
    /// It runs.
    Running,
    /// It succeeded.
    Done,
    /// It failed, or was refused.
    Failed,
}

/// The answer that an agent waits for. Dropping it tells the agent that the turn was cancelled.
#[derive(Debug)]
pub struct Permission(pub(crate) oneshot::Sender<bool>);

impl Permission {
    /// Allows or refuses this one call.
    pub fn answer(self, allowed: bool) {
        // An agent that has gone needs no answer.
        let _ = self.0.send(allowed);
    }
}

/// Why a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The agent has finished, or reached a limit of its own.
    Done,
    /// It was cancelled. Some agents also say this after a call was refused.
    Cancelled,
    /// Its model declined the work.
    Declined,
}

/// What a turn used, as far as the agent tells.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Spent {
    /// The turn's tokens.
    pub tokens: Option<Usage>,
    /// The agent's running total, in dollars.
    pub total_cost: Option<Money>,
}

impl Call {
    /// The shell command that it runs, if it says.
    pub fn command(&self) -> Option<String> {
        match &self.input["command"] {
            Value::String(script) => Some(script.clone()),
            Value::Array(words) => {
                match &words.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?[..] {
                    [shell, "-c" | "-lc", script] if is_system_shell(shell) => {
                        Some((*script).to_owned())
                    }
                    words => shlex::try_join(words.iter().copied()).ok(),
                }
            }
            _ => None,
        }
    }

    /// The name of the tool, if this calls one of the MCP server called `server`.
    pub fn tool_of(&self, server: &str) -> Option<&str> {
        if self.kind != Kind::Other {
            return None;
        }
        // The protocol has no field for this, so each agent spells it in its own way.
        let starts = [format!("mcp__{server}__"), format!("Tool: {server}/"), format!("{server}_")];
        let in_id =
            self.id.strip_prefix(&format!("mcp_{server}_")).and_then(|it| it.split('_').next());
        let mut names =
            starts.iter().filter_map(|start| self.tool.strip_prefix(start)).chain(in_id);
        names.find(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric()))
    }
}

fn is_system_shell(program: &str) -> bool {
    let name = ["/bin/", "/usr/bin/"].iter().find_map(|folder| program.strip_prefix(folder));
    matches!(name.unwrap_or(program), "sh" | "bash" | "zsh")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_command_is_the_script_that_a_system_shell_would_run() {
        let of = |command| Call { input: json!({"command": command}), ..Call::default() }.command();
        assert_eq!(of(json!("ls -l")).unwrap(), "ls -l");
        assert_eq!(of(json!(["/bin/bash", "-lc", "ls -l"])).unwrap(), "ls -l");
        assert_eq!(of(json!(["./bash", "-c", "ls -l"])).unwrap(), "./bash -c 'ls -l'");
        assert_eq!(of(json!(["rm", 1])), None);
    }

    #[test]
    fn a_command_cannot_pass_for_a_tool_of_the_server() {
        let call = |tool: &str, kind| Call { tool: tool.into(), kind, ..Call::default() };
        assert_eq!(call("mcp__kumi__TaskGet", Kind::Other).tool_of("kumi"), Some("TaskGet"));
        assert_eq!(call("kumi_TaskGet", Kind::Other).tool_of("kumi"), Some("TaskGet"));
        assert_eq!(call("kumi_TaskGet", Kind::Run).tool_of("kumi"), None);
        assert_eq!(call("kumi_other_TaskGet", Kind::Other).tool_of("kumi"), None);
    }
}
