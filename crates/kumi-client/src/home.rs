//! Where teams live: a private folder each, under a folder for their project.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use kumi_core::{Listed, MemberName};
use kumi_journal::Store;

use crate::Error;
use crate::error::At;

const JOURNAL: &str = "journal.db";
/// Locked by the team's host, and written when one starts.
const LOCK: &str = "host.lock";

const LOCK_ATTEMPTS: u32 = 50;
const LOCK_RETRY: Duration = Duration::from_millis(20);

/// The teams of one project.
#[derive(Debug, Clone)]
pub struct Teams {
    state: PathBuf,
    project: PathBuf,
}

/// One team's folder.
#[derive(Debug, Clone)]
pub struct TeamDir {
    name: String,
    path: PathBuf,
}

/// The sole right to host a team. The system gives it up for a host that is killed.
#[derive(Debug)]
pub struct Tenure(#[expect(dead_code, reason = "held for its lock")] File);

impl Teams {
    /// The teams of the project at `root`, in the state folder `state`.
    pub fn new(state: &Path, root: &Path) -> Self {
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(16).collect();
        let hash = blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex();
        let state = state.join("teams");
        Self { project: state.join(format!("{name}-{}", &hash[..10])), state }
    }

    /// The folder that holds the teams of all projects, which no member may see.
    pub fn folder(&self) -> &Path {
        &self.state
    }

    /// The project's teams, the one that a host last started on first.
    pub fn list(&self) -> Result<Vec<TeamDir>, Error> {
        let mut teams: Vec<_> =
            folders(&self.project)?.into_iter().filter_map(TeamDir::at).collect();
        teams.sort_by_cached_key(|team| std::cmp::Reverse(team.last_hosted()));
        Ok(teams)
    }

    /// The team called `name`, here or in just one other project; else this project's latest.
    pub fn find(&self, name: Option<&str>) -> Result<TeamDir, Error> {
        let teams = self.list()?;
        let Some(name) = name else { return teams.into_iter().next().ok_or(Error::NoTeams) };
        if let Some(team) = teams.iter().find(|team| team.name == name) {
            return Ok(team.clone());
        }
        let projects =
            if name.parse::<MemberName>().is_ok() { folders(&self.state)? } else { Vec::new() };
        let elsewhere: Vec<_> =
            projects.iter().filter_map(|it| TeamDir::at(it.join(name))).collect();
        <[_; 1]>::try_from(elsewhere).map(|[team]| team).map_err(|_| Error::UnknownTeam {
            name: name.to_owned(),
            known: teams.iter().map(TeamDir::name).collect::<Listed>(),
        })
    }

    /// Makes the folder of a new team: one called `name`, or else `stem` and a few random digits.
    pub fn create(&self, name: Option<&str>, stem: &str) -> Result<TeamDir, Error> {
        private().recursive(true).create(&self.project).at(&self.project)?;
        loop {
            let stem = stem.parse::<MemberName>().map_or("team".into(), |stem| stem.to_string());
            let random = || {
                format!("{}-{:04x}", stem.chars().take(40).collect::<String>(), fastrand::u16(..))
            };
            let chosen = name.map_or_else(random, str::to_owned).parse::<MemberName>()?.to_string();
            let path = self.project.join(&chosen);
            match private().create(&path) {
                Ok(()) => return Ok(TeamDir { name: chosen, path }),
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(error).at(&path);
                }
                Err(_) if name.is_some() => return Err(Error::TeamExists(chosen)),
                Err(_) => {}
            }
        }
    }
}

fn private() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

fn folders(parent: &Path) -> Result<Vec<PathBuf>, Error> {
    match fs::read_dir(parent) {
        Ok(entries) => entries.map(|entry| Ok(entry.at(parent)?.path())).collect(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error).at(parent),
    }
}

impl TeamDir {
    fn at(path: PathBuf) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_owned();
        path.join(JOURNAL).is_file().then_some(Self { name, path })
    }

    /// The team's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// When a host last started on the team.
    pub fn last_hosted(&self) -> Option<SystemTime> {
        fs::metadata(self.path.join(LOCK)).and_then(|lock| lock.modified()).ok()
    }

    /// Opens the team's journal, whether or not it has a host.
    pub fn store(&self) -> Result<Store, Error> {
        Ok(Store::open(&self.path.join(JOURNAL))?)
    }

    /// Makes the journal of a new team.
    pub fn create_store(&self) -> Result<Store, Error> {
        Ok(Store::create(&self.path.join(JOURNAL))?)
    }

    /// Claims the team, unless it has a host.
    pub fn occupy(&self) -> Result<Tenure, Error> {
        let path = self.path.join(LOCK);
        let lock = File::options().create(true).append(true).open(&path).at(&path)?;
        // A child that a killed host had just forked shares its lock until it has started or died.
        let mut attempt = lock.try_lock();
        for _ in 0..LOCK_ATTEMPTS {
            if matches!(attempt, Err(TryLockError::WouldBlock)) {
                std::thread::sleep(LOCK_RETRY);
                attempt = lock.try_lock();
            }
        }
        match attempt {
            Ok(()) => lock.set_modified(SystemTime::now()).at(&path).map(|()| Tenure(lock)),
            Err(TryLockError::WouldBlock) => Err(Error::Hosted(self.name.clone())),
            Err(TryLockError::Error(error)) => Err(error).at(&path),
        }
    }

    /// Deletes all that is kept of the team, unless it has a host.
    pub fn remove(&self) -> Result<(), Error> {
        let _tenure = self.occupy()?;
        fs::remove_dir_all(&self.path).at(&self.path)
    }
}
