//! Reads one agent file. Where a restriction cannot be read, the role gets less, never more.

use std::path::Path;

use kumi_core::PermissionMode;
use serde_json::Value;

use super::{Agent, Memory};
use crate::fields::{self, Fields};
use crate::loader::{Reading, file_stem};
use crate::syntax::{frontmatter, spelling, text};
use crate::{
    ListedAgent, McpServer, Power, Settings, Severity, ToolAccess, hooks, limits, mcp, tools,
};

const RESTRICTIONS: [&str; 4] = ["tools", "disallowedTools", "permissionMode", "maxTurns"];

/// Reads the agent in `text`. One that was found by searching `folder` goes into the inventory.
pub(super) fn agent(
    reading: &Reading<'_>,
    settings: &Settings,
    text: &str,
    folder: Option<&Path>,
) -> Option<Agent> {
    let earlier_problems = reading.loader.inventory().problems.len();
    let (head, body) =
        frontmatter::split(text).map_err(|why| reading.warn(format!("skipped: {why}"))).ok()?;
    let mut fields = Fields::of_frontmatter(reading, head.unwrap_or_default());
    let (model, tools) = (fields.text("model"), fields.peek("tools").cloned());
    let (name, description) = identity(reading, &mut fields, folder);
    if folder.is_some() && description.is_some() {
        let (name, path, model) = (name.clone(), reading.path().into(), model.clone());
        let tools = tools.filter(|tools| !tools.is_null()).and_then(tool_list);
        reading.loader.inventory().agents.push(ListedAgent { name, path, model, tools });
    }

    fields.respell(restriction_meant_by);
    let (mcp_server_names, mcp_servers) = servers(reading, settings, &mut fields);
    let hooks = hooks::read::for_role(reading, fields.object("hooks"));
    let variables = reading.origin.variables(&reading.loader.site.sources.project_root);
    let expand =
        |body: String, (name, value): (&str, String)| body.replace(&format!("${{{name}}}"), &value);
    let mut agent = Agent {
        memory: fields.keyword("memory").and_then(|scope| Memory::locate(reading, scope, &name)),
        name,
        description,
        prompt: if body.contains("${") {
            variables.into_iter().fold(body.into(), expand)
        } else {
            body.into()
        },
        tools: access(reading, &mut fields),
        model: model.filter(|model| model != "inherit"),
        permission_mode: permission_mode(reading, settings, &mut fields),
        max_turns: fields.count("maxTurns"),
        effort: fields.keyword("effort"),
        skills: fields.separated("skills", &[',']),
        mcp_servers,
        mcp_server_names,
        hooks: if settings.switches.no_hooks { Vec::new() } else { hooks },
        background: fields.flag("background").unwrap_or(false),
        isolation: fields.keyword("isolation"),
        color: fields.value("color").and_then(|color| {
            fields::parsed(color).or_else(|| {
                reading.notice("Kumi does not have this `color`, and picks another");
                None
            })
        }),
        initial_prompt: fields.text("initialPrompt"),
        wants_instructions: true,
        built_in: false,
        origin: reading.origin.clone(),
        problems: Vec::new(),
    };
    let own_servers = agent.mcp_servers.iter().map(|server| &server.name);
    for server in agent.mcp_server_names.iter().chain(own_servers) {
        agent.tools.include_server(server);
    }
    fields.finish("field");
    agent.problems = reading.loader.inventory().problems[earlier_problems..].to_vec();
    Some(agent)
}

