//! One conversation with one agent's process.

use std::future::pending;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, ErrorCode, Implementation, InitializeRequest,
    LoadSessionRequest, McpServer, McpServerStdio, NewSessionRequest, PermissionOption,
    PermissionOptionKind, PromptRequest, PromptResponse, RequestPermissionOutcome,
    RequestPermissionRequest, RequestPermissionResponse, SelectedPermissionOutcome,
    SessionConfigOption, SessionConfigOptionCategory as Category, SessionId, SessionModeState,
    SessionNotification, SessionUpdate, SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use agent_client_protocol::{self as acp, Agent, Lines};
use futures::future::BoxFuture;
use futures::{FutureExt, SinkExt, StreamExt, TryStreamExt};
use kumi_core::Money;
use kumi_shell::{Exit, Output, Piped, Process};
use parking_lot::Mutex;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use tokio_util::task::AbortOnDropHandle;

use crate::translate::{self, Calls};
use crate::{Error, Event, Permission, Spent};

/// The longest message that an agent may send. A picture in a tool's result takes a few MiB.
const MESSAGE_BYTES: usize = 32 << 20;
/// How much of an agent's standard error is kept, to explain its end.
const STDERR_BYTES: usize = 2000;
/// How many events may wait to be read.
const BACKLOG: usize = 256;
/// The longest that each step of opening a session may take.
const START_TIME: Duration = Duration::from_secs(120);
/// How long a process whose output has closed gets to exit.
const EXIT_TIME: Duration = Duration::from_secs(2);

type Answer<T> = Result<T, acp::Error>;

/// What a session starts from.
#[derive(Debug, Clone)]
pub struct Opening {
    /// The agent's working folder.
    pub cwd: PathBuf,
    /// The MCP server that it is given.
    pub tools: ToolServer,
    /// The id of a session to carry on, if the agent can.
    pub earlier: Option<String>,
    /// The mode to put it in, if it has that mode.
    pub mode: Option<&'static str>,
    /// Whether it gives a call's shell command as the title.
    pub titles_commands: bool,
    /// How long it may send nothing while an answer is due.
    pub silence: Duration,
}

/// An MCP server that the agent starts itself.
#[derive(Debug, Clone)]
pub struct ToolServer {
    /// Its name.
    pub name: String,
    /// Its program.
    pub program: PathBuf,
    /// That program's arguments.
    pub args: Vec<String>,
}

/// An agent's process with one open session. Dropping it ends the process and all that it started.
pub struct Session {
    peer: Peer,
    id: SessionId,
    is_loaded: bool,
    turn: Option<Turn>,
}

struct Turn {
    events: mpsc::Receiver<Event>,
    answer: BoxFuture<'static, Answer<PromptResponse>>,
}

/// The process, and the connection to it.
struct Peer {
    process: Process,
    connection: ConnectionTo<Agent>,
    inbox: Arc<Mutex<Inbox>>,
    silence: Duration,
    stderr: Option<AbortOnDropHandle<Output>>,
    _traffic: AbortOnDropHandle<Answer<()>>,
}

/// Where the connection's handlers put what arrives.
#[derive(Default)]
struct Inbox {
    /// Updates outside a turn, such as the replay of a loaded session, go nowhere.
    turn: Option<mpsc::Sender<Event>>,
    calls: Calls,
    total_cost: Option<Money>,
}

impl Inbox {
    fn begin(&mut self, turn: mpsc::Sender<Event>) {
        (self.turn, self.total_cost) = (Some(turn), None);
        self.calls.forget();
    }
}

impl Session {
    /// Greets the agent that runs as `piped`, and loads or begins a session.
    pub async fn open(piped: Piped, opening: Opening) -> Result<Self, Error> {
        let Opening { cwd, tools, earlier, mode, titles_commands, silence } = opening;
        let mut peer = Peer::connect(piped, silence.min(START_TIME)).await?;
        peer.inbox.lock().calls.titles_commands = titles_commands;
        let agent = peer.connection.clone();
        let can_load = peer.greet().await?.load_session;

        let server = McpServerStdio::new(tools.name, tools.program).args(tools.args);
        let servers = vec![McpServer::Stdio(server)];
        let mut loaded = None;
        if let Some(id) = earlier.filter(|_| can_load).map(SessionId::new) {
            let request = LoadSessionRequest::new(id.clone(), &cwd).mcp_servers(servers.clone());
            loaded = match peer.wait(agent.send_request(request).block_task()).await {
                Ok(response) => Some((id, response.modes, response.config_options)),
                Err(Error::Failed(_)) => None,
                Err(error) => return Err(error),
            };
        }
        let is_loaded = loaded.is_some();
        let (id, modes, options) = match loaded {
            Some(loaded) => loaded,
            None => {
                let request = NewSessionRequest::new(cwd).mcp_servers(servers);
                let response = peer.wait(agent.send_request(request).block_task()).await?;
                (response.session_id, response.modes, response.config_options)
            }
        };
        if let Some(mode) = mode {
            peer.set_mode(&id, mode, modes, options.unwrap_or_default()).await?;
        }
        peer.silence = silence;
        Ok(Self { peer, id, is_loaded, turn: None })
    }

