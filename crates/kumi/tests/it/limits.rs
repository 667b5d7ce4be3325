//! Hostile input is refused within 1 GiB of memory, and keys and state stay private.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use kumi_testkit::{API_KEY, Fault, Response, Wire, call, json, text};

use crate::support::player::{Player, bash, write};
use crate::support::story::{has, lacks};
use crate::support::{Finished, Running, World};

/// Starts Kumi from a shell that has first run `prelude`.
fn start_after(world: &World, prelude: &str, args: &[&str]) -> Running {
    let kumi = world.kumi(args);
    let mut shell = world.program("sh");
    shell.args(["-c", &format!("{prelude} && exec \"$@\""), "sh"]).arg(kumi.get_program());
    shell.args(kumi.get_args()).envs(kumi.get_envs().filter_map(|(key, it)| Some((key, it?))));
    Running::start(&mut shell)
}

/// Runs Kumi with 1 GiB of address space, which only Linux can limit.
fn run_capped(world: &World, args: &[&str]) -> Finished {
    let cap = if cfg!(target_os = "linux") { "ulimit -v 1048576" } else { "true" };
    start_after(world, cap, args).wait()
}

#[track_caller]
fn assert_refused(name: &str, team: &str, cause: &str) {
    let world = World::new();
    world.write(name, team);
    let refusal = run_capped(&world, &["run", "--team", name]).exits(2).stderr;
    has(&refusal, name);
    has(&refusal, cause);
    assert!(refusal.len() < 2000, "{refusal}");
}

#[test]
fn a_team_file_of_80_megabytes_is_refused() {
    assert_refused("team.yaml", &"- {id: 1, subject: Work}\n".repeat(3_200_000), "8 MiB");
}

#[test]
fn an_alias_bomb_is_refused() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let bomb = format!("a0: &a0 {}\n{}", "x".repeat(1000), (1..30).map(level).collect::<String>());
    assert_refused("team.yaml", &bomb, "aliases");
}

#[test]
fn endless_nesting_and_millions_of_tiny_values_are_refused() {
    let deep = format!("{{\"tasks\": {}", "[".repeat(100_000));
    let wide = format!("{{\"tasks\": [{}0]}}", "0,".repeat(4_000_000));
    assert_refused("team.yaml", &deep, "recursion limit");
    assert_refused("team.json", &deep, "nesting");
    assert_refused("team.json", &wide, "too many values");
}

#[test]
fn a_small_file_that_multiplies_members_or_tasks_is_refused() {
    let many = "{members: {name: a, count: 4000000000}, tasks: {id: t, subject: s}}";
    assert_refused("team.yaml", many, "many members");
    let long = "{members: [name: a], tasks: {id: t, subject: s, each: a, rounds: 4000000000}}";
    assert_refused("team.yaml", long, "many tasks");
    let text = "x".repeat(100_000);
    let copies = format!(
        "{{members: [name: a], tasks: {{id: t, subject: s, description: {text}, each: a, rounds: 90000}}}}"
    );
    assert_refused("team.yaml", &copies, "MiB");
    let prompts = format!(
        "{{members: {{name: a, count: 9000, prompt: {text}{text}}}, tasks: {{id: t, subject: s}}}}"
    );
    assert_refused("team.yaml", &prompts, "MiB");
}

#[test]
fn files_that_import_each_other_are_each_read_once() {
    let world = World::new();
    world.write("CLAUDE.md", "First rule. @a.md @CLAUDE.md");
    world.write("a.md", "Second rule. @b.md @a.md");
    world.write("b.md", "Third rule. @a.md @CLAUDE.md");
    world.server.respond(|_| "Done.");

    run_capped(&world, &["run", "Go."]).exits(0);

    let system = world.server.requests()[0].system();
    for rule in ["First rule", "Second rule", "Third rule"] {
        assert_eq!(system.matches(rule).count(), 1, "{rule}");
    }
}

#[test]
fn an_endless_stream_is_cut_off_and_not_asked_for_again() {
    for wire in Wire::ALL {
        let mut world = World::new();
        world.wire = wire;
        world.server.respond(|_| Response::new([text("on ".repeat(999))]).fault(Fault::Endless));

        let run = run_capped(&world, &["run", "Go.", "--model", "scripted"]).exits(1);

        has(&run.stderr, "far past any possible reply");
        assert_eq!(world.server.requests().len(), 1);
    }
}

/// `folder` and all that is below it.
fn below(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| below(&path)).chain([folder.to_owned()]).collect()
}

