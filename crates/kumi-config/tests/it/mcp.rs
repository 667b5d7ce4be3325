use kumi_config::{Config, McpTransport};
use serde_json::json;

use crate::fixture::{Fixture, assert_mentions};

#[test]
fn variables_expand_once_and_an_unset_one_is_named() {
    let mut fixture = Fixture::trusted();
    fixture.sources.env.insert("TOKEN".into(), "${NONE}secret".into());
    let server =
        json!({"type": "http", "url": "${BASE:-base}/${UNSET}", "headers": {"A": "${TOKEN}"}});
    fixture
        .write(".mcp.json", json!({"web": server, "old": {"type": "sse", "url": "u"}}).to_string());
    let config = fixture.load();
    let headers = [("A".into(), "${NONE}secret".into())].into();
    assert_eq!(
        config.mcp().servers[0].transport,
        McpTransport::Http { url: "base/${UNSET}".into(), headers }
    );
    assert!(!format!("{:?}", config.mcp()).contains("secret"));
    assert_mentions(config.problems(), "`UNSET`");
    assert_mentions(config.problems(), "`sse`");
}

#[test]
fn local_servers_outrank_the_projects_which_outrank_the_users() {
    let fixture = Fixture::trusted();
    let (entry, root) = (json!({"command": "x"}), fixture.sources.project_root.to_str().unwrap());
    let project =
        fixture.write(".mcp.json", json!({"mcpServers": {"a": entry, "b": entry}}).to_string());
    let state =
        json!({"mcpServers": {"a": entry}, "projects": {root: {"mcpServers": {"b": entry}}}});
    let state = fixture.write("~/.claude.json", state.to_string());
    let paths: Vec<_> =
        fixture.load().mcp().servers.iter().map(|server| server.origin.path.clone()).collect();
    assert_eq!(paths, [project, state]);
}

#[test]
fn approval_lists_choose_among_the_projects_servers() {
    let fixture = Fixture::trusted();
    fixture.write(
        ".mcp.json",
        r#"{"a": {"command": "x"}, "b": {"command": "x"}, "c": {"command": "x"}}"#,
    );
    let lists = r#"{"enabledMcpjsonServers": ["a", "b"], "disabledMcpjsonServers": ["b"]}"#;
    fixture.write(".claude/settings.local.json", lists);
    let config = fixture.load();
    assert_eq!(config.mcp().servers.iter().map(|server| &server.name).collect::<Vec<_>>(), ["a"]);
    assert_mentions(&config.mcp().problems, "`c`");
}

#[test]
fn the_flag_needs_no_trust_but_must_be_readable() {
    let mut fixture = Fixture::untrusted();
    fixture.sources.mcp_config = vec![r#"{"mcpServers": {"a": {"command": "x"}}}"#.into()];
    assert_eq!(fixture.load().mcp().servers.len(), 1);
    fixture.sources.mcp_config = vec!["missing.json".into()];
    assert!(Config::load(&fixture.sources).is_err());
}
