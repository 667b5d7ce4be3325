//! The terminal UI: the real binary, in a real tmux.

mod panes;
mod tmux;

use kumi_testkit::{Response, call, json};

use self::tmux::{MAIN, Tmux};
use crate::support::{World, complete};

const LEAD: &str = "team-lead";
const UI: usize = 1;
const HOST: usize = 2;
/// What the footer says once a prompt takes keys.
const ARMED: &str = "enter confirm";

/// `kumi` with these arguments, in a terminal of 100 by 30 and with no panes.
fn open<'a>(world: &'a World, args: &str) -> Tmux<'a> {
    let tmux = Tmux::start(world, 100, 30);
    tmux.shell(&format!("kumi --teammate-mode in-process {args}"));
    tmux
}

fn state(world: &World) -> String {
    world.run(&["status", "--json"]).json()["state"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_restored(tmux: &Tmux<'_>, status: u8) {
    tmux.shows(&format!("exit {status}\n"));
    assert_eq!(tmux.fact("#{alternate_on} #{mouse_any_flag} #{cursor_flag}"), "0 0 1");
    tmux.shell("stty -a | grep -c -e -icanon");
    tmux.shows("0\nexit 1\n");
}

#[test]
fn a_user_talks_to_the_lead_quits_and_picks_the_team_up_again() {
    let world = World::new();
    let tmux = open(&world, "");
    tmux.shows("What should we work on?");
    tmux.enter("Say hello");
    world.server.next(LEAD).reply("Hello, **world**.");
    tmux.shows("Hello, world.");
    tmux.shows("  idle  ");
    tmux.keys(&["C-c"]);
    assert_restored(&tmux, 0);

    tmux.shell("kumi --resume");
    tmux.shows("completed    Say hello");
    tmux.keys(&["Enter"]);
    tmux.shows("Hello, world.");
    tmux.enter("Again");
    assert!(world.server.next(LEAD).text().contains("Say hello"));
}

#[test]
fn looking_in_and_leaving_keeps_no_team() {
    let world = World::new();
    let tmux = open(&world, "");
    tmux.shows("  idle  ");
    tmux.keys(&["C-d"]);
    tmux.shows("exit 0\n");
    assert_eq!(world.run(&["ls", "--json"]).json(), json!([]));
}

#[test]
fn japanese_reaches_the_model_and_the_cursor_stands_after_it() {
    let world = World::new();
    let tmux = open(&world, "");
    tmux.shows("  idle  ");
    tmux.keys(&["-l", "日本語で"]);
    tmux.until("the cursor", || (tmux.fact("#{cursor_x},#{cursor_y}") == "11,28").then_some(()));
    tmux.keys(&["Enter"]);
    assert!(world.server.next(LEAD).news().contains("日本語で"));
}

#[test]
fn typing_steers_the_selected_teammate_and_escape_interrupts_it() {
    let world = World::new();
    world.write("notes.txt", "milk");
    world.write("team.yaml", "members: [{name: a}, {name: b, prompt: Read the notes}]");
    let tmux = open(&world, "--team team.yaml");
    let first = world.server.next("b");
    tmux.shows("to a");
    tmux.keys(&["S-Down"]);
    tmux.enter("Only the first line");
    tmux.shows("Only the first line (not read yet)");
    first.reply(call("Read", json!({"file_path": "notes.txt"})));
    let second = world.server.next("b");
    assert!(second.news().contains("Only the first line"));
    tmux.keys(&["Escape"]);
    second.wait_for_hang_up();
}

#[test]
fn an_edit_is_shown_approved_listed_and_undone() {
    let world = World::repository(&[("a.txt", "old\n")]);
    let tmux = open(&world, "'Change it'");
    world.server.next(LEAD).reply(call("Read", json!({"file_path": "a.txt"})));
    let edit = json!({"file_path": "a.txt", "old_string": "old", "new_string": "new"});
    world.server.next(LEAD).reply(call("Edit", edit));
    tmux.shows("team-lead wants to use Edit");
    tmux.shows("│ + new");
    tmux.shows(ARMED);
    assert_eq!(world.read("a.txt"), "old\n");
    tmux.keys(&["Enter"]);
    world.server.next(LEAD).reply("Changed.");
    tmux.shows("Changed.");
    assert_eq!(world.read("a.txt"), "new\n");

    tmux.enter("/diff");
    tmux.shows("+++ b/a.txt");
    tmux.enter("/undo");
    tmux.enter("2");
    tmux.shows("Took back the changes to 1 file.");
    assert_eq!(world.read("a.txt"), "old\n");
}

#[test]
fn delegate_mode_refuses_the_leads_edits_and_nobody_elses() {
    let world = World::new();
    let tmux = open(&world, "--allowedTools Write");
    for mode in ["default mode", "accept edits", "plan mode"] {
        tmux.shows(mode);
        tmux.keys(&["BTab"]);
    }
    tmux.shows(" delegate mode   ");
    tmux.enter("Write it");
    let write = |path| call("Write", json!({"file_path": path, "content": "x"}));
    world.server.next(LEAD).reply(write("lead.txt"));
    assert!(world.server.next(LEAD).results()[0].is_error);
    tmux.enter("/spawn helper Write it");
    world.server.next("helper").reply(write("helper.txt"));
    assert!(!world.server.next("helper").results()[0].is_error);
    assert!(!world.path("lead.txt").exists() && world.path("helper.txt").exists());
}

#[test]
fn a_detached_team_runs_on_and_two_viewers_can_attach() {
    let world = World::new();
    let tmux = open(&world, "'Take your time'");
    let request = world.server.next(LEAD);
    tmux.shows("  working  ");
    tmux.keys(&["C-c", "2", "Enter"]);
    tmux.shows("kumi attach team-");
    assert_restored(&tmux, 0);

    tmux.shell("kumi attach");
    let home = format!("KUMI_HOME={}", world.path("~/state").display());
    let second =
        tmux.run(&["new-window", "-dPF#D", "env", &home, env!("CARGO_BIN_EXE_kumi"), "attach"]);
    let both_show = |text| {
        tmux.shows(text);
        tmux.until(text, || tmux.screen(second.trim()).contains(text).then_some(()));
    };
    both_show("› Take your time");
    request.reply("Still here.");
    both_show("Still here.");
}

#[test]
fn pausing_ends_the_request_and_continue_makes_it_again() {
    let world = World::new();
    let tmux = open(&world, "'Take your time'");
    let request = world.server.next(LEAD);
    tmux.shows("  working  ");
    tmux.keys(&["C-c", "Enter"]);
    request.wait_for_hang_up();
    tmux.shows("exit 0\n");
    assert_eq!(state(&world), "interrupted");
    tmux.shell("kumi --continue");
    world.server.next(LEAD).reply("Back at it.");
    tmux.shows("Back at it.");
}

#[test]
fn a_team_never_runs_on_unseen_when_its_ui_is_killed_or_hung_up_on() {
    let endings: [fn(&Tmux<'_>); 2] = [
        |tmux| tmux.signal("KILL", UI),
        |tmux| drop(tmux.run(&["new-window", ";", "kill-pane", "-t", MAIN])),
    ];
    for end in endings {
        let world = World::new();
        let tmux = open(&world, "'Take your time'");
        let request = world.server.next(LEAD);
        tmux.shows("  working  ");
        end(&tmux);
        request.wait_for_hang_up();
    }
}

#[test]
fn the_terminal_is_restored_after_a_signal_or_the_hosts_death() {
    for (signal, process, status) in [("TERM", UI, 143), ("INT", UI, 130), ("KILL", HOST, 1)] {
        let world = World::new();
        let tmux = open(&world, "");
        tmux.shows("  idle  ");
        tmux.signal(signal, process);
        assert_restored(&tmux, status);
    }
}

#[test]
fn a_stalled_viewer_holds_nothing_up_and_then_catches_up() {
    let world = World::new();
    let tasks: String = (1..=40).map(|n| format!("  - {{id: {n}, subject: Step {n}}}\n")).collect();
    world.write("team.yaml", &format!("members: [{{name: a}}]\ntasks:\n{tasks}"));
    let tmux = open(&world, "--team team.yaml");
    tmux.shows("0/40 tasks");
    tmux.keys(&["C-z"]);
    tmux.shows("Stopped");
    for task in 1..=40 {
        let talk = kumi_testkit::text("Many words. ".repeat(1_000));
        world.server.next("a").reply(Response::new([talk, complete(&task.to_string(), "Done")]));
    }
    tmux.enter("fg");
    tmux.shows("40/40 tasks");
}

#[test]
fn resizing_redraws_and_no_color_means_none() {
    let world = World::new();
    let tmux = Tmux::start(&world, 120, 30);
    tmux.shell("NO_COLOR=1 kumi Hi");
    world.server.next(LEAD).reply("Title \x1b]2;stolen\x07 and `code`");
    tmux.shows(r"Title \u{1b}]2;stolen\u{7} and code");
    assert_ne!(tmux.fact("#{pane_title}"), "stolen");
    assert!(!tmux.run(&["capture-pane", "-ep", "-t", MAIN]).contains("38;5"));
    for (columns, rows) in [("2", "2"), ("30", "12")] {
        tmux.run(&["resize-window", "-t", MAIN, "-x", columns, "-y", rows]);
    }
    tmux.shows("\n─ to team-lead ───────────────\n");
}

#[test]
fn a_project_with_hooks_runs_them_only_once_it_is_trusted() {
    let world = World::new();
    let hook = json!({"hooks": [{"type": "command", "command": "touch ran"}]});
    world.write(
        ".claude/settings.json",
        &json!({"hooks": {"UserPromptSubmit": [hook]}}).to_string(),
    );
    for (answer, trusted) in [("1", false), ("2", true)] {
        let tmux = open(&world, "Hi");
        tmux.shows(".claude/settings.json: hooks");
        tmux.enter(answer);
        let request = world.server.next(LEAD);
        assert_eq!(world.path("ran").exists(), trusted);
        drop(tmux);
        request.wait_for_hang_up();
    }
}

#[test]
fn with_no_model_it_says_what_to_set() {
    let world = World::new();
    let tmux = Tmux::start(&world, 100, 30);
    tmux.shell("env -i HOME=$HOME PATH=$PATH kumi");
    tmux.shows("Kumi needs a model");
    tmux.keys(&["Enter"]);
    tmux.shows("hint: set ANTHROPIC_API_KEY");
    assert_restored(&tmux, 2);
}

#[test]
fn with_no_terminal_it_names_the_headless_command() {
    assert!(World::new().run(&["Hi"]).exits(2).stderr.contains("`kumi run`"));
}

#[test]
fn a_missing_input_is_asked_for_and_the_team_can_be_saved_once() {
    let world = World::new();
    let team = "inputs: {topic: {description: What to study}}\nmembers: [{name: a}]\n\
                tasks: [{id: study, subject: 'Study {{topic}}'}]";
    world.write("team.yaml", team);
    let tmux = open(&world, "--team team.yaml");
    tmux.shows("What to study");
    tmux.enter("bees");
    assert!(world.server.next("a").reply(complete("study", "Done")).news().contains("Study bees"));
    tmux.shows("1/1 tasks");
    tmux.enter("/save bees");
    tmux.shows("Saved .kumi/teams/bees.yaml");
    let preview = world.run(&["run", "--dry-run", "--team", ".kumi/teams/bees.yaml"]).exits(0);
    assert!(preview.stdout.contains("Study bees"));
    tmux.enter("/save bees");
    tmux.shows("File exists");
}

#[test]
fn a_skill_is_completed_and_run() {
    let world = World::new();
    world.write("~/.claude/commands/greet.md", "---\ndescription: Be kind\n---\nGreet $ARGUMENTS");
    let tmux = open(&world, "");
    tmux.shows("  idle  ");
    tmux.keys(&["-l", "/gre"]);
    tmux.shows("/greet  Be kind");
    tmux.keys(&["Tab"]);
    tmux.enter("the team");
    assert!(world.server.next(LEAD).news().contains("Greet the team"));
}

#[test]
fn at_a_limit_it_asks_and_carries_on() {
    let world = World::new();
    let tmux = open(&world, "--max-turns 1 Look");
    world.server.next(LEAD).reply(call("Glob", json!({"pattern": "*"})));
    tmux.shows("Paused at a limit");
    tmux.shows(ARMED);
    tmux.enter("2");
    world.server.next(LEAD).reply("Nothing there.");
    tmux.shows("Nothing there.");
}
