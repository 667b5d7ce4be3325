//! Finds team files by name: the project's, then the user's, then those built in.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::{TeamError, TeamFile};
use crate::loader::file_stem;
use crate::syntax::text;
use crate::{Config, FileError};

const EXTENSIONS: [&str; 4] = ["yaml", "yml", "json", "jsonc"];

/// Where a team with a name is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TeamPlace {
    /// In the project's `.kumi/teams`.
    Project,
    /// In `teams` in Kumi's folder of user configuration.
    User,
    /// In Kumi.
    BuiltIn,
}

/// A team that can be found by name.
#[derive(Debug)]
pub struct ListedTeam {
    /// Its name.
    pub name: String,
    /// Where it is kept.
    pub place: TeamPlace,
    /// Its file, or why that cannot be used.
    pub file: Result<TeamFile, TeamError>,
}

enum Entry<'a> {
    File(TeamPlace, PathBuf),
    BuiltIn(&'a str),
}

impl Config {
    /// The team that the user names with `--team`: a file, which that approves, or else a name.
    /// `built_in` has names and YAML.
    pub fn team(
        &self,
        file_or_name: &str,
        built_in: &[(&str, &str)],
    ) -> Result<TeamFile, TeamError> {
        let path = Path::new(file_or_name);
        let sources = &self.site.sources;
        // A bare name is never a file: a project could then plant one called `review`.
        if file_or_name.contains('/') || has_team_extension(path) {
            return Ok(TeamFile::open(&sources.resolve(&sources.cwd, path))?);
        }
        self.team_named(file_or_name, built_in)
    }

    /// The team with this name. The name may come from a model.
    pub fn team_named(&self, name: &str, built_in: &[(&str, &str)]) -> Result<TeamFile, TeamError> {
        let library = self.library(built_in);
        match library.get(name) {
            Some(entry) => self.open_team(name, entry),
            None => Err(TeamError::NotFound {
                name: text::printable(name),
                known: library.into_keys().collect(),
            }),
        }
    }

    /// Every team that has a name.
    pub fn teams(&self, built_in: &[(&str, &str)]) -> Vec<ListedTeam> {
        let listed = |(name, entry): (String, Entry<'_>)| {
            let place = if let Entry::File(place, _) = entry { place } else { TeamPlace::BuiltIn };
            ListedTeam { file: self.open_team(&name, &entry), name, place }
        };
        self.library(built_in).into_iter().map(listed).collect()
    }

    fn library<'a>(&self, built_in: &[(&str, &'a str)]) -> IndexMap<String, Entry<'a>> {
        let sources = &self.site.sources;
        let mut library: IndexMap<_, _> = built_in
            .iter()
            .map(|(name, text)| ((*name).to_owned(), Entry::BuiltIn(text)))
            .collect();
        for path in team_files(&sources.user_dir.join("teams")) {
            library.insert(file_stem(&path), Entry::File(TeamPlace::User, path));
        }
        for path in team_files(&sources.project_root.join(".kumi/teams")) {
            // An untrusted project cannot even take a name away from the user.
            let name = file_stem(&path);
            if !sources.bare && (!library.contains_key(&name) || self.is_trusted()) {
                library.insert(name, Entry::File(TeamPlace::Project, path));
            }
        }
        library
    }

    fn open_team(&self, name: &str, entry: &Entry<'_>) -> Result<TeamFile, TeamError> {
        let file: Result<_, FileError> = match entry {
            Entry::File(TeamPlace::Project, path) if !self.is_trusted() => {
                return Err(TeamError::Untrusted(path.clone()));
            }
            Entry::File(_, path) => TeamFile::open(path),
            Entry::BuiltIn(text) => {
                TeamFile::parse(Path::new(&format!("{name}.yaml")), (*text).into())
            }
        };
        Ok(file?)
    }
}

fn has_team_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}

fn team_files(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = entries.filter(|path| has_team_extension(path)).collect();
    files.sort();
    files
}
