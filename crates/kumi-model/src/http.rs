//! One attempt at a request, over HTTP and server-sent events.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, future};
use kumi_web::{Clients, root_cause};
use reqwest::Response;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout};

use crate::bill::Bill;
use crate::connection::Connection;
use crate::discovery::{self, Discovery};
use crate::fault::{Faults, error_in, header};
use crate::wire::{self, Flow, Outgoing};
use crate::{Error, ErrorKind, ModelInfo, Progress, Provider, Reply, Request};

/// The most that is read of a response that is not a stream.
const LARGEST_BODY: usize = 1 << 20;
/// A stream may have this many bytes, plus some for each token allowed. An event takes about 250.
const STREAM_BYTES: u64 = 8 << 20;
const STREAM_BYTES_PER_TOKEN: u64 = 512;
/// A stream may last this many idle timeouts (an hour by default), so that pings cannot keep it open for ever.
const STREAM_IDLE_TIMEOUTS: u32 = 12;
/// How long the end of a finished stream is awaited, so that its connection can be used again.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// A server that speaks one of the wire formats.
pub(crate) struct HttpProvider {
    connection: Connection,
    pool: Arc<Clients>,
    discovery: Discovery,
}

/// Why a stream's bytes stopped.
#[derive(Debug, thiserror::Error)]
enum Break {
    #[error("nothing came for {0:?}")]
    Stalled(Duration),
    #[error("the stream went on far past any possible reply")]
    Endless,
    #[error("{}", root_cause(.0))]
    Cut(reqwest::Error),
}

impl HttpProvider {
    pub(crate) fn new(connection: Connection, pool: Arc<Clients>) -> Self {
        Self { connection, pool, discovery: Discovery::default() }
    }

    fn client(&self) -> Result<reqwest::Client, Error> {
        self.pool.get(&self.connection.base).map_err(|error| {
            Error::new(ErrorKind::Config, format!("no connection can be set up: {error}"))
                .with_hint("check HTTPS_PROXY, and the system's CA certificates or SSL_CERT_FILE")
        })
    }

    async fn served(&self, model: &ModelInfo) -> discovery::Served {
        match self.client() {
            Ok(client) => self.discovery.served(&client, &self.connection, &model.id).await,
            Err(_) => discovery::Served::default(),
        }
    }

    /// The request's body, after asking the server whatever it depends on.
    async fn body(&self, model: &ModelInfo, request: &Request<'_>) -> Vec<u8> {
        let unsure_of_images = model.images.is_none() && wire::has_images(request.messages);
        let served = if unsure_of_images || model.id == discovery::ANY_MODEL {
            self.served(model).await
        } else {
            discovery::Served::default()
        };
        let outgoing = Outgoing {
            model,
            id: served.id.as_deref().unwrap_or(&model.id),
            request,
            images: model.images.or(served.images).unwrap_or(true),
            to_openai: ["openai.com", "openai.azure.com"]
                .iter()
                .any(|it| self.connection.is_under(it)),
        };
        wire::encode(self.connection.format, &outgoing)
    }

    /// Sends `body`, and returns the response if it is a stream.
    async fn open(&self, body: Vec<u8>, faults: &Faults<'_>) -> Result<Response, Error> {
        let Connection { format, headers, idle_timeout, .. } = &self.connection;
        let sending = (self.client()?.post(self.connection.url(wire::path(*format))))
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "text/event-stream")
            .headers(headers.clone())
            .body(body)
            .send();
        let response = timeout(*idle_timeout, sending)
            .await
            .map_err(|_| {
                faults.error(ErrorKind::Interrupted, &Break::Stalled(*idle_timeout).to_string())
            })?
            .map_err(|error| faults.of_transport(error))?;

        let media_type = header(response.headers(), CONTENT_TYPE.as_str()).unwrap_or_default();
        if response.status().is_success()
            && !media_type.contains("json")
            && !media_type.contains("html")
        {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = timeout(*idle_timeout, read_body(response)).await.unwrap_or_default();
        Err(faults.of_response(status, &headers, &body))
    }

