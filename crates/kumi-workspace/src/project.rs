//! What the members of one team share: the user's tree, the ledger and the sandbox.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use kumi_core::{MemberName, TaskId};
use kumi_shell::{Env, Level, Sandbox};
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;

use crate::error::{At, Error, Result};
use crate::jobs::Jobs;
use crate::ledger::Ledger;
use crate::member::{Local, Member};
use crate::shown::Shown;
use crate::store::{self, Store};
use crate::tree::Tree;
use crate::worktree::Worktree;
use crate::{Depot, Leftover, Replica, Warden, Workspace, paths};

/// What a project needs to know about the machine.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The whole environment of commands and of git, without Kumi's keys.
    pub env: Env,
    /// The user's home folder.
    pub home: Option<PathBuf>,
    /// Working directories besides the project's root.
    pub extra_dirs: Vec<PathBuf>,
    /// Files and folders that commands must not see, such as Kumi's state and control socket.
    pub hidden: Vec<PathBuf>,
}

/// What one member may do.
#[derive(Debug, Clone, Default)]
pub struct Access {
    /// Whether it may change files. If not, its commands' effects are always discarded.
    pub may_write: bool,
    /// Whether its commands may write to the shared `.git` while no other member is writing.
    pub git_write: bool,
    /// Whether it works in a worktree.
    pub isolated: bool,
    /// The member whose worktree that is, if it is not its own.
    pub host: Option<MemberName>,
    /// Where it works, relative to the root.
    pub cwd: Option<PathBuf>,
}

impl Access {
    /// Whose worktree `member` works in, if it is isolated.
    pub(crate) fn worktree_owner<'a>(&'a self, member: &'a MemberName) -> &'a MemberName {
        self.host.as_ref().unwrap_or(member)
    }
}

/// How far this machine can hold commands in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Protection {
    /// Commands are confined, and each is a transaction.
    Overlay,
    /// Commands are confined, but write in place. Those whose effects are discarded cannot write.
    Confined {
        /// Why there is no overlay.
        reason: String,
    },
    /// Commands can do all that the user can, and their effects cannot be discarded.
    None {
        /// Why there is no sandbox.
        reason: String,
    },
}

pub(crate) struct Site {
    pub tree: Arc<Tree>,
    /// The other working directories, none inside another or inside the root.
    pub extra_trees: Vec<Arc<Tree>>,
    pub ledger: Arc<Ledger>,
    pub env: Arc<Env>,
    pub home: Option<PathBuf>,
    /// What members must not touch, the team's own folder included.
    pub hidden: Vec<PathBuf>,
    sandbox: OnceCell<Sandbox>,
    /// The open worktrees by their owners, so that all who work in one take turns there. It is held
    /// while Kumi commits, or makes or removes a worktree.
    pub repository: Mutex<HashMap<MemberName, Weak<Tree>>>,
}

impl Site {
    pub(crate) async fn sandbox(&self) -> &Sandbox {
        let state = self.ledger.store.dir().join("shell");
        let probe = || async { Sandbox::probe(&self.env, &state).await.for_tree(&self.tree.root) };
        self.sandbox.get_or_init(probe).await
    }
}

/// A team's access to the user's files. Clones share it.
#[derive(Clone)]
pub struct Project(Arc<Site>);

impl Project {
    /// Opens the project at `root` for the team whose private folder is `state_dir`, and finishes
    /// any change that a crash interrupted. Only one process may have a team's project open.
    pub fn open(root: &Path, state_dir: &Path, options: Options) -> Result<Self> {
        let root = root.canonicalize().at(root)?;
        let state_dir = store::private_dir(state_dir)?;
        let ledger = Ledger::new(Store::new(&state_dir, Some(&root)));
        ledger.recover()?;

        let real = |path: &PathBuf| paths::resolve(&root.join(path)).at(path);
        let hidden: Vec<_> =
            options.hidden.iter().chain([&state_dir]).map(real).collect::<Result<_>>()?;
        let mut extra_dirs: Vec<_> = options.extra_dirs.iter().map(real).collect::<Result<_>>()?;
        extra_dirs.retain(|dir| !dir.starts_with(&root));
        extra_dirs.sort();
        extra_dirs.dedup_by(|inner, outer| inner.starts_with(outer));

        let env = Arc::new(options.env);
        let beside_root = [&hidden[..], std::slice::from_ref(&root)].concat();
        let extra_tree = |dir: PathBuf| Arc::new(Tree::new(dir, &env, &beside_root));
        Ok(Self(Arc::new(Site {
            extra_trees: extra_dirs.into_iter().map(extra_tree).collect(),
            tree: Arc::new(Tree::new(root, &env, &hidden)),
            ledger: Arc::new(ledger),
            env,
            home: options.home,
            hidden,
            sandbox: OnceCell::new(),
            repository: Mutex::default(),
        })))
    }

