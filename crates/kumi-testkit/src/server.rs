//! The server as a test drives it.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use tokio::net::TcpSocket;
use tokio::runtime::{Builder, Runtime};

use crate::switchboard::{Driver, Switchboard};
use crate::{API_KEY, Pending, Rejection, Request, Response, Usage, Wire, http};

/// Room for every member of the largest benchmark to connect at once.
const BACKLOG: u32 = 4096;

/// A scripted model server on a loopback port, with threads of its own.
///
/// Dropping it fails the test if a script panicked or still expects a request, or if a request was rejected after the
/// last call to [`rejections`](Self::rejections).
pub struct Server {
    address: SocketAddr,
    board: Arc<Switchboard>,
    scripts: Mutex<Vec<JoinHandle<()>>>,
    runtime: Option<Runtime>,
}

impl Server {
    /// Starts a server on a free port.
    pub fn start() -> Self {
        Self::bind().expect("the scripted model server should start")
    }

    fn bind() -> io::Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = {
            let _context = runtime.enter();
            let socket = TcpSocket::new_v4()?;
            socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
            socket.listen(BACKLOG)?
        };
        let (address, board) = (listener.local_addr()?, Arc::<Switchboard>::default());
        runtime.spawn(http::serve(listener, board.clone()));
        Ok(Self { address, board, scripts: Mutex::default(), runtime: Some(runtime) })
    }

    /// The server's root, such as `http://127.0.0.1:4000`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The environment variables that point Kumi at this server, speaking `wire`.
    pub fn env(&self, wire: Wire) -> Vec<(&'static str, String)> {
        let versioned = format!("{}/v1", self.url());
        match wire {
            Wire::Messages => {
                vec![("ANTHROPIC_API_KEY", API_KEY.into()), ("ANTHROPIC_BASE_URL", self.url())]
            }
            Wire::Responses => {
                vec![("OPENAI_API_KEY", API_KEY.into()), ("OPENAI_BASE_URL", versioned)]
            }
            Wire::Chat => vec![("KUMI_LOCAL_URL", versioned)],
        }
    }

    /// Rejects prompts of more than this many tokens, in place of the model's own limit.
    pub fn set_context_limit(&self, tokens: u64) {
        self.board.lock().limits.context = Some(tokens);
    }

    /// Rejects a `max_tokens` above this, in place of the model's own limit.
    pub fn set_output_limit(&self, tokens: u64) {
        self.board.lock().limits.output = Some(tokens);
    }

    /// Keeps no record of later requests, for a run whose requests would not all fit in memory.
    pub fn forget_requests(&self) {
        self.board.lock().forgets = true;
    }

    /// Plays one member's model on a thread of its own. Once the script returns, that member is like any other.
    #[track_caller]
    pub fn script(&self, who: &str, script: impl FnOnce(Model) + Send + 'static) {
        let earlier = self.board.lock().drivers.insert(who.to_owned(), Driver::Script);
        assert!(earlier != Some(Driver::Script), "{who:?} already has a script");
        let (board, who) = (self.board.clone(), who.to_owned());
        let thread = thread::Builder::new().name(format!("script of {who}")).spawn(move || {
            let model = Model { board: board.clone(), who: who.clone() };
            board.supervise(&format!("the script of {who:?}"), || script(model));
            let left_behind = board.lock().release(&who);
            if let Some((responder, requests)) = left_behind {
                requests.iter().for_each(|request| board.run_responder(&responder, request));
            }
        });
        self.scripts.lock().push(thread.expect("a thread for the script should start"));
    }

    /// A script that gives these replies in turn, whatever it is asked.
    #[track_caller]
    pub fn replies(&self, who: &str, replies: impl IntoIterator<Item = impl Into<Response>>) {
        let replies: Vec<Response> = replies.into_iter().map(Into::into).collect();
        self.script(who, |model| {
            replies.into_iter().for_each(|reply| drop(model.request().reply(reply)))
        });
    }

    /// Answers, from now on, every member that is neither scripted nor [reserved](Self::reserve). The responder may
    /// block, and runs for several requests at once.
    pub fn respond<R: Into<Response>>(
        &self,
        responder: impl Fn(&Request) -> R + Send + Sync + 'static,
    ) {
        self.board.lock().responder = Some(Arc::new(move |request| responder(request).into()));
    }

    /// Keeps a member's requests from the responder, for [`next`](Self::next) to take.
    pub fn reserve(&self, who: &str) {
        self.board.lock().drivers.entry(who.to_owned()).or_insert(Driver::Test);
    }

    /// Waits for a member's next request, and panics with a transcript if none comes within a minute.
    ///
    /// While it waits, the open requests of members without a script [begin](Pending::begin), so that the order in
    /// which a test takes requests cannot deadlock a client that fans out after the first event.
    #[track_caller]
    pub fn next(&self, who: &str) -> Pending {
        self.reserve(who);
        self.board.take(who, Driver::Test)
    }

    /// Every accepted request, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.board.lock().requests.clone()
    }

    /// One member's accepted requests, in order of arrival.
    pub fn requests_from(&self, who: &str) -> Vec<Request> {
        self.board.lock().requests.iter().filter(|request| request.who() == who).cloned().collect()
    }

    /// Every rejection so far. Asking tells the server that the test expects these.
    pub fn rejections(&self) -> Vec<Rejection> {
        let mut state = self.board.lock();
        state.rejections_seen = state.rejections.len();
        state.rejections.clone()
    }

    /// All that has been billed.
    pub fn usage(&self) -> Usage {
        self.board.lock().requests.iter().map(Request::usage).sum()
    }

    /// A line for each request and rejection, for failure messages.
    pub fn transcript(&self) -> String {
        self.board.lock().transcript()
    }
}

impl Drop for Server {
    #[expect(clippy::print_stderr, reason = "a failing test shows what its model was asked")]
    fn drop(&mut self) {
        self.board.close();
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
        if thread::panicking() {
            // Scripts are not joined: one may be waiting for a signal that the test will now never give.
            return eprintln!("{}", self.transcript());
        }
        for script in self.scripts.get_mut().drain(..) {
            script.join().expect("a script's panic is caught on its thread");
        }
        let state = self.board.lock();
        if let Some(failure) = &state.failure {
            panic!("{failure}\n{}", state.transcript());
        }
        assert!(
            state.rejections_seen == state.rejections.len(),
            "a request was rejected; {}",
            state.transcript()
        );
    }
}

/// One member's model, as its script sees it.
pub struct Model {
    board: Arc<Switchboard>,
    who: String,
}

impl Model {
    /// Waits for the member's next request. If the script then waits for another member, it should first
    /// [`begin`](Pending::begin) the response.
    #[track_caller]
    pub fn request(&self) -> Pending {
        self.board.take(&self.who, Driver::Script)
    }
}
