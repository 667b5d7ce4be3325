//! An MCP client joins a running team through `kumi mcp --join`.

use kumi_testkit::{Pending, json};

use crate::support::mcp_client::{McpClient, assert_says};
use crate::support::{Running, World, assigned, complete, entry};

/// A team whose only member is busy with `first`, while `second` is ready for anyone.
fn busy_team(world: &World) -> (Running, Pending) {
    let team = "
brief: Keep it small.
members: [name: worker]
tasks:
  - {id: first, subject: One, owner: worker}
  - {id: second, subject: Two, verify: test -f second.txt}";
    let host = world.start_team(team, &["--team-name", "crew"]);
    let request = world.server.next("worker");
    assert_eq!(assigned(&request), "first");
    (host, request)
}

fn join(world: &World) -> McpClient {
    McpClient::connect(world.kumi(&["mcp", "--join", "crew", "--as", "guest"]))
}

#[test]
fn a_joined_client_takes_a_task_through_its_gates_and_hears_the_team_end() {
    let world = World::new();
    let (host, request) = busy_team(&world);
    let mut client = join(&world);
    assert!(!client.tools().contains(&"TeamCreate".to_owned()));
    let done = || json!({"taskId": "second", "status": "completed", "result": "Mine"});

    let assignment = client.wait();
    assert_says(&assignment, "Keep it small.");
    assert_says(&assignment, "Task second is yours");
    assert_says(&client.call("TaskUpdate", done()).unwrap(), "Call Wait");
    assert_says(&client.wait(), "its verify gate failed");
    world.write("second.txt", "");
    client.call("TaskUpdate", done()).unwrap();
    let waiting = client.begin_waiting();
    request.reply(complete("first", "Done"));

    assert_says(&client.finish(waiting).unwrap(), "Team crew has ended");
    let result = host.wait().exits(0).json();
    assert_eq!(entry(&result["tasks"], "second")["owner"], "guest");
    assert_eq!(client.disconnect(), 0);
}

#[test]
fn a_client_that_disconnects_frees_its_task_and_its_name() {
    let world = World::new();
    world.write("second.txt", "");
    let (host, request) = busy_team(&world);
    let mut client = join(&world);
    assert_says(&client.wait(), "Task second is yours");

    assert_eq!(client.disconnect(), 0);
    assert_eq!(join(&world).disconnect(), 0);
    request.reply(complete("first", "Done"));

    world.server.next("worker").reply(complete("second", "Taken over"));
    assert_eq!(entry(&host.wait().exits(0).json()["tasks"], "second")["owner"], "worker");
}

#[test]
fn a_client_cannot_join_as_the_lead_or_as_a_live_member() {
    let world = World::new();
    let _team = busy_team(&world);

    for name in ["team-lead", "worker"] {
        assert_says(&world.run(&["mcp", "--join", "crew", "--as", name]).exits(2).stderr, name);
    }
}

#[test]
fn a_joined_connection_speaks_only_as_its_member() {
    let world = World::new();
    let (_host, request) = busy_team(&world);
    let mut client = join(&world);

    client.write(r#"{"command": "send", "to": "worker", "text": "As the user"}"#);
    client.call("SendMessage", json!({"to": "worker", "message": "As myself"})).unwrap();
    client.call("TeamDelete", json!({})).unwrap_err();
    request.reply(kumi_testkit::call("TaskList", json!({})));

    let news = world.server.next("worker").news();
    assert_says(&news, "from=\"guest\"");
    assert!(!news.contains("As the user"));
}

#[test]
fn a_client_that_the_user_has_stopped_can_do_no_more() {
    let world = World::new();
    let _team = busy_team(&world);
    let mut client = join(&world);
    client.wait();

    world.run(&["stop", "guest"]).exits(0);

    assert_says(&client.call("Note", json!({"text": "Still here"})).unwrap_err(), "no longer");
}

#[test]
fn a_resumed_team_does_not_wait_for_the_client_of_its_last_host() {
    let world = World::new();
    world.write("second.txt", "");
    let (host, _request) = busy_team(&world);
    let mut client = join(&world);
    assert_says(&client.wait(), "Task second is yours");

    drop(host);
    let host = world.start(&["resume", "--output-format", "json"]);
    for task in ["first", "second"] {
        world.server.next("worker").reply(complete(task, "Done"));
    }

    let result = host.wait().exits(0).json();
    assert_eq!(entry(&result["tasks"], "second")["owner"], "worker");
}
