//! jcode with a swarm of headless members, which needs its server and terminal UI.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use kumi_testkit::{Block, Request, Value, Wire, call, json};
use parking_lot::{Condvar, Mutex};

use super::{Adapter, Session, marked, relay};
use crate::job::{Job, Step};
use crate::play::Script;
use crate::rig::{LEAD, Rig};

const CONFIG: &str = r#"
provider = { default_provider = "scripted", default_model = "scripted" }
tools.enabled = ["swarm", "read", "edit", "write", "bash", "agentgrep"]
features.memory = false
agents = { swarm_spawn_mode = "headless", swarm_max_concurrent_agents = 1000 }

[providers.scripted]
type = "openai-compatible"
auth = "none"
requires_api_key = false
default_model = "scripted"
models = [{ id = "scripted", context_window = 1000000 }]
"#;
/// The longest message that needs no summary.
const SHORT_BYTES: usize = 240;

/// Members are addressed by ids that only the lead is told. The script passes them on at no cost.
#[derive(Default)]
struct Roster {
    asked_for: Vec<String>,
    ids: HashMap<String, String>,
}

pub(super) struct Jcode {
    binary: PathBuf,
    roster: Mutex<Roster>,
    roster_grew: Condvar,
    /// Whether the lead has a wait for its members running in the background.
    is_gathering: AtomicBool,
}

impl Jcode {
    pub(super) fn new(modules: &Path) -> Self {
        let binary = modules.join("@1jehuang/jcode-linux-x64/bin/jcode-linux-x86_64.bin");
        Self {
            binary,
            roster: Mutex::default(),
            roster_grew: Condvar::new(),
            is_gathering: false.into(),
        }
    }

    fn command(&self, rig: &Rig) -> Result<Command> {
        let config = format!("{CONFIG}base_url = \"{}/v1\"\n", rig.server.url());
        rig.write(rig.home().join(".jcode/config.toml"), &config)?;
        // This setting is part of every request, and by default recommends other providers' models.
        rig.write(rig.home().join(".jcode/swarm-prompt.md"), "Omit `model`.\n")?;
        let mut jcode = rig.command(&self.binary);
        jcode.env("JCODE_NO_TELEMETRY", "1").args(["--no-update", "--provider-profile=scripted"]);
        Ok(jcode)
    }
}

fn tool(name: &str, mut input: Value) -> Block {
    input["intent"] = "work".into();
    if input["message"].as_str().is_some_and(|message| message.len() > SHORT_BYTES) {
        input["tldr"] = "result".into();
    }
    call(name, input)
}

impl Adapter for Jcode {
    fn wire(&self) -> Wire {
        Wire::Chat
    }

    fn instructions(&self) -> &'static str {
        "AGENTS.md"
    }

    fn headless(&self, rig: &Rig, prompt: &str) -> Result<Command> {
        let mut jcode = self.command(rig)?;
        jcode.args(["run", prompt]);
        Ok(jcode)
    }

    fn start_team(&self, rig: &Rig, prompt: &str) -> Result<Session> {
        let session = Session::in_terminal(rig, &self.command(rig)?)?;
        session.press_at("Start a new session", "Escape")?;
        session.press_at("1>", prompt)?;
        // An Enter that follows at once is taken for part of a paste.
        std::thread::sleep(Duration::from_millis(500));
        session.press_at(prompt, "Enter")?;
        Ok(session)
    }

    fn script(self: Arc<Self>, job: Arc<Job>) -> Box<dyn Script> {
        relay(self, job)
    }

    fn step(&self, step: &Step) -> Block {
        match step {
            Step::Read { path, .. } => tool("read", json!({"file_path": path})),
            Step::Edit { path, old, new } => {
                tool("edit", json!({"file_path": path, "old_string": old, "new_string": new}))
            }
            Step::Run { command, .. } => tool("bash", json!({"command": command})),
        }
    }

    /// It cuts a command's output short of the whole diff.
    fn see_diff(&self, ending: String) -> Vec<Step> {
        let half = |cut: &str, ending| Step::Run { command: format!("git diff | {cut}"), ending };
        vec![half("head -c 21000", String::new()), half("tail -c +21001", ending)]
    }

    fn spawn(&self, name: &str, prompt: &str) -> Block {
        self.roster.lock().asked_for.push(name.to_owned());
        tool("swarm", json!({"action": "spawn", "label": name, "prompt": marked(name, prompt)}))
    }

    fn send(&self, to: &str, message: &str) -> Block {
        let mut roster = self.roster.lock();
        self.roster_grew.wait_while(&mut roster, |roster| !roster.ids.contains_key(to));
        let id = &roster.ids[to];
        tool(
            "swarm",
            json!({"action": "dm", "to_session": id, "message": message, "delivery": "wake"}),
        )
    }

    fn report(&self, message: &str) -> Block {
        tool("swarm", json!({"action": "share", "key": "result", "value": message}))
    }

    fn gather(&self) -> Option<Block> {
        let is_needed = !self.is_gathering.swap(true, Ordering::Relaxed);
        is_needed.then(|| tool("swarm", json!({"action": "await_members", "mode": "all"})))
    }

    fn wait_as_lead(&self) -> Option<Block> {
        self.gather()
    }

    fn hear(&self, request: &Request) {
        if request.who() != LEAD {
            return;
        }
        let (mut roster, results) = (self.roster.lock(), request.results());
        if !results.iter().any(|result| result.text.contains("background")) {
            self.is_gathering.store(false, Ordering::Relaxed);
        }
        let words = results.iter().flat_map(|result| result.text.split_whitespace().last());
        for id in words.filter(|word| word.starts_with("session_")) {
            if let Some(name) = roster.asked_for.get(roster.ids.len()).cloned() {
                roster.ids.insert(name, id.to_owned());
            }
        }
        self.roster_grew.notify_all();
    }
}
