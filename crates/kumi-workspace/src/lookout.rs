//! Listens to the file system, to learn which files of a tree change and to see them as they do.
//!
//! Where events can be relied on, they spare a command the walk over the whole tree. Where they
//! cannot, or there are none, the tree is surveyed and they only add what was seen in between.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use notify::event::{EventKind, ModifyKind};
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use crate::error::Result;
use crate::ignored::{Fresh, Ignored};
use crate::paths;
use crate::sightings::{Sightings, Spotter};
use crate::store::{Store, blob};
use crate::tree::{Large, Survey, Tree};

/// The most changed files to remember by name. Past that, a survey is no slower.
const MAX_CHANGED: usize = 10_000;

/// How long to wait for events that are on their way, before doing without them.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Lookout {
    heard: Arc<Mutex<Heard>>,
    post: Mutex<Post>,
}

/// What the events have said since the last look.
#[derive(Default)]
struct Heard {
    /// Paths from the root.
    changed: HashSet<PathBuf>,
    /// False if something may have changed that `changed` does not name.
    is_whole: bool,
    /// Present while a command runs.
    spotter: Option<Spotter>,
}

struct Post {
    /// Missing if the system has no watch to spare.
    ears: Option<Ears>,
    latest: Arc<Survey>,
}

struct Ears {
    watcher: RecommendedWatcher,
    /// A file of Kumi's. Its event comes after all earlier ones, which shows that those were heard.
    bell: PathBuf,
    rung: Receiver<()>,
    /// Whether every change in the tree makes an event, and in order.
    is_reliable: bool,
}

/// A tree as it is now.
pub(crate) struct Look {
    pub survey: Arc<Survey>,
    /// The only files that can differ from the look before, if that is known.
    pub changed: Option<HashSet<PathBuf>>,
}

impl Lookout {
    pub(crate) fn new(root: &Path, store: &Store) -> Self {
        let heard = Arc::default();
        let ears = Ears::new(root, store, Arc::clone(&heard)).ok();
        Self { heard, post: Mutex::new(Post { ears, latest: Arc::default() }) }
    }

    /// Keeps every file that has changed. Folders in `still_ignored` stay out whatever the rules say.
    pub(crate) fn look(
        &self,
        tree: &Tree,
        store: &Store,
        still_ignored: &BTreeSet<PathBuf>,
    ) -> Result<Look> {
        let mut post = self.post.lock();
        let caught_up = post.ears.as_mut().is_some_and(Ears::catch_up);
        let (mut changed, was_whole) = {
            let mut heard = self.heard.lock();
            (std::mem::take(&mut heard.changed), std::mem::replace(&mut heard.is_whole, true))
        };
        changed.retain(|name| tree.includes(&tree.root.join(name)));
        let only_files = caught_up && was_whole && post.has_same_folders(tree, &changed);
        let looked = if only_files {
            post.amend(tree, store, &changed).map(|()| true)
        } else {
            post.survey(tree, store, still_ignored)
        };
        self.heard.lock().is_whole &= matches!(looked, Ok(true));
        looked?;
        Ok(Look { survey: Arc::clone(&post.latest), changed: only_files.then_some(changed) })
    }

    /// Shows `spotter` every file that is written from now on, or was since the last look.
    pub(crate) fn start(&self, spotter: Spotter) {
        let mut heard = self.heard.lock();
        heard.changed.iter().for_each(|name| spotter.see(name));
        heard.spotter = Some(spotter);
    }

    pub(crate) fn stop(&self) -> Option<Sightings> {
        let spotter = self.heard.lock().spotter.take();
        spotter.map(Spotter::finish)
    }
}

impl Post {
    fn has_same_folders(&self, tree: &Tree, changed: &HashSet<PathBuf>) -> bool {
        let Survey { folders, ignored, .. } = &*self.latest;
        let is_file = |name: &PathBuf| {
            let is_folder = tree.root.join(name).symlink_metadata().is_ok_and(|it| it.is_dir());
            !(is_folder || folders.contains(name) || Ignored::depends_on(name))
        };
        let is_surveyed = |name: &&PathBuf| name.parent().is_none_or(|it| folders.contains(it));
        changed.iter().filter(is_surveyed).all(is_file)
            && ignored.iter().all(|folder| tree.ignored.contains(folder, &Fresh::new()))
    }

