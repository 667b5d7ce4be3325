//! What the probe finds on lesser machines.

use kumi_shell::{Access, Env, Error, Level};

use crate::fixture::{LIMITS, Member};

/// A member on a machine whose `bwrap` runs `check` and then the real one.
async fn with_bwrap(check: &str) -> (Member, Member) {
    let installer = Member::unconfined().await;
    let path = std::env::var_os("PATH").unwrap();
    let real = std::env::split_paths(&path)
        .map(|folder| folder.join("bwrap"))
        .find(|path| path.exists())
        .unwrap();
    installer.host(&format!(
        "cat >bwrap <<'E'\n#!/bin/sh\n{check}\nexec '{}' \"$@\"\nE\nchmod +x bwrap; mv bwrap $HOME",
        real.display()
    ));
    (
        Member::probing(&Env::from([("PATH".into(), installer.outside("home").into())])).await,
        installer,
    )
}

#[tokio::test]
async fn without_bubblewrap_commands_run_unconfined_and_transactions_are_refused() {
    let member = Member::unconfined().await;
    assert_eq!(member.sandbox.level(), Level::Unconfined);
    assert!(member.sandbox.shortfall().unwrap().contains("not installed"));
    member.succeeds("touch f", &member.confine(Access::Direct)).await;
    let result =
        member.shell.run("rm f", &member.tree, &member.confine(Access::Transaction), LIMITS).await;
    assert!(matches!(result, Err(Error::NoOverlay)));
    member.host("test -e f");
}

#[tokio::test]
async fn an_older_bubblewrap_alone_still_confines() {
    let (member, _installer) =
        with_bwrap(r#"case "$*" in *--overlay-src*) echo Unknown option >&2; exit 1; esac"#).await;
    assert_eq!(member.sandbox.level(), Level::Confined);
    assert!(member.sandbox.shortfall().unwrap().contains("Unknown option"));
    member.fails("touch f", &member.confine(Access::Discard), "Read-only").await;
    member.succeeds("touch f", &member.confine(Access::Direct)).await;
}

#[tokio::test]
async fn bubblewrap_alone_gives_an_overlay_even_if_it_needs_a_user_namespace() {
    let (member, _installer) =
        with_bwrap(r#"case "$*" in *--unshare-user*) ;; *) exit 1; esac"#).await;
    assert_eq!((member.sandbox.level(), member.sandbox.shortfall()), (Level::Overlay, None));
    assert!(member.succeeds("touch f", &member.confine(Access::Discard)).await.discarded);
}

#[tokio::test]
async fn a_bubblewrap_that_is_denied_gives_its_reason() {
    let (member, _installer) = with_bwrap("echo Permission denied >&2; exit 1").await;
    assert_eq!(member.sandbox.level(), Level::Unconfined);
    assert!(member.sandbox.shortfall().unwrap().contains("(Permission denied)"));
}

#[tokio::test]
async fn a_tree_with_mounts_inside_gets_no_overlay() {
    let member = Member::new().await;
    assert_eq!(member.sandbox.clone().for_tree(&member.tree).level(), Level::Overlay);
    assert_eq!(member.sandbox.for_tree("/dev".as_ref()).level(), Level::Confined);
}

#[tokio::test]
async fn util_linux_mounts_an_overlay_that_does_not_wait_for_the_disk() {
    let member = Member::new().await;
    let printed = member
        .prints("findmnt -no OPTIONS -T .; id -u; id -g", &member.confine(Access::Discard))
        .await;
    assert!(
        printed.contains("volatile") && printed.ends_with(&member.host("echo; id -u; id -g")),
        "{printed}"
    );
}
