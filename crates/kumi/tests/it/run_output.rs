//! What a run prints and how it exits, when all goes well and when it cannot start.

use std::fs::File;
use std::net::TcpListener;

use kumi_testkit::{API_KEY, Response, Value, Wire, json};

use crate::support::story::*;
use crate::support::{Finished, Running, World};

const PAIR: &str =
    "{members: [name: a, name: b], tasks: [{id: 1, subject: One}, {id: 2, subject: Two}]}";

#[track_caller]
fn assert_one_error(run: &Finished, cause: &str, hint: &str) {
    let lines = |label| Vec::from_iter(run.stderr.lines().filter(|line| line.starts_with(label)));
    let ([error], [advice]) = (&lines("error: ")[..], &lines("hint: ")[..]) else {
        panic!("not one error and one hint:\n{}", run.stderr);
    };
    has(error, cause);
    has(advice, hint);
}

#[test]
fn text_output_puts_the_result_on_stdout_and_progress_on_stderr() {
    let world = World::new();
    world.write("team.yaml", PAIR);
    world.server.respond(finish);

    let run = world.run(&["run", "--team", "team.yaml"]).exits(0);

    assert_eq!(run.stdout, "## One (a)\n\na did 1.\n\n## Two (b)\n\nb did 2.\n");
    has(&run.stderr, "started task 1: One");
    has(&run.stderr, "2 of 2 tasks done");
}

#[test]
fn the_prompt_comes_from_a_flag_or_from_stdin() {
    let world = World::new();
    world.write("~/prompt.md", "From stdin.");
    world.server.respond(|request| request.news());
    let mut piped = world.kumi(&["run"]);
    piped.stdin(File::open(world.path("~/prompt.md")).unwrap());

    assert_eq!(world.run(&["-p", "From a flag."]).exits(0).stdout, "From a flag.\n");
    assert_eq!(Running::start(&mut piped).wait().exits(0).stdout, "From stdin.\n");
}

#[test]
fn json_output_is_one_object_whose_usage_is_what_the_provider_billed() {
    for wire in Wire::ALL {
        let mut world = World::new();
        world.wire = wire;
        world.server.respond(finish);

        let result =
            world.run_team(PAIR, &["--model", "scripted", "--team-name", "duo"]).exits(0).json();

        let billed = world.server.usage();
        let expected = json!({
            "type": "result", "subtype": "success", "is_error": false, "team": "duo",
            "session_id": "duo", "num_turns": 2, "permission_denials": [],
            "usage": {
                "input_tokens": billed.input, "cache_creation_input_tokens": billed.cache_write,
                "cache_read_input_tokens": billed.cache_read, "output_tokens": billed.output,
            },
        });
        expected
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| assert_eq!(result[key], *value));
        assert!(result["duration_ms"].is_u64() && result["total_cost_usd"].is_f64());
        let status = query(&world, "status");
        assert_eq!([&status["members"], &status["tasks"]], [&result["members"], &result["tasks"]]);
    }
}

#[test]
fn stream_json_is_one_event_a_line_and_ends_with_the_result() {
    let world = World::new();
    world.write("team.yaml", PAIR);
    world.server.respond(finish);

    let run = world.run(&["run", "--team", "team.yaml", "--output-format", "stream-json"]).exits(0);

    let events = Vec::from_iter(run.stdout.lines().map(|line| line.parse::<Value>().unwrap()));
    assert_eq!(events.iter().filter(|event| event["type"] == "task_completed").count(), 2);
    let (result, before) = events.split_last().unwrap();
    assert_eq!([&result["type"], &result["subtype"]], ["result", "success"]);
    assert_eq!(world.run(&["log", "--json"]).stdout.lines().count(), before.len());
}

#[test]
fn a_lead_whose_model_fails_ends_the_run_with_one_and_still_prints_json() {
    let world = World::new();
    world.server.respond(|_| Response::error(400, "no such thing"));

    let run = world.run(&["run", "Go.", "--output-format", "json"]).exits(1);

    assert_eq!(run.json()["is_error"], true);
    has(&run.stderr, "no such thing\nhint: ");
}

