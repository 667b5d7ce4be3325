//! A member's own `/tmp`, and the entries of the real one that show in it.
//!
//! A mount for every real entry would be too slow, so an entry shows, read-only, once something names it.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::plan::{Plan, Rule};
use crate::scratch::Scratch;

/// How many entries named by earlier commands stay in view.
const MAX_REMEMBERED: usize = 16;

#[derive(Debug)]
pub(crate) struct Tmp {
    scratch: Scratch,
    remembered: Mutex<VecDeque<PathBuf>>,
}

impl Tmp {
    pub(crate) fn new(scratch: Scratch) -> Self {
        Self { scratch, remembered: Mutex::default() }
    }

    pub(crate) fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// Shows the real entries that hold one of `paths` or of the plan's own, or that `script` or an earlier one named.
    pub(crate) fn reveal(
        &self,
        plan: &mut Plan,
        paths: impl Iterator<Item = PathBuf>,
        script: &str,
    ) {
        let mut remembered = self.remembered.lock();
        let words = script.split(|c: char| c.is_whitespace() || "\"'`;&|<>()=:,".contains(c));
        for entry in words.filter_map(|word| real_entry(plan, Path::new(word))) {
            remembered.retain(|known| *known != entry);
            remembered.push_front(entry);
            remembered.truncate(MAX_REMEMBERED);
        }
        let named: Vec<_> =
            paths.chain(plan.rules.keys().cloned()).chain(remembered.iter().cloned()).collect();
        for path in named {
            if let Some(entry) = real_entry(plan, &path).filter(|entry| self.make_room(entry)) {
                plan.rules.entry(entry).or_insert(Rule::Read);
            }
        }
    }

    /// Whether `entry` can be mounted over what the member has under the same name.
    fn make_room(&self, entry: &Path) -> bool {
        let own = self.path().join(entry.file_name().unwrap_or_default());
        match own.symlink_metadata() {
            // A mount would follow it.
            Ok(own_kind) if own_kind.is_symlink() => fs::remove_file(own).is_ok(),
            Ok(own_kind) => own_kind.is_dir() == entry.is_dir(),
            Err(_) => true,
        }
    }
}

/// The file or folder directly inside a real temporary folder that holds `path`.
fn real_entry(plan: &Plan, path: &Path) -> Option<PathBuf> {
    let is_temporary = |folder: &Path| plan.rules.get(folder) == Some(&Rule::Temporary);
    let entry = path.ancestors().find(|entry| entry.parent().is_some_and(is_temporary))?;
    let (name, kind) = (entry.file_name()?, entry.symlink_metadata().ok()?);
    (kind.is_dir() || kind.is_file()).then(|| entry.with_file_name(name))
}
