//! A worker's folder: the snapshots of each team, and a project for each workspace.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kumi_workspace::{Depot, Options, Project, Protection};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};
use crate::limits::IDLE_DEPOTS;
use crate::wire::Id;

pub(super) struct Premises {
    pub options: Options,
    folder: PathBuf,
    /// The teams that have been here, the latest last.
    teams: Mutex<Vec<Arc<Team>>>,
    _lock: File,
}

/// What a team's workspaces on this worker share.
pub(super) struct Team {
    id: Id,
    pub depot: Depot,
    pub ended: CancellationToken,
    _folder: Folder,
}

/// A folder that goes when this does.
pub(super) struct Folder(pub PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        // Build products take long to delete. What is left goes when a worker next starts here.
        let path = std::mem::take(&mut self.0);
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(|| fs::remove_dir_all(path));
        }
    }
}

impl Premises {
    /// Takes the first numbered folder in `parent` that no other worker has, and empties it.
    pub(super) async fn occupy(parent: &Path, mut options: Options) -> Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(parent).map_err(Error::at(parent))?;
        let parent = parent.canonicalize().map_err(Error::at(parent))?;
        // The checkout's path takes the place of the mirror's in commands.
        if !parent.to_str().is_some_and(|text| shlex::try_quote(text).is_ok_and(|it| it == text)) {
            return Err(Error::AwkwardFolder(parent));
        }
        let mut number = 0;
        let lock = loop {
            number += 1;
            let path = parent.join(format!("{number}.lock"));
            let file = File::create(&path).map_err(Error::at(&path))?;
            match file.try_lock() {
                Ok(()) => break file,
                Err(fs::TryLockError::WouldBlock) => {}
                Err(fs::TryLockError::Error(cause)) => return Err(Error::Io { path, cause }),
            }
        };
        let folder = parent.join(number.to_string());
        drop(fs::remove_dir_all(&folder));
        options.hidden.push(parent);
        let premises = Self { options, folder, teams: Mutex::default(), _lock: lock };
        let trial = premises.new_folder();
        fs::create_dir_all(trial.tree()).map_err(Error::at(&trial.0))?;
        premises.project(&trial).await?;
        Ok(premises)
    }

    pub(super) fn new_folder(&self) -> Folder {
        Folder(self.folder.join(Id::random().to_string()))
    }

    /// Opens the project in `folder`, provided that its commands can be confined: the host lets
    /// commands run unasked on that understanding.
    pub(super) async fn project(&self, folder: &Folder) -> Result<Project> {
        let project = Project::open(&folder.tree(), &folder.0.join("state"), self.options.clone())?;
        match project.protection().await {
            Protection::None { reason } => Err(Error::NoSandbox(reason)),
            Protection::Overlay | Protection::Confined { .. } => Ok(project),
        }
    }

    pub(super) async fn team(&self, id: Id) -> Result<Arc<Team>> {
        let known = |teams: &[Arc<Team>]| teams.iter().find(|team| team.id == id).cloned();
        if let Some(team) = known(&self.teams.lock()) {
            return Ok(team);
        }
        let folder = self.new_folder();
        let depot = Depot::create(&folder.0, self.options.env.clone()).await?;
        let mut teams = self.teams.lock();
        if let Some(team) = known(&teams) {
            return Ok(team);
        }
        // A host that was killed never says that its team has ended.
        let is_idle = |team: &Arc<Team>| Arc::strong_count(team) == 1;
        let excess = teams.iter().filter(|team| is_idle(team)).count().saturating_sub(IDLE_DEPOTS);
        teams.extract_if(.., |team| is_idle(team)).take(excess).for_each(drop);
        let team = Arc::new(Team { id, depot, ended: CancellationToken::new(), _folder: folder });
        teams.push(Arc::clone(&team));
        Ok(team)
    }

    pub(super) fn dismiss(&self, id: Id) {
        self.teams.lock().extract_if(.., |team| team.id == id).for_each(|team| team.ended.cancel());
    }
}

impl Folder {
    pub(super) fn tree(&self) -> PathBuf {
        self.0.join("tree")
    }
}
