//! Reads files on behalf of their authors, and keeps the record of what was not applied.
//!
//! [`Reading::grants`] is the one gate of trust. A value that needs trust is stored only behind it,
//! so what an untrusted project asks for never exists in a [`Config`](crate::Config).

use std::cell::{RefCell, RefMut};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::site::{Author, Site};
use crate::syntax::json::{self, Object};
use crate::syntax::text;
use crate::{FileError, Inventory, Origin, Power, Problem, Severity, Withheld, limits};

#[derive(Default)]
pub(crate) struct Report {
    /// Everything that was declared, whether or not it applies.
    pub(crate) inventory: Inventory,
    pub(crate) withheld: Vec<Withheld>,
    /// The first reason why no run may start.
    pub(crate) refusal: Option<FileError>,
}

pub(crate) struct Loader<'a> {
    pub(crate) site: &'a Site,
    report: RefCell<Report>,
}

impl<'a> Loader<'a> {
    pub(crate) fn new(site: &'a Site) -> Self {
        Self { site, report: RefCell::default() }
    }

    pub(crate) fn reading<'b>(&'b self, author: &'b Author, origin: Origin) -> Reading<'b> {
        Reading { loader: self, author, origin }
    }

    pub(crate) fn inventory(&self) -> RefMut<'_, Inventory> {
        RefMut::map(self.report.borrow_mut(), |report| &mut report.inventory)
    }

    pub(crate) fn problem(&self, problem: impl Into<Problem>) {
        self.inventory().problems.push(problem.into());
    }

    pub(crate) fn refuse(&self, error: FileError) {
        self.problem(error.clone());
        self.report.borrow_mut().refusal.get_or_insert(error);
    }

    /// Reads a JSON object whose absence or failure does not stop a run.
    pub(crate) fn object(&self, path: &Path) -> Object {
        json::read(path).map_err(|error| self.problem(error)).unwrap_or_default()
    }

    /// Reads the value of a flag that takes a file or JSON. Returns the file, or else the flag.
    pub(crate) fn flag(&self, flag: &str, value: &str) -> (PathBuf, Object) {
        let sources = &self.site.sources;
        let is_inline = value.trim_start().starts_with('{');
        let path = if is_inline { flag.into() } else { sources.resolve(&sources.cwd, value) };
        let text = if is_inline {
            Ok(value.to_owned())
        } else {
            text::require(&path).and_then(text::Text::intact)
        };
        let object = text.and_then(|text| json::parse(&path, &text)).map_err(|error| {
            self.refuse(error.with_hint(format!("{flag} takes a JSON file, or a JSON object")));
        });
        (path, object.unwrap_or_default())
    }

    /// Whether `path` stays where its author may lead, once links are followed.
    pub(crate) fn may_follow(&self, author: &Author, path: &Path) -> bool {
        let boundary = match author {
            Author::User => return true,
            Author::Project { boundary, .. } => boundary,
            Author::Unknown => &self.site.sources.project_root,
        };
        path.canonicalize().map_or_else(|_| !path.exists(), |real| real.starts_with(boundary))
            || self.reading(author, Origin::file(path)).grants(Power::OutsideFiles)
    }

    /// Visits what is at or under `top`, in order of name. `visit` says whether to enter a folder.
    pub(crate) fn walk(
        &self,
        author: &Author,
        top: &Path,
        mut visit: impl FnMut(&Path, bool) -> bool,
    ) {
        if !top.exists() || !self.may_follow(author, top) {
            return;
        }
        let walk = WalkDir::new(top).follow_links(true).max_depth(limits::FOLDER_DEPTH);
        let mut entries =
            walk.sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str())).into_iter();
        for _ in 0..limits::FOLDER_ENTRIES {
            let entry = match entries.next() {
                None => return,
                Some(Ok(entry)) => entry,
                Some(Err(error)) => {
                    let cause = error
                        .io_error()
                        .map_or("its links form a loop".into(), ToString::to_string);
                    self.problem(FileError::new(
                        error.path().unwrap_or(top),
                        format!("skipped: {cause}"),
                    ));
                    continue;
                }
            };
            let is_folder = entry.file_type().is_dir();
            let allowed = !entry.path_is_symlink() || self.may_follow(author, entry.path());
            if !(allowed && visit(entry.path(), is_folder)) && is_folder {
                entries.skip_current_dir();
            }
        }
        let message = format!("only the first {} entries were searched", limits::FOLDER_ENTRIES);
        self.problem(FileError::new(top, message));
    }

    /// The Markdown files at or under `top`.
    pub(crate) fn markdown_files(&self, author: &Author, top: &Path) -> Vec<PathBuf> {
        let mut files = Vec::new();
        self.walk(author, top, |path, is_folder| {
            let hidden = path != top && file_name(path).starts_with('.');
            if !hidden && !is_folder && is_markdown(path) {
                files.push(path.to_owned());
            }
            !hidden
        });
        files
    }

    /// Reads prose, which is still of use with a few characters lost.
    pub(crate) fn prose(&self, path: &Path) -> Option<String> {
        let text = text::read(path).map_err(|error| self.problem(error)).ok()??;
        if let Some(damage) = text.damage {
            self.problem(damage);
        }
        (!text.text.contains('\0')).then_some(text.text)
    }

    pub(crate) fn finish(self) -> Report {
        self.report.into_inner()
    }
}

/// One file that is being read.
pub(crate) struct Reading<'a> {
    pub(crate) loader: &'a Loader<'a>,
    pub(crate) author: &'a Author,
    pub(crate) origin: Origin,
}

impl Reading<'_> {
    pub(crate) fn path(&self) -> &Path {
        &self.origin.path
    }

    pub(crate) fn report(&self, severity: Severity, message: impl AsRef<str>) {
        self.loader.problem(Problem::new(severity, self.path(), message));
    }

    pub(crate) fn notice(&self, message: impl AsRef<str>) {
        self.report(Severity::Notice, message);
    }

    pub(crate) fn warn(&self, message: impl AsRef<str>) {
        self.report(Severity::Warning, message);
    }

    /// Whether this file may use `power`. If not, that is recorded.
    pub(crate) fn grants(&self, power: Power) -> bool {
        if self.loader.site.trusts(self.author) {
            return true;
        }
        let withheld = &mut self.loader.report.borrow_mut().withheld;
        let mut of_this_file = withheld.iter().rev().take_while(|item| item.path == self.path());
        if !of_this_file.any(|item| item.power == power) {
            withheld.push(Withheld { path: self.path().to_owned(), power });
        }
        false
    }

    /// `items`, if this file may use `power`, and otherwise none.
    pub(crate) fn admit<T>(&self, power: Power, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let items: Vec<T> = items.into_iter().collect();
        if items.is_empty() || self.grants(power) { items } else { Vec::new() }
    }
}

pub(crate) fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(crate) fn file_stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
