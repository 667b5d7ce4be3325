//! Names for what a file holds, and for when it last changed.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rusqlite::types::{FromSql, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use rustix::fs::{Mode, OFlags};

/// A file's content and permissions, or a link's target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version {
    pub hash: blake3::Hash,
    /// The permission bits, or [`Version::LINK`].
    pub mode: u32,
}

/// What is at a path. Folders and special files count as nothing.
pub(crate) type State = Option<Version>;

impl Version {
    pub(crate) const LINK: u32 = 0o120_000;

    pub(crate) fn is_link(self) -> bool {
        self.mode == Self::LINK
    }

    /// Identifies what is at `path` without keeping it.
    pub(crate) fn at(path: &Path) -> io::Result<State> {
        let Some((source, meta)) = open(path)? else { return Ok(None) };
        let hash = match source {
            Source::Link(target) => blake3::hash(&target),
            Source::File(file) => blake3::Hasher::new().update_reader(file)?.finalize(),
        };
        Ok(Some(Self { hash, mode: mode_of(&meta) }))
    }
}

impl ToSql for Version {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok([self.hash.as_bytes().as_slice(), &self.mode.to_be_bytes()].concat().into())
    }
}

impl FromSql for Version {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let [hash @ .., a, b, c, d] = <[u8; blake3::OUT_LEN + 4]>::column_result(value)?;
        Ok(Self { hash: hash.into(), mode: u32::from_be_bytes([a, b, c, d]) })
    }
}

/// Where a version's bytes come from.
pub(crate) enum Source {
    File(File),
    Link(Vec<u8>),
}

pub(crate) fn mode_of(meta: &Metadata) -> u32 {
    if meta.is_symlink() { Version::LINK } else { meta.mode() & 0o7777 }
}

/// Turns "there is no such file" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Opens a file or reads a link. It follows no link and never waits for a pipe.
pub(crate) fn open(path: &Path) -> io::Result<Option<(Source, Metadata)>> {
    let Some(meta) = if_present(path.symlink_metadata())? else { return Ok(None) };
    if meta.is_symlink() {
        let target = if_present(fs::read_link(path))?;
        return Ok(target.map(|target| (Source::Link(target.into_os_string().into_vec()), meta)));
    }
    if !meta.is_file() {
        return Ok(None);
    }
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let opened = rustix::fs::open(path, flags, Mode::empty()).map_err(io::Error::from);
    let Some(file) = if_present(opened)?.map(File::from) else { return Ok(None) };
    let meta = file.metadata()?;
    Ok(meta.is_file().then_some((Source::File(file), meta)))
}

/// What the file system says about a file, which saves reading it to learn that it is unchanged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    inode: u64,
    pub size: u64,
    /// When the inode last changed. Unlike the modification time, programs cannot set it.
    pub changed: SystemTime,
}

impl Stamp {
    pub(crate) fn of(meta: &Metadata) -> Self {
        let since_epoch = Duration::new(meta.ctime().max(0) as u64, meta.ctime_nsec() as u32);
        Self { inode: meta.ino(), size: meta.len(), changed: SystemTime::UNIX_EPOCH + since_epoch }
    }

    pub(crate) fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|meta| Self::of(&meta))
    }

    /// The stamp, if any change after `read_at` must alter it. File systems' clocks move in
    /// ticks, so a file that was written just before may change again and keep its stamp.
    pub(crate) fn settled(self, read_at: SystemTime) -> Option<Self> {
        let whole_seconds = self
            .changed
            .duration_since(SystemTime::UNIX_EPOCH)
            .is_ok_and(|time| time.subsec_nanos() == 0);
        let tick = Duration::from_millis(if whole_seconds { 2000 } else { 20 });
        (self.changed + tick < read_at).then_some(self)
    }
}

/// What was at a path when Kumi looked.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Found {
    pub state: State,
    pub stamp: Option<Stamp>,
}
