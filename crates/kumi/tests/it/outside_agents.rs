//! Other vendors' agents as members: their sandbox, permissions, budget and faults.

use kumi_client::{Client, Command, TeamDir, Teams};
use kumi_testkit::{Request, Value, json};

use crate::support::mcp_client::McpClient;
use crate::support::{Running, World, complete, entry};

const EDITING: [&str; 2] = ["--permission-mode", "acceptEdits"];

fn driver(world: &World, name: &str) -> String {
    world.write("~/puppet.py", include_str!("support/puppet.py"));
    format!("python3 {} {} {name}", world.path("~/puppet.py").display(), world.server.url())
}

/// A team whose member `guest` is a puppet, with these further fields, and has the task `job`.
fn team(world: &World, fields: Value) -> Value {
    let mut guest = json!({"name": "guest", "driver": driver(world, "guest")});
    guest.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!({"members": [guest], "tasks": [{"id": "job", "subject": "Do the job"}]})
}

fn team_dir(world: &World) -> TeamDir {
    Teams::new(&world.path("~/state"), &world.project).find(None).unwrap()
}

fn repository() -> World {
    World::repository(&[("a.txt", "one\n")])
}

/// Has the puppet take a step, and returns what came of it once it asks for the next.
fn step(world: &World, waiting: &mut Option<kumi_testkit::Pending>, step: Value) -> String {
    waiting.take().unwrap_or_else(|| world.server.next("guest")).reply(step.to_string());
    waiting.insert(world.server.next("guest")).news()
}

fn finish(task: &str) -> Value {
    json!({"tool": "TaskUpdate", "input": {"taskId": task, "status": "completed", "result": "Done"}})
}

fn run(script: &str) -> Value {
    json!({"run": script})
}

fn ask(kind: &str, title: &str, input: Value, paths: &[&str]) -> Value {
    let locations = Vec::from_iter(paths.iter().map(|path| json!({"path": path})));
    json!({"ask": {"toolCallId": title, "kind": kind, "title": title, "rawInput": input, "locations": locations}})
}

/// Scripts the puppet called `name` to take these steps and end its turn.
fn play(world: &World, name: &str, steps: &[Value]) {
    let steps = steps.iter().map(Value::to_string);
    world.server.replies(name, Vec::from_iter(steps.chain(["Bye".to_owned()])));
}

fn heard(world: &World) -> Vec<String> {
    world.server.requests_from("guest").iter().map(Request::news).collect()
}

#[test]
fn a_whole_team_of_outside_agents_lands_its_work_with_no_key_of_kumis() {
    let world = repository();
    play(&world, "guest", &[run("echo two >> a.txt"), finish("job")]);
    world.write(
        "~/team.yaml",
        "{members: [name: guest], tasks: [{id: job, subject: Add, verify: grep two a.txt}]}",
    );
    let (file, driver) = (world.path("~/team.yaml"), driver(&world, "guest"));
    let mut kumi = world.kumi(&["run", "--team", file.to_str().unwrap(), "--driver", &driver]);

    Running::start(kumi.args(EDITING).env_remove("ANTHROPIC_API_KEY")).wait().exits(0);

    assert_eq!(world.read("a.txt"), "one\ntwo\n");
    let status = world.run(&["status", "--json"]).json();
    let guest = entry(&status["members"], "guest");
    assert_eq!((&guest["requests"], &guest["unknown"]), (&json!(1), &json!(["usage", "cost_usd"])));
    assert!(world.run(&["usage"]).exits(0).stdout.contains("unknown"));
}

