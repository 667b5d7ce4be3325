//! What the parts of a running host share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kumi_agent::{Authority, Commons, Mirror, ModelJudge, Seat, Site};
use kumi_core::{Kind, Member, MemberName, TaskId};
use kumi_fleet::{Fleet, Remote};
use kumi_hooks::{Event, Hooks, Outcome};
use kumi_journal::Journal;
use kumi_mcp::Servers;
use kumi_web::{Fetcher, Proxies};
use kumi_workspace::{Access, Workspace, real};
use parking_lot::Mutex;
use tokio::sync::{Notify, OnceCell, watch};
use tokio_util::task::TaskTracker;

use crate::setup::Setup;
use crate::{Cause, Error};

/// What the parts of a running host share.
pub(crate) struct Crew {
    pub(crate) setup: Setup,
    /// The team's private folder.
    pub(crate) folder: PathBuf,
    pub(crate) journal: Journal,
    pub(crate) commons: Arc<Commons>,
    pub(crate) hooks: Hooks,
    /// The way to the workers, in a run with `--nats`.
    pub(crate) fleet: Option<Arc<Fleet>>,
    /// The workspaces of those seats that are on workers.
    pub(crate) remotes: Mutex<HashMap<MemberName, Arc<Remote>>>,
    servers: OnceLock<Servers>,
    seats: Mutex<HashMap<MemberName, (u64, SeatCell)>>,
    /// The queue through which worktrees land, outputs are saved and commits are made.
    pub(crate) landing: tokio::sync::Mutex<()>,
    /// The tasks in worktrees that have passed `verify` since their tree last changed.
    pub(crate) verified: Mutex<std::collections::HashSet<TaskId>>,
    /// The requests that had been answered when this host began.
    pub(crate) inherited_requests: u64,
    pub(crate) stays: watch::Sender<usize>,
    /// The connections of the MCP clients that have joined.
    pub(crate) joiners: TaskTracker,
    halt: (Mutex<Option<Cause>>, Notify),
}

type SeatCell = Arc<OnceCell<Arc<Seat>>>;

/// Keeps a host from ending by itself.
#[derive(Debug)]
pub struct Stay(watch::Sender<usize>);

impl Drop for Stay {
    fn drop(&mut self) {
        self.0.send_modify(|stays| *stays -= 1);
    }
}

impl Crew {
    /// The crew of the team called `name`, whose private folder is `folder`.
    pub(crate) fn new(
        setup: Setup,
        name: &str,
        folder: &Path,
        journal: Journal,
        site: Arc<dyn Site>,
    ) -> Self {
        let (config, models, places) =
            (setup.config.clone(), setup.models.clone(), setup.places.clone());
        let judge = Arc::new(ModelJudge { journal: journal.clone(), models: models.clone() });
        let commons = Commons {
            team: name.to_owned(),
            journal: journal.clone(),
            home: places.home.clone(),
            mirror: Mirror::new(name, folder, &places.claude_config),
            fetcher: Fetcher::new(Proxies::from_env(&setup.env), kumi_web::Limits::default()),
            session: Mutex::default(),
            config: config.clone(),
            models,
            site,
        };
        let hook_setup =
            kumi_hooks::Setup { places, env: setup.env.clone(), scratch: folder.to_owned(), judge };
        Self {
            hooks: Hooks::new(config.hooks().iter().cloned(), hook_setup),
            commons: Arc::new(commons),
            inherited_requests: journal.read(|team| team.account().requests),
            setup,
            folder: folder.to_owned(),
            journal,
            fleet: None,
            remotes: Mutex::default(),
            servers: OnceLock::new(),
            seats: Mutex::default(),
            landing: tokio::sync::Mutex::default(),
            verified: Mutex::default(),
            stays: watch::Sender::new(0),
            joiners: TaskTracker::new(),
            halt: Default::default(),
        }
    }

    pub(crate) fn stay(&self) -> Stay {
        self.stays.send_modify(|stays| *stays += 1);
        Stay(self.stays.clone())
    }

    /// Ends the host, leaving the team as it is.
    pub(crate) fn halt(&self, cause: Cause) {
        self.halt.0.lock().get_or_insert(cause);
        self.halt.1.notify_one();
    }

    pub(crate) async fn halted(&self) -> Cause {
        self.halt.1.notified().await;
        self.halt.0.lock().take().unwrap_or(Cause::Suspended)
    }