#[test]
fn a_signal_ends_a_run_with_its_own_status_and_the_team_can_be_resumed() {
    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        let world = World::new();
        let mut shell = world.program("sh");
        let kumi = world.kumi(&[]);
        shell.envs(kumi.get_envs().map(|(name, value)| (name, value.unwrap())));
        shell.args(["-c", "echo $$ > ../pid; exec \"$0\" run Go."]).arg(kumi.get_program());
        let run = Running::start(&mut shell);
        let _unanswered = world.server.next(LEAD);

        let pid = world.read("../pid");
        Running::start(world.program("sh").args(["-c", "kill -s $0 $1", signal, pid.trim()]))
            .wait();

        has(&run.wait().exits(status).stderr, "before it finished\nhint: `kumi resume");
        world.server.replies(LEAD, ["Back."]);
        assert_eq!(world.run(&["resume"]).exits(0).stdout, "Back.\n");
    }
}

#[test]
fn bad_usage_exits_with_two_and_makes_no_request() {
    let world = World::new();
    for args in [&["run", "Go.", "--no-such-flag"][..], &["run"], &["run", "--team", "absent.yaml"]]
    {
        let run = world.run(&[args, &["--output-format", "json"]].concat()).exits(2);
        assert_eq!(run.json()["is_error"], true);
    }
    assert!(world.server.requests().is_empty());
}

#[test]
fn no_key_is_one_message_with_a_hint() {
    let world = World::new();
    let mut kumi = world.kumi(&["run", "Go."]);
    kumi.env_remove("ANTHROPIC_API_KEY");

    assert_one_error(&Running::start(&mut kumi).wait().exits(2), "provider", "ANTHROPIC_API_KEY");
}

#[test]
fn a_wrong_key_is_one_message_with_a_hint_for_a_whole_team_and_is_never_shown() {
    for (wire, variable) in
        [(Wire::Messages, "ANTHROPIC_API_KEY"), (Wire::Responses, "OPENAI_API_KEY")]
    {
        let mut world = World::new();
        world.wire = wire;
        world.write("team.yaml", PAIR);
        let mut kumi = world.kumi(&["run", "--team", "team.yaml", "--model", "scripted"]);

        let run = Running::start(kumi.env(variable, "sk-wrong-0123456789")).wait().exits(1);

        assert_one_error(&run, "key", variable);
        lacks(&run.stderr, "sk-wrong");
        assert!(world.server.rejections().len() <= 2);
        world.server.respond(finish);
        lacks(&world.run(&["resume"]).exits(0).stderr, API_KEY);
    }
}

#[test]
fn an_unreachable_server_is_one_message_with_a_hint_for_a_whole_team() {
    let world = World::new();
    world.write("team.yaml", PAIR);
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut kumi = world.kumi(&["run", "--team", "team.yaml"]);

    let run = Running::start(kumi.env("ANTHROPIC_BASE_URL", format!("http://{closed}"))).wait();

    assert_one_error(&run.exits(1), &closed.to_string(), "ANTHROPIC_BASE_URL");
}

#[test]
fn a_team_file_that_is_not_yaml_is_one_message_with_its_place_and_a_hint() {
    let run = World::new().run_team("members: [name: a\ntasks:\n", &[]).exits(2);

    assert_one_error(&run, "team.yaml:2:", "");
}

#[test]
fn a_mistake_in_a_team_file_is_one_message_with_its_place_and_a_hint() {
    let world = World::new();
    for (task, cause, hint) in [
        ("{id: y, subject: Y, blockedby: x}", "did you mean `blockedBy`?", "the keys here are"),
        ("{id: y, subject: Y, owner: z}", "`z`, who is not a member", "under `members`"),
        (
            "{id: y, subject: Y, blockedBy: x}",
            "dependency cycle: x → y → x",
            "remove one `blockedBy`",
        ),
    ] {
        let team =
            format!("members: [name: a]\ntasks:\n- {{id: x, subject: X, blockedBy: y}}\n- {task}");

        let run = world.run_team(&team, &[]).exits(2);

        assert_one_error(&run, cause, hint);
        has(&run.stderr, "team.yaml:");
    }
    assert!(world.server.requests().is_empty());
    assert_eq!(query(&world, "ls"), json!([]));
}