#[test]
fn an_outside_agent_leads_and_hires_with_no_key_of_kumis() {
    let world = repository();
    let member = json!({"name": "guest", "driver": driver(&world, "guest")});
    let team = json!({"members": [member], "tasks": [{"id": "job", "subject": "Add"}]});
    let steps = [run("touch b.txt"), json!({"tool": "TeamCreate", "input": team})];
    let steps = steps.iter().map(Value::to_string);
    world
        .server
        .replies("team-lead", Vec::from_iter(steps.chain(["Waiting".into(), "Added".into()])));
    play(&world, "guest", &[run("echo two >> a.txt"), finish("job")]);
    let mut kumi = world.kumi(&["run", "Add a line.", "--driver", &driver(&world, "team-lead")]);
    kumi.args(EDITING).args(["--allowedTools", "Bash(python3 *)"]).env_remove("ANTHROPIC_API_KEY");

    assert_eq!(Running::start(&mut kumi).wait().exits(0).stdout, "Added\n");

    assert_eq!(world.read("a.txt"), "one\ntwo\n");
    assert!(!world.path("b.txt").exists());
}

#[test]
fn a_reader_gets_a_read_only_tree_and_neither_keys_nor_the_teams_state() {
    let world = repository();
    world.write("~/.codex/auth.json", "a sign-in");
    let look = "touch a.txt; env; cat ~/.codex/auth.json; find ~/state/teams ! -type d";
    play(&world, "guest", &[run(look), finish("job")]);

    world.run_team(&team(&world, json!({"tools": ["Read"]})).to_string(), &EDITING).exits(0);

    let seen = &heard(&world)[1];
    assert!(seen.contains("Read-only file system") && seen.contains("LANG="), "{seen}");
    assert!(!seen.contains(kumi_testkit::API_KEY) && !seen.contains("a sign-in"), "{seen}");
    let state = Vec::from_iter(seen.lines().filter(|line| line.contains("/state/teams/")));
    assert!(matches!(state[..], [only] if only.contains("/outside/")), "{seen}");
}

#[test]
fn permission_requests_pass_the_rules_and_are_refused_at_once_when_headless() {
    let world = repository();
    let command = |text| ask("execute", text, json!({"command": text}), &[]);
    let requests = [
        (ask("edit", "Edit a", json!({}), &["a.txt"]), "allow_once"),
        (ask("edit", "Edit both", json!({}), &["a.txt", "b.txt"]), "reject_once"),
        (ask("read", "Read the key", json!({}), &["key.pem"]), "reject_once"),
        (command("make test"), "allow_once"),
        (command("make deploy"), "reject_once"),
        (ask("other", "mcp__kumi__TaskList", json!({}), &[]), "allow_once"),
        (ask("execute", "mcp__kumi__TaskGet", json!({}), &[]), "reject_once"),
        (ask("other", "Something new", json!({}), &[]), "reject_once"),
    ];
    let steps = requests.iter().map(|(request, _)| request.clone());
    let list = json!({"tool": "TaskList", "input": {}});
    play(&world, "guest", &Vec::from_iter(steps.chain([list, finish("job")])));
    let rules = ["--allowedTools", "Bash(make test)", "--disallowedTools", "Read(./key.pem)"];
    let team = team(&world, json!({"writes": ["a.txt"]})).to_string();

    let result = world.run_team(&team, &[&EDITING[..], &rules].concat()).exits(0).json();

    let heard = heard(&world);
    for ((request, expected), answer) in requests.iter().zip(&heard[1..]) {
        assert!(answer.contains(expected), "{request}: {answer}");
    }
    assert!(heard[requests.len() + 1].contains("`make deploy` was refused"), "{heard:?}");
    assert!(result["permission_denials"].to_string().contains("make deploy"));
}

#[test]
fn a_request_that_no_rule_covers_waits_in_the_users_queue() {
    let world = repository();
    world.server.reserve("guest");
    let team = team(&world, json!({})).to_string();
    let _host = world.start_team(&team, &["--ask"]);
    let (request, dir) = (world.server.next("guest"), team_dir(&world));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let watch = async { Client::connect(&dir).await?.watch(false).await };
    let (_, mut updates) = runtime.block_on(watch).unwrap();

    request.reply(ask("execute", "Deploy", json!({"command": "make deploy"}), &[]).to_string());
    while dir.store().unwrap().team().unwrap().approvals().next().is_none() {
        runtime.block_on(updates.next()).unwrap();
    }

    assert!(world.run(&["approve", "--list"]).exits(0).stdout.contains("make deploy"));
    world.run(&["approve"]).exits(0);
    assert!(world.server.next("guest").news().contains("allow_once"));
}

