//! Members and the user change one tree, and nobody's edit is lost, in any mode on any machine.

use crate::support::guard::{Guard, Pipe};
use crate::support::player::{Player, bash, edit, read, write};
use crate::support::{Running, World, entry};

const PAIR: &str = "{members: [name: a, name: b],
    tasks: [{id: left, subject: Left, owner: a}, {id: right, subject: Right, owner: b}]}";
const SOLO: &str = "{members: [name: a], tasks: [{id: work, subject: Work}]}";
const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n";

fn players(world: &World) -> [Player<'_>; 2] {
    ["a", "b"].map(|name| Player::new(world, name))
}

#[test]
fn stale_writes_and_commands_are_merged_with_what_their_authors_had_not_seen() {
    for guard in Guard::ALL {
        let world = World::repository(&[("list", LINES)]);
        let (run, [mut a, mut b]) = (guard.start(&world, PAIR), players(&world));
        a.does(read("list"));
        b.does(read("list"));

        a.does(edit("list", "1", "one"));
        b.does(write("list", &LINES.replace('4', "four")));
        b.hears(&["list", "+one"]);
        world.write("list", &world.read("list").replace('7', "seven"));
        a.does(bash("printf 'one\\n2\\n3\\n4\\n5\\n6\\n7\\n' | sed s/one/ONE/ > list"));
        a.hears(&["+four", "+seven"]).completes();
        b.completes();

        run.wait().exits(0);
        assert_eq!(world.read("list"), "ONE\n2\n3\nfour\n5\n6\nseven\n", "{guard:?}");
    }
}

#[test]
fn a_command_cannot_overwrite_a_teammates_edit_and_its_version_is_kept() {
    for guard in Guard::ALL {
        let world = World::repository(&[("port", "80\n")]);
        let (run, [mut a, mut b]) = (guard.start(&world, PAIR), players(&world));
        a.does(edit("port", "80", "8080"));

        b.says(bash("echo 9090 > port; echo new > other"));
        b.hears(&["port was not changed", "+8080", "kept as number 1"]);
        b.completes();
        a.completes();

        run.wait().exits(0);
        assert_eq!([world.read("port"), world.read("other")], ["8080\n", "new\n"]);
        assert_eq!(world.run(&["diff", "--refused", "1"]).exits(0).stdout, "9090\n");
        assert!(world.run(&["diff", "left"]).exits(0).stdout.contains("+8080"));
    }
}

#[test]
fn write_does_not_replace_a_file_that_its_author_never_read() {
    let world = World::repository(&[("notes", "mine\n")]);
    let run = Guard::Bypass.start(&world, SOLO);

    Player::new(&world, "a").says(write("notes", "")).hears(&["Read"]).completes();

    run.wait().exits(0);
    assert_eq!(world.read("notes"), "mine\n");
}

