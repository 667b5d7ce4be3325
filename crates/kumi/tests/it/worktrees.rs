//! A member with a worktree works apart, and its task is done only once its changes have landed.

use kumi_testkit::{call, json};

use crate::support::guard::{Guard, Pipe};
use crate::support::player::{Player, bash, edit, read, write};
use crate::support::{Running, World, entry};

const SOLO: &str =
    "{members: [{name: a, isolation: worktree}], tasks: [{id: work, subject: Work}]}";
const PAIR: &str = "{members: [{name: a, isolation: worktree}, {name: b, isolation: worktree}],
    tasks: [{id: left, subject: Left, owner: a}, {id: right, subject: Right, owner: b}]}";

#[test]
fn a_spawned_teammate_gets_its_own_checkout_with_the_users_uncommitted_work() {
    let world = World::repository(&[("app", "committed\n")]);
    world.write("app", "uncommitted\n");
    let run = Running::start(&mut Guard::AcceptEdits.kumi(&world, &["run", "Go"]));
    let [mut lead, mut a] = ["team-lead", "a"].map(|name| Player::new(&world, name));

    lead.does(call("Agent", json!({"name": "a", "prompt": "Look", "isolation": "worktree"})));
    let top = || bash("git rev-parse --show-toplevel");
    assert_ne!(a.does(top()), lead.does(top()));
    assert!(a.does(read("app")).contains("uncommitted"));
    lead.says("Waiting");
    a.says("Seen");
    lead.hears(&["Seen"]).says("Done");

    run.wait().exits(0);
}

#[test]
fn outside_a_repository_a_worktree_is_refused_clearly() {
    let world = World::new();
    let refused = Guard::AcceptEdits.start(&world, SOLO).wait().exits(2);
    assert!(refused.stderr.contains("git repository"), "{refused:?}");

    let run = world.start(&["run", "Go"]);
    let spawn = call("Agent", json!({"name": "a", "prompt": "Look", "isolation": "worktree"}));
    Player::new(&world, "team-lead").says(spawn).hears(&["git repository"]).says("I cannot");
    run.wait().exits(0);
}

#[test]
fn each_member_commits_on_its_own_branch_which_outlives_the_run() {
    let world = World::repository(&[("app", "")]);
    let run = Guard::AcceptEdits.start(&world, PAIR);
    let mut members = ["a", "b"].map(|name| (name, Player::new(&world, name)));

    for (name, member) in &mut members {
        member.says(bash(&format!(
            "git switch -qc by-{name} && touch {name} && git add . && git commit -qm 'By {name}' && pwd"
        )));
    }
    let places = members.map(|(name, mut member)| {
        let place = member.request().results()[0].text.clone();
        member.completes();
        (name, place)
    });

    let summary = run.wait().exits(0).stderr;
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main\n");
    for (name, place) in places {
        let branch = format!("by-{name}");
        assert!(summary.contains(&branch) && summary.contains(&place), "{summary}");
        world.git(&["fetch", "--quiet", &place, &branch]);
        assert_eq!(world.git(&["log", "--format=%s", "FETCH_HEAD"]), format!("By {name}\nStart\n"));
    }
}

#[test]
fn file_tools_write_to_the_worktree_and_never_to_the_users_checkout() {
    for guard in Guard::ALL {
        let world = World::repository(&[("app", "")]);
        let (run, mut a) = (guard.start(&world, SOLO), Player::new(&world, "a"));

        a.does(write("relative", "text"));
        a.says(write(world.path("absolute").to_str().unwrap(), "text")).hears(&["worktree"]);
        assert_eq!(world.git(&["status", "--short"]), "");
        a.completes();

        run.wait().exits(0);
        assert_eq!(world.git(&["status", "--short"]), "?? relative\n");
    }
}

#[test]
fn a_landing_conflict_goes_back_to_its_owner() {
    let team = "{members: [{name: a, isolation: worktree}, name: b], tasks: [
        {id: port, subject: Port, owner: a}, {id: next, subject: Next, owner: b, blockedBy: port}]}";
    let world = World::repository(&[("port", "80\n")]);
    let (run, mut a) = (Guard::AcceptEdits.start(&world, team), Player::new(&world, "a"));
    a.does(edit("port", "80", "8080"));
    world.write("port", "443\n");

    a.completes().hears(&["landing gate failed", "port conflicts"]);
    assert_eq!(world.read("port"), "443\n");
    let marked = a.does(read("port"));
    assert!(marked.contains("443") && marked.contains("8080"), "{marked}");
    a.does(write("port", "443 8080\n"));
    a.completes();

    let mut b = Player::new(&world, "b");
    assert!(b.does(read("port")).contains("443 8080"));
    b.completes();
    run.wait().exits(0);
}

#[test]
fn a_task_that_cannot_land_is_not_done_and_its_work_is_kept() {
    let team = "{members: [{name: a, isolation: worktree}],
        tasks: [{id: port, subject: Port}, {id: next, subject: Next, blockedBy: port}]}";
    let world = World::repository(&[("port", "80\n")]);
    let (run, mut a) = (Guard::AcceptEdits.start(&world, team), Player::new(&world, "a"));
    a.does(edit("port", "80", "8080"));
    world.write("port", "443\n");

    a.completes().completes().completes();

    let ended = run.wait().exits(1);
    let tasks = &ended.json()["tasks"];
    assert_eq!(entry(tasks, "port")["status"], "failed");
    assert_eq!(entry(tasks, "next")["status"], "pending");
    assert_eq!(world.read("port"), "443\n");
    assert!(ended.stderr.contains("worktrees/"), "{}", ended.stderr);
}

