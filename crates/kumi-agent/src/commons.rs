//! What all of a team's members use: its configuration, its models and the user's files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use kumi_config::Config;
use kumi_core::{MemberName, TaskId};
use kumi_hooks::{Caller, Event, Hooks, Outcome};
use kumi_journal::Journal;
use kumi_model::{Catalog, Model};
use kumi_web::Fetcher;
use kumi_workspace::{Access, Error, Leftover, Project, Protection, Warden, Workspace};
use parking_lot::Mutex;

use crate::Mirror;

/// Turns names into models: a [`Catalog`], or a simulation's stand-in.
pub trait Models: Send + Sync {
    /// The model that `spec` names, or else the `inherited` one, or else the default.
    fn find(&self, spec: Option<&str>, inherited: Option<&str>)
    -> Result<Model, kumi_model::Error>;
}

impl Models for Catalog {
    fn find(
        &self,
        spec: Option<&str>,
        inherited: Option<&str>,
    ) -> Result<Model, kumi_model::Error> {
        match inherited {
            Some(inherited) => self.resolve_or(spec, &self.resolve(Some(inherited))?),
            None => self.resolve(spec),
        }
    }
}

/// Where members work: a [`Project`], or a simulation's stand-in.
#[async_trait]
#[allow(missing_docs, reason = "each is the method of that name on `Project`")]
pub trait Site: Send + Sync {
    async fn protection(&self) -> Protection;
    async fn workspace(
        &self,
        member: MemberName,
        access: Access,
        warden: Arc<dyn Warden>,
    ) -> Result<Arc<dyn Workspace>, Error>;
    async fn commit(&self, task: &TaskId, message: &str) -> Result<Option<String>, Error>;
    async fn save_output(&self, path: &Path, text: &str, task: &TaskId) -> Result<PathBuf, Error>;
    async fn close(&self) -> Result<Vec<Leftover>, Error>;
}

#[async_trait]
impl Site for Project {
    async fn protection(&self) -> Protection {
        self.protection().await
    }

    async fn workspace(
        &self,
        member: MemberName,
        access: Access,
        warden: Arc<dyn Warden>,
    ) -> Result<Arc<dyn Workspace>, Error> {
        self.workspace(member, access, warden).await
    }

    async fn commit(&self, task: &TaskId, message: &str) -> Result<Option<String>, Error> {
        self.commit(task, message).await
    }

    async fn save_output(&self, path: &Path, text: &str, task: &TaskId) -> Result<PathBuf, Error> {
        self.save_output(path, text, task).await
    }

    async fn close(&self) -> Result<Vec<Leftover>, Error> {
        self.close().await
    }
}

/// What all of a team's members use.
pub struct Commons {
    /// The team's name.
    pub team: String,
    /// The team itself.
    pub journal: Journal,
    /// What the user's files configure.
    pub config: Arc<Config>,
    /// The models.
    pub models: Arc<dyn Models>,
    /// The user's files.
    pub site: Arc<dyn Site>,
    /// The user's home folder.
    pub home: PathBuf,
    /// The files that hooks read.
    pub mirror: Mirror,
    /// Fetches web pages.
    pub fetcher: Fetcher,
    /// What the `SessionStart` hooks had for every member.
    pub session: Mutex<Session>,
}

/// What the `SessionStart` hooks had for every member.
#[derive(Debug, Clone, Default)]
pub struct Session {
    /// Text for the start of each conversation.
    pub context: Vec<String>,
    /// Variables for each command.
    pub exports: Vec<(String, String)>,
}

impl Commons {
    /// Runs the hooks for `event` once the files that they read are current, and tells the user
    /// what they have to say.
    pub async fn fire(&self, hooks: &Hooks, caller: &Caller, event: Event<'_>) -> Outcome {
        if !hooks.would_run(caller, &event) {
            return Outcome::default();
        }
        if let Err(error) = self.mirror.transcribe(&self.journal, &caller.member).await {
            self.warn(format!("the transcript of {} is not current: {error}", caller.member));
        }
        self.refresh_mirror().await;
        let mut outcome = hooks.fire(caller, event).await;
        outcome
            .messages
            .drain(..)
            .chain(outcome.warnings.drain(..))
            .for_each(|text| self.warn(text));
        outcome
    }

    /// Brings the mirror up to date, or tells the user why not.
    pub async fn refresh_mirror(&self) {
        if let Err(error) = self.mirror.refresh(&self.journal).await {
            self.warn(format!("the files that hooks read are not current: {error}"));
        }
    }

    /// Tells the user something, unless they have been told.
    pub fn warn(&self, text: impl Into<String>) {
        self.journal.transact(|team| team.warn(text));
    }
}
