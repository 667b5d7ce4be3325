//! The tools for files and commands, as a model sees them.

use std::os::unix::fs::symlink;

use kumi_testkit::{Block, Wire, call, json, malformed_call};

use crate::support::World;
use crate::support::story::*;

const EDITS: &[&str] = &["--permission-mode", "acceptEdits"];
/// A whole image of one pixel.
const GIF: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

fn edit(path: &str, old: &str, new: &str) -> Block {
    call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
}

fn job(command: &str) -> Block {
    call("Bash", json!({"command": command, "run_in_background": true}))
}

#[test]
fn read_numbers_lines_takes_a_window_and_bounds_a_long_file() {
    let world = World::new();
    world.write("short.txt", "one\ntwo\nthree\n");
    world.write("long.txt", &"line\n".repeat(200_000));
    let window = call("Read", json!({"file_path": "short.txt", "offset": 2, "limit": 1}));

    let [whole, window, long, missing] =
        try_calls(&world, &[], [read("short.txt"), window, read("long.txt"), read("gone.txt")]);

    has(&whole.text, "3\tthree");
    has(&window.text, "2\ttwo");
    lacks(&window.text, "three");
    assert!(long.text.len() < 200_000);
    has(&long.text, "offset");
    refused(&missing, "gone.txt");
}

#[test]
fn read_shows_an_image_on_every_wire_format() {
    for wire in Wire::ALL {
        let mut world = World::new();
        world.wire = wire;
        std::fs::write(world.path("dot.gif"), GIF).unwrap();

        try_calls(&world, &["--model", "scripted"], [read("dot.gif")]);

        assert_eq!(world.server.requests()[1].images(), 1, "{wire:?}");
    }
}

#[test]
fn write_creates_folders_but_replaces_only_a_file_that_was_read() {
    let world = World::new();
    world.write("old.txt", "precious");
    let calls = [
        write("a/b/new.txt", "new"),
        write("old.txt", "blind"),
        read("old.txt"),
        write("old.txt", "seen"),
    ];

    let [_, blind, before, _] = try_calls(&world, EDITS, calls);

    refused(&blind, "ead");
    has(&before.text, "precious");
    assert_eq!([world.read("a/b/new.txt"), world.read("old.txt")], ["new", "seen"]);
}

#[test]
fn edit_replaces_one_match_or_all_and_refuses_none_or_several() {
    let world = World::new();
    world.write("f.txt", "cat dog cat\r\n");
    let all = json!({"file_path": "f.txt", "old_string": "cat", "new_string": "fox", "replace_all": true});
    let calls = [
        edit("f.txt", "cow", "x"),
        edit("f.txt", "cat", "x"),
        edit("f.txt", "dog", "hen"),
        call("Edit", all),
    ];

    let [none, several, ..] = try_calls(&world, EDITS, calls);

    refused(&none, "old_string");
    refused(&several, "replace_all");
    assert_eq!(world.read("f.txt"), "fox hen fox\r\n");
}

#[test]
fn glob_and_grep_search_the_project_but_not_what_git_ignores() {
    let world = World::repository(&[
        (".gitignore", "target\n"),
        ("src/a.rs", "fn needle() {}\nfn hay() {}\n"),
        ("notes.md", "NEEDLE\n"),
        ("target/b.rs", "fn needle() {}\n"),
    ]);
    let grep = |input| call("Grep", input);
    let calls = [
        call("Glob", json!({"pattern": "**/*.rs"})),
        grep(json!({"pattern": "needle"})),
        grep(json!({"pattern": r"ne+dle\(", "output_mode": "content", "-A": 1})),
        grep(json!({"pattern": "needle", "-i": true, "glob": "*.md", "output_mode": "count"})),
        grep(json!({"pattern": "needle("})),
    ];

    let [globbed, files, content, count, broken] = try_calls(&world, &[], calls);

    assert_eq!([globbed.text.trim(), files.text.trim()], ["src/a.rs"; 2]);
    has(&content.text, "src/a.rs:1:fn needle() {}");
    has(&content.text, "fn hay");
    has(&count.text, "notes.md:1");
    refused(&broken, "unclosed group");
}

#[test]
fn a_command_reports_both_streams_and_its_exit_code_and_its_changes_land() {
    let world = World::new();

    let [ran] =
        try_calls(&world, BYPASS, [bash("echo out; echo err >&2; echo hi > made.txt; exit 7")]);

    refused(&ran, "out\nerr\nExit code 7");
    assert_eq!(world.read("made.txt"), "hi\n");
}

#[test]
fn a_commands_output_is_bounded_and_keeps_both_ends() {
    let world = World::new();

    let [ran] = try_calls(&world, BYPASS, [bash("echo first; seq 2000000; echo last")]);

    assert!(ran.text.len() < 50_000, "{} bytes", ran.text.len());
    assert!(ran.text.starts_with("first\n") && ran.text.ends_with("\nlast"));
}

#[test]
fn a_command_that_times_out_is_ended_with_all_that_it_started() {
    let (world, sleeper) = (World::new(), Sleeper::new());
    let (run, lead) = start_lead(&world, BYPASS);

    let lead = step(&world, lead, call("Bash", json!({"command": sleeper.tree(), "timeout": 500})));

    refused(lead.results()[0], "Timed out");
    assert_eq!(sleeper.count(&world), 0);
    conclude(&world, run, lead, 0);
}

