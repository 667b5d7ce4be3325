//! Servers that start in a temporary folder and note their process ids there.

use std::path::Path;

use kumi_config::{McpServer, McpTransport, Origin};
use kumi_mcp::{Options, Servers};
use tempfile::TempDir;

pub(crate) const EVERYTHING: &str = "exec mcp-server-everything stdio";

pub(crate) struct Team {
    pub(crate) servers: Servers,
    pub(crate) folder: TempDir,
}

pub(crate) fn options(folder: &Path) -> Options {
    Options::new(
        folder.to_owned(),
        std::env::vars_os().filter(|(name, _)| name == "PATH").collect(),
    )
}

pub(crate) fn server(name: &str, transport: McpTransport) -> McpServer {
    McpServer { name: name.into(), transport, timeout: None, origin: Origin::file(".mcp.json") }
}

pub(crate) fn stdio(name: &str, script: &str) -> McpServer {
    let args = vec!["-c".into(), format!("echo $$ >> pids; {script}")];
    let env = [("API_KEY".to_owned(), "sk-0123456789".to_owned())].into_iter().collect();
    server(name, McpTransport::Stdio { command: "sh".into(), args, env })
}

impl Team {
    pub(crate) fn new(servers: impl IntoIterator<Item = McpServer>) -> Self {
        Self::tuned(servers, |_| {})
    }

    pub(crate) fn tuned(
        servers: impl IntoIterator<Item = McpServer>,
        tune: impl FnOnce(&mut Options),
    ) -> Self {
        let folder = TempDir::new().expect("there is room");
        let mut options = options(folder.path());
        tune(&mut options);
        Self { servers: Servers::new(servers, options), folder }
    }

    /// How many processes have been started.
    pub(crate) fn starts(&self) -> usize {
        std::fs::read_to_string(self.folder.path().join("pids")).unwrap_or_default().lines().count()
    }
}
