//! Following one command to its end while its output is kept.

use std::future::pending;
use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use command_fds::FdMapping;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::net::UnixStream;
use tokio::net::unix::pipe::Receiver;
use tokio::time::{sleep, timeout};

use crate::error::Error;
use crate::output::{CHUNK, Output, read_chunks};
use crate::process::{Exit, Launch, Process};

/// How long a sandbox may take to start; it needs milliseconds.
pub(crate) const SETUP_TIME: Duration = Duration::from_secs(30);
/// How long to wait for killed processes to be gone. One that is stuck in the kernel must not hold up the caller.
const DYING_TIME: Duration = Duration::from_secs(2);
/// The most that a pipe can hold, and so the most to read once the command has ended.
const PIPE_CAPACITY: usize = 1024 * 1024;
/// More than `init.sh` ever writes.
const REPORT_BYTES: u64 = 64;
const REPORT_FD: i32 = 4;

/// Bounds on one run.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// How long it may run.
    pub timeout: Duration,
    /// Bytes of stdout to keep.
    pub stdout: usize,
    /// Bytes of stderr to keep apart. With `None`, stderr goes into stdout in the order written.
    pub stderr: Option<usize>,
}

/// What a finished command left.
#[derive(Debug, Clone)]
pub struct Finished {
    /// How it ended.
    pub exit: Exit,
    /// Its standard output.
    pub stdout: Output,
    /// Its standard error, if that was kept apart.
    pub stderr: Output,
    /// It left children running, as with `&`, and they were ended with it.
    pub ended_children: bool,
}

/// One of a command's output pipes.
struct Stream {
    pipe: Receiver,
    kept: Arc<Mutex<Output>>,
}

impl Stream {
    fn open(limit: usize) -> io::Result<(Self, io::PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let stream = Self {
            pipe: Receiver::from_owned_fd(reader.into())?,
            kept: Arc::new(Mutex::new(Output::new(limit))),
        };
        Ok((stream, writer))
    }

    async fn follow(&mut self) {
        read_chunks(&mut self.pipe, |chunk| self.kept.lock().push(chunk)).await;
    }

    /// Adds what is in the pipe now, without waiting for its end: a process that got away may hold it open for ever.
    fn close(self) -> Output {
        let mut kept = self.kept.lock();
        let mut chunk = vec![0; CHUNK];
        for _ in 0..PIPE_CAPACITY / CHUNK {
            let Ok(length @ 1..) = rustix::io::read(&self.pipe, &mut chunk[..]) else { break };
            kept.push(&chunk[..length]);
        }
        kept.clone()
    }
}

/// What the first process of a sandbox, `init.sh`, says about the command.
struct Report(BufReader<Take<UnixStream>>);

impl Report {
    async fn line(&mut self) -> Option<String> {
        (&mut self.0).lines().next_line().await.ok()?
    }

    /// The exit status, and whether children were left.
    async fn ending(&mut self) -> Option<(Exit, bool)> {
        let line = self.line().await?;
        let (code, children) = line.split_once(' ')?;
        Some((Exit::Code(code.parse().ok()?), children == "children"))
    }
}

/// Somewhere for a sandbox to report to when nobody listens.
pub(crate) fn unheard_report() -> io::Result<FdMapping> {
    let null = std::fs::File::options().write(true).open("/dev/null")?;
    Ok(FdMapping { parent_fd: null.into(), child_fd: REPORT_FD })
}

/// A command that has started.
pub(crate) struct Running {
    process: Process,
    stdout: Stream,
    stderr: Stream,
    report: Option<Report>,
}

impl Running {
    pub(crate) fn start(launch: Launch<'_>, stdin: Stdio, limits: Limits) -> Result<Self, Error> {
        let start = || {
            let (stdout, out) = Stream::open(limits.stdout)?;
            let (stderr, err) = Stream::open(limits.stderr.unwrap_or_default())?;
            let err = if limits.stderr.is_some() { err } else { out.try_clone()? };
            let process = Process::spawn(launch, [stdin, out.into(), err.into()])?;
            Ok(Self { process, stdout, stderr, report: None })
        };
        start().map_err(Error::io("start the command"))
    }

    /// Starts a sandbox that reports on descriptor 4, and waits until it is set up.
    pub(crate) async fn start_reporting(
        mut launch: Launch<'_>,
        limits: Limits,
    ) -> Result<Self, Error> {
        let failed = Error::io("start the sandbox");
        // Unlike a pipe, a socket cannot be opened through /proc by the command.
        let (ours, theirs) = UnixStream::pair().map_err(failed)?;
        launch.fds.push(FdMapping {
            parent_fd: theirs.into_std().map_err(failed)?.into(),
            child_fd: REPORT_FD,
        });
        let mut report = Report(BufReader::new(ours.take(REPORT_BYTES)));
        let running = Self::start(launch, Stdio::null(), limits)?;
        match timeout(SETUP_TIME, report.line()).await {
            Ok(Some(_)) => Ok(Self { report: Some(report), ..running }),
            Ok(None) => Err(Error::Sandbox(
                format!("{}{}", running.stdout.close(), running.stderr.close()).trim().into(),
            )),
            Err(_) => Err(failed(io::ErrorKind::TimedOut.into())),
        }
    }

    /// The standard output so far.
    pub(crate) fn output(&self) -> Arc<Mutex<Output>> {
        Arc::clone(&self.stdout.kept)
    }

    pub(crate) async fn finish_within(self, input: &[u8], time: Duration) -> Finished {
        let expired = async {
            sleep(time).await;
            Exit::TimedOut
        };
        self.finish(input, expired).await
    }

    /// Follows the command until it ends, or until `stop` gives a reason to end it.
    pub(crate) async fn finish(self, input: &[u8], stop: impl Future<Output = Exit>) -> Finished {
        let Self { mut process, mut stdout, mut stderr, report } = self;
        let stdin = process.child.stdin().take();
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A command is free not to read its input.
                let _ = stdin.write_all(input).await;
            }
        };
        let streams = async {
            tokio::join!(feed, stdout.follow(), stderr.follow());
            pending().await
        };
        let end = async {
            match report {
                Some(report) => sandbox_end(process, report, stop).await,
                None => process_end(process, stop).await,
            }
        };
        let (exit, ended_children) = tokio::select! {
            ending = end => ending,
            never = streams => never,
        };
        Finished { exit, stdout: stdout.close(), stderr: stderr.close(), ended_children }
    }
}

async fn process_end(mut process: Process, stop: impl Future<Output = Exit>) -> (Exit, bool) {
    tokio::select! {
        exit = process.wait() => (exit.unwrap_or(Exit::KILLED), process.left_children()),
        exit = stop => {
            process.end();
            let _ = timeout(DYING_TIME, process.wait()).await;
            (exit, false)
        }
    }
}

async fn sandbox_end(
    mut process: Process,
    mut report: Report,
    stop: impl Future<Output = Exit>,
) -> (Exit, bool) {
    let (ending, stopped) = tokio::select! {
        ending = report.ending() => (ending, Exit::KILLED),
        exit = stop => (None, exit),
    };
    process.end_children();
    if let Some((_, false)) = ending {
        // Unmounting an overlay can flush the whole file system, which takes long on a busy disk. Nothing is left
        // that could write, so the result need not wait for it.
        tokio::spawn(async move { timeout(DYING_TIME, process.wait()).await });
    } else {
        let _ = timeout(DYING_TIME, process.wait()).await;
    }
    ending.unwrap_or((stopped, false))
}
