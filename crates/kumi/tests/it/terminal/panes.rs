//! A tmux pane for each teammate.

use super::HOST;
use super::tmux::{MAIN, Tmux};
use crate::support::World;

/// `kumi` on a team of `count` teammates, called `m-1` and so on, whose models answer at once.
fn open_team<'a>(world: &'a World, tmux: Tmux<'a>, count: usize) -> Tmux<'a> {
    world.server.respond(|request| format!("This is {}.", request.who()));
    let members = (1..=count).map(|n| format!("  - {{name: m-{n}, prompt: Report}}\n"));
    world.write("team.yaml", &format!("members:\n{}", members.collect::<String>()));
    tmux.shell("kumi --teammate-mode tmux --team team.yaml");
    tmux
}

#[test]
fn a_pane_needs_neither_a_shell_that_is_ready_nor_a_first_run_step() {
    let world = World::new();
    let tmux = Tmux::start(&world, 200, 50);
    world.write("~/.profile", "sleep 600");
    tmux.run(&["set-option", "-g", "default-command", "sleep 600"]);
    open_team(&world, tmux, 1).pane_shows("m-1", "This is m-1.");
}

#[test]
fn eight_teammates_at_once_all_get_panes_and_the_users_own_stays_as_it_was() {
    let world = World::new();
    let tmux = Tmux::start(&world, 200, 50);
    let own = tmux.run(&["split-window", "-dPF#D", "-l", "10", "-t", MAIN, "cat"]);
    let place = "#{pane_left} #{pane_top} #{pane_width} #{pane_height} #{pane_pid}";
    let before = tmux.run(&["display-message", "-p", "-t", own.trim(), place]);
    let tmux = open_team(&world, tmux, 8);
    for number in 1..=8 {
        tmux.pane_shows(&format!("m-{number}"), &format!("This is m-{number}."));
    }
    assert_eq!(tmux.run(&["display-message", "-p", "-t", own.trim(), place]), before);
    assert_eq!(tmux.screen(own.trim()).trim(), "");
    assert_eq!(tmux.fact("#{pane_active} #{window_active}"), "1 1");
}

#[test]
fn closing_a_pane_harms_neither_its_teammate_nor_the_next_spawn() {
    let world = World::new();
    let tmux = open_team(&world, Tmux::start(&world, 200, 50), 1);
    tmux.run(&["kill-pane", "-t", &tmux.pane_shows("m-1", "This is m-1.")]);
    tmux.enter("/spawn late Report");
    tmux.pane_shows("late", "This is late.");
    tmux.enter("Again");
    tmux.until("a second reply", || {
        (tmux.screen(MAIN).matches("This is m-1.").count() == 2).then_some(())
    });
    assert_eq!(tmux.panes().len(), 1);
}

#[test]
fn a_pane_closes_when_its_teammate_stops_or_the_host_is_killed() {
    let world = World::new();
    let tmux = Tmux::start(&world, 200, 50);
    tmux.run(&["set-option", "-g", "remain-on-exit", "on"]);
    let tmux = open_team(&world, tmux, 2);
    tmux.pane_shows("m-1", "This is m-1.");
    tmux.pane_shows("m-2", "This is m-2.");
    tmux.enter("/stop m-2");
    tmux.until("one pane", || (tmux.panes().len() == 1).then_some(()));
    tmux.signal("KILL", HOST);
    tmux.until("no pane", || tmux.panes().is_empty().then_some(()));
    assert_eq!(tmux.fact("#{pane_width}"), "200");
}

#[test]
fn in_a_small_terminal_panes_go_to_a_window_of_their_own() {
    let world = World::new();
    let tmux = open_team(&world, Tmux::start(&world, 80, 24), 2);
    tmux.pane_shows("m-2", "This is m-2.");
    assert_eq!(tmux.fact("#{window_panes} #{session_windows}"), "1 2");
}
