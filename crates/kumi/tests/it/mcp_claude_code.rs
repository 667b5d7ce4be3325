//! Real Claude Code leads a team through `kumi mcp`. `docs/kumi-mcp.md` says how to run this.

use std::process::Command;

use kumi_testkit::{Response, call, json};

use crate::support::mcp_client::assert_says;
use crate::support::{Running, World, assigned, complete, entry};

/// Claude Code, with a dummy key and the scripted server.
fn claude(world: &World, args: &[&str]) -> Command {
    let mut command = world.program("claude");
    command.args(args).envs(world.server.env(world.wire)).env("KUMI_HOME", world.path("~/state"));
    command.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").env("DISABLE_AUTOUPDATER", "1");
    command
}

#[test]
#[ignore = "needs Claude Code on PATH, and a network namespace with nothing but loopback"]
fn claude_code_leads_a_team_whose_edits_to_one_file_all_land() {
    let routes = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(routes.lines().count() <= 1, "Claude Code must have no way out of this machine");
    let world = World::repository(&[("list.txt", "top\n1\n2\n3\n4\n5\nbottom\n")]);
    let server = ["kumi", "--", env!("CARGO_BIN_EXE_kumi"), "mcp"];
    let flags = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash(grep:*)"];
    let add = [&["mcp", "add"][..], &server, &flags].concat();
    Running::start(&mut claude(&world, &add)).wait().exits(0);
    let task = |id: &str| {
        let verify = format!("grep {} list.txt", id.to_uppercase());
        json!({"id": id, "subject": "Capitalise it", "owner": id, "verify": verify})
    };
    let members = json!([{"name": "top"}, {"name": "bottom"}]);
    let team = json!({"members": members, "tasks": [task("top"), task("bottom")]});
    world.server.respond(move |request| match (request.who(), request.turns()) {
        _ if request.tools().is_empty() => Response::from("A title"),
        ("claude", 0) => call("mcp__kumi__TeamCreate", team.clone()).into(),
        ("claude", _) if request.news().contains("top is done") => "Both are done.".into(),
        ("claude", _) => call("mcp__kumi__Wait", json!({})).into(),
        (_, 0) => call("Read", json!({"file_path": "list.txt"})).into(),
        (word, _) => {
            let upper = word.to_uppercase();
            let edit = json!({"file_path": "list.txt", "old_string": word, "new_string": upper});
            [call("Edit", edit), complete(&assigned(request), &format!("{word} is done"))].into()
        }
    });

    let ask = ["-p", "@@claude@@ Have a team do it.", "--permission-mode", "default"];
    let args = [&ask[..], &["--allowedTools", "mcp__kumi"]].concat();
    let run = Running::start(&mut claude(&world, &args)).wait().exits(0);

    assert_says(&run.stdout, "Both are done.");
    assert_eq!(world.read("list.txt"), "TOP\n1\n2\n3\n4\n5\nBOTTOM\n");
    let mut leads = world.server.requests_from("claude");
    leads.retain(|request| !request.tools().is_empty());
    assert_eq!(leads.len(), 3, "one to form the team, one to wait, and one to answer");
    assert_says(&leads[0].text(), "Kumi runs a team of coding agents");
    let status = world.run(&["status", "--json"]).exits(0).json();
    assert_eq!(entry(&status["tasks"], "bottom")["status"], "completed");
    assert_eq!(status["state"], "completed");
}
