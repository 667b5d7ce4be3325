//! Remembers files as they were when a command started, without looking at the tree.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::version::{Found, State};

/// The commands that are running over overlays.
#[derive(Default)]
pub(crate) struct Watches(Mutex<Vec<Weak<Watch>>>);

/// What has been replaced since one command started.
pub(crate) struct Watch {
    started: SystemTime,
    replaced: Mutex<HashMap<PathBuf, Found>>,
    had_company: AtomicBool,
}

impl Watches {
    pub(crate) fn start(&self) -> Arc<Watch> {
        let mut watches = self.0.lock();
        watches.retain(|watch| watch.strong_count() > 0);
        for other in watches.iter().filter_map(Weak::upgrade) {
            other.had_company.store(true, Ordering::Relaxed);
        }
        let watch = Arc::new(Watch {
            started: SystemTime::now(),
            replaced: Mutex::default(),
            had_company: AtomicBool::new(!watches.is_empty()),
        });
        watches.push(Arc::downgrade(&watch));
        watch
    }

    /// Notes that Kumi has replaced `old` at `path`.
    pub(crate) fn replaced(&self, path: &Path, old: Found) {
        for watch in self.0.lock().iter().filter_map(Weak::upgrade) {
            watch.replaced.lock().entry(path.to_owned()).or_insert(old);
        }
    }
}

impl Watch {
    /// What `path` held at the start, unless somebody outside the team has replaced that unseen.
    pub(crate) fn at_start(&self, path: &Path, now: Found) -> Option<State> {
        let oldest = self.replaced.lock().get(path).copied().unwrap_or(now);
        oldest.stamp.is_none_or(|stamp| stamp.changed <= self.started).then_some(oldest.state)
    }

    /// The time to give a file that the command wrote at `modified`. That time keeps the command's
    /// own build fresh. But a build that ran beside it saw the old file, and must not look fresh.
    pub(crate) fn time_for(&self, modified: SystemTime) -> SystemTime {
        let had_company = self.had_company.load(Ordering::Relaxed);
        if had_company && modified > self.started { SystemTime::now() } else { modified }
    }
}
