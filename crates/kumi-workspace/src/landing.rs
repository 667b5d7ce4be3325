//! Carries changes between a worktree and the user's tree, in both directions.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use kumi_core::TaskId;

use crate::error::{At, Error, Refusal, Result, list};
use crate::history::Step;
use crate::ledger::{Author, Proposal, Rejected};
use crate::member::Member;
use crate::merge::MARKER;
use crate::records::Credit;
use crate::tree::Tree;
use crate::version::State;
use crate::worktree::{Bases, Worktree};
use crate::{History, Refreshed, Refused, paths};

/// Files of one tree and what they hold, by their absolute paths in the other.
type Incoming = BTreeMap<PathBuf, (PathBuf, State)>;

fn bound_for(tree: &Tree, files: Vec<(PathBuf, State)>) -> (Vec<PathBuf>, Incoming) {
    let incoming: Incoming =
        files.into_iter().map(|(name, state)| (tree.root.join(&name), (name, state))).collect();
    (incoming.keys().cloned().collect(), incoming)
}

impl Member {
    fn worktree(&self) -> Worktree<'_> {
        let member = self.access.worktree_owner(&self.name);
        Worktree { site: &self.site, member, tree: Arc::clone(&self.tree) }
    }

    pub(crate) fn diff(&self, task: &TaskId) -> Result<String> {
        let history = History::of(&self.site);
        if !self.access.isolated {
            return history.diff(Some(task));
        }
        let (worktree, bases) = (self.worktree(), self.worktree().bases()?);
        let changes = worktree.differences(&self.tree, &bases)?.into_iter();
        let patch = |(name, after): (PathBuf, State)| {
            let before = bases.get(&name).copied();
            history.patch(&name, &Step { before, after, authors: BTreeSet::new() })
        };
        changes.map(patch).collect()
    }

    /// Before a new task uses the worktree, takes out and keeps what ended tasks left unlanded.
    pub(crate) fn clear_for_task(&self) -> Result<()> {
        let Some(task) = self.access.isolated.then(|| self.warden.task()).flatten() else {
            return Ok(());
        };
        let worktree = self.worktree();
        let earlier = worktree.unlanded_tasks()?;
        if earlier.contains(&task) {
            return Ok(());
        }
        if !earlier.is_empty() && !earlier.iter().any(|task| self.warden.is_running(task)) {
            self.set_aside(&Credit { task: earlier.into_iter().next(), ..self.credit() })?;
            worktree.forget_tasks()?;
        }
        worktree.note_task(&task)
    }

    fn set_aside(&self, credit: &Credit) -> Result<()> {
        let (worktree, bases) = (self.worktree(), self.worktree().bases()?);
        let (paths, changes) = bound_for(&self.tree, worktree.differences(&self.tree, &bases)?);
        for (name, version) in changes.values() {
            let reason = "its task ended in a worktree without landing";
            self.store().refuse(&self.site.tree.root.join(name), *version, credit, reason)?;
        }
        let verdicts = self.site.ledger.apply(&paths, &Author::kumi(), |path, found| {
            let base = bases.get(&changes[path].0).copied();
            Ok::<_, Error>(Proposal::new(found.state, base, found.state))
        })?;
        for (path, verdict) in verdicts {
            match verdict {
                Ok(applied) if applied.after.is_none() => paths::prune(&path, &self.tree.root),
                Err(Rejected::Denied { reason, .. }) => Err(io::Error::other(reason)).at(&path)?,
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn refresh(&self) -> Result<Refreshed, Refusal> {
        self.clear_for_task()?;
        let (worktree, store) = (self.worktree(), self.store());
        let bases = worktree.bases()?;
        let (paths, incoming) =
            bound_for(&self.tree, worktree.differences(&self.site.tree, &bases)?);
        let unmarked = RefCell::new(BTreeSet::new());
        let author = Author { all_or_none: false, ..Author::kumi() };
        let verdicts = self.site.ledger.apply(&paths, &author, |path, found| {
            let (name, theirs) = &incoming[path];
            let (base, own) = (bases.get(name).copied(), found.state);
            let merged = match store.merge(base, own, *theirs)? {
                Ok(merged) => merged,
                Err(_) => store.merge_marked(base, own, *theirs)?.or_else(|| {
                    unmarked.borrow_mut().insert(name);
                    own
                }),
            };
            Ok::<_, Error>(Proposal::new(own, merged, own))
        })?;

        let (mut refreshed, mut taken) = (Refreshed::default(), Vec::new());
        for (path, verdict) in verdicts {
            let (name, theirs) = &incoming[&path];
            match verdict {
                Ok(applied) => {
                    taken.push((name.as_path(), *theirs));
                    refreshed
                        .changed
                        .extend((applied.before != applied.after).then(|| name.clone()));
                    if applied.after.is_none() {
                        paths::prune(&path, &self.tree.root);
                    }
                }
                Err(rejected) => {
                    let reason = self.refusal(&path, rejected, false)?.to_string();
                    refreshed.conflicts.push(Refused { path: name.clone(), reason });
                }
            }
        }
        worktree.set_bases(taken.into_iter())?;
        refreshed.conflicts.extend(unmarked.take().into_iter().map(|name| self.unmarked(name)));
        let bases = worktree.bases()?;
        refreshed
            .conflicts
            .extend(self.marked(&worktree.differences(&self.tree, &bases)?, &bases)?);
        Ok(refreshed)
    }

    /// A conflict that markers cannot show. It is reported once, and then the owner has decided.
    fn unmarked(&self, name: &Path) -> Refused {
        let reason = format!(
            "{} was changed or deleted both in your worktree and in the project, and the two cannot \
             be merged by lines. Compare yours with {}, and leave in your worktree what should land.",
            name.display(),
            self.site.tree.root.join(name).display()
        );
        Refused { path: name.to_owned(), reason }
    }

    /// Those of the worktree's `changes` that still have conflict markers.
    fn marked(&self, changes: &[(PathBuf, State)], bases: &Bases) -> Result<Vec<Refused>> {
        let markers = |state| -> Result<usize> {
            let text = self.store().text(state)?.unwrap_or_default();
            Ok(text.lines().filter(|line| *line == MARKER.as_bytes()).count())
        };
        let mut marked = Vec::new();
        for (name, state) in changes {
            if markers(*state)? > markers(bases.get(name).copied())? {
                let reason = format!(
                    "{} conflicts with changes in the project. Read it, and resolve each part that \
                     starts with `{MARKER}`.",
                    name.display()
                );
                marked.push(Refused { path: name.clone(), reason });
            }
        }
        Ok(marked)
    }

    pub(crate) fn land(&self) -> Result<Vec<PathBuf>, Refusal> {
        let (worktree, root) = (self.worktree(), &self.site.tree.root);
        let bases = worktree.bases()?;
        let changes = worktree.differences(&self.tree, &bases)?;
        if let Some(conflict) = self.marked(&changes, &bases)?.pop() {
            return Err(Refusal::Invalid(format!("Nothing has landed. {}", conflict.reason)));
        }
        let (paths, incoming) = bound_for(&self.site.tree, changes);
        let permit = |path: &Path| self.permit_name(paths::relative(path, root));
        let author = Author { all_or_none: true, ..self.author(&permit) };
        let verdicts = self.site.ledger.apply(&paths, &author, |path, found| {
            let (name, mine) = &incoming[path];
            Ok::<_, Error>(Proposal::new(bases.get(name).copied(), *mine, found.state))
        })?;

        let (mut landed, mut conflicts) = (Vec::new(), Vec::new());
        for (path, verdict) in verdicts {
            let name = incoming[&path].0.clone();
            match verdict {
                Ok(applied) => {
                    landed.extend((applied.before != applied.after).then_some(name));
                    if applied.after.is_none() {
                        paths::prune(&path, root);
                    }
                }
                Err(Rejected::Conflict { .. }) => conflicts.push(name),
                Err(Rejected::Denied { reason, .. }) => {
                    let reason =
                        format!("{}. So nothing has landed.", reason.trim_end_matches('.'));
                    return Err(Refusal::Denied { path: name, reason });
                }
            }
        }
        if !conflicts.is_empty() {
            return Err(Refusal::Invalid(format!(
                "Nothing has landed, because your changes conflict with new ones in {}. Complete \
                 the task again to have those merged into your worktree.",
                list(&conflicts)
            )));
        }
        worktree.set_bases(incoming.values().map(|(name, state)| (name.as_path(), *state)))?;
        worktree.forget_tasks()?;
        Ok(landed)
    }
}
