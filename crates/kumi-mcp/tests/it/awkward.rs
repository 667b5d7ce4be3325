use std::collections::BTreeSet;
use std::future::ready;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use kumi_config::{McpServer, McpTransport};
use kumi_mcp::CallError;
use serde_json::json;

use crate::team::{Team, server, stdio};

fn awkward(name: &str) -> McpServer {
    stdio(name, concat!("exec node '", env!("CARGO_MANIFEST_DIR"), "/tests/it/awkward.cjs'"))
}

#[tokio::test]
async fn every_page_is_listed_under_valid_names_that_reach_their_tools() {
    let team = Team::new([awkward("my server")]);
    let tools = team.servers.tools(&["my server"]).await.tools;
    let mut reached = BTreeSet::new();
    for name in tools.iter().map(|tool| &tool.name) {
        assert!(
            name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
            "{name}"
        );
        assert_eq!(team.servers.server_of(name), Some("my server"));
        if !["crash", "hang", "cancelled"].iter().any(|special| name.ends_with(special)) {
            reached.insert(team.servers.call(name, json!({})).await.unwrap().text);
        }
    }
    assert_eq!((tools.len(), reached.len()), (10, 7));
    assert_eq!(
        team.servers.call("mcp__my_server__files_read", json!({})).await.unwrap().text,
        "files_read"
    );
    assert_eq!(team.servers.server_of("mcp__my_server"), Some("my server"));
}

#[tokio::test]
async fn schemas_become_plain_objects() {
    let tools = Team::new([awkward("s")]).servers.tools(&["s"]).await.tools;
    let named = |name: &str| tools.iter().find(|tool| tool.name == name).unwrap();
    let properties = json!({"kind": {"anyOf": [{"const": "a"}, {"const": "b"}]}, "list": {"type": "array", "items": {}}});
    assert_eq!(
        named("mcp__s__union").input_schema,
        json!({"type": "object", "properties": properties})
    );
    assert_eq!(named("mcp__s__crash").input_schema, json!({"type": "object", "properties": {}}));
    assert!(named("mcp__s__union").read_only && !named("mcp__s__crash").read_only);
}

#[tokio::test]
async fn a_dropped_call_is_cancelled_at_the_server() {
    let team = Team::new([awkward("s")]);
    team.servers.tools(&["s"]).await;
    tokio::select! {
        biased;
        result = team.servers.call("mcp__s__hang", json!({})) => panic!("{result:?}"),
        result = team.servers.call("mcp__s__union", json!({})) => assert!(result.is_ok()),
    }
    assert_eq!(team.servers.call("mcp__s__cancelled", json!({})).await.unwrap().text, "yes");
}

#[tokio::test]
async fn a_crashed_server_is_restarted_three_times() {
    let team = Team::new([awkward("s")]);
    for _ in 0..4 {
        assert!(team.servers.call("mcp__s__union", json!({})).await.is_ok());
        let crashed = team.servers.call("mcp__s__crash", json!({})).await;
        let Err(CallError::Interrupted(failure)) = crashed else { panic!("{crashed:?}") };
        assert_eq!(
            failure.to_string(),
            "the MCP server `s` exited with status 3; it wrote:\nout of memory"
        );
    }
    assert!(matches!(
        team.servers.call("mcp__s__union", json!({})).await,
        Err(CallError::Unavailable(_))
    ));
    assert_eq!((team.starts(), team.servers.tools(&["s"]).await.tools.len()), (4, 10));
}

#[tokio::test]
async fn servers_that_cannot_start_are_reported_without_their_keys() {
    let missing = McpTransport::Stdio {
        command: "no-such-program".into(),
        args: Vec::new(),
        env: Default::default(),
    };
    let team = Team::new([
        stdio("broken", "echo \"bad key $API_KEY\" >&2; exit 1"),
        server("missing", missing),
        awkward("s"),
    ]);
    let listing = team.servers.tools(&["s", "missing", "broken", "typo"]).await;
    let expected = [
        "the MCP server `broken` exited with status 1; it wrote:\nbad key [hidden]",
        "the MCP server `missing` could not start: `no-such-program` was not found",
        "the MCP server `typo` is not configured",
    ];
    assert_eq!(listing.failures.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
    assert_eq!(listing.tools.len(), 10);
}

#[tokio::test]
async fn a_silent_server_times_out_once_and_delays_nobody_else() {
    let quick = Team::tuned([stdio("silent", "exec sleep 600")], |options| {
        options.start_timeout = Duration::from_millis(100)
    });
    for _ in 0..2 {
        assert_eq!(
            quick.servers.tools(&["silent"]).await.failures[0].problem,
            "did not start within 100ms"
        );
    }
    assert_eq!(quick.starts(), 1);

    let patient = Team::tuned([stdio("silent", "exec sleep 600"), awkward("s")], |options| {
        options.start_timeout = Duration::from_secs(600);
    });
    patient.servers.start(&["silent"]);
    assert_eq!(patient.servers.tools(&["s"]).await.tools.len(), 10);
    patient.servers.shutdown().await;
}

#[tokio::test]
async fn an_http_server_gets_its_headers_and_a_refusal_shows_no_key() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp?key=query-secret", listener.local_addr().unwrap());
    let refuse = |uri: Uri, headers: HeaderMap| {
        ready((StatusCode::BAD_REQUEST, format!("{:?} {uri}", headers["authorization"])))
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(refuse)).into_future());
    let headers =
        [("Authorization".to_owned(), "Bearer header-secret".to_owned())].into_iter().collect();
    let team = Team::new([server("remote", McpTransport::Http { url, headers })]);
    let failure = team.servers.tools(&["remote"]).await.failures[0].to_string();
    assert!(failure.contains("Bearer [hidden]") && !failure.contains("secret"), "{failure}");
}
