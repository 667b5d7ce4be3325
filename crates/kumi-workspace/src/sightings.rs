//! The versions that files pass through while a command writes in place.
//!
//! Nothing says whether the command or the user's editor wrote one. So each is kept as it appears,
//! and the latest is noted at once, for a host that is killed before the command ends.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::process::Pid;

use crate::error::Result;
use crate::ledger::Ledger;
use crate::records::Credit;
use crate::store::{MAX_TEXT_BYTES, Store, blob, path_in};
use crate::tree::Survey;
use crate::version::{Stamp, State};

/// How much one command's sightings may add to the store, and the least that one counts for.
const MAX_BYTES: u64 = 256 << 20;
const MIN_BYTES: u64 = 16 << 10;

pub(crate) struct Sightings {
    ledger: Arc<Ledger>,
    root: PathBuf,
    credit: Credit,
    before: Arc<Survey>,
    /// What each file has held since, oldest first.
    versions: BTreeMap<PathBuf, Vec<State>>,
    bytes: u64,
}

impl Sightings {
    pub(crate) fn new(
        ledger: Arc<Ledger>,
        root: &Path,
        credit: Credit,
        before: Arc<Survey>,
    ) -> Self {
        Self { ledger, root: root.to_owned(), credit, before, versions: BTreeMap::new(), bytes: 0 }
    }

    /// Keeps what the file `name` holds now. If that fails, the comparison afterwards still finds
    /// its last version, and reports a store that cannot be written.
    pub(crate) fn see(&mut self, name: &Path) {
        let _ = self.keep(name);
    }

    fn keep(&mut self, name: &Path) -> Result<()> {
        let (store, path) = (&self.ledger.store, self.root.join(name));
        let size = Stamp::at(&path).map_or(0, |stamp| stamp.size);
        let was_not_kept = self.before.files.get(name).is_some_and(|file| file.kept.is_none());
        let is_versioned = self.before.covers(name) && !name.ends_with(".git") && !was_not_kept;
        if !is_versioned || size > MAX_TEXT_BYTES || self.bytes > MAX_BYTES {
            return Ok(());
        }
        let (before, now) = (self.before.state(name), store.capture(&path)?.state);
        if now == self.versions.get(name).and_then(|it| it.last().copied()).unwrap_or(before) {
            return Ok(());
        }
        self.bytes += size.max(MIN_BYTES);
        self.versions.entry(name.to_owned()).or_default().push(now);
        let (member, task) = self.credit.columns();
        store.execute(
            "INSERT OR REPLACE INTO unsettled VALUES (?, ?, ?, ?, ?, ?, ?)",
            (blob(&self.root), blob(&path), before, now, member, task, std::process::id()),
        )
    }

    /// The versions whose changes are not in the next one, nor in the file as `after` has it.
    pub(crate) fn displaced(&self, after: &Survey) -> Result<Vec<(&Path, State)>> {
        let is_temporary = |name: &Path| self.before.state(name).or(after.state(name)).is_none();
        let lasting = self.versions.iter().filter(|(name, _)| !is_temporary(name));
        let lasting =
            lasting.flat_map(|(name, seen)| seen.iter().copied().chain([after.state(name)]));
        let moved_into_place: HashSet<_> = lasting.flatten().map(|version| version.hash).collect();
        let (nothing, mut displaced) = (blake3::hash(b""), Vec::new());
        for (name, seen) in &self.versions {
            let (before, last) = (self.before.state(name), after.state(name));
            let mut next = last;
            for version in seen.iter().rev().flatten().filter(|version| version.hash != nothing) {
                let is = |state: State| state.is_some_and(|other| other.hash == version.hash);
                let lives_on = [before, next, last].into_iter().any(is)
                    || (is_temporary(name) && moved_into_place.contains(&version.hash))
                    || self.ledger.store.builds_on(before, Some(*version), next)?;
                next = Some(*version);
                displaced.extend((!lives_on).then_some((name.as_path(), next)));
            }
        }
        Ok(displaced)
    }
}

impl Store {
    /// Notes that what a command wrote below `root` has been through the merge.
    pub(crate) fn settle(&self, root: &Path) -> Result<()> {
        self.execute("DELETE FROM unsettled WHERE root = ?", [blob(root)])
    }

    /// Records what commands had written when their host died, so that it can be seen and undone.
    pub(crate) fn adopt_unsettled(&self, is_dead: impl Fn(Pid) -> bool) -> Result<()> {
        let sql = "SELECT path, before, after, member, task, process FROM unsettled";
        let rows = self.query(sql, (), |row| {
            let change: (_, State, State) = (path_in(row, 0)?, row.get(1)?, row.get(2)?);
            Ok((change, Credit::in_row(row, 3)?, Pid::from_raw(row.get(5)?)))
        })?;
        for ((path, before, after), credit, process) in rows {
            if !process.is_none_or(&is_dead) {
                continue;
            }
            let last = self.last_at(&path)?;
            if before != after && last.is_none_or(|it| (it.before, it.after) != (before, after)) {
                let change = std::iter::once((path.as_path(), before, after));
                self.begin(change, &credit, true)?
                    .into_iter()
                    .try_for_each(|id| self.end(id, true))?;
            }
            self.execute("DELETE FROM unsettled WHERE path = ?", [blob(&path)])?;
        }
        Ok(())
    }
}
