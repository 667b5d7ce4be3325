//! What hooks are told: the event, the member that it concerns, and both as Claude Code's JSON.

use std::path::PathBuf;
use std::time::Duration;

use kumi_config::HookEvent;
use kumi_core::{Effort, MemberName, PermissionMode, TaskId};
use kumi_permissions::{Action, Effect};
use serde_json::{Value, json};

/// The member that an event concerns.
#[derive(Debug, Clone)]
pub struct Caller {
    /// The run's id.
    pub session_id: String,
    /// The member's conversation as a file, which must be current when a hook runs.
    pub transcript_path: PathBuf,
    /// The folder that it works in, where command hooks start.
    pub cwd: PathBuf,
    /// The root of its tree: the project's root, or its own worktree.
    pub root: PathBuf,
    /// Its permission mode.
    pub permission_mode: PermissionMode,
    /// How hard its model thinks, if that is set.
    pub effort: Option<Effort>,
    /// Its name.
    pub member: MemberName,
    /// Its agent type, which `SubagentStart` and `SubagentStop` match on.
    pub agent_type: String,
    /// The team's name.
    pub team: String,
}

/// A task that is being created or completed.
#[derive(Debug, Clone)]
pub struct Task {
    /// Its id.
    pub id: TaskId,
    /// Its title.
    pub subject: String,
    /// Its description; may be empty.
    pub description: String,
}

/// A tool call.
#[derive(Clone, Copy)]
pub struct ToolCall<'a> {
    /// The provider's id for the call.
    pub id: &'a str,
    /// The tool, its input, and what it does, which a hook's `if` is tested against.
    pub action: Action<'a>,
}

/// A member that is about to end its turn.
#[derive(Debug, Clone, Default)]
pub struct Stopping {
    /// Whether a hook has already sent it back.
    pub sent_back: bool,
    /// Its last text.
    pub last_message: String,
}

