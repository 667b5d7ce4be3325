//! Shell commands as transactions, with an overlay and without.

use std::path::Path;
use std::time::Duration;

use kumi_core::JobId;
use kumi_workspace::{Command, Effects, Exit, Protection, Ran};
use tokio::task::JoinHandle;

use crate::team::{Machine, Member, Team, names, on_each_machine, task};

const FIVE: &str = "1\n2\n3\n4\n5\n";

on_each_machine!(
    the_machine_is_what_the_tests_take_it_for,
    every_kind_of_change_is_applied_credited_and_can_be_undone,
    a_stale_overwrite_keeps_what_its_author_did_not_see,
    a_file_never_read_is_protected_only_while_the_other_task_runs,
    a_held_file_is_left_as_it_was,
    ignored_folders_pass_through_and_ignored_files_are_kept,
    ignoring_a_folder_does_not_hide_configuration_or_tracked_files_from_the_warden,
    a_file_tool_and_a_running_command_both_keep_their_changes,
    an_extra_directory_goes_through_the_merge,
    an_extra_directory_may_hold_the_project,
    a_background_job_can_be_awaited_and_stopped,
    a_command_that_times_out_keeps_what_it_wrote,
);

/// A command that stops between two scripts, until the test lets it go on. It talks through pipes
/// in an ignored folder.
struct Paused<'a>(&'a Team, JoinHandle<Ran>);

impl<'a> Paused<'a> {
    async fn after(team: &'a Team, member: &Member, first: &str, then: &str) -> Self {
        team.save("pipes/CACHEDIR.TAG", "");
        for name in ["pipes/there", "pipes/go"] {
            let made = std::process::Command::new("mkfifo").arg(team.root.join(name)).status();
            assert!(made.unwrap().success());
        }
        let script = format!("{first}; echo > pipes/there; cat pipes/go; {then}");
        let member = member.clone();
        let running = tokio::spawn(async move { member.run(&script).await });
        tokio::fs::read(team.root.join("pipes/there")).await.unwrap();
        Self(team, running)
    }

    async fn finish(self) -> Ran {
        tokio::fs::write(self.0.root.join("pipes/go"), "").await.unwrap();
        self.1.await.unwrap()
    }
}

async fn the_machine_is_what_the_tests_take_it_for(machine: Machine) {
    let protection = Team::new(machine, &[]).project.protection().await;
    let found = match protection {
        Protection::Overlay => Machine::Overlay,
        Protection::Confined { .. } => Machine::Confined,
        Protection::None { .. } => Machine::NoSandbox,
    };
    let expected = if cfg!(target_os = "macos") { Machine::Confined } else { machine };
    assert_eq!(found, expected, "{protection:?}");
}

async fn every_kind_of_change_is_applied_credited_and_can_be_undone(machine: Machine) {
    let files = [("a", "a\n"), ("gone/b", "b\n"), ("file", "c\n"), ("folder/d", "d\n"), ("e", "e")];
    let team = Team::in_git(machine, &files);
    let script = "echo more >> a; rm -r gone file folder; mkdir file empty; echo x > file/x
                  echo y > folder; chmod +x e; ln -s a link; touch -t 200101010000 a";
    let ran = team.member("a").await.ok(script).await;
    let changed = ["a", "e", "file", "file/x", "folder", "folder/d", "gone/b", "link"];
    assert_eq!(names(&ran.changed), changed);
    assert_eq!(team.sh("cat link file/x folder; test -x e -a -d empty"), "a\nmore\nx\ny\n");
    assert!(!team.has("gone"));
    let age = team.root.join("a").metadata().unwrap().modified().unwrap().elapsed().unwrap();
    assert!(age > Duration::from_secs(1 << 29));

    assert_eq!(names(&team.history().undo(Some(&task("a"))).unwrap()), changed);
    assert_eq!(team.sh("git status --porcelain"), "");
}

async fn a_stale_overwrite_keeps_what_its_author_did_not_see(machine: Machine) {
    let team = Team::new(machine, &[("a", FIVE)]);
    let (a, b) = (team.member("a").await, team.member("b").await);
    a.read("a").await;
    b.edit("a", "5", "five").await.unwrap();
    a.ok("printf 'one\\n2\\n3\\n4\\n5\\n' > a").await;
    a.ok("echo 6 >> a").await;
    assert_eq!(team.text("a"), "one\n2\n3\n4\nfive\n6\n");

    let ran = a.run("printf 'one\\n2\\n3\\n4\\nV\\n' > a").await;
    assert!(ran.refused[0].reason.contains("+five"), "{ran:?}");
    assert_eq!(team.text("a"), "one\n2\n3\n4\nfive\n6\n");
}

