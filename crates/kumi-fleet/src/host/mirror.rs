//! A remote member's worktree on the host, and the rights of those who work in it.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kumi_workspace::{Depot, Replica, Unreadable, Warden};

use crate::wire::Caller;

pub(super) struct Mirror {
    pub replica: Replica,
    pub depot: Depot,
    /// Whether the worker's checkout may differ from the mirror.
    stale: AtomicBool,
}

/// Marks the checkout as stale when it is dropped, as it is with a call that is given up.
pub(super) struct Doubt<'a>(Option<&'a Mirror>);

impl Doubt<'_> {
    pub(super) fn dispel(mut self) {
        self.0 = None;
    }
}

impl Drop for Doubt<'_> {
    fn drop(&mut self) {
        self.0.inspect(|mirror| mirror.set_stale(true));
    }
}

impl Mirror {
    pub(super) fn new(replica: Replica, depot: Depot) -> Self {
        Self { replica, depot, stale: AtomicBool::new(false) }
    }

    pub(super) fn root(&self) -> &Path {
        self.replica.workspace().root()
    }

    /// What a worker calls the absolute `path`, if that is in the tree.
    pub(super) fn name_of(&self, path: &Path) -> Option<PathBuf> {
        path.strip_prefix(self.root()).ok().map(Path::to_owned)
    }

    /// The path of what a worker calls `name`, if that stays in the tree.
    pub(super) fn path_of(&self, name: &Path) -> Option<PathBuf> {
        let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
        is_plain.then(|| self.root().components().chain(name.components()).collect())
    }

    pub(super) fn is_stale(&self) -> bool {
        self.stale.load(Ordering::Relaxed)
    }

    pub(super) fn set_stale(&self, stale: bool) {
        self.stale.store(stale, Ordering::Relaxed);
    }

    pub(super) fn doubt(&self) -> Doubt<'_> {
        Doubt(Some(self))
    }
}

/// One member's way into a mirror. A subagent has its own, under its own rights.
pub(super) struct Pass {
    pub caller: Caller,
    pub replica: Replica,
    pub warden: Arc<dyn Warden>,
    pub home: Option<PathBuf>,
}

impl Pass {
    pub(super) fn may_read(&self, mirror: &Mirror, name: &Path) -> bool {
        mirror.path_of(name).is_some_and(|path| self.warden.may_read(&path))
    }

    /// What the member's commands must not read, in the terms of any machine.
    pub(super) fn unreadable(&self) -> Vec<Unreadable> {
        let (root, patterns) = (self.replica.workspace().root(), self.warden.unreadable());
        patterns.into_iter().flat_map(|it| portable(it, root, self.home.as_deref())).collect()
    }
}

fn portable(pattern: Unreadable, root: &Path, home: Option<&Path>) -> Vec<Unreadable> {
    let Unreadable { base, glob } = &pattern;
    let at = |base: PathBuf| Unreadable { base, glob: glob.clone() };
    if let Ok(name) = base.strip_prefix(root) {
        return vec![at(name.to_owned())];
    }
    let in_home = home.and_then(|home| base.strip_prefix(home).ok());
    let in_home = in_home.map(|name| at(Path::new("~").join(name)));
    // A pattern for any depth reaches the tree from above, where the checkout need not be.
    let tail = glob.as_deref().and_then(|glob| Some(glob[glob.find("**")?..].to_owned()));
    let in_tree = tail.filter(|_| root.starts_with(base));
    let in_tree = in_tree.map(|glob| Unreadable { base: PathBuf::new(), glob: Some(glob) });
    [in_home, in_tree, Some(pattern.clone())].into_iter().flatten().collect()
}