    /// The id by which another process of the agent can load this session.
    pub fn id(&self) -> &str {
        &self.id.0
    }

    /// Whether it carries on the earlier session.
    pub fn is_loaded(&self) -> bool {
        self.is_loaded
    }

    /// Begins a turn. The one before must have ended.
    pub fn prompt(&mut self, text: String) {
        let (sender, events) = mpsc::channel(BACKLOG);
        self.peer.inbox.lock().begin(sender);
        let request = PromptRequest::new(self.id.clone(), vec![text.into()]);
        let answer = self.peer.connection.send_request(request).block_task().boxed();
        self.turn = Some(Turn { events, answer });
    }

    /// The next event of the turn. Cancel-safe; the bound on silence starts afresh with each call.
    pub async fn next(&mut self) -> Result<Event, Error> {
        let Some(Turn { events, answer }) = &mut self.turn else { return pending().await };
        let inbox = self.peer.inbox.clone();
        let event = async {
            tokio::select! {
                biased;
                Some(event) = events.recv() => Ok(event),
                answer = answer => answer.map(|response| {
                    let (tokens, total_cost) = (translate::tokens(&response), inbox.lock().total_cost);
                    Event::Ended(translate::ending(&response), Spent { tokens, total_cost })
                }),
            }
        };
        let event = self.peer.wait(event).await;
        if matches!(event, Ok(Event::Ended(..)) | Err(Error::Failed(_) | Error::SignedOut)) {
            self.turn = None;
        }
        event
    }

    /// Asks the agent to end its turn, which [`Session::next`] reports as usual.
    pub fn cancel(&self) {
        // An agent that has gone has no turn to end.
        drop(self.peer.connection.send_notification(CancelNotification::new(self.id.clone())));
    }
}

impl Peer {
    async fn connect(piped: Piped, silence: Duration) -> Result<Self, Error> {
        let Piped { process, stdin, stdout, stderr } = piped;
        let stderr = AbortOnDropHandle::new(tokio::spawn(Output::collect(stderr, STDERR_BYTES)));
        let (inbox, (connected, connection)) = (Arc::default(), oneshot::channel());
        let traffic = carry(stdin, stdout, Arc::clone(&inbox), connected);
        let _traffic = AbortOnDropHandle::new(tokio::spawn(traffic));
        match connection.await {
            Ok(connection) => {
                Ok(Self { process, connection, inbox, silence, stderr: Some(stderr), _traffic })
            }
            Err(_) => Err(Error::Failed("the connection closed at once".to_owned())),
        }
    }

    async fn greet(&mut self) -> Result<AgentCapabilities, Error> {
        let kumi = Implementation::new("kumi", env!("CARGO_PKG_VERSION"));
        let request = InitializeRequest::new(ProtocolVersion::V1).client_info(kumi);
        let response = self.wait(self.connection.send_request(request).block_task()).await?;
        match response.protocol_version {
            ProtocolVersion::V1 => Ok(response.agent_capabilities),
            other => Err(Error::Failed(format!("it speaks ACP version {other}, and Kumi 1"))),
        }
    }

    /// Sets the mode in whichever of the protocol's two ways the agent offers.
    async fn set_mode(
        &mut self,
        session: &SessionId,
        mode: &'static str,
        modes: Option<SessionModeState>,
        options: Vec<SessionConfigOption>,
    ) -> Result<(), Error> {
        let is_mode = |it: &SessionConfigOption| it.category == Some(Category::Mode);
        if modes.is_some_and(|it| it.available_modes.iter().any(|it| &*it.id.0 == mode)) {
            let request = SetSessionModeRequest::new(session.clone(), mode);
            self.wait(self.connection.send_request(request).block_task()).await?;
        } else if let Some(option) = options.into_iter().find(is_mode) {
            let request = SetSessionConfigOptionRequest::new(session.clone(), option.id, mode);
            self.wait(self.connection.send_request(request).block_task()).await?;
        }
        Ok(())
    }

