//! Gathers the files that a member's `knowledge` names.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use crate::loader::{Loader, file_name};
use crate::site::Author;
use crate::sources::real;
use crate::syntax::text;
use crate::{Config, FileError, Problem, limits};

/// Files to preload.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Knowledge {
    /// Each file under a heading with its path, within [`limits::KNOWLEDGE_BYTES`].
    pub text: String,
    /// The files that are in it.
    pub files: Vec<PathBuf>,
    /// Patterns that matched nothing, and files that were left out.
    pub problems: Vec<Problem>,
}

impl Config {
    /// Reads the files that `patterns` match.
    ///
    /// A pattern is a file, folder or glob: absolute, under `~`, or relative to the project's
    /// root. Failing that, it is looked for in the project's `.claude/knowledge` and then the
    /// user's, where `.md` may be left off.
    ///
    /// A model may have written the patterns, so `may_read` decides on each file's real path.
    pub fn knowledge(&self, patterns: &[String], may_read: impl Fn(&Path) -> bool) -> Knowledge {
        let loader = Loader::new(&self.site);
        let root = &self.site.sources.project_root;
        let mut knowledge = Knowledge::default();
        let mut seen = HashSet::new();
        for path in patterns.iter().flat_map(|pattern| find(&loader, pattern)) {
            let real = real(&path);
            if !seen.insert(real.clone()) {
                continue;
            }
            let room = limits::KNOWLEDGE_BYTES - knowledge.text.len();
            let section = if may_read(&real) {
                section(&path, root, room)
            } else {
                Err(FileError::new(&path, "left out: permissions do not allow reading it"))
            };
            match section {
                Ok(section) => {
                    knowledge.text += &section;
                    knowledge.files.push(path);
                }
                Err(error) => loader.problem(error),
            }
        }
        Knowledge { problems: loader.finish().inventory.problems, ..knowledge }
    }
}

fn section(path: &Path, root: &Path, room: usize) -> Result<String, FileError> {
    let limit = limits::KNOWLEDGE_BYTES >> 10;
    let no_room =
        || FileError::new(path, format!("left out: with it, knowledge would be over {limit} KiB"));
    // UTF-16 takes up to twice the bytes. Anything larger need not be read to be refused.
    if path.metadata().is_ok_and(|metadata| metadata.len() > 2 * room as u64) {
        return Err(no_room());
    }
    let text = text::require(path)?.intact()?;
    let section =
        format!("## {}\n\n{}\n\n", path.strip_prefix(root).unwrap_or(path).display(), text.trim());
    if section.len() <= room { Ok(section) } else { Err(no_room()) }
}

fn find(loader: &Loader<'_>, pattern: &str) -> Vec<PathBuf> {
    let (site, root) = (loader.site, &loader.site.sources.project_root);
    let shelves = [root.join(".claude/knowledge"), site.claude_dir.join("knowledge")];
    let on_shelves = shelves
        .iter()
        .flat_map(|shelf| [(shelf, pattern.into()), (shelf, format!("{pattern}.md"))]);
    for (base, pattern) in [(root, pattern.to_owned())].into_iter().chain(on_shelves) {
        match matches(loader, base, &pattern) {
            Ok(files) if files.is_empty() => {}
            Ok(files) => return files,
            Err(error) => {
                loader.problem(FileError::new(Path::new(&pattern), error.to_string()));
                return Vec::new();
            }
        }
    }
    loader.problem(FileError::new(Path::new(pattern), "this `knowledge` matches no file"));
    Vec::new()
}

fn matches(
    loader: &Loader<'_>,
    base: &Path,
    pattern: &str,
) -> Result<Vec<PathBuf>, globset::Error> {
    let sources = &loader.site.sources;
    let is_literal = sources.resolve(base, pattern).exists();
    let is_fixed = |part: &Component<'_>| {
        is_literal || !part.as_os_str().to_string_lossy().contains(['*', '?', '[', '{'])
    };
    let parts = || Path::new(pattern).components();
    let top = sources.resolve(base, parts().take_while(is_fixed).collect::<PathBuf>());
    let rest: PathBuf = parts().skip_while(is_fixed).collect();
    let rest = if rest.as_os_str().is_empty() { "**".into() } else { rest.to_string_lossy() };
    let glob = GlobBuilder::new(&rest).literal_separator(true).build()?;
    let glob = GlobSet::new([glob])?;
    let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };

    let mut files = Vec::new();
    loader.walk(&Author::User, &top, |path, is_folder| {
        let relative = path.strip_prefix(&top).unwrap_or(path);
        let name = file_name(relative);
        let is_clutter =
            name.starts_with('.') || matches!(name.as_str(), "node_modules" | "target");
        if is_clutter && !rest.split('/').any(|part| part == name) {
            return false;
        }
        if !is_folder && (path == top || glob.is_match(relative)) {
            files.push(path.to_owned());
        }
        relative.iter().count() < depth
    });
    Ok(files)
}
