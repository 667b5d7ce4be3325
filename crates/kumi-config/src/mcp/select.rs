//! Chooses the servers of a run from all the places that declare them.

use std::path::PathBuf;

use indexmap::IndexMap;

use super::{McpServer, read};
use crate::claude_state::ProjectState;
use crate::loader::Loader;
use crate::site::Author;
use crate::syntax::json::Object;
use crate::{Origin, Problem, Settings, Severity};

/// The servers that are known without reading Claude Code's large state file.
pub(crate) struct Declared {
    plugins: Vec<McpServer>,
    project: Vec<McpServer>,
    flags: Vec<McpServer>,
    /// An administrator's list, which replaces all others.
    managed: Option<Vec<McpServer>>,
}

impl Declared {
    pub(crate) fn load(loader: &Loader<'_>, settings: &Settings, plugins: Vec<McpServer>) -> Self {
        let sources = &loader.site.sources;
        let read = |author: &Author, (path, file)| {
            read::file(&loader.reading(author, Origin::file(path)), settings, file)
        };
        let open = |path: PathBuf| (path.clone(), loader.object(&path));
        let author = loader.site.project_author();
        let mut project: Vec<_> = (loader.site.project_dirs())
            .map(|dir| read(&author, open(dir.join(".mcp.json"))))
            .collect();
        project.reverse();
        let flags = sources.mcp_config.iter().map(|value| loader.flag("--mcp-config", value));
        let managed = sources.managed_dir.as_ref().map(|dir| dir.join("managed-mcp.json"));
        Self {
            plugins,
            project: project.concat(),
            flags: flags.flat_map(|file| read(&Author::User, file)).collect(),
            managed: managed
                .filter(|path| path.exists())
                .map(|path| read(&Author::User, open(path))),
        }
    }

    /// Adds the user's own servers, and applies the approvals and the order of precedence.
    pub(crate) fn select(&self, loader: &Loader<'_>, settings: &Settings) -> Vec<McpServer> {
        if let Some(managed) = &self.managed {
            return managed.clone();
        }
        let site = loader.site;
        let state = site.claude_state().map_err(|error| loader.problem(error.clone())).ok();
        let absent = ProjectState::default();
        let local = site.project_state(&site.sources.project_root).filter(|_| !site.sources.bare);
        let local = local.unwrap_or(&absent);

        let reading = loader.reading(&Author::User, Origin::file(site.sources.claude_state_file()));
        let own = |entries: &Object| {
            let file = Object::from_iter([("mcpServers".to_owned(), entries.clone().into())]);
            read::file(&reading, settings, file)
        };
        let approved =
            self.project.iter().filter(|server| is_approved(loader, settings, local, server));
        let rising = (self.plugins.iter().cloned())
            .chain(state.into_iter().flat_map(|state| own(&state.mcp_servers)))
            .chain(approved.cloned())
            .chain(own(&local.mcp_servers))
            .filter(|server| !local.disabled_mcp_servers.contains(&server.name))
            .chain(self.flags.iter().cloned());
        let by_name: IndexMap<_, _> = rising.map(|server| (server.name.clone(), server)).collect();
        by_name.into_values().collect()
    }
}

/// Trusting a project approves its servers, unless the user approves them one by one.
fn is_approved(
    loader: &Loader<'_>,
    settings: &Settings,
    local: &ProjectState,
    server: &McpServer,
) -> bool {
    let lists = &settings.switches;
    if lists
        .disabled_servers
        .iter()
        .chain(&local.disabled_mcpjson_servers)
        .any(|name| *name == server.name)
    {
        return false;
    }
    let enabled: Vec<_> =
        lists.enabled_servers.iter().chain(&local.enabled_mcpjson_servers).collect();
    let approved =
        lists.enable_all_servers.unwrap_or(enabled.is_empty()) || enabled.contains(&&server.name);
    if !approved {
        let message = format!(
            "the MCP server `{}` is not used: it is not in `enabledMcpjsonServers`",
            server.name
        );
        loader.problem(Problem::new(Severity::Notice, &server.origin.path, message));
    }
    approved
}
