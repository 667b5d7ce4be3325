//! Working folders that are removed when dropped, or by the next host after a crash.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::runtime::Handle;

/// A working folder. It is removed in the background, since it may be large.
#[derive(Debug)]
pub(crate) struct Scratch(Option<Folder>);

#[derive(Debug)]
struct Folder {
    path: PathBuf,
    /// On a host's top folder: tells other hosts that it is in use.
    _lock: Option<File>,
    _parent: Option<Arc<Scratch>>,
}

impl Scratch {
    /// Makes this host's folder in `base`, and removes those of dead hosts.
    pub(crate) fn for_host(base: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(base)?;
        let base = base.canonicalize()?;
        // Held so that no host takes another's folder for dead between its creation and its lock.
        let turn = File::open(&base)?;
        turn.lock()?;
        for entry in fs::read_dir(&base)? {
            drop(Self::claim(entry?.path()));
        }
        let host = Self::claim(new_folder(&base, "host-")?);
        turn.unlock()?;
        host
    }

    fn claim(path: PathBuf) -> io::Result<Self> {
        let lock = File::open(&path)?;
        lock.try_lock()?;
        Ok(Self(Some(Folder { path, _lock: Some(lock), _parent: None })))
    }

    pub(crate) fn child(self: &Arc<Self>, prefix: &str) -> io::Result<Self> {
        let path = new_folder(self.path(), prefix)?;
        Ok(Self(Some(Folder { path, _lock: None, _parent: Some(Arc::clone(self)) })))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0.as_ref().expect("it is only taken on drop").path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let folder = self.0.take();
        // Without a runtime, or with one that is shutting down, the folder is dropped on this thread.
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn_blocking(move || drop(folder));
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if fs::remove_dir_all(&self.path).is_err() {
            // An overlay's work folder has mode 000, and a command can leave more like it.
            open_up_all(&self.path);
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

fn new_folder(parent: &Path, prefix: &str) -> io::Result<PathBuf> {
    Ok(tempfile::Builder::new()
        .prefix(prefix)
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(parent)?
        .keep())
}

/// Gives the owner the permission `bits`, if any are missing.
pub(crate) fn open_up(path: &Path, metadata: &Metadata, bits: u32) -> io::Result<()> {
    if metadata.mode() & bits == bits {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(metadata.mode() | bits))
}

fn open_up_all(top: &Path) {
    let mut queue = vec![top.to_owned()];
    while let Some(path) = queue.pop() {
        if let Some(metadata) = path.symlink_metadata().ok().filter(Metadata::is_dir) {
            let _ = open_up(&path, &metadata, 0o700);
            queue.extend(
                fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()),
            );
        }
    }
}
