//! Team files, and other saved forms of a team.

mod copies;
mod inputs;
mod library;
mod schema;
mod task_list;
mod tree;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use kumi_core::{InputSpec, TaskId, TeamSpec};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use self::inputs::{Fault, Filler};
pub use self::library::{ListedTeam, TeamPlace};
pub use self::schema::team_schema;
pub use self::task_list::{SavedTask, read_task_list};
use self::tree::{Content, Node};
use crate::syntax::{spelling, text};
use crate::{FileError, limits};

/// A team that cannot be started.
#[derive(Debug, thiserror::Error)]
pub enum TeamError {
    /// Its file is unreadable or wrong.
    #[error(transparent)]
    File(#[from] FileError),
    /// Inputs without a default were not given.
    #[error("the team needs a value for {}", quoted(.0.keys()))]
    MissingInputs(IndexMap<String, InputSpec>),
    /// A value was given for an input that the team does not have.
    #[error("the team has no input `{name}`{}", spelling::suggestion(name, known.iter().map(String::as_str)))]
    UnknownInput {
        /// The name that was given.
        name: String,
        /// The team's inputs.
        known: Vec<String>,
    },
    /// No team has this name.
    #[error("there is no team `{name}`{}", spelling::suggestion(name, known.iter().map(String::as_str)))]
    NotFound {
        /// The name that was asked for.
        name: String,
        /// The teams that there are.
        known: Vec<String>,
    },
    /// The name is that of a file in a project that is not trusted.
    #[error("{} is part of a project that you have not trusted", text::printable(&.0.to_string_lossy()))]
    Untrusted(PathBuf),
}

impl TeamError {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        Some(match self {
            Self::File(error) => return error.hint(),
            Self::MissingInputs(inputs) => {
                let flag = |(name, input): (&String, &InputSpec)| {
                    format!("--var {name}=<{}>", input.description.as_deref().unwrap_or("value"))
                };
                text::printable(&format!(
                    "pass {}",
                    inputs.iter().map(flag).collect::<Vec<_>>().join(" ")
                ))
            }
            Self::UnknownInput { known, .. } if known.is_empty() => {
                "declare it under `inputs`".into()
            }
            Self::UnknownInput { known, .. } => format!("its inputs are {}", quoted(known)),
            Self::NotFound { known, .. } => {
                format!("give a file's path, or one of {}", quoted(known))
            }
            Self::Untrusted(_) => {
                "run `kumi trust`, or approve this one file by giving its path".into()
            }
        })
    }
}

fn quoted<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    text::printable(
        &names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", "),
    )
}

/// A team file that has been parsed, but not yet given its inputs.
#[derive(Debug)]
pub struct TeamFile {
    path: PathBuf,
    text: String,
    root: Node,
    inputs: IndexMap<String, InputSpec>,
}

