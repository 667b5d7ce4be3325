//! Where a piece of configuration came from.

use std::path::PathBuf;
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
