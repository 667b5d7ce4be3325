//! Finds files by name, and the walk that all searches share.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder, WalkState};
use kumi_core::Scope;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::error::Refusal;
use crate::member::Member;
use crate::{paths, swap};

/// The most names that one search lists.
const MAX_NAMES: usize = 100;

/// A search for files by name.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Glob {
    /// The glob, relative to `path`. One without a `/` matches at any depth.
    pub pattern: String,
    /// The resolved folder to search, by default the member's `cwd`.
    pub path: Option<PathBuf>,
}

/// Whether `scope` covers a file under `root` that is not ignored. It blocks.
pub fn any_file_matches(root: &Path, scope: &Scope) -> bool {
    walker(root, root, Vec::new()).build().flatten().any(|entry| {
        entry.file_type().is_some_and(|kind| !kind.is_dir())
            && scope.contains(paths::relative(entry.path(), root))
    })
}

/// A walk from `start` that follows no links, and skips what git ignores and what is `hidden`.
fn walker(start: &Path, root: &Path, hidden: Vec<PathBuf>) -> WalkBuilder {
    let mut walker = WalkBuilder::new(start);
    // In a repository, rules from above its top must not count. Outside one, any rules do.
    walker.require_git(root.join(".git").exists());
    walker.current_dir(root).hidden(false).git_global(false).filter_entry(move |entry| {
        entry.file_name() != ".git"
            && !swap::is_spare(entry.file_name())
            && !hidden.iter().any(|hidden| hidden == entry.path())
    });
    walker
}

impl Member {
    /// Where a search starts.
    pub(crate) fn search_start<'a>(&'a self, path: Option<&'a Path>) -> Result<&'a Path, Refusal> {
        let start = path.unwrap_or(&self.cwd);
        self.require_resolved(start)?;
        if start.exists() { Ok(start) } else { Err(self.missing(start)) }
    }

    pub(crate) fn walker(&self, start: &Path) -> WalkBuilder {
        walker(start, &self.tree.root, self.site.hidden.clone())
    }

    /// Visits the files of a walk in parallel, with one `visitor` for each thread.
    pub(crate) fn visit<V: FnMut(&DirEntry) + Send>(
        &self,
        walker: &WalkBuilder,
        visitor: impl Fn() -> V,
    ) {
        walker.build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                if let Ok(entry) = entry
                    && entry.file_type().is_some_and(|kind| !kind.is_dir())
                {
                    visit(&entry);
                }
                WalkState::Continue
            })
        });
    }

    pub(crate) fn glob(&self, query: &Glob) -> Result<String, Refusal> {
        let base = self.search_start(query.path.as_deref())?;
        let pattern = paths::relative(Path::new(&query.pattern), base);
        if pattern.is_absolute() || pattern.components().any(|part| part == Component::ParentDir) {
            let problem = "The pattern must stay inside the folder to search. Give that as `path`.";
            return Err(Refusal::Invalid(problem.to_owned()));
        }
        let anywhere = if query.pattern.contains('/') { "" } else { "**/" };
        let pattern = paths::relative(pattern, Path::new("."));
        let glob = GlobBuilder::new(&format!("{anywhere}{}", pattern.display()))
            .literal_separator(true)
            .build()
            .map_err(|error| Refusal::Invalid(error.to_string()))?;

        let is_literal =
            |folder: &&Path| !folder.to_string_lossy().contains(['*', '?', '[', '{', '\\']);
        let folder = pattern.ancestors().skip(1).find(is_literal).map(|folder| base.join(folder));
        let start = folder.filter(|folder| paths::is_real(folder));
        let mut walker = self.walker(start.as_deref().unwrap_or(base));
        let glob = glob.compile_matcher();
        // Dependencies and build products would crowd out the project's own files.
        let listing = self.list(&walker, base, &glob);
        let listing = listing.or_else(|| self.list(walker.standard_filters(false), base, &glob));
        Ok(listing.unwrap_or_else(|| "No files found.".to_owned()))
    }

    fn list(&self, walker: &WalkBuilder, base: &Path, glob: &GlobMatcher) -> Option<String> {
        let (newest, total) = (Mutex::new(BTreeSet::new()), AtomicUsize::new(0));
        self.visit(walker, || {
            |entry: &DirEntry| {
                let path = entry.path();
                if glob.is_match(paths::relative(path, base)) && self.warden.may_read(path) {
                    total.fetch_add(1, Ordering::Relaxed);
                    let modified = entry.metadata().ok().and_then(|meta| meta.modified().ok());
                    let mut newest = newest.lock();
                    newest.insert((Reverse(modified), path.to_owned()));
                    if newest.len() > MAX_NAMES {
                        newest.pop_last();
                    }
                }
            }
        });
        let (mut listing, total) = (String::new(), total.into_inner());
        for (_, path) in newest.into_inner() {
            let _ = writeln!(listing, "{}", paths::relative(&path, &self.cwd).display());
        }
        if total > MAX_NAMES {
            let _ =
                write!(listing, "[The newest {MAX_NAMES} of {total} files. Narrow the pattern.]");
        }
        (total > 0).then_some(listing)
    }
}
