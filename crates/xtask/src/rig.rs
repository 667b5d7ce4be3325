//! A fresh project, home folder and scripted model server for one run of Kumi.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kumi_testkit::{Block, Pending, Request, Response, Server, Value, Wire, call, json};
use tempfile::TempDir;

use crate::machine::Process;

pub(crate) const LEAD: &str = "team-lead";

/// What is measured, and where.
pub(crate) struct Bench {
    pub(crate) kumi: PathBuf,
    pub(crate) dir: PathBuf,
    pub(crate) small: bool,
}

impl Bench {
    /// `full`, or a tenth of it in a small run.
    pub(crate) fn size(&self, full: usize) -> usize {
        if self.small { full / 10 } else { full }
    }

    pub(crate) fn rig(&self) -> Result<Rig> {
        let folder = TempDir::new_in(&self.dir)?;
        for name in ["home", "project"] {
            fs::create_dir(folder.path().join(name))?;
        }
        Ok(Rig { server: Server::start(), kumi: self.kumi.clone(), folder })
    }
}

pub(crate) struct Rig {
    pub(crate) server: Server,
    kumi: PathBuf,
    folder: TempDir,
}

impl Rig {
    pub(crate) fn write(&self, path: &str, text: &str) -> Result<()> {
        let path = self.folder.path().join("project").join(path);
        fs::create_dir_all(path.parent().context("a file needs a folder")?)?;
        Ok(fs::write(path, text)?)
    }

    /// Makes the project a repository, with all its files committed.
    pub(crate) fn commit(&self) -> Result<()> {
        let settings = ["user.name=Bench", "user.email=bench@example.com", "gc.auto=0"];
        for args in [&["init"][..], &["add", "."], &["commit", "--message=Start"]] {
            let mut git = self.command("git");
            let output = git.args(settings.map(|it| ["-c", it]).concat()).args(args).output()?;
            ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr));
        }
        Ok(())
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path().join("project")).stdin(Stdio::null()).env_clear();
        command.env("HOME", self.folder.path().join("home"));
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    pub(crate) fn start(&self, args: &[&str]) -> Result<Run> {
        let log = self.folder.path().join("stderr");
        let mut kumi = self.command(&self.kumi);
        kumi.args(args).envs(self.server.env(Wire::Messages));
        kumi.stdout(Stdio::null()).stderr(File::create(&log)?);
        Ok(Run { began: Instant::now(), child: kumi.spawn()?, log })
    }

    /// Starts a team file, with a budget that holds no request back.
    pub(crate) fn start_team(&self, members: usize, tasks: Vec<Value>) -> Result<Run> {
        let members = Vec::from_iter((0..members).map(|n| json!({"name": format!("m{n}")})));
        self.write("team.json", &json!({"members": members, "tasks": tasks}).to_string())?;
        self.start(&["run", "--team", "team.json", "--max-budget-usd", "100000"])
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

/// A Kumi process, which is killed when this is dropped.
pub(crate) struct Run {
    pub(crate) began: Instant,
    child: Child,
    log: PathBuf,
}

impl Run {
    pub(crate) fn process(&self) -> Process {
        Process::new(self.child.id())
    }

    /// Waits for a successful exit, and returns the time since the start.
    pub(crate) fn finish(mut self) -> Result<Duration> {
        let (status, time) = (self.child.wait()?, self.began.elapsed());
        ensure!(status.success(), "Kumi ended with {status}:\n{}", fs::read_to_string(&self.log)?);
        Ok(time)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

/// The id of the task that the member behind `request` was given last.
pub(crate) fn assigned(request: &Request) -> String {
    let text = request.text();
    let id = text.rsplit_once(" is yours: ").and_then(|(before, _)| before.rsplit_once("Task "));
    id.expect("the member should have been given a task").1.to_owned()
}

pub(crate) fn complete(request: &Request, result: &str) -> Block {
    let fields = json!({"taskId": assigned(request), "status": "completed", "result": result});
    call("TaskUpdate", fields)
}

pub(crate) fn spawn(name: &str) -> Block {
    call("Agent", json!({"name": name, "prompt": "Do as your task or your mail says."}))
}

pub(crate) fn task(id: usize, blockers: impl IntoIterator<Item = usize>) -> Value {
    json!({"id": id, "subject": "Step", "blockedBy": Vec::from_iter(blockers)})
}
