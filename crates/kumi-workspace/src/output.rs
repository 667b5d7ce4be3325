//! Saves a task's result to the file that its `output` names.

use std::path::{Path, PathBuf};

use kumi_core::TaskId;

use crate::error::{At, Error, Result};
use crate::ledger::{Author, Proposal, Rejected};
use crate::paths;
use crate::project::Site;
use crate::records::Credit;
use crate::store::blob;
use crate::version::{Found, Version};

/// The most numbered names to try.
const MAX_NAMES: usize = 1000;

impl Site {
    pub(crate) fn save_output(&self, path: &Path, text: &str, task: TaskId) -> Result<PathBuf> {
        let store = &self.ledger.store;
        let wanted = paths::resolve(path).at(path)?;
        let refused = |reason: &str| Err(std::io::Error::other(reason)).at(&wanted);
        if paths::has_part(&wanted, ".git") || wanted.starts_with(store.dir()) {
            return refused("an output cannot be saved among git's or Kumi's own files");
        }
        let version = store.keep(text.as_bytes(), store.new_file_mode()?)?;
        let credit = Credit { member: None, task: Some(task) };
        let author = Author { credit, listed: true, ..Author::kumi() };
        for path in (1..=MAX_NAMES).map(|number| numbered(&wanted, number)) {
            let old = if path.symlink_metadata().is_ok() {
                let Some(old) = self.earlier_output(&path)? else { continue };
                Some(old)
            } else {
                None
            };
            let row = (blob(&path), version.hash.as_bytes());
            store.execute("INSERT OR IGNORE INTO outputs VALUES (?, ?)", row)?;
            let propose =
                |found: Found| Ok::<_, Error>(Proposal::new(old, Some(version), found.state));
            match self.ledger.apply_one(&path, &author, propose)? {
                Ok(_) => return Ok(paths::relative(&path, &self.tree.root).to_owned()),
                Err(Rejected::Conflict { .. }) => {}
                Err(Rejected::Denied { reason, .. }) => return refused(&reason),
            }
        }
        refused("it exists, and so do all of its numbered names")
    }

    /// What is at `path`, if it is exactly what this team saved there as an output.
    fn earlier_output(&self, path: &Path) -> Result<Option<Version>> {
        let Ok(Some(version)) = Version::at(path) else { return Ok(None) };
        let sql = "SELECT 1 FROM outputs WHERE path = ? AND hash = ?";
        let rows =
            self.ledger.store.query(sql, (blob(path), version.hash.as_bytes()), |_| Ok(()))?;
        Ok((!rows.is_empty()).then_some(version))
    }
}

/// `report.md`, then `report-2.md` and so on.
fn numbered(path: &Path, number: usize) -> PathBuf {
    if number == 1 {
        return path.to_owned();
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}
