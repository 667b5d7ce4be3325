//! What a confined command can and cannot touch.

use kumi_shell::{Access, Confinement};

use crate::fixture::{LIMITS, Member};

#[tokio::test]
async fn only_the_granted_folders_and_tool_caches_are_writable() {
    let member = Member::new().await;
    member.host("mkdir -p $ROOT/extra $HOME/.cargo/registry $HOME/.cargo/bin");
    let confinement =
        Confinement { writable: vec![member.outside("extra")], ..member.confine(Access::Direct) };
    member.succeeds("touch f $ROOT/extra/f ~/.cargo/registry/f ~/.cache/f", &confinement).await;
    member.host("ls f $ROOT/extra/f $HOME/.cargo/registry/f $HOME/.cache/f");
    for path in ["$ROOT/f", "~/.bashrc", "~/.cargo/bin/f", "~/.cargo/config.toml"] {
        member.fails(&format!("touch {path}"), &confinement, "Read-only").await;
    }
    member
        .succeeds("test ! -w /var/tmp && test ! -w /proc/sys/kernel/hostname", &confinement)
        .await;
}

#[tokio::test]
async fn a_read_only_tree_stays_so_inside_a_writable_folder_and_for_jobs() {
    let member = Member::new().await;
    let confinement =
        Confinement { writable: vec![member.outside("")], ..member.confine(Access::ReadOnly) };
    member.fails("touch f", &confinement, "Read-only").await;
    let job = member.start("touch f", &member.confine(Access::Transaction)).await;
    assert!(job.wait().await.stdout.to_string().contains("Read-only"));
}

#[tokio::test]
async fn read_only_paths_cannot_be_written_or_moved_away() {
    let member = Member::new().await;
    member.host("mkdir -p .git/hooks; echo old >.git/config");
    let read_only = vec![".git/hooks".into(), ".git/config".into()];
    for access in [Access::Direct, Access::Transaction] {
        let confinement = Confinement {
            read_only: read_only.clone(),
            pass_through: vec![".git".into()],
            ..member.confine(access)
        };
        member.succeeds("touch .git/index", &confinement).await;
        member.fails("echo new >.git/config", &confinement, "Read-only").await;
        member.fails("touch .git/hooks/pre-commit", &confinement, "Read-only").await;
        member.fails("mv .git moved", &confinement, "busy").await;
    }
}

#[tokio::test]
async fn a_missing_read_only_path_is_set_aside_when_it_is_written_directly() {
    let member = Member::new().await;
    member.host("echo user >$HOME/settings");
    let confinement =
        Confinement { read_only: vec!["conf/settings".into()], ..member.confine(Access::Direct) };
    member.succeeds("true", &confinement).await;
    assert_eq!(member.host("ls -A"), "");

    assert_eq!(
        member.succeeds("ln -s ~ conf", &confinement).await.refused,
        [member.tree.join("conf")]
    );
    let outcome =
        member.succeeds("mkdir conf; echo x >conf/settings; chmod a-w conf", &confinement).await;
    assert_eq!(outcome.refused, [member.tree.join("conf/settings")]);
    assert_eq!(member.host("ls conf; cat $HOME/settings"), "settings.refused-1\nuser\n");
}

#[tokio::test]
async fn hidden_paths_cannot_be_read() {
    let member = Member::new().await;
    member.host("mkdir d $HOME/keys; for f in d/.env $HOME/keys/k $ROOT/state/journal; do echo secret >$f; done");
    let hidden = vec!["d/.env".into(), member.outside("home/keys"), member.outside("missing")];
    for access in [Access::Transaction, Access::Direct] {
        let confinement = Confinement { hidden: hidden.clone(), ..member.confine(access) };
        member.fails("cat d/.env", &confinement, "Permission denied").await;
        member.fails("cat ~/keys/k", &confinement, "No such file").await;
        member.fails("cat $ROOT/state/journal", &confinement, "No such file").await;
    }
    let confinement = Confinement { hidden, ..member.confine(Access::Direct) };
    member.succeeds("chmod 0 d", &confinement).await;
    assert!(!member.prints("chmod 700 d; cat d/.env; true", &confinement).await.contains("secret"));
    member.host("chmod 700 d");
}

#[tokio::test]
async fn a_tree_inside_the_state_folder_works_without_showing_the_rest() {
    let member = Member::new().await;
    member.host("cd $ROOT/state; mkdir -p trees/own trees/other git; echo shown >git/HEAD");
    for access in [Access::Transaction, Access::Direct] {
        let mut confinement = Confinement::new(member.outside("state/trees/own"), access);
        confinement.readable.push(member.outside("state/git"));
        assert_eq!(
            member.prints("touch f; ls ..; cat ../../git/HEAD", &confinement).await,
            "own\nshown\n"
        );
        member.fails("touch ../f", &confinement, "Read-only").await;
    }
}

#[tokio::test]
async fn tmp_persists_for_one_member_and_shows_real_entries_that_are_named() {
    let member = Member::new().await;
    let confinement = member.confine(Access::Transaction);
    let own = member.prints("f=$(mktemp); echo mine >$f; printf $f", &confinement).await;
    assert_eq!(member.prints(&format!("cat {own}"), &confinement).await, "mine\n");
    assert!(!std::path::Path::new(&own).exists());
    let other = member.sandbox.shell(member.env.clone());
    assert!(
        !other
            .run(&format!("cat {own}"), &member.tree, &confinement, LIMITS)
            .await
            .unwrap()
            .finished
            .exit
            .success()
    );

    let real = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    std::fs::write(&real, "real").unwrap();
    assert_eq!(
        member.prints(&format!("cat '{}'", real.path().display()), &confinement).await,
        "real"
    );
}

#[tokio::test]
async fn the_host_is_out_of_sight_and_the_mounts_cannot_be_undone() {
    let member = Member::new().await;
    let confinement = member.confine(Access::Transaction);
    assert_eq!(member.prints("echo /proc/[0-9]*", &confinement).await, "/proc/1 /proc/2\n");
    member
        .succeeds(
            "! umount $ROOT/state && ! mount -o remount,bind,rw $ROOT && test ! -w $ROOT",
            &confinement,
        )
        .await;
}

#[test]
fn descriptors_that_the_host_inherited_stay_outside() {
    let mut host = std::process::Command::new("sh");
    host.args(["-c", r#"exec "$0" --exact "$1" 8<"$0""#]).arg(std::env::current_exe().unwrap());
    let output =
        host.arg("confinement::a_command_holds_only_its_standard_streams").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
}

#[tokio::test]
async fn a_command_holds_only_its_standard_streams() {
    let member = Member::new().await;
    let list = "find /proc/$$/fd -type l ! -lname /dev/null -printf '%f '; true";
    assert_eq!(member.prints(list, &member.confine(Access::ReadOnly)).await, "1 2 ");
}
