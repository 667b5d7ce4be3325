//! The one way in which Kumi changes a file: lock, merge, record, then replace.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{Error, Result};
use crate::locks::PathLocks;
use crate::paths;
use crate::records::Credit;
use crate::store::Store;
use crate::swap::Swap;
use crate::version::{Found, State};
use crate::watch::Watches;

/// How often to merge again with a file that somebody outside the team keeps saving.
const ATTEMPTS: usize = 8;

/// Who is changing files, and on what terms.
pub(crate) struct Author<'a> {
    pub credit: Credit,
    /// Asked about every path that would change.
    pub permit: &'a dyn Fn(&Path) -> Result<(), String>,
    /// Whether the changes belong in the run's diff.
    pub listed: bool,
    /// Whether one refusal stops all of the changes.
    pub all_or_none: bool,
}

impl Author<'_> {
    /// Kumi itself, which may change anything, and changes all or nothing.
    pub(crate) fn kumi() -> Self {
        Self { credit: Credit::default(), permit: &|_| Ok(()), listed: false, all_or_none: true }
    }
}

/// A wish to change one file.
#[derive(Default)]
pub(crate) struct Proposal {
    /// What the author took the file to be.
    pub base: State,
    /// What the author made of that.
    pub mine: State,
    /// The file without this change. That is what is on disk, unless a command wrote in place.
    pub theirs: State,
    /// The modification time that `mine` should have.
    pub modified: Option<SystemTime>,
    /// A reason to refuse it whatever the merge says.
    pub veto: Option<String>,
}

impl Proposal {
    pub(crate) fn new(base: State, mine: State, theirs: State) -> Self {
        Self { base, mine, theirs, ..Self::default() }
    }
}

/// A proposal that went through, perhaps without changing anything.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Applied {
    pub before: State,
    pub after: State,
    pub mine: State,
}

/// A proposal that did not go through. Its version is kept under the number `kept`.
#[derive(Debug, Clone)]
pub(crate) enum Rejected {
    Conflict { kept: i64, base: State, theirs: State },
    Denied { kept: i64, reason: String },
}

pub(crate) type Verdict = Result<Applied, Rejected>;

/// What is to be done about one path.
struct Step<'a> {
    path: &'a Path,
    on_disk: Found,
    proposal: Proposal,
    verdict: Verdict,
}

impl Step<'_> {
    fn target(&self) -> State {
        self.verdict.as_ref().map_or(self.proposal.theirs, |applied| applied.after)
    }

    fn is_change(&self) -> bool {
        self.target() != self.proposal.theirs
    }

    fn swap(&self) -> Swap<'_> {
        let to = self.target();
        let modified = self.proposal.modified.filter(|_| to == self.proposal.mine);
        Swap { path: self.path, from: self.on_disk.state, to, modified }
    }
}

/// How far a [`Step`] got.
enum Progress {
    Done,
    /// The file changed under it, or it had to give way with the others.
    Again,
    Failed(String),
}

pub(crate) struct Ledger {
    pub store: Store,
    pub watches: Watches,
    locks: PathLocks,
}

