//! What a tool is, to the loop that calls it.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use kumi_core::{Listed, Step};
use kumi_journal::ToolOutput;
use kumi_model::ToolDef;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Seat;

/// How a call may be run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conduct {
    /// It changes nothing, or finds its own work again, so it may run beside others and twice.
    Concurrent,
    /// Its whole effect is on the team and is stored with its result, so it may be tried twice.
    Atomic,
    /// It acts on the world. If it is interrupted, nobody knows how far it got.
    Acting,
}

/// What a call would do, which is what permissions decide on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Intent {
    /// Read this file, or search this folder.
    Read(PathBuf),
    /// Create or change this file.
    Edit(PathBuf),
    /// Run a shell command.
    Run {
        /// The command.
        command: String,
        /// Whether it asks for the network.
        network: bool,
    },
    /// Fetch this URL.
    Fetch(url::Url),
    /// Call an MCP server.
    Mcp,
    /// Start an agent of this type.
    Agent(String),
    /// Load a skill.
    Skill {
        /// Its name.
        name: String,
        /// Its arguments.
        args: String,
    },
    /// Nothing outside the team.
    Team,
}

/// What the checkpoint has granted for an [`Intent`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Permit {
    /// The file that may be read or changed, with its links resolved.
    pub path: PathBuf,
    /// Whether the command may reach the network.
    pub network: bool,
}

/// One call of a tool.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The member that makes it.
    pub seat: &'a Seat,
    /// Its id.
    pub id: &'a str,
    /// The tool's name.
    pub tool: &'a str,
    /// Its input, as hooks may have changed it.
    pub input: &'a Value,
    /// What it may do.
    pub permit: &'a Permit,
    /// The text of the reply that it is part of.
    pub said: &'a str,
    /// Whether a change that was asked for earlier in that reply failed.
    pub after_failure: bool,
}

type Effect = Box<dyn FnOnce(&mut Step<'_>) -> ToolOutput + Send>;

/// The last part of a call: its effect on the team, which is stored together with its result.
pub struct Completion(pub(crate) Effect);

impl Completion {
    /// A call that ends with `effect`.
    pub fn with<T: Into<ToolOutput>>(
        effect: impl FnOnce(&mut Step<'_>) -> T + Send + 'static,
    ) -> Self {
        Self(Box::new(|step| effect(step).into()))
    }

    /// A call that succeeded, with no effect on the team.
    pub fn text(text: impl Into<String>) -> Self {
        ToolOutput::ok(text).into()
    }

    /// A call that failed, with no effect on the team.
    pub(crate) fn error(reason: impl ToString) -> Self {
        ToolOutput::error(reason).into()
    }
}

impl From<ToolOutput> for Completion {
    fn from(output: ToolOutput) -> Self {
        Self::with(|_| output)
    }
}

/// Why a call failed, in words for the model.
#[derive(Debug)]
pub struct ToolError(pub(crate) String);

impl<E: ToString> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

/// Something that a model can call.
#[async_trait]
pub trait Tool: Send + Sync {
    /// What the model is told about it.
    fn definition(&self) -> ToolDef;

    /// How a call with this input may be run.
    fn conduct(&self, input: &Value) -> Conduct;

    /// What a call with this input would do, or why the input makes no sense.
    fn intent(&self, input: &Value) -> Result<Intent, String>;

    /// Runs a call.
    async fn call(&self, call: Call<'_>) -> Result<Completion, ToolError>;
}

/// A [`Tool`] whose input is a type, from which its definition is derived.
#[async_trait]
pub trait Typed: Send + Sync {
    /// The name that models, hooks and permission rules know it by.
    const NAME: &'static str;
    /// Its input. The comment on this type is the tool's description.
    type Input: DeserializeOwned + schemars::JsonSchema + Send;

    /// Adds to the input's schema the fields that are of use only in some runs.
    fn extend_schema(&self, _: &mut Value) {}

    /// How a call with this input may be run.
    fn conduct(input: &Value) -> Conduct;

    /// What a call with this input would do.
    fn intent(_: &Self::Input) -> Intent {
        Intent::Team
    }

    /// Runs a call.
    async fn run(&self, input: Self::Input, call: Call<'_>) -> Result<Completion, ToolError>;
}

#[async_trait]
impl<T: Typed> Tool for T {
    fn definition(&self) -> ToolDef {
        let mut definition = crate::definition::<T::Input>(T::NAME);
        self.extend_schema(&mut definition.schema);
        definition
    }

    fn conduct(&self, input: &Value) -> Conduct {
        T::conduct(input)
    }

    fn intent(&self, input: &Value) -> Result<Intent, String> {
        parse::<T>(input).map(|input| T::intent(&input))
    }

    async fn call(&self, call: Call<'_>) -> Result<Completion, ToolError> {
        self.run(parse::<T>(call.input)?, call).await
    }
}

fn parse<T: Typed>(input: &Value) -> Result<T::Input, String> {
    serde_path_to_error::deserialize(input).map_err(|error| {
        let schema = crate::definition::<T::Input>(T::NAME).schema;
        let fields: Listed =
            schema["properties"].as_object().into_iter().flat_map(|it| it.keys()).collect();
        format!("{} did not run: {error}. Its fields are: {fields}.", T::NAME)
    })
}

/// Tools by name, in the order in which a model is shown them. Cheap to clone.
#[derive(Clone, Default)]
pub struct Toolbox(Vec<Arc<(ToolDef, Box<dyn Tool>)>>);

impl Toolbox {
    /// Adds a tool.
    #[must_use]
    pub fn with(mut self, tool: impl Tool + 'static) -> Self {
        self.0.push(Arc::new((tool.definition(), Box::new(tool))));
        self
    }

    /// Adds all of `other`'s tools.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.0.extend(other.0.iter().cloned());
        self
    }

    /// The tools whose names pass `keep`.
    #[must_use]
    pub fn filter(&self, keep: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|tool| keep(&tool.0.name)).cloned().collect())
    }

    /// What a model is told about them.
    pub fn definitions(&self) -> impl Iterator<Item = &ToolDef> {
        self.0.iter().map(|tool| &tool.0)
    }

    pub(crate) fn get(&self, name: &str) -> Result<&dyn Tool, String> {
        let found = self.0.iter().find(|tool| tool.0.name == name).map(|tool| &*tool.1);
        found.ok_or_else(|| {
            let names: Listed = self.definitions().map(|tool| &tool.name).collect();
            format!("You have no tool named {name}. Yours are: {names}.")
        })
    }
}
