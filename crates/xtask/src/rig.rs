//! A fresh project, home folder and scripted model server for one run of a product.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use kumi_testkit::{Block, Pending, Request, Response, Server, Value, Wire, call, json};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::isolation;
use crate::machine::Processes;

pub(crate) const LEAD: &str = "team-lead";
/// A budget that holds no request back.
pub(crate) const NO_BUDGET: &str = "--max-budget-usd=100000";

/// What is measured, and where.
#[derive(Serialize, Deserialize)]
pub(crate) struct Bench {
    pub(crate) kumi: PathBuf,
    /// A large tree of real files to search.
    pub(crate) tree: PathBuf,
    /// Where npm puts the peers.
    pub(crate) peers: PathBuf,
    /// Where `scripts/test` puts nats-server.
    pub(crate) tools: PathBuf,
    pub(crate) small: bool,
}

impl Bench {
    /// `full`, or a tenth of it in a small run.
    pub(crate) fn size(&self, full: usize) -> usize {
        if self.small { full / 10 } else { full }
    }

    pub(crate) fn rig(&self) -> Result<Rig> {
        Rig::new(&self.kumi, isolation::WORK.as_ref())
    }
}

pub(crate) struct Rig {
    pub(crate) server: Server,
    kumi: PathBuf,
    folder: TempDir,
}

impl Rig {
    pub(crate) fn new(kumi: &Path, under: &Path) -> Result<Self> {
        let folder = TempDir::new_in(under)?;
        for name in ["home", "project"] {
            fs::create_dir(folder.path().join(name))?;
        }
        Ok(Self { server: Server::start(), kumi: kumi.to_owned(), folder })
    }

    pub(crate) fn project(&self) -> PathBuf {
        self.folder.path().join("project")
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    /// Writes a file of the project, or any other by its whole path.
    pub(crate) fn write(&self, path: impl AsRef<Path>, text: &str) -> Result<()> {
        let path = self.project().join(path);
        fs::create_dir_all(path.parent().context("a file needs a folder")?)?;
        Ok(fs::write(path, text)?)
    }

    /// Makes the project a repository, with all its files committed.
    pub(crate) fn commit(&self) -> Result<()> {
        let settings = ["user.name=Bench", "user.email=bench@example.com", "gc.auto=0"];
        for args in [&["init"][..], &["add", "."], &["commit", "--message=Start"]] {
            let mut git = self.command("git");
            output(git.args(settings.map(|it| ["-c", it]).concat()).args(args))?;
        }
        Ok(())
    }

    /// A command in the project, with no environment but `HOME` and `PATH`.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.project()).stdin(Stdio::null()).env_clear();
        command.env("HOME", self.home()).envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    /// Kumi, pointed at the server.
    pub(crate) fn kumi(&self, args: &[&str]) -> Command {
        self.kumi_over(Wire::Messages, args)
    }

    pub(crate) fn kumi_over(&self, wire: Wire, args: &[&str]) -> Command {
        let mut kumi = self.command(&self.kumi);
        kumi.args(args).envs(self.server.env(wire));
        kumi
    }

    pub(crate) fn start(&self, args: &[&str]) -> Result<Run> {
        self.spawn(self.kumi(args).stdout(Stdio::null()))
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> Result<Run> {
        let log = self.folder.path().join("stderr");
        command.stderr(File::create(&log)?);
        Ok(Run { began: Instant::now(), child: command.spawn()?, log })
    }

    /// The size of the files of all journals.
    pub(crate) fn journal_bytes(&self) -> Result<usize> {
        let mut bytes = 0;
        for file in walkdir::WalkDir::new(self.home()) {
            let file = file?;
            if file.file_name().to_string_lossy().starts_with("journal.db") {
                bytes += file.metadata()?.len() as usize;
            }
        }
        Ok(bytes)
    }

    /// Starts a team file, whose members are `m0`, `m1` and so on.
    pub(crate) fn start_team(&self, members: usize, tasks: Vec<Value>) -> Result<Run> {
        let members = Vec::from_iter((0..members).map(|n| json!({"name": format!("m{n}")})));
        self.write("team.json", &json!({"members": members, "tasks": tasks}).to_string())?;
        self.start(&["run", "--team=team.json", "--permission-mode=acceptEdits", NO_BUDGET])
    }

    /// Answers a request. Returns `who`'s next one, and how long after the answer that came.
    pub(crate) fn hop(
        &self,
        request: Pending,
        reply: impl Into<Response>,
        who: &str,
    ) -> Result<(Pending, Duration)> {
        let request = request.reply(reply);
        let next = self.server.next(who);
        ensure!(next.results().iter().all(|it| !it.is_error), "a call failed: {}", next.news());
        let time = next.arrived() - request.answered().context("the reply was never sent")?;
        Ok((next, time))
    }
}

/// A process, which is killed when this is dropped.
pub(crate) struct Run {
    pub(crate) began: Instant,
    pub(crate) child: Child,
    log: PathBuf,
}

impl Run {
    pub(crate) fn process(&self) -> Processes {
        Processes::one(self.child.id())
    }

    pub(crate) fn errors(&self) -> Result<String> {
        Ok(fs::read_to_string(&self.log)?)
    }

    /// Fails with its last words if it has ended.
    pub(crate) fn is_running(&mut self) -> Result<()> {
        let Some(status) = self.child.try_wait()? else { return Ok(()) };
        bail!("it ended early, with {status}:\n{}", self.errors()?)
    }

    /// Waits for a successful exit, and returns the time since the start.
    pub(crate) fn finish(mut self) -> Result<Duration> {
        let (status, time) = (self.child.wait()?, self.began.elapsed());
        ensure!(status.success(), "it ended with {status}:\n{}", self.errors()?);
        Ok(time)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

/// Runs a command that must succeed, and returns what it printed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// Lines of code, 40 bytes each and about `bytes` in all.
pub(crate) fn source(name: &str, bytes: usize) -> String {
    let line = |n| format!("{:<39}\n", format!("{name}_{n} = compute({n}, limit)"));
    (0..bytes / 40).map(line).collect()
}

/// The id of the task that the member behind `request` was given last.
pub(crate) fn assigned(request: &Request) -> String {
    let news = request.news();
    let text = if news.contains(" is yours: ") { news } else { request.text() };
    let id = text.rsplit_once(" is yours: ").and_then(|(before, _)| before.rsplit_once("Task "));
    id.expect("the member should have been given a task").1.to_owned()
}

pub(crate) fn complete(request: &Request, result: &str) -> Block {
    let fields = json!({"taskId": assigned(request), "status": "completed", "result": result});
    call("TaskUpdate", fields)
}

pub(crate) fn task(id: usize, blockers: impl IntoIterator<Item = usize>) -> Value {
    json!({"id": id, "subject": "Step", "blockedBy": Vec::from_iter(blockers)})
}