    /// The root, with links resolved.
    pub fn root(&self) -> &Path {
        &self.0.tree.root
    }

    /// How far commands are held in. The first call probes the machine.
    pub async fn protection(&self) -> Protection {
        let sandbox = self.0.sandbox().await;
        let reason = sandbox.shortfall().unwrap_or_default().to_owned();
        match sandbox.level() {
            Level::Overlay => Protection::Overlay,
            Level::Confined => Protection::Confined { reason },
            Level::Unconfined => Protection::None { reason },
        }
    }

    /// Opens `member`'s workspace, or reopens it after a crash. Dropping it ends its jobs.
    pub async fn workspace(
        &self,
        member: MemberName,
        access: Access,
        warden: Arc<dyn Warden>,
    ) -> Result<Arc<dyn Workspace>> {
        Ok(Arc::new(self.local(member, access, warden).await?))
    }

    /// The same for a workspace that trades its files with another machine through `depot`.
    pub async fn replica(
        &self,
        member: MemberName,
        access: Access,
        warden: Arc<dyn Warden>,
        depot: Depot,
    ) -> Result<Replica> {
        Replica::new(self.local(member, access, warden).await?, depot)
    }

    async fn local(
        &self,
        member: MemberName,
        access: Access,
        warden: Arc<dyn Warden>,
    ) -> Result<Local> {
        let site = Arc::clone(&self.0);
        let tree = if access.isolated {
            let owner = access.worktree_owner(&member).clone();
            self.between_turns(move |site| Worktree::open(site, &owner)).await?
        } else {
            Arc::clone(&site.tree)
        };
        let cwd = match &access.cwd {
            None => tree.root.clone(),
            Some(cwd) => paths::resolve(&tree.root.join(paths::relative(cwd, self.root())))
                .ok()
                .filter(|real| real.starts_with(&tree.root) && real.is_dir())
                .ok_or_else(|| Error::BadCwd(cwd.clone()))?,
        };
        Ok(Local(Arc::new(Member {
            shown: Shown::new(member.clone(), Arc::clone(&site.ledger)),
            name: member,
            access,
            warden,
            site,
            tree,
            cwd,
            shell: OnceCell::new(),
            jobs: Jobs::default(),
        })))
    }

    /// Commits `task`'s changes and no others. Returns the commit's id, or `None` if there are none.
    pub async fn commit(&self, task: &TaskId, message: &str) -> Result<Option<String>> {
        let (task, message) = (task.clone(), message.to_owned());
        self.between_turns(move |site| site.commit(&task, &message)).await
    }

    /// Saves a task's result at `path`, or under a numbered name if a file that is not an earlier
    /// output is there. Returns where, relative to the root.
    pub async fn save_output(&self, path: &Path, text: &str, task: &TaskId) -> Result<PathBuf> {
        let (path, text, task) = (self.root().join(path), text.to_owned(), task.clone());
        self.between_turns(move |site| site.save_output(&path, &text, task)).await
    }

    /// Removes the worktrees that hold nothing of their own, and lists the others. The team's
    /// folder must not be deleted while there are any.
    pub async fn close(&self) -> Result<Vec<Leftover>> {
        self.between_turns(Worktree::close_all).await
    }

    async fn between_turns<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Site) -> T + Send + 'static,
    ) -> T {
        let (site, pause) = (Arc::clone(&self.0), self.0.tree.between_turns().await);
        blocking(move || {
            let _pause = pause;
            work(&site)
        })
        .await
    }
}

/// Does `work` on a blocking thread, to its end even if the future is dropped.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    joined(tokio::task::spawn_blocking(work)).await
}

/// The result of a task that nobody aborts.
pub(crate) async fn joined<T>(task: JoinHandle<T>) -> T {
    match task.await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller too.
        Err(Err(_)) => std::future::pending().await,
    }
}
