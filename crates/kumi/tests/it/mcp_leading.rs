//! An MCP client leads a team through `kumi mcp`.

use kumi_testkit::{Value, call, json};

use crate::support::mcp_client::{McpClient, assert_says};
use crate::support::{World, assigned, complete, entry};

fn lead(world: &World, flags: &[&str]) -> McpClient {
    McpClient::connect(world.kumi(&[&["mcp"], flags].concat()))
}

fn one_task() -> Value {
    json!({"members": [{"name": "worker"}], "tasks": [{"id": "job", "subject": "Do it"}]})
}

fn status(world: &World) -> Value {
    world.run(&["status", "--json"]).exits(0).json()
}

#[test]
fn a_client_forms_a_team_and_gets_all_its_results_from_one_wait() {
    let world = World::new();
    world.server.respond(|request| {
        let task = assigned(request);
        let write = call("Write", json!({"file_path": format!("{task}.txt"), "content": "text"}));
        [write, complete(&task, &format!("Wrote {task}"))]
    });
    let mut client = lead(&world, &["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]);
    let tasks = json!([
        {"id": "one", "subject": "First", "owner": "a", "verify": "test -f one.txt"},
        {"id": "two", "subject": "Second", "owner": "b", "blockedBy": ["one"]},
    ]);

    let team = json!({"members": [{"name": "a"}, {"name": "b"}], "tasks": tasks});
    client.call("TeamCreate", team).unwrap();
    let results = client.wait();

    assert_says(&results, "Wrote one");
    assert_says(&results, "Wrote two");
    assert_eq!(world.read("two.txt"), "text");
    assert_eq!(world.server.requests().len(), 2);
    assert_says(&client.wait(), "Nobody is working");
    assert_eq!(entry(&status(&world)["members"], "team-lead")["status"], "idle");
    assert_says(&world.run(&["log", "--member", "team-lead"]).exits(0).stdout, "TeamCreate");
    client.call("TaskList", json!({})).unwrap();
    assert_eq!(client.disconnect(), 0);
    assert_eq!(status(&world)["state"], "completed");
}

#[test]
fn connecting_makes_no_team_and_only_a_teammate_needs_a_key() {
    let world = World::new();
    let mut keyless = world.kumi(&["mcp"]);
    keyless.env_remove("ANTHROPIC_API_KEY");
    let mut client = McpClient::connect(keyless);

    assert_says(client.info["instructions"].as_str().unwrap(), "TeamCreate");
    let tools = client.tools();
    assert!(["TeamCreate", "Wait"].iter().all(|tool| tools.iter().any(|it| it == tool)));
    assert!(!world.path("~/state").exists());

    client.call("Note", json!({"text": "No key yet"})).unwrap();
    assert_says(&client.call("TeamCreate", one_task()).unwrap_err(), "--driver");
    assert_eq!(client.disconnect(), 0);
}

#[test]
fn a_team_that_cannot_start_says_why_and_the_next_call_tries_again() {
    let world = World::new();
    world.write(".claude/settings.json", "{ not json");
    let mut client = lead(&world, &[]);

    assert_says(&client.call("TaskList", json!({})).unwrap_err(), "settings.json");
    world.write(".claude/settings.json", "{}");

    assert_says(&client.call("TaskList", json!({})).unwrap(), "You lead team");
}

#[test]
fn mail_reaches_a_busy_client_once_with_its_next_result() {
    let world = World::new();
    let mut client = lead(&world, &[]);
    client.call("TaskList", json!({})).unwrap();

    world.run(&["send", "team-lead", "Mind the gap"]).exits(0);

    let mut list = || client.call("TaskList", json!({})).unwrap();
    assert_says(&list(), "<message from=\"the user\">\nMind the gap");
    assert!(!list().contains("Mind the gap"));
}

#[test]
fn a_wait_is_bounded_and_a_teammates_mail_ends_it() {
    let world = World::new();
    let mut client = lead(&world, &[]);
    client.call("TeamCreate", one_task()).unwrap();
    let request = world.server.next("worker");

    assert_says(&client.call("Wait", json!({"seconds": 0})).unwrap(), "Nothing yet");
    let waiting = client.begin_waiting();
    request.reply(call("SendMessage", json!({"to": "team-lead", "message": "Which port?"})));

    assert_says(&client.finish(waiting).unwrap(), "Which port?");
}

#[test]
fn a_cancelled_wait_loses_no_mail_even_if_its_result_was_on_the_way() {
    let world = World::new();
    let mut client = lead(&world, &[]);
    client.call("TeamCreate", one_task()).unwrap();

    let blocked = client.begin_waiting();
    client.cancel(blocked);
    world.run(&["send", "team-lead", "First"]).exits(0);
    let answered = client.begin("Wait", json!({}));
    assert_says(&client.finish(answered).unwrap(), "First");
    client.cancel(answered);

    let again = client.begin("Wait", json!({}));
    assert_eq!(client.finish(again).unwrap().matches("First").count(), 1);
    // A client that cancels whatever it has read is not sent the same mail for ever.
    client.cancel(again);
    assert_says(&client.call("Wait", json!({"seconds": 0})).unwrap(), "Nothing yet");
}

#[test]
fn a_task_created_beside_a_wait_starts() {
    let world = World::new();
    let mut client = lead(&world, &[]);
    let mut team = one_task();
    team["tasks"][0]["owner"] = json!("worker");
    team["members"] = json!([{"name": "worker"}, {"name": "spare"}]);
    client.call("TeamCreate", team).unwrap();

    client.begin_waiting();
    client.call("TaskCreate", json!({"id": "late", "subject": "One more"})).unwrap();

    assert_eq!(assigned(&world.server.next("spare")), "late");
}

#[test]
fn a_subagents_answer_comes_with_the_next_wait() {
    let world = World::new();
    let mut client = lead(&world, &[]);

    assert_says(&client.call("Agent", json!({"prompt": "Count"})).unwrap(), "Started agent-1");
    world.server.next("agent-1").reply("Forty-two");

    assert_says(&client.wait(), "Forty-two");
}

#[test]
fn a_team_whose_client_has_left_is_suspended_and_resumes_without_it() {
    let world = World::new();
    let mut client = lead(&world, &[]);
    client.call("TeamCreate", one_task()).unwrap();
    let request = world.server.next("worker");
    client.begin_waiting();

    assert_eq!(client.disconnect(), 0);
    request.wait_for_hang_up();
    assert_eq!(status(&world)["state"], "interrupted");

    let host = world.start(&["resume", "--output-format", "json"]);
    world.server.next("worker").reply(complete("job", "Done after all"));
    let result = host.wait().exits(0).json();
    assert_eq!(entry(&result["tasks"], "job")["result"], "Done after all");
}

#[test]
fn another_client_takes_over_the_lead_of_a_killed_one() {
    let world = World::new();
    let mut client = lead(&world, &[]);
    client.call("TeamCreate", one_task()).unwrap();
    world.server.next("worker");
    drop(client);

    let mut client = lead(&world, &["--resume"]);
    let waiting = client.begin_waiting();
    world.server.next("worker").reply(complete("job", "Done after all"));

    assert_says(&client.finish(waiting).unwrap(), "Done after all");
}

#[test]
fn a_prompt_gives_a_clients_team_a_lead_of_its_own_which_no_client_can_replace() {
    let world = World::new();
    let mut client = lead(&world, &["--team-name", "crew"]);
    client.call("Note", json!({"text": "Use port 80"})).unwrap();
    assert_eq!(client.disconnect(), 0);
    world.server.replies("team-lead", ["Carried on."]);

    assert_eq!(world.run(&["resume", "crew", "Carry on"]).exits(0).stdout, "Carried on.\n");

    let refusal = lead(&world, &["--resume"]).call("TaskList", json!({})).unwrap_err();
    assert_says(&refusal, "a lead of its own");
}

#[test]
fn a_wait_returns_when_the_team_pauses_at_a_limit() {
    let world = World::new();
    world.server.respond(|_| call("TaskList", json!({})));
    let mut client = lead(&world, &["--max-turns", "1"]);

    client.call("TeamCreate", one_task()).unwrap();

    assert_says(&client.wait(), "The team is paused");
}

#[test]
fn a_wait_that_is_sent_with_a_slow_call_lets_that_finish_first() {
    let world = World::new();
    let hook =
        json!([{"matcher": "TeamCreate", "hooks": [{"type": "command", "command": "true"}]}]);
    world.write("~/.claude/settings.json", &json!({"hooks": {"PreToolUse": hook}}).to_string());
    world.server.respond(|_| complete("job", "All done"));
    let mut client = lead(&world, &[]);
    client.call("TaskList", json!({})).unwrap();

    client.begin("TeamCreate", one_task());

    assert_says(&client.wait(), "All done");
}

#[test]
fn a_client_is_told_that_the_user_has_stopped_its_team() {
    let world = World::new();
    let mut client = lead(&world, &[]);
    client.call("TeamCreate", one_task()).unwrap();
    let waiting = client.begin_waiting();

    world.run(&["stop"]).exits(0);

    assert_says(&client.finish(waiting).unwrap(), "was suspended");
    assert_says(&client.call("TaskList", json!({})).unwrap_err(), "was suspended");
}

#[test]
fn a_client_hears_that_its_teammates_key_is_wrong() {
    let world = World::new();
    world.server.respond(|_| kumi_testkit::Response::status(401));
    let mut client = lead(&world, &[]);

    client.call("TeamCreate", one_task()).unwrap();

    assert_says(&client.wait(), "worker failed");
}

#[test]
fn a_clients_commands_and_drivers_pass_the_checkpoint() {
    let world = World::new();
    let mut client = lead(&world, &["--disallowedTools", "Bash(touch:*)"]);
    let mut refusal = |tool, input| client.call(tool, input).unwrap_err();
    let hire = |driver| json!({"name": "guest", "prompt": "Go", "driver": driver});

    let task = json!({"subject": "Check", "verify": "touch made"});
    assert_says(&refusal("TaskCreate", task), "`verify: touch made` is refused");
    assert_says(&refusal("Agent", hire("./agent --acp")), "`driver: ./agent --acp` is refused");
    assert_says(&refusal("Agent", hire("mcp")), "kumi mcp --join");
    assert_says(&refusal("Bash", json!({"command": "true"})), "no tool named Bash");
}

#[test]
fn only_the_user_approves_what_a_teammate_asks() {
    let world = World::new();
    let mut client = lead(&world, &["--ask"]);
    client.call("TeamCreate", one_task()).unwrap();
    let write = call("Write", json!({"file_path": "made.txt", "content": "text"}));
    let ask = call("SendMessage", json!({"to": "team-lead", "message": "About to write"}));
    world.server.next("worker").reply([ask, write]);
    assert_says(&client.wait(), "About to write");

    let yes = json!({"type": "plan_approval_response", "approve": true});
    client.call("SendMessage", json!({"to": "worker", "message": yes})).unwrap_err();
    client.call("SendMessage", json!({"to": "worker", "message": "I approve"})).unwrap();
    assert!(!world.path("made.txt").exists());
    world.run(&["approve", "1"]).exits(0);

    assert_says(&world.server.next("worker").news(), "from=\"team-lead\"");
    assert_eq!(world.read("made.txt"), "text");
}

#[test]
fn flags_that_need_stdout_are_refused() {
    let run = World::new().run(&["mcp", "--output-format", "json"]).exits(2);

    assert_says(&run.stderr, "stdout belongs to the client");
    assert_eq!(run.stdout, "");
}