#[test]
fn an_interrupted_agent_that_does_not_cancel_is_ended_and_started_again() {
    let world = repository();
    world.server.reserve("guest");
    let _host = world.start_team(&team(&world, json!({})).to_string(), &["--ask"]);
    let (request, dir) = (world.server.next("guest"), team_dir(&world));
    let interrupt = Command::Interrupt { member: "guest".into() };
    let send = async { Client::connect(&dir).await?.send(&interrupt).await };

    tokio::runtime::Runtime::new().unwrap().block_on(send).unwrap();

    request.wait_for_hang_up();
    world.run(&["send", "guest", "Try another way"]).exits(0);
    let told = world.server.next("guest").news();
    assert!(told.contains("session/load") && told.contains("Try another way"), "{told}");
}

#[test]
fn a_crash_frees_the_task_for_another_member() {
    let world = repository();
    let mut team = team(&world, json!({}));
    team["members"].as_array_mut().unwrap().push(json!({"name": "own"}));
    team["tasks"][0]["owner"] = json!("guest");
    world.server.replies("guest", [json!({"crash": "out of memory"}).to_string()]);
    world.server.replies("own", [complete("job", "Done instead")]);

    let result = world.run_team(&team.to_string(), &EDITING).exits(0).json();

    assert_eq!(entry(&result["tasks"], "job")["owner"], "own");
    let detail = entry(&result["members"], "guest")["detail"].to_string();
    assert!(detail.contains("exited with status 1: out of memory"), "{detail}");
}

#[test]
fn a_silent_agent_is_ended_and_its_task_is_freed() {
    let world = repository();
    world.server.reserve("guest");
    world.write("~/team.yaml", &team(&world, json!({})).to_string());
    let mut kumi = world.kumi(&["run", "--output-format", "json", "--team"]);
    kumi.arg(world.path("~/team.yaml")).args(EDITING).env("KUMI_DRIVER_SILENCE", "3");

    let result = Running::start(&mut kumi).wait().exits(1).json();

    let detail = entry(&result["members"], "guest")["detail"].to_string();
    assert!(detail.contains("sent nothing for 3 s"), "{detail}");
    assert_ne!(entry(&result["tasks"], "job")["status"], "in_progress");
}

