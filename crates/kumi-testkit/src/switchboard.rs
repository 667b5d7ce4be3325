//! The state that the test's threads and the server's tasks share: who answers whom, and what has happened.

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::cache::Cache;
use crate::limits::{Limits, PATIENCE};
use crate::prompt::Ask;
use crate::request::{Arrival, Cue};
use crate::{Pending, Rejection, Request, Response};

/// How many of the latest requests a transcript shows.
const TRANSCRIPT_REQUESTS: usize = 200;

pub(crate) type Responder = Arc<dyn Fn(&Request) -> Response + Send + Sync>;

/// Who answers a member in place of the responder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Driver {
    Script,
    Test,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) limits: Limits,
    pub(crate) cache: Cache,
    pub(crate) requests: Vec<Request>,
    /// How many requests were accepted, forgotten ones included.
    accepted: usize,
    /// Whether `requests` is left empty.
    pub(crate) forgets: bool,
    pub(crate) rejections: Vec<Rejection>,
    /// How many rejections the test has asked about.
    pub(crate) rejections_seen: usize,
    pub(crate) drivers: HashMap<String, Driver>,
    pub(crate) responder: Option<Responder>,
    /// Why the test must fail.
    pub(crate) failure: Option<String>,
    pub(crate) closed: bool,
    /// Requests that nobody has taken yet, by sender.
    queues: HashMap<String, VecDeque<Request>>,
    /// Requests of members without a script, whose responses may not have begun.
    unscripted: Vec<Request>,
}

impl State {
    pub(crate) fn transcript(&self) -> String {
        let mut text = format!("{} requests so far:", self.requests.len());
        for request in &self.requests[self.requests.len().saturating_sub(TRANSCRIPT_REQUESTS)..] {
            let _ = write!(text, "\n  {request:?}");
        }
        for Rejection { status, message, .. } in &self.rejections {
            let _ = write!(text, "\n  rejected with {status}: {message}");
        }
        text
    }

    pub(crate) fn is_queued(&self, request: &Request) -> bool {
        self.queues
            .get(request.who())
            .is_some_and(|queue| queue.iter().any(|it| it.number() == request.number()))
    }

    /// Ends a member's script, and returns the requests that it left behind if there is a responder to take them.
    pub(crate) fn release(&mut self, who: &str) -> Option<(Responder, VecDeque<Request>)> {
        self.drivers.remove(who);
        Some((self.responder.clone()?, self.queues.remove(who)?))
    }
}

#[derive(Default)]
pub(crate) struct Switchboard {
    state: Mutex<State>,
    changed: Condvar,
}

impl Switchboard {
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Records and routes a request. If it is the responder's, the caller must run that.
    pub(crate) fn admit(&self, arrival: Arrival, ask: Ask) -> (Request, Option<Responder>) {
        let mut state = self.lock();
        let quote = state.cache.quote(arrival.wire, &ask, arrival.at);
        let request = Request::new(state.accepted, arrival, ask, quote);
        state.accepted += 1;
        if !state.forgets {
            state.requests.push(request.clone());
        }
        self.changed.notify_all();
        if let Some(failure) = &state.failure {
            abort(&request, failure);
            return (request, None);
        }
        let driver = state.drivers.get(request.who()).copied();
        if driver.is_none() && state.responder.is_some() {
            return (request, state.responder.clone());
        }
        if driver != Some(Driver::Script) {
            state.unscripted.push(request.clone());
        }
        state.queues.entry(request.who().to_owned()).or_default().push_back(request.clone());
        (request, None)
    }

    /// Waits for a member's next request.
    #[track_caller]
    pub(crate) fn take(&self, who: &str, driver: Driver) -> Pending {
        let deadline = Instant::now() + PATIENCE;
        let mut state = self.lock();
        loop {
            if let Some(failure) = &state.failure {
                panic!("gave up waiting for {who:?}: {failure}");
            }
            if let Some(request) = state.queues.get_mut(who).and_then(VecDeque::pop_front) {
                return Pending(request);
            }
            if driver == Driver::Test {
                // The client may be holding this member back until another's response begins.
                state.unscripted.drain(..).for_each(|request| request.cue(Cue::Begin));
            }
            let over = state.closed || self.changed.wait_until(&mut state, deadline).timed_out();
            assert!(!over, "expected another request from {who:?}; {}", state.transcript());
        }
    }

    /// Fails the test, and refuses every open and later request so that the client ends soon.
    pub(crate) fn fail(&self, reason: String) {
        let mut state = self.lock();
        state.requests.iter().for_each(|request| abort(request, &reason));
        state.failure.get_or_insert(reason);
        self.changed.notify_all();
    }

    pub(crate) fn close(&self) {
        self.lock().closed = true;
        self.changed.notify_all();
    }

    /// Runs the test's own code, and fails the test if it panics.
    pub(crate) fn supervise(&self, what: &str, code: impl FnOnce()) {
        if let Err(panic) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(code)) {
            let message = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            self.fail(format!("{what} panicked: {}", message.unwrap_or_default()));
        }
    }

    pub(crate) fn run_responder(&self, responder: &Responder, request: &Request) {
        self.supervise("the responder", || request.cue(Cue::Reply(responder(request))));
    }
}

fn abort(request: &Request, reason: &str) {
    request.cue(Cue::Reply(Response::error(400, format!("the test has failed: {reason}"))));
}
