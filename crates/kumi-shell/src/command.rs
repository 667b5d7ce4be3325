//! Unconfined programs: hooks, MCP servers and the user's own commands.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Stdio;

use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

use crate::env::{self, Env};
use crate::error::Error;
use crate::process::{Launch, Process};
use crate::running::{Finished, Limits, Running};

/// An unconfined program, looked up on the `PATH` of its own environment.
// Not `Debug`, because the environment may hold keys.
#[derive(Clone)]
pub struct Command {
    program: OsString,
    args: Vec<OsString>,
    cwd: PathBuf,
    env: Env,
}

/// A running process and its streams.
#[derive(Debug)]
pub struct Piped {
    /// The process, which ends when this is dropped.
    pub process: Process,
    /// Its standard input.
    pub stdin: ChildStdin,
    /// Its standard output.
    pub stdout: ChildStdout,
    /// Keep reading it, or the process blocks; [`Output::collect`](crate::Output::collect) does so within a bound.
    pub stderr: ChildStderr,
}

impl Piped {
    pub(crate) fn start(launch: Launch<'_>) -> Result<Self, Error> {
        let streams = [Stdio::piped(), Stdio::piped(), Stdio::piped()];
        let mut process =
            Process::spawn(launch, streams).map_err(Error::io("start the program"))?;
        Ok(Self {
            stdin: process.child.stdin().take().expect("it is piped"),
            stdout: process.child.stdout().take().expect("it is piped"),
            stderr: process.child.stderr().take().expect("it is piped"),
            process,
        })
    }
}

impl Command {
    /// `program`, to be run in `cwd` with exactly the variables of `env`.
    pub fn new(
        program: impl Into<OsString>,
        cwd: impl Into<PathBuf>,
        env: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        let env = env
            .into_iter()
            .map(|(name, value)| (name.as_ref().into(), value.as_ref().into()))
            .collect();
        Self { program: program.into(), args: Vec::new(), cwd: cwd.into(), env }
    }

    /// `bash -c script`, or `sh -c script` where there is no bash.
    pub fn shell(
        script: &str,
        cwd: impl Into<PathBuf>,
        env: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        let mut command = Self::new("/bin/sh", cwd, env).args(["-c", "--", script]);
        if let Some(bash) = env::find_standard(&command.env, "bash") {
            command.program = bash.into();
        }
        command
    }

    /// Adds arguments.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Runs to the end, with `stdin` as its input or else `/dev/null`.
    pub async fn run(&self, stdin: Option<&[u8]>, limits: Limits) -> Result<Finished, Error> {
        let input = if stdin.is_some() { Stdio::piped() } else { Stdio::null() };
        let running = Running::start(self.launch()?, input, limits)?;
        Ok(running.finish_within(stdin.unwrap_or_default(), limits.timeout).await)
    }

    /// Starts a long-lived process, such as a server, with all three streams piped.
    pub fn spawn(&self) -> Result<Piped, Error> {
        Piped::start(self.launch()?)
    }

    /// Whether there is such a program.
    pub fn exists(&self) -> bool {
        self.launch().is_ok()
    }

    pub(crate) fn launch(&self) -> Result<Launch<'_>, Error> {
        if !self.cwd.is_dir() {
            return Err(Error::NoFolder(self.cwd.clone()));
        }
        let program = if self.program.as_encoded_bytes().contains(&b'/') {
            env::is_executable(&self.cwd.join(&self.program)).then(|| self.program.clone())
        } else {
            env::find(&self.env, &self.program).map(OsString::from)
        };
        let program = program
            .ok_or_else(|| Error::NotFound { program: self.program.to_string_lossy().into() })?;
        let line = std::iter::once(program).chain(self.args.iter().cloned()).collect();
        Ok(Launch { line, cwd: &self.cwd, env: &self.env, fds: Vec::new() })
    }
}
