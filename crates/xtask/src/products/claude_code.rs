//! Claude Code with Agent Teams in one process, which it has only in its terminal UI.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use kumi_testkit::{API_KEY, Block, Wire, call, json};

use super::{Adapter, Session, marked, relay};
use crate::job::{Job, Step};
use crate::play::Script;
use crate::rig::Rig;

/// With so few tools it is cheapest to send them all, and spare the request that loads them.
const TOOLS: &str = "--tools=Agent,SendMessage,Read,Edit,Write,Bash";
const ENVIRONMENT: [(&str, &str); 10] = [
    ("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1"),
    ("ENABLE_TOOL_SEARCH", "false"),
    ("BASH_MAX_OUTPUT_LENGTH", "100000"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    ("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", "1"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("CLAUDE_CODE_DISABLE_TERMINAL_TITLE", "1"),
    ("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false"),
    ("DISABLE_AUTOUPDATER", "1"),
    ("SHELL", "/bin/bash"),
];

pub(super) struct ClaudeCode(PathBuf);

impl ClaudeCode {
    pub(super) fn new(modules: &Path) -> Self {
        Self(modules.join("@anthropic-ai/claude-code-linux-x64/claude"))
    }

    fn command(&self, rig: &Rig, args: &[&str]) -> Result<Command> {
        let answers = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": [API_KEY[API_KEY.len() - 20..]]},
            "projects": {rig.project().to_string_lossy(): {"hasTrustDialogAccepted": true}},
        });
        let settings = json!({
            "permissions": {"allow": ["Bash", "Read", "Write", "Edit"]},
            "bashOutputMaxChars": 100_000,
        });
        rig.write(rig.home().join(".claude.json"), &answers.to_string())?;
        rig.write(rig.home().join(".claude/settings.json"), &settings.to_string())?;
        let mut claude = rig.command(&self.0);
        claude.envs(rig.server.env(Wire::Messages)).envs(ENVIRONMENT);
        claude.args(args).args([TOOLS, "--disable-slash-commands", "--permission-mode=default"]);
        Ok(claude)
    }
}

pub(super) fn step(step: &Step) -> Block {
    match step {
        Step::Read { path, .. } => call("Read", json!({"file_path": path})),
        Step::Edit { path, old, new } => {
            call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
        }
        Step::Run { command, .. } => call("Bash", json!({"command": command})),
    }
}

pub(super) fn send(to: &str, message: &str) -> Block {
    call("SendMessage", json!({"to": to, "message": message}))
}

impl Adapter for ClaudeCode {
    fn wire(&self) -> Wire {
        Wire::Messages
    }

    fn instructions(&self) -> &'static str {
        "CLAUDE.md"
    }

    fn headless(&self, rig: &Rig, prompt: &str) -> Result<Command> {
        self.command(rig, &["-p", prompt])
    }

    fn start_team(&self, rig: &Rig, prompt: &str) -> Result<Session> {
        Session::in_terminal(rig, &self.command(rig, &[prompt, "--teammate-mode=in-process"])?)
    }

    fn script(self: Arc<Self>, job: Arc<Job>) -> Box<dyn Script> {
        relay(self, job)
    }

    fn step(&self, it: &Step) -> Block {
        step(it)
    }

    fn spawn(&self, name: &str, prompt: &str) -> Block {
        call("Agent", json!({"name": name, "description": name, "prompt": marked(name, prompt)}))
    }

    fn send(&self, to: &str, message: &str) -> Block {
        send(to, message)
    }
}
