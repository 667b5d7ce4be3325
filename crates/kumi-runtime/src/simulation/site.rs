//! A project with no files in it: edits and commands take time, ask the warden, and are counted.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use kumi_agent::Site;
use kumi_core::{JobId, MemberName, TaskId};
use kumi_journal::Journal;
use kumi_workspace::{
    Access, Command, Contents, Edit, Effects, Error, Exit, Glob, Grep, Leftover, Notice,
    Protection, Ran, Refreshed, Refusal, Refused, Warden, Workspace, Written,
};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::scenario::FILES;
use super::world::{World, mark_in};
use super::{Verdict, ensure};

#[derive(Clone)]
pub(super) struct Files {
    world: Arc<World>,
    journal: Journal,
    root: PathBuf,
}

impl Files {
    pub(super) fn new(world: &Arc<World>, journal: &Journal, root: &Path) -> Self {
        Self { world: world.clone(), journal: journal.clone(), root: root.to_owned() }
    }
}

#[async_trait]
impl Site for Files {
    async fn protection(&self) -> Protection {
        Protection::Overlay
    }

    async fn workspace(
        &self,
        member: MemberName,
        access: Access,
        warden: Arc<dyn Warden>,
    ) -> Result<Arc<dyn Workspace>, Error> {
        self.world.pass_time(500).await;
        let Self { world, journal, root } = self.clone();
        let jobs = Mutex::default();
        Ok(Arc::new(View { world, journal, root, member, access, warden, jobs }))
    }

    async fn commit(&self, _: &TaskId, _: &str) -> Result<Option<String>, Error> {
        self.world.pass_time(100).await;
        Ok(None)
    }

    async fn save_output(&self, path: &Path, _: &str, _: &TaskId) -> Result<PathBuf, Error> {
        self.world.pass_time(10).await;
        Ok(path.to_owned())
    }

    async fn close(&self) -> Result<Vec<Leftover>, Error> {
        Ok(Vec::new())
    }
}

#[derive(Clone)]
struct Job {
    /// A server has no end of its own.
    ends: Option<tokio::time::Instant>,
    stopped: CancellationToken,
}

struct View {
    world: Arc<World>,
    journal: Journal,
    root: PathBuf,
    member: MemberName,
    access: Access,
    warden: Arc<dyn Warden>,
    jobs: Mutex<BTreeMap<JobId, Job>>,
}

impl View {
    /// Notes that the call which has the mark in `text` takes effect.
    async fn act(&self, text: &str) {
        self.world.pass_time(20).await;
        let Some(mark) = mark_in(text) else { return };
        let is_first = self.world.deeds.lock().acted.insert(mark);
        let verdict = match is_first {
            true => self.world.audit.lock().act(mark),
            false => Err(format!("the call with mark {mark} ran twice")),
        };
        self.world.judge(verdict);
    }

    fn change(&self, path: &Path) -> Result<(), Refusal> {
        let denied = |reason| Refusal::Denied { path: path.to_owned(), reason };
        self.warden.may_change(path).map_err(denied)?;
        self.world.judge(self.check_change(path));
        Ok(())
    }

    fn check_change(&self, path: &Path) -> Verdict {
        self.journal.read(|team| {
            let (name, member) = (&self.member, team.member(self.member.as_str()).unwrap());
            ensure!(!member.owes_plan(), "{name} changed {path:?} with no approved plan");
            let limit = member.profile.spec.writes.as_ref();
            ensure!(limit.is_none_or(|it| it.contains(path)), "{name} may not change {path:?}");
            for task in team.tasks().filter(|it| it.is_running() && it.spec.writes.contains(path)) {
                let is_own = team.lineage(member).any(|it| Some(it.name()) == task.owner());
                ensure!(is_own, "{name} changed {path:?}, which task {} holds", task.id);
            }
            Ok(())
        })
    }

    fn job(&self, job: JobId) -> Result<Job, Refusal> {
        self.jobs.lock().get(&job).cloned().ok_or(Refusal::Invalid("No such job.".to_owned()))
    }

    fn fails(&self) -> bool {
        self.world.dice.chance(self.world.scenario.failures)
    }
}

fn ended(exit: Exit) -> Ran {
    Ran { exit, output: String::new(), changed: Vec::new(), refused: Vec::new() }
}

#[async_trait]
impl Workspace for View {
    fn root(&self) -> &Path {
        &self.root
    }

    fn cwd(&self) -> &Path {
        &self.root
    }

    async fn resolve(&self, path: &Path) -> Result<PathBuf, Refusal> {
        Ok(self.root.join(path))
    }

