//! Ordinary work with real tools.

use kumi_shell::{Access, Confinement};

use crate::fixture::{Member, listing};

#[tokio::test]
async fn git_reads_a_read_only_repository_and_cannot_reset_it() {
    let member = Member::new().await;
    member.host("git init -q; echo old >f; git add f; git -c user.name=t -c user.email=t@example.com commit -qm one; echo new >f");
    let confinement =
        Confinement { read_only: vec![".git".into()], ..member.confine(Access::Transaction) };
    assert_eq!(
        member.prints("git status --short; git diff | tail -2", &confinement).await,
        " M f\n-old\n+new\n"
    );
    let outcome = member.run("git reset --hard || git stash", &confinement).await;
    assert!(!outcome.finished.exit.success());
    assert_eq!(listing(&outcome), [""; 0]);
}

#[tokio::test]
async fn cargo_formats_through_the_overlay_and_builds_straight_into_target() {
    let mut member = Member::new().await;
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    member.env.insert("PATH".into(), format!("{}:/usr/bin:/bin", toolchain.display()).into());
    member.shell = member.sandbox.shell(member.env.clone());
    // Cargo cannot work under the colon in the usual tree's name.
    member.host(
        r#"umask 022; mkdir -p $ROOT/tiny/src $ROOT/tiny/target; cd $ROOT/tiny; echo '#[test] fn t(){}' >src/lib.rs
        printf '[package]\nname = "tiny"\nedition = "2024"\n' >Cargo.toml; cargo generate-lockfile"#,
    );
    let mut confinement = Confinement::new(member.outside("tiny"), Access::Transaction);
    confinement.pass_through.push("target".into());
    let outcome = member.succeeds("cargo test --lib && cargo fmt", &confinement).await;
    assert_eq!(listing(&outcome), ["src/lib.rs: 644 #[test]\nfn t() {}"]);
    assert!(member.prints("cargo test --lib -v", &confinement).await.contains("Fresh tiny"));
}

/// Only root can meet a tree of another user's that it may write; anyone else checks their own.
#[tokio::test]
async fn the_trees_owner_need_not_be_root() {
    let member = Member::new().await;
    member.host("umask 077; mkdir d; echo old >d/f; chmod 700 .; [ $(id -u) != 0 ] || chown -R 65534:65534 .");
    let outcome = member
        .succeeds("echo new >d/f && stat -c %u . d/f", &member.confine(Access::Transaction))
        .await;
    assert_eq!(outcome.finished.stdout.to_string(), member.host("stat -c %u . d/f"));
    assert_eq!(listing(&outcome), ["d/f: 600 new"]);
    member.succeeds("echo new >d/f", &member.confine(Access::Direct)).await;
}
