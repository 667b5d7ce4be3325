//! Settings: the files of every level, merged in order of precedence.

mod edit;
mod layer;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use kumi_core::{Effort, Money, PermissionMode};
use serde_json::{Map, Value};
use strum::{Display, EnumString, VariantNames};

pub use self::edit::SettingsFile;
use self::layer::Layer;
use crate::loader::Loader;
use crate::site::{Author, Site};
use crate::syntax::json::{self, Object};
use crate::{Hook, Origin};

const FILE: &str = "settings.json";

/// The merged settings. It has no `Debug`, because `env` and `providers` may hold keys.
#[derive(Clone, Default)]
pub struct Settings {
    /// Variables to lay over the process's own, for providers, commands, hooks and servers.
    pub env: IndexMap<String, String>,
    /// The lead's model.
    pub model: Option<String>,
    /// The model of teammates that name none.
    pub teammate_model: Option<String>,
    /// The agent that gives the lead its role.
    pub agent: Option<String>,
    /// How hard models think.
    pub effort: Option<Effort>,
    /// The most that a run may spend.
    pub max_budget: Option<Money>,
    /// How many members that models spawned may be alive at once.
    pub max_members: Option<usize>,
    /// Where teammates are shown.
    pub teammate_mode: Option<TeammateMode>,
    /// Model providers by name, unparsed. A higher level replaces a provider whole.
    pub providers: Map<String, Value>,
    /// What members may do.
    pub permissions: Permissions,
    pub(crate) switches: Switches,
}

/// The settings that steer the rest of loading.
#[derive(Clone, Default)]
pub(crate) struct Switches {
    pub(crate) no_hooks: bool,
    pub(crate) no_skill_commands: bool,
    pub(crate) plugins: IndexMap<String, bool>,
    pub(crate) instruction_excludes: Vec<String>,
    pub(crate) enable_all_servers: Option<bool>,
    pub(crate) enabled_servers: Vec<String>,
    pub(crate) disabled_servers: Vec<String>,
}

/// The `permissions` of all levels.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Permissions {
    /// The mode to start in. It is never `bypassPermissions` if that is disabled.
    pub default_mode: Option<PermissionMode>,
    /// Whether `bypassPermissions` is forbidden, also to flags, agents and team files.
    pub bypass_disabled: bool,
    /// More working directories, absolute, those of `--add-dir` among them.
    pub additional_directories: Vec<PathBuf>,
    /// What runs unasked.
    pub allow: Vec<Rule>,
    /// What is always asked about.
    pub ask: Vec<Rule>,
    /// What never runs.
    pub deny: Vec<Rule>,
}

/// A permission rule, unparsed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    /// As it was written.
    pub text: String,
    /// The folder that a leading `/` in it stands for.
    pub base: PathBuf,
    /// Its file.
    pub path: PathBuf,
}

/// Where teammates are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum TeammateMode {
    /// In panes where the terminal has them.
    Auto,
    /// In Kumi's own screen.
    InProcess,
    /// In tmux panes.
    Tmux,
    /// In iTerm2 panes.
    Iterm2,
}

/// One place where settings may be.
struct Level {
    path: PathBuf,
    /// What a leading `/` in a rule stands for.
    base: PathBuf,
    author: Author,
}

/// The files below `--settings`, lowest precedence first.
fn levels(site: &Site) -> Vec<Level> {
    let sources = &site.sources;
    let root = &sources.project_root;
    let user = |dir: &Path| Level { path: dir.join(FILE), base: dir.into(), author: Author::User };
    let project =
        |path, base: &Path| Level { path, base: base.into(), author: site.project_author() };

    let mut dirs: Vec<_> = site.project_dirs().collect();
    dirs.reverse();
    let folders = || dirs.iter().filter_map(|dir| Some((site.dot_claude(dir)?, *dir)));
    let mut levels = vec![user(&site.claude_dir)];
    levels.extend(folders().map(|(folder, dir)| project(folder.join(FILE), dir)));
    let local = |dir: &&Path| project(dir.join(".claude/settings.local.json"), &sources.cwd);
    levels.extend(dirs.iter().map(local));
    levels.push(user(&sources.user_dir));
    if !sources.bare {
        levels.push(project(root.join(".kumi").join(FILE), root));
    }
    levels
}

pub(crate) fn load(loader: &Loader<'_>) -> (Settings, Vec<Hook>) {
    let sources = &loader.site.sources;
    let read = |path: &Path| {
        json::read::<Object>(path).unwrap_or_else(|error| {
            let hint = "correct the file: it may hold deny rules, so nothing runs without it";
            loader.refuse(if error.hint().is_some() { error } else { error.with_hint(hint) });
            Object::new()
        })
    };
    let mut settings = Settings::default();
    let apply = |settings: &mut Settings, level: Level, object, is_managed| {
        let reading = loader.reading(&level.author, Origin::file(level.path));
        Layer { reading: &reading, base: &level.base, is_managed, settings }.apply(object)
    };

    let mut hooks = Vec::new();
    for level in levels(loader.site) {
        let object = read(&level.path);
        hooks.extend(apply(&mut settings, level, object, false));
    }
    if let Some(value) = &sources.settings {
        let (path, object) = loader.flag("--settings", value);
        let base = path.parent().filter(|dir| dir.is_absolute()).unwrap_or(&sources.cwd).into();
        hooks.extend(apply(
            &mut settings,
            Level { path, base, author: Author::User },
            object,
            false,
        ));
    }
    let mut managed_hooks = Vec::new();
    if let Some(dir) = &sources.managed_dir {
        let path = dir.join("managed-settings.json");
        let object = read(&path);
        let level = Level { path, base: sources.project_root.clone(), author: Author::User };
        managed_hooks = apply(&mut settings, level, object, true);
    }
    if settings.switches.no_hooks {
        hooks.clear();
    }

    let permissions = &mut settings.permissions;
    permissions.additional_directories.extend(sources.add_dirs.iter().cloned());
    if permissions.bypass_disabled {
        permissions.default_mode.take_if(|mode| *mode == PermissionMode::BypassPermissions);
    }
    (settings, distinct(hooks.into_iter().chain(managed_hooks)))
}

/// A hook that several files repeat runs once.
fn distinct(hooks: impl Iterator<Item = Hook>) -> Vec<Hook> {
    let mut seen = HashSet::new();
    let identity = |hook: &Hook| {
        (
            hook.event,
            hook.matcher.as_str().to_owned(),
            hook.condition.clone(),
            format!("{:?}", hook.handler),
        )
    };
    hooks.filter(|hook| seen.insert(identity(hook))).collect()
}
