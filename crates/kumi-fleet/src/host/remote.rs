//! A member's workspace on a worker, as the host's tools and gates use it.
//!
//! The model and the rules know every file by its path in the mirror. A path outside the tree, such
//! as a skill's, means the host's own file, as it does for any member.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use kumi_core::{JobId, MemberName, TaskId, WorkerName, clip};
use kumi_workspace::{
    Access, Command, Contents, Edit, Effects, Glob, Grep, Notice, Ran, Refreshed, Refusal, Warden,
    Workspace, Written,
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::berth::Outcome;
use super::keeper::{Keeper, Tenant};
use super::lease::Lapse;
use super::mirror::{Mirror, Pass};
use crate::Error;
use crate::limits::{TEXT_BYTES, WORKER_ATTEMPTS};
use crate::wire::Call;

/// How many jobs' endings are remembered, and how many notices or refusals are passed on at once.
const MAX_ITEMS: usize = 64;

const MOVED: &str = "Your workspace has moved to another worker, with your finished changes. Your \
    background jobs, your commits and the files that git ignores did not move. Read a file again \
    before you change it.";
const JOB_LOST: &str = "The job was interrupted, because its worker was lost.";

/// A workspace whose tools and commands run on a worker.
pub struct Remote {
    tenant: Arc<Tenant>,
    pass: Arc<Pass>,
    /// How many of its moves the member has been told of.
    moves_told: AtomicU64,
    occupancy: Mutex<Option<Arc<Keeper>>>,
    ended_jobs: Mutex<BTreeMap<JobId, Result<Ran, Refusal>>>,
    /// What the member is told before its next request.
    notices: Mutex<Vec<Notice>>,
}

impl Remote {
    pub(super) fn new(tenant: Arc<Tenant>, pass: Arc<Pass>) -> Self {
        let moves_told = tenant.moves.load(Ordering::Relaxed).into();
        let (occupancy, ended_jobs, notices) = Default::default();
        Self { tenant, pass, moves_told, occupancy, ended_jobs, notices }
    }

    /// The workspace of a subagent that works in this one's tree, on the same worker.
    pub async fn guest(
        &self,
        member: MemberName,
        access: Access,
        warden: Arc<dyn Warden>,
    ) -> Result<Self, Error> {
        Ok(Self::new(self.tenant.clone(), self.tenant.fleet.pass(member, access, warden).await?))
    }

    /// Has `setup` run in every new checkout, since what it makes does not move.
    pub fn prepare_with(&self, setup: Command) {
        *self.tenant.setup.lock() = Some(setup);
    }

    /// Waits for a worker, and keeps one until [`Workspace::stop_all`]. A member that has
    /// `worked_before` is told that it has moved.
    pub async fn occupy(&self, worked_before: bool) -> Result<(), Refusal> {
        if worked_before {
            self.moves_told.store(u64::MAX, Ordering::Relaxed);
        }
        let keeper = self.occupancy.lock().insert(self.tenant.keeper()).clone();
        keeper.berth().await.map(drop)
    }

    fn mirror(&self) -> &Mirror {
        &self.tenant.mirror
    }

    fn local(&self) -> &dyn Workspace {
        self.pass.replica.workspace()
    }

    /// Makes `call`, on the next worker too if one is lost, unless a command could then run twice.
    async fn call(&self, call: &Call, withheld: &BTreeSet<PathBuf>) -> Result<Outcome, Refusal> {
        let keeper = self.tenant.keeper();
        for _ in 0..WORKER_ATTEMPTS {
            let berth = keeper.berth().await?;
            let worker = &berth.lease.worker;
            match berth.call(&self.pass, call, withheld).await {
                Ok(outcome) => return Ok(outcome),
                Err(Lapse::Lost { printed }) if call.runs() => {
                    return Err(interrupted(worker, &printed));
                }
                Err(Lapse::Lost { .. } | Lapse::NotBegun) => {}
                Err(Lapse::Broken(problem)) => {
                    return Err(Refusal::Failed(format!(
                        "The call failed on worker {worker}, and none of its changes were kept: {}",
                        clip(&problem, TEXT_BYTES)
                    )));
                }
            }
        }
        Err(Refusal::Failed("One worker after another was lost. Try again.".to_owned()))
    }

    async fn ask<T: DeserializeOwned>(&self, call: Call) -> Result<T, Refusal> {
        self.call(&call, &BTreeSet::new()).await?.value()
    }

    /// Searches, and searches again without the files that the member turns out not to be let read.
    async fn search(&self, call: Call) -> Result<String, Refusal> {
        let mut withheld = BTreeSet::new();
        for _ in 0..WORKER_ATTEMPTS {
            let mut outcome = self.call(&call, &withheld).await?;
            let (mirror, found) = (self.tenant.mirror.clone(), std::mem::take(&mut outcome.found));
            let pass = self.pass.clone();
            let is_denied = move |name: &PathBuf| !pass.may_read(&mirror, name);
            let denied = move || Vec::from_iter(found.into_iter().filter(is_denied));
            let denied = tokio::task::spawn_blocking(denied).await;
            let denied = denied.map_err(|error| Refusal::Failed(error.to_string()))?;
            if denied.is_empty() {
                return outcome.value::<String>().map(|text| clip(&text, TEXT_BYTES));
            }
            withheld.extend(denied);
        }
        Err(Refusal::Failed("The files kept changing during the search. Try again.".to_owned()))
    }

    /// Makes a `call` that writes or edits the file `name`.
    async fn change(&self, name: PathBuf, call: Call) -> Result<Written, Refusal> {
        self.pass.replica.permit(&self.root().join(&name))?;
        let mut outcome = self.call(&call, &BTreeSet::new()).await?;
        let written: Written = outcome.value()?;
        match outcome.merged.map(|mut merged| merged.refused.pop()) {
            Some(Some(refused)) => return Err(Refusal::Invalid(refused.reason)),
            None if written.changed => {
                let text = format!("{} is ignored by git, so it will not land.", name.display());
                self.notices.lock().push(Notice { path: name.clone(), text });
            }
            _ => {}
        }
        Ok(Written { path: name, ..written })
    }

    fn name_of_start(&self, start: Option<&Path>) -> Option<PathBuf> {
        self.mirror().name_of(start.unwrap_or(self.cwd()))
    }
}

fn interrupted(worker: &WorkerName, printed: &str) -> Refusal {
    let mut text = format!(
        "The command was interrupted, because worker {worker} was lost. It may have run in part or \
         in full, and none of its changes to files were kept."
    );
    if !printed.is_empty() {
        text += &format!(" It had printed:\n{}", clip(printed, TEXT_BYTES));
    }
    Refusal::Failed(text)
}

/// What a worker says of a command, less its word on which files changed.
fn bounded(mut ran: Ran) -> Ran {
    ran.refused.truncate(MAX_ITEMS);
    ran.refused.iter_mut().for_each(|it| it.reason = clip(&it.reason, TEXT_BYTES / MAX_ITEMS));
    Ran { output: clip(&ran.output, TEXT_BYTES), changed: Vec::new(), ..ran }
}

#[async_trait]
impl Workspace for Remote {
    fn root(&self) -> &Path {
        self.local().root()
    }

    fn cwd(&self) -> &Path {
        self.local().cwd()
    }

    async fn resolve(&self, path: &Path) -> Result<PathBuf, Refusal> {
        let resolved = self.local().resolve(path).await?;
        let Some(name) = self.mirror().name_of(&resolved) else { return Ok(resolved) };
        // The worker has links that the mirror lacks, in its ignored folders.
        let name: PathBuf = self.ask(Call::Resolve(name)).await?;
        let outside = || format!("{} leads out of your workspace on its worker.", path.display());
        self.mirror().path_of(&name).ok_or_else(|| Refusal::Invalid(outside()))
    }

    async fn read(
        &self,
        path: &Path,
        offset: Option<usize>,
        limit: Option<usize>,
    ) -> Result<Contents, Refusal> {
        let Some(name) = self.mirror().name_of(path) else {
            return self.local().read(path, offset, limit).await;
        };
        Ok(match self.ask(Call::Read { path: name, offset, limit }).await? {
            Contents::Text(text) => Contents::Text(clip(&text, TEXT_BYTES)),
            image => image,
        })
    }

    async fn write(&self, path: &Path, text: &str) -> Result<Written, Refusal> {
        let Some(name) = self.mirror().name_of(path) else {
            return self.local().write(path, text).await;
        };
        self.change(name.clone(), Call::Write { path: name, text: text.to_owned() }).await
    }

    async fn edit(&self, path: &Path, edit: Edit) -> Result<Written, Refusal> {
        let Some(name) = self.mirror().name_of(path) else {
            return self.local().edit(path, edit).await;
        };
        self.change(name.clone(), Call::Edit { path: name, edit }).await
    }

    async fn glob(&self, query: Glob) -> Result<String, Refusal> {
        match self.name_of_start(query.path.as_deref()) {
            None => self.local().glob(query).await,
            path => self.search(Call::Glob(Glob { path, ..query })).await,
        }
    }

    async fn grep(&self, query: Grep) -> Result<String, Refusal> {
        match self.name_of_start(query.path.as_deref()) {
            None => self.local().grep(query).await,
            path => self.search(Call::Grep(Grep { path, ..query })).await,
        }
    }

    async fn run(&self, command: Command) -> Result<Ran, Refusal> {
        let mut outcome = self.call(&Call::Run(command), &BTreeSet::new()).await?;
        let (ran, merged) = (bounded(outcome.value()?), outcome.merged.unwrap_or_default());
        Ok(Ran { changed: merged.changed, refused: [ran.refused, merged.refused].concat(), ..ran })
    }

    async fn start(
        &self,
        job: JobId,
        script: &str,
        network: bool,
        effects: Effects,
    ) -> Result<(), Refusal> {
        self.ask(Call::Start { job, script: script.to_owned(), network, effects }).await
    }

    async fn job_output(&self, job: JobId) -> Result<String, Refusal> {
        self.ask::<String>(Call::JobOutput(job)).await.map(|text| clip(&text, TEXT_BYTES))
    }

    async fn wait(&self, job: JobId) -> Result<Ran, Refusal> {
        if let Some(ended) = self.ended_jobs.lock().get(&job) {
            return ended.clone();
        }
        let lost = || Refusal::Failed(JOB_LOST.to_owned());
        let berth = self.tenant.berth().ok_or_else(lost)?;
        let outcome = berth.call(&self.pass, &Call::Wait(job), &BTreeSet::new()).await;
        let ended = match outcome {
            Ok(mut outcome) => Ok(bounded(outcome.value()?)),
            Err(_) => Err(lost()),
        };
        let mut jobs = self.ended_jobs.lock();
        if jobs.len() >= MAX_ITEMS {
            jobs.pop_first();
        }
        jobs.entry(job).or_insert(ended).clone()
    }

    async fn stop(&self, job: JobId) -> Result<(), Refusal> {
        self.ask(Call::Stop(job)).await
    }

    /// Gives the worker's slot back too, once nobody else is using it.
    async fn stop_all(&self) {
        self.occupancy.lock().take();
        if let Some(berth) = self.tenant.berth() {
            let pass = self.pass.clone();
            tokio::spawn(async move { berth.see_off(&pass).await });
        }
    }

    async fn changes_unseen(&self) -> Result<Vec<Notice>, Refusal> {
        let told: Vec<Notice> = self.ask(Call::ChangesUnseen).await?;
        let told = told
            .into_iter()
            .take(MAX_ITEMS)
            .filter(|it| self.pass.may_read(self.mirror(), &it.path));
        let mut notices = std::mem::take(&mut *self.notices.lock());
        let moves = self.tenant.moves.load(Ordering::Relaxed);
        if self.moves_told.swap(moves, Ordering::Relaxed) != moves {
            notices.push(Notice { path: PathBuf::new(), text: MOVED.to_owned() });
        }
        notices.extend(told.map(|it| Notice { text: clip(&it.text, TEXT_BYTES / 20), ..it }));
        notices.extend(self.local().changes_unseen().await?);
        Ok(notices)
    }

    async fn forget_shown(&self) -> Result<(), Refusal> {
        self.local().forget_shown().await?;
        self.ask(Call::ForgetShown).await
    }

    async fn diff(&self, task: &TaskId) -> Result<String, Refusal> {
        self.local().diff(task).await
    }

    async fn refresh(&self) -> Result<Refreshed, Refusal> {
        let _changes_the_mirror = self.mirror().doubt();
        self.local().refresh().await
    }

    async fn land(&self) -> Result<Vec<PathBuf>, Refusal> {
        self.local().land().await
    }
}