impl TeamFile {
    /// Reads a file, as JSON if its name says so and otherwise as YAML.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        Self::parse(path, text::require(path)?.intact()?)
    }

    /// Parses `text`, which errors call `path`.
    pub fn parse(path: &Path, text: String) -> Result<Self, FileError> {
        let root = Node::parse(path, &text).map_err(|error| {
            let usual =
                "a team file is YAML or JSON; check the brackets, quotes and indentation here";
            let hint = error.hint().unwrap_or_else(|| usual.to_owned());
            error.showing(&text).with_hint(hint)
        })?;
        let mut file = Self { path: path.to_owned(), text, root, inputs: IndexMap::new() };
        if !matches!(file.root.value, Content::Map(_)) {
            return Err(
                file.error((file.root.offset, "a team file needs `members` or `tasks`".into()))
            );
        }
        file.inputs = file.read_inputs()?;
        Ok(file)
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its text, for the user to copy.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What the team is for.
    pub fn description(&self) -> Option<&str> {
        self.root.get("description")?.text()
    }

    /// The inputs that it takes.
    pub fn inputs(&self) -> &IndexMap<String, InputSpec> {
        &self.inputs
    }

    /// The team, with `given` values or else defaults put in. It has no `inputs` left.
    pub fn instantiate(&self, given: &[(String, String)]) -> Result<TeamSpec, TeamError> {
        let values = self.values(given)?;
        let Content::Map(entries) = &self.root.value else { return Ok(TeamSpec::default()) };
        let entries =
            entries.iter().filter(|(key, _)| !matches!(key.as_str(), "inputs" | "$schema"));
        let object = Filler::new(&values).object(entries).map_err(|fault| self.error(fault))?;
        let team: TeamSpec = self.typed(&self.root, object.into())?;
        if let Some((section, at)) = copies::first_too_many(&team) {
            let limit = limits::COPIED_BYTES >> 20;
            let problem = format!("so many {section} would take over {limit} MiB");
            let error = self.error((self.section(section)[at].offset, problem));
            return Err(error
                .with_hint("lower `count` or `rounds`, or move text to `brief`")
                .into());
        }

        let mut tasks = team.tasks.iter().zip(self.section("tasks"));
        match tasks.find(|(task, _)| task.id.is_none()) {
            Some((_, node)) => {
                Err(self.error((node.offset, "this task needs an `id`".into())).into())
            }
            None => Ok(team),
        }
    }

    /// An error that points at the task with this id, or at the one that it is a copy of.
    pub fn task_error(&self, id: &str, message: &str) -> FileError {
        self.item_error("tasks", "id", id, message)
    }

    /// An error that points at the member with this name, or at the one that it is a copy of.
    pub fn member_error(&self, name: &str, message: &str) -> FileError {
        self.item_error("members", "name", name, message)
    }

    fn item_error(&self, section: &str, key: &str, name: &str, message: &str) -> FileError {
        let named = self.section(section).iter().filter_map(|item| {
            let node = item.get(key)?;
            let suffix = name.strip_prefix(node.text()?)?;
            (!suffix.starts_with(char::is_alphanumeric)).then_some((suffix.len(), node.offset))
        });
        // Of two with the same name, the later one is the mistake.
        match named.rev().min_by_key(|(suffix, _)| *suffix) {
            Some((_, offset)) => self.error((offset, message.to_owned())),
            None => FileError::new(&self.path, message),
        }
    }

    fn section(&self, key: &str) -> &[Node] {
        self.root.get(key).map_or(&[], Node::items)
    }

    fn read_inputs(&self) -> Result<IndexMap<String, InputSpec>, FileError> {
        let entries = match self.root.get("inputs") {
            None | Some(Node { value: Content::Null, .. }) => return Ok(IndexMap::new()),
            Some(Node { value: Content::Map(entries), .. }) => entries,
            Some(node) => {
                return Err(self.error((node.offset, "`inputs` must map names to inputs".into())));
            }
        };
        let read = |(name, node): &(String, Node)| {
            if name.is_empty() || !name.chars().all(inputs::is_name_part) {
                let rule = "an input's name may have only letters, digits, `_` and `-`";
                return Err(self.error((node.offset, rule.into())));
            }
            let value =
                Filler::new(&IndexMap::new()).value("", node).map_err(|fault| self.error(fault))?;
            Ok((name.clone(), self.typed::<Option<InputSpec>>(node, value)?.unwrap_or_default()))
        };
        entries.iter().map(read).collect()
    }

    fn values(&self, given: &[(String, String)]) -> Result<IndexMap<String, String>, TeamError> {
        if let Some((name, _)) = given.iter().find(|(name, _)| !self.inputs.contains_key(name)) {
            let known = self.inputs.keys().cloned().collect();
            return Err(TeamError::UnknownInput { name: text::printable(name), known });
        }
        let defaults = self
            .inputs
            .iter()
            .filter_map(|(name, input)| Some((name.clone(), input.default.clone()?.0)));
        let values: IndexMap<_, _> = defaults.chain(given.iter().cloned()).collect();
        let mut missing = self.inputs.clone();
        missing.retain(|name, _| !values.contains_key(name));
        if missing.is_empty() { Ok(values) } else { Err(TeamError::MissingInputs(missing)) }
    }

    /// Reads `value`, which was made from `node`, and traces any error back to the file.
    fn typed<T: DeserializeOwned>(&self, node: &Node, value: Value) -> Result<T, FileError> {
        serde_path_to_error::deserialize(value).map_err(|error| {
            let culprit = error.path().iter().fold(node, |node, segment| {
                let child = match segment {
                    Segment::Seq { index } => node.items().get(*index),
                    Segment::Map { key } | Segment::Enum { variant: key } => node.get(key),
                    Segment::Unknown => None,
                };
                child.unwrap_or(node)
            });
            self.explain(culprit, &error.inner().to_string())
        })
    }

    /// Puts serde's message in the words of someone who writes YAML.
    fn explain(&self, node: &Node, message: &str) -> FileError {
        let mut quoted = message.split('`').skip(1).step_by(2);
        let word = quoted.next().unwrap_or_default();
        let known: Vec<_> = quoted.collect();
        if message.starts_with("unknown field") || message.starts_with("unknown variant") {
            let is_key = message.starts_with("unknown field") || node.get(word).is_some();
            let kind = if is_key { "key" } else { "value" };
            let nearest =
                spelling::nearest(word, known.iter().copied()).or_else(|| synonym(word, &known));
            let suggestion =
                nearest.map(|meant| format!(" (did you mean `{meant}`?)")).unwrap_or_default();
            return self
                .error((
                    node.get(word).unwrap_or(node).offset,
                    format!("unknown {kind} `{word}`{suggestion}"),
                ))
                .with_hint(format!("the {kind}s here are {}", known.join(", ")));
        }
        let message = [
            ("missing field", "missing key"),
            ("a nonzero u32", "a whole number above 0"),
            ("struct MemberSpec", "a member with a `name`"),
            ("struct TaskSpec", "a task with an `id` and a `subject`"),
            ("struct InputSpec", "`description` and `default` keys"),
            ("sequence", "list"),
        ]
        .iter()
        .fold(message.to_owned(), |message, (theirs, ours)| message.replace(theirs, ours));
        self.error((node.offset, message))
    }

    fn error(&self, (offset, message): Fault) -> FileError {
        FileError::new(&self.path, message).at(&self.text, offset).showing(&self.text)
    }
}

