//! The record of who changed which file, and of the versions that were refused.

use std::path::{Path, PathBuf};

use kumi_core::{MemberName, TaskId};
use rusqlite::{Params, Row};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::store::{Store, blob, name_in, path_in};
use crate::version::State;

/// Whom a change is credited to. A change without a member is Kumi's or the user's.
#[derive(Debug, Clone, Default)]
pub(crate) struct Credit {
    pub member: Option<MemberName>,
    pub task: Option<TaskId>,
}

impl Credit {
    pub(crate) fn columns(&self) -> (Option<&str>, Option<&str>) {
        (self.member.as_ref().map(MemberName::as_str), self.task.as_ref().map(TaskId::as_str))
    }

    pub(crate) fn in_row(row: &Row<'_>, first: usize) -> rusqlite::Result<Self> {
        Ok(Self { member: name_in(row, first)?, task: name_in(row, first + 1)? })
    }
}

/// One change to one file.
#[derive(Debug, Clone)]
pub(crate) struct Record {
    pub id: i64,
    pub path: PathBuf,
    pub before: State,
    pub after: State,
    pub credit: Credit,
    /// The process that set out to apply it, if it has not yet said that it did.
    pub pending: Option<u32>,
}

/// A version of a file that was not applied, or was displaced.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct RefusedVersion {
    /// What [`crate::History::refused_content`] takes.
    pub number: i64,
    /// The file.
    pub path: PathBuf,
    /// Who wrote it, or `None` for somebody outside the team.
    pub author: Option<MemberName>,
    /// For which task.
    pub task: Option<TaskId>,
    /// Why it was refused.
    pub reason: String,
}

impl Store {
    /// Records changes that are about to be made, and returns their ids. Those in the team's own
    /// folder, which holds the worktrees, are never listed.
    pub(crate) fn begin<'a>(
        &self,
        changes: impl Iterator<Item = (&'a Path, State, State)>,
        credit: &Credit,
        listed: bool,
    ) -> Result<Vec<i64>> {
        let (member, task) = credit.columns();
        self.durably(|db| {
            let mut insert =
                db.prepare_cached("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?;
            let process = std::process::id();
            changes
                .map(|(path, before, after)| {
                    let listed = listed && !path.starts_with(self.dir());
                    insert.insert((blob(path), before, after, member, task, listed, process))
                })
                .collect()
        })
    }

    /// Says whether a change that was begun has been made.
    pub(crate) fn end(&self, id: i64, made: bool) -> Result<()> {
        if made {
            self.execute("UPDATE changes SET pending = NULL WHERE id = ?", [id])
        } else {
            self.execute("DELETE FROM changes WHERE id = ?", [id])
        }
    }

    /// Takes undone changes out of the run's diff.
    pub(crate) fn unlist(&self, mut ids: impl Iterator<Item = i64>) -> Result<()> {
        self.durably(|db| {
            let mut update = db.prepare("UPDATE changes SET listed = 0 WHERE id = ?")?;
            ids.try_for_each(|id| update.execute([id]).map(drop))
        })
    }

    fn records(&self, clauses: &str, params: impl Params) -> Result<Vec<Record>> {
        let sql =
            format!("SELECT id, path, before, after, member, task, pending FROM changes {clauses}");
        self.query(&sql, params, |row| {
            Ok(Record {
                id: row.get(0)?,
                path: path_in(row, 1)?,
                before: row.get(2)?,
                after: row.get(3)?,
                credit: Credit::in_row(row, 4)?,
                pending: row.get(6)?,
            })
        })
    }

    pub(crate) fn pending(&self) -> Result<Vec<Record>> {
        self.records("WHERE pending IS NOT NULL ORDER BY id", ())
    }

    /// The changes of `task` or of the run, oldest first.
    pub(crate) fn listed(&self, task: Option<&TaskId>) -> Result<Vec<Record>> {
        let clauses = "WHERE listed AND pending IS NULL AND (?1 IS NULL OR task = ?1) ORDER BY id";
        self.records(clauses, [task.map(TaskId::as_str)])
    }

    /// The listed changes to `path`, newest first.
    pub(crate) fn listed_at(&self, path: &Path) -> Result<Vec<Record>> {
        self.records("WHERE path = ? AND listed ORDER BY id DESC", [blob(path)])
    }

    pub(crate) fn last_at(&self, path: &Path) -> Result<Option<Record>> {
        Ok(self.records("WHERE path = ? ORDER BY id DESC LIMIT 1", [blob(path)])?.pop())
    }

    /// Keeps a version that is not in its file, and returns its number.
    pub(crate) fn refuse(
        &self,
        path: &Path,
        version: State,
        credit: &Credit,
        reason: &str,
    ) -> Result<i64> {
        let (member, task) = credit.columns();
        self.durably(|db| {
            db.prepare_cached("INSERT INTO refused VALUES (NULL, ?, ?, ?, ?, ?)")?.insert((
                blob(path),
                version,
                member,
                task,
                reason,
            ))
        })
    }

    pub(crate) fn refused(&self, task: Option<&TaskId>) -> Result<Vec<RefusedVersion>> {
        let sql = "SELECT id, path, member, task, reason FROM refused
                   WHERE version IS NOT NULL AND (?1 IS NULL OR task = ?1) ORDER BY id";
        self.query(sql, [task.map(TaskId::as_str)], |row| {
            let Credit { member: author, task } = Credit::in_row(row, 2)?;
            let (number, path, reason) = (row.get(0)?, path_in(row, 1)?, row.get(4)?);
            Ok(RefusedVersion { number, path, author, task, reason })
        })
    }

    pub(crate) fn refused_content(&self, number: i64) -> Result<Vec<u8>> {
        let found = self.query("SELECT version FROM refused WHERE id = ?", [number], |row| {
            row.get::<_, State>(0)
        });
        self.bytes(found?.pop().flatten().ok_or(Error::UnknownVersion(number))?)
    }
}
