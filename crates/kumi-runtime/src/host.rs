//! A team's host, from its launch or resumption to its end.

use std::future::pending;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kumi_client::{Listener, TeamDir, Tenure};
use kumi_config::{Config, without_secrets};
use kumi_core::Team;
use kumi_fleet::{Address, Fleet, Server};
use kumi_journal::{Clock, Commit, Journal, Store};
use kumi_workspace::{Leftover, Project};
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::crew::{Crew, Stay};
use crate::draft::Draft;
use crate::scribe::Scribe;
use crate::setup::Setup;
use crate::{Cause, Error, Launch, Machine, Options, control, session};

/// How long the clients that have joined get to hear that the team has ended.
const FAREWELL: Duration = Duration::from_secs(1);

/// How a team was launched, which a resume starts from.
#[derive(Debug, Serialize, Deserialize)]
struct Charter {
    cwd: PathBuf,
    #[serde(serialize_with = "keyless")]
    options: Options,
    prompt: Option<String>,
    saved_list: Option<PathBuf>,
}

/// Keys stay off the disk, so a resume must be given them again.
fn keyless<S: serde::Serializer>(options: &Options, output: S) -> Result<S::Ok, S::Error> {
    let settings = options.settings.as_deref().map(without_secrets);
    let mcp_config = options.mcp_config.iter().map(|config| without_secrets(config)).collect();
    Options { settings, mcp_config, ..options.clone() }.serialize(output)
}

/// The one process that runs a team.
pub struct Host {
    pub(crate) crew: Arc<Crew>,
    dir: TeamDir,
    listener: Listener,
    /// `startup` or `resume`, as hooks know it.
    source: &'static str,
    prompt: Option<String>,
    saved_list: Option<PathBuf>,
    _tenure: Tenure,
}

/// How a host ended.
#[derive(Debug)]
pub struct Ending {
    /// The team as it was left.
    pub team: Team,
    /// Why.
    pub cause: Cause,
    /// The worktrees that were kept, because they hold work that exists nowhere else.
    pub leftovers: Vec<Leftover>,
}

impl Host {
    /// Forms a new team. If that fails, no request was made and nothing is left behind.
    pub async fn launch(
        machine: &Machine,
        options: Options,
        launch: Launch,
    ) -> Result<Self, Error> {
        let setup = Setup::load(machine, options)?;
        let draft = Draft::new(&setup, &launch, |_| true).await?;
        let server = setup.connect().await?;
        let dir = machine.teams().create(launch.name.as_deref(), &draft.stem)?;
        let (cwd, options) = (machine.cwd.clone(), setup.options.clone());
        let charter =
            Charter { cwd, options, prompt: launch.prompt, saved_list: draft.saved_list.clone() };
        let begin = || {
            let host = Self::open(
                setup,
                server,
                dir.clone(),
                dir.occupy()?,
                dir.create_store()?,
                &charter,
            )?;
            host.crew.journal.transact(|team| {
                team.set_charter(&charter)?;
                team.set_terms(host.crew.setup.terms());
                draft.form(team)
            })?;
            Ok(host)
        };
        begin().inspect_err(|_| drop(dir.remove()))
    }

    /// Picks a team up where its last host left it, with a new `prompt` for its lead if there is one.
    pub async fn resume(
        machine: &Machine,
        dir: TeamDir,
        options: Options,
        prompt: Option<String>,
    ) -> Result<Self, Error> {
        let (tenure, store) = (dir.occupy()?, dir.store()?);
        let mut charter: Charter =
            store.charter()?.ok_or_else(|| Error::NeverBegan(dir.name().to_owned()))?;
        let given = options.clone();
        charter.options = options.or(charter.options);
        let setup = Setup::load(
            &Machine { cwd: charter.cwd.clone(), ..machine.clone() },
            charter.options.clone(),
        )?;
        let server = setup.connect().await?;
        let mut host = Self::open(setup, server, dir, tenure, store, &charter)?;
        let setup = &host.crew.setup;
        // Nothing is written until the host runs, so an error here leaves the team as it was.
        host.prompt = host.crew.journal.transact(|team| {
            team.set_charter(&charter)?;
            setup.take_up(team, &given, prompt, charter.prompt.clone())
        })?;
        host.source = "resume";
        Ok(host)
    }

    fn open(
        setup: Setup,
        server: Option<(Server, Address)>,
        dir: TeamDir,
        tenure: Tenure,
        store: Store,
        charter: &Charter,
    ) -> Result<Self, Error> {
        let listener = Listener::bind(&dir, &tenure)?;
        let journal = Journal::new(store, Clock::system())?;
        let project = Project::open(&setup.places.project, dir.path(), setup.workspace_options())?;
        let fleet = |it| Fleet::new(it, project.clone(), dir.path(), setup.workspace_options());
        let fleet = server.map(fleet).transpose()?.map(Arc::new);
        let mut crew = Crew::new(setup, dir.name(), dir.path(), journal, Arc::new(project));
        crew.fleet = fleet;
        let crew = Arc::new(crew);
        let (prompt, saved_list) = (charter.prompt.clone(), charter.saved_list.clone());
        Ok(Self { crew, dir, listener, source: "startup", prompt, saved_list, _tenure: tenure })
    }

    /// The team's folder. Its control socket is listening.
    pub fn dir(&self) -> &TeamDir {
        &self.dir
    }

    /// What the user's files configure.
    pub fn config(&self) -> &Config {
        &self.crew.setup.config
    }

    /// Keeps the host from ending by itself for as long as the guard lives.
    pub fn stay(&self) -> Stay {
        self.crew.stay()
    }

    /// Runs the team until it settles or pauses, or until `interrupt` fires.
    ///
    /// `observe` sees each commit once it is on disk, with the team as it is by then.
    pub async fn run(
        self,
        interrupt: impl Future<Output = ()>,
        mut observe: impl FnMut(&Commit, &Team),
    ) -> Ending {
        let crew = &self.crew;
        let scribe = Scribe::new(crew.clone(), self.saved_list.clone());
        let mut observe = |commit: &Commit| {
            scribe.notice(commit);
            crew.journal.read(|team| observe(commit, team));
        };
        let mut clients = JoinSet::new();
        let serve = async {
            // If the process runs out of files to accept with, the team is worth more than its socket.
            while let Ok(stream) = self.listener.accept().await {
                while clients.try_join_next().is_some() {}
                clients.spawn(control::serve(crew.clone(), stream));
            }
        };
        let signalled = async {
            interrupt.await;
            crew.halt(Cause::Interrupted);
        };
        let cause = tokio::select! {
            cause = session::run(crew, self.source, self.prompt.clone(), &mut observe) => cause,
            never = async { tokio::join!(serve, signalled, scribe.keep_current()); pending().await } => never,
        };
        crew.joiners.close();
        drop(timeout(FAREWELL, crew.joiners.wait()).await);
        crew.end_programs().await;
        if let Some(fleet) = &crew.fleet {
            // If the server cannot be reached now, `kumi clean` tries again.
            drop(fleet.close().await);
        }
        let leftovers = crew.commons.site.close().await;
        let cause = match (cause, scribe.finish().await) {
            (Cause::Settled, Err(error)) => Cause::Failed(error),
            (cause, _) => cause,
        };
        let team = match cause {
            // The disk has the last word on a team that could not be written to it.
            Cause::Failed(Error::Journal(_)) => {
                self.dir.store().ok().and_then(|store| store.team().ok())
            }
            _ => None,
        };
        let team = team.unwrap_or_else(|| crew.journal.read(Team::clone));
        Ending { team, cause, leftovers: leftovers.unwrap_or_default() }
    }
}
