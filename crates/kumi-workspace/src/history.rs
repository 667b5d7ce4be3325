//! What a team did to the user's files, and taking it back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kumi_core::{MemberName, TaskId};
use rustix::process::test_kill_process;
use serde::Serialize;

use crate::error::{At, Error, Result};
use crate::ledger::{Author, Ledger, Proposal, Rejected};
use crate::project::Site;
use crate::records::Record;
use crate::store::{Store, path_in};
use crate::version::{State, Version};
use crate::{RefusedVersion, paths, text};

/// Lines around each change, as git shows them.
const CONTEXT: usize = 3;

/// How much of one file changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FileSummary {
    /// The file: relative to the root, or absolute if it lies outside.
    pub path: PathBuf,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
    /// Who changed it.
    pub authors: Vec<MemberName>,
}

/// What a team did to files, readable with or without its host. Its calls block.
/// Wherever a `task` is taken, `None` means the whole run.
pub struct History {
    ledger: Arc<Ledger>,
    root: PathBuf,
}

impl History {
    /// Opens the history in a team's private folder.
    pub fn open(state_dir: &Path) -> Result<Self> {
        let store = Store::new(&state_dir.canonicalize().at(state_dir)?, None);
        store.adopt_unsettled(|process| test_kill_process(process).is_err())?;
        let root = store.query("SELECT root FROM project", (), |row| path_in(row, 0))?.pop();
        Ok(Self { ledger: Arc::new(Ledger::new(store)), root: root.unwrap_or_default() })
    }

    pub(crate) fn of(site: &Site) -> Self {
        Self { ledger: Arc::clone(&site.ledger), root: site.tree.root.clone() }
    }

    /// The changes to the user's tree, as a unified diff.
    pub fn diff(&self, task: Option<&TaskId>) -> Result<String> {
        let mut diff = String::new();
        for (path, steps) in steps_by_file(&self.ledger.store, task)? {
            for step in steps {
                diff += &self.patch(paths::relative(&path, &self.root), &step)?;
            }
        }
        Ok(diff)
    }

    /// The same changes, counted by file.
    pub fn summary(&self, task: Option<&TaskId>) -> Result<Vec<FileSummary>> {
        let mut summaries = Vec::new();
        for (path, steps) in steps_by_file(&self.ledger.store, task)? {
            let (mut added, mut removed) = (0, 0);
            for step in &steps {
                if let Some((old, new)) = self.texts(step)? {
                    let (plus, minus) = text::count_changes(&old, &new);
                    (added, removed) = (added + plus, removed + minus);
                }
            }
            let authors: BTreeSet<_> = steps.into_iter().flat_map(|step| step.authors).collect();
            let (path, authors) = (self.name_of(&path), authors.into_iter().collect());
            summaries.push(FileSummary { path, added, removed, authors });
        }
        Ok(summaries)
    }

    /// The versions that were refused, oldest first.
    pub fn refused(&self, task: Option<&TaskId>) -> Result<Vec<RefusedVersion>> {
        let versions = self.ledger.store.refused(task)?.into_iter();
        Ok(versions.map(|kept| RefusedVersion { path: self.name_of(&kept.path), ..kept }).collect())
    }

    /// The bytes of a refused version.
    pub fn refused_content(&self, number: i64) -> Result<Vec<u8>> {
        self.ledger.store.refused_content(number)
    }

    /// Takes the changes back, all or none, and names the files. Later changes stay; if one is in
    /// the same lines, nothing is undone.
    pub fn undo(&self, task: Option<&TaskId>) -> Result<Vec<PathBuf>> {
        let store = &self.ledger.store;
        let records = store.listed(task)?;
        if records.is_empty() {
            return Ok(Vec::new());
        }
        let steps = fold(store, &records)?;
        let paths: Vec<_> = steps.keys().cloned().collect();
        let mut in_the_way = Vec::new();
        for (path, steps) in &steps {
            if reverse(store, steps, store.capture(path)?.state)?.is_none() {
                in_the_way.push(self.name_of(path));
            }
        }
        if !in_the_way.is_empty() {
            return Err(Error::LaterChanges(in_the_way));
        }
        let verdicts = self.ledger.apply(&paths, &Author::kumi(), |path, found| {
            let earlier = reverse(store, &steps[path], found.state)?;
            let earlier = earlier.ok_or_else(|| Error::LaterChanges(vec![self.name_of(path)]))?;
            Ok::<_, Error>(Proposal::new(found.state, earlier, found.state))
        })?;
        let mut undone = Vec::new();
        for (path, verdict) in verdicts {
            match verdict {
                Ok(applied) if applied.before == applied.after => {}
                Ok(applied) => {
                    if applied.after.is_none() {
                        paths::prune(&path, &self.root);
                    }
                    undone.push(self.name_of(&path));
                }
                Err(Rejected::Denied { reason, .. }) => {
                    return Err(std::io::Error::other(reason)).at(&path);
                }
                Err(Rejected::Conflict { .. }) => {
                    return Err(Error::LaterChanges(vec![self.name_of(&path)]));
                }
            }
        }
        store.unlist(records.iter().map(|record| record.id))?;
        Ok(undone)
    }

