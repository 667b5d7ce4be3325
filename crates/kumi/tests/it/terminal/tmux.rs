//! A tmux server of the test's own, with a shell in which `kumi` is the binary under test.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use crate::support::{Running, World};

/// Long enough for a busy machine. A test that passes never waits for it.
const PATIENCE: Duration = Duration::from_secs(60);
/// The pane that the shell runs in.
pub(super) const MAIN: &str = "%0";

pub(super) struct Tmux<'a> {
    world: &'a World,
    /// A control client, which reports each time that a pane prints, opens or closes.
    watcher: Child,
    changes: Receiver<()>,
}

fn client(world: &World) -> Command {
    let mut tmux = world.program("tmux");
    tmux.env("TMUX_TMPDIR", &world.home).args(["-L", "kumi-test", "-f", "/dev/null", "-u"]);
    tmux
}

impl<'a> Tmux<'a> {
    pub(super) fn start(world: &'a World, columns: u16, rows: u16) -> Self {
        let kumi = world.kumi(&[]);
        let folder = Path::new(kumi.get_program()).parent().unwrap().display();
        let path = format!("PATH={folder}:{}", std::env::var("PATH").unwrap());
        // Only the shell has Kumi's variables, as when a user sets them after starting tmux.
        let variables = kumi.get_envs().filter(|(name, _)| *name != "PATH");
        let variables = variables
            .map(|(name, value)| format!("{}={}", name.display(), value.unwrap().display()));
        let mut server = client(world);
        server.args(["new-session", "-d", "-x", &columns.to_string(), "-y", &rows.to_string()]);
        Running::start(server.args(["env", "PS1=$ ", &path]).args(variables).arg("sh"))
            .wait()
            .exits(0);

        let mut watcher = client(world);
        watcher.args(["-C", "attach", "-f", "ignore-size"]);
        let mut watcher = watcher.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (changed, changes)) =
            (BufReader::new(watcher.stdout.take().unwrap()), channel());
        std::thread::spawn(move || lines.split(b'\n').try_for_each(|_| changed.send(())));
        let tmux = Self { world, watcher, changes };
        tmux.shows("$");
        tmux
    }

    pub(super) fn run(&self, args: &[&str]) -> String {
        Running::start(client(self.world).args(args)).wait().exits(0).stdout
    }

    pub(super) fn keys(&self, keys: &[&str]) {
        self.run(&[&["send-keys", "-t", MAIN], keys].concat());
    }

    /// Types a line, into the shell or the UI.
    pub(super) fn enter(&self, line: &str) {
        self.keys(&["-l", line]);
        self.keys(&["Enter"]);
    }

    /// Runs a command in the shell, which then prints `exit` and its status.
    pub(super) fn shell(&self, command: &str) {
        self.enter(&format!("clear; {command}; echo exit $?"));
    }

    /// The value of a tmux format for the main pane.
    pub(super) fn fact(&self, format: &str) -> String {
        self.run(&["display-message", "-p", "-t", MAIN, format]).trim().to_owned()
    }

    pub(super) fn screen(&self, pane: &str) -> String {
        self.run(&["capture-pane", "-p", "-t", pane])
    }

    /// The panes that Kumi has opened: each one's id, and the member that it shows.
    pub(super) fn panes(&self) -> Vec<(String, String)> {
        let listing = self.run(&["list-panes", "-a", "-F", "#{pane_id} #{pane_start_command}"]);
        let pane = |line: &str| {
            let (id, member) = (line.split(' ').next()?, line.split_once("--member ")?.1);
            Some((id.to_owned(), member.to_owned()))
        };
        listing.lines().filter_map(pane).collect()
    }

    #[track_caller]
    pub(super) fn until<T>(&self, what: &str, found: impl Fn() -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            self.changes.try_iter().count();
            if let Some(found) = found() {
                return found;
            }
            let changed =
                self.changes.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            assert!(changed.is_ok(), "never saw {what}:\n{}", self.screen(MAIN));
        }
    }

    #[track_caller]
    pub(super) fn shows(&self, text: &str) {
        self.until(text, || self.screen(MAIN).contains(text).then_some(()));
    }

    /// Waits until `member` has a pane that shows `text`, and returns its id.
    #[track_caller]
    pub(super) fn pane_shows(&self, member: &str, text: &str) -> String {
        self.until(&format!("{text} in a pane for {member}"), || {
            let (id, _) = self.panes().into_iter().find(|(_, shown)| shown == member)?;
            self.screen(&id).contains(text).then_some(id)
        })
    }

    /// Sends a signal to the UI that the shell started or, one generation on, to its host.
    pub(super) fn signal(&self, signal: &str, generations: usize) {
        let run = |program, args: &[&str]| {
            Running::start(self.world.program(program).args(args)).wait().exits(0).stdout
        };
        let child = |parent: String, _| run("pgrep", &["-x", "-P", parent.trim(), "kumi"]);
        let process = (0..generations).fold(self.fact("#{pane_pid}"), child);
        run("kill", &["-s", signal, process.trim()]);
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        drop(client(self.world).arg("kill-server").output());
        drop(self.watcher.wait());
    }
}