    /// Passes on to the user what has been found wanting in their configuration.
    pub(crate) fn flush_warnings(&self) {
        std::mem::take(&mut *self.setup.warnings.lock())
            .into_iter()
            .for_each(|text| self.commons.warn(text));
    }

    /// The team's MCP servers, none of which starts before a member needs it.
    pub(crate) fn servers(&self) -> &Servers {
        self.servers.get_or_init(|| {
            let configured = self.setup.config.mcp();
            configured.problems.iter().for_each(|problem| self.commons.warn(problem.to_string()));
            let options =
                kumi_mcp::Options::new(self.setup.places.project.clone(), self.setup.env.clone());
            Servers::new(configured.servers.iter().cloned(), options)
        })
    }

    /// Ends the programs that the team has started, other than members' commands.
    pub(crate) async fn end_programs(&self) {
        let seats: Vec<_> =
            self.seats.lock().drain().filter_map(|(_, (_, seat))| seat.get().cloned()).collect();
        for seat in seats {
            seat.workspace.stop_all().await;
        }
        if let Some(servers) = self.servers.get() {
            servers.shutdown().await;
        }
    }

    /// Runs the hooks of an event that concerns the whole run.
    pub(crate) async fn fire(&self, event: Event<'_>) -> Outcome {
        let (cwd, root) = (&self.setup.cwd, &self.setup.places.project);
        let first = self
            .journal
            .read(|team| team.members().next().map(|it| self.commons.caller(it, cwd, root)));
        match first {
            Some(caller) => self.commons.fire(&self.hooks, &caller, event).await,
            None => Outcome::default(),
        }
    }

    /// The seat of the member called `name`. One that has left keeps it, for its tasks' gates.
    pub(crate) async fn seat(&self, name: &MemberName) -> Result<Arc<Seat>, Error> {
        let serial =
            self.journal.read(|team| team.member(name.as_str()).map(|member| member.serial))?;
        let cell = {
            let mut seats = self.seats.lock();
            let (seated, cell) =
                seats.entry(name.clone()).or_insert_with(|| (serial, SeatCell::default()));
            if *seated != serial {
                (*seated, *cell) = (serial, SeatCell::default());
            }
            cell.clone()
        };
        cell.get_or_try_init(|| Box::pin(self.make_seat(name))).await.cloned()
    }

    async fn make_seat(&self, name: &MemberName) -> Result<Arc<Seat>, Error> {
        let lineage = self.journal.read(|team| {
            team.member(name.as_str())
                .map(|member| team.lineage(member).cloned().collect::<Vec<_>>())
        })?;
        let (member, setup) = (&lineage[0], &self.setup);
        let profile = &member.profile;
        let role = setup.role(&profile.spec, &profile.creator)?;
        let memory =
            role.iter().filter_map(|role| Some(real(&role.memory.as_ref()?.dir))).collect();
        let access = setup.access(lineage.iter().map(|member| &member.profile))?;
        let authority = Arc::new(Authority::new(
            name.clone(),
            self.journal.clone(),
            setup.policy.clone(),
            access,
            memory,
        ));
        let host = host_of(&lineage).map(|host| host.name().clone());
        // A read-only member still writes its memory, and its authority keeps it to that.
        let remembers = role.as_ref().is_some_and(|role| role.memory.is_some());
        let access = Access {
            may_write: profile.can_edit || remembers,
            git_write: name.is_lead(),
            isolated: member.is_isolated() || host.is_some(),
            host,
            cwd: profile.spec.cwd.clone(),
        };
        let workspace: Arc<dyn Workspace> = match self.remote(member, &access, &authority).await? {
            Some(remote) => remote,
            None => self.commons.site.workspace(name.clone(), access, authority.clone()).await?,
        };
        let own_hooks = role.iter().flat_map(|role| role.hooks.iter().cloned());
        let hooks = match profile.kind {
            Kind::Lead => self.hooks.with(own_hooks),
            Kind::Teammate | Kind::Subagent { .. } => self.hooks.with_subagent(own_hooks),
        };
        let seat = Seat::new(member, self.commons.clone(), workspace, authority, hooks);
        self.prepare_remote(&seat, profile).await?;
        Ok(Arc::new(seat))
    }
}

/// The member in whose worktree the first of `lineage` works, if it is a subagent with none of its own.
fn host_of(lineage: &[Member]) -> Option<&Member> {
    let (at, host) =
        lineage.iter().enumerate().find(|(_, it)| it.is_isolated() || !it.is_subagent())?;
    (at > 0 && host.is_isolated()).then_some(host)
}