    fn amend(&mut self, tree: &Tree, store: &Store, changed: &HashSet<PathBuf>) -> Result<()> {
        for name in changed {
            if self.latest.covers(name) {
                tree.resurvey(store, Arc::make_mut(&mut self.latest), name)?;
            }
        }
        Ok(())
    }

    /// Surveys the whole tree, and says whether all of it was being listened to meanwhile.
    fn survey(&mut self, tree: &Tree, store: &Store, ignored: &BTreeSet<PathBuf>) -> Result<bool> {
        self.latest = tree.survey(store, Large::Skip, ignored)?;
        Ok(self.ears.as_mut().is_some_and(|ears| ears.cover(&tree.root, &self.latest.folders)))
    }
}

impl Survey {
    /// Whether the file `name` is, or would be, in a folder that was looked into.
    pub(crate) fn covers(&self, name: &Path) -> bool {
        name.parent().is_some_and(|parent| self.folders.contains(parent))
    }
}

impl Heard {
    fn hear(&mut self, root: &Path, event: &Event) {
        self.is_whole &= !event.need_rescan();
        // Linux says when a writer has finished, which is a better moment than each of its writes.
        let is_midway = matches!(event.kind, EventKind::Modify(ModifyKind::Data(_)))
            && cfg!(target_os = "linux");
        for name in event.paths.iter().map(|path| paths::relative(path, root)) {
            if let Some(spotter) = self.spotter.as_ref().filter(|_| !is_midway) {
                spotter.see(name);
            }
            if self.changed.len() < MAX_CHANGED {
                self.changed.insert(name.to_owned());
            } else {
                self.is_whole = false;
            }
        }
    }
}

impl Ears {
    fn new(root: &Path, store: &Store, heard: Arc<Mutex<Heard>>) -> notify::Result<Self> {
        let bell = store.dir().join(format!("bell-{}", &blake3::hash(blob(root)).to_hex()[..8]));
        fs::write(&bell, "")?;
        let (ring, rung) = mpsc::sync_channel(1);
        let (top, own) = (root.to_owned(), bell.clone());
        let listen = move |event: notify::Result<Event>| match event {
            Ok(event) if event.paths.contains(&own) => _ = ring.try_send(()),
            Ok(event) => heard.lock().hear(&top, &event),
            Err(_) => heard.lock().is_whole = false,
        };
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let mut watcher =
            RecommendedWatcher::new(listen, Config::default().with_event_kinds(kinds))?;
        let is_reliable = cfg!(target_os = "linux");
        if is_reliable {
            watcher.watch(&bell, RecursiveMode::NonRecursive)?;
        } else {
            watcher.watch(root, RecursiveMode::Recursive)?;
        }
        Ok(Self { watcher, bell, rung, is_reliable })
    }

    /// Waits until every change so far has been heard, and says whether that is certain.
    fn catch_up(&mut self) -> bool {
        let ring = || File::options().write(true).open(&self.bell).is_ok();
        self.is_reliable = self.is_reliable && ring() && self.rung.recv_timeout(PATIENCE).is_ok();
        self.is_reliable
    }

    /// Listens to each of `folders`, and says whether it did so already. Linux takes a watch for
    /// each folder, so one for the whole tree would spend them on the ignored ones.
    fn cover(&mut self, root: &Path, folders: &HashSet<PathBuf>) -> bool {
        if !cfg!(target_os = "linux") {
            return true;
        }
        let watched = self.watcher.watched_paths().unwrap_or_default();
        let watched: HashSet<_> =
            watched.iter().map(|it| paths::relative(&it.path, root)).collect();
        let missing: Vec<_> = folders.iter().filter(|it| !watched.contains(it.as_path())).collect();
        for folder in &missing {
            let folder = PathBuf::from_iter(root.join(folder).components());
            if self.watcher.watch(&folder, RecursiveMode::NonRecursive).is_ok() {
                self.is_reliable &= is_local(&folder);
            }
        }
        missing.is_empty()
    }
}

/// Whether only this machine's kernel can change what is in `folder`.
fn is_local(folder: &Path) -> bool {
    /// ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs.
    const KINDS: [u32; 7] =
        [0xEF53, 0x5846_5342, 0x9123_683E, 0x2FC1_2FC1, 0xF2F5_2010, 0x0102_1994, 0x794C_7630];
    rustix::fs::statfs(folder).is_ok_and(|found| KINDS.contains(&(found.f_type as u32)))
}
