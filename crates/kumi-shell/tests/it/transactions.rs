//! What an overlay reports, and that the real tree stays as it was.

use std::fs;
use std::sync::Arc;

use kumi_shell::{Access, ChangeKind, Confinement};
use tokio::task::JoinSet;

use crate::fixture::{Member, listing};

async fn changes(before: &str, script: &str) -> Vec<String> {
    let member = Member::new().await;
    member.host(&format!("umask 022; {before}"));
    let snapshot = || member.host("find . -printf '%p %y %m %s %T@\n' | sort");
    let untouched = snapshot();
    let outcome = member
        .succeeds(&format!("set -e; umask 022; {script}"), &member.confine(Access::Transaction))
        .await;
    assert_eq!(snapshot(), untouched);
    listing(&outcome)
}

#[tokio::test]
async fn files_modes_symlinks_and_deletions_are_listed() {
    let before = "mkdir d; for f in edit gone mode read d/deep; do echo old >$f; done";
    let script = "cat read; sed -i s/old/new/ edit d/deep; rm gone; chmod +x mode; ln -s read link; mkdir empty
        echo >passing; rm passing; mkfifo fifo";
    let expected = [
        "d/deep: 644 new",
        "edit: 644 new",
        "empty: new folder",
        "gone: deleted",
        "link: -> read",
        "mode: 755 old",
    ];
    assert_eq!(changes(before, script).await, expected);
}

#[tokio::test]
async fn a_moved_folder_is_a_removal_and_a_creation() {
    let expected = [
        "a/s/f: deleted",
        "a/s: deleted folder",
        "a: deleted folder",
        "b: new folder",
        "b/s: new folder",
        "b/s/f: 644 x",
    ];
    assert_eq!(changes("mkdir -p a/s; echo x >a/s/f", "mv a b").await, expected);
}

#[tokio::test]
async fn a_folder_that_was_made_again_loses_its_old_entries_at_every_depth() {
    let found = changes(
        "mkdir -p a/s; touch a/f a/s/f a/s/kept",
        "rm -r a; mkdir -p a/s; echo new >a/s/kept",
    )
    .await;
    assert_eq!(found, ["a/f: deleted", "a/s/f: deleted", "a/s/kept: 644 new"]);
}

#[tokio::test]
async fn a_path_that_changes_kind_is_removed_first_and_symlinks_are_not_followed() {
    let before = "mkdir d real; touch d/f f real/f; ln -s real l1; ln -s real l2";
    let found = changes(before, "rm -r d f l1 l2; echo x >d; mkdir f l1").await;
    let expected = [
        "d/f: deleted",
        "d: deleted folder",
        "d: 644 x",
        "f: deleted",
        "f: new folder",
        "l1: deleted",
        "l1: new folder",
        "l2: deleted",
    ];
    assert_eq!(found, expected);
}

#[tokio::test]
async fn content_is_readable_whatever_modes_the_command_left() {
    assert_eq!(
        changes("", "mkdir d; echo x >d/f; chmod 0 d/f d .").await,
        ["d: new folder", "d/f: 0 x"]
    );
}

#[tokio::test]
async fn a_failed_command_still_reports_its_changes() {
    let member = Member::new().await;
    let outcome =
        member.run("umask 077; echo x >f; exit 4", &member.confine(Access::Transaction)).await;
    assert!(!outcome.finished.exit.success());
    assert_eq!(listing(&outcome), ["f: 600 x"]);
}

#[tokio::test]
async fn a_discarded_overlay_tells_whether_it_was_written() {
    let member = Member::new().await;
    member.host("echo old >f");
    assert!(
        !member.succeeds("cat f; echo >/tmp/own", &member.confine(Access::Discard)).await.discarded
    );
    assert!(member.succeeds("echo new >f", &member.confine(Access::Discard)).await.discarded);
    assert_eq!(member.host("cat f"), "old\n");
}

#[tokio::test]
async fn pass_through_folders_are_written_directly_but_never_through_a_symlink() {
    let member = Member::new().await;
    member.host("mkdir target; ln -s $HOME link");
    let pass_through = vec!["target".into(), "link".into(), "missing".into(), "../home".into()];
    let confinement = Confinement { pass_through, ..member.confine(Access::Transaction) };
    assert_eq!(listing(&member.succeeds("echo built >target/out", &confinement).await), [""; 0]);
    member.fails("touch link/f", &confinement, "Read-only").await;
    assert_eq!(member.host("cat target/out; ls"), "built\nlink\ntarget\n");
}

#[tokio::test]
async fn protected_paths_that_do_not_exist_cannot_be_supplied() {
    let member = Member::new().await;
    let read_only = vec!["conf/settings".into()];
    let confinement = Confinement { read_only, ..member.confine(Access::Transaction) };

    let outcome = member.succeeds("mkdir conf; echo x >conf/settings", &confinement).await;
    assert_eq!(listing(&outcome), ["conf: new folder"]);
    assert_eq!(outcome.refused, [member.tree.join("conf/settings")]);
    let ChangeKind::NewFolder { content } = &outcome.changes.as_ref().unwrap().entries()[0].kind
    else {
        unreachable!()
    };
    assert_eq!(fs::read_dir(content).unwrap().count(), 0);

    let outcome = member.succeeds("ln -s elsewhere conf", &confinement).await;
    assert_eq!((listing(&outcome), outcome.refused), (vec![], vec![member.tree.join("conf")]));
    assert_eq!(member.host("ls -A"), "");
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_overlays_see_only_their_own_changes_while_the_tree_changes() {
    let member = Arc::new(Member::new().await);
    member.host("umask 022; echo start >shared; touch busy");
    let mut commands = JoinSet::new();
    for number in 0..32 {
        let member = Arc::clone(&member);
        commands.spawn(async move {
            let script = format!("set -e; cat busy; echo {number} >>shared");
            let outcome = member.succeeds(&script, &member.confine(Access::Transaction)).await;
            assert_eq!(listing(&outcome), [format!("shared: 644 start\n{number}")]);
        });
    }
    while let Some(result) = commands.join_next().await {
        result.unwrap();
        member.host("date +%N >next; mv next busy");
    }
    assert_eq!(member.host("cat shared"), "start\n");
}

#[test]
fn working_folders_are_removed_and_so_are_those_of_a_dead_host() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (state, tree) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::create_dir_all(state.path().join("sandbox/host-dead/overlay")).unwrap();
    runtime().block_on(async {
        let env = std::env::vars_os().collect();
        let shell =
            kumi_shell::Sandbox::probe(&env, state.path()).await.shell(crate::fixture::env());
        let _second_host = kumi_shell::Sandbox::probe(&env, state.path()).await;
        let confinement = Confinement::new(tree.path(), Access::Discard);
        let script = "mkdir -p d/d /tmp/d/d && chmod 0 d /tmp/d";
        assert!(
            shell
                .run(script, tree.path(), &confinement, crate::fixture::LIMITS)
                .await
                .unwrap()
                .discarded
        );
    });
    assert_eq!(fs::read_dir(state.path().join("sandbox")).unwrap().count(), 0);
}
