//! Members with checkouts of their own.

use kumi_workspace::Access;

use crate::team::{Machine, Team, assert_says, names, on_each_machine, task};

const FIVE: &str = "1\n2\n3\n4\n5\n";

on_each_machine!(
    a_worktree_starts_from_the_tree_as_it_stands_and_lands_without_touching_git,
    two_members_commit_to_their_own_branches_which_outlive_the_team,
);

async fn a_worktree_starts_from_the_tree_as_it_stands_and_lands_without_touching_git(
    machine: Machine,
) {
    let team =
        Team::in_git(machine, &[("a", FIVE), ("old/b", "b"), (".gitignore", ".env\ntarget\n")]);
    team.sh("echo x >> a; git stash -q; echo 6 >> a; git add a; echo u > untracked; echo e > .env
             mkdir target; echo t > target/t");
    let git_state =
        || team.sh("git for-each-ref; git ls-files -s; git worktree list; git stash list");
    let before = git_state();

    let a = team.isolated("a").await;
    let top = a.ok("git rev-parse --show-toplevel").await.output;
    assert_eq!(top.trim_end(), a.0.root().to_str().unwrap());
    assert_ne!(a.0.root(), team.root);
    assert_eq!(
        a.ok("git status -s; cat a untracked .env").await.output,
        format!("{FIVE}6\nu\ne\n")
    );
    a.edit("a", "1", "one").await.unwrap();
    a.ok("rm -r old; echo c > c; mkdir -p target; echo built > target/x").await;
    assert_eq!(team.history().diff(None).unwrap(), "");

    assert!(a.0.refresh().await.unwrap().changed.is_empty());
    assert_eq!(names(&a.0.land().await.unwrap()), ["a", "c", "old/b"]);
    assert_eq!(team.sh("head -1 a; cat c; ls"), "one\nc\na\nc\ntarget\nuntracked\n");
    assert_eq!(team.history().summary(Some(&task("a"))).unwrap().len(), 3);
    assert_eq!(team.project.close().await.unwrap(), []);
    assert!(!a.0.root().exists());
    assert_eq!(git_state(), before);
}

async fn two_members_commit_to_their_own_branches_which_outlive_the_team(machine: Machine) {
    let team = Team::in_git(machine, &[]);
    let (a, b) = (team.isolated("a").await, team.isolated("b").await);
    let script = |name| {
        format!(
            "git checkout -qb {name} && echo > {name} && git add {name} && git commit -qm {name}"
        )
    };
    let scripts = [script("of-a"), script("of-b")];
    tokio::join!(a.ok(&scripts[0]), b.ok(&scripts[1]));
    a.0.land().await.unwrap();

    let leftovers = team.project.close().await.unwrap();
    for (leftover, branch) in leftovers.iter().zip(["of-a", "of-b"]) {
        assert_eq!(leftover.branches, [branch]);
        let log =
            team.sh(&format!("git -C '{}' log --format=%s {branch} --", leftover.path.display()));
        assert_eq!(log, format!("{branch}\nfirst\n"));
    }
    assert_eq!(
        (names(&leftovers[0].unlanded), names(&leftovers[1].unlanded)),
        (vec![], vec!["of-b"])
    );
    assert_eq!(team.sh("git branch"), "* main\n");
}

#[tokio::test]
async fn file_tools_cannot_write_into_the_parent_checkout() {
    let team = Team::in_git(Machine::Overlay, &[]);
    let a = team.isolated("a").await;
    a.write("relative", "x").await.unwrap();
    let absolute = team.root.join("absolute");
    assert_says(a.write(absolute.to_str().unwrap(), "x").await, "you work in a worktree");
    assert!(a.0.root().join("relative").exists() && !team.has("relative") && !team.has("absolute"));
}

#[tokio::test]
async fn a_conflict_goes_back_to_the_owner_and_nothing_lands_until_it_is_fixed() {
    let team = Team::in_git(Machine::Overlay, &[("a", FIVE)]);
    let a = team.isolated("a").await;
    a.edit("a", "3", "mine").await.unwrap();
    a.write("b", "b").await.unwrap();
    team.save("a", "1\n2\ntheirs\n4\n5\n");
    team.save("c", "c");
    assert_says(a.0.land().await, "Nothing has landed");

    let refreshed = a.0.refresh().await.unwrap();
    assert_eq!((names(&refreshed.changed), refreshed.conflicts.len()), (vec!["a", "c"], 1));
    assert_eq!(a.0.refresh().await.unwrap().conflicts, refreshed.conflicts);
    assert_says(a.0.land().await, "resolve each part");
    assert!(!team.has("b"));

    assert!(a.read("a").await.contains("theirs"));
    a.write("a", "1\n2\nboth\n4\n5\n").await.unwrap();
    team.rules.held.lock().push("b".into());
    assert_says(a.0.land().await, "holder holds it");
    assert_eq!(team.text("a"), "1\n2\ntheirs\n4\n5\n");
    team.rules.held.lock().clear();
    assert_eq!(names(&a.0.land().await.unwrap()), ["a", "b"]);
    assert_eq!(a.0.refresh().await.unwrap(), Default::default());
}

#[tokio::test]
async fn a_conflict_without_lines_is_reported_too() {
    let team = Team::in_git(Machine::Overlay, &[("a", FIVE)]);
    let a = team.isolated("a").await;
    a.edit("a", "3", "mine").await.unwrap();
    team.sh("rm a");
    assert!(a.0.refresh().await.unwrap().conflicts[0].reason.contains("deleted"));
    assert!(a.read("a").await.contains("mine"));
}

#[tokio::test]
async fn work_lands_after_its_member_was_stopped_and_the_host_crashed() {
    let mut team = Team::new(Machine::Overlay, &[("a", "no commits yet")]);
    team.sh("git init -q");
    let a = team.isolated("a").await;
    a.write("b", "b").await.unwrap();
    a.0.stop_all().await;
    drop(a);
    team.restart();
    assert_eq!(names(&team.project.close().await.unwrap()[0].unlanded), ["b"]);
    assert_eq!(names(&team.isolated("a").await.0.land().await.unwrap()), ["b"]);
    assert_eq!(team.sh("git for-each-ref; cat b"), "b");
}

#[tokio::test]
async fn a_worktree_outside_git_and_a_cwd_outside_the_project_are_refused() {
    let team = Team::new(Machine::Overlay, &[]);
    let isolated = Access { isolated: true, ..Access::default() };
    assert_says(team.join("a", isolated).await.map(drop), "needs a git repository");
    let astray = Access { cwd: Some("..".into()), ..Access::default() };
    assert_says(team.join("a", astray).await.map(drop), "not a folder in the project");
}
