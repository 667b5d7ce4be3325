//! Settings, trust, and the commands that show and change them.

use kumi_testkit::{call, json};

use super::user::{ACCEPT_EDITS, User, bash, has, lacks, on, refused, worked, write};
use super::web_server::{Page, WebServer};
use crate::support::{Running, entry};

#[test]
fn each_level_overrides_the_one_below_and_may_have_comments() {
    let user = User::new();
    let levels = [
        "~/.claude/settings.json",
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".kumi/settings.json",
    ];
    for (level, path) in levels.iter().enumerate() {
        let env: String = (level..5).map(|name| format!(r#""V{name}": "{level}","#)).collect();
        user.write(path, &format!("// Level {level}\n{{\"env\": {{{env}}},}}"));
    }
    user.tries("dev", [bash("echo $V0$V1$V2$V3$V4")]);

    let flags = ["--trust", "--settings", r#"{"env": {"V4": "4"}}"#];
    user.run_dev("", &[ACCEPT_EDITS, &flags].concat());

    worked(&user.results::<1>("dev")[0], "01234");
}

#[test]
fn claude_config_dir_replaces_the_users_folder() {
    let user = User::new();
    user.write("~/.claude/CLAUDE.md", "The usual folder.");
    user.write("~/work/CLAUDE.md", "The chosen folder.");

    Running::start(user.kumi(&["run", "Go."]).env("CLAUDE_CONFIG_DIR", user.path("~/work")))
        .wait()
        .exits(0);

    has(&user.request("team-lead", 0).system(), "The chosen folder.");
    lacks(&user.request("team-lead", 0).system(), "The usual folder.");
}

#[test]
fn kumi_config_sets_the_default_teammate_model() {
    let user = User::new();
    user.run(&["config", "set", "teammateModel", "haiku"]).exits(0);
    has(&user.run(&["config", "set", "teamateModel", "x"]).exits(2).stderr, "teammateModel");
    user.tries("team-lead", [call("Agent", json!({"name": "dev", "prompt": "Go."}))]);

    user.run_lead(&[]);

    assert_eq!(user.run(&["config", "get", "teammateModel"]).stdout, "haiku\n");
    has(user.request("dev", 0).model(), "haiku");
    lacks(user.request("team-lead", 0).model(), "haiku");
}

#[test]
fn settings_that_cannot_be_parsed_refuse_the_run_but_can_be_inspected() {
    let user = User::new();
    user.write(".claude/settings.json", "{\n  \"permissions\": {\"deny\": [\"Bash\"\n}");

    has(&user.run(&["run", "Go."]).exits(2).stderr, ".claude/settings.json:3:1");
    has(&user.run(&["doctor"]).exits(1).stdout, ".claude/settings.json");
    let problems = &user.run(&["inspect", "--json"]).exits(0).json()["problems"];

    has(problems[0]["message"].as_str().unwrap(), "line 3, column 1");
    assert!(user.server.requests().is_empty());
}

#[test]
fn what_has_no_effect_is_named_when_a_run_starts_and_by_inspect() {
    let user = User::new();
    let hooks =
        json!({"FileChanged": on("", "true"), "Stop": [{"type": "agent", "prompt": "Check."}]});
    user.settings(json!({"statusLine": {}, "hooks": hooks, "permissions": {"deny": ["Bash(rm"]}}));

    let run = user.run_lead(&[]);

    let problems = user.run(&["inspect", "--json"]).exits(0).json()["problems"].to_string();
    for part in ["statusLine", "FileChanged", "`agent`", "Bash(rm"] {
        [&run.stderr, &problems].iter().for_each(|report| has(report, part));
    }
}

#[test]
fn an_untrusted_project_with_hooks_env_or_servers_runs_nothing() {
    let files = [
        (".claude/settings.json", json!({"hooks": {"SessionStart": on("", "touch ~/ran")}})),
        (".claude/settings.json", json!({"env": {"STAGE": "test"}})),
        (
            ".mcp.json",
            json!({"mcpServers": {"s": {"command": "sh", "args": ["-c", "touch ~/ran"]}}}),
        ),
    ];
    for (path, content) in files {
        let user = User::new();
        user.write(path, &content.to_string());

        let refusal = user.run(&["run", "Go."]).exits(2).stderr;
        assert!(user.server.requests().is_empty());
        user.run_lead(&["--bare"]);
        has(&user.run_lead(&["--ask"]).stderr, "not trusted");
        has(&user.run(&["doctor"]).exits(0).stdout, "kumi trust");
        user.run(&["inspect"]).exits(0);

        ["--trust", "--bare"].iter().for_each(|flag| has(&refusal, flag));
        assert!(!user.path("~/ran").exists());
    }
}

#[test]
fn an_untrusted_project_grants_nothing_and_redirects_no_provider_but_its_denials_hold() {
    let (user, other) = (User::new(), WebServer::start(|_| Page::Text(String::new())));
    let settings = json!({
        "env": {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"},
        "providers": {"anthropic": {"baseUrl": other.url}},
        "permissions": {"allow": ["Edit"], "defaultMode": "acceptEdits", "deny": ["Bash(ls)"]},
    });
    user.write(".claude/settings.json", &settings.to_string());
    user.tries("dev", [write("a", "a"), bash("ls")]);

    has(&user.run_dev("", &[]).stderr, "not trusted");

    let [written, listed] = user.results("dev");
    refused(&written, "needs approval");
    refused(&listed, "deny rule");
    assert_eq!(other.bodies.try_iter().count(), 0);
}

#[test]
fn trust_given_in_claude_code_counts_until_it_is_revoked_in_kumi() {
    let user = User::new();
    user.write(".claude/settings.json", r#"{"env": {"STAGE": "test"}}"#);
    let projects = json!({user.project.to_str().unwrap(): {"hasTrustDialogAccepted": true}});
    user.write("~/.claude.json", &json!({"projects": projects}).to_string());

    user.run_lead(&[]);
    user.run(&["trust", "--revoke"]).exits(0);
    user.run(&["run", "Go."]).exits(2);
    has(&user.run(&["trust"]).exits(0).stdout, "environment variables");
    user.run_lead(&[]);
}

#[test]
fn inspect_lists_an_untrusted_project_without_a_model() {
    let user = User::new();
    user.write(
        ".claude/agents/a.md",
        "---\nname: critic\ndescription: Doubts\ntools: Read, LS\n---\n",
    );
    user.write(".claude/skills/tidy/SKILL.md", "Tidy.");
    user.write(".claude/commands/ship.md", "Ship.");
    user.write("AGENTS.md", "Be brief.");
    user.write(".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
    let settings = json!({"hooks": {"Setup": on("", "true")}, "permissions": {"allow": ["Read"]}});
    user.write(".claude/settings.json", &settings.to_string());

    let mut inspect = user.program(env!("CARGO_BIN_EXE_kumi"));
    let found = Running::start(inspect.args(["inspect", "--json"])).wait().exits(0).json();

    let agent = json!({"name": "critic", "path": user.path(".claude/agents/a.md"), "model": null, "tools": ["Read", "LS"]});
    assert_eq!(found["agents"], json!([agent]));
    for (list, name) in [("skills", "tidy"), ("commands", "ship"), ("mcp_servers", "db")] {
        assert_eq!(entry(&found[list], name)["name"], name);
    }
    assert_eq!(found["instructions"], json!([{"path": user.path("AGENTS.md")}]));
    assert_eq!([&found["hooks"][0]["event"], &found["permissions"]["allow"][0]], ["Setup", "Read"]);
    has(&found["problems"].to_string(), "Setup");
}
