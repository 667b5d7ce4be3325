//! Kumi, with its default tools, the sandbox and the journal's full sync.

use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use kumi_testkit::{Block, Wire, call, json};

use super::{Adapter, Session, claude_code};
use crate::job::{Job, Step};
use crate::play::{Scheduled, Script};
use crate::rig::{NO_BUDGET, Rig};

pub(crate) struct Kumi {
    wire: Wire,
    has_screen: bool,
}

impl Kumi {
    pub(crate) fn headless(wire: Wire) -> Self {
        Self { wire, has_screen: false }
    }

    /// Only with its terminal UI does Kumi stay once the team has nothing to do.
    pub(crate) fn on_screen() -> Self {
        Self { wire: Wire::Messages, has_screen: true }
    }

    fn command(&self, rig: &Rig, args: &[&str]) -> Command {
        let mut kumi = rig.kumi_over(self.wire, args);
        kumi.args(["--permission-mode=acceptEdits", "--allowedTools=Bash", NO_BUDGET]);
        kumi
    }
}

impl Adapter for Kumi {
    fn wire(&self) -> Wire {
        self.wire
    }

    fn instructions(&self) -> &'static str {
        "CLAUDE.md"
    }

    fn headless(&self, rig: &Rig, prompt: &str) -> Result<Command> {
        Ok(self.command(rig, &["run", prompt]))
    }

    fn start_team(&self, rig: &Rig, prompt: &str) -> Result<Session> {
        if self.has_screen {
            Session::in_terminal(rig, &self.command(rig, &[prompt]))
        } else {
            Session::headless(rig, self.headless(rig, prompt)?)
        }
    }

    fn script(self: Arc<Self>, job: Arc<Job>) -> Box<dyn Script> {
        Box::new(Scheduled::new(self, job))
    }

    fn step(&self, step: &Step) -> Block {
        claude_code::step(step)
    }

    fn spawn(&self, name: &str, prompt: &str) -> Block {
        call("Agent", json!({"name": name, "prompt": prompt}))
    }

    fn send(&self, to: &str, message: &str) -> Block {
        claude_code::send(to, message)
    }
}
