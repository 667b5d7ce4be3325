//! One lock for each path.

use std::collections::HashSet;
use std::path::PathBuf;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub(crate) struct PathLocks {
    held: Mutex<HashSet<PathBuf>>,
    released: Condvar,
}

pub(crate) struct Locked<'a> {
    locks: &'a PathLocks,
    paths: &'a [PathBuf],
}

impl PathLocks {
    /// Takes all of `paths` at once, so that two callers can never wait for each other.
    pub(crate) fn lock<'a>(&'a self, paths: &'a [PathBuf]) -> Locked<'a> {
        let mut held = self.held.lock();
        self.released.wait_while(&mut held, |held| paths.iter().any(|path| held.contains(path)));
        held.extend(paths.iter().cloned());
        Locked { locks: self, paths }
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        let mut held = self.locks.held.lock();
        for path in self.paths {
            held.remove(path);
        }
        self.locks.released.notify_all();
    }
}
