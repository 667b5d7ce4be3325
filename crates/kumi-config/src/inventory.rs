//! Everything that a set-up declares, for `kumi inspect`.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::{Config, Problem, Severity, Sources};

/// What the files say, whether or not the project is trusted. It holds nothing that can be run.
///
/// Names are as the files have them, so they need escaping before they go to a terminal.
#[derive(Debug, Default, Serialize)]
pub struct Inventory {
    /// The agent files that have a name and a description.
    pub agents: Vec<ListedAgent>,
    /// The skills, by the names in their frontmatter or else by their folders'.
    pub skills: Vec<ListedFile>,
    /// The slash commands.
    pub commands: Vec<ListedFile>,
    /// One entry for each handler in settings and plugins, also for events that never fire.
    pub hooks: Vec<ListedHook>,
    /// The rules of all settings files.
    pub permissions: ListedRules,
    /// The MCP servers, approved or not.
    pub mcp_servers: Vec<ListedServer>,
    /// The instruction files and their imports, in order.
    pub instructions: Vec<ListedPath>,
    /// What Kumi cannot apply.
    pub problems: Vec<Problem>,
}

impl Inventory {
    /// Lists the set-up at `sources`. A file that would stop a run is one of the problems.
    pub fn take(sources: &Sources) -> Self {
        let (config, report) = Config::read(&Sources { trust: true, ..sources.clone() });
        let mut inventory = report.inventory;
        let user = config.resolve_mcp().1.inventory;
        inventory.mcp_servers.extend(user.mcp_servers);
        inventory.problems.extend(user.problems);
        inventory.problems.extend(invalid_rules(&config));
        inventory.mcp_servers.sort_by(|a, b| a.name.cmp(&b.name));
        inventory.mcp_servers.dedup();
        inventory
    }
}

/// The rules that cannot be parsed. A run finds these as it comes to use them.
fn invalid_rules(config: &Config) -> impl Iterator<Item = Problem> {
    let permissions = &config.settings().permissions;
    let of_settings = [&permissions.allow, &permissions.ask, &permissions.deny].into_iter();
    let of_settings = of_settings.flatten().map(|rule| (&rule.text, &rule.path));
    let of_agents = config.agents().flat_map(|agent| {
        let entries = agent.tools.only.iter().flatten().chain(&agent.tools.never);
        entries.map(|entry| (entry, &agent.origin.path))
    });
    let of_skills = config.skills().flat_map(|skill| {
        let entries = skill.allowed_tools.iter().chain(&skill.disallowed_tools);
        entries.map(|entry| (entry, &skill.origin.path))
    });
    of_settings.chain(of_agents).chain(of_skills).filter_map(|(text, path)| {
        let error = kumi_permissions::Rule::parse(text, Path::new("/")).err()?;
        Some(Problem::new(Severity::Warning, path, error.to_string()))
    })
}

/// An agent file.
#[derive(Debug, Serialize)]
pub struct ListedAgent {
    /// Its name.
    pub name: String,
    /// Its file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Its `model`, as written.
    pub model: Option<String>,
    /// Its `tools`, as written.
    pub tools: Option<Vec<String>>,
}

/// A skill or a command.
#[derive(Debug, Serialize)]
pub struct ListedFile {
    /// Its name.
    pub name: String,
    /// Its file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
}

/// A hook's handler.
#[derive(Debug, Serialize)]
pub struct ListedHook {
    /// Its event, as written.
    pub event: String,
    /// Its file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
}

/// Permission rules, as written.
#[derive(Debug, Default, Serialize)]
pub struct ListedRules {
    /// What runs unasked.
    pub allow: Vec<String>,
    /// What is always asked about.
    pub ask: Vec<String>,
    /// What never runs.
    pub deny: Vec<String>,
}

/// An MCP server.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct ListedServer {
    /// Its name.
    pub name: String,
}

/// An instruction file.
#[derive(Debug, Serialize)]
pub struct ListedPath {
    /// Its file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
}

/// Writes a path as JSON even if it is not UTF-8.
pub(crate) fn lossy<S: Serializer>(path: &Path, output: S) -> Result<S::Ok, S::Error> {
    output.collect_str(&path.display())
}
