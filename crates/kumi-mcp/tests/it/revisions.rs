use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use kumi_config::McpTransport;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::team::{Team, server};

/// Calls the one tool of a server that speaks only `revision`, and greets only with `greeting`.
async fn call(revision: &'static str, greeting: &'static str) -> String {
    let answer = move |Json(request): Json<Value>| async move {
        let params = &request["params"];
        let asked = params["_meta"].get("io.modelcontextprotocol/protocolVersion");
        let is_spoken = asked.or(params.get("protocolVersion")).is_none_or(|it| it == revision);
        let mut result = match request["method"].as_str().expect("a request has a method") {
            "notifications/initialized" => return (StatusCode::ACCEPTED, Json(Value::Null)),
            method if is_spoken && method == greeting => json!({
                "protocolVersion": revision, "supportedVersions": [revision],
                "capabilities": {"tools": {}}, "serverInfo": {"name": "strict", "version": "1"},
            }),
            "tools/list" => json!({"tools": [{"name": "revision", "inputSchema": {}}]}),
            "tools/call" => json!({"content": [{"type": "text", "text": revision}]}),
            _ => {
                let data = json!({"supported": [revision]});
                let error = json!({"code": -32022, "message": "Unsupported version", "data": data});
                let refusal = json!({"jsonrpc": "2.0", "id": request["id"], "error": error});
                return (StatusCode::BAD_REQUEST, Json(refusal));
            }
        };
        if asked.is_some() {
            result["resultType"] = "complete".into();
            (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
        }
        (StatusCode::OK, Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})))
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let url = format!("http://{}/", listener.local_addr().expect("a bound address"));
    tokio::spawn(axum::serve(listener, Router::new().route("/", post(answer))).into_future());

    let team = Team::new([server("s", McpTransport::Http { url, headers: Default::default() })]);
    team.servers.call("mcp__s__revision", json!({})).await.expect("the tool answers").text
}

#[tokio::test]
async fn initialize_offers_the_last_revision_that_has_it() {
    assert_eq!(call("2025-11-25", "initialize").await, "2025-11-25");
}

#[tokio::test]
async fn a_server_that_refuses_initialize_is_discovered() {
    assert_eq!(call("2026-07-28", "server/discover").await, "2026-07-28");
}
