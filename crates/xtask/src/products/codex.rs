//! Codex, headless, with its default model, whose work tools are called from JavaScript.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use kumi_testkit::{Block, Wire, call, json};

use super::{Adapter, Session, marked, relay};
use crate::job::{Job, Step};
use crate::play::Script;
use crate::rig::{Bench, LEAD, Rig};

const VENDOR: &str = "@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl";
const CONFIG: &str = r#"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "workspace-write"
web_search = "disabled"
check_for_update_on_startup = false
tool_output_token_limit = 20000
analytics.enabled = false
agents.max_threads = 1000
skills.include_instructions = false
skills.bundled.enabled = false

[features]
apps = false
goals = false
image_generation = false
plugins = false
shell_snapshot = false
sleep_tool = false
view_image = false

[model_providers.scripted]
name = "scripted"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"#;

/// The ripgrep that comes with Codex, whose version is thus pinned, or else the one on the `PATH`.
pub(crate) fn ripgrep(bench: &Bench) -> PathBuf {
    let pinned = bench.peers.join("node_modules").join(VENDOR).join("codex-path/rg");
    if pinned.exists() { pinned } else { "rg".into() }
}

pub(super) struct Codex(PathBuf);

impl Codex {
    pub(super) fn new(modules: &Path) -> Self {
        Self(modules.join(VENDOR).join("bin/codex"))
    }
}

fn shell(command: &str, is_long: bool) -> String {
    let mut input = json!({"cmd": command, "login": false});
    let mut pragma = "";
    if is_long {
        input["max_output_tokens"] = 20_000.into();
        pragma = "// @exec: {\"max_output_tokens\": 20000}\n";
    }
    format!("{pragma}text((await tools.exec_command({input})).output)")
}

impl Adapter for Codex {
    fn wire(&self) -> Wire {
        Wire::Responses
    }

    fn instructions(&self) -> &'static str {
        "AGENTS.md"
    }

    fn headless(&self, rig: &Rig, prompt: &str) -> Result<Command> {
        let config = format!("{CONFIG}base_url = \"{}/v1\"\n", rig.server.url());
        rig.write(rig.home().join(".codex/config.toml"), &config)?;
        let mut codex = rig.command(&self.0);
        codex.envs(rig.server.env(Wire::Responses)).args(["exec", "--skip-git-repo-check", prompt]);
        Ok(codex)
    }

    fn start_team(&self, rig: &Rig, prompt: &str) -> Result<Session> {
        Session::headless(rig, self.headless(rig, prompt)?)
    }

    fn script(self: Arc<Self>, job: Arc<Job>) -> Box<dyn Script> {
        relay(self, job)
    }

    fn step(&self, step: &Step) -> Block {
        let code = match step {
            Step::Read { path, .. } => shell(&format!("cat {path}"), false),
            Step::Run { command, .. } => shell(command, command == "git diff"),
            Step::Edit { path, old, new } => {
                let added = String::from_iter(new.lines().map(|line| format!("+{line}\n")));
                let patch = format!(
                    "*** Begin Patch\n*** Update File: {path}\n@@\n-{old}{added}*** End Patch"
                );
                format!("text(await tools.apply_patch({}))", json!(patch))
            }
        };
        call("functions--exec", code.into())
    }

    fn spawn(&self, name: &str, prompt: &str) -> Block {
        let input =
            json!({"task_name": name, "message": marked(name, prompt), "fork_turns": "none"});
        call("collaboration--spawn_agent", input)
    }

    fn send(&self, to: &str, message: &str) -> Block {
        let target = if to == LEAD { "/root".into() } else { format!("/root/{to}") };
        call("collaboration--send_message", json!({"target": target, "message": message}))
    }

    fn wait(&self) -> Option<Block> {
        Some(call("collaboration--wait_agent", json!({"timeout_ms": 3_600_000})))
    }
}
