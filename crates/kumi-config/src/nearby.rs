//! The configuration that comes into play once a member works with a file.
//!
//! It is read during the run, when a model may have written it, so it is only ever text.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::loader::Loader;
use crate::sources::real;
use crate::{Config, Instruction, Problem, Severity, Skill, Withheld, skills};

/// What applies to one file, beyond what always does.
#[derive(Debug, Clone, PartialEq)]
pub struct Nearby {
    /// The rules that cover it, and the instructions of its folders.
    pub instructions: Vec<Instruction>,
    /// The skills of its folders, which [`Config::skill`] finds from now on.
    pub skills: Vec<Arc<Skill>>,
    /// What cannot be applied of the files that were read for the first time.
    pub problems: Vec<Problem>,
}

/// The skills of the folders that have been searched.
#[derive(Default)]
pub(crate) struct LateSkills {
    by_folder: HashMap<PathBuf, Vec<Arc<Skill>>>,
    by_name: HashMap<String, Arc<Skill>>,
}

impl LateSkills {
    pub(crate) fn named(&self, name: &str) -> Option<Arc<Skill>> {
        self.by_name.get(name).cloned()
    }
}

impl Config {
    /// What applies to the file at this absolute path.
    ///
    /// Each folder is searched once in a run. The caller keeps track of what a member has seen.
    pub fn near(&self, file: &Path) -> Nearby {
        let (loader, file) = (Loader::new(&self.site), real(file));
        let instructions = self.instructions.for_file(&loader, &file);
        let dirs = self.site.dirs_below(&file);
        let skills = dirs.into_iter().flat_map(|dir| self.skills_in(&loader, dir)).collect();
        let report = loader.finish();
        let held_back = report.withheld.into_iter().map(|Withheld { path, power }| {
            let message = format!("only a file that is loaded at the start can have {power}");
            Problem::new(Severity::Warning, &path, message)
        });
        let problems = report.inventory.problems.into_iter().chain(held_back).collect();
        Nearby { instructions, skills, problems }
    }

    fn skills_in(&self, loader: &Loader<'_>, dir: &Path) -> Vec<Arc<Skill>> {
        let LateSkills { by_folder, by_name } = &mut *self.late_skills.lock();
        let search = || {
            let is_taken =
                |name: &str| self.skills.contains_key(name) || by_name.contains_key(name);
            let found = skills::load_late(loader, self.settings(), dir, is_taken);
            by_name.extend(found.iter().map(|skill| (skill.name.clone(), Arc::clone(skill))));
            found
        };
        by_folder.entry(dir.to_owned()).or_insert_with(search).clone()
    }
}