    /// The response's events, which end in an error if the stream stalls or passes its bounds.
    fn events(
        &self,
        response: Response,
        max_tokens: u32,
    ) -> impl futures::Stream<Item = Result<String, sse_stream::Error>> + Unpin + use<> {
        let idle = self.connection.idle_timeout;
        let deadline = Instant::now() + idle * STREAM_IDLE_TIMEOUTS;
        let allowance = STREAM_BYTES + STREAM_BYTES_PER_TOKEN * u64::from(max_tokens);
        let bytes = futures::stream::try_unfold(
            (response, allowance),
            move |(mut response, left)| async move {
                let chunk =
                    timeout(idle, response.chunk()).await.map_err(|_| Break::Stalled(idle))?;
                let Some(chunk) = chunk.map_err(|error| Break::Cut(error.without_url()))? else {
                    return Ok::<_, Break>(None);
                };
                let left =
                    left.checked_sub(chunk.len() as u64).filter(|_| Instant::now() < deadline);
                Ok(Some((chunk, (response, left.ok_or(Break::Endless)?))))
            },
        );
        Box::pin(SseByteStream::new(bytes).try_filter_map(|event| future::ok(event.data)))
    }
}

#[async_trait]
impl Provider for HttpProvider {
    async fn send(
        &self,
        model: &ModelInfo,
        request: &Request<'_>,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Reply, Error> {
        let format = self.connection.format;
        let faults = Faults { connection: &self.connection, model: &model.id };
        let response = self.open(self.body(model, request).await, &faults).await?;
        let mut events = self.events(response, request.max_tokens);
        let mut assembler = wire::assembler(format);
        let mut bill = Bill::new(request, progress);
        let mut flow = Flow::More;

        while let Some(data) = events.try_next().await.map_err(|error| broken(&error, &faults))? {
            flow = match data.trim() {
                "" => continue,
                "[DONE]" => assembler.done(),
                data => {
                    let event = serde_json::from_str(data).map_err(|error| {
                        faults.error(ErrorKind::Server, &format!("bad event: {error}"))
                    })?;
                    if let Some(error) = error_in(&event) {
                        return Err(faults.of_event(error));
                    }
                    bill.start();
                    let flow = assembler.push(event, &mut |delta| bill.pass_on(delta));
                    bill.reported(assembler.usage());
                    flow.map_err(|reason| faults.error(ErrorKind::Server, reason))?
                }
            };
            if flow == Flow::Finished {
                let rest = events.try_for_each(|_| future::ok(()));
                tokio::spawn(timeout(DRAIN_TIMEOUT, rest));
                break;
            }
        }
        if flow == Flow::More {
            return Err(faults.error(ErrorKind::Interrupted, "the stream ended early"));
        }
        let draft = assembler.finish();
        let usage = bill.settle(&draft.blocks);
        Ok(draft.into_reply(format, model, usage, request.max_tokens))
    }

    async fn context_window(&self, model: &ModelInfo) -> Option<u64> {
        self.served(model).await.context_window.or(discovery::assumed_window(&self.connection))
    }
}

fn broken(error: &sse_stream::Error, faults: &Faults<'_>) -> Error {
    let endless = matches!(error, sse_stream::Error::Body(cause) if matches!(cause.downcast_ref(), Some(Break::Endless)));
    faults.error(
        if endless { ErrorKind::Protocol } else { ErrorKind::Interrupted },
        &root_cause(error),
    )
}

/// As much of a body as arrives, within a bound.
pub(crate) async fn read_body(response: Response) -> Vec<u8> {
    let mut chunks = response.bytes_stream();
    let mut body = Vec::new();
    while let (true, Some(Ok(chunk))) = (body.len() < LARGEST_BODY, chunks.next().await) {
        body.extend_from_slice(&chunk);
    }
    body
}
