//! The host's side: one [`Fleet`] for a team, which gives members their [`Remote`] workspaces.

mod berth;
mod keeper;
mod lease;
mod mirror;
mod remote;

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use kumi_core::{Label, MemberName, WorkerName};
use kumi_workspace::{Access, Depot, Env, Options, Project, Warden};
use parking_lot::Mutex;
pub use remote::Remote;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use self::keeper::Tenant;
use self::mirror::{Mirror, Pass};
use crate::error::{Error, Result};
use crate::wire::{Caller, Id};
use crate::{Address, Server};

/// In a team's folder for as long as the team may have something on a server.
const TRACE: &str = "fleet.json";

#[derive(Serialize, Deserialize)]
struct Trace {
    address: Address,
    team: Id,
}

/// A team's way to its workers.
pub struct Fleet {
    server: Server,
    team: Id,
    project: Project,
    folder: PathBuf,
    env: Env,
    home: Option<PathBuf>,
    depot: OnceCell<Depot>,
    /// For each worker's process, a lock that is held while it is sent a tree.
    arrivals: Mutex<HashMap<Id, Weak<tokio::sync::Mutex<()>>>>,
}

/// Where a member wants to work.
pub struct Placement {
    /// What the worker must have.
    pub labels: Vec<Label>,
    /// How long to wait for one, each time that it needs one.
    pub patience: Duration,
    /// Hears how that goes.
    pub report: Box<dyn Fn(Progress) + Send + Sync>,
}

/// How a member's search for a worker goes.
#[derive(Debug)]
pub enum Progress {
    /// It has none.
    Waiting,
    /// This one has taken it.
    Placed(WorkerName),
    /// The search has been given up.
    Failed(Error),
}

impl Fleet {
    /// The fleet of the team whose private folder is `folder`. `options` are those of `project`.
    pub fn new(
        (server, address): (Server, Address),
        project: Project,
        folder: &Path,
        options: Options,
    ) -> Result<Self> {
        let team = read_trace(folder)?.map_or_else(Id::random, |trace| trace.team);
        let path = folder.join(TRACE);
        let mut file = tempfile::NamedTempFile::new_in(folder).map_err(Error::at(folder))?;
        serde_json::to_writer(&mut file, &Trace { address, team })?;
        file.persist(&path).map_err(|failure| Error::at(&path)(failure.error))?;
        let (Options { env, home, .. }, folder) = (options, folder.to_owned());
        let (depot, arrivals) = Default::default();
        Ok(Self { server, team, project, folder, env, home, depot, arrivals })
    }

    /// Opens `member`'s workspace, or reopens it after a crash. No worker is asked for yet.
    pub async fn workspace(
        self: &Arc<Self>,
        member: MemberName,
        access: Access,
        warden: Arc<dyn Warden>,
        placement: Placement,
    ) -> Result<Remote> {
        let owner = self.pass(member, access, warden).await?;
        let mirror = Mirror::new(owner.replica.clone(), self.depot().await?);
        Ok(Remote::new(Tenant::new(self.clone(), mirror, owner.clone(), placement), owner))
    }

    async fn depot(&self) -> Result<Depot> {
        let dir = self.folder.join("depot");
        Ok(self.depot.get_or_try_init(|| Depot::create(&dir, self.env.clone())).await?.clone())
    }

    async fn pass(
        &self,
        name: MemberName,
        access: Access,
        warden: Arc<dyn Warden>,
    ) -> Result<Arc<Pass>> {
        let (may_write, access) = (access.may_write, Access { isolated: true, ..access });
        let depot = self.depot().await?;
        let replica = self.project.replica(name.clone(), access, warden.clone(), depot).await?;
        let (root, cwd) = (replica.workspace().root(), replica.workspace().cwd());
        let cwd = cwd.strip_prefix(root).unwrap_or(cwd).to_owned();
        let caller = Caller { id: Id::random(), name, cwd, may_write };
        Ok(Arc::new(Pass { caller, replica, warden, home: self.home.clone() }))
    }

    /// Ends every lease, and removes all that the team has on the server.
    pub async fn close(&self) -> Result<()> {
        if let Some(depot) = self.depot.get() {
            // It is only a cache, which otherwise goes with the team's folder.
            drop(tokio::fs::remove_dir_all(depot.dir()).await);
        }
        dismiss(&self.server, self.team, &self.folder).await
    }

    /// Does what [`Fleet::close`] does for a team whose host never got to it. Nothing is contacted
    /// for any other team.
    pub async fn clear_away(folder: &Path, env: &Env) -> Result<()> {
        let Some(Trace { address, team }) = read_trace(folder)? else { return Ok(()) };
        dismiss(&Server::connect(&address, env).await?, team, folder).await
    }

    fn arrival(&self, process: Id) -> Arc<tokio::sync::Mutex<()>> {
        let mut arrivals = self.arrivals.lock();
        arrivals.retain(|_, lock| lock.strong_count() > 0);
        let lock = arrivals.get(&process).and_then(Weak::upgrade).unwrap_or_default();
        arrivals.insert(process, Arc::downgrade(&lock));
        lock
    }
}

fn read_trace(folder: &Path) -> Result<Option<Trace>> {
    let path = folder.join(TRACE);
    match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Ok(serde_json::from_slice(&bytes.map_err(Error::at(&path))?)?),
    }
}

async fn dismiss(server: &Server, team: Id, folder: &Path) -> Result<()> {
    server.dismiss(team).await?;
    let path = folder.join(TRACE);
    fs::remove_file(&path).map_err(Error::at(&path))
}