#[test]
fn stray_output_is_ignored_but_an_endless_line_ends_the_agent() {
    let world = repository();
    let stray = ["Welcome!", "{not json", r#"{"jsonrpc": "2.0", "method": "unheard/of"}"#];
    let steps = stray.map(|line| json!({"print": line})).into_iter();
    let steps = steps.chain([json!({"print": "x", "times": 33 << 20})]);
    world.server.replies("guest", Vec::from_iter(steps.map(|step| step.to_string())));

    let result = world.run_team(&team(&world, json!({})).to_string(), &EDITING).exits(1).json();

    assert_eq!(entry(&result["members"], "guest")["status"], "failed");
}

#[test]
fn stopping_a_member_ends_all_that_its_agent_started() {
    let world = repository();
    let mut team = team(&world, json!({}));
    team["members"].as_array_mut().unwrap().push(json!({"name": "own"}));
    team["tasks"]
        .as_array_mut()
        .unwrap()
        .push(json!({"id": "stay", "subject": "Stay", "owner": "own"}));
    team["tasks"][0]["owner"] = json!("guest");
    let child = format!(
        "printf '%s\\n' '{}' | setsid {} &",
        json!({"id": 1, "method": "session/prompt", "params": {"prompt": [{"text": "Hello"}]}}),
        driver(&world, "child")
    );
    world.server.replies("guest", [run(&child).to_string()]);
    ["child", "own"].iter().for_each(|name| world.server.reserve(name));
    let _host = world.start_team(&team.to_string(), &EDITING);
    let (child, own) = (world.server.next("child"), world.server.next("own"));

    world.run(&["stop", "guest"]).exits(0);

    child.wait_for_hang_up();
    assert!(!own.hung_up());
}

#[test]
fn a_resumed_agent_loads_its_session_or_else_gets_a_recap() {
    for (flag, opened) in [("", "session/load"), (" forgetful", "session/new")] {
        let (world, waiting) = (repository(), &mut None);
        world.server.reserve("guest");
        let team = team(&world, json!({"driver": driver(&world, "guest") + flag}));
        let host = world.start_team(&team.to_string(), &EDITING);
        step(&world, waiting, run("echo two >> a.txt"));
        step(&world, waiting, json!({"tool": "TaskGet", "input": {"taskId": "job"}}));
        drop(host);
        waiting.take().unwrap().wait_for_hang_up();

        let resumed = world.start(&["resume"]);

        let told = waiting.insert(world.server.next("guest")).news();
        assert!(told.contains(opened) && told.contains("Task job is yours"), "{told}");
        assert_eq!(told.contains("You called TaskGet"), !flag.is_empty(), "{told}");
        step(&world, waiting, finish("job"));
        waiting.take().unwrap().reply("Bye");
        resumed.wait().exits(0);
        assert_eq!(world.read("a.txt"), "one\ntwo\n");
    }
}

#[test]
fn a_dollar_cap_is_checked_between_turns() {
    let world = repository();
    let mut team = team(&world, json!({}));
    let task = |id: &str| json!({"id": id, "subject": "Step"});
    team["tasks"] = json!(["1", "2", "3"].map(task));
    let turn = |id, total: f64| {
        [json!({"cost": total}).to_string(), finish(id).to_string(), "Bye".to_owned()]
    };
    world.server.replies("guest", [turn("1", 0.75), turn("2", 1.25)].concat());

    let run = world.run_team(&team.to_string(), &["--max-budget-usd", "1"]);

    let result = run.json();
    assert_eq!((&result["state"], &result["total_cost_usd"]), (&json!("paused"), &json!(1.25)));
    assert_eq!(entry(&result["tasks"], "2")["cost_usd"], 0.5);
}

#[test]
fn a_missing_adapter_is_named_with_its_install_command_before_any_work() {
    let world = repository();
    world.write("~/team.yaml", "members: [{name: own, prompt: Go}, {name: guest, driver: gemini}]");
    let run = |args: &[&str]| {
        Running::start(world.kumi(args).env("PATH", world.path("~/nowhere"))).wait()
    };
    let install = "npm install -g @google/gemini-cli";

    let refused = run(&["run", "--team", world.path("~/team.yaml").to_str().unwrap()]);

    assert!(refused.status != 0 && refused.stderr.contains(install), "{refused:?}");
    assert!(world.server.requests().is_empty());
    assert!(run(&["doctor"]).stdout.contains(install));
}

#[test]
fn an_mcp_client_leads_outside_agents_with_no_key_of_kumis() {
    let world = repository();
    play(&world, "guest", &[run("echo two >> a.txt"), finish("job")]);
    let mut kumi = world.kumi(&["mcp", "--driver", &driver(&world, "guest")]);
    kumi.args(EDITING).env_remove("ANTHROPIC_API_KEY");
    let mut client = McpClient::connect(kumi);

    let team = json!({"members": [{"name": "guest"}], "tasks": [{"id": "job", "subject": "Add"}]});
    client.call("TeamCreate", team).unwrap();

    assert!(client.wait().contains("Task job is completed"));
    assert_eq!(world.read("a.txt"), "one\ntwo\n");
}
