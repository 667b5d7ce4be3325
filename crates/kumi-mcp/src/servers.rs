//! All of a team's servers.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use kumi_config::McpServer;
use kumi_shell::Env;
use kumi_web::{Clients, Proxies};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use crate::connection::Context;
use crate::server::Server;
use crate::{CallError, Failure, Output, Tool, tool};

const BYTES_PER_TOKEN: usize = 4;

/// How servers are run. Not `Debug`, because the environment may hold keys.
#[derive(Clone)]
pub struct Options {
    /// Where stdio servers start.
    pub cwd: PathBuf,
    /// The environment that they start from.
    pub env: Env,
    /// How long a server has to start and list its tools.
    pub start_timeout: Duration,
    /// How long a call may take, unless its server's entry says.
    pub call_timeout: Duration,
    /// The most text to keep of one result.
    pub max_text_bytes: usize,
}

impl Options {
    /// Takes the bounds from `MCP_TIMEOUT`, `MCP_TOOL_TIMEOUT` and `MAX_MCP_OUTPUT_TOKENS`, where `env` has them.
    pub fn new(cwd: PathBuf, env: Env) -> Self {
        let number = |name: &str| {
            env.get(OsStr::new(name))?.to_str()?.parse::<u32>().ok().filter(|number| *number > 0)
        };
        let millis = |name, default| Duration::from_millis(number(name).unwrap_or(default).into());
        Self {
            start_timeout: millis("MCP_TIMEOUT", 30_000),
            call_timeout: millis("MCP_TOOL_TIMEOUT", 600_000),
            max_text_bytes: number("MAX_MCP_OUTPUT_TOKENS").unwrap_or(25_000) as usize
                * BYTES_PER_TOKEN,
            cwd,
            env,
        }
    }
}

/// The tools of some servers.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    /// Ordered by server and name, and the same for the whole run.
    pub tools: Vec<Tool>,
    /// The servers that have none because they did not start. A failed start is not tried again.
    pub failures: Vec<Failure>,
}

/// A team's servers. Cheap to clone; their processes end when the last clone is dropped.
#[derive(Clone)]
pub struct Servers {
    context: Arc<Context>,
    /// In the order of their names.
    servers: Vec<Arc<Server>>,
    /// Those of the whole team, with the ones that only some agents declare.
    all: Arc<parking_lot::Mutex<Vec<Arc<Server>>>>,
}

impl Servers {
    /// Starts nothing yet.
    pub fn new(servers: impl IntoIterator<Item = McpServer>, options: Options) -> Self {
        let clients = Clients::new(Proxies::from_env(&options.env));
        let context = Arc::new(Context { options, clients, closing: CancellationToken::new() });
        Self { context, servers: Vec::new(), all: Arc::default() }.with(servers)
    }

    /// These servers and an agent's own, which replace any of the same name. Members that declare
    /// the same server share its process.
    #[must_use]
    pub fn with(&self, added: impl IntoIterator<Item = McpServer>) -> Self {
        let mut configs: Vec<McpServer> = added.into_iter().collect();
        configs.extend(self.servers.iter().map(|server| McpServer::clone(&server.config)));
        configs.sort_by(|a, b| a.name.cmp(&b.name));
        configs.dedup_by(|later, earlier| later.name == earlier.name);
        let prefixes = tool::prefixes(configs.iter().map(|config| config.name.as_str()));
        let mut all = self.all.lock();
        let share = |(config, prefix): (McpServer, String)| {
            let is_same = |server: &&Arc<Server>| {
                server.prefix == prefix
                    && server.config.name == config.name
                    && server.config.transport == config.transport
            };
            all.iter().find(is_same).cloned().unwrap_or_else(|| {
                let server = Arc::new(Server::new(config, prefix, self.context.clone()));
                all.push(server.clone());
                server
            })
        };
        let servers = configs.into_iter().zip(prefixes).map(share).collect();
        Self { context: self.context.clone(), servers, all: self.all.clone() }
    }

    /// The servers' names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.servers.iter().map(|server| server.config.name.as_str())
    }

    /// The name of the server that `mcp__SERVER`, `mcp__SERVER__*` or `mcp__SERVER__TOOL` means.
    pub fn server_of(&self, tool: &str) -> Option<&str> {
        self.owner(&format!("{tool}__")).map(|server| server.config.name.as_str())
    }

    /// Starts the named servers in the background, ahead of need.
    pub fn start(&self, names: &[impl AsRef<str>]) {
        self.named(names).for_each(|server| drop(server.start()));
    }

    /// The tools of the named servers, once each has started or failed to.
    pub async fn tools(&self, names: &[impl AsRef<str>]) -> Listing {
        let mut listing = Listing::default();
        let starts: Vec<_> = self.named(names).map(Server::tools).collect();
        for started in join_all(starts).await {
            match started {
                Ok(tools) => listing.tools.extend_from_slice(&tools),
                Err(failure) => listing.failures.push(failure),
            }
        }
        let unknown =
            names.iter().map(AsRef::as_ref).filter(|name| self.names().all(|known| known != *name));
        listing.failures.extend(unknown.map(|name| Failure {
            server: name.to_owned(),
            problem: "is not configured".to_owned(),
            stderr: String::new(),
            origin: None,
        }));
        listing
    }

    /// Calls a tool by its full name. Dropping the future cancels the call and leaves the server usable.
    pub async fn call(&self, tool: &str, input: Value) -> Result<Output, CallError> {
        let input = match input {
            Value::Object(input) => input,
            Value::Null => Map::new(),
            _ => return Err(CallError::NotAnObject),
        };
        self.owner(tool)
            .ok_or_else(|| CallError::UnknownTool(tool.to_owned()))?
            .call(tool, input)
            .await
    }

    /// Asks all of the team's servers to exit, ends those that do not, and starts none after that.
    pub async fn shutdown(&self) {
        self.context.closing.cancel();
        let all = self.all.lock().clone();
        for server in all {
            server.ended().await;
        }
    }

    fn named<'a>(&'a self, names: &[impl AsRef<str>]) -> impl Iterator<Item = &'a Server> {
        let is_named =
            |server: &&Server| names.iter().any(|name| name.as_ref() == server.config.name);
        self.servers.iter().map(Arc::as_ref).filter(is_named)
    }

    fn owner(&self, tool: &str) -> Option<&Server> {
        let owners = self.servers.iter().filter(|server| tool.starts_with(&server.prefix));
        owners.max_by_key(|server| server.prefix.len()).map(Arc::as_ref)
    }
}
