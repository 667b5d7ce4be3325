//! What a tree takes from its twin on another machine, which may send anything.

use kumi_workspace::{Depot, Error, Merged, Replica, Snapshot};

use crate::team::{Machine, Team};

struct Twins {
    team: Team,
    replica: Replica,
    start: Snapshot,
}

impl Twins {
    async fn new() -> Self {
        let team = Team::in_git(Machine::NoSandbox, &[(".gitignore", ".env\n"), ("app", "old\n")]);
        team.save(".env", "the user's\n");
        let depot = Depot::create(&team.state().join("depot"), team.options.env.clone()).await;
        let depot = depot.unwrap();
        let replica = team.replica("a", depot.clone()).await;
        let start = replica.snapshot(None).await.unwrap();
        depot.pack(&start, None, &team.state().join("bundle")).await.unwrap();
        Self { team, replica, start }
    }

    /// Merges a snapshot with more `entries`, which a shell expands, as `git mktree` takes them.
    async fn merge(&self, from: &Snapshot, entries: &str) -> (Snapshot, Result<Merged, Error>) {
        let id = self.team.sh(&format!(
            r#"export GIT_DIR=../state/depot
            blob() {{ printf "$1" | git hash-object -w --stdin; }}
            folder() {{ printf "100644 blob $(blob new)\t$1\n" | git mktree; }}
            tree=$({{ git ls-tree sent; printf "{entries}\n"; }} | git mktree --missing)
            git commit-tree -m step $tree"#
        ));
        let to = Snapshot::try_from(id.trim().to_owned()).unwrap();
        (to.clone(), self.replica.merge(from.clone(), to).await)
    }
}

#[tokio::test]
async fn a_snapshot_with_a_name_or_an_entry_that_no_tree_may_have_changes_nothing() {
    let twins = Twins::new().await;
    let absent = "1".repeat(40);
    for entry in [
        r"040000 tree $(folder escaped)\t..".to_owned(),
        r"040000 tree $(folder config)\t.git".to_owned(),
        r"040000 tree $(folder .GIT)\tinner".to_owned(),
        format!(r"160000 commit {absent}\tmodule"),
        format!(r"100644 blob {absent}\tmissing"),
    ] {
        let entries = format!(r"100644 blob $(blob fine)\tfine\n{entry}");
        let (_, merged) = twins.merge(&twins.start, &entries).await;
        assert!(matches!(merged, Err(Error::UnfitFile { .. })), "{entry}: {merged:?}");
        assert!(!twins.replica.workspace().root().join("fine").exists());
    }
    assert!(Snapshot::try_from("--output=file".to_owned()).is_err());
}

#[tokio::test]
async fn nothing_is_written_through_a_link() {
    let twins = Twins::new().await;
    let link = format!(r"120000 blob $(blob {})\tway", twins.team.root.display());
    assert_eq!(twins.merge(&twins.start, &link).await.1.unwrap().changed.len(), 1);

    let (_, merged) = twins.merge(&twins.start, r"040000 tree $(folder escaped)\tway").await;

    assert!(merged.unwrap().refused[0].reason.contains("link"));
    assert!(!twins.team.has("escaped"));
}

#[tokio::test]
async fn an_ignored_file_of_the_users_is_neither_replaced_nor_given_away() {
    let twins = Twins::new().await;

    let (claimed, merged) = twins.merge(&twins.start, r"100644 blob $(blob new)\t.env").await;

    assert!(merged.unwrap().refused[0].reason.contains("ignored file"));
    let next = twins.replica.snapshot(Some(claimed)).await.unwrap();
    assert_eq!(twins.replica.snapshot(Some(twins.start.clone())).await.unwrap(), twins.start);
    assert!(twins.replica.merge(twins.start.clone(), next).await.unwrap().changed.is_empty());
    assert!(twins.replica.workspace().land().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_small_snapshot_that_unfolds_to_too_much_is_refused() {
    let twins = Twins::new().await;
    let megabyte = "$(head -c 1048576 /dev/zero | git hash-object -w --stdin)";
    let copies = format!(
        r"$(id={megabyte}; n=0; while [ $n -lt 300 ]; do n=$((n+1)); printf '100644 blob %s\t%s\n' $id $n; done)"
    );

    let (_, merged) = twins.merge(&twins.start, &copies).await;

    assert!(matches!(merged, Err(Error::TooLarge(_))), "{merged:?}");
}
