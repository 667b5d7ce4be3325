use std::time::Duration;

use futures::future::try_join_all;
use kumi_config::{McpServer, McpTransport};
use kumi_mcp::CallError;
use kumi_shell::Command;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::team::{EVERYTHING, Team, options, server, stdio};

const ECHO: &str = "mcp__everything__echo";

#[tokio::test]
async fn thirty_members_share_one_process() {
    let team = Team::new([stdio("everything", EVERYTHING), stdio("unused", EVERYTHING)]);
    let member = |number: usize| {
        let servers = team.servers.with([stdio("everything", EVERYTHING)]);
        tokio::spawn(async move {
            let listing = servers.tools(&["everything"]).await;
            assert_eq!(listing.failures, []);
            let output =
                servers.call(ECHO, json!({"message": format!("組 {number}")})).await.unwrap();
            assert_eq!(output.text, format!("Echo: 組 {number}"));
            listing.tools
        })
    };
    let lists = try_join_all((0..30).map(member)).await.unwrap();
    assert!(
        lists.iter().all(|tools| *tools == lists[0])
            && lists[0].is_sorted_by_key(|tool| &tool.name)
    );
    assert_eq!(team.starts(), 1);
}

#[tokio::test]
async fn results_hold_images_errors_and_bounded_text() {
    let team =
        Team::tuned([stdio("everything", EVERYTHING)], |options| options.max_text_bytes = 100);
    let call = |tool, input| team.servers.call(tool, input);
    let image = call("mcp__everything__get-tiny-image", json!(null)).await.unwrap();
    assert_eq!(image.images[0].media_type, "image/png");
    let long = call(ECHO, json!({"message": "組".repeat(1000)})).await.unwrap();
    assert_eq!(long.text, format!("Echo: {}… [2907 more bytes]", "組".repeat(31)));
    assert!(call(ECHO, json!({})).await.unwrap().is_error);
    assert_eq!(call(ECHO, json!([])).await, Err(CallError::NotAnObject));
    assert!(matches!(
        call("mcp__everything__nope", json!({})).await,
        Err(CallError::UnknownTool(_))
    ));
}

#[tokio::test]
async fn a_call_that_times_out_leaves_the_server_usable() {
    let limit = Duration::from_secs(2);
    let team = Team::new([McpServer { timeout: Some(limit), ..stdio("everything", EVERYTHING) }]);
    let slow = team.servers.call(
        "mcp__everything__trigger-long-running-operation",
        json!({"duration": 600, "steps": 1}),
    );
    assert_eq!(slow.await, Err(CallError::TimedOut(limit)));
    assert_eq!(team.servers.call(ECHO, json!({"message": "a"})).await.unwrap().text, "Echo: a");
    assert_eq!(team.starts(), 1);
}

/// The server has no option for its address. This keeps it on loopback and has it print the port that it got.
const ON_LOOPBACK: &str = r#"
const net = require("node:net"), listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log(`port ${this.address().port}`));
};
"#;

#[tokio::test]
async fn the_same_server_works_over_streamable_http() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("loopback.cjs"), ON_LOOPBACK).unwrap();
    let mut env = options(folder.path()).env;
    env.insert("NODE_OPTIONS".into(), "--require ./loopback.cjs".into());
    let remote = Command::new("mcp-server-everything", folder.path(), env)
        .args(["streamableHttp"])
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(remote.stdout).lines();
    let url = loop {
        if let Some(port) = lines.next_line().await.unwrap().unwrap().strip_prefix("port ") {
            break format!("http://127.0.0.1:{port}/mcp");
        }
    };
    let team =
        Team::new([server("everything", McpTransport::Http { url, headers: Default::default() })]);
    assert_eq!(team.servers.call(ECHO, json!({"message": "a"})).await.unwrap().text, "Echo: a");
    tokio::spawn(async move { team.servers.shutdown().await }).await.unwrap();
}
