//! The products that are compared. Each has an adapter, which sets it up and words the work as calls of its tools.

mod claude_code;
mod codex;
mod jcode;
mod kumi;
mod session;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use kumi_testkit::{Block, Request, Wire};
use serde::{Deserialize, Serialize};

pub(crate) use self::codex::ripgrep;
pub(crate) use self::kumi::Kumi;
pub(crate) use self::session::Session;
use crate::job::{Job, Step};
use crate::play::{Relay, Script};
use crate::rig::{Bench, LEAD, Rig, output};

/// What the user types. The scripted server knows a peer's member by such a mark.
pub(crate) const PROMPT: &str = "@@team-lead@@ Have a team do the job.";

#[derive(
    Debug, Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum, strum::Display,
)]
pub(crate) enum Product {
    #[value(skip)]
    Kumi,
    #[strum(to_string = "Claude Code")]
    ClaudeCode,
    #[strum(to_string = "jcode")]
    Jcode,
    Codex,
}

impl Product {
    /// A peer's npm package and its version.
    pub(crate) fn package(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Kumi => None,
            Self::ClaudeCode => Some(("@anthropic-ai/claude-code-linux-x64", "2.1.358")),
            Self::Jcode => Some(("@1jehuang/jcode-linux-x64", "1.1.0")),
            Self::Codex => Some(("@openai/codex", "0.177.4")),
        }
    }

    pub(crate) fn adapter(self, bench: &Bench) -> Arc<dyn Adapter> {
        let modules = bench.peers.join("node_modules");
        match self {
            Self::Kumi => Arc::new(Kumi::headless(Wire::Messages)),
            Self::ClaudeCode => Arc::new(claude_code::ClaudeCode::new(&modules)),
            Self::Jcode => Arc::new(jcode::Jcode::new(&modules)),
            Self::Codex => Arc::new(codex::Codex::new(&modules)),
        }
    }
}

/// Installs the peers' native binaries in `folder`, running none of their code.
pub(crate) fn install(peers: &[Product], folder: &Path) -> Result<()> {
    let packages = peers.iter().filter_map(|peer| peer.package());
    let mut npm = Command::new("npm");
    npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]);
    npm.arg("--prefix")
        .arg(folder)
        .args(packages.map(|(name, version)| format!("{name}@{version}")));
    output(&mut npm).map(drop)
}

pub(crate) trait Adapter: Send + Sync + 'static {
    /// The format in which it speaks to the server.
    fn wire(&self) -> Wire;

    /// The file that it reads a project's instructions from.
    fn instructions(&self) -> &'static str;

    /// Configures it, and gives the quickest command that takes `prompt` to a model.
    fn headless(&self, rig: &Rig, prompt: &str) -> Result<Command>;

    /// Starts it on `prompt`, in the lightest mode that has teams.
    fn start_team(&self, rig: &Rig, prompt: &str) -> Result<Session>;

    fn script(self: Arc<Self>, job: Arc<Job>) -> Box<dyn Script>;

    fn step(&self, step: &Step) -> Block;

    /// The steps that show all of the uncommitted changes, whose text ends with `ending`.
    fn see_diff(&self, ending: String) -> Vec<Step> {
        vec![Step::Run { command: "git diff".into(), ending }]
    }

    fn spawn(&self, name: &str, prompt: &str) -> Block;

    /// A message that wakes its recipient.
    fn send(&self, to: &str, message: &str) -> Block;

    /// A teammate's message to the lead.
    fn report(&self, message: &str) -> Block {
        self.send(LEAD, message)
    }

    /// The call that waits for a message, unless ending the turn does that.
    fn wait(&self) -> Option<Block> {
        None
    }

    /// The call that a lead must make to be given its teammates' last words.
    fn gather(&self) -> Option<Block> {
        self.wait()
    }

    /// Like [`wait`](Self::wait), for a lead that has called [`gather`](Self::gather) before.
    fn wait_as_lead(&self) -> Option<Block> {
        self.wait()
    }

    /// Sees each request before it is answered.
    fn hear(&self, _request: &Request) {}
}

fn relay(peer: Arc<impl Adapter>, job: Arc<Job>) -> Box<dyn Script> {
    Box::new(Relay::new(peer, job))
}

fn marked(name: &str, prompt: &str) -> String {
    format!("@@{name}@@ {prompt}")
}
