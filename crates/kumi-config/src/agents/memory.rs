//! The folder in which an agent keeps notes between runs.

use std::path::PathBuf;

use strum::{EnumString, VariantNames};

use crate::loader::Reading;
use crate::sources::real;
use crate::syntax::text;
use crate::{FileError, Power, limits};

const INDEX: &str = "MEMORY.md";

#[derive(Clone, Copy, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(super) enum Scope {
    User,
    Project,
    Local,
}

/// An agent's notes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Memory {
    /// Where the agent may read and write, whatever its tools. It may not exist yet.
    pub dir: PathBuf,
}

impl Memory {
    pub(super) fn locate(reading: &Reading<'_>, scope: Scope, agent: &str) -> Option<Self> {
        let site = reading.loader.site;
        let project = site.sources.project_root.join(".claude");
        let parent = match scope {
            Scope::User => site.claude_dir.join("agent-memory"),
            Scope::Project => project.join("agent-memory"),
            Scope::Local => project.join("agent-memory-local"),
        };
        let dir = parent.join(agent.replace(|c: char| !(c.is_alphanumeric() || c == '_'), "-"));
        // The project may have put a link at any step of the way.
        let author = site.project_author();
        let may_follow = |path| reading.loader.may_follow(&author, path);
        let index = dir.join(INDEX);
        let allowed = reading.grants(Power::Memory)
            && (matches!(scope, Scope::User) || index.ancestors().take(4).all(may_follow));
        allowed.then_some(Self { dir })
    }

    /// The start of its `MEMORY.md`, which is empty if there is none.
    pub fn read(&self) -> Result<String, FileError> {
        let path = self.dir.join(INDEX);
        // The agent writes here, and a link would let it read what it may not.
        if path.exists() && !real(&path).starts_with(real(&self.dir)) {
            return Err(FileError::new(&path, "it is a link that leads out of its folder"));
        }
        let notes = text::read(&path)?.map(|file| file.text).unwrap_or_default();
        let start: String = notes.split_inclusive('\n').take(limits::MEMORY_LINES).collect();
        Ok(text::clip(&start, limits::MEMORY_BYTES).into_owned())
    }
}
