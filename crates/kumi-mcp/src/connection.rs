//! One life of a server: its start, the handshake, and its end.

use std::error::Error;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use kumi_config::{McpServer, McpTransport};
use kumi_core::clip;
use kumi_shell::{Command, Exit, Output, Piped};
use kumi_web::{Clients, Url};
use rmcp::model::{
    ClientCapabilities, ErrorCode, Implementation, InitializeRequestParams, ProtocolVersion,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{Peer, RoleClient};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::{Failure, Options, Tool, tool};

/// How long a server has to exit by itself once its input is closed.
const GRACE: Duration = Duration::from_millis(500);
/// The most pages of a tool list, lest a server never stop.
const MAX_PAGES: usize = 100;
/// The most bytes of stderr, or of an error's text, in a message.
const MESSAGE_BYTES: usize = 2000;
/// A shorter setting is no key, and hiding it would garble messages.
const MIN_SECRET: usize = 8;

/// What a team's servers share.
pub(crate) struct Context {
    pub(crate) options: Options,
    pub(crate) clients: Clients,
    pub(crate) closing: CancellationToken,
}

/// How far a connection has got.
#[derive(Clone)]
pub(crate) enum Phase {
    Starting,
    Ready(Peer<RoleClient>, Arc<[Tool]>),
    /// With the tools that it had, if it ever started.
    Ended(Failure, Option<Arc<[Tool]>>),
}

/// One attempt to run a server.
pub(crate) struct Connection {
    pub(crate) config: Arc<McpServer>,
    pub(crate) prefix: String,
    pub(crate) context: Arc<Context>,
    pub(crate) phase: watch::Sender<Phase>,
}

/// Why a server is no longer there.
#[derive(Default)]
struct End {
    problem: String,
    stderr: String,
    /// It answered as a server does that has only the revisions without `initialize`.
    refused_greeting: bool,
}

impl From<String> for End {
    fn from(problem: String) -> Self {
        Self { problem, ..Self::default() }
    }
}

impl End {
    fn at_start(error: impl Display) -> Self {
        format!("did not start: {}", clip(&error.to_string(), MESSAGE_BYTES)).into()
    }

    fn in_greeting(error: ClientInitializeError) -> Self {
        let refusals = [ErrorCode::METHOD_NOT_FOUND, ErrorCode::UNSUPPORTED_PROTOCOL_VERSION];
        let refused_greeting = matches!(&error, ClientInitializeError::JsonRpcError(error) if refusals.contains(&error.code));
        Self { refused_greeting, ..Self::at_start(error) }
    }
}

impl Connection {
    /// Returns once the server has ended, and its process with it.
    pub(crate) async fn run(self) {
        // The older greeting goes first, since an older server may leave the newer one unanswered.
        let mut end = self.live(ClientLifecycleMode::Initialize).await;
        if end.refused_greeting {
            let preferred_versions = vec![ProtocolVersion::LATEST];
            end = self.live(ClientLifecycleMode::Discover { preferred_versions }).await;
        }
        let failure = Failure {
            server: self.config.name.clone(),
            problem: redact(&self.config, end.problem),
            stderr: redact(&self.config, end.stderr),
            origin: Some(self.config.origin.path.clone()),
        };
        self.phase.send_modify(|phase| {
            let tools = if let Phase::Ready(_, tools) = phase { Some(tools.clone()) } else { None };
            *phase = Phase::Ended(failure, tools);
        });
    }

    async fn live(&self, greeting: ClientLifecycleMode) -> End {
        match &self.config.transport {
            McpTransport::Stdio { command, args, env } => {
                let Options { cwd, env: inherited, .. } = &self.context.options;
                let mut variables = inherited.clone();
                variables.extend(env.iter().map(|(name, value)| (name.into(), value.into())));
                match Command::new(command, cwd, variables).args(args).spawn() {
                    Ok(piped) => self.over_stdio(piped, greeting).await,
                    Err(error) => format!("could not start: {error}").into(),
                }
            }
            McpTransport::Http { url, headers } => {
                let end = self.over_http(url, headers, greeting).await;
                end.unwrap_or_else(|error| format!("cannot be used: {error}").into())
            }
        }
    }

    async fn over_stdio(&self, piped: Piped, greeting: ClientLifecycleMode) -> End {
        let Piped { mut process, stdin, stdout, stderr } = piped;
        let stderr = tokio::spawn(Output::collect(stderr, MESSAGE_BYTES));
        let exited = |exit| match exit {
            Ok(Exit::Code(status)) => format!("exited with status {status}"),
            _ => "exited".to_owned(),
        };
        let end = tokio::select! {
            exit = process.wait() => exited(exit).into(),
            end = self.converse((stdout, stdin), greeting) => match timeout(GRACE, process.wait()).await {
                // A crash shows first as a closed pipe, which says less.
                Ok(Ok(exit)) if !exit.success() => End { problem: exited(Ok(exit)), ..end },
                _ => end,
            },
        };
        drop(process);
        let stderr = timeout(GRACE, stderr).await.ok().and_then(Result::ok).unwrap_or_default();
        End { stderr: stderr.to_string().trim().to_owned(), ..end }
    }

    async fn over_http(
        &self,
        url: &str,
        headers: impl IntoIterator<Item = (&String, &String)>,
        greeting: ClientLifecycleMode,
    ) -> Result<End, Box<dyn Error + Send + Sync>> {
        let client = self.context.clients.get(&Url::parse(url)?)?;
        let mut config = StreamableHttpClientTransportConfig::with_uri(url);
        for (name, value) in headers {
            config.custom_headers.insert(name.parse()?, value.parse()?);
        }
        let transport = StreamableHttpClientTransport::with_client(client, config);
        Ok(self.converse(transport, greeting).await)
    }

    /// Makes the server available for as long as the transport lasts.
    async fn converse<E, A>(
        &self,
        transport: impl IntoTransport<RoleClient, E, A>,
        greeting: ClientLifecycleMode,
    ) -> End
    where
        E: Error + Send + Sync + 'static,
    {
        let Context { options, closing, .. } = &*self.context;
        let handshake = async {
            let kumi = Implementation::new("kumi", env!("CARGO_PKG_VERSION"));
            let client = InitializeRequestParams::new(ClientCapabilities::default(), kumi)
                .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
            let service =
                client.serve_with_lifecycle(transport, greeting).await.map_err(End::in_greeting)?;
            if service.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) {
                return Ok((service, Vec::new()));
            }
            let tools = service.list_all_tools_with_max_pages(MAX_PAGES).await;
            Ok((service, tools.map_err(End::at_start)?.items))
        };
        let limit = options.start_timeout;
        let (service, tools) = match closing.run_until_cancelled(timeout(limit, handshake)).await {
            Some(Ok(Ok(started))) => started,
            Some(Ok(Err(end))) => return end,
            Some(Err(_)) => return format!("did not start within {limit:?}").into(),
            None => return SHUT_DOWN.to_owned().into(),
        };
        self.phase.send_replace(Phase::Ready(
            service.peer().clone(),
            tool::describe(&self.prefix, tools).into(),
        ));
        let stop = service.cancellation_token();
        let mut ended = std::pin::pin!(service.waiting());
        if closing.run_until_cancelled(&mut ended).await.is_some() {
            return "closed the connection".to_owned().into();
        }
        stop.cancel();
        // It has been asked to close; one that does not is ended regardless.
        let _ = timeout(GRACE, ended).await;
        SHUT_DOWN.to_owned().into()
    }
}

/// The problem of a server whose team is ending.
pub(crate) const SHUT_DOWN: &str = "was shut down";

/// Takes the server's own settings out of a message, because any of them may be a key.
pub(crate) fn redact(config: &McpServer, mut text: String) -> String {
    let secrets: Vec<&str> = match &config.transport {
        McpTransport::Stdio { env, .. } => env
            .iter()
            .filter(|(name, _)| !name.starts_with("CLAUDE_"))
            .map(|(_, value)| value.as_str())
            .collect(),
        McpTransport::Http { url, headers } => {
            let tokens = headers.values().flat_map(|value| value.split_whitespace());
            [url.as_str()]
                .into_iter()
                .chain(url.split_once('?').map(|(_, query)| query))
                .chain(tokens)
                .collect()
        }
    };
    for secret in secrets.into_iter().filter(|secret| secret.len() >= MIN_SECRET) {
        text = text.replace(secret, "[hidden]");
    }
    text
}
