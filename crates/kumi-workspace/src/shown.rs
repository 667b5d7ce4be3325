//! What one member has been shown of each file, which is the base of its changes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kumi_core::MemberName;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::error::Result;
use crate::ledger::{Applied, Ledger};
use crate::store::{blob, path_in};
use crate::text;
use crate::version::{Stamp, State};

/// Every line of a file.
pub(crate) const ALL_LINES: Range<usize> = 0..usize::MAX;

/// What a member knows of one file.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Seen {
    /// The file as the member takes it to be, which need never have been on disk.
    pub version: State,
    /// The last state on disk that the member was told of, even if not shown in full.
    pub told: State,
    /// Whether the member has read or written the file itself, and not only seen diffs of it.
    pub read: bool,
    /// While the file has this stamp, it holds `told`.
    pub stamp: Option<Stamp>,
}

impl Seen {
    pub(crate) fn exactly(version: State, read: bool) -> Self {
        Self { version, told: version, read, stamp: None }
    }
}

type Files = BTreeMap<PathBuf, Seen>;

pub(crate) struct Shown {
    member: MemberName,
    ledger: Arc<Ledger>,
    /// Loaded when first needed.
    files: Mutex<Option<Files>>,
}

impl Shown {
    pub(crate) fn new(member: MemberName, ledger: Arc<Ledger>) -> Self {
        Self { member, ledger, files: Mutex::default() }
    }

    fn files(&self) -> Result<MappedMutexGuard<'_, Files>> {
        let mut files = self.files.lock();
        if files.is_none() {
            let sql = "SELECT path, version, told, read FROM shown WHERE member = ?";
            let rows = self.ledger.store.query(sql, [self.member.as_str()], |row| {
                let (version, told, read) = (row.get(1)?, row.get(2)?, row.get(3)?);
                Ok((path_in(row, 0)?, Seen { version, told, read, stamp: None }))
            })?;
            *files = Some(rows.into_iter().collect());
        }
        Ok(MutexGuard::map(files, Option::get_or_insert_default))
    }

    pub(crate) fn get(&self, path: &Path) -> Result<Option<Seen>> {
        Ok(self.files()?.get(path).copied())
    }

    /// The files that may have changed since the member was last told of them.
    pub(crate) fn suspects(&self) -> Result<Vec<(PathBuf, Seen)>> {
        let unchanged = |path: &Path, seen: &Seen| match Stamp::at(path) {
            None => seen.told.is_none(),
            stamp => stamp == seen.stamp,
        };
        let files = self.files()?;
        let suspects = files.iter().filter(|(path, seen)| !unchanged(path, seen));
        Ok(suspects.map(|(path, seen)| (path.clone(), *seen)).collect())
    }

    pub(crate) fn set(&self, path: &Path, seen: Seen) -> Result<()> {
        let mut files = self.files()?;
        let saved = |seen: &Seen| (seen.version, seen.told, seen.read);
        if files.get(path).map(saved) != Some(saved(&seen)) {
            self.ledger.store.execute(
                "INSERT OR REPLACE INTO shown VALUES (?, ?, ?, ?, ?)",
                (self.member.as_str(), blob(path), seen.version, seen.told, seen.read),
            )?;
        }
        files.insert(path.to_owned(), seen);
        Ok(())
    }

    /// What the member knows of a file that it took for `old` after seeing `lines` of `now`.
    pub(crate) fn after_seeing(
        &self,
        old: State,
        now: State,
        lines: Range<usize>,
    ) -> Result<State> {
        let store = &self.ledger.store;
        let Some(version) = now.filter(|_| old != now && lines != ALL_LINES) else {
            return Ok(now);
        };
        let (Some(old), Some(new)) = (store.text(old)?, store.text(now)?) else { return Ok(now) };
        store.keep(&text::absorb(&old, &new, &lines), version.mode).map(Some)
    }

    /// Notes that the member has read `lines` of `now`.
    pub(crate) fn read(&self, path: &Path, now: State, lines: Range<usize>) -> Result<()> {
        let Some(seen) = self.get(path)? else { return self.set(path, Seen::exactly(now, true)) };
        let version = self.after_seeing(seen.version, now, lines)?;
        let told = if version == now { now } else { seen.told };
        self.set(path, Seen { version, told, read: true, stamp: None })
    }

    /// Adds the member's own change to what it knows, and nothing that others did.
    pub(crate) fn changed(&self, path: &Path, applied: Applied) -> Result<()> {
        let Applied { before, after, mine } = applied;
        let Some(seen) = self.get(path)? else {
            // If the file is not what the member made it, the next notice shows the difference.
            return if after == mine { Ok(()) } else { self.set(path, Seen::exactly(mine, false)) };
        };
        let merged = self.ledger.store.merge(before, seen.version, after)?;
        let version = merged.unwrap_or(seen.version);
        let told = if seen.told == before { after } else { version };
        self.set(path, Seen { version, told, read: seen.read, stamp: None })
    }

    /// Makes the next notice show what the member's refused change to `base` conflicted with. It
    /// does not count as shown before that, because the model may have made more calls unaware.
    pub(crate) fn conflicted(&self, path: &Path, base: State) -> Result<()> {
        let seen = self.get(path)?;
        let version = seen.map_or(base, |seen| seen.version);
        self.set(path, Seen::exactly(version, seen.is_some_and(|seen| seen.read)))
    }

    pub(crate) fn forget(&self) -> Result<()> {
        let mut files = self.files()?;
        self.ledger.store.execute("DELETE FROM shown WHERE member = ?", [self.member.as_str()])?;
        files.clear();
        Ok(())
    }
}
