//! A member's tree that has a twin on another machine, with which it trades snapshots.
//!
//! Ignored files are in no snapshot: each stays on the machine where it was made.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kumi_core::TaskId;
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::depot::{Depot, File, Kind, Snapshot, names_in};
use crate::error::{At, Error, Refusal, Result};
use crate::git::Git;
use crate::ledger::{Author, Proposal, Rejected};
use crate::member::{Local, Member};
use crate::project::blocking;
use crate::settle::Settlement;
use crate::version::{Found, State, Version};
use crate::{Exit, Refused, Workspace, paths};

/// How many of the files that were merged last are looked at again, for a hook's changes.
const WATCHED_FILES: usize = 16;

const NOT_SENT: &str = "the user has an ignored file of that name, which you were not given";

/// A workspace whose tree can be recorded in a [`Depot`], and changed from there.
#[derive(Clone)]
pub struct Replica(Arc<Shared>);

struct Shared {
    local: Local,
    depot: Depot,
    /// Holds git's index of the tree, and is held by whatever uses that or changes the tree.
    index: Mutex<TempDir>,
    /// The task that the tree was last made ready for.
    task: Mutex<Option<TaskId>>,
    watched: Mutex<Vec<(PathBuf, State)>>,
}

/// What came of the twin's changes.
#[derive(Debug, Default)]
pub struct Merged {
    /// The files that changed here, relative to the root.
    pub changed: Vec<PathBuf>,
    /// The changes that were not applied, whose versions are kept.
    pub refused: Vec<Refused>,
    /// Whether any of those files is now other than the twin has it.
    pub differs: bool,
}

impl Replica {
    pub(crate) fn new(local: Local, depot: Depot) -> Result<Self> {
        let index = Mutex::new(TempDir::new_in(depot.dir()).at(depot.dir())?);
        let (task, watched) = Default::default();
        Ok(Self(Arc::new(Shared { local, depot, index, task, watched })))
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared, &Path) -> T + Send + 'static,
    ) -> T {
        let shared = Arc::clone(&self.0);
        blocking(move || work(&shared, &shared.index.lock().path().join("index"))).await
    }

    /// The tree as an ordinary workspace.
    pub fn workspace(&self) -> &dyn Workspace {
        &self.0.local
    }

    /// Refuses a change to the resolved `path` if the member may not make it.
    pub fn permit(&self, path: &Path) -> Result<(), Refusal> {
        let member = self.0.member();
        let denied = |reason| Refusal::Denied { path: member.name_of(path).to_owned(), reason };
        member.permit(path).map_err(denied)
    }

    /// What the command that is running has printed so far.
    pub fn printed(&self) -> Option<String> {
        Some(self.0.member().shell.get()?.printed()?.to_string())
    }

    /// Makes the tree ready for the member's task, and says whether it may have changed since the
    /// last merge: by being made ready, or because a hook has rewritten a file that was merged.
    pub async fn prepare(&self) -> Result<bool> {
        let task = self.0.member().warden.task();
        if *self.0.task.lock() == task && self.0.watched.lock().is_empty() {
            return Ok(false);
        }
        self.with(|shared, _| {
            let is_new = *shared.task.lock() != task;
            if is_new {
                shared.member().clear_for_task()?;
                *shared.task.lock() = task;
            }
            let moved = |(path, state): &(PathBuf, _)| Version::at(path).ok() != Some(*state);
            Ok(std::mem::take(&mut *shared.watched.lock()).iter().any(moved) || is_new)
        })
        .await
    }

    /// Records the tree on top of `parent`, which is returned if it holds the same.
    pub async fn snapshot(&self, parent: Option<Snapshot>) -> Result<Snapshot> {
        self.with(move |shared, index| shared.snapshot(index, parent.as_ref())).await
    }

    /// Merges the step from `from` to `to` as a change of the member's, under the team's say. The
    /// snapshots are not trusted. After an error nothing has changed.
    pub async fn merge(&self, from: Snapshot, to: Snapshot) -> Result<Merged> {
        self.with(move |shared, _| shared.merge(&from, &to)).await
    }

    /// Notes that the tree was checked out from `snapshot`.
    pub async fn assume(&self, snapshot: Snapshot) -> Result<()> {
        self.with(move |shared, index| shared.depot.relist(index, &snapshot)).await
    }

    /// Makes the tree hold `snapshot`, whatever it holds now.
    pub async fn reset(&self, snapshot: Snapshot) -> Result<()> {
        self.with(move |shared, index| shared.reset(index, &snapshot)).await
    }
}

