//! The names of Kumi's tools, and of the tools that they replaced.

/// Retired names, each with the tool that does its work today.
const RETIRED: [(&str, &str); 3] = [("Task", "Agent"), ("MultiEdit", "Edit"), ("KillShell", "TaskStop")];

/// Today's name for a tool.
pub(crate) fn current_name(name: &str) -> &str {
    RETIRED.iter().find(|(old, _)| *old == name).map_or(name, |(_, new)| new)
}

/// The retired names that stand for a tool.
pub(crate) fn former_names(name: &str) -> impl Iterator<Item = &str> {
    RETIRED.iter().filter(move |(_, new)| *new == name).map(|(old, _)| *old)
}
