//! Reads MCP server entries, and expands the variables in them.

use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;

use super::{McpServer, McpTransport};
use crate::fields::{self, Fields};
use crate::loader::Reading;
use crate::syntax::json::Object;
use crate::{ListedServer, Power, Settings};

/// Reads a file of servers, which may leave out the `mcpServers` around them.
pub(crate) fn file(reading: &Reading<'_>, settings: &Settings, mut file: Object) -> Vec<McpServer> {
    file.shift_remove("$schema");
    let entries = if file.contains_key("mcpServers") {
        let mut fields = Fields::new(reading, file);
        let entries = fields.object("mcpServers");
        fields.finish("key");
        entries
    } else {
        file
    };
    let listed = entries.keys().map(|name| ListedServer { name: full_name(reading, name) });
    reading.loader.inventory().mcp_servers.extend(listed);
    servers(reading, settings, entries)
}

/// Reads entries by name.
pub(crate) fn servers(
    reading: &Reading<'_>,
    settings: &Settings,
    entries: Object,
) -> Vec<McpServer> {
    let read = |(name, entry): (String, Value)| {
        let server = Entry { reading, settings, name: &name }.read(entry);
        server
            .map_err(|why| reading.warn(format!("the MCP server `{name}` is not used: {why}")))
            .ok()?
    };
    reading.admit(Power::McpServers, entries.into_iter().filter_map(read))
}

fn full_name(reading: &Reading<'_>, name: &str) -> String {
    match &reading.origin.plugin {
        Some(plugin) => format!("plugin_{}_{name}", plugin.name),
        None => name.to_owned(),
    }
}

struct Entry<'a> {
    reading: &'a Reading<'a>,
    settings: &'a Settings,
    name: &'a str,
}

impl Entry<'_> {
    /// The server, unless it is turned off.
    fn read(&self, entry: Value) -> Result<Option<McpServer>, String> {
        let mut fields =
            Fields::new(self.reading, fields::object(entry).ok_or("it must be an object")?);
        if fields.flag("disabled") == Some(true) {
            return Ok(None);
        }
        let server = McpServer {
            name: full_name(self.reading, self.name),
            transport: self.transport(&mut fields)?,
            timeout: fields.duration("timeout", Duration::from_millis(1)),
            origin: self.reading.origin.clone(),
        };
        fields.skip(&["description", "comment", "_comment"]);
        fields.finish("MCP server field");
        Ok(Some(server))
    }

    fn transport(&self, fields: &mut Fields<'_>) -> Result<McpTransport, String> {
        let implied = if fields.peek("url").is_some() { "http" } else { "stdio" };
        match fields.word("type").as_deref().unwrap_or(implied) {
            "stdio" => {
                let mut env: IndexMap<_, _> =
                    self.folders().map(|(name, path)| (name.to_owned(), path)).collect();
                env.extend(self.expand_all(fields.texts_by_name("env")));
                Ok(McpTransport::Stdio {
                    command: self.expand(&fields.text("command").ok_or("it has no `command`")?),
                    args: fields.list("args").iter().map(|arg| self.expand(arg)).collect(),
                    env,
                })
            }
            "http" | "streamable-http" => Ok(McpTransport::Http {
                url: self.expand(&fields.text("url").ok_or("it has no `url`")?),
                headers: self.expand_all(fields.texts_by_name("headers")),
            }),
            other => Err(format!("Kumi speaks stdio and http, but not `{other}`")),
        }
    }

    fn folders(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.reading.origin.variables(&self.reading.loader.site.sources.project_root).into_iter()
    }

    fn variable(&self, name: &str) -> Option<String> {
        let process = &self.reading.loader.site.sources.env;
        let folder = self.folders().find(|(known, _)| *known == name).map(|(_, path)| path);
        folder.or_else(|| self.settings.env.get(name).or_else(|| process.get(name)).cloned())
    }

    fn expand_all(&self, texts: IndexMap<String, String>) -> IndexMap<String, String> {
        texts.into_iter().map(|(name, text)| (name, self.expand(&text))).collect()
    }

    /// Expands `${NAME}` and `${NAME:-default}`.
    fn expand(&self, mut rest: &str) -> String {
        let mut expanded = String::new();
        while let Some((before, after)) = rest.split_once("${")
            && let Some((inside, after)) = after.split_once('}')
        {
            let value = match inside.split_once(":-") {
                Some((name, default)) => {
                    self.variable(name).filter(|value| !value.is_empty()).unwrap_or(default.into())
                }
                None => self.variable(inside).unwrap_or_else(|| {
                    let name = self.name;
                    self.reading
                        .warn(format!("the MCP server `{name}` uses `{inside}`, which is not set"));
                    format!("${{{inside}}}")
                }),
            };
            expanded.extend([before, &value]);
            rest = after;
        }
        expanded + rest
    }
}
