//! Finds the plugins that Claude Code installed and that settings turn on, and their parts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::fields::{self, Fields};
use crate::loader::{Loader, Reading};
use crate::site::Author;
use crate::syntax::json::Object;
use crate::{Hook, McpServer, Origin, Plugin, Problem, Settings, Severity, hooks, mcp};

/// Parts of a plugin that only Claude Code uses.
const UNUSED_PARTS: [&str; 3] = [".lsp.json", "output-styles", "settings.json"];

/// Manifest keys that describe a plugin to people.
const DESCRIPTIVE: [&str; 11] = [
    "$schema",
    "version",
    "description",
    "author",
    "homepage",
    "repository",
    "license",
    "keywords",
    "category",
    "tags",
    "displayName",
];

/// What all plugins add. Agents, skills and commands are given as the places to search.
#[derive(Default)]
pub(crate) struct Plugins {
    pub(crate) enabled: Vec<Arc<Plugin>>,
    pub(crate) agents: Vec<Origin>,
    pub(crate) skills: Vec<Origin>,
    pub(crate) commands: Vec<Origin>,
    pub(crate) hooks: Vec<Hook>,
    pub(crate) servers: Vec<McpServer>,
}

pub(crate) fn load(loader: &Loader<'_>, settings: &Settings) -> Plugins {
    let mut plugins = Plugins::default();
    let enabled = settings.switches.plugins.iter().filter(|(_, enabled)| **enabled);
    let mut ids = enabled.map(|(id, _)| id).peekable();
    if ids.peek().is_none() {
        return plugins;
    }
    let folder = loader.site.claude_dir.join("plugins");
    let index_path = folder.join("installed_plugins.json");
    let index = Value::Object(loader.object(&index_path));
    for id in ids {
        let recorded = recorded_root(&index["plugins"][id], &loader.site.sources.project_root);
        match recorded.or_else(|| cached_root(&folder, id)) {
            Some(root) => {
                let data = id.replace(|c: char| !(c.is_ascii_alphanumeric() || c == '_'), "-");
                plugins.add(loader, settings, id, root, folder.join("data").join(data));
            }
            None => {
                let message = format!(
                    "the plugin `{id}` is turned on but not installed; Claude Code installs plugins"
                );
                loader.problem(Problem::new(Severity::Notice, &index_path, message));
            }
        }
    }
    plugins
}

/// The copy that was installed for this project, or else any other.
fn recorded_root(installs: &Value, project_root: &Path) -> Option<PathBuf> {
    let mut installs = fields::items(installs.clone());
    installs.sort_by_key(|install| match install["projectPath"].as_str() {
        Some(project) if Path::new(project) == project_root => 0,
        None => 1,
        Some(_) => 2,
    });
    let roots = installs.iter().filter_map(|install| install["installPath"].as_str());
    roots.map(PathBuf::from).find(|root| root.is_dir())
}

/// The newest copy in the cache, for a home folder that has moved since it was recorded.
fn cached_root(folder: &Path, id: &str) -> Option<PathBuf> {
    let (name, marketplace) = id.split_once('@')?;
    let versions = folder.join("cache").join(marketplace).join(name);
    if versions.join(".claude-plugin").is_dir() {
        return Some(versions);
    }
    let copies = versions.read_dir().ok()?.flatten().filter(|entry| entry.path().is_dir());
    Some(copies.max_by_key(|entry| entry.metadata().and_then(|data| data.modified()).ok())?.path())
}

impl Plugins {
    /// `path` with the plugins' `bin` folders, if they have any. They go last, to shadow nothing.
    pub(crate) fn extend_path(&self, path: &str) -> Option<String> {
        let folders = self.enabled.iter().map(|plugin| plugin.root.join("bin"));
        let folders = folders.filter(|folder| folder.is_dir());
        let added: String = folders.map(|folder| format!(":{}", folder.display())).collect();
        (!added.is_empty()).then(|| format!("{path}{added}"))
    }

    fn add(
        &mut self,
        loader: &Loader<'_>,
        settings: &Settings,
        id: &str,
        root: PathBuf,
        data: PathBuf,
    ) {
        let path = root.join(".claude-plugin/plugin.json");
        let mut manifest = loader.object(&path);
        let name = manifest.shift_remove("name").and_then(fields::scalar);
        let name = name.unwrap_or_else(|| id.split('@').next().unwrap_or(id).to_owned());
        let plugin = Arc::new(Plugin { name, root, data });
        let part = |path: &str| Origin {
            path: plugin.root.join(path).components().collect(),
            plugin: Some(Arc::clone(&plugin)),
        };
        let reading = loader.reading(&Author::User, Origin { path, ..part("") });
        let mut fields = Fields::new(&reading, manifest);

        for (key, places) in [("agents", &mut self.agents), ("commands", &mut self.commands)] {
            let named = fields.list(key);
            places.extend(
                named.iter().map(|path| part(path)).chain(named.is_empty().then(|| part(key))),
            );
        }
        let more_skills = fields.list("skills");
        self.skills
            .extend(distinct(more_skills.iter().map(|path| part(path)).chain([part("skills")])));

        for (reading, mut file) in
            objects(&reading, fields.items("hooks"), "hooks/hooks.json", &part)
        {
            file.retain(|key, _| !DESCRIPTIVE.contains(&key.as_str()));
            let events = file.shift_remove("hooks").and_then(fields::object).unwrap_or(file);
            self.hooks.extend(hooks::read::for_run(&reading, events));
        }
        for (reading, file) in objects(&reading, fields.items("mcpServers"), ".mcp.json", &part) {
            self.servers.extend(mcp::read::file(&reading, settings, file));
        }
        for unused in UNUSED_PARTS.iter().filter(|name| plugin.root.join(name).exists()) {
            reading.notice(format!("Kumi does not use a plugin's `{unused}`"));
        }
        fields.skip(&DESCRIPTIVE);
        fields.finish("plugin field");
        self.enabled.push(Arc::clone(&plugin));
    }
}

/// The objects in a manifest's field, those in the files that it names, and the usual file's.
fn objects<'a>(
    manifest: &Reading<'a>,
    items: Vec<Value>,
    usual: &str,
    part: &impl Fn(&str) -> Origin,
) -> Vec<(Reading<'a>, Object)> {
    let loader = manifest.loader;
    let files = distinct(items.iter().filter_map(Value::as_str).chain([usual]).map(part));
    let files = files.into_iter().map(|origin| (loader.object(&origin.path), origin));
    let inline = items
        .into_iter()
        .filter_map(fields::object)
        .map(|object| (object, manifest.origin.clone()));
    files
        .chain(inline)
        .map(|(object, origin)| (loader.reading(manifest.author, origin), object))
        .collect()
}

/// Manifests often name the usual places again.
fn distinct(origins: impl Iterator<Item = Origin>) -> Vec<Origin> {
    let mut origins: Vec<_> = origins.collect();
    origins.sort_by(|a, b| a.path.cmp(&b.path));
    origins.dedup();
    origins
}