/// The agent's name and, if it is to be advertised, its description.
fn identity(
    reading: &Reading<'_>,
    fields: &mut Fields<'_>,
    folder: Option<&Path>,
) -> (String, Option<String>) {
    let path = reading.path();
    let (written, description) = (fields.text("name"), fields.text("description"));
    let is_plugin = reading.origin.plugin.is_some();
    let description = description.filter(|_| written.is_some() || is_plugin);
    let mut name = text::printable(written.unwrap_or_else(|| file_stem(path)).trim());
    if is_plugin {
        let subfolder = folder.and_then(|folder| path.parent()?.strip_prefix(folder).ok());
        let parts = subfolder.into_iter().flatten().map(|part| format!("{}:", part.display()));
        name = reading.origin.qualify(&(parts.collect::<String>() + &name));
    }
    if description.is_none() && folder.is_some() {
        reading.notice(format!(
            "without a `name` and a `description` in frontmatter it is not advertised, but it can be used as `{name}`"
        ));
    }
    (
        name,
        description.map(|about| text::clip(about.trim(), limits::DESCRIPTION_BYTES).into_owned()),
    )
}

fn restriction_meant_by(key: &str) -> Option<&'static str> {
    // Skills have `allowed-tools`, and people carry it over.
    spelling::nearest(key, RESTRICTIONS)
        .or_else(|| spelling::nearest(key, ["allowedTools"]).map(|_| "tools"))
}

/// The entries of a list of tools as they were written, if it is one.
fn tool_list(value: Value) -> Option<Vec<String>> {
    match value {
        Value::String(text) => Some(fields::split(&text, &[','])),
        value => fields::items(value).into_iter().map(fields::scalar).collect(),
    }
}

fn access(reading: &Reading<'_>, fields: &mut Fields<'_>) -> ToolAccess {
    if fields.peek("tools").is_some_and(Value::is_null) {
        reading.warn("`tools` has no value, so the role has every tool; `[]` means none");
    }
    let [only, never] = ["tools", "disallowedTools"].map(|key| {
        let list = fields.value(key).map(tool_list);
        if list == Some(None) {
            reading
                .warn(format!("`{key}` must be a list of tool names, so the role may only read"));
        }
        list
    });
    let mut access = match &only {
        None => ToolAccess::default(),
        Some(None) => ToolAccess::default().read_only(),
        Some(Some(written)) => {
            let (access, remarks) = ToolAccess::limited_to(written);
            let none_left = access.only.as_ref().is_some_and(Vec::is_empty);
            let severity = if none_left { Severity::Warning } else { Severity::Notice };
            remarks
                .iter()
                .for_each(|remark| reading.report(severity, format!("`tools`: {remark}")));
            access
        }
    };
    match never {
        None => {}
        Some(None) => access = access.read_only(),
        Some(Some(written)) => {
            let (never, remarks) = tools::resolve(&written);
            remarks.iter().for_each(|remark| reading.warn(format!("`disallowedTools`: {remark}")));
            access.never = never;
        }
    }
    access
}

fn permission_mode(
    reading: &Reading<'_>,
    settings: &Settings,
    fields: &mut Fields<'_>,
) -> Option<PermissionMode> {
    let mode = fields.permission_mode("permissionMode")?;
    if mode == PermissionMode::BypassPermissions && settings.permissions.bypass_disabled {
        reading.warn("`permissionMode` is ignored: settings disable `bypassPermissions`");
        return None;
    }
    let usual = settings.permissions.default_mode.unwrap_or_default().min(PermissionMode::Default);
    // Inheriting could give the role more than it asked for.
    Some(if mode <= usual || reading.grants(Power::PermissionMode) { mode } else { usual })
}

/// The servers that the agent names, and those that it defines.
fn servers(
    reading: &Reading<'_>,
    settings: &Settings,
    fields: &mut Fields<'_>,
) -> (Vec<String>, Vec<McpServer>) {
    let (mut names, mut servers) = (Vec::new(), Vec::new());
    for item in fields.items("mcpServers") {
        match item {
            Value::String(text) => names.extend(fields::split(&text, &[','])),
            Value::Object(entries) => {
                servers.extend(mcp::read::servers(reading, settings, entries))
            }
            _ => reading
                .warn("an item of `mcpServers` is ignored: it must be a name or a definition"),
        }
    }
    (names, servers)
}
