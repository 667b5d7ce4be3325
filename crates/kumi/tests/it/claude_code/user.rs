//! A user who has a Claude Code set-up, and the models that try it out.

use std::io::{BufRead, BufReader};
use std::ops::{Deref, DerefMut};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use kumi_testkit::{Block, Request, Response, ToolResult, Value, call, json};

use crate::support::{Finished, World};

/// Long enough for a busy machine. A test that passes never waits for it.
pub(super) const PATIENCE: Duration = Duration::from_secs(40);
/// A hook's command that appends its input to the file that [`User::hook_inputs`] reads.
pub(super) const RECORD: &str = r#"cat >> "$HOME/hook-inputs""#;
pub(super) const ACCEPT_EDITS: &[&str] = &["--permission-mode", "acceptEdits"];
pub(super) const BYPASS: &[&str] = &["--permission-mode", "bypassPermissions"];

/// A world in which a model that has no script, or has come to its end, says "Done."
pub(super) struct User(World);

impl Deref for User {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl DerefMut for User {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.0
    }
}

impl User {
    pub(super) fn new() -> Self {
        Self::of(World::new())
    }

    pub(super) fn of(world: World) -> Self {
        world.server.respond(|_| "Done.");
        Self(world)
    }

    pub(super) fn settings(&self, settings: Value) {
        self.write("~/.claude/settings.json", &settings.to_string());
    }

    pub(super) fn hooks(&self, hooks: Value) {
        self.settings(json!({"hooks": hooks}));
    }

    /// An agent file of the user's, with these further lines of frontmatter.
    pub(super) fn agent(&self, name: &str, fields: &str) {
        let text =
            format!("---\nname: {name}\ndescription: A role\n{fields}\n---\nYou are the {name}.");
        self.write(&format!("~/.claude/agents/{name}.md"), &text);
    }

    pub(super) fn skill(&self, name: &str, fields: &str, body: &str) {
        let text = format!("---\ndescription: About {name}\n{fields}\n---\n{body}");
        self.write(&format!("~/.claude/skills/{name}/SKILL.md"), &text);
    }

    /// Has the model of `who` make these calls in its first reply.
    pub(super) fn tries(&self, who: &str, calls: impl IntoIterator<Item = Block>) {
        self.server.replies(who, [Response::new(calls)]);
    }

    /// What came of the calls in that reply.
    #[track_caller]
    pub(super) fn results<const N: usize>(&self, who: &str) -> [ToolResult; N] {
        let results: Vec<_> = self.request(who, 1).results().into_iter().cloned().collect();
        results.try_into().unwrap()
    }

    #[track_caller]
    pub(super) fn request(&self, who: &str, index: usize) -> Request {
        let request = self.server.requests_from(who).get(index).cloned();
        request
            .unwrap_or_else(|| panic!("{who} made no such request:\n{}", self.server.transcript()))
    }

    /// Runs a lead, which must succeed.
    #[track_caller]
    pub(super) fn run_lead(&self, args: &[&str]) -> Finished {
        self.run(&[&["run", "Go."], args].concat()).exits(0)
    }

    /// Runs a team of one teammate, `dev`, with these further fields. It must succeed.
    #[track_caller]
    pub(super) fn run_dev(&self, fields: &str, args: &[&str]) -> Finished {
        self.run_team(&format!("members: [{{name: dev, prompt: Go., {fields}}}]"), args).exits(0)
    }

    /// Follows the log of the running team until it has a line with `text`.
    #[track_caller]
    pub(super) fn await_log(&self, text: &str) {
        let mut log = self.kumi(&["log", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(log.stdout.take().unwrap()).lines();
        let (sender, found) = mpsc::channel();
        let wanted = text.to_owned();
        thread::spawn(move || sender.send(lines.any(|line| line.unwrap().contains(&wanted))));
        let found = found.recv_timeout(PATIENCE);
        log.kill().and_then(|()| log.wait()).unwrap();
        assert_eq!(found, Ok(true), "the log never said {text:?}");
    }

    /// Waits until the running team asks for its first approval, and returns all that is open.
    #[track_caller]
    pub(super) fn await_approval(&self) -> String {
        self.await_log("asks you");
        self.run(&["approve", "--list"]).exits(0).stdout
    }

    /// The inputs that [`RECORD`] has been given, in order.
    pub(super) fn hook_inputs(&self) -> Vec<Value> {
        self.read("~/hook-inputs").lines().map(|line| line.parse().unwrap()).collect()
    }
}

/// Handlers for an event, in the nested form.
pub(super) fn on(matcher: &str, command: &str) -> Value {
    json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}])
}

/// A hook's command that replies with this `hookSpecificOutput`.
pub(super) fn replying(output: Value) -> String {
    format!("echo '{}'", json!({"hookSpecificOutput": output}))
}

pub(super) fn bash(command: &str) -> Block {
    call("Bash", json!({"command": command}))
}

pub(super) fn read(path: &str) -> Block {
    call("Read", json!({"file_path": path}))
}

pub(super) fn write(path: &str, content: &str) -> Block {
    call("Write", json!({"file_path": path, "content": content}))
}

#[track_caller]
pub(super) fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}

#[track_caller]
pub(super) fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

#[track_caller]
pub(super) fn worked(result: &ToolResult, part: &str) {
    assert!(!result.is_error, "{}", result.text);
    has(&result.text, part);
}

#[track_caller]
pub(super) fn refused(result: &ToolResult, part: &str) {
    assert!(result.is_error, "it was not refused: {}", result.text);
    has(&result.text, part);
}