/// A moment at which hooks run.
#[derive(Clone)]
pub enum Event<'a> {
    /// A teammate is about to go idle.
    TeammateIdle,
    /// A task is being created.
    TaskCreated(Task),
    /// A task is at its gates.
    TaskCompleted(Task),
    /// A tool is about to be called.
    PreToolUse(ToolCall<'a>),
    /// The user is about to be asked about a call.
    PermissionRequest(ToolCall<'a>),
    /// A call succeeded.
    PostToolUse {
        /// The call.
        call: ToolCall<'a>,
        /// Its result.
        response: Value,
        /// How long it took.
        duration: Duration,
    },
    /// A call failed.
    PostToolUseFailure {
        /// The call.
        call: ToolCall<'a>,
        /// What the model will be told.
        error: String,
    },
    /// The user sent a prompt.
    UserPromptSubmit {
        /// Its text.
        prompt: String,
    },
    /// A conversation begins.
    SessionStart {
        /// `startup`, `resume`, `clear` or `compact`.
        source: &'static str,
        /// The model's id.
        model: String,
    },
    /// The run ends.
    SessionEnd {
        /// `clear`, `prompt_input_exit` or `other`.
        reason: &'static str,
    },
    /// The lead is about to end its turn.
    Stop(Stopping),
    /// The caller, a subagent, is starting.
    SubagentStart,
    /// The caller, a subagent, is about to finish.
    SubagentStop(Stopping),
    /// The user's attention is wanted.
    Notification {
        /// Such as `permission_prompt` or `idle_prompt`.
        kind: &'static str,
        /// What to tell the user.
        message: String,
    },
    /// A conversation is about to be summarised.
    PreCompact {
        /// Whether the user asked for it.
        manual: bool,
        /// What the user wants the summary to keep.
        instructions: String,
    },
}

impl Event<'_> {
    /// The event's name.
    pub fn kind(&self) -> HookEvent {
        match self {
            Self::TeammateIdle => HookEvent::TeammateIdle,
            Self::TaskCreated(_) => HookEvent::TaskCreated,
            Self::TaskCompleted(_) => HookEvent::TaskCompleted,
            Self::PreToolUse(_) => HookEvent::PreToolUse,
            Self::PermissionRequest(_) => HookEvent::PermissionRequest,
            Self::PostToolUse { .. } => HookEvent::PostToolUse,
            Self::PostToolUseFailure { .. } => HookEvent::PostToolUseFailure,
            Self::UserPromptSubmit { .. } => HookEvent::UserPromptSubmit,
            Self::SessionStart { .. } => HookEvent::SessionStart,
            Self::SessionEnd { .. } => HookEvent::SessionEnd,
            Self::Stop(_) => HookEvent::Stop,
            Self::SubagentStart => HookEvent::SubagentStart,
            Self::SubagentStop(_) => HookEvent::SubagentStop,
            Self::Notification { .. } => HookEvent::Notification,
            Self::PreCompact { .. } => HookEvent::PreCompact,
        }
    }

    pub(crate) fn call(&self) -> Option<&ToolCall<'_>> {
        match self {
            Self::PreToolUse(call)
            | Self::PermissionRequest(call)
            | Self::PostToolUse { call, .. }
            | Self::PostToolUseFailure { call, .. } => Some(call),
            _ => None,
        }
    }

    /// What matchers are tested against. Events without a key ignore them.
    pub(crate) fn match_key<'s>(&'s self, caller: &'s Caller) -> Option<&'s str> {
        match self {
            Self::SessionStart { source: key, .. }
            | Self::SessionEnd { reason: key }
            | Self::Notification { kind: key, .. } => Some(key),
            Self::SubagentStart | Self::SubagentStop(_) => Some(&caller.agent_type),
            Self::PreCompact { manual, .. } => Some(if *manual { "manual" } else { "auto" }),
            _ => self.call().map(|call| call.action.tool),
        }
    }

    /// The JSON that a hook receives.
    pub(crate) fn input(&self, caller: &Caller) -> Value {
        let mut input = json!({
            "session_id": caller.session_id,
            "transcript_path": caller.transcript_path.to_string_lossy(),
            "cwd": caller.cwd.to_string_lossy(),
            "hook_event_name": self.kind(),
            "permission_mode": caller.permission_mode,
            "team_name": caller.team,
            "teammate_name": caller.member,
            "agent_id": format!("{}@{}", caller.member, caller.team),
            "agent_type": caller.agent_type,
        });
        let effort = caller.effort.map(|level| json!({"effort": {"level": level}}));
        let parts = [effort, self.call().map(ToolCall::fields), Some(self.fields(caller))];
        for part in parts.into_iter().flatten() {
            if let (Value::Object(input), Value::Object(part)) = (&mut input, part) {
                input.extend(part);
            }
        }
        input
    }

    fn fields(&self, caller: &Caller) -> Value {
        match self {
            Self::TeammateIdle
            | Self::SubagentStart
            | Self::PreToolUse(_)
            | Self::PermissionRequest(_) => json!({}),
            Self::TaskCreated(task) | Self::TaskCompleted(task) => {
                let mut fields = json!({
                    "task_id": task.id,
                    "task_subject": task.subject,
                    "task_name": task.subject,
                    "task_description": task.description,
                });
                if matches!(self, Self::TaskCompleted(_)) {
                    fields["completion_status"] = "success".into();
                }
                fields
            }
            Self::PostToolUse { response, duration, .. } => {
                json!({"tool_response": response, "duration_ms": duration.as_millis()})
            }
            Self::PostToolUseFailure { error, .. } => json!({"error": error}),
            Self::UserPromptSubmit { prompt } => json!({"prompt": prompt}),
            Self::SessionStart { source, model } => json!({"source": source, "model": model}),
            Self::SessionEnd { reason } => json!({"reason": reason}),
            Self::Stop(stopping) | Self::SubagentStop(stopping) => {
                let mut fields = json!({"stop_hook_active": stopping.sent_back, "last_assistant_message": stopping.last_message});
                if matches!(self, Self::SubagentStop(_)) {
                    fields["agent_transcript_path"] =
                        caller.transcript_path.to_string_lossy().into();
                }
                fields
            }
            Self::Notification { kind, message } => {
                json!({"notification_type": kind, "message": message})
            }
            Self::PreCompact { instructions, .. } => {
                json!({"trigger": self.match_key(caller), "custom_instructions": instructions})
            }
        }
    }
}

impl ToolCall<'_> {
    fn fields(&self) -> Value {
        let mut input = self.action.input.clone();
        // Hooks count on an absolute path, though a model may give a relative one.
        if let Effect::Read(target) | Effect::Edit(target) = self.action.effect
            && let Some(path) = input.get_mut("file_path")
        {
            *path = target.written.components().collect::<PathBuf>().to_string_lossy().into();
        }
        json!({"tool_name": self.action.tool, "tool_input": input, "tool_use_id": self.id})
    }
}
