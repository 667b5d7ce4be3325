//! Stands in on a worker for a member's warden.
//!
//! It lets the checkout be changed freely, since the host has the last word on every change, and it
//! notes what a search shows, for the host to check.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kumi_core::TaskId;
use kumi_workspace::{Unreadable, Warden};
use parking_lot::Mutex;

pub(super) struct Deputy {
    root: PathBuf,
    home: Option<PathBuf>,
    unreadable: Mutex<Vec<Unreadable>>,
    search: Mutex<Option<Search>>,
    searching: tokio::sync::Mutex<()>,
}

impl Deputy {
    pub(super) fn new(root: PathBuf, home: Option<PathBuf>) -> Self {
        let (unreadable, search, searching) = Default::default();
        Self { root, home, unreadable, search, searching }
    }

    pub(super) fn hide(&self, unreadable: Vec<Unreadable>) {
        *self.unreadable.lock() = unreadable;
    }

    /// Keeps the `withheld` files from `search`, and returns the others that it came upon.
    pub(super) async fn oversee<T>(
        &self,
        withheld: BTreeSet<PathBuf>,
        search: impl Future<Output = T>,
    ) -> (T, BTreeSet<PathBuf>) {
        let _alone = self.searching.lock().await;
        *self.search.lock() = Some(Search { withheld, found: BTreeSet::new() });
        let result = search.await;
        (result, self.search.lock().take().unwrap_or_default().found)
    }
}

#[derive(Default)]
struct Search {
    withheld: BTreeSet<PathBuf>,
    found: BTreeSet<PathBuf>,
}

impl Warden for Deputy {
    fn task(&self) -> Option<TaskId> {
        None
    }

    fn may_change(&self, name: &Path) -> Result<(), String> {
        if name.is_relative() { Ok(()) } else { Err("it is outside your workspace".to_owned()) }
    }

    fn may_read(&self, path: &Path) -> bool {
        let name = path.strip_prefix(&self.root).ok().filter(|name| name.to_str().is_some());
        let Some(name) = name else { return false };
        self.search.lock().as_mut().is_none_or(|Search { withheld, found }| {
            let is_shown = !withheld.contains(name);
            found.extend(is_shown.then(|| name.to_owned()));
            is_shown
        })
    }

    fn unreadable(&self) -> Vec<Unreadable> {
        let locate = |Unreadable { base, glob }: Unreadable| {
            let base = match (base.strip_prefix("~"), &self.home) {
                (Ok(name), Some(home)) => home.join(name),
                _ => self.root.join(base),
            };
            Unreadable { base, glob }
        };
        self.unreadable.lock().iter().cloned().map(locate).collect()
    }

    fn is_running(&self, _: &TaskId) -> bool {
        false
    }

    fn others_are_writing(&self) -> bool {
        false
    }
}
