//! Agent files: the roles of teammates and subagents.

mod lookup;
mod memory;
mod read;

use std::num::NonZeroU32;
use std::sync::Arc;

use indexmap::IndexMap;
use kumi_core::{Color, Effort, Isolation, PermissionMode};

pub use self::lookup::AgentError;
pub use self::memory::Memory;
use crate::loader::Loader;
use crate::site::Author;
use crate::{Hook, McpServer, Origin, Problem, Settings, ToolAccess};

/// Each with whether it gets the project's instructions, which a search has no use for.
const BUILT_IN: [(&str, bool); 4] = [
    (include_str!("built-in/general-purpose.md"), true),
    (include_str!("built-in/Explore.md"), false),
    (include_str!("built-in/Plan.md"), false),
    (include_str!("built-in/Bash.md"), true),
];

/// A role.
#[derive(Debug, Clone, PartialEq)]
pub struct Agent {
    /// Its `name`, or else its file's. A plugin's is `PLUGIN:name`.
    pub name: String,
    /// When to use it. An agent without one is not advertised.
    pub description: Option<String>,
    /// The file's body.
    pub prompt: String,
    /// Its work tools.
    pub tools: ToolAccess,
    /// Its model, unless it inherits one.
    pub model: Option<String>,
    /// What it may do unasked. The caller still limits this to what its creator may.
    pub permission_mode: Option<PermissionMode>,
    /// The most requests that it may make.
    pub max_turns: Option<NonZeroU32>,
    /// How hard it thinks.
    pub effort: Option<Effort>,
    /// Skills to preload.
    pub skills: Vec<String>,
    /// Servers that only it uses.
    pub mcp_servers: Vec<McpServer>,
    /// The run's servers that it names.
    pub mcp_server_names: Vec<String>,
    /// Hooks that fire only for it.
    pub hooks: Vec<Hook>,
    /// Its notes from earlier runs.
    pub memory: Option<Memory>,
    /// Whether it always runs in the background as a subagent.
    pub background: bool,
    /// Whether it gets a checkout of its own.
    pub isolation: Option<Isolation>,
    /// Its colour in the terminal.
    pub color: Option<Color>,
    /// Its first input when it is the lead's role.
    pub initial_prompt: Option<String>,
    /// Whether it gets the instruction files.
    pub wants_instructions: bool,
    /// Whether it is part of Kumi, and so has no file.
    pub built_in: bool,
    /// Its file.
    pub origin: Origin,
    /// What of its file does not apply, to tell the user when a member takes the role.
    pub problems: Vec<Problem>,
}

/// Reads all agents by name, highest precedence first.
pub(crate) fn load(
    loader: &Loader<'_>,
    settings: &Settings,
    plugins: &[Origin],
) -> IndexMap<String, Arc<Agent>> {
    let site = loader.site;
    let folders =
        site.managed_folder().into_iter().chain(site.project_folders()).chain([site.user_folder()]);
    let places = folders.map(|(folder, author)| (Origin::file(folder.join("agents")), author));

    let mut agents = IndexMap::<String, Arc<Agent>>::new();
    let mut undescribed = Vec::new();
    for (place, author) in places.chain(plugins.iter().map(|place| (place.clone(), Author::User))) {
        for path in loader.markdown_files(&author, &place.path) {
            let Some(text) = loader.prose(&path) else { continue };
            let reading = loader.reading(&author, Origin { path, plugin: place.plugin.clone() });
            let Some(agent) = read::agent(&reading, settings, &text, Some(&place.path)) else {
                continue;
            };
            match agents.get(&agent.name) {
                _ if agent.description.is_none() => undescribed.push(agent),
                None => drop(agents.insert(agent.name.clone(), Arc::new(agent))),
                Some(first) if first.origin.path.starts_with(&place.path) => {
                    let (name, first) = (&agent.name, first.origin.path.display());
                    reading.warn(format!(
                        "the name `{name}` is taken by {first}, which is used instead"
                    ));
                }
                Some(_) => {}
            }
        }
    }
    // A stray `Plan.md` of notes must not take the place of a real agent.
    for agent in built_in(loader, settings).chain(undescribed) {
        agents.entry(agent.name.clone()).or_insert_with(|| Arc::new(agent));
    }
    agents
}

fn built_in(loader: &Loader<'_>, settings: &Settings) -> impl Iterator<Item = Agent> {
    BUILT_IN.into_iter().filter_map(move |(text, wants_instructions)| {
        let reading = loader.reading(&Author::User, Origin::file("(built in)"));
        Some(Agent {
            wants_instructions,
            built_in: true,
            ..read::agent(&reading, settings, text, None)?
        })
    })
}