/// The known key that other tools' formats, or a shortened spelling, call `word`.
fn synonym<'a>(word: &str, known: &[&'a str]) -> Option<&'a str> {
    const SYNONYMS: [(&str, &str); 8] = [
        ("dependsOn", "blockedBy"),
        ("needs", "blockedBy"),
        ("after", "blockedBy"),
        ("title", "subject"),
        ("assignee", "owner"),
        ("teammates", "members"),
        ("agents", "members"),
        ("instructions", "prompt"),
    ];
    let meant = SYNONYMS.iter().find(|(other, _)| spelling::same(other, word)).map(|(_, key)| *key);
    let fits = |key: &&str| {
        Some(*key) == meant || word.len() > 2 && (key.starts_with(word) || word.starts_with(key))
    };
    known.iter().copied().find(fits)
}

/// Writes a team as a team file. Tasks without an id are numbered, as a file needs one for each.
pub fn team_to_yaml(team: &TeamSpec) -> Result<String, FileError> {
    let mut team = team.clone();
    let taken: HashSet<_> = team.tasks.iter().filter_map(|task| task.id.clone()).collect();
    let mut free = (1..).map(TaskId::from).filter(|id| !taken.contains(id));
    for task in team.tasks.iter_mut().filter(|task| task.id.is_none()) {
        task.id = free.next();
    }
    serde_saphyr::to_string(&team)
        .map_err(|error| FileError::new(Path::new("the team"), error.to_string()))
}
