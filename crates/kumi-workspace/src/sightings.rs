//! The versions that files pass through while a command writes in place.
//!
//! Nothing says whether the command or the user's editor wrote one. So each is kept as it appears,
//! and the latest is noted at once, for a host that is killed before the command ends.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use rustix::process::Pid;

use crate::error::Result;
use crate::ledger::Ledger;
use crate::records::Credit;
use crate::store::{Store, blob, path_in};
use crate::tree::{Survey, Tree};
use crate::version::{self, Source, State};

/// How much one command's sightings may add to the store, and the least that one counts for.
const MAX_BYTES: usize = 256 << 20;
const MIN_BYTES: usize = 16 << 10;

/// How many versions may wait in memory to be stored, and the largest that is.
const BACKLOG: usize = 32;
const MAX_FILE_BYTES: u64 = 8 << 20;

/// A file's bytes and mode, or nothing if it is gone.
type Glimpse = Option<(Vec<u8>, u32)>;

/// Reads files the moment that they change. A version that is replaced before that is lost, so
/// storing them is left to another thread.
pub(crate) struct Spotter {
    tree: Arc<Tree>,
    before: Arc<Survey>,
    glimpses: SyncSender<(PathBuf, Glimpse)>,
    keeper: JoinHandle<Sightings>,
}

pub(crate) struct Sightings {
    ledger: Arc<Ledger>,
    root: PathBuf,
    credit: Credit,
    before: Arc<Survey>,
    /// What each file has held since, oldest first.
    versions: BTreeMap<PathBuf, Vec<State>>,
    bytes: usize,
}

impl Spotter {
    pub(crate) fn new(
        tree: Arc<Tree>,
        before: Arc<Survey>,
        ledger: Arc<Ledger>,
        credit: Credit,
    ) -> Self {
        let (root, versions) = (tree.root.clone(), BTreeMap::new());
        let mut sightings =
            Sightings { ledger, root, credit, before: Arc::clone(&before), versions, bytes: 0 };
        let (glimpses, backlog) = mpsc::sync_channel(BACKLOG);
        let keeper = thread::spawn(move || {
            // The comparison afterwards reports a store that cannot be written.
            backlog.into_iter().for_each(|(name, glimpse)| _ = sightings.keep(name, glimpse));
            sightings
        });
        Self { tree, before, glimpses, keeper }
    }

    /// Has what the file `name` holds now kept, if it is of a kind that is merged.
    pub(crate) fn see(&self, name: &Path) {
        let path = self.tree.root.join(name);
        let was_kept = self.before.files.get(name).is_none_or(|file| file.kept.is_some());
        let is_versioned = was_kept && self.before.covers(name) && self.tree.includes(&path);
        if is_versioned && let Ok(glimpse) = glimpse(&path) {
            _ = self.glimpses.send((name.to_owned(), glimpse));
        }
    }

    pub(crate) fn finish(self) -> Sightings {
        drop(self.glimpses);
        self.keeper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn glimpse(path: &Path) -> io::Result<Glimpse> {
    let Some((source, meta)) = version::open(path)? else { return Ok(None) };
    let mut bytes = Vec::new();
    match source {
        Source::Link(target) => bytes = target,
        Source::File(_) if meta.len() > MAX_FILE_BYTES => Err(io::ErrorKind::FileTooLarge)?,
        Source::File(file) => _ = file.take(meta.len()).read_to_end(&mut bytes)?,
    }
    Ok(Some((bytes, version::mode_of(&meta))))
}

impl Sightings {
    fn keep(&mut self, name: PathBuf, glimpse: Glimpse) -> Result<()> {
        if self.bytes > MAX_BYTES {
            return Ok(());
        }
        let (store, before) = (&self.ledger.store, self.before.state(&name));
        let now = glimpse.as_ref().map(|(bytes, mode)| store.keep(bytes, *mode)).transpose()?;
        if now == self.versions.get(&name).and_then(|it| it.last().copied()).unwrap_or(before) {
            return Ok(());
        }
        self.bytes += glimpse.map_or(0, |(bytes, _)| bytes.len()).max(MIN_BYTES);
        let (path, (member, task)) = (self.root.join(&name), self.credit.columns());
        self.versions.entry(name).or_default().push(now);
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