#[test]
fn held_files_and_files_past_a_members_limit_are_refused_to_every_tool() {
    let team = "{members: [name: a, {name: b, writes: [api/**, ui/**]}], tasks: [
        {id: schema, subject: Schema, owner: a, writes: api/**}, {id: page, subject: Page, owner: b},
        {id: next, subject: Next, owner: b, blockedBy: page}]}";
    for guard in Guard::ALL {
        let world = World::repository(&[("api/x", "old\n"), ("top", "old\n")]);
        let (run, [mut a, mut b]) = (guard.start(&world, team), players(&world));
        a.request();

        b.says(edit("api/x", "old", "new")).hears(&["api/x was not changed", "schema"]);
        b.says(write("docs/new", "new")).hears(&["docs/new was not changed", "ui/**"]);
        b.says(bash("mkdir ui; echo new > ui/y; echo new > api/x; rm top"));
        b.hears(&["api/x was not changed", "schema", "top was not changed"]).completes();
        b.hears(&["Task next is yours"]).completes();
        a.completes();

        run.wait().exits(0);
        assert_eq!(world.git(&["status", "--short"]), "?? ui/\n", "{guard:?}");
    }
}

#[test]
fn a_hold_that_ends_does_not_wake_a_member_that_finished_without_it() {
    let team = "{members: [name: a, name: b], tasks: [{id: page, subject: Page, owner: b},
        {id: schema, subject: Schema, owner: a, writes: api/**},
        {id: next, subject: Next, owner: a, blockedBy: schema}]}";
    let world = World::new();
    let (run, [mut a, mut b]) = (Guard::AcceptEdits.start(&world, team), players(&world));
    b.says(write("api/x", "")).hears(&["a holds it"]);
    a.completes().hears(&["Task next is yours"]).completes();

    b.completes();

    run.wait().exits(0);
    assert_eq!(world.server.requests_from("b").len(), 2);
}

#[test]
fn tasks_with_overlapping_writes_never_run_together() {
    let team =
        "{members: [name: a, name: b], tasks: [{id: all, subject: All, owner: a, writes: src/**},
        {id: one, subject: One, owner: b, writes: src/*.rs}]}";
    let world = World::new();
    let (run, [mut a, mut b]) = (Guard::AcceptEdits.start(&world, team), players(&world));

    a.does(write("src/x.rs", "a"));
    assert_eq!(entry(&world.run(&["tasks", "--json"]).json(), "one")["status"], "pending");
    a.completes();
    b.does(edit("src/x.rs", "a", "b"));
    b.completes();

    run.wait().exits(0);
}

#[test]
fn a_save_that_a_running_command_overwrites_is_not_lost() {
    for guard in Guard::ALL {
        let world = World::repository(&[("notes", "old\n")]);
        let (pipe, run) = (Pipe::new(&world), guard.start(&world, SOLO));
        let mut a = Player::new(&world, "a");
        a.does(read("notes"));

        a.says(bash(&format!("cat {}; echo theirs > notes", Pipe::PATH)));
        let paused = pipe.meet_reader();
        world.write("notes", "the user's\n");
        // With no overlay, Kumi needs a moment to see the save, and says nothing when it has.
        std::thread::sleep(std::time::Duration::from_millis(500));
        drop(paused);
        a.hears(&["notes", "kept as number 1"]).completes();

        run.wait().exits(0);
        let mut both = [world.read("notes"), world.run(&["diff", "--refused", "1"]).stdout];
        both.sort();
        assert_eq!(both, ["the user's\n", "theirs\n"], "{guard:?}");
    }
}

#[test]
fn diff_and_undo_cover_commands_and_spare_other_work() {
    for guard in Guard::ALL {
        let world = World::repository(&[("list", LINES), ("gone", "text\n")]);
        let (run, [mut a, mut b]) = (guard.start(&world, PAIR), players(&world));
        a.does(bash("sed s/1/one/ list > new; mv new list; rm gone; echo made > made"));
        b.does(edit("list", "4", "four"));
        a.completes();
        b.completes();
        run.wait().exits(0);
        world.write("list", &world.read("list").replace('7', "seven"));

        let diff = world.run(&["diff", "left"]).exits(0).stdout;
        assert!(["+one", "-text", "+made"].iter().all(|line| diff.contains(line)), "{diff}");
        assert!(!diff.contains("+four") && !diff.contains("+seven"), "{diff}");
        world.run(&["undo", "left"]).exits(0);
        assert_eq!(world.read("list"), "1\n2\n3\nfour\n5\n6\nseven\n");
        assert_eq!(world.git(&["status", "--short"]), " M list\n");

        world.write("list", &world.read("list").replace("four", "FOUR"));
        let refused = world.run(&["undo"]);
        assert!(refused.status != 0 && refused.stderr.contains("later changes"), "{refused:?}");
        assert!(world.read("list").contains("FOUR"));
    }
}

#[test]
fn each_task_becomes_one_commit_without_the_users_work() {
    let world = World::repository(&[("list", LINES), ("staged", "")]);
    world.write("staged", "the user's\n");
    world.git(&["add", "staged"]);
    let run = Running::start(Guard::AcceptEdits.team(&world, PAIR).arg("--commit"));
    let [mut a, mut b] = players(&world);

    a.does(edit("list", "1", "one"));
    b.does(bash("echo 8 >> list"));
    b.says(bash("git stash")).hears(&["Exit code"]).completes();
    a.completes();

    run.wait().exits(0);
    for (subject, own, other) in [("Left", "+one", "+8"), ("Right", "+8", "+one")] {
        let commit = world.git(&["log", "--patch", "--format=%s", "--grep", subject]);
        assert!(commit.contains(own) && !commit.contains(other), "{commit}");
    }
    assert_eq!(world.git(&["status", "--short"]), "M  staged\n");
}

#[test]
fn a_neighbours_broken_half_edit_does_not_fail_a_correct_task() {
    let team = "{members: [name: a, name: b], tasks: [{id: sound, subject: Sound, owner: a,
        verify: sh -n build.sh}, {id: half, subject: Half, owner: b}]}";
    for guard in Guard::ALL {
        let world = World::repository(&[("build.sh", "true\n")]);
        let (run, [mut a, mut b]) = (guard.start(&world, team), players(&world));
        b.does(edit("build.sh", "true", "if true; then"));

        a.does(write("readme", "Correct"));
        a.completes().hears(&["verify gate failed", "half", "does not count"]).completes();
        b.does(edit("build.sh", "then", "then :; fi"));
        b.completes();

        assert_eq!(entry(&run.wait().exits(0).json()["tasks"], "sound")["status"], "completed");
    }
}
