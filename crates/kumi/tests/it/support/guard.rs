//! The ways in which commands can be guarded, and a pipe that shows where a command has got to.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use super::{Running, World};

/// The programs that are left on `PATH` when bubblewrap is hidden.
const PROGRAMS: &str = "bash sh git cat sed grep rm mv mkdir touch sleep setsid";

/// A permission mode on a kind of machine.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Guard {
    AcceptEdits,
    Bypass,
    /// `bypassPermissions`, with bubblewrap hidden.
    NoSandbox,
}

impl Guard {
    pub(crate) const ALL: [Self; 3] = [Self::AcceptEdits, Self::Bypass, Self::NoSandbox];

    /// Kumi with these arguments and JSON output.
    pub(crate) fn kumi(self, world: &World, args: &[&str]) -> Command {
        let mode = if self == Self::AcceptEdits { "acceptEdits" } else { "bypassPermissions" };
        let mut command = world.kumi(args);
        command.args(["--output-format", "json", "--permission-mode", mode]);
        if self == Self::NoSandbox {
            command.env("PATH", without_bubblewrap(world));
        }
        command
    }

    /// The command that runs a team file with this text.
    pub(crate) fn team(self, world: &World, team: &str) -> Command {
        world.write("~/team.yaml", team);
        self.kumi(world, &["run", "--team", world.path("~/team.yaml").to_str().unwrap()])
    }

    pub(crate) fn start(self, world: &World, team: &str) -> Running {
        Running::start(&mut self.team(world, team))
    }

    pub(crate) fn resume(self, world: &World) -> Running {
        Running::start(&mut self.kumi(world, &["resume"]))
    }
}

fn without_bubblewrap(world: &World) -> PathBuf {
    let (bin, path) = (world.path("~/plain-bin"), std::env::var_os("PATH").unwrap());
    if fs::create_dir(&bin).is_ok() {
        for name in PROGRAMS.split(' ') {
            let found =
                std::env::split_paths(&path).map(|dir| dir.join(name)).find(|it| it.exists());
            found.inspect(|it| symlink(it, bin.join(name)).unwrap());
        }
    }
    bin
}

/// A named pipe in an ignored folder, which commands reach through any sandbox.
pub(crate) struct Pipe(PathBuf);

impl Pipe {
    pub(crate) const PATH: &str = "node_modules/pipe";

    pub(crate) fn new(world: &World) -> Self {
        fs::create_dir_all(world.path("node_modules")).unwrap();
        Running::start(world.program("mkfifo").arg(Self::PATH)).wait().exits(0);
        Self(world.path(Self::PATH))
    }

    /// Waits until a command reads the pipe. It goes on when the result is dropped.
    pub(crate) fn meet_reader(&self) -> File {
        let path = self.0.clone();
        patiently(move || File::options().write(true).open(path).unwrap())
    }

    /// Waits until a command opens the pipe to write. The result waits until all writers are gone.
    pub(crate) fn meet_writer(&self) -> impl FnOnce() + use<> {
        let path = self.0.clone();
        let pipe = patiently(move || File::open(path).unwrap());
        || drop(patiently(move || std::io::read_to_string(pipe).unwrap()))
    }
}

fn patiently<T: Send + 'static>(wait: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(wait()));
    receiver.recv_timeout(Duration::from_secs(60)).expect("the pipe's other end did not move")
}
