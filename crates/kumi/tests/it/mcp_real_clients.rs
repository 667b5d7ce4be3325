//! Real agents lead a team through `kumi mcp`, against the scripted server and with no network.
#![cfg(target_os = "linux")]

use kumi_testkit::{Request, Response, call, json};

use crate::support::mcp_client::assert_says;
use crate::support::real_agents::{is_cut_off, start_with_agents, team_call};
use crate::support::{Finished, World, assigned, complete};

const PROMPT: &str = "@@lead@@ Have a team do it.";

fn run(world: &World, agent: &str, args: &[&str]) -> Finished {
    let mut command = world.program(agent);
    command.args(args);
    start_with_agents(world, command).wait().exits(0)
}

/// Adds Kumi as the manual says, with variables that not every agent would pass on.
fn set_up(world: &World, agent: &str) {
    let home = ("KUMI_HOME", world.path("~/state").display().to_string());
    let variables = world.server.env(world.wire).into_iter().chain([home]);
    let variables: Vec<_> = variables.map(|(name, value)| format!("{name}={value}")).collect();
    let mut args = vec!["mcp", "add", "kumi", "--", "env"];
    args.extend(variables.iter().map(String::as_str));
    args.extend([env!("CARGO_BIN_EXE_kumi"), "mcp", "--permission-mode", "acceptEdits"]);
    run(world, agent, &args);
}

/// The models of a lead and of two teammates, who each capitalise their own name in one file.
fn respond(agent: &str, request: &Request) -> Response {
    let task = |id: &str| {
        let verify = format!("grep {} list.txt", id.to_uppercase());
        json!({"id": id, "subject": "Capitalise it", "owner": id, "verify": verify})
    };
    let members = json!([{"name": "top"}, {"name": "bottom"}]);
    let team = json!({"members": members, "tasks": [task("top"), task("bottom")]});
    let response: Response = match (request.who(), request.turns()) {
        _ if request.tools().is_empty() => "A title".into(),
        ("lead", 0) => team_call(agent, "TeamCreate", team).into(),
        ("lead", 1 | 2) => team_call(agent, "Wait", json!({})).into(),
        ("lead", _) => "Both are done.".into(),
        (_, 0) => call("Read", json!({"file_path": "list.txt"})).into(),
        (word, _) => {
            let upper = word.to_uppercase();
            let edit = json!({"file_path": "list.txt", "old_string": word, "new_string": upper});
            [call("Edit", edit), complete(&assigned(request), &format!("{word} is done"))].into()
        }
    };
    response.without_thinking()
}

fn leads_a_team(agent: &'static str, args: &[&str]) {
    if !is_cut_off() {
        return;
    }
    let world = World::repository(&[("list.txt", "top\n1\n2\n3\n4\n5\nbottom\n")]);
    set_up(&world, agent);
    world.server.respond(move |request| respond(agent, request));

    assert_says(&run(&world, agent, args).stdout, "Both are done.");

    assert_eq!(world.read("list.txt"), "TOP\n1\n2\n3\n4\n5\nBOTTOM\n");
    let heard = world.server.requests_from("lead").last().unwrap().text();
    for result in ["top is done", "bottom is done"] {
        assert_eq!(heard.matches(result).count(), 1);
    }
    assert_eq!(world.run(&["status", "--json"]).exits(0).json()["state"], "completed");
}

#[test]
#[ignore = "needs Claude Code on PATH"]
fn claude_code_leads_a_team_whose_edits_to_one_file_all_land() {
    let args = ["-p", PROMPT, "--permission-mode", "default", "--allowedTools", "mcp__kumi"];
    leads_a_team("claude", &args);
}

#[test]
#[ignore = "needs Codex on PATH"]
fn codex_leads_a_team_whose_edits_to_one_file_all_land() {
    let trust = "mcp_servers.kumi.default_tools_approval_mode='approve'";
    leads_a_team("codex", &["exec", "--config", trust, PROMPT]);
}

#[test]
#[ignore = "needs opencode on PATH"]
fn opencode_leads_a_team_whose_edits_to_one_file_all_land() {
    leads_a_team("opencode", &["run", PROMPT]);
}
