//! One member's shell: runs each of its commands under a confinement.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::bubblewrap::Bubblewrap;
use crate::changes::{Changes, Overlay};
use crate::command::{Command, Piped};
use crate::confinement::{Access, Confinement};
use crate::env::{self, Env};
use crate::error::Error;
use crate::job::Job;
use crate::network::Network;
use crate::output::Output;
use crate::plan::{Plan, real_folder};
use crate::process::Launch;
use crate::running::{Finished, Limits, Running, unheard_report};
use crate::sandbox::{Backend, Level, Sandbox};
use crate::scratch::Scratch;
use crate::tmp::Tmp;
use crate::tripwire::Tripwire;
use crate::{caches, inherited, seatbelt, sockets};

/// A path that vanishes between planning and mounting fails the set-up. Nothing has run then, so it is planned again.
const SETUP_ATTEMPTS: u32 = 3;

/// One member's commands, which share a `/tmp` and a loopback network. Cheap to clone.
#[derive(Clone)]
pub struct Shell(Arc<Shared>);

struct Shared {
    sandbox: Sandbox,
    env: Env,
    caches: OnceLock<Vec<PathBuf>>,
    tmp: OnceCell<Tmp>,
    network: OnceCell<Network>,
    /// The output of the foreground command that started last, for as long as that runs.
    printed: Mutex<Weak<Mutex<Output>>>,
}

/// What a member's command did.
#[derive(Debug)]
pub struct Outcome {
    /// How it ended, and its output.
    pub finished: Finished,
    /// For [`Access::Transaction`], also after a failure or a timeout.
    pub changes: Option<Changes>,
    /// For [`Access::Discard`]: it wrote to the tree, and that was thrown away.
    pub discarded: bool,
    /// Read-only paths that it created or replaced, as absolute paths. They are not in `changes` or left in place.
    pub refused: Vec<PathBuf>,
}

/// A command as it was asked for, with an access that this machine can give.
struct Request {
    script: String,
    cwd: PathBuf,
    confinement: Confinement,
}

/// What has to be looked at once a command has ended.
#[derive(Default)]
struct Traces {
    overlay: Option<Overlay>,
    protected: Vec<PathBuf>,
    tripwire: Tripwire,
}

impl Shell {
    pub(crate) fn new(sandbox: Sandbox, env: Env) -> Self {
        Self(Arc::new(Shared {
            sandbox,
            env,
            caches: OnceLock::new(),
            tmp: OnceCell::new(),
            network: OnceCell::new(),
            printed: Default::default(),
        }))
    }

    /// Runs `script` in the absolute folder `cwd`. Dropping the future ends it and discards its overlay.
    pub async fn run(
        &self,
        script: &str,
        cwd: &Path,
        confinement: &Confinement,
        limits: Limits,
    ) -> Result<Outcome, Error> {
        let access = match (confinement.access, self.0.sandbox.level()) {
            (Access::Transaction, Level::Unconfined | Level::Confined) => {
                return Err(Error::NoOverlay);
            }
            (Access::Discard, Level::Unconfined | Level::Confined) => Access::ReadOnly,
            (access, _) => access,
        };
        let (mut traces, running) =
            self.launch(self.request(script, cwd, confinement, access)?, limits).await?;
        *self.0.printed.lock() = Arc::downgrade(&running.output());
        let finished = running.finish_within(&[], limits.timeout).await;
        let mut outcome =
            Outcome { finished, changes: None, discarded: false, refused: traces.tripwire.check() };
        match traces.overlay {
            Some(overlay) if access == Access::Transaction => {
                let listed = blocking(move || overlay.into_changes(&traces.protected)).await;
                let (changes, refused) = listed.map_err(Error::io("list the command's changes"))?;
                outcome.changes = Some(changes);
                outcome.refused.extend(refused);
            }
            overlay => outcome.discarded = overlay.is_some_and(|overlay| overlay.is_written()),
        }
        Ok(outcome)
    }

    /// What the command that [`Shell::run`] started last has printed, if it is still running.
    pub fn printed(&self) -> Option<Output> {
        Some(self.0.printed.lock().upgrade()?.lock().clone())
    }

    /// Starts a background job that keeps `limit` bytes of its output. Overlay accesses count as `ReadOnly`.
    pub async fn start(
        &self,
        script: &str,
        cwd: &Path,
        confinement: &Confinement,
        limit: usize,
    ) -> Result<Job, Error> {
        let access = confinement.access.live();
        let limits = Limits { timeout: Duration::MAX, stdout: limit, stderr: None };
        let (traces, running) =
            self.launch(self.request(script, cwd, confinement, access)?, limits).await?;
        Ok(Job::follow(running, (traces, self.clone())))
    }

