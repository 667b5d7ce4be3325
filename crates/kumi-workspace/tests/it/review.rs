//! What `kumi review` is given.

use kumi_workspace::{Change, Error, change_under_review};

use crate::team::{Machine, Team, assert_says};

fn review(team: &Team, rev: Option<&str>) -> Result<Option<Change>, Error> {
    change_under_review(&team.root, &team.options.env, rev, &[])
}

fn files(team: &Team, rev: Option<&str>) -> Vec<String> {
    let files = review(team, rev).unwrap().into_iter().flat_map(|change| change.files);
    files.map(|file| file.path.to_str().unwrap().to_owned()).collect()
}

#[test]
fn uncommitted_changes_come_first_whatever_the_users_diff_settings() {
    let moved = "a file long enough to be known again\n";
    let files = [("a", "a\n"), ("link", "l\n"), ("old", moved), ("touched", "t\n")];
    let team = Team::in_git(Machine::Overlay, &files);
    team.sh("git config diff.external false; git config color.ui always; git config diff.noprefix true
             echo staged >> a; git add a; echo unstaged >> a; git mv old renamed; rm link; ln -s a link
             touch -t 200101010000 touched; echo 'diff --git x' > '組 \"new\"'; git init -q nested");
    let index = std::fs::read(team.root.join(".git/index")).unwrap();

    let change = review(&team, None).unwrap().unwrap();
    assert_eq!(self::files(&team, None), ["a", "link", "renamed", "組 \"new\""]);
    assert!(
        change.files[0].diff.ends_with("--- a/a\n+++ b/a\n@@ -1 +1,3 @@\n a\n+staged\n+unstaged\n")
    );
    assert!(change.files[2].diff.contains("rename from old"));
    assert!(change.files[3].diff.ends_with("+diff --git x\n"));
    assert_eq!(std::fs::read(team.root.join(".git/index")).unwrap(), index);
    let only = change_under_review(&team.root, &team.options.env, None, &["a".into()]);
    assert_eq!(only.unwrap().unwrap().files, change.files[..1]);
}

#[test]
fn a_rev_is_a_commit_a_branch_or_a_range() {
    let team = Team::in_git(Machine::Overlay, &[("root", "r")]);
    assert_eq!(review(&team, None).unwrap(), None);
    team.sh("add() { echo $1 > $1; git add $1; git commit -qm $1; }
             git branch work; add later; git checkout -q work; add one; add two");
    for rev in [None, Some("work"), Some("main"), Some("main..work"), Some("main...")] {
        assert_eq!(files(&team, rev), ["one", "two"], "{rev:?}");
    }
    assert_eq!(files(&team, Some("HEAD")), ["two"]);
    assert_eq!(files(&team, Some("HEAD~2")), ["root"]);
    assert_eq!(review(&team, None).unwrap().unwrap().title, "HEAD against main");
    for rev in ["nope", "--output=leak", "main..--all", "", "^main", "main@{upstream}"] {
        assert_says(review(&team, Some(rev)), "is not a commit");
    }
    assert_eq!(team.sh("git status -s"), "");
}

#[test]
fn a_review_needs_git_but_no_commit() {
    let team = Team::new(Machine::Overlay, &[]);
    assert_says(review(&team, None), "needs a git repository");
    team.sh("git init -q");
    assert_eq!(review(&team, None).unwrap(), None);
    team.save("a", "a");
    assert_eq!(files(&team, None), ["a"]);
}
