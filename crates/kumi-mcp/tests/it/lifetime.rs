//! No process outlives its team. A server here leaves a child that holds a named pipe open, so the
//! end of that pipe shows that the child is gone.

use std::path::Path;

use kumi_mcp::{CallError, Servers};
use serde_json::json;
use tokio::fs::File;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::team::{options, stdio};

const HOST_FOLDER: &str = "KUMI_MCP_TEST_HOST";

fn start_stubborn(folder: &Path) -> Servers {
    let servers =
        Servers::new([stdio("s", "trap '' TERM HUP; sleep 600 > pipe & wait")], options(folder));
    servers.start(&["s"]);
    servers
}

async fn ends_with<T>(start: impl FnOnce(&Path) -> T, end: impl AsyncFnOnce(T)) {
    let folder = tempfile::tempdir().expect("there is room");
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().await.expect("it runs").success());
    let started = start(folder.path());
    let mut pipe = File::open(pipe).await.expect("the server opens the other end");
    end(started).await;
    assert_eq!(pipe.read(&mut [0]).await.expect("it can be read"), 0);
}

#[tokio::test]
async fn shutdown_ends_a_stubborn_server_and_starts_no_other() {
    let shut_down = async |servers: Servers| {
        servers.shutdown().await;
        assert!(matches!(
            servers.call("mcp__s__a", json!({})).await,
            Err(CallError::Unavailable(_))
        ));
        // Only the shutdown, and not a drop, may have ended it.
        std::mem::forget(servers);
    };
    ends_with(start_stubborn, shut_down).await;
}

#[tokio::test]
async fn dropping_the_servers_ends_them() {
    ends_with(start_stubborn, async |servers| drop(servers)).await;
}

/// Runs itself again as the host that is to be killed.
#[tokio::test]
async fn killing_the_host_ends_its_servers() {
    if let Some(folder) = std::env::var_os(HOST_FOLDER) {
        let _servers = start_stubborn(folder.as_ref());
        return std::future::pending().await;
    }
    let start_host = |folder: &Path| {
        let mut host = Command::new(std::env::current_exe().unwrap());
        host.arg("killing_the_host").env(HOST_FOLDER, folder).stdout(std::process::Stdio::null());
        host.kill_on_drop(true).spawn().unwrap()
    };
    ends_with(start_host, async |mut host| host.kill().await.unwrap()).await;
}
