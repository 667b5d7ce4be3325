//! The one description of a team, which a team file and a model's `TeamCreate` call both fill in.
//!
//! The comments on these fields are also what models and editors are shown about them.

use std::num::NonZeroU32;
use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray, VariantNames};

use crate::lenient::{Scalar, list, optional_list};
use crate::{Driver, MemberName, Scope, TaskId};

/// A team and its work.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TeamSpec {
    /// What the team is for, in one line
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Values that {{name}} inserts
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub inputs: IndexMap<String, InputSpec>,
    /// The goal and the agreed interfaces; every member sees it
    #[serde(skip_serializing_if = "Option::is_none")]
    pub brief: Option<String>,
    /// Files and command output that every member sees
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<ContextSpec>,
    /// The teammates
    #[serde(deserialize_with = "list")]
    pub members: Vec<MemberSpec>,
    /// The work
    #[serde(deserialize_with = "list")]
    pub tasks: Vec<TaskSpec>,
}

/// A value that the user supplies.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct InputSpec {
    /// What to ask for
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Without it, the input is required
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Scalar>,
}

/// One source of shared context.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ContextSpec {
    /// A file's text
    File(PathBuf),
    /// A shell command's output
    Command(String),
    /// The diff of a revision or range; if empty, of uncommitted work, else of the branch
    Diff(String),
}

/// A teammate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct MemberSpec {
    /// Unique in the team
    pub name: MemberName,
    /// An agent type to take the role from
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Instructions for this member alone
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// haiku, sonnet, opus or a model id; by default the lead's
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Another vendor's agent to run it: claude, codex, gemini, opencode, or a command that speaks ACP
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub driver: Option<Driver>,
    /// How hard the model thinks
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    /// Its only work tools; [Read, Grep, Glob] is read-only
    #[serde(default, deserialize_with = "optional_list", skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// Skills to preload
    #[serde(default, deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<String>,
    /// Globs of files to preload
    #[serde(default, deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub knowledge: Vec<String>,
    /// Globs of the only files that it may change
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<String>>")]
    pub writes: Option<Scope>,
    /// The folder of the project that it works in
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<PathBuf>,
    /// What it may do unasked; never more than its creator
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub permission_mode: Option<PermissionMode>,
    /// The most requests that it may make
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_turns: Option<NonZeroU32>,
    /// Who must approve its plan before it may edit
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub require_plan: Option<Approver>,
    /// Gives it a git checkout of its own
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub isolation: Option<Isolation>,
    /// A command that prepares its worktree
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    /// How many copies to make, named NAME-1, NAME-2 and so on
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<NonZeroU32>,
    /// Its colour in the terminal
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub color: Option<Color>,
    /// Leaves it out, with its tasks, unless this holds
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<Condition>,
}

impl MemberSpec {
    /// A member with every default.
    pub fn named(name: MemberName) -> Self {
        Self {
            name,
            agent: None,
            prompt: None,
            model: None,
            driver: None,
            effort: None,
            tools: None,
            skills: Vec::new(),
            knowledge: Vec::new(),
            writes: None,
            cwd: None,
            permission_mode: None,
            max_turns: None,
            require_plan: None,
            isolation: None,
            setup: None,
            count: None,
            color: None,
            when: None,
        }
    }
}

/// A piece of work.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TaskSpec {
    /// By default the next number
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<TaskId>,
    /// A short title
    pub subject: String,
    /// All that its owner needs to know
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Without one, any idle member that fits takes it
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<MemberName>,
    /// The agent type that may take it
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// Tasks that must complete first; their results are passed on
    #[serde(default, deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub blocked_by: Vec<TaskId>,
    /// Globs of the files that it changes, held while it runs
    #[serde(default, skip_serializing_if = "Scope::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub writes: Scope,
    /// A command that must pass
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    /// A member that must approve it
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<MemberName>,
    /// Makes one copy for each of these members
    #[serde(default, deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub each: Vec<MemberName>,
    /// Repeats it; each round sees the results of the one before
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rounds: Option<NonZeroU32>,
    /// A file to save the result in
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<PathBuf>,
}

/// Something that may be true of the project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Condition {
    /// A file matches one of these globs
    Exists(#[schemars(with = "Vec<String>")] Scope),
    /// A file in the change under review matches one of these globs
    Changed(#[schemars(with = "Vec<String>")] Scope),
}

/// Declares an enum of words that are spelt the same in files, flags and JSON.
macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $name:ident $variants:tt) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema, Display, EnumString, VariantArray, VariantNames)]
        #[serde(rename_all = "camelCase")]
        #[strum(serialize_all = "camelCase", ascii_case_insensitive)]
        #[allow(missing_docs, reason = "a comment on a variant would bloat its schema")]
        pub enum $name $variants
    };
}

keywords! {
    /// How hard a model thinks.
    pub enum Effort { Low, Medium, High, Xhigh, Max }
}

keywords! {
    /// What a member may do without asking, ordered from least to most.
    #[derive(Default)]
    pub enum PermissionMode {
        Plan,
        DontAsk,
        #[default]
        #[serde(alias = "manual")]
        #[strum(to_string = "default", serialize = "manual")]
        Default,
        AcceptEdits,
        BypassPermissions,
    }
}

keywords! {
    /// Who decides on a request for approval.
    pub enum Approver { Lead, User }
}

keywords! {
    /// How a member's files are kept apart from the user's.
    pub enum Isolation { Worktree }
}

keywords! {
    /// A member's colour.
    pub enum Color { Blue, Green, Yellow, Purple, Orange, Pink, Cyan, Red }
}