async fn a_file_never_read_is_protected_only_while_the_other_task_runs(machine: Machine) {
    let team = Team::new(machine, &[("a", FIVE)]);
    let b = team.member("b").await;
    b.edit("a", "5", "five").await.unwrap();
    b.write("new", "b's").await.unwrap();
    let ran = team.member("a").await.run("echo blind > a; rm new").await;
    assert_eq!(ran.refused.len(), 2, "{ran:?}");
    assert_eq!([team.text("a"), team.text("new")], ["1\n2\n3\n4\nfive\n", "b's"]);

    team.rules.ended.lock().insert(task("b"));
    team.member("c").await.ok("echo blind > a; rm new").await;
    assert_eq!(team.text("a"), "blind\n");
}

async fn a_held_file_is_left_as_it_was(machine: Machine) {
    let team = Team::new(machine, &[("held/a", "a"), ("held/b", "b")]);
    team.rules.held.lock().push("held".into());
    let script = "echo mine > held/a; rm held/b; echo new > held/c; echo free > d";
    let ran = team.member("a").await.run(script).await;
    assert_eq!(names(&ran.changed), ["d"]);
    assert_eq!(ran.refused.iter().filter(|it| it.reason.contains("holder holds it")).count(), 3);
    assert_eq!(team.sh("cat held/*"), "ab");
    let history = team.history();
    let kept = &history.refused(None).unwrap()[0];
    assert_eq!(kept.path, Path::new("held/a"));
    assert_eq!(history.refused_content(kept.number).unwrap(), b"mine\n");
}