    /// Waits for something that the agent owes.
    async fn wait<T>(&mut self, due: impl Future<Output = Answer<T>>) -> Result<T, Error> {
        let answer = tokio::select! {
            biased;
            answer = timeout(self.silence, due) => Some(answer),
            _ = self.connection.terminated() => None,
            // What it started may hold its output open.
            _ = self.process.wait() => None,
        };
        match answer {
            Some(Ok(Ok(value))) => Ok(value),
            Some(Err(_)) => Err(Error::Silent(self.silence)),
            Some(Ok(Err(error))) if error.code == ErrorCode::AuthRequired => Err(Error::SignedOut),
            Some(Ok(Err(error))) if !self.is_cut_off(&error) => {
                Err(Error::Failed(describe(&error)))
            }
            Some(Ok(Err(_))) | None => Err(self.post_mortem().await),
        }
    }

    fn is_cut_off(&self, error: &acp::Error) -> bool {
        acp::is_incoming_transport_closed(error) || self.connection.termination().is_some()
    }

    async fn post_mortem(&mut self) -> Error {
        let Ok(Ok(Exit::Code(code))) = timeout(EXIT_TIME, self.process.wait()).await else {
            return Error::Ended { how: "broke off the protocol".to_owned(), said: String::new() };
        };
        let mut said = String::new();
        if let Some(stderr) = self.stderr.take()
            && let Ok(Ok(output)) = timeout(EXIT_TIME, stderr).await
        {
            said = output.to_string().trim().to_owned();
        }
        Error::Ended { how: format!("exited with status {code}"), said }
    }
}

fn describe(error: &acp::Error) -> String {
    let data = error.data.as_ref().map(|data| format!(" ({data})")).unwrap_or_default();
    kumi_core::clip(&format!("{}{data}", error.message), STDERR_BYTES)
}

/// Carries the messages in both directions, until the agent's output ends.
async fn carry(
    stdin: ChildStdin,
    stdout: ChildStdout,
    inbox: Arc<Mutex<Inbox>>,
    connected: oneshot::Sender<ConnectionTo<Agent>>,
) -> Answer<()> {
    let outgoing = FramedWrite::new(stdin, LinesCodec::new());
    let outgoing = SinkExt::<String>::sink_map_err(outgoing, io::Error::other);
    let incoming = FramedRead::new(stdout, LinesCodec::new_with_max_length(MESSAGE_BYTES))
        .map_err(io::Error::other)
        // Agents and their launchers also print banners and logs there.
        .filter(|line| std::future::ready(line.as_ref().map_or(true, |it| it.starts_with('{'))));
    let for_requests = Arc::clone(&inbox);
    acp::Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                take_update(&inbox, notification.update).await;
                Ok(())
            },
            acp::on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest,
                        responder,
                        agent: ConnectionTo<Agent>| {
                let (sender, answer) = oneshot::channel();
                let call = for_requests.lock().calls.merge(request.tool_call);
                pass_on(&for_requests, Event::Asks(call, Permission(sender))).await;
                agent.spawn(async move {
                    let outcome = choose(&request.options, answer.await.ok());
                    responder.respond(RequestPermissionResponse::new(outcome))
                })
            },
            acp::on_receive_request!(),
        )
        .connect_with(Lines::new(outgoing, incoming), async |agent: ConnectionTo<Agent>| {
            drop(connected.send(agent.clone()));
            agent.incoming_closed().await;
            Ok(())
        })
        .await
}

async fn take_update(inbox: &Mutex<Inbox>, update: SessionUpdate) {
    if let SessionUpdate::UsageUpdate(usage) = &update
        && let Some(cost) = usage.cost.as_ref().filter(|cost| cost.currency == "USD")
    {
        inbox.lock().total_cost = Money::from_usd(cost.amount);
    }
    let event = inbox.lock().calls.event(update);
    if let Some(event) = event {
        pass_on(inbox, event).await;
    }
}

async fn pass_on(inbox: &Mutex<Inbox>, event: Event) {
    let turn = inbox.lock().turn.clone();
    if let Some(turn) = turn {
        drop(turn.send(event).await);
    }
}

/// Never "always": the agent would then stop asking, and might save that in the user's settings.
fn choose(options: &[PermissionOption], allowed: Option<bool>) -> RequestPermissionOutcome {
    let wanted = allowed.map(|allowed| match allowed {
        true => PermissionOptionKind::AllowOnce,
        false => PermissionOptionKind::RejectOnce,
    });
    match options.iter().find(|option| Some(option.kind) == wanted) {
        Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
            option.option_id.clone(),
        )),
        None => RequestPermissionOutcome::Cancelled,
    }
}
