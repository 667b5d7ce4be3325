//! Hooks as values: when each fires, what it runs and where it came from.

mod matcher;
pub(crate) mod read;

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

pub use self::matcher::Matcher;
use crate::Origin;

/// A moment at which Kumi runs hooks, named as in settings files.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
)]
#[allow(missing_docs, reason = "the names are the documented ones")]
pub enum HookEvent {
    TeammateIdle,
    TaskCreated,
    TaskCompleted,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    PermissionRequest,
    UserPromptSubmit,
    SessionStart,
    SessionEnd,
    Stop,
    SubagentStart,
    SubagentStop,
    Notification,
    PreCompact,
}

/// One handler for one event.
#[derive(Debug, Clone, PartialEq)]
pub struct Hook {
    /// When it fires. An agent file's `Stop` stays `Stop`: the caller knows whether the role is a
    /// subagent's.
    pub event: HookEvent,
    /// Which tools, sources or agent types it fires for.
    pub matcher: Matcher,
    /// What it runs.
    pub handler: Handler,
    /// Its `if`: a permission rule that the tool call must match.
    pub condition: Option<String>,
    /// How long it may take, if it says.
    pub timeout: Option<Duration>,
    /// Whether it fires only once.
    pub once: bool,
    /// The file, and perhaps the plugin, that declares it.
    pub origin: Origin,
    /// The folder of the skill that declares it, for `CLAUDE_SKILL_DIR`.
    pub skill_dir: Option<PathBuf>,
}

/// What a hook runs. No variable in it has been expanded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Handler {
    /// A program that gets the event on its standard input.
    Command {
        /// A shell command or, with `args`, a program.
        command: String,
        /// If present, no shell is used.
        args: Option<Vec<String>>,
        /// Its `async`: nothing waits for it, and it decides nothing.
        background: bool,
    },
    /// A POST of the event as JSON.
    Http {
        /// Where to.
        url: String,
        /// Values may name variables, as `$VAR` or `${VAR}`.
        headers: IndexMap<String, String>,
        /// The only variables that headers may name.
        allowed_env_vars: Vec<String>,
    },
    /// A question for a model.
    Prompt {
        /// `$ARGUMENTS` stands for the event.
        prompt: String,
        /// The model to ask, if it says.
        model: Option<String>,
        /// Whether a refusal goes back to the member and lets it carry on.
        continue_on_block: bool,
    },
}
