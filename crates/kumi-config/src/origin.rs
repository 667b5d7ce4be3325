//! Where a piece of configuration came from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The file that declares something.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    /// The file or, for text given on the command line, the flag.
    pub path: PathBuf,
    /// The plugin that the file is part of.
    pub plugin: Option<Arc<Plugin>>,
}

impl Origin {
    /// A file that is part of no plugin.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), plugin: None }
    }

    /// The variables through which this file may name folders, such as `CLAUDE_PLUGIN_ROOT`.
    pub fn variables(&self, project_root: &Path) -> Vec<(&'static str, String)> {
        let mut folders = vec![("CLAUDE_PROJECT_DIR", project_root)];
        if let Some(plugin) = &self.plugin {
            folders.push(("CLAUDE_PLUGIN_ROOT", &plugin.root));
            folders.push(("CLAUDE_PLUGIN_DATA", &plugin.data));
        }
        folders.into_iter().map(|(name, path)| (name, path.display().to_string())).collect()
    }

    /// `name` as others know it, which for part of a plugin is `PLUGIN:name`.
    pub(crate) fn qualify(&self, name: &str) -> String {
        self.plugin.as_ref().map_or_else(|| name.into(), |plugin| format!("{}:{name}", plugin.name))
    }
}

/// An installed plugin that is turned on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plugin {
    /// Its name, without the marketplace.
    pub name: String,
    /// Its folder: `CLAUDE_PLUGIN_ROOT`.
    pub root: PathBuf,
    /// Where it keeps its own files: `CLAUDE_PLUGIN_DATA`. The folder may not exist yet.
    pub data: PathBuf,
}
