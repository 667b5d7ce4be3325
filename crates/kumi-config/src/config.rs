//! The configuration of one run.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::instructions::Instructions;
use crate::loader::{Loader, Report, is_markdown};
use crate::mcp::select::Declared;
use crate::nearby::LateSkills;
use crate::site::Site;
use crate::syntax::text;
use crate::{
    Agent, FileError, Hook, Instruction, McpServer, Plugin, Problem, Settings, Severity, Skill,
    Sources, Withheld, agents, listing, plugins, settings, skills,
};

/// The most that one line says of a file's unused parts.
const UNUSED_BYTES: usize = 400;

/// Everything that the files configure, less what needs a trust that the user has not given.
pub struct Config {
    pub(crate) site: Site,
    pub(crate) agents: IndexMap<String, Arc<Agent>>,
    /// The agents that were named by path, by that and by whether the user vouched for them.
    pub(crate) agents_by_path: Mutex<HashMap<(PathBuf, bool), Arc<Agent>>>,
    settings: Settings,
    hooks: Vec<Hook>,
    pub(crate) skills: IndexMap<String, Arc<Skill>>,
    pub(crate) late_skills: Mutex<LateSkills>,
    pub(crate) instructions: Instructions,
    plugins: Vec<Arc<Plugin>>,
    declared_servers: Declared,
    servers: OnceLock<McpServers>,
    problems: Vec<Problem>,
    withheld: Vec<Withheld>,
}

/// The MCP servers of a run.
#[derive(Debug, Clone)]
pub struct McpServers {
    /// The approved servers, each name once.
    pub servers: Vec<McpServer>,
    /// What went wrong in choosing them, beyond [`Config::problems`].
    pub problems: Vec<Problem>,
}

impl Config {
    /// Reads the set-up at `sources`.
    ///
    /// It fails only for settings that cannot be read, as those may hold deny rules, and for a
    /// bad `--mcp-config`. Anything else is one of the [`problems`](Self::problems).
    pub fn load(sources: &Sources) -> Result<Self, FileError> {
        let (mut config, report) = Self::read(sources);
        config.problems = report.inventory.problems;
        config.withheld = report.withheld;
        report.refusal.map_or(Ok(config), Err)
    }

    pub(crate) fn read(sources: &Sources) -> (Self, Report) {
        let site = Site::new(sources);
        let loader = Loader::new(&site);
        let (mut settings, mut hooks) = settings::load(&loader);
        let plugins = plugins::load(&loader, &settings);
        let path = settings.env.get("PATH").or(sources.env.get("PATH"));
        if let Some(path) = path.and_then(|path| plugins.extend_path(path)) {
            settings.env.insert("PATH".to_owned(), path);
        }
        hooks.extend(plugins.hooks.into_iter().filter(|_| !settings.switches.no_hooks));
        let agents = agents::load(&loader, &settings, &plugins.agents);
        let skills = skills::load(&loader, &settings, &plugins.skills, &plugins.commands);
        let instructions = Instructions::load(&loader, &settings);
        let declared_servers = Declared::load(&loader, &settings, plugins.servers);
        if let Some(error) = site.trust_store_error() {
            loader.problem(error.clone());
        }
        let report = loader.finish();
        let config = Self {
            site,
            agents,
            agents_by_path: Mutex::default(),
            settings,
            hooks,
            skills,
            late_skills: Mutex::default(),
            instructions,
            plugins: plugins.enabled,
            declared_servers,
            servers: OnceLock::new(),
            problems: Vec::new(),
            withheld: Vec::new(),
        };
        (config, report)
    }

    /// The settings of all levels, merged.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The hooks of settings and plugins, each once. Agents and skills carry their own.
    pub fn hooks(&self) -> &[Hook] {
        &self.hooks
    }

    /// The plugins that are installed and turned on.
    pub fn plugins(&self) -> &[Arc<Plugin>] {
        &self.plugins
    }

    /// The MCP servers for every member.
    ///
    /// The first call reads Claude Code's `.claude.json`, which can be megabytes, so it is worth
    /// making beside other start-up work.
    pub fn mcp(&self) -> &McpServers {
        self.servers.get_or_init(|| {
            let (servers, report) = self.resolve_mcp();
            McpServers { servers, problems: report.inventory.problems }
        })
    }

    pub(crate) fn resolve_mcp(&self) -> (Vec<McpServer>, Report) {
        let loader = Loader::new(&self.site);
        (self.declared_servers.select(&loader, &self.settings), loader.finish())
    }

    /// All agents, highest precedence first.
    pub fn agents(&self) -> impl Iterator<Item = &Arc<Agent>> {
        self.agents.values()
    }

    /// All skills and slash commands, highest precedence first.
    pub fn skills(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.skills.values()
    }

    /// The skill or slash command with this name, or else with it as its label or in one plugin.
    pub fn skill(&self, name: &str) -> Option<Arc<Skill>> {
        let name = name.trim().trim_start_matches('/');
        let is_label = |skill: &Arc<Skill>| skill.label.as_deref() == Some(name);
        let late = self.late_skills.lock().named(name);
        late.or_else(|| listing::find(&self.skills, name, is_label).cloned())
    }

    /// The agents to tell a model about, one a line, in [`LISTING_BYTES`](crate::limits::LISTING_BYTES).
    pub fn agent_listing(&self) -> String {
        let (built_in, files): (Vec<_>, Vec<_>) = self.agents().partition(|agent| agent.built_in);
        let advertised = built_in.into_iter().chain(files);
        listing::render(
            advertised.filter_map(|agent| Some((&*agent.name, agent.description.as_deref()?))),
        )
    }

    /// The skills that a model may use, likewise. It is empty if there are none.
    pub fn skill_listing(&self) -> String {
        let advertised = self.skills().filter(|skill| skill.model_invocable);
        listing::render(advertised.map(|skill| (&*skill.name, &*skill.description)))
    }

    /// The instructions for every request, in order.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions.always
    }

    /// What Kumi found and cannot apply.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// A line for each settings or plugin file with parts that have no effect. Those of an agent or
    /// a skill are for when it is used.
    pub fn unused(&self) -> Vec<String> {
        let mut files = IndexMap::<_, Vec<_>>::new();
        for Problem { path, message, severity } in &self.problems {
            if *severity == Severity::Notice && !is_markdown(path) {
                files.entry(path).or_default().push(message.as_str());
            }
        }
        let line = |(path, messages): (&PathBuf, Vec<_>)| {
            let messages = messages.join("; ");
            let shown = text::clip(&messages, UNUSED_BYTES);
            format!("{}: {shown} (`kumi inspect` lists all)", path.display())
        };
        files.into_iter().map(line).collect()
    }

    /// What was held back for want of trust.
    pub fn withheld(&self) -> &[Withheld] {
        &self.withheld
    }

    /// Whether a headless run must exit, naming `--trust` and `--bare`.
    pub fn stops_headless_run(&self) -> bool {
        self.withheld.iter().any(Withheld::stops_headless_run)
    }

    /// Whether the user trusts the project. This may read Claude Code's `.claude.json`.
    pub fn is_trusted(&self) -> bool {
        self.site.trusts(&self.site.project_author())
    }
}
