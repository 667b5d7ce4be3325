//! Tells a tree's ignored folders, such as `target`, from those whose files are versioned.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use kumi_shell::Env;
use parking_lot::Mutex;

use crate::git::{Git, GitDirs, path_from};
use crate::paths;
use crate::version::Stamp;

/// Folders that hold no sources, also where no `.gitignore` says so.
const CACHE_NAMES: [&str; 2] = ["node_modules", "__pycache__"];

/// Files with which Cargo, pytest, venv and others mark a folder as theirs.
const CACHE_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// Folders with files that grant permissions, which the warden must see even if git does not.
const CONFIGURATION: [&str; 2] = [".claude", ".kumi"];

/// Where to find the files that a command has written and that are not in the tree yet.
pub(crate) type Fresh<'a> = HashMap<&'a Path, &'a Path>;

pub(crate) struct Ignored {
    root: PathBuf,
    env: Arc<Env>,
    /// The repository's own list, which a linked worktree shares with the main one.
    exclude: PathBuf,
    rules: Mutex<HashMap<PathBuf, (Stamp, Arc<Gitignore>)>>,
    /// The folders with files in git's index, as of the index's stamp.
    tracked: Mutex<(Option<Stamp>, HashSet<PathBuf>)>,
}

impl Ignored {
    pub(crate) fn new(root: PathBuf, env: Arc<Env>) -> Self {
        let git = GitDirs::of(&root).map_or_else(|| root.join(".git"), |dirs| dirs.common);
        let exclude = git.join("info/exclude");
        Self { root, env, exclude, rules: Mutex::default(), tracked: Mutex::default() }
    }

    /// Whether a change to the file `name` can change which folders are ignored.
    pub(crate) fn depends_on(name: &Path) -> bool {
        name.ends_with(".gitignore") || CACHE_MARKS.iter().any(|mark| name.ends_with(mark))
    }

    /// Whether the relative `folder` is ignored, as a whole.
    pub(crate) fn contains(&self, folder: &Path, fresh: &Fresh<'_>) -> bool {
        let locate = |path: PathBuf| {
            fresh.get(path.as_path()).map_or_else(|| self.root.join(&path), PathBuf::from)
        };
        let is_cache = || CACHE_MARKS.iter().any(|mark| locate(folder.join(mark)).exists());
        let by_rule = || self.by_rule(folder, true, locate);
        let is_configuration = CONFIGURATION.iter().any(|name| paths::has_part(folder, name));
        let ignored = CACHE_NAMES.iter().any(|name| folder.ends_with(name))
            || (!is_configuration && (by_rule() || is_cache()));
        ignored && !self.is_tracked(folder)
    }

    /// Whether a rule ignores the file `name`, tracked or not.
    pub(crate) fn contains_file(&self, name: &Path) -> bool {
        self.by_rule(name, false, |path| self.root.join(path))
    }

    fn by_rule(&self, name: &Path, is_dir: bool, locate: impl Fn(PathBuf) -> PathBuf) -> bool {
        let own = name.ancestors().skip(1).map(|dir| (dir, locate(dir.join(".gitignore"))));
        let mut files = own.chain(self.shared_rules().map(|file| (Path::new(""), file)));
        files.find_map(|(dir, file)| self.verdict(dir, &file, name, is_dir)).unwrap_or(false)
    }

    /// The repository's and the user's own lists of what to ignore.
    fn shared_rules(&self) -> impl Iterator<Item = PathBuf> {
        let variable = |name: &str| self.env.get(OsStr::new(name)).map(PathBuf::from);
        let config =
            variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")?.join(".config")));
        [Some(self.exclude.clone()), config.map(|dir| dir.join("git/ignore"))].into_iter().flatten()
    }

    /// What the rules in `file`, which apply from `dir` down, say about `name`.
    fn verdict(&self, dir: &Path, file: &Path, name: &Path, is_dir: bool) -> Option<bool> {
        let stamp = Stamp::of(&file.metadata().ok().filter(|meta| meta.is_file())?);
        let key = dir.join(file.file_name()?);
        let cached = self.rules.lock().get(&key).filter(|(then, _)| *then == stamp).cloned();
        let rules = cached.map(|(_, rules)| rules).or_else(|| {
            let mut builder = GitignoreBuilder::new(self.root.join(dir));
            // Like git, pass over the lines that are not patterns.
            let _ = builder.add(file);
            let rules = Arc::new(builder.build().ok()?);
            self.rules.lock().insert(key, (stamp, Arc::clone(&rules)));
            Some(rules)
        })?;
        let verdict = rules.matched_path_or_any_parents(self.root.join(name), is_dir);
        (!verdict.is_none()).then(|| verdict.is_ignore())
    }

    fn is_tracked(&self, folder: &Path) -> bool {
        let stamp = GitDirs::of(&self.root).and_then(|dirs| Stamp::at(&dirs.own.join("index")));
        let mut tracked = self.tracked.lock();
        if tracked.0 != stamp {
            // Where git is missing or refuses the repository, the rules alone decide.
            let git = Git { root: &self.root, env: &self.env };
            let files = git.call("ls-files -z --recurse-submodules").bytes().unwrap_or_default();
            let mut parents: Vec<_> = files
                .split(|byte| *byte == 0)
                .filter_map(|file| path_from(file).parent())
                .collect();
            parents.dedup_by_key(|parent| parent.as_os_str());
            let folders = parents.into_iter().flat_map(Path::ancestors);
            *tracked = (stamp, folders.map(Path::to_owned).collect());
        }
        tracked.1.contains(folder)
    }
}