    fn name_of(&self, path: &Path) -> PathBuf {
        paths::relative(path, &self.root).to_owned()
    }

    /// Both sides of `step`, if they can be shown. A link's text is its target.
    fn texts(&self, step: &Step) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let text = |state: State| self.ledger.store.text(state.map(|it| Version { mode: 0, ..it }));
        Ok(text(step.before)?.zip(text(step.after)?))
    }

    /// One step in the form that `git apply` reads.
    pub(crate) fn patch(&self, name: &Path, step: &Step) -> Result<String> {
        let name = name.to_string_lossy();
        let side = |prefix| match format!("{prefix}/{name}") {
            odd if odd.contains(|c: char| c.is_control() || c == '"') => format!("{odd:?}"),
            plain => plain,
        };
        let mode = |it: Version| if it.is_link() { it.mode } else { 0o100_000 | it.mode };
        let modes = match (step.before.map(mode), step.after.map(mode)) {
            (None, Some(new)) => format!("new file mode {new:o}\n"),
            (Some(old), None) => format!("deleted file mode {old:o}\n"),
            (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
            _ => String::new(),
        };
        let [old_name, new_name] = [("a", step.before), ("b", step.after)]
            .map(|(prefix, state)| state.map_or("/dev/null".to_owned(), |_| side(prefix)));
        let body = match self.texts(step)? {
            Some((old, new)) if old == new => String::new(),
            Some((old, new)) => {
                let hunks = text::hunks(&old, &new, CONTEXT, usize::MAX).text;
                format!("--- {old_name}\n+++ {new_name}\n{hunks}")
            }
            None => format!("Binary files {old_name} and {new_name} differ\n"),
        };
        Ok(format!("diff --git {} {}\n{modes}{body}", side("a"), side("b")))
    }
}

/// Several changes to one file, taken together.
pub(crate) struct Step {
    pub before: State,
    pub after: State,
    pub authors: BTreeSet<MemberName>,
}

/// What `task` or the run did to each file. That is one step, unless somebody else changed the
/// same lines in between.
pub(crate) fn steps_by_file(
    store: &Store,
    task: Option<&TaskId>,
) -> Result<BTreeMap<PathBuf, Vec<Step>>> {
    fold(store, &store.listed(task)?)
}

fn fold(store: &Store, records: &[Record]) -> Result<BTreeMap<PathBuf, Vec<Step>>> {
    let mut files: BTreeMap<_, Vec<Step>> = BTreeMap::new();
    for record in records {
        let steps = files.entry(record.path.clone()).or_default();
        let author = record.credit.member.clone();
        if let Some(last) = steps.last_mut()
            && let Ok(after) = store.merge(record.before, record.after, last.after)?
            && after != last.after
        {
            last.after = after;
            last.authors.extend(author);
        } else {
            let (before, after, authors) =
                (record.before, record.after, author.into_iter().collect());
            steps.push(Step { before, after, authors });
        }
    }
    files.retain(|_, steps| {
        steps.retain(|step| step.before != step.after);
        !steps.is_empty()
    });
    Ok(files)
}

/// `state` without `steps`, unless later changes are in the way.
fn reverse(store: &Store, steps: &[Step], mut state: State) -> Result<Option<State>> {
    for step in steps.iter().rev() {
        let Ok(earlier) = store.merge(step.after, step.before, state)? else { return Ok(None) };
        state = earlier;
    }
    Ok(Some(state))
}
