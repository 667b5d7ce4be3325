//! Instruction files: `CLAUDE.md`, `AGENTS.md`, rules and what they import.

mod markup;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobSet};
use kumi_core::Scope;
use parking_lot::Mutex;

use crate::fields::Fields;
use crate::loader::{Loader, Reading};
use crate::site::Author;
use crate::sources::real;
use crate::syntax::frontmatter;
use crate::{ListedPath, Origin, Problem, Settings, Severity, limits};

/// One file of instructions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Instruction {
    /// Its file.
    pub path: PathBuf,
    /// Its text, without frontmatter or comments.
    pub text: Arc<str>,
}

/// A rule that applies only to some files, with its imports.
struct Conditional {
    base: PathBuf,
    scope: Scope,
    files: Vec<Instruction>,
}

impl Conditional {
    fn covers(&self, file: &Path) -> bool {
        file.strip_prefix(&self.base).is_ok_and(|relative| self.scope.contains(relative))
    }
}

/// What a folder below `cwd` holds.
struct Nested {
    files: Vec<Instruction>,
    rules: Vec<Conditional>,
}

/// Files that are not to be loaded again, by place and by content.
#[derive(Clone, Default)]
struct Seen {
    paths: HashSet<PathBuf>,
    texts: HashSet<Arc<str>>,
}

pub(crate) struct Instructions {
    pub(crate) always: Vec<Instruction>,
    conditional: Vec<Conditional>,
    seen: Seen,
    excludes: GlobSet,
    /// The folders below `cwd` that have been searched.
    nested: Mutex<HashMap<PathBuf, Nested>>,
}

impl Instructions {
    pub(crate) fn load(loader: &Loader<'_>, settings: &Settings) -> Self {
        let (site, sources) = (loader.site, &loader.site.sources);
        let (excludes, nothing) = (excludes(loader, settings), GlobSet::empty());
        let mut collector = Collector::new(loader, &nothing, Seen::default());
        if let Some(dir) = &sources.managed_dir {
            collector.file(&Author::User, &dir.join("CLAUDE.md"), 0);
        }
        collector.excludes = &excludes;
        collector.file(&Author::User, &site.claude_dir.join("CLAUDE.md"), 0);
        collector.rules(&Author::User, &site.claude_dir, &sources.project_root);

        let dirs: Vec<_> = sources.cwd.ancestors().filter(|_| !sources.bare).collect();
        for dir in dirs.into_iter().rev() {
            let project = sources.project_root.clone();
            let boundary = if dir.starts_with(&project) { project.clone() } else { dir.to_owned() };
            collector.folder(&Author::Project { project, boundary }, dir);
        }
        let Collector { files: always, conditional, seen, .. } = collector;
        Self { always, conditional, seen, excludes, nested: Mutex::default() }
    }

    /// The further instructions for the file at this real path.
    pub(crate) fn for_file(&self, loader: &Loader<'_>, file: &Path) -> Vec<Instruction> {
        let matching = |rules: &[Conditional]| -> Vec<_> {
            let covering = rules.iter().filter(|rule| rule.covers(file));
            covering.flat_map(|rule| rule.files.clone()).collect()
        };
        let mut found = matching(&self.conditional);
        let mut nested = self.nested.lock();
        for dir in loader.site.dirs_below(file) {
            let Nested { files, rules } = nested.entry(dir.to_owned()).or_insert_with(|| {
                let mut collector = Collector::new(loader, &self.excludes, self.seen.clone());
                collector.folder(&Author::Unknown, dir);
                Nested { files: collector.files, rules: collector.conditional }
            });
            found.extend(files.iter().cloned().chain(matching(rules)));
        }
        let mut texts = HashSet::new();
        found.retain(|instruction| texts.insert(Arc::clone(&instruction.text)));
        found
    }
}

fn excludes(loader: &Loader<'_>, settings: &Settings) -> GlobSet {
    let report = |error: globset::Error| {
        loader.problem(Problem::new(
            Severity::Warning,
            Path::new("claudeMdExcludes"),
            error.to_string(),
        ));
    };
    let patterns = settings.switches.instruction_excludes.iter();
    let globs = patterns.filter_map(|pattern| Glob::new(pattern).map_err(report).ok());
    GlobSet::new(globs).map_err(report).unwrap_or_default()
}

struct Collector<'a> {
    loader: &'a Loader<'a>,
    excludes: &'a GlobSet,
    seen: Seen,
    files: Vec<Instruction>,
    conditional: Vec<Conditional>,
    bytes: usize,
}

