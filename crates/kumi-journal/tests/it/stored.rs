//! The file: its format, and what can be read from it.

use std::sync::Arc;

use kumi_journal::{Entry, Error, Prefix, Store};
use rusqlite::Connection;

use crate::support::{File, flush, input, name};

#[test]
fn a_file_from_a_newer_kumi_is_refused_and_left_as_it_is() {
    let file = File::new();
    drop(file.store());
    Connection::open(file.path()).unwrap().pragma_update(None, "user_version", 1_000).unwrap();
    let before = std::fs::read(file.path()).unwrap();

    let error = Store::open(&file.path()).unwrap_err();

    assert!(error.hint().unwrap().contains("a newer Kumi"), "{error}");
    assert!(std::fs::read(file.path()).unwrap() == before);
}

#[test]
fn opening_a_missing_journal_makes_no_file() {
    let file = File::new();
    assert!(Store::open(&file.path()).is_err());
    assert!(!file.path().exists());
}

#[test]
fn a_damaged_event_is_an_error() {
    let file = File::new();
    let store = file.store();
    let damage = "INSERT INTO events (body) VALUES ('{')";
    Connection::open(file.path()).unwrap().execute_batch(damage).unwrap();

    assert!(matches!(store.team(), Err(Error::Damaged(_))));
}

#[tokio::test]
async fn the_latest_charter_holds() {
    let file = File::new();
    let journal = file.journal();
    assert_eq!(file.store().charter::<String>().unwrap(), None);

    for charter in ["first", "second"] {
        journal.transact(|team| team.set_charter(&charter)).unwrap();
        flush(&journal).await;
    }

    assert_eq!(file.store().charter::<String>().unwrap().as_deref(), Some("second"));
}

#[tokio::test]
async fn a_conversation_is_read_from_its_latest_opening_with_a_prefix_that_is_stored_once() {
    let (file, builder, tester) = (File::new(), name("builder"), name("tester"));
    let journal = file.journal();
    let opening = |role: &str| {
        let prefix = Arc::new(Prefix { tools: Vec::new(), shared: vec!["Be brief.".into()] });
        Entry::Opened { serial: 1, prefix, role: role.to_owned() }
    };
    journal.transact(|team| {
        team.append(&builder, opening("old"));
        team.append(&builder, input("forgotten"));
        team.append(&builder, opening("new"));
        team.append(&tester, opening("other"));
        team.append(&builder, input("kept"));
    });
    flush(&journal).await;

    assert_eq!(file.store().conversation(&builder).unwrap(), [opening("new"), input("kept")]);
    let connection = Connection::open(file.path()).unwrap();
    assert_eq!(connection.query_row("SELECT count(*) FROM prefixes", [], |it| it.get(0)), Ok(1));
}
