//! An overlay's folders, and reading from them what a command changed.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use crate::scratch::{Scratch, open_up};

/// What a transaction changed. The new content lasts until this is dropped.
#[derive(Debug)]
pub struct Changes {
    entries: Vec<Change>,
    _overlay: Overlay,
}

impl Changes {
    /// In an order that can be applied: a removal precedes what replaces it, a folder is made before its content
    /// and removed after it.
    pub fn entries(&self) -> &[Change] {
        &self.entries
    }
}

/// One changed path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// Relative to the tree.
    pub path: PathBuf,
    /// What became of it.
    pub kind: ChangeKind,
}

/// What became of a path. Sockets, named pipes and the modes of existing folders are not reported.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChangeKind {
    /// A file was created or written, or its mode or times were set; the content may equal the old one.
    File {
        /// A readable file with the new content and the command's mtime. It may be moved away.
        content: PathBuf,
        /// The permission bits.
        mode: u32,
    },
    /// A symlink was created or replaced.
    Symlink {
        /// What it points to.
        target: PathBuf,
    },
    /// A file or symlink is gone. A removed folder is resolved against the tree as it is when the command ends,
    /// so this may name a file that somebody else made meanwhile.
    Deleted,
    /// A folder that the tree lacks, empty or not. Its entries follow.
    NewFolder {
        /// Holds all its entries, and may be moved whole.
        content: PathBuf,
    },
    /// A folder is gone. Its entries came before.
    DeletedFolder,
}

/// The folders of one overlay over a tree.
#[derive(Debug)]
pub(crate) struct Overlay {
    tree: PathBuf,
    scratch: Scratch,
}

impl Overlay {
    pub(crate) fn new(host: &Arc<Scratch>, tree: &Path) -> io::Result<Self> {
        let overlay = Self { tree: tree.to_owned(), scratch: host.child("overlay-")? };
        let upper = overlay.upper();
        symlink(tree, overlay.folder().join("lower"))?;
        fs::create_dir(overlay.merged())?;
        fs::create_dir(overlay.work())?;
        fs::create_dir(&upper)?;
        // The command sees the upper folder's mode and owner as the tree's. Only root can give the folder away.
        let metadata = tree.metadata()?;
        fs::set_permissions(&upper, metadata.permissions())?;
        if rustix::process::geteuid().is_root() {
            let _ = chown(&upper, Some(metadata.uid()), Some(metadata.gid()));
        }
        Ok(overlay)
    }

    /// Holds `lower`, a symlink to the tree, and the folders `upper`, `work` and `merged`.
    pub(crate) fn folder(&self) -> &Path {
        self.scratch.path()
    }

    pub(crate) fn merged(&self) -> PathBuf {
        self.folder().join("merged")
    }

    pub(crate) fn upper(&self) -> PathBuf {
        self.folder().join("upper")
    }

    pub(crate) fn work(&self) -> PathBuf {
        self.folder().join("work")
    }

    pub(crate) fn is_written(&self) -> bool {
        !fs::read_dir(self.upper()).is_ok_and(|mut entries| entries.next().is_none())
    }

    /// Lists the changes, and apart from them the absolute paths that were left out because they are `protected`.
    pub(crate) fn into_changes(self, protected: &[PathBuf]) -> io::Result<(Changes, Vec<PathBuf>)> {
        let upper = self.upper();
        open_up(&upper, &upper.metadata()?, 0o700)?;
        let mut listing = Listing {
            tree: &self.tree,
            upper,
            protected,
            entries: Vec::new(),
            refused: Vec::new(),
        };
        listing.folder(Path::new(""), Below::Merged)?;
        let Listing { entries, refused, .. } = listing;
        Ok((Changes { entries, _overlay: self }, refused))
    }
}

/// How an upper folder relates to the tree's folder of the same name.
#[derive(Clone, Copy, PartialEq)]
enum Below {
    /// The tree has none.
    Nothing,
    /// The tree's entries show through.
    Merged,
    /// It was removed and made again, so the tree's entries are gone.
    Replaced,
}

