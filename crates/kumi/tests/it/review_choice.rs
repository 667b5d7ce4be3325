//! Which change `kumi review` looks at.

use crate::support::World;
use crate::support::story::{finish, has, lacks};

/// A repository on a branch that is two commits ahead of `main`.
fn branched() -> World {
    let world = World::repository(&[("app.py", "start()\n")]);
    world.git(&["switch", "--quiet", "--create", "feature"]);
    for name in ["earlier", "latest"] {
        world.write(&format!("{name}.py"), &format!("{name}()\n"));
        world.git(&["add", "."]);
        world.git(&["commit", "--quiet", "--message", name]);
    }
    world
}

fn shown(world: &World, args: &[&str]) -> String {
    world.server.respond(finish);
    world.run(&[&["review"], args].concat()).exits(0);
    world.server.requests()[0].system()
}

#[test]
fn uncommitted_changes_come_first_whether_staged_or_new() {
    let world = branched();
    world.write("app.py", "staged()\n");
    world.git(&["add", "."]);
    world.write("new.py", "untracked()\n");
    let before = world.git(&["status", "--short"]);

    let diff = shown(&world, &[]);

    has(&diff, "+staged()");
    has(&diff, "+untracked()");
    lacks(&diff, "+latest()");
    assert_eq!(world.git(&["status", "--short"]), before);
}

#[test]
fn with_a_clean_tree_it_is_the_branch_against_its_base() {
    let diff = shown(&branched(), &[]);

    has(&diff, "+earlier()");
    has(&diff, "+latest()");
    lacks(&diff, "+start()");
}

#[test]
fn a_named_commit_is_reviewed_alone() {
    let diff = shown(&branched(), &["HEAD~1"]);

    has(&diff, "+earlier()");
    lacks(&diff, "+latest()");
}

#[test]
fn with_nothing_to_review_it_says_so_and_makes_no_request() {
    let clean = World::repository(&[("app.py", "start()\n")]);
    let bare = World::new();

    has(&clean.run(&["review"]).exits(0).stdout, "nothing to review");
    has(&clean.run(&["review", "nope"]).exits(2).stderr, "`nope` is not a commit");
    has(&bare.run(&["review"]).exits(2).stderr, "needs a git repository");
    assert!(clean.server.requests().is_empty() && bare.server.requests().is_empty());
}
