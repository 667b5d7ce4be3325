//! Starts an outside agent in its sandbox, and keeps what a later process needs to carry on.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kumi_acp::{Driver, Footprint, Opening, Session};
use kumi_agent::Outsider;
use kumi_core::{Isolation, MemberSpec, Money, Profile};
use kumi_workspace::{Program, Protection, real};
use serde::{Deserialize, Serialize};
use tokio::fs;

use super::socket::ToolSocket;
use crate::Error;
use crate::crew::Crew;
use crate::setup::Setup;

/// How long an agent may send nothing in a turn. Its commands can run silently for ten minutes.
const SILENCE: Duration = Duration::from_secs(15 * 60);
const SILENCE_VARIABLE: &str = "KUMI_DRIVER_SILENCE";

/// Starts the processes of one member's agent.
pub(super) struct Launcher {
    crew: Arc<Crew>,
    member: Arc<Outsider>,
    driver: Driver,
    socket: ToolSocket,
    bookmark: PathBuf,
}

/// A running agent.
pub(super) struct Process {
    pub(super) session: Session,
    /// The running cost that the agent reported last.
    pub(super) charged: Money,
    bookmark: PathBuf,
}

/// Where a member's agent has got to.
#[derive(Serialize, Deserialize)]
struct Bookmark {
    session: String,
    charged: Money,
}

impl Setup {
    /// Checks that a new member's agent can start, and gives one that may write a worktree.
    pub(crate) fn prepare_outsider(
        &self,
        profile: &mut Profile,
        driver: &str,
    ) -> Result<(), Error> {
        self.find_agent(&profile.spec, driver)?;
        self.drop_model(profile)?;
        let (spec, root) = (&mut profile.spec, &self.places.project);
        if !profile.can_edit || spec.name.is_lead() {
            return Ok(());
        }
        if !root.join(".git").exists() {
            let problem = format!(
                "an outside agent that may write needs a git repository, and {} is not one; run \
                 `git init`, or give the member `tools: [Read, Grep, Glob]`",
                root.display()
            );
            return Err(Error::Member { member: spec.name.clone(), problem });
        }
        spec.isolation = Some(Isolation::Worktree);
        Ok(())
    }

    /// Takes away the model and the effort, which the agent chooses itself, and says so to whoever
    /// asked for one. The defaults in settings are meant for Kumi's own members.
    fn drop_model(&self, profile: &mut Profile) -> Result<(), Error> {
        let role = self.role(&profile.spec, &profile.creator)?;
        let spec = &mut profile.spec;
        let by_flag = self.options.teammate_model.clone().filter(|_| !spec.name.is_lead());
        let model = spec.model.take().or(role.and_then(|role| role.model.clone())).or(by_flag);
        let model = model.filter(|model| model != "inherit").map(|it| format!("model {it}"));
        let effort = spec.effort.take().filter(|it| Some(*it) != self.config.settings().effort);
        for ignored in model.into_iter().chain(effort.map(|it| format!("effort {it}"))) {
            self.warn(format!(
                "{}: {ignored} is ignored; set it in its agent's own settings or in `driver`",
                spec.name
            ));
        }
        Ok(())
    }

    /// Checks, before any work, that the member's agent is installed and can work.
    pub(crate) fn find_agent(&self, spec: &MemberSpec, driver: &str) -> Result<(), Error> {
        let cwd = self.places.project.join(spec.cwd.clone().unwrap_or_default());
        let driver = Driver::parse(driver)?;
        driver.find(&cwd, &self.env)?;
        driver.check_consent(&self.env)?;
        self.silence().map(drop)
    }

    fn silence(&self) -> Result<Duration, Error> {
        let Some(written) = self.variable(SILENCE_VARIABLE) else { return Ok(SILENCE) };
        let seconds = written.parse::<std::num::NonZeroU32>().map_err(|_| {
            Error::Denied(format!(
                "{SILENCE_VARIABLE} must be a number of seconds, not `{written}`"
            ))
        })?;
        Ok(Duration::from_secs(seconds.get().into()))
    }
}

impl Launcher {
    pub(super) async fn new(
        crew: Arc<Crew>,
        member: Arc<Outsider>,
        driver: &str,
    ) -> Result<Self, Error> {
        let folder = crew.folder.join("outside").join(member.seat.serial.to_string());
        make_private(&folder).await?;
        let socket = ToolSocket::open(&folder, member.clone()).map_err(at(&folder))?;
        let (mut driver, bookmark) = (Driver::parse(driver)?, folder.with_extension("json"));
        match crew.commons.site.protection().await {
            Protection::None { reason } => {
                crew.commons.warn(format!("outside agents run outside Kumi's sandbox: {reason}"));
            }
            Protection::Overlay | Protection::Confined { .. } => driver = driver.sandboxed(),
        }
        Ok(Self { crew, member, driver, socket, bookmark })
    }

    /// Starts a process, which carries on the member's session if it can.
    pub(super) async fn start(&self) -> Result<Process, Error> {
        let (setup, seat) = (&self.crew.setup, &self.member.seat);
        self.driver.find(seat.workspace.cwd(), &setup.env)?;
        let piped = seat.workspace.spawn(self.program().await?).await;
        let piped = piped.map_err(|refusal| Error::Denied(refusal.to_string()))?;

        // With no bookmark, or one that a crash has torn, the agent gets a recap instead.
        let saved = fs::read(&self.bookmark).await.unwrap_or_default();
        let earlier = serde_json::from_slice::<Bookmark>(&saved).ok();
        let opening = Opening {
            cwd: seat.workspace.cwd().to_owned(),
            tools: self.socket.server().clone(),
            earlier: earlier.as_ref().map(|it| it.session.clone()),
            mode: self.driver.mode(),
            titles_commands: self.driver.titles_commands(),
            silence: setup.silence()?,
        };
        let session = Session::open(piped, opening).await?;
        let counts_on = session.is_loaded() && !self.driver.counts_cost_by_process();
        let charged = earlier.filter(|_| counts_on).map_or(Money::ZERO, |it| it.charged);
        Ok(Process { session, charged, bookmark: self.bookmark.clone() })
    }

    async fn program(&self) -> Result<Program, Error> {
        let setup = &self.crew.setup;
        let Footprint { env, writable, mut read_only, hidden } =
            self.driver.footprint(&setup.env, &setup.keyless_env, &setup.places.home);
        for folder in &writable {
            make_private(folder).await?;
        }
        read_only.extend(self.socket.paths());
        let [writable, read_only] =
            [writable, read_only].map(|paths| paths.iter().map(|path| real(path)).collect());
        Ok(Program { script: self.driver.command().to_owned(), env, writable, read_only, hidden })
    }

    /// Has the next process begin a new session.
    pub(super) async fn forget_session(&self) -> Result<(), Error> {
        match fs::remove_file(&self.bookmark).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(at(&self.bookmark)),
        }
    }
}

impl Process {
    /// Saves what another process needs to carry on this session.
    pub(super) async fn save(&mut self) -> Result<(), Error> {
        let bookmark = Bookmark { session: self.session.id().to_owned(), charged: self.charged };
        let json = serde_json::to_vec(&bookmark).expect("it is a string and a number");
        fs::write(&self.bookmark, json).await.map_err(at(&self.bookmark))
    }
}

async fn make_private(folder: &Path) -> Result<(), Error> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).await.map_err(at(folder))
}

fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::Io { path: path.to_owned(), cause }
}
