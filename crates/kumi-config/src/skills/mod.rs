//! Skills and slash commands, which differ only in where their files are.

mod body;
mod read;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use kumi_core::Effort;

pub use self::body::{Invocation, Piece};
use crate::loader::{Loader, file_name, is_markdown};
use crate::site::Author;
use crate::{Hook, ListedFile, Origin, Problem, Settings, Severity};

/// Instructions that are loaded on demand, by [`Skill::expand`].
#[derive(Debug, Clone, PartialEq)]
pub struct Skill {
    /// What invokes it: its folder's name, a command's `folder:file`, or `PLUGIN:name`.
    pub name: String,
    /// The `name` in its frontmatter.
    pub label: Option<String>,
    /// What it is for, with its `when_to_use` and `paths`.
    pub description: String,
    /// What to type after it.
    pub argument_hint: Option<String>,
    /// Names for its arguments, by position.
    pub arguments: Vec<String>,
    /// Whether a model may invoke or preload it.
    pub model_invocable: bool,
    /// Whether the user may invoke it.
    pub user_invocable: bool,
    /// Permission rules that allow calls while it is in use.
    pub allowed_tools: Vec<String>,
    /// Permission rules that deny calls while it is in use.
    pub disallowed_tools: Vec<String>,
    /// The model for its turn.
    pub model: Option<String>,
    /// The effort for its turn.
    pub effort: Option<Effort>,
    /// Set if it runs in a subagent.
    pub fork: Option<Fork>,
    /// Hooks that fire from when it is invoked.
    pub hooks: Vec<Hook>,
    /// Globs of the files that it is for.
    pub paths: Vec<String>,
    /// Its file.
    pub origin: Origin,
    /// Whether it was found during the run, so that a model may have written it.
    pub found_late: bool,
    /// The commands that the file had when it was loaded and may run. No other ever runs.
    commands: HashSet<String>,
    project_root: Arc<Path>,
}

/// The subagent that a skill runs in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fork {
    /// Its type, if the skill names one.
    pub agent: Option<String>,
    /// Whether the invoker carries on meanwhile.
    pub background: bool,
}

impl Skill {
    /// The folder with its other files.
    pub fn dir(&self) -> &Path {
        self.origin.path.parent().unwrap_or(&self.origin.path)
    }
}

/// Reads all skills and then all commands by name, highest precedence first.
pub(crate) fn load(
    loader: &Loader<'_>,
    settings: &Settings,
    plugin_skills: &[Origin],
    plugin_commands: &[Origin],
) -> IndexMap<String, Arc<Skill>> {
    let site = loader.site;
    let folders: Vec<_> = site
        .managed_folder()
        .into_iter()
        .chain([site.user_folder()])
        .chain(site.project_folders())
        .collect();
    let places = |kind: &str, plugins: &[Origin]| -> Vec<_> {
        let own = folders.iter().map(|(folder, author)| (Origin::file(folder.join(kind)), author));
        own.chain(plugins.iter().map(|place| (place.clone(), &Author::User))).collect()
    };
    let project_root = Arc::from(site.sources.project_root.as_path());
    let read = |place: &Origin, author, path: PathBuf, name: String| {
        let text = loader.prose(&path)?;
        let reading = loader.reading(author, Origin { path, plugin: place.plugin.clone() });
        Some(read::skill(&reading, settings, &project_root, &name, &text))
    };

    let mut skills = IndexMap::new();
    for (place, author) in places("skills", plugin_skills) {
        for path in skill_files(loader, author, &place.path) {
            let name = file_name(path.parent().unwrap_or(&path));
            let Some(mut skill) = read(&place, author, path, name) else { continue };
            if let (Some(label), Some(_)) = (&skill.label, &place.plugin) {
                skill.name = place.qualify(label);
            }
            let name =
                skill.label.as_ref().filter(|_| place.plugin.is_none()).unwrap_or(&skill.name);
            loader
                .inventory()
                .skills
                .push(ListedFile { name: name.clone(), path: skill.origin.path.clone() });
            skills.entry(skill.name.clone()).or_insert_with(|| Arc::new(skill));
        }
    }
    for (place, author) in places("commands", plugin_commands) {
        for path in loader.markdown_files(author, &place.path) {
            let name = command_name(&place.path, &path);
            let Some(skill) = read(&place, author, path, name) else { continue };
            let listed = ListedFile { name: skill.name.clone(), path: skill.origin.path.clone() };
            loader.inventory().commands.push(listed);
            skills.entry(skill.name.clone()).or_insert_with(|| Arc::new(skill));
        }
    }
    skills
}

/// Reads the skills of `dir`, a folder below `cwd`. One whose name `is_taken` is `DIR:name`.
pub(crate) fn load_late(
    loader: &Loader<'_>,
    settings: &Settings,
    dir: &Path,
    is_taken: impl Fn(&str) -> bool,
) -> Vec<Arc<Skill>> {
    let root = Arc::from(loader.site.sources.project_root.as_path());
    let read = |path: PathBuf| {
        let (text, mut name) = (loader.prose(&path)?, file_name(path.parent()?));
        if is_taken(&name) {
            name = format!("{}:{name}", dir.strip_prefix(&root).ok()?.display());
        }
        let reading = loader.reading(&Author::Unknown, Origin::file(path));
        let skill = read::skill(&reading, settings, &root, &name, &text);
        Some(Arc::new(Skill { found_late: true, ..skill }))
    };
    let files = skill_files(loader, &Author::Unknown, &dir.join(".claude/skills"));
    files.into_iter().filter_map(read).collect()
}

/// The `SKILL.md` of each folder under `top`. A skill's own folder is not searched further.
fn skill_files(loader: &Loader<'_>, author: &Author, top: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    loader.walk(author, top, |path, is_folder| {
        if !is_folder {
            if path.parent() == Some(top) && is_markdown(path) && file_name(path) != "README.md" {
                let message = "a skill is a folder with a SKILL.md, so this file is not loaded";
                loader.problem(Problem::new(Severity::Notice, path, message));
            }
            return false;
        }
        let candidates = ["SKILL.md", "skill.md"].map(|name| path.join(name));
        let found =
            candidates.into_iter().find_map(|file| Some((file.symlink_metadata().ok()?, file)));
        let Some((metadata, file)) = found else { return true };
        if !metadata.is_symlink() || loader.may_follow(author, &file) {
            files.push(file);
        }
        path == top && top.ends_with("skills")
    });
    files
}

/// `a:b` for `a/b.md`.
fn command_name(top: &Path, file: &Path) -> String {
    let folder = if top == file { file.parent().unwrap_or(top) } else { top };
    let relative = file.strip_prefix(folder).unwrap_or(file).with_extension("");
    relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join(":")
}
