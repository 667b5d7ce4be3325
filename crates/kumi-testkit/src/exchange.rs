//! Sends one response as its script cues it, faults included.

use std::io;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response as HttpResponse};
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::limits::PATIENCE;
use crate::request::{Cue, Ending};
use crate::switchboard::Switchboard;
use crate::wire::Event;
use crate::{Fault, Request, Response, Wire};

type Frames = BoxStream<'static, io::Result<Bytes>>;

/// A response in progress. The connection owns it, so an early drop means that the client hung up.
pub(crate) struct Exchange {
    board: Arc<Switchboard>,
    request: Request,
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.request.end(Ending::HungUp);
    }
}

impl Exchange {
    pub(crate) fn new(board: Arc<Switchboard>, request: Request) -> Self {
        Self { board, request }
    }

    pub(crate) async fn respond(self) -> HttpResponse {
        let (wire, streams) = (self.request.wire(), self.request.ask().stream);
        let cue = self
            .wait_for(|cue| matches!(cue, Cue::Reply(_)) || streams && matches!(cue, Cue::Begin))
            .await;
        if let Cue::Reply(Response { failure: Some(failure), headers, .. }) = &cue {
            self.request.end(Ending::Sent);
            return error_response(wire, failure, headers);
        }
        self.board.lock().cache.commit(self.request.quote(), self.request.arrived());
        self.request.bill_prompt();
        if !streams {
            let whole = wire.whole(&self.answer(&self.reply().await));
            self.request.end(Ending::Sent);
            return Json(whole).into_response();
        }
        let frames =
            frames([wire.opening(&self.request)], false).chain(stream::once(self.rest()).flatten());
        ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(frames)).into_response()
    }

    async fn wait_for(&self, wanted: impl Fn(&Cue) -> bool) -> Cue {
        let mut cues = self.request.cues();
        loop {
            if let Ok(Ok(cue)) = tokio::time::timeout(PATIENCE, cues.wait_for(&wanted)).await {
                return cue.clone();
            }
            if self.board.lock().is_queued(&self.request) {
                self.board.fail(format!("nobody took request {:?}", self.request));
            }
        }
    }

    async fn reply(&self) -> Response {
        let Cue::Reply(response) = self.wait_for(|cue| matches!(cue, Cue::Reply(_))).await else {
            unreachable!("only a reply was waited for")
        };
        if !response.delay.is_zero() {
            tokio::time::sleep(response.delay).await;
        }
        response
    }

    fn answer(&self, response: &Response) -> Answer<'_> {
        let answer = Answer::new(&self.request, response);
        self.request.bill_output(answer.usage.output);
        answer
    }

    /// Everything after the opening event.
    async fn rest(self) -> Frames {
        let (wire, response) = (self.request.wire(), self.reply().await);
        let mut events = match &response.failure {
            Some(failure) => vec![wire.error_event(failure)],
            None => wire.events(&self.answer(&response)),
        };
        if !matches!(response.fault, Some(Fault::Stall | Fault::Endless)) {
            self.request.end(Ending::Sent);
        }
        let Some(fault) = response.fault else { return frames(events, response.split) };

        let withheld =
            events.split_off(events.iter().rposition(|event| event.is_delta).unwrap_or(0));
        // Yielding lets the connection flush what came before, and keeps an endless stream from starving others.
        let after_a_flush = |frame| async {
            tokio::task::yield_now().await;
            frame
        };
        let tail = match fault {
            Fault::Error => frames([wire.error_event(&Failure::overloaded(wire))], response.split),
            Fault::Cut => {
                stream::once(after_a_flush(Err(io::ErrorKind::ConnectionAborted.into()))).boxed()
            }
            Fault::EndEarly => stream::empty().boxed(),
            Fault::Stall => stream::pending().boxed(),
            Fault::Endless => {
                let delta = Bytes::from(withheld[0].text.clone());
                stream::repeat(delta).map(Ok).then(after_a_flush).boxed()
            }
        };
        let owns_the_exchange = move |_: &_| _ = &self;
        frames(events, response.split).chain(tail).inspect(owns_the_exchange).boxed()
    }
}

fn frames(events: impl IntoIterator<Item = Event>, byte_by_byte: bool) -> Frames {
    let mut frames: Vec<Bytes> = events.into_iter().map(|event| event.text.into()).collect();
    if byte_by_byte {
        frames = frames
            .iter()
            .flat_map(|frame| (0..frame.len()).map(|at| frame.slice(at..=at)))
            .collect();
    }
    stream::iter(frames).map(Ok).boxed()
}

pub(crate) fn error_response(
    wire: Wire,
    failure: &Failure,
    headers: &[(&'static str, String)],
) -> HttpResponse {
    let status = StatusCode::from_u16(failure.status())
        .expect("statuses are checked when they are scripted");
    let mut response = (status, Json(failure.body(wire))).into_response();
    for (name, value) in headers {
        response
            .headers_mut()
            .insert(HeaderName::from_static(name), value.parse().expect("a valid header value"));
    }
    response
}
