//! One configured server, which is started on first need and again after a crash.

use std::sync::Arc;

use kumi_config::McpServer;
use kumi_core::clip;
use parking_lot::Mutex;
use rmcp::ServiceError;
use rmcp::model::CallToolRequestParams;
use serde_json::{Map, Value};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::connection::{Connection, Context, Phase, SHUT_DOWN, redact};
use crate::{CallError, Failure, Output, Tool};

/// How often a server is started again in one run.
const MAX_RESTARTS: usize = 3;

pub(crate) struct Server {
    pub(crate) config: Arc<McpServer>,
    /// `mcp__SERVER__`.
    pub(crate) prefix: String,
    context: Arc<Context>,
    /// Every attempt so far. The first one's tools are the server's for the whole run.
    attempts: Mutex<Vec<Attempt>>,
}

struct Attempt {
    phase: watch::Receiver<Phase>,
    _task: AbortOnDropHandle<()>,
}

impl Server {
    pub(crate) fn new(config: McpServer, prefix: String, context: Arc<Context>) -> Self {
        Self { config: Arc::new(config), prefix, context, attempts: Mutex::default() }
    }

    /// Starts it unless that has been tried, and returns the first attempt.
    pub(crate) fn start(&self) -> Option<watch::Receiver<Phase>> {
        let mut attempts = self.attempts.lock();
        if attempts.is_empty() {
            attempts.extend(self.attempt());
        }
        attempts.first().map(|attempt| attempt.phase.clone())
    }

    pub(crate) async fn tools(&self) -> Result<Arc<[Tool]>, Failure> {
        match self.reach(self.start(), |phase| !matches!(phase, Phase::Starting)).await {
            Phase::Ready(_, tools) | Phase::Ended(_, Some(tools)) => Ok(tools),
            other => Err(self.failure(other)),
        }
    }

    pub(crate) async fn call(
        &self,
        name: &str,
        input: Map<String, Value>,
    ) -> Result<Output, CallError> {
        let tools = self.tools().await.map_err(CallError::Unavailable)?;
        let tool = tools
            .iter()
            .find(|tool| tool.name == name)
            .ok_or_else(|| CallError::UnknownTool(name.to_owned()))?;
        let attempt = self.live_attempt().await;
        let peer =
            match self.reach(attempt.clone(), |phase| !matches!(phase, Phase::Starting)).await {
                Phase::Ready(peer, _) => peer,
                other => return Err(CallError::Unavailable(self.failure(other))),
            };
        let options = &self.context.options;
        let limit = self.config.timeout.unwrap_or(options.call_timeout);
        // When the request is dropped, rmcp tells the server that it was cancelled.
        let request =
            peer.call_tool(CallToolRequestParams::new(tool.own_name.clone()).with_arguments(input));
        match timeout(limit, request).await.map_err(|_| CallError::TimedOut(limit))? {
            Ok(result) => Ok(Output::new(result, options.max_text_bytes)),
            Err(error)
                if matches!(error, ServiceError::TransportClosed) || peer.is_transport_closed() =>
            {
                let ended = timeout(limit, self.reach(attempt, has_ended)).await;
                let ended = ended.map_err(|_| CallError::Failed(error.to_string()))?;
                Err(CallError::Interrupted(self.failure(ended)))
            }
            Err(error) => Err(CallError::Failed(clip(
                &redact(&self.config, error.to_string()),
                options.max_text_bytes,
            ))),
        }
    }

    /// Waits until no process of this server is left.
    pub(crate) async fn ended(&self) {
        self.reach(self.latest(), has_ended).await;
    }

    /// The latest attempt, after making a new one if that has ended and restarts are left.
    async fn live_attempt(&self) -> Option<watch::Receiver<Phase>> {
        let is_not_dying =
            |phase: &Phase| !matches!(phase, Phase::Ready(peer, _) if peer.is_transport_closed());
        self.reach(self.latest(), is_not_dying).await;
        let mut attempts = self.attempts.lock();
        if attempts.len() <= MAX_RESTARTS
            && attempts.last().is_some_and(|last| has_ended(&last.phase.borrow()))
        {
            attempts.extend(self.attempt());
        }
        attempts.last().map(|attempt| attempt.phase.clone())
    }

    fn latest(&self) -> Option<watch::Receiver<Phase>> {
        self.attempts.lock().last().map(|attempt| attempt.phase.clone())
    }

    /// The start runs as a task of its own, so it does not depend on the member that first needed it.
    fn attempt(&self) -> Option<Attempt> {
        if self.context.closing.is_cancelled() {
            return None;
        }
        let (sender, phase) = watch::channel(Phase::Starting);
        let connection = Connection {
            config: self.config.clone(),
            prefix: self.prefix.clone(),
            context: self.context.clone(),
            phase: sender,
        };
        Some(Attempt { phase, _task: AbortOnDropHandle::new(tokio::spawn(connection.run())) })
    }

    async fn reach(
        &self,
        attempt: Option<watch::Receiver<Phase>>,
        wanted: impl Fn(&Phase) -> bool,
    ) -> Phase {
        if let Some(mut attempt) = attempt
            && let Ok(phase) = attempt.wait_for(wanted).await
        {
            return phase.clone();
        }
        Phase::Ended(self.shut_down(), None)
    }

    fn failure(&self, phase: Phase) -> Failure {
        if let Phase::Ended(failure, _) = phase { failure } else { self.shut_down() }
    }

    fn shut_down(&self) -> Failure {
        Failure {
            server: self.config.name.clone(),
            problem: SHUT_DOWN.to_owned(),
            stderr: String::new(),
            origin: None,
        }
    }
}

fn has_ended(phase: &Phase) -> bool {
    matches!(phase, Phase::Ended(..))
}
