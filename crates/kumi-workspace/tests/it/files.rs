//! Read, Write and Edit, and the notices between them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use kumi_workspace::{Access, Edit, Refusal};

use crate::team::{Machine, Team, assert_says};

const FIVE: &str = "1\n2\n3\n4\n5\n";

fn team(files: &[(&str, &str)]) -> Team {
    Team::new(Machine::Overlay, files)
}

#[tokio::test]
async fn a_read_is_numbered_and_bounded() {
    let (long, many) = ("x".repeat(100_000) + "\nend", "line\n".repeat(7_000_000));
    let team = team(&[("a", FIVE), ("empty", ""), ("long", &long), ("many", &many)]);
    let a = team.member("a").await;
    let part = a.read_part("a", Some(2), Some(2)).await.unwrap();
    assert_eq!(part, "2\t2\n3\t3\n[The file goes on. Read on with offset 4.]");
    assert_eq!(a.read_part("a", Some(9), None).await.unwrap(), "[The file ends at line 5.]");
    assert_eq!(a.read("empty").await, "[The file is empty.]");
    assert_eq!(a.read("long").await, format!("1\t{}… [line cut]\n2\tend\n", "x".repeat(2000)));
    assert!(a.read("many").await.ends_with("offset 2001.]"));
    assert_says(a.edit("many", "line", "x").await, "too large");
}

#[tokio::test]
async fn what_is_not_text_is_an_image_or_a_clear_refusal() {
    let team = team(&[("folder/a", ""), ("binary", "a\0b")]);
    team.save("picture.txt", b"\x89PNG\r\n\x1a\n\0");
    team.save("wide", b"\xFF\xFEa\0");
    team.sh("mkfifo pipe");
    let a = team.member("a").await;
    assert_eq!(a.read("picture.txt").await, "image/png");
    for (name, words) in [
        ("folder", "is a folder"),
        ("binary", "is binary"),
        ("wide", "is UTF-16"),
        ("pipe", "a pipe"),
        ("nothing", "does not exist"),
    ] {
        assert_says(a.read_part(name, None, None).await, words);
        assert_says(a.edit(name, "a", "b").await, words);
    }
}

#[tokio::test]
async fn a_path_is_used_only_while_it_leads_where_it_was_resolved_to() {
    let team = team(&[("real/a", "a"), ("other/a", "other")]);
    symlink("real/../new/file", team.root.join("dangling")).unwrap();
    symlink("loop", team.root.join("loop")).unwrap();
    let a = team.member("a").await;
    assert_eq!(a.path("dangling").await, team.root.join("new/file"));
    assert!(a.0.resolve("loop".as_ref()).await.is_err());
    a.write("dangling", "through").await.unwrap();
    assert!(team.root.join("dangling").is_symlink());
    assert_eq!(team.text("new/file"), "through");

    let resolved = a.path("real/b").await;
    team.sh("rm -r real && ln -s other real");
    assert_says(a.0.write(&resolved, "x").await, "leads somewhere else");
    assert!(!team.has("other/b"));
}

#[tokio::test]
async fn write_replaces_only_a_file_that_was_read_in_this_context() {
    let team = team(&[("a", "the user's")]);
    let a = team.member("a").await;
    assert_says(a.write("a", "mine").await, "Read it before");
    a.read("a").await;
    a.0.forget_shown().await.unwrap();
    assert_says(a.write("a", "mine").await, "Read it before");
    a.read("a").await;
    assert!(!a.write("a", "mine").await.unwrap().created);
    assert!(a.write("new/b", "mine").await.unwrap().created);
    assert_eq!(a.notices().await, "");
}

#[tokio::test]
async fn a_stale_write_keeps_what_its_author_did_not_see_also_after_a_crash() {
    let mut team = team(&[("a", FIVE)]);
    team.member("a").await.read("a").await;
    team.save("a", "1\n2\n3\n4\nfive\n");
    team.restart();
    let a = team.member("a").await;
    assert!(a.write("a", "one\n2\n3\n4\n5\n").await.unwrap().merged);
    a.write("a", "uno\n2\n3\n4\n5\n").await.unwrap();
    assert_eq!(team.text("a"), "uno\n2\n3\n4\nfive\n");
    assert!(a.notices().await.contains("-5\n+five\n"));
}

#[tokio::test]
async fn a_conflict_leaves_the_file_shows_the_diff_and_keeps_the_refused_version() {
    let team = team(&[("a", FIVE)]);
    let (a, b) = (team.member("a").await, team.member("b").await);
    a.read("a").await;
    b.edit("a", "3", "b's").await.unwrap();
    assert_says(a.edit("a", "3", "a's").await, "+b's");
    let Err(Refusal::Conflict { kept, .. }) = a.write("a", "1\n2\na's\n4\n5\n").await else {
        panic!("the write should conflict");
    };
    assert_eq!(team.text("a"), "1\n2\nb's\n4\n5\n");
    assert_eq!(team.history().refused_content(kept).unwrap(), b"1\n2\na's\n4\n5\n");

    assert!(a.notices().await.contains("by b"));
    a.write("a", "1\n2\nboth\n4\n5\n").await.unwrap();
    assert_eq!(team.text("a"), "1\n2\nboth\n4\n5\n");
}

