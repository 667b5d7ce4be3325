//! The folders that configuration lives in, and whose word each one is.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::claude_state::{ClaudeState, ProjectState};
use crate::sources::real;
use crate::trust::Decisions;
use crate::{FileError, Sources, TrustStore};

/// Who wrote a file.
#[derive(Debug, Clone)]
pub(crate) enum Author {
    /// The user, their administrator or a plugin that they installed.
    User,
    /// Whoever wrote `project`. Until that is trusted, its files may lead only within `boundary`.
    Project { project: PathBuf, boundary: PathBuf },
    /// Anybody, a model included.
    Unknown,
}

impl Author {
    fn of_project(root: &Path) -> Self {
        Self::Project { project: root.to_owned(), boundary: root.to_owned() }
    }
}

/// The sources of one load. The files that decide trust are read only once something depends on it.
pub(crate) struct Site {
    /// Its `cwd`, `project_root` and `add_dirs` are free of links.
    pub(crate) sources: Sources,
    pub(crate) claude_dir: PathBuf,
    real_claude_dir: PathBuf,
    decisions: OnceLock<Result<Decisions, FileError>>,
    claude_state: OnceLock<Result<ClaudeState, FileError>>,
}

impl Site {
    pub(crate) fn new(given: &Sources) -> Self {
        let add_dirs = given.add_dirs.iter().map(|dir| real(&given.resolve(&given.cwd, dir)));
        let sources = Sources {
            cwd: real(&given.cwd),
            project_root: real(&given.project_root),
            add_dirs: add_dirs.collect(),
            ..given.clone()
        };
        let claude_dir = sources.claude_dir();
        Self {
            real_claude_dir: real(&claude_dir),
            claude_dir,
            sources,
            decisions: OnceLock::new(),
            claude_state: OnceLock::new(),
        }
    }

    pub(crate) fn project_author(&self) -> Author {
        Author::of_project(&self.sources.project_root)
    }

    pub(crate) fn trusts(&self, author: &Author) -> bool {
        let project = match author {
            Author::User => return true,
            Author::Unknown => return false,
            Author::Project { .. } if self.sources.trust => return true,
            Author::Project { project, .. } => project,
        };
        let store = || TrustStore::new(&self.sources.user_dir).decisions();
        // A store that cannot be read may hold a refusal.
        let Ok(decisions) = self.decisions.get_or_init(store) else { return false };
        decisions.get(project).copied().unwrap_or_else(|| {
            self.project_state(project).is_some_and(|state| state.has_trust_dialog_accepted)
        })
    }

    /// Why Kumi's record of trust was of no use, if it was needed.
    pub(crate) fn trust_store_error(&self) -> Option<&FileError> {
        self.decisions.get()?.as_ref().err()
    }

    pub(crate) fn claude_state(&self) -> Result<&ClaudeState, &FileError> {
        let read = || ClaudeState::read(&self.sources.claude_state_file());
        self.claude_state.get_or_init(read).as_ref()
    }

    pub(crate) fn project_state(&self, root: &Path) -> Option<&ProjectState> {
        self.claude_state().ok()?.projects.get(root)
    }

    /// The `.claude` in `dir`, unless that is the user's own, as it is in their home folder.
    pub(crate) fn dot_claude(&self, dir: &Path) -> Option<PathBuf> {
        Some(dir.join(".claude")).filter(|folder| *folder != self.real_claude_dir)
    }

    /// The folders from `cwd` up to the project's root, unless the project is left out.
    pub(crate) fn project_dirs(&self) -> impl Iterator<Item = &Path> {
        let Sources { cwd, project_root, bare, .. } = &self.sources;
        cwd.ancestors().take_while(move |dir| !bare && dir.starts_with(project_root))
    }

    /// The project's folders that hold `file` and were not searched at the start, outermost first.
    pub(crate) fn dirs_below<'a>(&self, file: &'a Path) -> Vec<&'a Path> {
        let Sources { cwd, project_root, bare, .. } = &self.sources;
        let is_below =
            |dir: &&Path| !bare && dir.starts_with(project_root) && !cwd.starts_with(dir);
        let mut dirs: Vec<_> = file.ancestors().skip(1).take_while(is_below).collect();
        dirs.reverse();
        dirs
    }

    /// The project's `.claude` folders, nearest first, and then those of `--add-dir`.
    pub(crate) fn project_folders(&self) -> Vec<(PathBuf, Author)> {
        let own = self.project_dirs().map(|dir| (dir, self.project_author()));
        let added = self.sources.add_dirs.iter().filter(|_| !self.sources.bare);
        let added = added
            .filter(|dir| !self.project_dirs().any(|own| own == *dir))
            .map(|dir| (dir.as_path(), Author::of_project(dir)));
        own.chain(added).filter_map(|(dir, author)| Some((self.dot_claude(dir)?, author))).collect()
    }

    pub(crate) fn user_folder(&self) -> (PathBuf, Author) {
        (self.claude_dir.clone(), Author::User)
    }

    pub(crate) fn managed_folder(&self) -> Option<(PathBuf, Author)> {
        Some((self.sources.managed_dir.as_ref()?.join(".claude"), Author::User))
    }
}
