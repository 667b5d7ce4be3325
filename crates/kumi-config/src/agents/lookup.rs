//! Finds the agent that a member names.

use std::path::Path;
use std::sync::Arc;

use super::{Agent, read};
use crate::loader::{Loader, file_stem, is_markdown};
use crate::site::Author;
use crate::sources::real;
use crate::syntax::{spelling, text};
use crate::{Config, FileError, Origin, Problem, Severity, listing};

/// How many names an error lists.
const NAMES_SHOWN: usize = 20;

/// An agent that cannot be used. The message suits a model as well as a user.
#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    /// No agent has this name.
    #[error("there is no agent `{name}`{suggestion}; the agents include {}", known.join(", "))]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// A question about the nearest name, or nothing.
        suggestion: String,
        /// The first few names.
        known: Vec<String>,
    },
    /// Its file cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
}

impl AgentError {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        match self {
            Self::Unknown { .. } => {
                Some("`kumi inspect` lists the agent files and their problems".into())
            }
            Self::File(error) => error.hint(),
        }
    }
}

impl Config {
    /// The agent with this name, file name or path. The text may come from a model.
    ///
    /// A path has to be a Markdown file in the working directories. A model could have written
    /// that file, so unless it was loaded at the start it is read as if nobody trusted it.
    pub fn agent(&self, name: &str) -> Result<Arc<Agent>, AgentError> {
        let name = name.trim();
        let stem = name.strip_suffix(".md").unwrap_or(name);
        let is_file = |agent: &Arc<Agent>| !agent.built_in && file_stem(&agent.origin.path) == stem;
        if let Some(agent) = listing::find(&self.agents, name, is_file) {
            return Ok(Arc::clone(agent));
        }
        if !is_markdown(Path::new(name)) {
            let known = self.agents().filter(|agent| agent.description.is_some());
            return Err(AgentError::Unknown {
                name: text::printable(name),
                suggestion: spelling::suggestion(name, self.agents.keys().map(String::as_str)),
                known: known.take(NAMES_SHOWN).map(|agent| agent.name.clone()).collect(),
            });
        }

        let sources = &self.site.sources;
        let [near, far] =
            [&sources.cwd, &sources.project_root].map(|base| sources.resolve(base, name));
        let written = if near.exists() { &near } else { &far };
        let path = real(written);
        let is_loaded = |agent: &&Arc<Agent>| {
            agent.origin.path.file_name() == near.file_name() && real(&agent.origin.path) == path
        };
        if let Some(agent) = self.agents().find(is_loaded) {
            return Ok(Arc::clone(agent));
        }
        let more = &self.settings().permissions.additional_directories;
        let mut working = more.iter().chain([&sources.project_root]);
        if !(is_markdown(&path) && working.any(|dir| path.starts_with(real(dir)))) {
            return Err(
                FileError::new(&near, "an agent file must be in the working directories").into()
            );
        }
        self.read_agent(written, &Author::Unknown)
    }

    /// The agent in a file that the user chose, such as one in the team file that they named.
    /// It may be anywhere, and all of it applies.
    pub fn approved_agent(&self, path: &Path) -> Result<Arc<Agent>, AgentError> {
        let sources = &self.site.sources;
        self.read_agent(&sources.resolve(&sources.cwd, path), &Author::User)
    }

    /// A file is read once in a run, so that nobody can loosen a role that is in use by editing it.
    fn read_agent(&self, path: &Path, author: &Author) -> Result<Arc<Agent>, AgentError> {
        let key = (path.to_owned(), self.site.trusts(author));
        let mut known = self.agents_by_path.lock();
        if let Some(agent) = known.get(&key) {
            return Ok(Arc::clone(agent));
        }
        let text = text::require(path)?.intact()?;
        let loader = Loader::new(&self.site);
        let agent =
            read::agent(&loader.reading(author, Origin::file(path)), self.settings(), &text, None);
        let report = loader.finish();
        let Some(mut agent) = agent else {
            let why = report.inventory.problems.first().map_or("", |problem| &problem.message);
            return Err(FileError::new(path, why).into());
        };
        agent.problems.extend(report.withheld.iter().map(|withheld| {
            let message = format!("only a file in an `agents` folder can have {}", withheld.power);
            Problem::new(Severity::Warning, path, message)
        }));
        Ok(Arc::clone(known.entry(key).or_insert(Arc::new(agent))))
    }
}
