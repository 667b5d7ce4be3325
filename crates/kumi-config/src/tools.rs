//! The names of Kumi's tools, and which of them a role may use.

use crate::fields;
use crate::syntax::spelling;

const TOOLS: [&str; 21] = [
    "Read",
    "Write",
    "Edit",
    "Bash",
    "Glob",
    "Grep",
    "WebFetch",
    "Skill",
    "AskUserQuestion",
    "ExitPlanMode",
    "Agent",
    "SendMessage",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
    "TaskStop",
    "TaskOutput",
    "TeamCreate",
    "TeamDelete",
    "Note",
];

/// Former names of the same calls, which hooks still match on.
const RENAMED: [(&str, &str); 2] = [("Task", "Agent"), ("MultiEdit", "Edit")];

/// Retired tools, each with the one that does its work today.
const ABSORBED: [(&str, &str); 8] = [
    ("LS", "Glob"),
    ("NotebookRead", "Read"),
    ("KillShell", "TaskStop"),
    ("KillBash", "TaskStop"),
    ("BashOutput", "TaskOutput"),
    ("TodoRead", "TaskList"),
    ("TodoWrite", "TaskCreate"),
    ("SlashCommand", "Skill"),
];

/// Today's name for a call.
pub(crate) fn current_name(name: &str) -> &str {
    RENAMED.iter().find(|(old, _)| *old == name).map_or(name, |(_, new)| new)
}

/// The former names of a call.
pub(crate) fn former_names(name: &str) -> impl Iterator<Item = &str> {
    RENAMED.iter().filter(move |(_, new)| *new == name).map(|(old, _)| *old)
}

/// The work tools of a role. Entries are written like permission rules, with today's names.
///
/// An entry such as `Bash(git diff:*)` limits calls, not tools, so [`offers`](Self::offers) cannot
/// enforce it: the caller checks calls against it as a rule.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ToolAccess {
    /// If present, nothing else may be used.
    pub only: Option<Vec<String>>,
    /// What may not be used, even if `only` has it.
    pub never: Vec<String>,
}

impl ToolAccess {
    /// Access to the tools in a member's `tools`, and a message on each part that cannot apply.
    pub fn limited_to(written: &[String]) -> (Self, Vec<String>) {
        let (only, remarks) = resolve(written);
        let only = (!only.iter().any(|entry| entry == "*")).then_some(only);
        (Self { only, never: Vec::new() }, remarks)
    }

    /// The part of this access that only reads.
    pub(crate) fn read_only(self) -> Self {
        const READERS: [&str; 3] = ["Read", "Glob", "Grep"];
        let mut only = self.only.unwrap_or_else(|| READERS.map(String::from).into());
        only.retain(|entry| READERS.contains(&name_of(entry)));
        Self { only: Some(only), ..self }
    }

    /// Adds the tools of the MCP server called `name`, unless some of them are singled out.
    pub(crate) fn include_server(&mut self, name: &str) {
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let server = format!("mcp__{name}");
        let is_listed = |only: &&mut Vec<String>| only.iter().any(|entry| covers(&server, entry));
        if let Some(only) = self.only.as_mut().filter(|only| !is_listed(only)) {
            only.push(server);
        }
    }

    /// Whether any call of `tool` may be made.
    pub fn offers(&self, tool: &str) -> bool {
        let listed = |only: &Vec<String>| only.iter().any(|entry| covers(name_of(entry), tool));
        self.only.as_ref().is_none_or(listed) && !self.never.iter().any(|entry| covers(entry, tool))
    }
}

fn name_of(entry: &str) -> &str {
    entry.split('(').next().unwrap_or(entry).trim_end()
}

fn covers(pattern: &str, tool: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => tool.starts_with(prefix),
        // `mcp__server` stands for all of that server's tools.
        None => {
            tool.strip_prefix(pattern).is_some_and(|rest| rest.is_empty() || rest.starts_with("__"))
        }
    }
}

/// Rewrites a list of tools with today's names, and says which of them Kumi lacks.
pub(crate) fn resolve(written: &[String]) -> (Vec<String>, Vec<String>) {
    let (mut entries, mut lacking, mut remarks) = (Vec::new(), Vec::new(), Vec::new());
    for entry in written.iter().flat_map(|text| fields::split(text, &[',', ' ', ';', '、'])) {
        let name = name_of(&entry);
        let spec = entry[name.len()..].trim_start();
        let known = TOOLS.iter().map(|tool| (*tool, *tool)).chain(RENAMED).chain(ABSORBED);
        match known.into_iter().find(|(known, _)| spelling::same(known, name)) {
            Some((_, tool)) if spec == "(*)" => entries.push(tool.to_owned()),
            Some((_, "Agent")) if spec.contains(',') => {
                let kinds = spec.trim_matches(['(', ')']).split(',');
                entries.extend(kinds.map(|kind| format!("Agent({})", kind.trim())));
            }
            Some((_, tool)) => entries.push(format!("{tool}{spec}")),
            None if name == "*" || name.starts_with("mcp__") => entries.push(entry),
            None if spelling::same(name, "WebSearch") => remarks
                .push("Kumi has no WebSearch tool: add an MCP server that searches the web".into()),
            None => lacking.push(format!("`{name}`{}", spelling::suggestion(name, TOOLS))),
        }
    }
    if !lacking.is_empty() {
        remarks.push(format!("Kumi has no tool named {}", lacking.join(", ")));
    }
    (entries, remarks)
}
