//! Replaces a file atomically, and only if it still holds what the caller expects.
//!
//! An editor takes none of Kumi's locks, so it can save between any check and a rename. The new
//! file is therefore *exchanged* with the old one, and what came out is checked afterwards.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::error::{At, Result};
use crate::paths;
use crate::records::Credit;
use crate::store::{Store, blob};
use crate::version::{State, Version, if_present};

const SPARE_PREFIX: &str = ".kumi-";
const SPARE_SUFFIX: &str = ".swap";

/// Whether a file's name is one that a [`Swap`] uses for a moment.
pub(crate) fn is_spare(name: &OsStr) -> bool {
    name.as_bytes().starts_with(SPARE_PREFIX.as_bytes())
        && name.as_bytes().ends_with(SPARE_SUFFIX.as_bytes())
}

/// One replacement. Both states are in the store.
#[derive(Clone, Copy)]
pub(crate) struct Swap<'a> {
    pub path: &'a Path,
    pub from: State,
    pub to: State,
    /// The modification time to give the new file.
    pub modified: Option<SystemTime>,
}

impl Swap<'_> {
    /// Makes the replacement, or returns false and leaves the file to whoever changed it.
    pub(crate) fn run(self, store: &Store) -> Result<bool> {
        if self.from == self.to {
            return Ok(true);
        }
        let spare = self.spare(std::process::id());
        if let Some(version) = self.to {
            let content = store.reader(version)?;
            let prepared = self.make_room().and_then(|()| {
                create(&spare, content, version.mode, self.modified, Some(self.path))
            });
            // The first failure is the one to report.
            prepared.inspect_err(|_| drop(fs::remove_file(&spare))).at(self.path)?;
        }
        let swapped = self.exchange(&spare);
        self.sweep(store, std::process::id())?;
        swapped.at(self.path)
    }

    fn spare(self, process: u32) -> PathBuf {
        let id = blake3::hash(blob(self.path)).to_hex();
        self.path.with_file_name(format!("{SPARE_PREFIX}{process}-{}{SPARE_SUFFIX}", &id[..16]))
    }

    /// Removes the spare file of `process`, first keeping it if it is somebody else's version.
    pub(crate) fn sweep(self, store: &Store, process: u32) -> Result<()> {
        let spare = self.spare(process);
        let left = Version::at(&spare).at(&spare)?;
        if left.is_none() {
            return Ok(());
        }
        if left != self.from && left != self.to {
            let reason = "it was saved in the instant that Kumi replaced the file";
            store.refuse(self.path, store.capture(&spare)?.state, &Credit::default(), reason)?;
        }
        fs::remove_file(&spare).at(&spare)
    }

    fn make_room(self) -> io::Result<()> {
        let Some(parent) = self.path.parent() else { return Ok(()) };
        if !paths::is_real(parent) {
            return Err(io::Error::other("one of its folders has become a link"));
        }
        if self.from.is_none() && self.path.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
            paths::remove_empty_folders(self.path)?;
        }
        fs::create_dir_all(parent)
    }

    fn exchange(self, spare: &Path) -> io::Result<bool> {
        let holds = |path, state| Version::at(path).is_ok_and(|found| found == state);
        if !holds(self.path, self.from) {
            return Ok(false);
        }
        let (source, target, flags) = match (self.from, self.to) {
            (None, _) => (spare, self.path, RenameFlags::NOREPLACE),
            (_, None) => (self.path, spare, RenameFlags::NOREPLACE),
            _ => (spare, self.path, RenameFlags::EXCHANGE),
        };
        let forth = || renameat_with(CWD, source, CWD, target, flags);
        let back = || renameat_with(CWD, target, CWD, source, flags);
        match forth() {
            Ok(()) => {}
            Err(Errno::EXIST | Errno::NOENT) => return Ok(false),
            // Network file systems know only the plain rename, so the check above has to do.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                return fs::rename(source, target).map(|()| true);
            }
            Err(other) => return Err(other.into()),
        }
        if holds(spare, self.from) {
            return Ok(true);
        }
        // If yet another save comes first, it stays in place and the sweep keeps the one before.
        if back().is_ok() && !holds(spare, self.to) {
            forth()?;
        }
        Ok(false)
    }
}

/// Creates a file or a link. A file that is to replace `heir_of` gets its owner and is synced.
pub(crate) fn create(
    path: &Path,
    mut content: impl Read,
    mode: u32,
    modified: Option<SystemTime>,
    heir_of: Option<&Path>,
) -> io::Result<()> {
    if mode == Version::LINK {
        let mut target = Vec::new();
        content.read_to_end(&mut target)?;
        return symlink(OsStr::from_bytes(&target), path);
    }
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    io::copy(&mut content, &mut file)?;
    if let Some(old) = heir_of.and_then(|old| if_present(old.symlink_metadata()).ok()?) {
        // Only root can give a file away. For others it becomes theirs, as with any editor.
        let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
    }
    file.set_permissions(Permissions::from_mode(mode))?;
    if let Some(modified) = modified {
        file.set_modified(modified)?;
    }
    if heir_of.is_some() { file.sync_all() } else { Ok(()) }
}
