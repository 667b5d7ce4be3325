//! A running product, with or without a terminal.

use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::rig::{Rig, Run, output};

/// How long a screen may take to show something.
const PATIENCE: Duration = Duration::from_secs(30);

/// One in a terminal has a tmux server of its own, and ends with the trial.
pub(crate) enum Session {
    Headless(Run),
    Terminal,
}

/// A trial has its own `/tmp`, and so its own tmux socket.
fn tmux(args: &[&str]) -> Command {
    let mut tmux = Command::new("tmux");
    tmux.args(["-u", "-f", "/dev/null"]).args(args);
    tmux
}

impl Session {
    pub(super) fn headless(rig: &Rig, mut command: Command) -> Result<Self> {
        Ok(Self::Headless(rig.spawn(command.stdout(Stdio::null()))?))
    }

    pub(super) fn in_terminal(rig: &Rig, command: &Command) -> Result<Self> {
        let mut tmux = tmux(&["new-session", "-d", "-x", "200", "-y", "50", "-c"]);
        // Given `TMUX`, some would open a pane and a process for each teammate.
        tmux.arg(rig.project()).args(["env", "-i", "TERM=xterm-256color", "LANG=C.UTF-8"]);
        for (name, value) in command.get_envs() {
            tmux.arg(OsString::from_iter([name, "=".as_ref(), value.unwrap_or_default()]));
        }
        output(tmux.arg(command.get_program()).args(command.get_args()))?;
        Ok(Self::Terminal)
    }

    /// Waits for the screen to show `text`, and then presses `keys`.
    pub(super) fn press_at(&self, text: &str, keys: &str) -> Result<()> {
        let began = Instant::now();
        while !self.last_words().contains(text) {
            ensure!(began.elapsed() < PATIENCE, "no {text:?} in:\n{}", self.last_words());
            std::thread::sleep(Duration::from_millis(100));
        }
        output(&mut tmux(&["send-keys", keys])).map(drop)
    }

    /// Its screen or its error output.
    pub(crate) fn last_words(&self) -> String {
        let words = match self {
            Self::Headless(run) => run.errors(),
            Self::Terminal => output(&mut tmux(&["capture-pane", "-p"])),
        };
        words.unwrap_or_else(|error| error.to_string())
    }
}
