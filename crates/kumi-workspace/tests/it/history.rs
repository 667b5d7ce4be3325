//! Diffs, undo, commits and outputs.

use std::path::Path;

use kumi_workspace::Error;

use crate::team::{Machine, Team, assert_says, names, task};

const SEVEN: &str = "1\n2\n3\n4\n5\n6\n7\n";

/// Tasks `a` and `b` take turns at one file.
async fn interleaved() -> Team {
    let team = Team::in_git(Machine::Overlay, &[("f", SEVEN)]);
    let (a, b) = (team.member("a").await, team.member("b").await);
    a.edit("f", "1", "first").await.unwrap();
    b.edit("f", "7", "seven").await.unwrap();
    a.edit("f", "first", "one").await.unwrap();
    a.write("new/g", "g\n").await.unwrap();
    team
}

#[tokio::test]
async fn a_tasks_diff_has_only_its_own_changes_and_git_can_apply_it() {
    let team = interleaved().await;
    let history = team.history();
    let summary = history.summary(None).unwrap();
    assert_eq!((summary[0].added, summary[0].removed, summary[0].authors.len()), (2, 2, 2));
    team.save("../patch", history.diff(Some(&task("a"))).unwrap());
    team.sh("git checkout -q f; rm -r new; git apply ../patch");
    assert_eq!(team.sh("cat f new/g"), "one\n2\n3\n4\n5\n6\n7\ng\n");
}

#[tokio::test]
async fn undo_goes_around_later_changes_and_then_takes_the_rest_of_the_run() {
    let team = interleaved().await;
    team.save("f", "one\n2\n3\nuser\n5\n6\nseven\n");
    let history = team.history();
    assert_eq!(names(&history.undo(Some(&task("a"))).unwrap()), ["f", "new/g"]);
    assert_eq!((team.text("f").as_str(), team.has("new")), ("1\n2\n3\nuser\n5\n6\nseven\n", false));
    assert_eq!(history.diff(Some(&task("a"))).unwrap(), "");
    history.undo(None).unwrap();
    assert_eq!(team.text("f"), "1\n2\n3\nuser\n5\n6\n7\n");
    assert!(history.undo(None).unwrap().is_empty());
}

#[tokio::test]
async fn undo_changes_nothing_if_it_would_overwrite_later_work() {
    let team = interleaved().await;
    team.save("new/g", "g\nthe user's\n");
    let Err(Error::LaterChanges(paths)) = team.history().undo(None) else {
        panic!("it went ahead")
    };
    assert_eq!(names(&paths), ["new/g"]);
    assert_eq!(team.text("f"), "one\n2\n3\n4\n5\n6\nseven\n");
}

#[tokio::test]
async fn a_large_binary_file_can_be_got_back() {
    let team = Team::new(Machine::Overlay, &[]);
    let bytes = Vec::from_iter(0..=u8::MAX).repeat(135_000);
    team.save("large", &bytes);
    team.member("a").await.ok("echo small > large").await;
    assert!(team.history().diff(None).unwrap().contains("Binary files"));
    team.history().undo(None).unwrap();
    assert!(std::fs::read(team.root.join("large")).unwrap() == bytes);
}

#[tokio::test]
async fn a_commit_has_one_tasks_changes_and_leaves_the_users_alone() {
    let team =
        Team::in_git(Machine::Overlay, &[("f", SEVEN), ("gone", ""), (".gitignore", ".env")]);
    team.sh("sed -i.bak s/3/staged/ f; git add f; sed -i.bak s/5/unstaged/ f; rm f.bak
             mkdir -p .git/hooks; echo 'exit 1' > .git/hooks/reference-transaction
             chmod +x .git/hooks/reference-transaction");
    let a = team.member("a").await;
    a.edit("f", "1", "one").await.unwrap();
    a.ok("rm gone; echo x > .env; echo y > '-new *'; chmod +x ./-new*").await;
    team.member("b").await.edit("f", "7", "seven").await.unwrap();

    let commit = team.project.commit(&task("a"), "-Do a").await.unwrap().unwrap();
    assert_eq!(team.sh("git log -1 --format='%H %s'"), format!("{commit} -Do a\n"));
    assert_eq!(team.sh("git show --format= --name-status"), "A\t-new *\nM\tf\nD\tgone\n");
    assert_eq!(team.sh("git show HEAD:f"), "one\n2\n3\n4\n5\n6\n7\n");
    assert_eq!(team.sh("git show :f"), "one\n2\nstaged\n4\n5\n6\n7\n");
    assert_eq!(team.text("f"), "one\n2\nstaged\n4\nunstaged\n6\nseven\n");
    assert_eq!(team.sh("git status --short"), "MM f\n");
    assert_eq!(team.project.commit(&task("a"), "Again").await.unwrap(), None);
}

#[tokio::test]
async fn a_commit_is_refused_if_it_would_take_the_users_work_along() {
    let team = Team::new(Machine::Overlay, &[("untracked", "the user's\n")]);
    let (a, b) = (team.member("a").await, team.member("b").await);
    a.edit("untracked", "the", "a").await.unwrap();
    b.write("new", "b").await.unwrap();
    assert_says(team.project.commit(&task("a"), "A").await, "needs a git repository");
    team.sh("git init -q");
    assert_says(team.project.commit(&task("a"), "A").await, "uncommitted ones in untracked");
    team.project.commit(&task("b"), "B").await.unwrap();
    assert_eq!(team.sh("git ls-tree --name-only HEAD"), "new\n");
}

#[tokio::test]
async fn an_output_replaces_only_an_untouched_earlier_output() {
    let team = Team::new(Machine::Overlay, &[("report.md", "the user's")]);
    let id = task("t");
    let save = |text| team.project.save_output(Path::new("report.md"), text, &id);
    assert_eq!(save("first").await.unwrap(), Path::new("report-2.md"));
    assert_eq!(save("second").await.unwrap(), Path::new("report-2.md"));
    team.save("report-2.md", "second, with notes");
    assert_eq!(save("third").await.unwrap(), Path::new("report-3.md"));
    assert_eq!(
        team.sh("cat report.md report-2.md report-3.md"),
        "the user'ssecond, with notesthird"
    );
}
