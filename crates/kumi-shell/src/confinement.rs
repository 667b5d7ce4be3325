//! What one command may touch.

use std::path::PathBuf;

/// How a command sees the tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Writes go to a fresh overlay and come back as [`Changes`](crate::Changes). Needs an overlay.
    Transaction,
    /// Writes go to an overlay that is thrown away. With no overlay, the tree is read-only instead.
    Discard,
    /// The live tree, read-only.
    ReadOnly,
    /// The live tree, writable.
    Direct,
}

impl Access {
    /// The nearest access that needs no overlay.
    pub(crate) fn live(self) -> Self {
        if self == Self::Direct { self } else { Self::ReadOnly }
    }
}

/// What one command may touch. The rest of the file system is read-only, except for tool caches and `/tmp`.
///
/// Relative paths are taken from `tree`. A path need not exist. Where Kumi has no sandbox, nothing here is enforced.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Confinement {
    /// The absolute path of the member's tree. It may lie inside a hidden folder.
    pub tree: PathBuf,
    /// How the command sees the tree.
    pub access: Access,
    /// Paths in the tree that are written directly whatever the access, such as `target`. Each costs a mount, so
    /// only the first 64 that exist pass through. Symlinks never do.
    pub pass_through: Vec<PathBuf>,
    /// Folders outside the tree that are written directly.
    pub writable: Vec<PathBuf>,
    /// Paths that the command can neither change nor create, such as `.git/hooks`.
    pub read_only: Vec<PathBuf>,
    /// Paths that the command cannot read or connect to. The sandbox's state folder is always hidden.
    pub hidden: Vec<PathBuf>,
    /// Paths that stay readable although they lie inside a hidden folder or the real `/tmp`.
    pub readable: Vec<PathBuf>,
    /// Whether the command uses the host's network. Otherwise it has only the member's own loopback.
    pub network: bool,
}

impl Confinement {
    /// The given access to `tree`, with no network and no exceptions.
    pub fn new(tree: impl Into<PathBuf>, access: Access) -> Self {
        Self {
            tree: tree.into(),
            access,
            pass_through: Vec::new(),
            writable: Vec::new(),
            read_only: Vec::new(),
            hidden: Vec::new(),
            readable: Vec::new(),
            network: false,
        }
    }
}