#[test]
fn a_failed_tasks_edits_do_not_land_with_the_members_next_task() {
    let team = "{members: [{name: a, isolation: worktree}],
        tasks: [{id: first, subject: First}, {id: second, subject: Second}]}";
    let world = World::repository(&[("app", "sound\n")]);
    let (run, mut a) = (Guard::AcceptEdits.start(&world, team), Player::new(&world, "a"));

    a.does(bash("echo broken > app; echo half > half"));
    a.fails("Too hard").hears(&["Task second is yours"]);
    a.does(write("good", "good\n"));
    a.completes();

    run.wait().exits(1);
    assert_eq!(world.git(&["status", "--short"]), "?? good\n");
    assert_eq!(world.run(&["diff", "first", "--refused", "1"]).exits(0).stdout, "broken\n");
}

#[test]
fn work_that_was_handed_in_lands_though_its_member_is_stopped() {
    let team = "{members: [{name: a, isolation: worktree}, name: critic],
        tasks: [{id: work, subject: Work, owner: a, review: critic}]}";
    let world = World::repository(&[("app", "")]);
    let run = Guard::AcceptEdits.start(&world, team);
    let [mut a, mut critic] = ["a", "critic"].map(|name| Player::new(&world, name));
    a.does(write("feature", "done\n"));
    a.completes();
    critic.hears(&["+done"]);

    world.run(&["stop", "a"]).exits(0);
    critic.completes();

    run.wait().exits(0);
    assert_eq!(world.read("feature"), "done\n");
}

#[test]
fn gates_run_again_on_what_was_saved_while_they_ran() {
    let world = World::repository(&[("limit", "1\n")]);
    let pipe = Pipe::new(&world);
    let verify = format!("cat {}; grep 1 limit", world.path(Pipe::PATH).display());
    let team = json!({"members": [{"name": "a", "isolation": "worktree"}],
        "tasks": [{"id": "work", "subject": "Work", "verify": verify}]});
    let (run, mut a) =
        (Guard::NoSandbox.start(&world, &team.to_string()), Player::new(&world, "a"));
    a.does(write("feature", "needs a limit of 1"));

    a.completes();
    let paused = pipe.meet_reader();
    world.write("limit", "2\n");
    std::fs::remove_file(world.path(Pipe::PATH)).unwrap();
    drop(paused);

    a.hears(&["landing gate failed", "grep 1 limit"]).fails("The limit moved");
    run.wait().exits(1);
    assert!(!world.path("feature").exists());
}

#[test]
fn setup_runs_before_the_first_request_and_its_failure_aborts_the_member() {
    let team =
        "{members: [{name: a, isolation: worktree, setup: mkdir deps && echo ready > deps/lib},
        {name: b, isolation: worktree, setup: echo no registry; exit 3}],
        tasks: [{id: left, subject: Left, owner: a}]}";
    let world = World::repository(&[(".gitignore", "deps\n")]);
    let (run, mut a) = (Guard::AcceptEdits.start(&world, team), Player::new(&world, "a"));

    assert!(a.does(read("deps/lib")).contains("ready"));
    assert!((0..2000).any(|_| world.run(&["log"]).stdout.contains("setup command failed")));
    a.completes();

    assert!(run.wait().stderr.contains("no registry"));
    assert!(world.server.requests_from("b").is_empty() && !world.path("deps").exists());
}

#[test]
fn a_project_that_is_itself_a_linked_worktree_works_like_any_other() {
    let team = "{members: [{name: a, isolation: worktree}, name: b],
        tasks: [{id: left, subject: Left, owner: a}, {id: right, subject: Right, owner: b}]}";
    for guard in Guard::ALL {
        let mut world = World::repository(&[("app", "1\n")]);
        world.git(&["worktree", "add", "--quiet", "-b", "side", "../linked"]);
        world.write(".git/info/exclude", "out\n");
        world.project.set_file_name("linked");
        world.write("out/cache", "");
        let run = Running::start(guard.team(&world, team).arg("--commit"));
        let [mut a, mut b] = ["a", "b"].map(|name| Player::new(&world, name));

        assert_eq!(a.does(bash("echo a > a; git log --format=%s")), "Start");
        assert_eq!(b.does(bash("echo 2 >> app; echo x > out/cache; git status -s")), " M app");
        a.completes();
        b.completes();

        run.wait().exits(0);
        assert_eq!(world.git(&["diff", "--name-only", "main", "side"]), "a\napp\n");
        assert_eq!(world.git(&["status", "--short"]), "");
        assert!(!world.run(&["diff"]).exits(0).stdout.contains("out/cache"));
    }
}

#[test]
fn the_lead_can_commit_in_a_linked_worktree() {
    let mut world = World::repository(&[("app", "1\n")]);
    world.git(&["worktree", "add", "--quiet", "-b", "side", "../linked"]);
    world.project.set_file_name("linked");
    let run = Running::start(&mut Guard::Bypass.kumi(&world, &["run", "Go"]));
    let mut lead = Player::new(&world, "team-lead");

    lead.does(bash("echo 2 >> app && git commit -qam Second"));
    lead.says(bash("git config core.pager evil")).hears(&["Exit code"]).says("Done");

    run.wait().exits(0);
    assert_eq!(world.git(&["log", "--format=%s"]), "Second\nStart\n");
}