struct Listing<'a> {
    tree: &'a Path,
    upper: PathBuf,
    protected: &'a [PathBuf],
    entries: Vec<Change>,
    refused: Vec<PathBuf>,
}

impl Listing<'_> {
    fn folder(&mut self, path: &Path, below: Below) -> io::Result<()> {
        let names = names_in(&self.upper.join(path))?;
        if below == Below::Replaced {
            for gone in names_in(&self.tree.join(path))?.difference(&names) {
                self.removal(&path.join(gone))?;
            }
        }
        names.iter().try_for_each(|name| self.entry(&path.join(name), below))
    }

    fn entry(&mut self, path: &Path, below: Below) -> io::Result<()> {
        let (content, live) = (self.upper.join(path), self.tree.join(path));
        let new = content.symlink_metadata()?;
        let old = if below == Below::Nothing { None } else { live.symlink_metadata().ok() };
        let was_folder = old.as_ref().is_some_and(Metadata::is_dir);

        if self.is_protected(&live, new.is_dir() && (was_folder || old.is_none())) {
            self.refused.push(live);
            // The caller may move a new folder whole, so the entry must not stay inside one.
            return fs::rename(
                content,
                self.upper.with_file_name(format!("refused-{}", self.refused.len())),
            );
        }
        if new.is_dir() {
            open_up(&content, &new, 0o700)?;
            if was_folder {
                return self
                    .folder(path, if is_opaque(&content) { Below::Replaced } else { below });
            }
        }
        // What is neither a folder, a file nor a symlink is mostly a whiteout, the overlay's mark for a deletion.
        let overwrites = (new.is_file() || new.is_symlink()) && !was_folder;
        if old.is_some() && !overwrites {
            self.removal(path)?;
        }
        if new.is_dir() {
            self.push(path, ChangeKind::NewFolder { content });
            self.folder(path, Below::Nothing)?;
        } else if new.is_symlink() {
            self.push(path, ChangeKind::Symlink { target: content.read_link()? });
        } else if new.is_file() {
            open_up(&content, &new, 0o600)?;
            self.push(path, ChangeKind::File { content, mode: new.mode() & 0o777 });
        }
        Ok(())
    }

    /// A protected path's parents are protected too, except as plain folders: a symlink there would supply the path.
    fn is_protected(&self, live: &Path, is_plain_folder: bool) -> bool {
        self.protected
            .iter()
            .any(|path| path == live || (!is_plain_folder && path.starts_with(live)))
    }

    fn removal(&mut self, path: &Path) -> io::Result<()> {
        let live = self.tree.join(path);
        if self.is_protected(&live, false)
            && self.protected.iter().any(|p| p.starts_with(&live) && p.exists())
        {
            self.refused.push(live);
            return Ok(());
        }
        for entry in
            WalkDir::new(live).follow_root_links(false).contents_first(true).sort_by_file_name()
        {
            let entry = match entry {
                Err(error)
                    if error
                        .io_error()
                        .is_some_and(|error| error.kind() == ErrorKind::NotFound) =>
                {
                    continue;
                }
                entry => entry?,
            };
            let kind = if entry.file_type().is_dir() {
                ChangeKind::DeletedFolder
            } else {
                ChangeKind::Deleted
            };
            self.push(
                entry.path().strip_prefix(self.tree).expect("the walk is inside the tree"),
                kind,
            );
        }
        Ok(())
    }

    fn push(&mut self, path: &Path, kind: ChangeKind) {
        self.entries.push(Change { path: path.to_owned(), kind });
    }
}

fn names_in(folder: &Path) -> io::Result<BTreeSet<OsString>> {
    match fs::read_dir(folder) {
        // The tree can change while it is listed.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeSet::new()),
        entries => entries?.map(|entry| Ok(entry?.file_name())).collect(),
    }
}

fn is_opaque(folder: &Path) -> bool {
    let mut value = [0];
    rustix::fs::getxattr(folder, "user.overlay.opaque", &mut value[..]).is_ok() && value == *b"y"
}