/// The two sides of each file that a step changes, by its absolute path.
type Step = BTreeMap<PathBuf, (Option<File>, Option<File>)>;

impl Shared {
    fn member(&self) -> &Member {
        &self.local.0
    }

    fn snapshot(&self, index: &Path, parent: Option<&Snapshot>) -> Result<Snapshot> {
        let (tree, env) = (&self.member().tree, &self.member().site.env);
        // As in git, a file that is tracked stays so when a rule comes to ignore it. A member is
        // free to wreck its own repository, which then tracks nothing.
        let tracked = Git { root: &tree.root, env }.call("ls-files -z").bytes().unwrap_or_default();
        let mut known = self.depot.listed(index)?;
        known.extend(names_in(&tracked));
        let mut files: BTreeSet<_> = tree.names()?.collect();
        files.retain(|name| known.remove(name) || !tree.ignored.contains_file(name));
        files.extend(known.into_iter().filter(|name| {
            let path = tree.root.join(name);
            path.parent().is_some_and(paths::is_real)
                && path.symlink_metadata().is_ok_and(|meta| meta.is_file() || meta.is_symlink())
        }));
        self.depot.record(&tree.root, index, &files, parent)
    }

    fn step(&self, from: &Snapshot, to: &Snapshot) -> Result<(Vec<PathBuf>, Step)> {
        let root = &self.member().tree.root;
        let differences = self.depot.differences(from, to)?.into_iter();
        let step: Step = differences.map(|it| (root.join(it.name), (it.old, it.new))).collect();
        Ok((step.keys().cloned().collect(), step))
    }

    /// Keeps `file`. Git knows only whether it is executable; the rest of its mode is as `found`.
    fn keep(&self, file: Option<&File>, found: Found) -> Result<State> {
        let (Some(file), store) = (file, self.member().store()) else { return Ok(None) };
        let usual = found.state.filter(|version| !version.is_link()).map(|version| version.mode);
        let usual = usual.map_or_else(|| store.new_file_mode(), Ok)?;
        let mode = match (file.kind, usual & 0o100 != 0) {
            (Kind::Link, _) => Version::LINK,
            (Kind::Plain, true) => usual & !0o111,
            (Kind::Executable, false) => usual | (usual & 0o444) >> 2,
            (Kind::Plain, false) | (Kind::Executable, true) => usual,
        };
        store.keep(&file.bytes, mode).map(Some)
    }

    fn merge(&self, from: &Snapshot, to: &Snapshot) -> Result<Merged> {
        let (member, (paths, step)) = (self.member(), self.step(from, to)?);
        let proposed = Mutex::new(BTreeMap::new());
        let mut settlement = Settlement::new(member, true);
        settlement.merge(&paths, |path, found| {
            let (old, new) = &step[path];
            let (base, mine) = (self.keep(old.as_ref(), found)?, self.keep(new.as_ref(), found)?);
            proposed.lock().insert(path.to_owned(), mine);
            let veto = (base.is_none() && found.state.is_some()).then(|| NOT_SENT.to_owned());
            Ok(Proposal { veto, ..Proposal::new(base, mine, found.state) })
        })?;
        let proposed = proposed.into_inner();
        for (path, _) in proposed.iter().filter(|(_, state)| state.is_none()) {
            self.prune(path);
        }
        let differs = proposed.iter().any(|(path, mine)| Version::at(path).ok() != Some(*mine));
        *self.watched.lock() = proposed.into_iter().take(WATCHED_FILES).collect();
        let ran = settlement.finish(Exit::Code(0), String::new());
        Ok(Merged { changed: ran.changed, refused: ran.refused, differs })
    }

    fn reset(&self, index: &Path, snapshot: &Snapshot) -> Result<()> {
        let (paths, step) = self.step(&self.snapshot(index, Some(snapshot))?, snapshot)?;
        let verdicts =
            self.member().site.ledger.apply(&paths, &Author::kumi(), |path, found| {
                let wanted = self.keep(step[path].1.as_ref(), found)?;
                Ok::<_, Error>(Proposal::new(found.state, wanted, found.state))
            })?;
        for (path, verdict) in verdicts {
            match verdict {
                Ok(applied) if applied.after.is_none() => self.prune(&path),
                Err(Rejected::Denied { reason, .. }) => {
                    Err(std::io::Error::other(reason)).at(&path)?
                }
                _ => {}
            }
        }
        self.depot.relist(index, snapshot)
    }

    fn prune(&self, deleted: &Path) {
        if deleted.parent().is_some_and(paths::is_real) {
            paths::prune(deleted, &self.member().tree.root);
        }
    }
}
