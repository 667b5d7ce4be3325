//! The team's database of file versions, in which each content is kept once, by its hash.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Cursor, Read, Seek};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Params, Row, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
use tempfile::NamedTempFile;

use crate::error::{At, Result};
use crate::text;
use crate::version::{self, Found, Source, Stamp, State, Version};

/// Larger files are never held in memory: they are kept as copies, and not merged or diffed.
pub(crate) const MAX_TEXT_BYTES: u64 = 32 << 20;

/// How long to wait for another process, such as `kumi undo`, to finish writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

const FILE_NAME: &str = "files.db";

/// The database is made when something is first written to it.
pub(crate) struct Store {
    dir: PathBuf,
    /// The project's root, to be noted for readers that have only the database.
    root: Option<PathBuf>,
    db: Mutex<Option<Connection>>,
    new_file_mode: OnceLock<u32>,
}

impl Store {
    pub(crate) fn new(dir: &Path, root: Option<&Path>) -> Self {
        let (dir, root) = (dir.to_owned(), root.map(Path::to_owned));
        Self { dir, root, db: Mutex::default(), new_file_mode: OnceLock::new() }
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    fn connect(&self) -> Result<Connection> {
        let mut db = Connection::open(self.dir.join(FILE_NAME))?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        db.pragma_update(None, "journal_mode", "WAL")?;
        db.pragma_update(None, "synchronous", "NORMAL")?;
        Migrations::new(vec![M::up(include_str!("store/1.sql"))]).to_latest(&mut db)?;
        if let Some(root) = &self.root {
            db.execute("INSERT OR IGNORE INTO project VALUES (?)", [blob(root)])?;
        }
        Ok(db)
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut slot = self.db.lock();
        let db = match &mut *slot {
            Some(db) => db,
            empty => empty.insert(self.connect()?),
        };
        Ok(work(db)?)
    }

    pub(crate) fn query<T>(
        &self,
        sql: &str,
        params: impl Params,
        parse: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        if self.db.lock().is_none() && !self.dir.join(FILE_NAME).exists() {
            return Ok(Vec::new());
        }
        self.with(|db| db.prepare_cached(sql)?.query_map(params, parse)?.collect())
    }

    /// Runs one statement, whose effect survives the end of this process.
    pub(crate) fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.with(|db| db.prepare_cached(sql)?.execute(params).map(drop))
    }

    /// Runs a transaction that, with all that was written before, also survives a power cut.
    pub(crate) fn durably<T>(
        &self,
        work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.with(|db| {
            db.pragma_update(None, "synchronous", "FULL")?;
            let result = db.transaction_with_behavior(TransactionBehavior::Immediate).and_then(
                |transaction| {
                    let value = work(&transaction)?;
                    transaction.commit().map(|()| value)
                },
            );
            db.pragma_update(None, "synchronous", "NORMAL")?;
            result
        })
    }

    /// The permissions that the user's umask gives to a new file.
    pub(crate) fn new_file_mode(&self) -> Result<u32> {
        if let Some(mode) = self.new_file_mode.get() {
            return Ok(*mode);
        }
        let everyone = Permissions::from_mode(0o666);
        let trial = tempfile::Builder::new().permissions(everyone).tempfile_in(&self.dir);
        let meta = trial.and_then(|trial| trial.as_file().metadata()).at(&self.dir)?;
        Ok(*self.new_file_mode.get_or_init(|| version::mode_of(&meta)))
    }

    pub(crate) fn keep(&self, bytes: &[u8], mode: u32) -> Result<Version> {
        let hash = blake3::hash(bytes);
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            self.keep_large(bytes).at(&self.dir)?;
        } else {
            self.execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", (hash.as_bytes(), bytes))?;
        }
        Ok(Version { hash, mode })
    }

    fn keep_large(&self, mut source: impl Read) -> io::Result<blake3::Hash> {
        let mut copy = NamedTempFile::new_in(&self.dir)?;
        io::copy(&mut source, copy.as_file_mut())?;
        copy.as_file().sync_all()?;
        let hash = blake3::Hasher::new().update_reader(copy.reopen()?)?.finalize();
        fs::create_dir_all(self.dir.join("large"))?;
        copy.persist(self.large(hash))?;
        Ok(hash)
    }

    fn large(&self, hash: blake3::Hash) -> PathBuf {
        self.dir.join("large").join(hash.to_hex().as_str())
    }

    /// Keeps what is at `path`.
    pub(crate) fn capture(&self, path: &Path) -> Result<Found> {
        let Some((source, meta)) = version::open(path).at(path)? else {
            return Ok(Found::default());
        };
        let mode = version::mode_of(&meta);
        let version = match source {
            Source::Link(target) => self.keep(&target, mode)?,
            Source::File(mut file) if meta.len() > MAX_TEXT_BYTES => {
                let mut hash = blake3::Hasher::new().update_reader(&file).at(path)?.finalize();
                if !self.large(hash).exists() {
                    hash = file.rewind().and_then(|()| self.keep_large(file)).at(path)?;
                }
                Version { hash, mode }
            }
            Source::File(mut file) => {
                let mut bytes = Vec::new();
                file.read_to_end(&mut bytes).at(path)?;
                self.keep(&bytes, mode)?
            }
        };
        Ok(Found { state: Some(version), stamp: Some(Stamp::of(&meta)) })
    }

    /// The bytes of `version`, unless it is large.
    pub(crate) fn small(&self, version: Version) -> Result<Option<Vec<u8>>> {
        self.with(|db| {
            db.prepare_cached("SELECT bytes FROM contents WHERE hash = ?")?
                .query_row([version.hash.as_bytes()], |row| row.get(0))
                .optional()
        })
    }

    /// The bytes of `state` if they can be merged and diffed. A missing file is empty.
    pub(crate) fn text(&self, state: State) -> Result<Option<Vec<u8>>> {
        match state {
            None => Ok(Some(Vec::new())),
            Some(version) if version.is_link() => Ok(None),
            Some(version) => Ok(self.small(version)?.filter(|bytes| !text::is_binary(bytes))),
        }
    }

    pub(crate) fn reader(&self, version: Version) -> Result<Box<dyn Read>> {
        let large = self.large(version.hash);
        Ok(match self.small(version)? {
            Some(bytes) => Box::new(Cursor::new(bytes)),
            None => Box::new(File::open(&large).at(&large)?),
        })
    }

    pub(crate) fn bytes(&self, version: Version) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.reader(version)?.read_to_end(&mut bytes).at(&self.dir)?;
        Ok(bytes)
    }
}

/// Makes a folder that only the user can enter, and returns its real path.
pub(crate) fn private_dir(dir: &Path) -> Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).at(dir)?;
    dir.canonicalize().at(dir)
}

/// A path as a column's value.
pub(crate) fn blob(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub(crate) fn path_in(row: &Row<'_>, column: usize) -> rusqlite::Result<PathBuf> {
    Ok(OsString::from_vec(row.get(column)?).into())
}

/// A member's name or a task's id.
pub(crate) fn name_in<T>(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<T>>
where
    T: FromStr<Err = kumi_core::BadName>,
{
    let name = row.get::<_, Option<String>>(column)?.map(|text| text.parse()).transpose();
    name.map_err(|bad| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, Box::new(bad)))
}
