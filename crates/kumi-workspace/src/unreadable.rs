//! Finds the files that a member may not read, so that its commands cannot read them either.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use walkdir::{DirEntry, WalkDir};

use crate::Unreadable;

/// The files and folders that `patterns` cover now, for a command that runs in `tree`.
pub(crate) fn find(patterns: Vec<Unreadable>, tree: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for Unreadable { base, glob } in patterns {
        match glob {
            Some(glob) => search(&base, &glob, tree, &mut found),
            None => found.push(base),
        }
    }
    found
}

fn search(base: &Path, glob: &str, tree: &Path, found: &mut Vec<PathBuf>) {
    let Ok(matcher) = GlobBuilder::new(glob).literal_separator(true).build() else { return };
    let matcher = matcher.compile_matcher();
    let any_depth = glob.contains("**");
    // Searching a whole home folder or disk before every command would take minutes.
    let start = if any_depth && tree.starts_with(base) { tree } else { base };
    let depth = if any_depth { usize::MAX } else { glob.split('/').count() };
    let mut entries = WalkDir::new(start).min_depth(1).max_depth(depth).into_iter();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        let matches = entry.path().strip_prefix(base).is_ok_and(|path| matcher.is_match(path));
        if entry.file_type().is_dir() && (matches || is_generated(&entry)) {
            entries.skip_current_dir();
        }
        if matches {
            found.push(entry.into_path());
        }
    }
}

/// Whether a tool fills this folder. It is large, and a rule such as `*.pem` is not meant for it.
fn is_generated(folder: &DirEntry) -> bool {
    [".git", "node_modules", "target", ".venv", "venv"]
        .iter()
        .any(|name| folder.file_name() == *name)
}
