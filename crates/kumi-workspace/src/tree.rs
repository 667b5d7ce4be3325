//! A folder that members work in, and surveys of all that is in it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use kumi_shell::Env;
use parking_lot::Mutex;
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};
use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::ignored::{Fresh, Ignored};
use crate::lookout::Lookout;
use crate::store::{MAX_TEXT_BYTES, Store};
use crate::version::{Stamp, State};
use crate::{paths, swap};

/// The most files in a survey. A home folder has more, and is no place to copy or compare.
const MAX_FILES: usize = 300_000;

/// The most ignored folders that commands write to directly, since each costs a mount. Changes to
/// the others are moved out of the overlay afterwards.
const MAX_PASSED_THROUGH: usize = 16;

pub(crate) struct Tree {
    pub root: PathBuf,
    pub ignored: Ignored,
    /// Paths inside the root that are no part of the tree.
    excluded: Vec<PathBuf>,
    /// Ignored folders below the top that commands have written to.
    in_use: Mutex<BTreeSet<PathBuf>>,
    turns: Arc<RwLock<()>>,
    last_survey: Mutex<Arc<Survey>>,
    /// Posted when a command first writes in place.
    pub lookout: OnceLock<Lookout>,
}

/// Every file of a tree outside its ignored folders, by its path from the root.
#[derive(Default, Clone)]
pub(crate) struct Survey {
    pub files: HashMap<PathBuf, Surveyed>,
    /// The folders that were looked into, the root included.
    pub folders: HashSet<PathBuf>,
    pub ignored: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy)]
pub(crate) struct Surveyed {
    /// Its kept version, unless it is unreadable or was too large.
    pub kept: State,
    pub stamp: Stamp,
    /// Whether the stamp will show any later change.
    settled: bool,
}

/// Whether a survey keeps the files that are too large to merge.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Large {
    Keep,
    Skip,
}

impl Tree {
    pub(crate) fn new(root: PathBuf, env: &Arc<Env>, excluded: &[PathBuf]) -> Self {
        Self {
            ignored: Ignored::new(root.clone(), Arc::clone(env)),
            excluded: excluded.iter().filter(|path| path.starts_with(&root)).cloned().collect(),
            root,
            in_use: Mutex::default(),
            turns: Arc::default(),
            last_survey: Mutex::default(),
            lookout: OnceLock::new(),
        }
    }

    /// Waits until no command is writing in place, and keeps the next from starting.
    pub(crate) async fn between_turns(&self) -> OwnedRwLockReadGuard<()> {
        Arc::clone(&self.turns).read_owned().await
    }

    /// Waits for a command's turn to write in place, in which nobody else in the team writes.
    pub(crate) async fn take_turn(&self) -> OwnedRwLockWriteGuard<()> {
        Arc::clone(&self.turns).write_owned().await
    }

    /// The ignored folders at the top and those in use, found without walking the tree.
    pub(crate) fn ignored_folders(&self) -> Vec<PathBuf> {
        let top = self.root.read_dir().into_iter().flatten().flatten();
        let top = top.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let in_use = self.in_use.lock().clone();
        top.map(|entry| PathBuf::from(entry.file_name()))
            .chain(in_use.into_iter().filter(|folder| self.root.join(folder).is_dir()))
            .filter(|folder| self.includes(&self.root.join(folder)))
            .filter(|folder| self.ignored.contains(folder, &Fresh::new()))
            .take(MAX_PASSED_THROUGH)
            .collect()
    }

    pub(crate) fn note_in_use(&self, folder: &Path) {
        let mut in_use = self.in_use.lock();
        // Python makes one small cache in every package, and they would take up all the mounts.
        let worth_a_mount = folder.iter().count() > 1 && !folder.ends_with("__pycache__");
        if worth_a_mount && in_use.len() < MAX_PASSED_THROUGH {
            in_use.insert(folder.to_owned());
        }
    }

