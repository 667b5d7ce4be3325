//! A process that cannot outlive its handle or the host.
//!
//! Each one leads a new session, which takes away the terminal and marks its descendants. Beside it runs a watcher
//! that reads a pipe from the host, and ends the session if that pipe closes. The kernel's parent-death signal would
//! not do: it reaches one process, and fires when the spawning thread exits.

use std::any::Any;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, PipeWriter};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;

use command_fds::{CommandFdExt, FdMapping};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid, getsid};
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessSession};
use tokio::process::{Child, Command};

use crate::env::{self, Env};
use crate::error::Error;

/// The process tells the watcher its own id, so there is no moment at which the host's death would go unnoticed.
const ANNOUNCE: &str = r#"echo $$ >&3 && exec "$@" 3>&-"#;
const LIFELINE_FD: i32 = 3;

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// Its exit status; as in a shell, 128 plus the number of a signal that ended it.
    Code(i32),
    /// It was ended because its time was up.
    TimedOut,
}

impl Exit {
    pub(crate) const KILLED: Self = Self::signal(Signal::SIGKILL as i32);

    const fn signal(number: i32) -> Self {
        Self::Code(128 + number)
    }

    /// Whether the status is zero.
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

/// All that a process starts with.
pub(crate) struct Launch<'a> {
    pub(crate) line: Vec<OsString>,
    pub(crate) cwd: &'a Path,
    pub(crate) env: &'a Env,
    /// Descriptors to pass on, numbered from 4.
    pub(crate) fds: Vec<FdMapping>,
}

/// A process and all that it starts. Dropping it ends them.
#[derive(Debug)]
pub struct Process {
    pub(crate) child: Box<dyn ChildWrapper>,
    leader: Pid,
    /// Gone once the session has been ended, because its id may then be reused.
    watcher: Option<Watcher>,
    left_children: bool,
    /// Dropped only after the process has been ended.
    surroundings: Option<Box<dyn Any + Send + Sync>>,
}

#[derive(Debug)]
struct Watcher {
    // Dropped in this order, so that it is killed before it sees the pipe close.
    _process: Child,
    lifeline: PipeWriter,
}

impl Watcher {
    fn start() -> io::Result<Self> {
        let (reader, lifeline) = io::pipe()?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", include_str!("watcher.sh")]).env_clear().current_dir("/");
        command.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { _process: command.process_group(0).kill_on_drop(true).spawn()?, lifeline })
    }
}

impl Process {
    pub(crate) fn spawn(
        launch: Launch<'_>,
        [stdin, stdout, stderr]: [Stdio; 3],
    ) -> io::Result<Self> {
        let watcher = Watcher::start()?;
        let mut fds = launch.fds;
        fds.push(FdMapping {
            parent_fd: watcher.lifeline.try_clone()?.into(),
            child_fd: LIFELINE_FD,
        });

        let tidy = if launch.env.contains_key(OsStr::new("PWD")) { "" } else { "unset PWD; " };
        let runner = env::script_runner(launch.env, &format!("{tidy}{ANNOUNCE}"));
        let mut command = Command::new(&runner[0]);
        command
            .args(&runner[1..])
            .args(launch.line)
            .env_clear()
            .envs(launch.env)
            .current_dir(launch.cwd);
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        command.fd_mappings(fds).expect("the numbers are distinct");

        let child = CommandWrap::from(command).wrap(ProcessSession).spawn()?.into_inner();
        let leader = Pid::from_raw(child.id().expect("it has not been waited for").cast_signed());
        Ok(Self { child, leader, watcher: Some(watcher), left_children: false, surroundings: None })
    }

    /// Has `surroundings` kept for as long as the process may run.
    pub(crate) fn keep(&mut self, surroundings: Box<dyn Any + Send + Sync>) {
        self.surroundings = Some(surroundings);
    }

    /// Waits for the process, then ends what it left running. Cancel-safe.
    pub async fn wait(&mut self) -> Result<Exit, Error> {
        let status = self.child.wait().await.map_err(Error::io("wait for the command"))?;
        self.end();
        Ok(status
            .code()
            .map_or_else(|| Exit::signal(status.signal().unwrap_or_default()), Exit::Code))
    }

    /// Whether anything was still running when the process exited.
    pub(crate) fn left_children(&self) -> bool {
        self.left_children
    }

    /// Kills everything but the process itself, and tells whether there was anything. Finds nothing without `/proc`.
    pub(crate) fn end_children(&self) -> bool {
        let mut found = session(self.leader);
        found.remove(&self.leader);
        for &pid in &found {
            // Killing a whole group also catches a child that was forked since the search.
            let _ = match getpgid(Some(pid)) {
                Ok(group) if group != self.leader && found.contains(&group) => {
                    killpg(group, Signal::SIGKILL)
                }
                _ => kill(pid, Signal::SIGKILL),
            };
        }
        !found.is_empty()
    }

    pub(crate) fn end(&mut self) {
        if let Some(_watcher) = self.watcher.take() {
            let found = self.end_children();
            let in_group = killpg(self.leader, Signal::SIGKILL).is_ok();
            self.left_children = if cfg!(target_os = "linux") { found } else { in_group };
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

/// The living processes of a session, and their descendants that have left it.
fn session(leader: Pid) -> HashSet<Pid> {
    let entries = |folder: &str| fs::read_dir(folder).into_iter().flatten().flatten();
    let parse = |text: &str| text.parse().ok().map(Pid::from_raw);

    let all = entries("/proc").filter_map(|entry| parse(entry.file_name().to_str()?));
    let mut queue: Vec<Pid> = all.filter(|&pid| getsid(Some(pid)) == Ok(leader)).collect();
    let mut found = HashSet::new();
    while let Some(pid) = queue.pop() {
        if !is_zombie(pid) && found.insert(pid) {
            for thread in entries(&format!("/proc/{pid}/task")) {
                let children =
                    fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                queue.extend(children.split_whitespace().filter_map(parse));
            }
        }
    }
    found
}

fn is_zombie(pid: Pid) -> bool {
    let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    // A process whose first thread has exited also shows as a zombie.
    status.contains("\nState:\tZ") && status.contains("\nThreads:\t1\n")
}
