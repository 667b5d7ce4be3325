//! A server's tools as model providers need them described.

use std::collections::HashSet;

use serde_json::Value;

use crate::schema;

/// The longest tool name that every provider takes.
const MAX_NAME: usize = 64;
/// The longest server part of a name, which leaves room to tell its tools apart.
const MAX_SERVER: usize = 40;
/// The longest description that is sent with every request.
const MAX_DESCRIPTION: usize = 4096;

/// A tool of an MCP server.
#[derive(Debug, Clone, PartialEq)]
pub struct Tool {
    /// `mcp__SERVER__TOOL`, in at most 64 letters, digits, `_` and `-`.
    pub name: String,
    /// What it does.
    pub description: String,
    /// A JSON Schema for an object.
    pub input_schema: Value,
    /// Whether its server says that it changes nothing.
    pub read_only: bool,
    /// Its name as its server knows it.
    pub(crate) own_name: String,
}

/// Describes a server's tools, in the order of their names.
pub(crate) fn describe(prefix: &str, mut tools: Vec<rmcp::model::Tool>) -> Vec<Tool> {
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    tools.dedup_by(|a, b| a.name == b.name);
    let names = unique_names(tools.iter().map(|tool| tool.name.as_ref()), MAX_NAME - prefix.len());
    let describe = |(tool, name): (rmcp::model::Tool, String)| {
        let description =
            tool.description.as_deref().or(tool.title.as_deref()).unwrap_or(&tool.name);
        Tool {
            name: format!("{prefix}{name}"),
            description: description[..description.floor_char_boundary(MAX_DESCRIPTION)].to_owned(),
            input_schema: schema::for_providers(tool.input_schema.as_ref().clone()),
            read_only: tool.annotations.and_then(|hints| hints.read_only_hint).unwrap_or(false),
            own_name: tool.name.into_owned(),
        }
    };
    tools.into_iter().zip(names).map(describe).collect()
}

/// The `mcp__SERVER__` of each server.
pub(crate) fn prefixes<'a>(servers: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    unique_names(servers, MAX_SERVER).iter().map(|name| format!("mcp__{name}__")).collect()
}

/// Makes names valid. One that would then be too long, or the same as another, ends in a hash of itself.
fn unique_names<'a>(names: impl Iterator<Item = &'a str> + Clone, max: usize) -> Vec<String> {
    let mut taken: HashSet<String> = names.clone().map(str::to_owned).collect();
    let unique = |name: &str| {
        let valid = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        if valid.len() <= max && (valid == name || taken.insert(valid.clone())) {
            return valid;
        }
        let suffix = format!("_{}", &blake3::hash(name.as_bytes()).to_hex()[..8]);
        format!("{}{suffix}", &valid[..valid.len().min(max - suffix.len())])
    };
    names.map(unique).collect()
}
