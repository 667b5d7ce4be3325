//! Transactions, group commit and replay.

use kumi_core::{Actor, Letter, TaskSpec};
use kumi_journal::{Entry, Error};
use tokio::sync::mpsc;

use crate::support::{File, flush, input, name, teammate};

#[tokio::test]
async fn transactions_that_wait_together_are_written_as_one_commit() {
    let file = File::new();
    let journal = file.journal();
    for number in 0..100 {
        journal.transact(|team| team.append(&name("builder"), input(&number.to_string())));
    }

    let commits = flush(&journal).await;

    assert_eq!(commits.len(), 1);
    assert_eq!(commits[0].lines.len(), 100);
    assert_eq!(*commits[0], file.store().history().unwrap());
}

#[tokio::test]
async fn a_replay_gives_the_team_as_it_was_and_counts_on_from_there() {
    let file = File::new();
    let journal = file.journal();
    let task = TaskSpec { subject: "Write the parser".into(), ..TaskSpec::default() };
    journal.transact(|team| {
        team.form(&Actor::User, None, vec![teammate("builder")], vec![task]).unwrap();
        team.send(&Actor::User, Letter::to(name("builder"), "Keep it small.")).unwrap();
    });
    let position = flush(&journal).await[0].position;

    let (before, resumed) = (journal.read(Clone::clone), file.journal());

    resumed.read(|after| {
        assert!(after.members().eq(before.members()) && after.tasks().eq(before.tasks()));
        assert_eq!(after.mail()[0].letter.text, "Keep it small.");
    });
    resumed.transact(|team| team.append(&name("builder"), input("More.")));
    assert_eq!(flush(&resumed).await[0].position, position + 1);
}

#[tokio::test]
async fn a_transaction_that_cannot_be_written_whole_leaves_nothing() {
    let (file, builder) = (File::new(), name("builder"));
    let journal = file.journal();
    journal.transact(|team| team.spawn(teammate("builder"))).unwrap();
    let mail = journal.transact(|team| team.send(&Actor::User, Letter::to(builder.clone(), "Go.")));
    flush(&journal).await;
    let fault =
        "CREATE TRIGGER full BEFORE INSERT ON entries BEGIN SELECT raise(FAIL, 'full'); END";
    rusqlite::Connection::open(file.path()).unwrap().execute_batch(fault).unwrap();

    journal.transact(|team| {
        let inputs = team.deliver(&builder);
        team.append(&builder, Entry::Input(inputs));
    });
    let error = tokio::select! {
        biased;
        () = journal.sync() => panic!("a transaction that was lost counts as written"),
        error = journal.write_behind(mpsc::unbounded_channel().0) => error,
    };

    assert!(matches!(error, Error::Sqlite(_)), "{error}");
    assert!(file.store().team().unwrap().member("builder").unwrap().has_unread(mail.unwrap()));
}

#[tokio::test]
async fn a_member_is_woken_by_a_transaction_that_concerns_it() {
    let (file, builder) = (File::new(), name("builder"));
    let journal = file.journal();
    journal.transact(|team| team.spawn(teammate("builder"))).unwrap();

    let woken = journal.until(&builder, |team, it| it.has_work().then(|| team.mail().len()));
    let send = async {
        journal
            .transact(|team| team.send(&Actor::User, Letter::to(builder.clone(), "Go.")))
            .unwrap()
    };

    assert_eq!(tokio::join!(biased; woken, send).0, 1);
}