async fn ignored_folders_pass_through_and_ignored_files_are_kept(machine: Machine) {
    let files = [(".gitignore", "target\n.env\n"), (".env", "KEY=1\n"), ("web/target/old", "")];
    let team = Team::in_git(machine, &files);
    let a = team.member("a").await;
    let ran = a
        .ok("mkdir -p target/debug app/out; echo 1 > target/debug/x; echo 2 > web/target/y
             echo out > app/.gitignore; echo 3 > app/out/z; echo KEY=2 > .env")
        .await;
    assert_eq!(names(&ran.changed), [".env", "app/.gitignore"]);
    assert_eq!(team.sh("cat target/debug/x web/target/y app/out/z"), "1\n2\n3\n");
    assert!(a.ok("echo 4 > target/debug/x; echo 5 > web/target/y").await.changed.is_empty());
    assert!(
        a.ok("rm -r target web/target && mkdir target && echo 6 > target/n")
            .await
            .changed
            .is_empty()
    );
    assert_eq!(team.sh("ls target web"), "target:\nn\n\nweb:\n");

    team.history().undo(None).unwrap();
    assert_eq!(team.text(".env"), "KEY=1\n");
}

async fn ignoring_a_folder_does_not_hide_configuration_or_tracked_files_from_the_warden(
    machine: Machine,
) {
    let team = Team::in_git(machine, &[("src/a", "a"), (".claude/settings.json", "{}")]);
    team.sh("git rm -rq --cached .claude; printf 'src\\n.claude\\n' > .gitignore");
    team.rules.held.lock().extend(["src".into(), ".claude".into()]);
    let ran = team.member("a").await.run("echo > src/a; echo > .claude/settings.json").await;
    assert_eq!(ran.refused.len(), 2, "{ran:?}");
    assert_eq!(team.sh("cat src/a .claude/settings.json"), "a{}");
}

async fn a_file_tool_and_a_running_command_both_keep_their_changes(machine: Machine) {
    let team = Team::new(machine, &[("a", FIVE), ("notes", "")]);
    let (a, b) = (team.member("a").await, team.member("b").await);
    let paused = Paused::after(&team, &a, "old=$(sed s/1/one/ a)", "echo \"$old\" > a").await;
    team.save("notes", "the user's");
    let mut edit = Box::pin(b.edit("a", "5", "five"));
    if machine == Machine::Overlay {
        edit.as_mut().await.unwrap();
        assert!(paused.finish().await.refused.is_empty());
    } else {
        let (edited, ran) = tokio::join!(edit, paused.finish());
        assert!(edited.is_ok() && ran.refused.is_empty());
    }
    assert_eq!([team.text("a"), team.text("notes")], ["one\n2\n3\n4\nfive\n", "the user's"]);
}

async fn an_extra_directory_goes_through_the_merge(machine: Machine) {
    let team = Team::new(machine, &[("../library/a", FIVE)]);
    let a = team.member("a").await;
    a.read("../library/a").await;
    team.save("../library/a", "1\n2\n3\n4\nfive\n");
    let ran = a.ok("printf 'one\\n2\\n3\\n4\\n5\\n' > ../library/a").await;
    assert_eq!(ran.changed, [a.path("../library/a").await]);
    a.write("../library/a", "uno\n2\n3\n4\n5\n").await.unwrap();
    assert_eq!(team.text("../library/a"), "uno\n2\n3\n4\nfive\n");
}

async fn an_extra_directory_may_hold_the_project(machine: Machine) {
    let mut team = Team::new(machine, &[("held", "held")]);
    team.options.extra_dirs = vec!["..".into()];
    team.restart();
    team.rules.held.lock().push("held".into());
    let script = format!(
        "cd {}; echo b > beside; echo > project/held",
        team.state().parent().unwrap().display()
    );
    let ran = team.member("a").await.run(&script).await;
    assert_eq!((ran.changed.len(), ran.refused.len()), (1, 1), "{ran:?}");
    assert_eq!(team.sh("cat ../beside held"), "b\nheld");
}

async fn a_background_job_can_be_awaited_and_stopped(machine: Machine) {
    let team = Team::new(machine, &[("a", "live")]);
    let a = team.member("a").await.0;
    a.start(JobId(1), "cat a; exit 3", false, Effects::Keep).await.unwrap();
    let ran = a.wait(JobId(1)).await.unwrap();
    assert_eq!((ran.exit, ran.output.as_str()), (Exit::Code(3), "live"));

    a.start(JobId(2), "sleep 600", false, Effects::Keep).await.unwrap();
    let (ran, stopped) = tokio::join!(a.wait(JobId(2)), a.stop(JobId(2)));
    assert_eq!((ran.unwrap().exit, stopped), (Exit::Stopped, Ok(())));
    assert!(a.job_output(JobId(3)).await.is_err());
}

async fn a_command_that_times_out_keeps_what_it_wrote(machine: Machine) {
    let team = Team::new(machine, &[]);
    let (script, timeout) = ("echo a > a; sleep 600".to_owned(), Duration::from_secs(2));
    let command = Command { script, timeout, network: false, effects: Effects::Keep };
    let ran = team.member("a").await.0.run(command).await.unwrap();
    assert_eq!((ran.exit, names(&ran.changed)), (Exit::TimedOut, vec!["a"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_abandoned_command_that_wrote_in_place_is_still_accounted_for() {
    let team = Team::new(Machine::NoSandbox, &[("held", "held")]);
    team.rules.held.lock().push("held".into());
    let a = team.member("a").await;
    let paused = Paused::after(&team, &a, "echo a > a; echo > held", "true").await;
    paused.1.abort();
    team.project.close().await.unwrap();
    assert_eq!(team.text("held"), "held");
    let changed = team.history().summary(Some(&task("a"))).unwrap();
    assert_eq!(names(&Vec::from_iter(changed.into_iter().map(|file| file.path))), ["a"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn changes_in_place_are_found_however_the_folders_have_moved() {
    let team = Team::new(Machine::NoSandbox, &[("one/a", "a"), (".gitignore", "out\n")]);
    let a = team.member("a").await;
    let steps = [
        ("true", "echo >> one/a", &["one/a"][..]),
        ("mv one two", "echo >> two/a", &["two/a"]),
        ("rm -r two; mkdir two; echo > two/b", "chmod +x two/b", &["two/b"]),
        ("true", "mkdir -p two/deep; echo > two/deep/c", &["two/deep/c"]),
        ("true", "mv two/deep up", &["two/deep/c", "up/c"]),
        ("mkdir out; echo > out/d", "echo >> out/d; ln -s c up/link", &["up/link"]),
        ("echo > .gitignore", "echo >> out/d", &["out/d"]),
        ("echo user >> up/c", "rm two/b", &["two/b"]),
    ];
    for (users, members, changed) in steps {
        team.sh(users);
        // The second look at a tree that has stopped moving is the first to rely on events.
        assert!(a.ok("true").await.changed.is_empty(), "{users}");
        assert_eq!(names(&a.ok(members).await.changed), changed, "{members}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_commands_own_steps_in_place_are_not_taken_for_displaced_versions() {
    let team = Team::new(Machine::NoSandbox, &[("list", FIVE)]);
    let script = "echo 6 >> list; sleep 0.1; sed s/1/one/ list > new; sleep 0.1; mv new list";
    assert_eq!(team.member("a").await.ok(script).await.output, "");
    assert_eq!(team.history().refused(None).unwrap(), []);
}

#[cfg(target_os = "linux")]
mod with_an_overlay {
    use std::sync::atomic::Ordering;

    use kumi_workspace::Access;

    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_save_by_the_user_during_a_command_is_never_overwritten() {
        let team = Team::new(Machine::Overlay, &[("read", FIVE), ("unread", FIVE), ("dir/a", "")]);
        let a = team.member("a").await;
        a.read("read").await;
        let paused =
            Paused::after(&team, &a, "sed -i s/1/one/ read unread; rm -r dir", "true").await;
        // File times move in ticks, and the saves must fall in a later one than the command's start.
        tokio::time::sleep(Duration::from_millis(20)).await;
        team.sh("sed -i /5/d read unread; echo new > dir/new");
        let ran = paused.finish().await;
        let refused: Vec<_> = ran.refused.into_iter().map(|refused| refused.path).collect();
        assert_eq!(names(&refused), ["dir/new", "unread"]);
        assert_eq!(team.sh("cat read unread dir/*"), "one\n2\n3\n4\n1\n2\n3\n4\nnew\n");
    }

    #[tokio::test]
    async fn discarded_effects_leave_ignored_folders_untouched_too() {
        let team = Team::in_git(Machine::Overlay, &[(".gitignore", "target"), ("target/a", "old")]);
        let script = "echo new > target/a && echo b > b && cat target/a b";
        let reader = team.join("reader", Access::default()).await.unwrap();
        let planner = team.member("planner").await;
        for ran in [reader.run(script).await, planner.run_with(script, Effects::Discard).await] {
            assert_eq!(ran.output, "new\nb\n[The command's changes to files were thrown away.]\n");
        }
        assert_eq!((team.text("target/a").as_str(), team.has("b")), ("old", false));
    }

    #[tokio::test]
    async fn a_command_that_misses_the_network_is_told_how_to_get_it() {
        let team = Team::new(Machine::Overlay, &[]);
        let ran = team.member("a").await.run("echo 'Could not resolve host: a.invalid'").await;
        assert!(ran.output.contains("`network: true`"), "{ran:?}");
    }

    #[tokio::test]
    async fn a_background_job_cannot_change_sources() {
        let team = Team::new(Machine::Overlay, &[("a", "old"), ("node_modules/a", "old")]);
        let a = team.member("a").await.0;
        a.start(JobId(1), "echo > a; echo new > node_modules/a", false, Effects::Keep)
            .await
            .unwrap();
        a.wait(JobId(1)).await.unwrap();
        assert_eq!(team.sh("cat a node_modules/a"), "oldnew\n");
    }

    #[tokio::test]
    async fn only_the_lead_writes_to_git_and_only_while_alone() {
        let team = Team::in_git(Machine::Overlay, &[("a", "old\n")]);
        let access = Access { may_write: true, git_write: true, ..Access::default() };
        let (lead, a) = (team.join("lead", access).await.unwrap(), team.member("a").await);
        team.save("a", "new\n");
        assert_eq!(a.ok("git status --short").await.output, " M a\n");
        assert!(a.run("git reset --hard").await.output.contains("only the lead"));
        team.rules.others_are_writing.store(true, Ordering::Relaxed);
        assert_ne!(lead.run("git stash").await.exit, Exit::Code(0));
        assert_eq!(team.text("a"), "new\n");

        team.rules.others_are_writing.store(false, Ordering::Relaxed);
        lead.ok("git checkout -qb work && git commit -qam second").await;
        lead.ok("git checkout -q main").await;
        assert_eq!(team.sh("git status -s; cat a; git show work:a"), "old\nnew\n");
        let config = team.text(".git/config");
        lead.run("echo x > .git/hooks/pre-commit; git config a.b c; echo x > .git/commondir").await;
        assert!(!team.has(".git/hooks/pre-commit") && !team.has(".git/commondir"));
        assert_eq!(team.text(".git/config"), config);
    }

    #[tokio::test]
    async fn a_build_stays_fresh_until_its_sources_change() {
        let manifest = "[package]\nname = 'demo'\nedition = '2021'\n";
        let team = Team::new(Machine::Overlay, &[("Cargo.toml", manifest), ("src/lib.rs", "")]);
        let a = team.member("a").await;
        let tools = Path::new(env!("CARGO")).parent().unwrap().display();
        let build = format!("PATH='{tools}':$PATH cargo build --offline");
        let ran = a.ok(&format!("echo 'pub fn a() {{}}' > src/lib.rs; {build}")).await;
        assert_eq!(names(&ran.changed), ["Cargo.lock", "src/lib.rs"]);
        assert!(!a.ok(&build).await.output.contains("Compiling"));
        a.edit("src/lib.rs", "a()", "b()").await.unwrap();
        assert!(a.ok(&build).await.output.contains("Compiling"));
    }

    #[tokio::test]
    async fn the_lead_can_start_a_repository() {
        let team = Team::new(Machine::Overlay, &[("a", "a")]);
        let access = Access { may_write: true, git_write: true, ..Access::default() };
        let lead = team.join("lead", access).await.unwrap();
        lead.run("git init -q").await;
        lead.ok("git add a && git commit -qm first").await;
        assert_eq!(team.sh("git log --format=%s"), "first\n");
    }
}