impl Ledger {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, watches: Watches::default(), locks: PathLocks::default() }
    }

    /// Merges into each of `paths` what `propose` makes of it, given what is there. When an
    /// `all_or_none` change is refused, only the refusals are returned.
    pub(crate) fn apply<E: From<Error>>(
        &self,
        paths: &[PathBuf],
        author: &Author<'_>,
        propose: impl Fn(&Path, Found) -> Result<Proposal, E>,
    ) -> Result<BTreeMap<PathBuf, Verdict>, E> {
        let _locked = self.locks.lock(paths);
        let mut verdicts = BTreeMap::new();
        for attempt in 1..=ATTEMPTS {
            let open = paths.iter().filter(|path| !verdicts.contains_key(*path));
            let mut steps: Vec<_> =
                open.map(|path| self.plan(path, author, &propose)).collect::<Result<_, E>>()?;
            if author.all_or_none && steps.iter().any(|step| step.verdict.is_err()) {
                let refused = steps.into_iter().filter(|step| step.verdict.is_err());
                return Ok(refused.map(|step| (step.path.to_owned(), step.verdict)).collect());
            }
            // Deletions go first: they may make room for a folder or a file of the same name.
            steps.sort_by_key(|step| step.target().is_some());
            let progress = self.perform(&steps, author)?;
            let failed = progress.iter().any(|step| matches!(step, Progress::Failed(_)));
            for (step, progress) in steps.into_iter().zip(progress) {
                let verdict = match progress {
                    Progress::Done => step.verdict,
                    Progress::Failed(why) => self.deny(step.path, &step.proposal, author, why)?,
                    Progress::Again if attempt < ATTEMPTS => continue,
                    Progress::Again => {
                        let why = "another program keeps changing it".to_owned();
                        self.deny(step.path, &step.proposal, author, why)?
                    }
                };
                verdicts.insert(step.path.to_owned(), verdict);
            }
            if verdicts.len() == paths.len() || (author.all_or_none && failed) {
                break;
            }
        }
        Ok(verdicts)
    }

    /// [`Ledger::apply`] for one file.
    pub(crate) fn apply_one<E: From<Error>>(
        &self,
        path: &Path,
        author: &Author<'_>,
        propose: impl Fn(Found) -> Result<Proposal, E>,
    ) -> Result<Verdict, E> {
        let mut verdicts = self.apply(&[path.to_owned()], author, |_, found| propose(found))?;
        Ok(verdicts.remove(path).expect("a lone path always gets a verdict"))
    }

    fn plan<'a, E: From<Error>>(
        &self,
        path: &'a Path,
        author: &Author<'_>,
        propose: impl Fn(&Path, Found) -> Result<Proposal, E>,
    ) -> Result<Step<'a>, E> {
        // What lies behind a link is another file, and not this one's old version.
        let reachable = path.parent().is_some_and(paths::is_real);
        let looked = if reachable { self.store.capture(path) } else { Ok(Found::default()) };
        let (on_disk, unreadable) = match looked {
            Err(Error::Io { cause, .. }) => (Found::default(), Some(cause.to_string())),
            other => (other?, None),
        };
        let mut proposal = propose(path, on_disk)?;
        if unreadable.is_some() {
            proposal = Proposal { theirs: None, veto: unreadable, ..proposal };
        }
        let verdict = self.judge(path, &proposal, author)?;
        Ok(Step { path, on_disk, proposal, verdict })
    }

    fn judge(&self, path: &Path, proposal: &Proposal, author: &Author<'_>) -> Result<Verdict> {
        let &Proposal { base, mine, theirs, .. } = proposal;
        if mine == theirs {
            return Ok(Ok(Applied { before: theirs, after: theirs, mine }));
        }
        if let Some(reason) = (author.permit)(path).err().or_else(|| proposal.veto.clone()) {
            return self.deny(path, proposal, author, reason);
        }
        match self.store.merge(base, mine, theirs)? {
            // With `mine == base` the author only takes back what it has not seen, and must hear so.
            Ok(after) if mine != base => Ok(Ok(Applied { before: theirs, after, mine })),
            _ => {
                let reason = "it conflicts with a change that its author had not seen";
                let kept = self.store.refuse(path, mine, &author.credit, reason)?;
                Ok(Err(Rejected::Conflict { kept, base, theirs }))
            }
        }
    }

    fn deny(
        &self,
        path: &Path,
        proposal: &Proposal,
        author: &Author<'_>,
        reason: String,
    ) -> Result<Verdict> {
        let kept = self.store.refuse(path, proposal.mine, &author.credit, &reason)?;
        Ok(Err(Rejected::Denied { kept, reason }))
    }

    fn perform(&self, steps: &[Step<'_>], author: &Author<'_>) -> Result<Vec<Progress>> {
        let changes = steps.iter().filter(|step| step.is_change());
        let changes = changes.map(|step| (step.path, step.proposal.theirs, step.target()));
        let ids = self.store.begin(changes, &author.credit, author.listed)?;
        let progress = self.swap_all(steps, author.all_or_none);
        sync_folders(steps.iter().filter(|step| step.is_change()).map(|step| step.path));
        let changes = steps.iter().zip(&progress).filter(|(step, _)| step.is_change());
        for ((step, progress), id) in changes.zip(ids) {
            let made = matches!(progress, Progress::Done);
            if made {
                self.watches.replaced(step.path, step.on_disk);
            }
            self.store.end(id, made)?;
        }
        Ok(progress)
    }

    fn swap_all(&self, steps: &[Step<'_>], all_or_none: bool) -> Vec<Progress> {
        let mut progress = Vec::new();
        for step in steps {
            progress.push(match step.swap().run(&self.store) {
                Ok(true) => Progress::Done,
                Ok(false) => Progress::Again,
                Err(Error::Io { cause, .. }) => Progress::Failed(cause.to_string()),
                Err(other) => Progress::Failed(other.to_string()),
            });
            if all_or_none && !matches!(progress.last(), Some(Progress::Done)) {
                for (step, progress) in steps.iter().zip(&mut progress).rev().skip(1) {
                    let Swap { path, from, to, .. } = step.swap();
                    let back = Swap { path, from: to, to: from, modified: None };
                    // A file that somebody has built on already stays changed, and on record.
                    if back.run(&self.store).is_ok_and(|undone| undone) {
                        *progress = Progress::Again;
                    }
                }
                break;
            }
        }
        progress.resize_with(steps.len(), || Progress::Again);
        progress
    }

    /// Finishes the changes that a crash interrupted.
    pub(crate) fn recover(&self) -> Result<()> {
        for record in self.store.pending()? {
            let swap =
                Swap { path: &record.path, from: record.before, to: record.after, modified: None };
            swap.sweep(&self.store, record.pending.unwrap_or_default())?;
            let made = self.store.capture(swap.path).is_ok_and(|found| found.state == swap.to)
                || swap.run(&self.store).is_ok_and(|made| made);
            if !made {
                let reason =
                    "Kumi was interrupted while writing it, and the file has since changed";
                self.store.refuse(swap.path, swap.to, &record.credit, reason)?;
            }
            self.store.end(record.id, made)?;
        }
        self.store.adopt_unsettled(|_| true)
    }
}

/// Makes the renames of `files` durable. Some file systems cannot sync a folder, and the files are
/// in place either way, so a failure is no reason to refuse.
fn sync_folders<'a>(files: impl Iterator<Item = &'a Path>) {
    for folder in files.filter_map(Path::parent).collect::<BTreeSet<_>>() {
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::fs;

    use super::*;

    fn ledger() -> (tempfile::TempDir, PathBuf, Ledger) {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let ledger = Ledger::new(Store::new(&root, None));
        (dir, root, ledger)
    }

    #[test]
    fn a_save_between_the_merge_and_the_replacement_is_merged_too() {
        let (_dir, root, ledger) = ledger();
        let path = root.join("a");
        fs::write(&path, "1\n2\n3\n").unwrap();
        let base = ledger.store.capture(&path).unwrap().state;
        let mine = Some(ledger.store.keep(b"one\n2\n3\n", base.unwrap().mode).unwrap());
        let saved = Cell::new(false);
        let verdict = ledger.apply_one(&path, &Author::kumi(), |found| {
            if !saved.replace(true) {
                fs::write(&path, "1\n2\nthree\n").unwrap();
            }
            Ok::<_, Error>(Proposal::new(base, mine, found.state))
        });
        assert!(verdict.unwrap().is_ok());
        assert_eq!(fs::read_to_string(&path).unwrap(), "one\n2\nthree\n");
    }

    #[test]
    fn a_failure_halfway_takes_back_the_files_before_it() {
        let (_dir, root, ledger) = ledger();
        fs::write(root.join("file"), "in the way").unwrap();
        let mine = Some(ledger.store.keep(b"new", 0o644).unwrap());
        let paths = [root.join("a"), root.join("file/b")];
        let verdicts = ledger.apply(&paths, &Author::kumi(), |_, found| {
            Ok::<_, Error>(Proposal::new(None, mine, found.state))
        });
        assert_eq!(verdicts.unwrap().into_keys().collect::<Vec<_>>(), paths[1..]);
        assert!(!paths[0].exists());
        assert!(ledger.store.last_at(&paths[0]).unwrap().is_none());
    }

    #[test]
    fn recovery_finishes_what_was_recorded_and_spares_what_changed_since() {
        let (_dir, root, ledger) = ledger();
        let (untouched, edited) = (root.join("a"), root.join("b"));
        fs::write(&edited, "the user's").unwrap();
        let new = Some(ledger.store.keep(b"new", 0o644).unwrap());
        let changes = [(untouched.as_path(), None, new), (edited.as_path(), None, new)];
        ledger.store.begin(changes.into_iter(), &Credit::default(), true).unwrap();

        ledger.recover().unwrap();
        assert_eq!(fs::read_to_string(&untouched).unwrap(), "new");
        assert_eq!(fs::read_to_string(&edited).unwrap(), "the user's");
        assert_eq!(ledger.store.refused(None).unwrap()[0].path, edited);
        assert!(ledger.store.pending().unwrap().is_empty());
    }
}
