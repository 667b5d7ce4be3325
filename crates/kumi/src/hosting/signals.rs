//! The signals that end a host, leaving its team resumable.

use std::fs;
use std::future::pending;

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::error::{Error, Result, Status};

pub(crate) struct Signals {
    interrupt: Signal,
    terminate: Signal,
    hangup: Option<Signal>,
}

impl Signals {
    pub(crate) fn listen() -> Result<Self> {
        let listen = |kind| signal(kind).map_err(Error::cannot("listen for signals"));
        Ok(Self {
            interrupt: listen(SignalKind::interrupt())?,
            terminate: listen(SignalKind::terminate())?,
            hangup: hangup_would_kill().then(|| listen(SignalKind::hangup())).transpose()?,
        })
    }

    /// Waits for a signal, and returns the exit status that stands for it.
    pub(crate) async fn next(&mut self) -> Status {
        let hangup = async {
            match &mut self.hangup {
                Some(hangup) => hangup.recv().await,
                None => pending().await,
            }
        };
        tokio::select! {
            _ = self.interrupt.recv() => Status::Interrupted,
            _ = self.terminate.recv() => Status::Terminated,
            _ = hangup => Status::HungUp,
        }
    }
}

/// Listening for a hang-up would undo `nohup`. Where there is no `/proc` to ask, the signal keeps
/// its effect, and a team that it kills resumes as after any crash.
fn hangup_would_kill() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & 1 == 0)
}
