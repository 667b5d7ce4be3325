//! The journal's SQLite file.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kumi_core::{MemberName, Record, Team, Timestamp};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, params};
use rusqlite_migration::{M, Migrations};
use serde::de::DeserializeOwned;

use crate::{Commit, Entry, Line, Prefix};

/// The file's format is the number of these that were applied. Add to the end; never edit one.
const MIGRATIONS: &[M<'_>] = &[M::up(include_str!("../migrations/01-initial.sql"))];

/// How long a reader waits for the host to finish recovering or closing the file.
const PATIENCE: Duration = Duration::from_secs(5);

/// Why the journal cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// SQLite failed.
    #[error("the team's journal cannot be used: {0}")]
    Sqlite(#[from] rusqlite::Error),
    /// The file cannot be made.
    #[error("the team's journal cannot be made: {0}")]
    Io(#[from] std::io::Error),
    /// The file's format cannot be brought up to date.
    #[error("the team's journal cannot be opened: {0}")]
    Migration(#[from] rusqlite_migration::Error),
    /// A row is not what its table holds.
    #[error("the team's journal is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
}

impl Error {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Migration(rusqlite_migration::Error::MigrationDefinition(_)) => {
                "a newer Kumi ran this team; use that version"
            }
            Self::Sqlite(_) | Self::Io(_) | Self::Migration(_) => {
                "if the disk is full, make room; `kumi resume` then carries on from the last step"
            }
            Self::Damaged(_) => return None,
        };
        Some(hint.to_owned())
    }
}

/// A team's journal on disk.
#[derive(Debug)]
pub struct Store {
    connection: Connection,
    /// The prefixes that were read or written, by their hash, so that each is in memory once.
    prefixes: HashMap<[u8; 32], Arc<Prefix>>,
}

impl Store {
    /// Makes a journal at `path`, or opens the one that is there.
    pub fn create(path: &Path) -> Result<Self, Error> {
        if !path.exists() {
            // Laid out aside, it takes one sync and not seven, and no reader sees it half made.
            let draft = path.with_extension("new");
            let mut connection = Connection::open(&draft)?;
            connection.pragma_update(None, "synchronous", "off")?;
            connection.pragma_update(None, "journal_mode", "memory")?;
            Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
            connection.pragma_update(None, "journal_mode", "wal")?;
            drop(connection);
            File::open(&draft)?.sync_all()?;
            fs::rename(draft, path)?;
        }
        Self::open(path)
    }

    /// Opens the journal at `path`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_CREATE);
        Self::prepare(Connection::open_with_flags(path, flags)?)
    }

    /// A journal that lasts as long as this value, for simulations.
    pub fn in_memory() -> Result<Self, Error> {
        Self::prepare(Connection::open_in_memory()?)
    }

    fn prepare(mut connection: Connection) -> Result<Self, Error> {
        connection.busy_timeout(PATIENCE)?;
        connection.pragma_update(None, "journal_mode", "wal")?;
        connection.pragma_update(None, "synchronous", "full")?;
        // On macOS a plain sync leaves the data in the drive's cache.
        connection.pragma_update(None, "fullfsync", true)?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
        Ok(Self { connection, prefixes: HashMap::new() })
    }

    pub(crate) fn is_in_memory(&self) -> bool {
        self.connection.path().is_none_or(str::is_empty)
    }

    pub(crate) fn write(&mut self, commit: &Commit) -> Result<(), Error> {
        let transaction = self.connection.transaction()?;
        if let Some(charter) = &commit.charter {
            transaction.execute("INSERT INTO charters (body) VALUES (?)", [charter])?;
        }
        for record in &commit.records {
            let mut insert = transaction.prepare_cached("INSERT INTO events (body) VALUES (?)")?;
            insert.execute([serde_json::to_string(record)?])?;
        }
        for Line { at, member, entry } in &commit.lines {
            let prefix = match entry {
                Entry::Opened { prefix, .. } => {
                    Some(keep(&transaction, &mut self.prefixes, prefix)?)
                }
                _ => None,
            };
            let sql = "INSERT INTO entries (at, member, prefix, body) VALUES (?, ?, ?, ?)";
            let body = serde_json::to_string(entry)?;
            transaction.prepare_cached(sql)?.execute(params![
                at.0.cast_signed(),
                member.as_str(),
                prefix,
                body
            ])?;
        }
        Ok(transaction.commit()?)
    }

    /// How the team was last launched, unless its host died before it began.
    pub fn charter<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let sql = "SELECT body FROM charters ORDER BY seq DESC LIMIT 1";
        let body: Option<String> =
            self.connection.query_row(sql, [], |row| row.get(0)).optional()?;
        Ok(body.map(|body| serde_json::from_str(&body)).transpose()?)
    }

    /// Passes each of the team's events to `visit`, oldest first.
    pub fn each_record(&self, mut visit: impl FnMut(Record)) -> Result<(), Error> {
        let mut select = self.connection.prepare("SELECT body FROM events ORDER BY seq")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            visit(parse(row, 0)?);
        }
        Ok(())
    }

    /// The team as its events leave it.
    pub fn team(&self) -> Result<Team, Error> {
        let mut team = Team::default();
        self.each_record(|record| team.apply(&record))?;
        Ok(team)
    }

    /// Passes the entries of all the conversations that `member` has had, or that anybody has, to
    /// `visit`, oldest first and without their prefixes. Starts `after` where an earlier call left
    /// off, or 0, and returns where this one did.
    pub fn each_line_after(
        &self,
        member: Option<&str>,
        mut after: i64,
        mut visit: impl FnMut(Line),
    ) -> Result<i64, Error> {
        let filter = if member.is_some() { "member = ?" } else { "? IS NULL" };
        let mut select = self.connection.prepare_cached(&format!(
            "SELECT seq, at, json_quote(member), body FROM entries WHERE {filter} AND seq > ? ORDER BY seq"
        ))?;
        let mut rows = select.query(params![member, after])?;
        while let Some(row) = rows.next()? {
            after = row.get(0)?;
            let at = Timestamp(row.get::<_, i64>(1)?.cast_unsigned());
            visit(Line { at, member: parse(row, 2)?, entry: parse(row, 3)? });
        }
        Ok(after)
    }

    /// Everything so far, as it stood at one moment.
    pub fn history(&self) -> Result<Commit, Error> {
        let _snapshot = self.connection.unchecked_transaction()?;
        let mut history = Commit::default();
        self.each_record(|record| history.records.push(record))?;
        self.each_line_after(None, 0, |line| history.lines.push(line))?;
        history.position = self.position()?;
        Ok(history)
    }

    /// How many records and lines there are.
    pub(crate) fn position(&self) -> Result<u64, Error> {
        let sql = "SELECT ifnull((SELECT max(seq) FROM events), 0)
                        + ifnull((SELECT max(seq) FROM entries), 0)";
        Ok(self.connection.query_row(sql, [], |row| row.get::<_, i64>(0))?.cast_unsigned())
    }

    /// The entries of `member`'s latest conversation.
    pub fn conversation(&mut self, member: &MemberName) -> Result<Vec<Entry>, Error> {
        let mut select = self.connection.prepare_cached(
            "SELECT entries.body, hash, prefixes.body
             FROM entries LEFT JOIN prefixes ON hash = prefix
             WHERE member = ?1
               AND seq >= (SELECT max(seq) FROM entries WHERE member = ?1 AND prefix IS NOT NULL)
             ORDER BY seq",
        )?;
        let mut rows = select.query([member.as_str()])?;
        let mut entries = Vec::new();
        while let Some(row) = rows.next()? {
            let mut entry = parse(row, 0)?;
            if let Entry::Opened { prefix, .. } = &mut entry {
                let hash = row.get(1)?;
                *prefix = match self.prefixes.get(&hash) {
                    Some(known) => known.clone(),
                    None => Arc::new(parse(row, 2)?),
                };
                self.prefixes.insert(hash, prefix.clone());
            }
            entries.push(entry);
        }
        Ok(entries)
    }
}

/// Stores `prefix` unless it is there, and returns its hash.
fn keep(
    connection: &Connection,
    known: &mut HashMap<[u8; 32], Arc<Prefix>>,
    prefix: &Arc<Prefix>,
) -> Result<[u8; 32], Error> {
    if let Some((hash, _)) = known.iter().find(|(_, other)| *other == prefix) {
        return Ok(*hash);
    }
    let body = serde_json::to_string(prefix)?;
    let hash = *blake3::hash(body.as_bytes()).as_bytes();
    connection.execute("INSERT OR IGNORE INTO prefixes VALUES (?, ?)", params![hash, body])?;
    known.insert(hash, prefix.clone());
    Ok(hash)
}

fn parse<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T, Error> {
    let text = row.get_ref(column)?.as_str().map_err(rusqlite::Error::from)?;
    Ok(serde_json::from_str(text)?)
}