    pub(crate) fn includes(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| name != ".git" && !swap::is_spare(name))
            && !self.excluded.iter().any(|excluded| excluded == path)
    }

    /// Keeps every file, reading only those that changed since the last survey. The folders in
    /// `still_ignored` are left out whatever the rules now say.
    pub(crate) fn survey(
        &self,
        store: &Store,
        large: Large,
        still_ignored: &BTreeSet<PathBuf>,
    ) -> Result<Arc<Survey>> {
        let mut last = self.last_survey.lock();
        let mut survey = Survey::default();
        let started = SystemTime::now();
        for (name, stamp) in self.walk(still_ignored, &mut survey)? {
            let known = last.files.get(&name).filter(|file| file.settled && file.stamp == stamp);
            let kept = match known.and_then(|file| file.kept) {
                None => self.keep(store, &name, stamp, large)?,
                kept => kept,
            };
            let settled = stamp.settled(started).is_some();
            survey.files.insert(name, Surveyed { kept, stamp, settled });
        }
        *last = Arc::new(survey);
        Ok(Arc::clone(&last))
    }

    /// Brings the entry for the file `name` up to date.
    pub(crate) fn resurvey(&self, store: &Store, survey: &mut Survey, name: &Path) -> Result<()> {
        let meta = self.root.join(name).symlink_metadata().ok();
        let Some(meta) = meta.filter(|meta| meta.is_file() || meta.is_symlink()) else {
            survey.files.remove(name);
            return Ok(());
        };
        let stamp = Stamp::of(&meta);
        let kept = self.keep(store, name, stamp, Large::Skip)?;
        survey.files.insert(name.to_owned(), Surveyed { kept, stamp, settled: false });
        Ok(())
    }

    fn keep(&self, store: &Store, name: &Path, stamp: Stamp, large: Large) -> Result<State> {
        if large == Large::Skip && stamp.size > MAX_TEXT_BYTES {
            return Ok(None);
        }
        let path = self.root.join(name);
        match store.capture(&path) {
            Err(Error::Io { path: failed, .. }) if failed == path => Ok(None),
            found => Ok(found?.state),
        }
    }

    /// The files outside ignored folders, none of which is read.
    pub(crate) fn names(&self) -> Result<impl Iterator<Item = PathBuf>> {
        Ok(self.walk(&BTreeSet::new(), &mut Survey::default())?.into_iter().map(|(name, _)| name))
    }

    /// Lists the files, and notes the folders in `survey`.
    fn walk(
        &self,
        still_ignored: &BTreeSet<PathBuf>,
        survey: &mut Survey,
    ) -> Result<Vec<(PathBuf, Stamp)>> {
        survey.folders.insert(PathBuf::new());
        let entries = WalkDir::new(&self.root).min_depth(1).into_iter().filter_entry(|entry| {
            let included = self.includes(entry.path());
            if !(included && entry.file_type().is_dir()) {
                return included;
            }
            let name = paths::relative(entry.path(), &self.root);
            let skip = still_ignored.contains(name) || self.ignored.contains(name, &Fresh::new());
            if skip {
                survey.ignored.insert(name.to_owned());
            } else {
                survey.folders.insert(name.to_owned());
            }
            !skip
        });
        let files: Vec<_> = entries
            .flatten()
            .filter(|entry| entry.file_type().is_file() || entry.file_type().is_symlink())
            .filter_map(|entry| {
                Some((
                    paths::relative(entry.path(), &self.root).to_owned(),
                    Stamp::at(entry.path())?,
                ))
            })
            .take(MAX_FILES + 1)
            .collect();
        if files.len() > MAX_FILES {
            return Err(Error::TooManyFiles { root: self.root.clone(), limit: MAX_FILES });
        }
        Ok(files)
    }
}

impl Survey {
    pub(crate) fn state(&self, name: &Path) -> State {
        self.files.get(name).and_then(|file| file.kept)
    }
}
