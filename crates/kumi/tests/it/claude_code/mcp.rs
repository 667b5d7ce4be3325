//! Teammates call a real MCP server.

use kumi_testkit::{Block, Response, Value, Wire, call, json};

use super::user::{BYPASS, User, has, refused, worked};

/// The reference server, which notes its process id as it starts.
pub(super) fn everything() -> Value {
    json!({"command": "sh", "args": ["-c", "echo $$ >> ~/servers; exec mcp-server-everything stdio"]})
}

fn with_server() -> User {
    let user = User::new();
    user.write("~/.claude.json", &json!({"mcpServers": {"all": everything()}}).to_string());
    user
}

fn echo(message: &str) -> Block {
    call("mcp__all__echo", json!({"message": message}))
}

fn mcp_tools(user: &User, who: &str) -> usize {
    user.request(who, 0).tools().iter().filter(|tool| tool.starts_with("mcp__")).count()
}

#[test]
fn thirty_teammates_call_one_server_process_that_is_gone_afterwards() {
    let user = User::new();
    user.write(".mcp.json", &json!({"mcpServers": {"all": everything()}}).to_string());
    user.server.respond(|request| match request.turns() {
        0 => Response::from(echo(request.who())),
        _ => "Done.".into(),
    });

    user.run_dev("count: 30", &["--trust", "--allowedTools", "mcp__all"]);

    for who in (1..=30).map(|number| format!("dev-{number}")) {
        assert_eq!(user.results::<1>(&who)[0].text, format!("Echo: {who}"));
    }
    let started = user.read("~/servers");
    let server = rustix::process::Pid::from_raw(started.trim().parse().unwrap()).unwrap();
    assert!(rustix::process::test_kill_process(server).is_err());
}

#[test]
fn awkward_names_and_schemas_pass_on_every_wire_format() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../kumi-mcp/tests/it/awkward.cjs");
    let servers = json!({"mcpServers": {"odd one": {"command": "node", "args": [script]}}});
    for wire in Wire::ALL {
        let mut user = User::new();
        user.wire = wire;

        user.run_dev("", &["--model", "scripted", "--mcp-config", &servers.to_string()]);

        assert_eq!(mcp_tools(&user, "dev"), 10);
    }
}

#[test]
fn a_member_that_uses_no_server_starts_none() {
    let user = with_server();
    user.run_dev("tools: [Read]", &[]);
    assert!(!user.path("~/servers").exists());
}

#[test]
fn a_roles_servers_and_hooks_work_for_that_teammate_and_no_other() {
    let user = User::new();
    let hooks = "hooks: {PostToolUse: [{command: 'echo Checked. >&2; exit 2'}]}";
    user.agent("caller", &format!("tools: Read\nmcpServers: [all: {}]\n{hooks}", everything()));
    user.tries("a", [echo("組")]);
    user.tries("b", [call("TaskList", json!({}))]);

    let team = "members: [{name: a, agent: caller, prompt: Go.}, {name: b, prompt: Go.}]";
    user.run_team(team, BYPASS).exits(0);

    worked(&user.results::<1>("a")[0], "Echo: 組");
    let checked = ["a", "b"].map(|who| user.request(who, 1).news().contains("Checked."));
    assert_eq!((checked, mcp_tools(&user, "b")), ([true, false], 0));
}

#[test]
fn a_role_gets_the_servers_that_it_names_and_missing_or_broken_ones_are_reported() {
    let user = User::new();
    let servers = json!({"all": everything(), "broken": {"command": "no-such-program"}});
    user.write("~/.claude.json", &json!({"mcpServers": servers}).to_string());
    user.agent("caller", "tools: Read, mcp__db__query\nmcpServers: [all, broken, absent]");

    let run = user.run_dev("agent: caller", &[]);

    assert!(user.request("dev", 0).tools().contains(&"mcp__all__echo"));
    ["no-such-program", "absent", "mcp__db__query"].iter().for_each(|name| has(&run.stderr, name));
}

#[test]
fn a_read_only_member_needs_a_rule_for_a_tool_that_may_change_things() {
    const TOGGLE: &str = "mcp__all__toggle-simulated-logging";
    let cases = [
        ("agent: reader", "", Some("needs approval")),
        ("agent: reader", TOGGLE, None),
        ("permissionMode: plan", TOGGLE, Some("may change things")),
    ];
    for (fields, allowed, refusal) in cases {
        let user = with_server();
        user.agent("reader", "disallowedTools: Write, Edit");
        user.tries("dev", [echo("組"), call(TOGGLE, json!({}))]);

        let rules = format!("mcp__all__echo {allowed}");
        user.run_dev(fields, &[BYPASS, &["--allowedTools", &rules]].concat());

        let [echoed, toggled] = user.results("dev");
        worked(&echoed, "Echo: 組");
        match refusal {
            Some(reason) => refused(&toggled, reason),
            None => worked(&toggled, "logging"),
        }
    }
}
