//! A journal in a file of its own.

use std::path::PathBuf;
use std::sync::Arc;

use kumi_core::{Actor, Input, Kind, MemberName, MemberSpec, Profile, Timestamp};
use kumi_journal::{Clock, Commit, Entry, Journal, Store};
use tempfile::TempDir;
use tokio::sync::mpsc;

pub(crate) struct File(TempDir);

impl File {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().expect("a temporary folder"))
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.0.path().join("journal.db")
    }

    pub(crate) fn store(&self) -> Store {
        Store::create(&self.path()).expect("the store opens")
    }

    pub(crate) fn journal(&self) -> Journal {
        Journal::new(self.store(), Clock::starting_at(Timestamp(0))).expect("the store replays")
    }
}

/// Writes all that `journal` has taken so far, and returns the commits that this made.
pub(crate) async fn flush(journal: &Journal) -> Vec<Arc<Commit>> {
    let (durable, mut commits) = mpsc::unbounded_channel();
    tokio::select! {
        error = journal.write_behind(durable) => panic!("{error}"),
        () = journal.sync() => std::iter::from_fn(|| commits.try_recv().ok()).collect(),
    }
}

pub(crate) fn name(text: &str) -> MemberName {
    text.parse().expect("a valid name")
}

pub(crate) fn teammate(called: &str) -> Profile {
    let spec = MemberSpec::named(name(called));
    Profile { spec, kind: Kind::Teammate, creator: Actor::User, can_edit: true }
}

pub(crate) fn input(text: &str) -> Entry {
    Entry::Input(vec![Input::from_kumi(text)])
}
