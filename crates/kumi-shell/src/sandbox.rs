//! Finds out, by trying, how far this machine can confine a command.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::bubblewrap::{Bubblewrap, Mounter};
use crate::changes::{Change, ChangeKind};
use crate::confinement::{Access, Confinement};
use crate::env::{self, Env, SYSTEM_PATH};
use crate::error::Error;
use crate::running::{Limits, SETUP_TIME};
use crate::scratch::Scratch;
use crate::shell::{Shell, blocking};

/// What this machine can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Commands are supervised, and can do whatever the user can.
    Unconfined,
    /// Commands are confined, and write to the tree directly or not at all.
    Confined,
    /// Commands are confined, and can run as transactions.
    Overlay,
}

#[derive(Debug, Clone)]
pub(crate) enum Backend {
    None,
    Seatbelt,
    Bubblewrap(Bubblewrap, Arc<Scratch>),
}

/// This machine's sandbox. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Sandbox {
    pub(crate) backend: Arc<Backend>,
    pub(crate) state: PathBuf,
    shortfall: Option<String>,
}

impl Sandbox {
    /// Looks for bubblewrap on `env`'s `PATH` and tries it. Working folders go under `state`, which commands cannot see.
    pub async fn probe(env: &Env, state: &Path) -> Self {
        let none =
            Self { backend: Arc::new(Backend::None), state: state.to_owned(), shortfall: None };
        none.best(env).await.unwrap_or_else(|reason| Self { shortfall: Some(reason), ..none })
    }

    /// This sandbox, less its overlay if that would not work on `tree`.
    #[must_use]
    pub fn for_tree(self, tree: &Path) -> Self {
        if let Backend::Bubblewrap(bubblewrap, host) = &*self.backend
            && bubblewrap.overlay.is_some()
            && let Some(obstacle) = bubblewrap.overlay_obstacle(tree)
        {
            let backend = Backend::Bubblewrap(
                Bubblewrap { overlay: None, ..bubblewrap.clone() },
                Arc::clone(host),
            );
            return self.with(
                backend,
                Some(format!("there is no overlay, because {} {obstacle}", tree.display())),
            );
        }
        self
    }

    /// What it can do.
    pub fn level(&self) -> Level {
        match &*self.backend {
            Backend::None => Level::Unconfined,
            Backend::Bubblewrap(bubblewrap, _) if bubblewrap.overlay.is_some() => Level::Overlay,
            Backend::Bubblewrap(..) | Backend::Seatbelt => Level::Confined,
        }
    }

    /// What it cannot do and why, in words for the user.
    pub fn shortfall(&self) -> Option<&str> {
        self.shortfall.as_deref()
    }

    /// One member's shell, whose commands get exactly `env`; its `HOME` locates the tool caches. Costs nothing until used.
    pub fn shell(&self, env: Env) -> Shell {
        Shell::new(self.clone(), env)
    }

    async fn best(&self, env: &Env) -> Result<Self, String> {
        let base = self.state.join("sandbox");
        let host = async { blocking(move || Scratch::for_host(&base)).await.map(Arc::new) };
        let no_room = |error| format!("cannot make a folder in {}: {error}", self.state.display());
        if cfg!(target_os = "macos") {
            let sandbox =
                self.with(Backend::Seatbelt, Some("macOS has no overlay file system".into()));
            let trial = sandbox.trial(env, &host.await.map_err(no_room)?).await;
            return trial
                .map(|()| sandbox)
                .map_err(|reason| format!("sandbox-exec does not work here ({reason})"));
        }
        let program = env::find(env, "bwrap")
            .ok_or("bubblewrap is not installed; install the package `bubblewrap`")?;
        let host = host.await.map_err(no_room)?;
        let mut failure = String::new();
        for bubblewrap in ways(&program, env) {
            let shortfall = shortfall(&bubblewrap, &failure);
            let sandbox = self.with(Backend::Bubblewrap(bubblewrap, Arc::clone(&host)), shortfall);
            match sandbox.trial(env, &host).await {
                Ok(()) => return Ok(sandbox),
                Err(reason) => failure = reason,
            }
        }
        Err(format!(
            "bubblewrap does not work here ({failure}); it needs permission to make user namespaces"
        ))
    }

    fn with(&self, backend: Backend, shortfall: Option<String>) -> Self {
        Self { backend: Arc::new(backend), state: self.state.clone(), shortfall }
    }

    /// Replaces a folder, which takes all that an overlay needs from the file system under it.
    async fn trial(&self, env: &Env, host: &Arc<Scratch>) -> Result<(), String> {
        let tree = host.child("probe-").map_err(|error| error.to_string())?;
        fs::create_dir_all(tree.path().join("outer/inner")).map_err(|error| error.to_string())?;
        let folders = env::search_path(env).chain(std::env::split_paths(SYSTEM_PATH));
        let path = std::env::join_paths(folders).map_err(|error| error.to_string())?;

        let access =
            if self.level() == Level::Overlay { Access::Transaction } else { Access::Direct };
        let confinement = Confinement::new(tree.path(), access);
        let limits = Limits { timeout: SETUP_TIME, stdout: 1024, stderr: None };
        let shell = self.shell(Env::from([("PATH".into(), path)]));
        let outcome = match shell
            .run("rm -r outer && mkdir outer", tree.path(), &confinement, limits)
            .await
        {
            Err(Error::Sandbox(reason)) => return Err(reason),
            result => result.map_err(|error| error.to_string())?,
        };
        let expected = [Change { path: "outer/inner".into(), kind: ChangeKind::DeletedFolder }];
        if !outcome.finished.exit.success() {
            Err(outcome.finished.stdout.to_string().trim().into())
        } else if outcome.changes.is_some_and(|changes| changes.entries() != expected) {
            Err("the state folder's file system does not record removals".into())
        } else {
            Ok(())
        }
    }
}

/// The ways to use bubblewrap, best first.
fn ways(program: &Path, env: &Env) -> Vec<Bubblewrap> {
    let user_namespaces: &[bool] =
        if rustix::process::geteuid().is_root() { &[false, true] } else { &[true] };
    let util_linux = env::find(env, "unshare").zip(env::find(env, "mount"));
    let util_linux = util_linux.map(|(unshare, mount)| Mounter::UtilLinux { unshare, mount });
    let mut ways = Vec::new();
    for &user_namespace in user_namespaces {
        for nsenter in env::find_standard(env, "nsenter").map(Some).into_iter().chain([None]) {
            let way = |overlay| Bubblewrap {
                program: program.into(),
                user_namespace,
                overlay,
                nsenter: nsenter.clone(),
            };
            ways.extend(
                util_linux
                    .iter()
                    .cloned()
                    .chain([Mounter::Bubblewrap])
                    .map(Some)
                    .chain([None])
                    .map(way),
            );
        }
    }
    ways
}

/// What `way` lacks, given how the way before it failed.
fn shortfall(way: &Bubblewrap, failure: &str) -> Option<String> {
    let overlay = way.overlay.is_none().then(|| {
        format!("there is no overlay ({failure}); it needs bubblewrap 0.11 and Linux 5.11")
    });
    let network = way.nsenter.is_none().then(|| {
        "one command cannot reach another's server; that needs util-linux's nsenter".into()
    });
    overlay.into_iter().chain(network).reduce(|first, second| format!("{first}. Also, {second}"))
}