#[tokio::test]
async fn an_edit_needs_one_exact_match_or_replace_all() {
    let team = team(&[("a", "x\n    y\nx\n")]);
    let a = team.member("a").await;
    assert_says(a.edit("a", "x", "z").await, "2 times, first at lines 1, 3");
    assert_says(a.edit("a", "\ty", "z").await, "first line is at line 2");
    assert_says(a.edit("a", "", "z").await, "is not empty");
    assert_says(a.edit("a", "y", "y").await, "are the same");
    let all = Edit { old: "x".into(), new: "z".into(), replace_all: true };
    a.0.edit(&a.path("a").await, all).await.unwrap();
    a.edit("b", "", "new").await.unwrap();
    assert_eq!([team.text("a"), team.text("b")], ["z\n    y\nz\n", "new"]);
}

#[tokio::test]
async fn line_endings_mark_and_mode_are_kept() {
    let team = team(&[("a", "\u{feff}a\r\nb\r\nc\nd\r\ne")]);
    team.sh("chmod 751 a");
    let a = team.member("a").await;
    assert_eq!(a.read("a").await, "1\ta\n2\tb\n3\tc\n4\td\n5\te\n");
    a.edit("a", "a\nb", "A\nnew\nb").await.unwrap();
    assert_eq!(team.text("a"), "\u{feff}A\r\nnew\r\nb\r\nc\nd\r\ne");
    a.write("a", "A\nnew\nb\nC\nd\ne\nf\n").await.unwrap();
    assert_eq!(team.text("a"), "\u{feff}A\r\nnew\r\nb\r\nC\nd\r\ne\r\nf\r\n");
    assert_eq!(team.root.join("a").metadata().unwrap().permissions().mode() & 0o777, 0o751);
}

#[tokio::test]
async fn bytes_in_another_encoding_are_kept() {
    let team = team(&[]);
    team.save("a", b"x = 1 # \x93\xfa\x96\x7b\ny = 2\n");
    let a = team.member("a").await;
    a.edit("a", "x = 1", "x = 3").await.unwrap();
    let shown = a.read("a").await.replace("1\t", "").replace("2\t", "");
    a.write("a", &shown.replace("y = 2", "y = 4")).await.unwrap();
    assert_says(a.write("a", &shown.replace("x = 3", "x = 5")).await, "not UTF-8");
    assert_says(a.edit("a", "y = 4", "y = '組'").await, "not UTF-8");
    assert_eq!(fs::read(team.root.join("a")).unwrap(), b"x = 3 # \x93\xfa\x96\x7b\ny = 4\n");
}

#[tokio::test]
async fn the_warden_and_the_access_decide_who_writes() {
    let team = team(&[("held/a", "a")]);
    team.rules.held.lock().push("held".into());
    let a = team.member("a").await;
    assert_says(a.edit("held/a", "a", "b").await, "holder holds it");
    assert_says(a.write(".git/hooks/pre-commit", "x").await, "git's own files");
    assert_says(a.write("../state/files.db", "x").await, "private to Kumi");
    let reader = team.join("reader", Access::default()).await.unwrap();
    assert_says(reader.write("new", "x").await, "may not change files");
    team.member("holder").await.edit("held/a", "a", "b").await.unwrap();
}

#[tokio::test]
async fn each_change_is_told_once() {
    let team = team(&[("a", FIVE), ("b", "b")]);
    let a = team.member("a").await;
    a.read("a").await;
    a.read("b").await;
    team.sh("echo 6 >> a; rm b");
    let notices = a.notices().await;
    assert!(notices.contains("by the user") && notices.contains("+6\n"), "{notices}");
    assert!(notices.contains("It was deleted."));
    assert_eq!(a.notices().await, "");
}

#[tokio::test]
async fn only_what_a_notice_or_a_read_displayed_counts_as_seen() {
    let old: String = (0..100).map(|line| format!("{line}\n")).collect();
    let long = "a long line by the user\n".repeat(200);
    let team = team(&[("a", &old)]);
    let a = team.member("a").await;
    a.read("a").await;
    team.save("a", old.replace("\n5\n", "\nfive\n").replace("\n90\n", &format!("\n{long}")));

    let notices = a.notices().await;
    assert!(notices.contains("+five") && notices.contains("Read it from line 89"), "{notices}");
    assert_eq!(a.notices().await, "");
    a.read_part("a", Some(1), Some(20)).await.unwrap();
    a.write("a", &old.replace("\n5\n", "\nFIVE\n")).await.unwrap();
    assert!(team.text("a").contains("FIVE") && team.text("a").contains(&long));
}

#[tokio::test]
async fn an_edit_does_not_count_the_rest_of_the_file_as_seen() {
    let team = team(&[("a", FIVE)]);
    let a = team.member("a").await;
    a.read("a").await;
    team.save("a", "1\n2\n3\n4\nfive\n");
    a.edit("a", "1", "one").await.unwrap();
    a.write("a", "uno\n2\n3\n4\n5\n").await.unwrap();
    assert_eq!(team.text("a"), "uno\n2\n3\n4\nfive\n");
}

#[tokio::test]
async fn an_edit_changes_one_line_of_ten_megabytes() {
    let half = format!("{}\r\n", "x".repeat(98)).repeat(50_000);
    let team = Team::new(Machine::NoSandbox, &[("data", &format!("{half}old\r\n{half}"))]);
    team.member("a").await.edit("data", "old\n", "new\nlines\n").await.unwrap();
    assert!(team.text("data") == format!("{half}new\r\nlines\r\n{half}"));
}