    /// Starts a long-lived process with all three streams piped. Overlay accesses count as `ReadOnly`.
    ///
    /// If the sandbox cannot be set up, the process exits at once and says why on its stderr.
    pub async fn spawn(
        &self,
        script: &str,
        cwd: &Path,
        confinement: &Confinement,
    ) -> Result<Piped, Error> {
        let request = self.request(script, cwd, confinement, confinement.access.live())?;
        let command = Command::shell(script, &request.cwd, &self.0.env);
        let (traces, mut launch) = self.confine(&command, &request).await?;
        if matches!(*self.0.sandbox.backend, Backend::Bubblewrap(..)) {
            launch.fds.push(unheard_report().map_err(Error::io("start the sandbox"))?);
        }
        let mut piped = Piped::start(launch)?;
        piped.process.keep(Box::new((traces, self.clone())));
        Ok(piped)
    }

    fn request(
        &self,
        script: &str,
        cwd: &Path,
        confinement: &Confinement,
        access: Access,
    ) -> Result<Arc<Request>, Error> {
        let mut confinement = Confinement { access, ..confinement.clone() };
        confinement.hidden.push(self.0.sandbox.state.clone());
        Ok(Arc::new(Request { script: script.to_owned(), cwd: real_folder(cwd)?, confinement }))
    }

    async fn launch(
        &self,
        request: Arc<Request>,
        limits: Limits,
    ) -> Result<(Traces, Running), Error> {
        let command = Command::shell(&request.script, &request.cwd, &self.0.env);
        let mut attempts = 1..=SETUP_ATTEMPTS;
        loop {
            let (traces, launch) = self.confine(&command, &request).await?;
            let running = match *self.0.sandbox.backend {
                Backend::Bubblewrap(..) => Running::start_reporting(launch, limits).await,
                Backend::None | Backend::Seatbelt => Running::start(launch, Stdio::null(), limits),
            };
            match running {
                Err(Error::Sandbox(_)) if attempts.next() != Some(SETUP_ATTEMPTS) => {}
                running => return Ok((traces, running?)),
            }
        }
    }

    /// `command`, inside this machine's sandbox.
    async fn confine<'a>(
        &self,
        command: &'a Command,
        request: &Arc<Request>,
    ) -> Result<(Traces, Launch<'a>), Error> {
        let mut launch = command.launch()?;
        let traces = match &*self.0.sandbox.backend {
            Backend::None => Traces::default(),
            Backend::Seatbelt => {
                let mut plan = self.0.grant(request)?;
                plan.restrict(&request.confinement);
                launch.line.splice(..0, seatbelt::line(&plan));
                Traces { tripwire: Tripwire::set(&plan), ..Traces::default() }
            }
            Backend::Bubblewrap(bubblewrap, host) => {
                self.wrap(bubblewrap, host, &mut launch, request).await?
            }
        };
        Ok((traces, launch))
    }

    async fn wrap(
        &self,
        bubblewrap: &Bubblewrap,
        host: &Arc<Scratch>,
        launch: &mut Launch<'_>,
        request: &Arc<Request>,
    ) -> Result<Traces, Error> {
        let failed = Error::io("prepare the sandbox");
        let tmp = self
            .0
            .tmp
            .get_or_try_init(async || host.child("tmp-").map(Tmp::new))
            .await
            .map_err(failed)?;
        let (plan, overlay) = {
            let (shared, host, request) =
                (Arc::clone(&self.0), Arc::clone(host), Arc::clone(request));
            blocking(move || shared.prepare_mounts(&host, &request)).await?
        };
        launch.line.splice(
            ..0,
            bubblewrap.line(&plan, overlay.as_ref(), tmp.path(), &request.cwd, &self.0.env)?,
        );
        launch.fds = inherited::blanks().map_err(failed)?;
        if let Some(nsenter) = bubblewrap.nsenter.as_ref().filter(|_| !plan.network) {
            let network = self.0.network.get_or_try_init(|| Network::create(bubblewrap)).await?;
            let (line, fds) = network.join(nsenter).map_err(failed)?;
            launch.line.splice(..0, line);
            launch.fds.extend(fds);
        }
        Ok(Traces { overlay, tripwire: Tripwire::set(&plan), protected: plan.protected })
    }
}

impl Shared {
    fn grant(&self, request: &Request) -> Result<Plan, Error> {
        Plan::grant(
            &request.confinement,
            &self.env,
            self.caches.get_or_init(|| caches::prepare(&self.env)),
        )
    }

    fn prepare_mounts(
        &self,
        host: &Arc<Scratch>,
        request: &Request,
    ) -> Result<(Plan, Option<Overlay>), Error> {
        let mut plan = self.grant(request)?;
        if let Some(tmp) = self.tmp.get() {
            let named = env::paths(&self.env).chain([request.cwd.clone()]);
            tmp.reveal(&mut plan, named, &request.script);
        }
        if !plan.network {
            sockets::hide_folders(&mut plan, &self.env);
        }
        plan.restrict(&request.confinement);
        if !plan.network {
            sockets::hide_bound(&mut plan, &self.env);
        }
        let overlay = matches!(request.confinement.access, Access::Transaction | Access::Discard)
            .then(|| {
                Overlay::new(host, &plan.tree).map_err(Error::io("make the overlay's folders"))
            });
        Ok((plan, overlay.transpose()?))
    }
}

impl fmt::Debug for Shell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The environment may hold keys.
        f.debug_struct("Shell").field("sandbox", &self.0.sandbox).finish_non_exhaustive()
    }
}

/// Does file system work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}