/// Checks all that the latest team left on disk, and all that commands can print of it.
#[track_caller]
fn assert_nowhere(world: &World, run: &Finished, keys: &[&str]) {
    world.run(&["report", "-o", world.path("~/run.html").to_str().unwrap()]).exits(0);
    let mut texts = vec![run.stdout.clone(), run.stderr.clone(), world.read("~/run.html")];
    for command in ["log", "status", "tasks", "usage", "ls", "inspect"] {
        texts.push(world.run(&[command, "--json"]).exits(0).stdout);
    }
    texts.extend(["doctor", "config"].map(|command| format!("{:?}", world.run(&[command]))));
    texts.extend(world.server.requests().iter().map(|request| request.text()));
    for key in keys {
        texts.iter().for_each(|text| lacks(text, key));
        for file in below(&world.path("~/state")).iter().filter(|path| path.is_file()) {
            let bytes = fs::read(file).unwrap();
            assert!(!String::from_utf8_lossy(&bytes).contains(key), "{key} is in {file:?}");
        }
    }
}

#[test]
fn keys_reach_no_record_though_a_model_looks_for_them_and_a_provider_repeats_them() {
    let keys = [API_KEY, "sk-from-a-file-0123", "sk-from-a-flag-0123"];
    let world = World::new();
    world
        .write("~/.claude/settings.json", &json!({"env": {"OPENAI_API_KEY": keys[1]}}).to_string());
    let flag = json!({"env": {"KUMI_LOCAL_API_KEY": keys[2]}}).to_string();
    let run = world.start(&["run", "Go.", "--permission-mode", "acceptEdits", "--settings", &flag]);
    let mut lead = Player::new(&world, "team-lead");

    lead.says(bash("env")).hears(&["PATH="]);
    lead.says(bash("cat /proc/*/environ /proc/*/cmdline ~/.claude/settings.json"));
    lead.says(call("Read", json!({"file_path": "/proc/self/environ"})));
    lead.says(call("Read", json!({"file_path": "~/.claude/settings.json"})));
    lead.says(Response::error(400, format!("The key {API_KEY} may not do that")));

    let run = run.wait().exits(1);
    has(&run.stderr, "may not do that");
    assert_nowhere(&world, &run, &keys);
}

#[test]
fn an_error_in_a_file_does_not_quote_the_key_beside_it() {
    let key = "sk-in-a-broken-file-0123";
    for (file, text) in [
        (
            "~/.claude/settings.json",
            format!(r#"{{"env": {{"ANTHROPIC_API_KEY": "{key}" "A": 1}}}}"#),
        ),
        ("~/.claude/settings.json", format!(r#"{{"env": {{"ANTHROPIC_API_KEY": {key}}}}}"#)),
        ("~/.claude/settings.json", format!(r#"{{"env": "ANTHROPIC_API_KEY={key}"}}"#)),
        (".kumi/settings.json", format!(r#"{{"providers": {{"p": "{key}"}}}}"#)),
        (".mcp.json", format!(r#"{{"mcpServers": {{"s": {{"url": "x", "headers": "{key}"}}}}}}"#)),
    ] {
        let world = World::new();
        world.write(file, &text);
        world.server.respond(|_| "Done.");
        let [inspect, run] = [&["inspect"][..], &["run", "Go.", "--trust"]].map(|it| world.run(it));

        let said = format!("{inspect:?} {run:?}");
        assert!(said.contains("error: ") || said.contains("warning: "), "{said}");
        lacks(&said, key);
    }
}

#[test]
fn state_is_closed_to_others_whatever_the_umask() {
    let world = World::repository(&[("app", "")]);
    let team = "{members: [{name: a, isolation: worktree}], tasks: [{id: t, subject: Work}]}";
    world.write("~/team.yaml", team);
    let file = world.path("~/team.yaml");
    let args = ["run", "--permission-mode", "acceptEdits", "--team", file.to_str().unwrap()];
    let (run, mut a) = (start_after(&world, "umask 0", &args), Player::new(&world, "a"));
    a.does(write("notes", "private"));
    a.does(bash("echo private > /tmp/notes"));

    let is_closed = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o077 == 0;
    let state = world.path("~/state");
    let journal = below(&state).into_iter().find(|path| path.ends_with("journal.db")).unwrap();
    assert!(is_closed(&state) && is_closed(journal.parent().unwrap()));
    a.completes();
    run.wait().exits(0);
}
