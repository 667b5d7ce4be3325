//! A project in a temporary folder, and short ways to declare and fire its hooks.

use std::sync::Arc;

use async_trait::async_trait;
use kumi_config::{Handler, Hook, HookEvent, Origin};
use kumi_core::{Effort, PermissionMode};
use kumi_hooks::{Caller, Event, Hooks, Judge, Outcome, Setup, Task, ToolCall};
use kumi_permissions::{Action, Effect, Places};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Team {
    pub(crate) hooks: Hooks,
    pub(crate) caller: Caller,
    _folder: TempDir,
}

/// Objects to any prompt that mentions a draft.
struct ScriptedJudge;

#[async_trait]
impl Judge for ScriptedJudge {
    async fn answer(
        &self,
        _: &Caller,
        model: Option<&str>,
        prompt: &str,
    ) -> Result<String, String> {
        match model {
            Some("down") => Err("overloaded".into()),
            _ if prompt.contains("下書き") => {
                Ok("```json\n{\"ok\": false, \"reason\": \"未完成\"}\n```".into())
            }
            _ => Ok(r#"{"ok": true}"#.into()),
        }
    }
}

impl Team {
    pub(crate) fn new(hooks: impl IntoIterator<Item = Hook>) -> Self {
        let folder = TempDir::new().expect("there is room");
        let root = folder.path().canonicalize().expect("it exists");
        let places = Places {
            home: root.join("home"),
            project: root.clone(),
            directories: Vec::new(),
            claude_config: root.join("claude"),
            kumi_config: root.join("kumi"),
            state: root.join("state"),
        };
        let env = [("PATH", "/usr/bin:/bin"), ("TOKEN", "t0ken"), ("OTHER", "private")];
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let caller = Caller {
            session_id: "s1".into(),
            transcript_path: root.join("transcript.jsonl"),
            cwd: root.clone(),
            root: root.clone(),
            permission_mode: PermissionMode::AcceptEdits,
            effort: Some(Effort::High),
            member: "backend".parse().expect("it is a name"),
            agent_type: "api-developer".into(),
            team: "auth".into(),
        };
        let setup = Setup { places, env, scratch: root, judge: Arc::new(ScriptedJudge) };
        Self { hooks: Hooks::new(hooks, setup), caller, _folder: folder }
    }

    pub(crate) async fn fire(&self, event: Event<'_>) -> Outcome {
        self.hooks.fire(&self.caller, event).await
    }

    pub(crate) fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.caller.root.join(file)).expect("a hook wrote it")
    }
}

pub(crate) fn hook(event: HookEvent, handler: Handler) -> Hook {
    Hook {
        event,
        matcher: Default::default(),
        handler,
        condition: None,
        timeout: None,
        once: false,
        origin: Origin::file("settings.json"),
        skill_dir: None,
    }
}

pub(crate) fn command(event: HookEvent, script: &str) -> Hook {
    hook(event, Handler::Command { command: script.into(), args: None, background: false })
}

/// Fires `event` at one command hook for each script.
pub(crate) async fn outcome(event: Event<'_>, scripts: &[&str]) -> Outcome {
    Team::new(scripts.iter().map(|script| command(event.kind(), script))).fire(event).await
}

pub(crate) fn task(description: &str) -> Task {
    Task {
        id: "1".parse().expect("it is an id"),
        subject: "認証".into(),
        description: description.into(),
    }
}

pub(crate) fn call(tool: &str) -> ToolCall<'_> {
    ToolCall { id: "call-1", action: Action { tool, input: &Value::Null, effect: Effect::Other } }
}