impl<'a> Collector<'a> {
    fn new(loader: &'a Loader<'a>, excludes: &'a GlobSet, seen: Seen) -> Self {
        Self { loader, excludes, seen, files: Vec::new(), conditional: Vec::new(), bytes: 0 }
    }

    fn folder(&mut self, author: &Author, dir: &Path) {
        let dot_claude = self.loader.site.dot_claude(dir).filter(|folder| folder.is_dir());
        self.file(author, &dir.join("CLAUDE.md"), 0);
        if let Some(folder) = &dot_claude {
            self.file(author, &folder.join("CLAUDE.md"), 0);
        }
        self.file(author, &dir.join("AGENTS.md"), 0);
        if let Some(folder) = &dot_claude {
            self.rules(author, folder, dir);
        }
        self.file(author, &dir.join("CLAUDE.local.md"), 0);
    }

    /// Adds the rules in a `.claude` folder, whose `paths` are relative to `base`.
    fn rules(&mut self, author: &Author, folder: &Path, base: &Path) {
        for path in self.loader.markdown_files(author, &folder.join("rules")) {
            let Some(source) = self.open(author, &path) else { continue };
            let reading = self.loader.reading(author, Origin::file(&path));
            let (head, body) = frontmatter::split(&source).unwrap_or((None, &source));
            let Some(scope) = scope(&reading, head.unwrap_or_default()) else {
                self.add(&reading, body, 0);
                continue;
            };
            // What this rule imports may be needed by another file that always applies.
            let mut apart = Collector::new(self.loader, self.excludes, self.seen.clone());
            apart.add(&reading, body, 0);
            self.conditional.push(Conditional { base: base.to_owned(), scope, files: apart.files });
        }
    }

    fn file(&mut self, author: &Author, path: &Path, hops: usize) {
        if let Some(source) = self.open(author, path) {
            self.add(&self.loader.reading(author, Origin::file(path)), source.trim(), hops);
        }
    }

    fn open(&mut self, author: &Author, path: &Path) -> Option<String> {
        let wanted =
            path.exists() && !self.excludes.is_match(path) && self.loader.may_follow(author, path);
        (wanted && self.seen.paths.insert(real(path))).then(|| self.loader.prose(path))?
    }

    fn add(&mut self, reading: &Reading<'_>, source: &str, hops: usize) {
        if self.bytes + source.len() > limits::INSTRUCTION_BYTES {
            let limit = limits::INSTRUCTION_BYTES >> 10;
            return reading
                .warn(format!("skipped: with it, instructions would be over {limit} KiB"));
        }
        let markup = markup::read(source);
        let text = Arc::from(markup.text);
        let path = reading.path().to_owned();
        self.loader.inventory().instructions.push(ListedPath { path: path.clone() });
        self.bytes += source.len();
        if self.seen.texts.insert(Arc::clone(&text)) && !text.is_empty() {
            self.files.push(Instruction { path, text });
        }
        for mention in markup.mentions {
            self.import(reading, &mention, hops + 1);
        }
    }

    fn import(&mut self, from: &Reading<'_>, mention: &str, hops: usize) {
        let folder = from.path().parent().unwrap_or(from.path());
        let path = self.loader.site.sources.resolve(folder, mention);
        if !path.is_file() {
            // Most other mentions are of people, packages or decorators.
            if mention.ends_with(".md") || mention.starts_with(['.', '~']) {
                from.notice(format!("the import `@{mention}` names no file"));
            }
        } else if hops <= limits::IMPORT_HOPS {
            self.file(from.author, &real(&path), hops);
        } else if !self.seen.paths.contains(&real(&path)) {
            from.warn(format!("`@{mention}` is not read: imports go {} deep", limits::IMPORT_HOPS));
        }
    }
}

/// The files that a rule is for, unless it is for all.
fn scope(reading: &Reading<'_>, head: &str) -> Option<Scope> {
    let mut fields = Fields::of_frontmatter(reading, head);
    let patterns = fields.separated("paths", &[',']);
    fields.skip(&["description", "name", "title"]);
    fields.finish("field");
    if patterns.is_empty() {
        return None;
    }
    // As in `.gitignore`, a pattern without a folder matches at any depth.
    let anchored = |pattern: &String| match pattern.trim_end_matches('/') {
        name if !name.contains('/') => format!("**/{name}"),
        path => path.trim_start_matches('/').to_owned(),
    };
    let is_valid = |pattern: &String| {
        Scope::new([pattern]).map_err(|error| reading.warn(format!("`paths`: {error}"))).is_ok()
    };
    Some(Scope::new(patterns.iter().map(anchored).filter(is_valid)).unwrap_or_default())
}