    async fn read(
        &self,
        path: &Path,
        _: Option<usize>,
        _: Option<usize>,
    ) -> Result<Contents, Refusal> {
        self.world.pass_time(20).await;
        let exists = FILES.iter().any(|file| path.ends_with(file));
        let text = exists.then(|| Contents::Text("text ".repeat(100)));
        text.ok_or(Refusal::Invalid("No such file.".to_owned()))
    }

    async fn write(&self, path: &Path, text: &str) -> Result<Written, Refusal> {
        let path = path.strip_prefix(&self.root).unwrap().to_owned();
        self.act(text).await;
        self.change(&path)?;
        self.world.pass_time(20).await;
        Ok(Written { path, created: false, changed: true, merged: false })
    }

    async fn edit(&self, path: &Path, edit: Edit) -> Result<Written, Refusal> {
        self.write(path, &edit.new).await
    }

    async fn glob(&self, _: Glob) -> Result<String, Refusal> {
        Ok(FILES.join("\n"))
    }

    async fn grep(&self, _: Grep) -> Result<String, Refusal> {
        Ok(String::new())
    }

    async fn run(&self, Command { script, effects, .. }: Command) -> Result<Ran, Refusal> {
        self.act(&script).await;
        self.world.pass_time(20_000).await;
        if self.fails() {
            return Ok(ended(Exit::Code(1)));
        }
        let mut ran = ended(Exit::Code(0));
        let keeps = effects == Effects::Keep && self.access.may_write;
        for file in FILES.iter().filter(|file| keeps && script.ends_with(*file)) {
            match self.change(Path::new(file)) {
                Ok(()) => ran.changed.push(file.into()),
                Err(why) => {
                    ran.refused.push(Refused { path: file.into(), reason: why.to_string() })
                }
            }
        }
        *self.world.deeds.lock().passes.entry((self.member.clone(), script)).or_default() += 1;
        Ok(ran)
    }

    async fn start(&self, job: JobId, script: &str, _: bool, _: Effects) -> Result<(), Refusal> {
        self.act(script).await;
        let duration = Duration::from_millis(1) + self.world.dice.delay(100_000);
        let ends = (!script.starts_with("serve")).then(|| tokio::time::Instant::now() + duration);
        self.jobs.lock().insert(job, Job { ends, stopped: CancellationToken::new() });
        Ok(())
    }

    async fn job_output(&self, job: JobId) -> Result<String, Refusal> {
        self.job(job).map(|_| String::new())
    }

    async fn wait(&self, job: JobId) -> Result<Ran, Refusal> {
        let Job { ends, stopped } = self.job(job)?;
        let finished = async {
            tokio::time::sleep_until(ends?).await;
            Some(())
        };
        tokio::select! {
            biased;
            () = stopped.cancelled() => Ok(ended(Exit::Stopped)),
            Some(()) = finished => Ok(ended(Exit::Code(0))),
        }
    }

    async fn stop(&self, job: JobId) -> Result<(), Refusal> {
        self.job(job).map(|job| job.stopped.cancel())
    }

    async fn stop_all(&self) {
        self.jobs.lock().values().for_each(|job| job.stopped.cancel());
        self.world.pass_time(100).await;
    }

    async fn changes_unseen(&self) -> Result<Vec<Notice>, Refusal> {
        self.world.pass_time(10).await;
        let notice = || Notice { path: FILES[0].into(), text: "A file has changed.".to_owned() };
        Ok(self.world.dice.chance(5).then(notice).into_iter().collect())
    }

    async fn forget_shown(&self) -> Result<(), Refusal> {
        self.world.pass_time(10).await;
        Ok(())
    }

    async fn diff(&self, _: &TaskId) -> Result<String, Refusal> {
        self.world.pass_time(100).await;
        Ok("+text".to_owned())
    }

    async fn refresh(&self) -> Result<Refreshed, Refusal> {
        let mut refreshed = Refreshed::default();
        if self.access.isolated {
            self.world.pass_time(500).await;
            refreshed.changed.extend(self.world.dice.chance(40).then(|| FILES[0].into()));
            let conflict = || Refused { path: FILES[0].into(), reason: "It conflicts.".to_owned() };
            refreshed.conflicts.extend((self.fails() && self.fails()).then(conflict));
        }
        Ok(refreshed)
    }

    async fn land(&self) -> Result<Vec<PathBuf>, Refusal> {
        self.world.pass_time(500).await;
        if self.fails() {
            return Err(Refusal::Invalid("The tree has moved.".to_owned()));
        }
        if self.access.isolated {
            *self.world.deeds.lock().landings.entry(self.member.clone()).or_default() += 1;
        }
        Ok(Vec::new())
    }
}
