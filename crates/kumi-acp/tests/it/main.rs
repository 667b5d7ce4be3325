//! The opening of a session, with agents that answer as other versions of the protocol allow.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::time::Duration;
use std::{env, fs};

use kumi_acp::{Error, Opening, Session, ToolServer};
use kumi_shell::{Command, Env};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Keeps each request, and answers it with the result that its argument has for that method.
const AGENT: &str = r#"while read -r request; do
    printf '%s\n' "$request" >>requests
    tail -n 1 requests | jq -c --argjson results "$1" '{jsonrpc, id, result: $results[.method]}'
done"#;

/// Opens a session in the mode `asking`, and returns the requests that this took.
async fn open(results: Value) -> Result<Vec<Value>, Error> {
    let folder = TempDir::new().unwrap();
    let env = Env::from([("PATH".into(), env::var_os("PATH").unwrap())]);
    let args = ["-c", AGENT, "agent", &results.to_string()];
    let agent = Command::new("sh", folder.path(), &env).args(args).spawn().unwrap();
    let opening = Opening {
        cwd: folder.path().to_owned(),
        tools: ToolServer { name: "kumi".into(), program: "/unused".into(), args: Vec::new() },
        earlier: None,
        mode: Some("asking"),
        titles_commands: false,
        silence: Duration::from_secs(60),
    };
    Session::open(agent, opening).await?;
    let requests = fs::read_to_string(folder.path().join("requests")).unwrap();
    Ok(requests.lines().map(|line| line.parse().unwrap()).collect())
}

#[tokio::test]
async fn an_agent_of_another_version_is_refused() {
    let error = open(json!({"initialize": {"protocolVersion": 7}})).await.unwrap_err();

    assert!(error.to_string().contains("version 7"), "{error}");
}

#[tokio::test]
async fn a_mode_that_is_offered_only_as_a_setting_is_set_there() {
    let values = ["auto", "asking"].map(|value| json!({"value": value, "name": value}));
    let options = json!([{
        "id": "approvals", "name": "Approvals", "category": "mode", "type": "select",
        "currentValue": "auto", "options": values,
    }]);

    let requests = open(json!({
        "initialize": {"protocolVersion": 1},
        "session/new": {"sessionId": "s", "configOptions": options},
        "session/set_config_option": {"configOptions": options},
    }));

    let requests = requests.await.unwrap();
    assert_eq!(requests[0]["params"]["clientInfo"]["name"], "kumi");
    let set = json!({"sessionId": "s", "configId": "approvals", "value": "asking"});
    assert_eq!(requests[2]["params"], set);
}
