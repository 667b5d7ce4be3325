//! What the binary says about itself: its version, completions and manual pages.

use crate::support::story::has;
use crate::support::{Running, World};

#[test]
fn the_version_is_the_packages() {
    let version = World::new().run(&["--version"]).exits(0).stdout;

    assert_eq!(version, format!("kumi {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn bash_completes_a_commands_flags() {
    let world = World::new();
    world.write("kumi.bash", &world.run(&["completions", "bash"]).exits(0).stdout);
    let script = "source kumi.bash; COMP_WORDS=(kumi debate --rou) COMP_CWORD=2
        _kumi kumi --rou debate; echo \"${COMPREPLY[@]}\"";

    let offered = Running::start(world.program("bash").args(["-c", script])).wait().exits(0);

    assert_eq!(offered.stdout, "--rounds\n");
}

#[test]
fn each_command_that_users_can_see_has_a_manual_page() {
    let world = World::new();

    world.run(&["man", "man/man1"]).exits(0);

    has(&world.read("man/man1/kumi.1"), r"kumi\-review(1)");
    has(&world.read("man/man1/kumi-review.1"), r"\-\-fail\-on");
    has(&world.read("man/man1/kumi-config-set.1"), "KEY");
    assert!(!world.path("man/man1/kumi-host.1").exists());
    has(&world.run(&["man", "man/man1/kumi.1"]).exits(1).stderr, "cannot write to man/man1/kumi.1");
}
