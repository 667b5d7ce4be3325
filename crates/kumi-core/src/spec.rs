//! The one description of a team, which a team file and a model's `TeamCreate` call both fill in.
//!
//! The comments on these fields are also what models and editors are shown about them.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use strum::{Display, EnumString, VariantArray, VariantNames};

use crate::lenient::{Scalar, list, optional_list};
use crate::{Driver, Label, MemberName, Scope, Stage, Task, TaskId, Team};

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
    /// What the run must allow; a headless run that does not is refused
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requires: Option<Requirement>,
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

impl TeamSpec {
    /// What a member's briefing starts with, if the team has a brief.
    pub const BRIEF_HEADING: &str = "# The team's brief\n";

    /// The teammates of `team` and the tasks that somebody wrote, as a team that needs no lead.
    ///
    /// What belonged to that one run is left out: its context, its mode, and the lead's model.
    pub fn of(team: &Team) -> Option<Self> {
        let teammates = || team.members().filter(|member| member.is_teammate());
        let briefing = teammates().last()?.briefing.as_deref().unwrap_or_default();
        let brief = briefing
            .strip_prefix(Self::BRIEF_HEADING)
            .and_then(|it| it.split("\n<context ").next());
        let usual = team.lead().map(|lead| &lead.profile.spec.model);
        let members = teammates().map(|member| {
            let mut spec = MemberSpec { when: None, agents: None, ..member.profile.spec.clone() };
            spec.model.take_if(|_| usual == Some(&member.profile.spec.model));
            spec.permission_mode.take_if(|mode| *mode != PermissionMode::Plan);
            spec
        });
        let is_lost =
            |name: &mut MemberName| !team.member(name.as_str()).is_ok_and(|it| it.is_teammate());
        let describe = |task: &Task| {
            let mut spec =
                TaskSpec { id: Some(task.id.clone()), reviewed: None, ..task.spec.clone() };
            spec.owner.take_if(is_lost);
            spec.review.take_if(is_lost);
            spec.blocked_by.retain(|id| {
                team.task(id).is_ok_and(|it| it.stage != Stage::Dropped && it.reviews().is_none())
            });
            spec
        };
        Some(Self {
            brief: brief.map(|brief| brief.trim_end().to_owned()),
            members: members.collect(),
            tasks: team.tasks().filter(|task| task.reviews().is_none()).map(describe).collect(),
            ..Self::default()
        })
    }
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
    Diff(
        #[serde(deserialize_with = "revision_or_keys")]
        #[schemars(schema_with = "revision_or_keys_schema")]
        DiffSpec,
    ),
    /// This text or, if it is a path, that file or folder of Claude Code task files
    TextOrPath(String),
}

/// A change to look at. An empty value counts as left out, so each may be an optional input.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DiffSpec {
    /// A commit, branch or range
    #[serde(skip_serializing_if = "String::is_empty")]
    pub rev: String,
    /// Instead, the number of a pull request, which `gh` fetches
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pr: String,
    /// Only these files and folders
    #[serde(deserialize_with = "lines", skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
}

fn revision_or_keys<'de, D: Deserializer<'de>>(input: D) -> Result<DiffSpec, D::Error> {
    match serde_json::Value::deserialize(input)? {
        serde_json::Value::String(rev) => Ok(DiffSpec { rev, ..DiffSpec::default() }),
        keys => DiffSpec::deserialize(keys).map_err(de::Error::custom),
    }
}

fn revision_or_keys_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"anyOf": [{"type": ["string", "null"]}, generator.subschema_for::<DiffSpec>()]})
}

/// Reads a list in which each line is an item, so that one input can stand for none or many.
fn lines<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let items: Vec<String> = list(input)?;
    let lines = items.iter().flat_map(|item| item.lines()).filter(|line| !line.is_empty());
    Ok(lines.map(str::to_owned).collect())
}

fn some_lines<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<String>>, D::Error> {
    lines(input).map(Some)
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
    /// Tools that it may not use, team tools included
    #[serde(default, deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub disallowed_tools: Vec<String>,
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
    /// Puts its worktree on a worker that has all of these labels; [] is any worker
    #[serde(default, deserialize_with = "optional_list", skip_serializing_if = "Option::is_none")]
    pub worker: Option<Vec<Label>>,
    /// A command that prepares its worktree
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    /// How many copies to make, named NAME-1, NAME-2 and so on
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<NonZeroU32>,
    /// Makes one copy for each of these agent types, named NAME-TYPE
    #[serde(default, deserialize_with = "some_lines", skip_serializing_if = "Option::is_none")]
    pub agents: Option<Vec<String>>,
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
            disallowed_tools: Vec::new(),
            skills: Vec::new(),
            knowledge: Vec::new(),
            writes: None,
            cwd: None,
            permission_mode: None,
            max_turns: None,
            require_plan: None,
            isolation: None,
            worker: None,
            setup: None,
            count: None,
            agents: None,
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
    /// The shape of its result, which Kumi tells the owner and reads back
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub returns: Option<Returns>,
    /// Makes the tasks that its owner creates wait for it, and its dependants wait for them
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subtasks: Option<SubtaskSpec>,
    /// The version that its findings are about. Kumi fills this in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub reviewed: Option<Box<Reviewed>>,
}

/// What the subtasks of a task get, unless they say otherwise.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SubtaskSpec {
    /// A member that must approve each
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<MemberName>,
}

/// Enough about a reviewed version to tell later which lines it had.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reviewed {
    /// The number of lines in each file that differs from `commit`.
    pub lines: BTreeMap<String, usize>,
    /// The commit that has all the other files.
    pub commit: Option<String>,
}

/// Something that may be true of the project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Condition {
    /// A file matches one of these globs
    Exists(#[schemars(with = "Vec<String>")] Scope),
    /// A file in the change under review matches one of these globs
    Changed(#[schemars(with = "Vec<String>")] Scope),
    /// These two values, usually an input and a word, are the same
    Equals([String; 2]),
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

keywords! {
    /// Something that a team cannot work without.
    pub enum Requirement { Edits }
}

keywords! {
    /// What a task's result holds: findings, or a verdict that may refute the findings of others.
    pub enum Returns { Findings, Verdict }
}