#[test]
fn the_end_of_a_background_job_wakes_its_member_with_the_output() {
    let world = World::new();
    let (run, lead) = start_lead(&world, BYPASS);
    let lead = step(&world, lead, job("until test -e go; do sleep 0.05; done; echo 12 passed"));
    has(&lead.results()[0].text, "Started job-1");
    lead.reply("Waiting.");
    member_once(&world, LEAD, "waiting");

    world.write("go", "");

    let lead = world.server.next(LEAD);
    has(&lead.news(), "job-1 has ended:\n12 passed");
    conclude(&world, run, lead, 0);
}

#[test]
fn a_background_job_can_be_read_and_stopped() {
    let (world, sleeper) = (World::new(), Sleeper::new());
    let (run, lead) = start_lead(&world, BYPASS);
    let lead = step(&world, lead, job(&format!("echo listening; {}", sleeper.tree())));
    sleeper.wait_for(&world, 2);

    let lead = step(
        &world,
        lead,
        ["TaskOutput", "TaskStop"].map(|tool| call(tool, json!({"task_id": "job-1"}))),
    );

    has(&lead.results()[0].text, "It is still running.\nlistening");
    sleeper.wait_for(&world, 0);
    assert_eq!(conclude(&world, run, lead, 0)["num_turns"], 3);
}

#[test]
fn calls_that_only_look_run_side_by_side_and_answer_in_order() {
    let world = World::new();
    let (run, lead) = start_lead(&world, &[]);
    lead.reply(["Left.", "Right."].map(|prompt| call("Agent", json!({"prompt": prompt}))));

    let both = ["agent-1", "agent-2"].map(|name| world.server.next(name));
    for request in both.into_iter().rev() {
        let answer = if request.news().contains("Left.") { "West" } else { "East" };
        request.reply(answer);
    }

    let lead = world.server.next(LEAD);
    assert_eq!(Vec::from_iter(lead.results().iter().map(|it| &it.text)), ["West", "East"]);
    conclude(&world, run, lead, 0);
}

#[test]
fn malformed_and_unknown_calls_get_errors_that_say_what_to_send_on_every_wire_format() {
    for wire in Wire::ALL {
        let mut world = World::new();
        world.wire = wire;
        world.write("f.txt", "intact");
        let calls = [
            malformed_call("Read", r#"{"file_path": f.txt}"#),
            call("Read", json!({"path": "f.txt"})),
            call("Read", json!({"file_path": "f.txt", "limit": "many"})),
            call("Open", json!({})),
            read("f.txt"),
        ];

        let [broken, misnamed, mistyped, unknown, good] =
            try_calls(&world, &["--model", "scripted"], calls);

        has(&broken.text, "JSON");
        has(&misnamed.text, "Its fields are: file_path, offset, limit");
        has(&mistyped.text, "limit: invalid type");
        has(&unknown.text, "You have no tool named Open. Yours are: ");
        has(&good.text, "intact");
    }
}

#[test]
fn by_default_a_headless_run_refuses_edits_and_commands_at_once_and_says_how_to_allow_them() {
    let world = World::new();
    let (run, lead) = start_lead(&world, &[]);

    let lead = step(&world, lead, [write("a.txt", "a"), bash("touch b.txt")]).reply("I may not.");

    assert!(lead.results().iter().all(|result| result.is_error));
    assert!(!world.path("a.txt").exists() && !world.path("b.txt").exists());
    let run = run.wait().exits(0);
    assert_eq!(run.json()["permission_denials"].as_array().unwrap().len(), 2);
    has(&run.stderr, "--permission-mode acceptEdits");
    has(&run.stderr, "--allowedTools");
}

#[test]
fn file_tools_stay_inside_the_working_directories_whatever_a_link_says() {
    let world = World::new();
    world.write("~/private/diary.txt", "dear diary");
    symlink(world.path("~/private"), world.path("folder")).unwrap();
    symlink(world.path("~/private/diary.txt"), world.path("link.txt")).unwrap();
    symlink(world.path("~/private/new.txt"), world.path("dangling.txt")).unwrap();
    let calls = [
        read("../home/private/diary.txt"),
        read("~/private/diary.txt"),
        read("link.txt"),
        read("folder/diary.txt"),
        edit("link.txt", "dear", "bad"),
        write("folder/new.txt", "x"),
        write("dangling.txt", "x"),
        call("Glob", json!({"pattern": "../home/private/*"})),
        call("Grep", json!({"pattern": "d", "path": "folder"})),
        call("Grep", json!({"pattern": "d", "output_mode": "content"})),
    ];

    let [outside @ .., search] = try_calls(&world, EDITS, calls);

    outside.iter().for_each(|result| refused(result, "outside"));
    lacks(&search.text, "dear diary");
    assert_eq!(world.read("~/private/diary.txt"), "dear diary");
    assert!(!world.path("~/private/new.txt").exists());
    let [added] = try_calls(&world, &["--add-dir", "../home/private"], [read("link.txt")]);
    has(&added.text, "dear diary");
}
