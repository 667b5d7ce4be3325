//! A member's own checkout.
//!
//! It is a repository of its own that borrows the project's objects. One made by `git worktree`
//! would share the user's branches and stash, and need the user's `.git` to be writable.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use kumi_core::{MemberName, TaskId};
use walkdir::WalkDir;

use crate::error::{At, Result};
use crate::git::{Git, GitDirs};
use crate::project::Site;
use crate::store::{Store, blob, name_in, path_in};
use crate::tree::{Large, Survey, Tree};
use crate::version::{State, Version, if_present};
use crate::{paths, swap};

/// Marks the commit that a worktree started from, to tell the member's own commits by.
const START: &str = "refs/kumi/start";

/// A worktree that was kept because it holds work that exists nowhere else.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Leftover {
    /// Whose it is.
    pub member: MemberName,
    /// Where it is.
    pub path: PathBuf,
    /// The files whose changes have not landed.
    pub unlanded: Vec<PathBuf>,
    /// The branches there that hold the member's own commits.
    pub branches: Vec<String>,
}

/// What a worktree and the user's tree last had in common, by each file's path from the root.
pub(crate) type Bases = HashMap<PathBuf, Version>;

pub(crate) struct Worktree<'a> {
    pub site: &'a Site,
    pub member: &'a MemberName,
    pub tree: Arc<Tree>,
}

impl<'a> Worktree<'a> {
    fn at_its_place(site: &'a Site, member: &'a MemberName) -> Self {
        // Names may differ only in case, and may hold characters that break PATH and makefiles.
        let plain = member.as_str().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let hash = blake3::hash(member.as_str().as_bytes()).to_hex();
        let root = site.ledger.store.dir().join(format!("worktrees/{plain}-{}", &hash[..6]));
        Self { site, member, tree: Arc::new(Tree::new(root, &site.env, &[])) }
    }

    /// The member's worktree, which is made now unless it is there from before.
    pub(crate) fn open(site: &'a Site, member: &'a MemberName) -> Result<Arc<Tree>> {
        let mut open = site.repository.lock();
        let worktree = match open.get(member).and_then(Weak::upgrade) {
            Some(tree) => Self { site, member, tree },
            None => Self::at_its_place(site, member),
        };
        if !(members(worktree.store())?.contains(member) && worktree.tree.root.exists()) {
            worktree.remove()?;
            worktree.create()?;
        }
        open.insert(member.clone(), Arc::downgrade(&worktree.tree));
        Ok(worktree.tree)
    }

    pub(crate) fn close_all(site: &Site) -> Result<Vec<Leftover>> {
        let _alone = site.repository.lock();
        let mut leftovers = Vec::new();
        for member in &members(&site.ledger.store)? {
            let worktree = Worktree::at_its_place(site, member);
            match worktree.leftover()? {
                Some(leftover) => leftovers.push(leftover),
                None => worktree.remove()?,
            }
        }
        Ok(leftovers)
    }

    fn store(&self) -> &Store {
        &self.site.ledger.store
    }

    fn git(&self) -> Git<'_> {
        Git { root: &self.tree.root, env: &self.site.env }
    }

    fn create(&self) -> Result<()> {
        let (project, root) = (&self.site.tree, &self.tree.root);
        let git = Git::require(&project.root, &self.site.env, "`isolation: worktree`")?;
        git.call("clone --quiet --shared --no-checkout --template= --origin origin .")
            .arg(root)
            .bytes()?;
        let survey = project.survey(self.store(), Large::Keep, &BTreeSet::new())?;
        let files = || survey.files.iter().filter_map(|(name, file)| Some((name, file.kept?)));
        for (name, version) in files() {
            let (path, content) = (root.join(name), self.store().reader(version)?);
            let modified = project.root.join(name).metadata().and_then(|meta| meta.modified()).ok();
            path.parent().map_or(Ok(()), fs::create_dir_all).at(&path)?;
            swap::create(&path, content, version.mode, modified, None).at(&path)?;
        }
        self.start_history(git)?;
        self.clone_ignored(&survey)?;
        self.set_bases(files().map(|(name, version)| (name.as_path(), Some(version))))?;
        let sql = "INSERT INTO worktrees VALUES (?)";
        self.store().durably(|db| db.execute(sql, [self.member.as_str()]).map(drop))
    }

    /// Puts the member on a branch of its own. Uncommitted changes become a commit there, so that
    /// `git stash` or `git restore` in the worktree does not take the user's work back.
    fn start_history(&self, project: Git<'_>) -> Result<()> {
        let git = self.git();
        for key in ["user.name", "user.email"] {
            if let Some(value) = project.call("config --get").arg(key).answer()? {
                git.call("config --").args([key, &value]).bytes()?;
            }
        }
        // Git would leave its upkeep running after each commit, only to have it ended.
        git.call("config maintenance.auto false").bytes()?;
        if let Some(dirs) = GitDirs::of(project.root) {
            let info = git.root.join(".git/info");
            fs::create_dir_all(&info).at(&info)?;
            if_present(fs::copy(dirs.common.join("info/exclude"), info.join("exclude")))
                .at(&info)?;
        }
        let mut start = git.commit_id("HEAD")?;
        git.call("read-tree").arg(start.as_deref().unwrap_or("--empty")).bytes()?;
        git.call("-c core.safecrlf=false add --all").bytes()?;
        if start.is_none() || git.call("diff-index --cached --quiet HEAD --").answer()?.is_none() {
            let commit = git.call("-c user.name=Kumi -c user.email=kumi@localhost commit-tree -m");
            let commit = commit.arg("Uncommitted changes at the start");
            let parent = start.iter().flat_map(|head| ["-p", head]);
            start = Some(commit.arg(git.call("write-tree").line()?).args(parent).line()?);
        }
        let name = git.root.file_name().unwrap_or_default().to_string_lossy();
        let branch = format!("refs/heads/kumi-{name}");
        for reference in [START, &branch] {
            git.call("update-ref").arg(reference).args(&start).bytes()?;
        }
        git.call("symbolic-ref HEAD").arg(branch).bytes().map(drop)
    }

    /// Clones dependencies and build caches, if the file system can do that without copying.
    fn clone_ignored(&self, survey: &Survey) -> Result<()> {
        for folder in &survey.ignored {
            let copy = self.tree.root.join(folder);
            if clone_folder(&self.site.tree.root.join(folder), &copy).is_err() {
                return if_present(fs::remove_dir_all(&copy)).map(drop).at(&copy);
            }
        }
        Ok(())
    }

    pub(crate) fn bases(&self) -> Result<Bases> {
        let sql = "SELECT path, version FROM bases WHERE member = ?";
        let parse = |row: &rusqlite::Row<'_>| Ok((path_in(row, 0)?, row.get(1)?));
        Ok(self.store().query(sql, [self.member.as_str()], parse)?.into_iter().collect())
    }

    pub(crate) fn set_bases<'p>(
        &self,
        files: impl Iterator<Item = (&'p Path, State)>,
    ) -> Result<()> {
        let member = self.member.as_str();
        self.store().durably(|db| {
            let mut set = db.prepare("INSERT OR REPLACE INTO bases VALUES (?, ?, ?)")?;
            let mut unset = db.prepare("DELETE FROM bases WHERE member = ? AND path = ?")?;
            for (name, state) in files {
                match state {
                    Some(version) => set.execute((member, blob(name), version))?,
                    None => unset.execute((member, blob(name)))?,
                };
            }
            Ok(())
        })
    }

    /// The tasks that it was used for since it last landed, oldest first.
    pub(crate) fn unlanded_tasks(&self) -> Result<Vec<TaskId>> {
        let sql = "SELECT task FROM unlanded WHERE member = ? ORDER BY rowid";
        let tasks = self.store().query(sql, [self.member.as_str()], |row| name_in(row, 0))?;
        Ok(tasks.into_iter().flatten().collect())
    }

    pub(crate) fn note_task(&self, task: &TaskId) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO unlanded VALUES (?, ?)";
        self.store().execute(sql, [self.member.as_str(), task.as_str()])
    }

    pub(crate) fn forget_tasks(&self) -> Result<()> {
        self.store().execute("DELETE FROM unlanded WHERE member = ?", [self.member.as_str()])
    }

    /// The files of `tree`, which is the worktree or the user's, that differ from `bases`.
    pub(crate) fn differences(&self, tree: &Tree, bases: &Bases) -> Result<Vec<(PathBuf, State)>> {
        let survey = tree.survey(self.store(), Large::Keep, &BTreeSet::new())?;
        let mut differences = Vec::new();
        for name in survey.files.keys().chain(bases.keys()).collect::<BTreeSet<_>>() {
            let state = match survey.files.get(name) {
                Some(file) if file.kept.is_none() => continue,
                Some(file) => file.kept,
                // It is gone, unless its folder has become ignored.
                None if survey.ignored.iter().any(|folder| name.starts_with(folder)) => {
                    self.store().capture(&tree.root.join(name))?.state
                }
                None => None,
            };
            if state != bases.get(name).copied() {
                differences.push((name.clone(), state));
            }
        }
        Ok(differences)
    }

    fn leftover(&self) -> Result<Option<Leftover>> {
        if !self.tree.root.exists() {
            return Ok(None);
        }
        let unlanded = self.differences(&self.tree, &self.bases()?)?;
        let unlanded: Vec<_> = unlanded.into_iter().map(|(name, _)| name).collect();
        let branches = self.branches_with_own_commits()?;
        let (member, path) = (self.member.clone(), self.tree.root.clone());
        let is_needed = !(unlanded.is_empty() && branches.is_empty());
        Ok(is_needed.then_some(Leftover { member, path, unlanded, branches }))
    }

    fn branches_with_own_commits(&self) -> Result<Vec<String>> {
        let git = self.git();
        let list = "for-each-ref --format=%(refname) refs/heads refs/stash";
        let references = git.call(list).line()?;
        let detached = git.call("symbolic-ref -q HEAD").answer()?.is_none().then_some("HEAD");
        let mut branches = Vec::new();
        for reference in references.lines().chain(detached) {
            let own = git.call("rev-list -1").args([reference, "--not", "--remotes", START, "--"]);
            if !own.line()?.is_empty() {
                branches.push(reference.trim_start_matches("refs/heads/").to_owned());
            }
        }
        Ok(branches)
    }

    /// The records go first, so that a half-removed worktree is never taken for a whole one.
    fn remove(&self) -> Result<()> {
        self.forget_tasks()?;
        self.store().durably(|db| {
            db.execute("DELETE FROM worktrees WHERE member = ?", [self.member.as_str()])?;
            db.execute("DELETE FROM bases WHERE member = ?", [self.member.as_str()])
        })?;
        if_present(fs::remove_dir_all(&self.tree.root)).map(drop).at(&self.tree.root)
    }
}

fn members(store: &Store) -> Result<Vec<MemberName>> {
    let names =
        store.query("SELECT member FROM worktrees ORDER BY 1", (), |row| name_in(row, 0))?;
    Ok(names.into_iter().flatten().collect())
}

fn clone_folder(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let copy = to.join(paths::relative(entry.path(), from));
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else if entry.file_type().is_symlink() {
            symlink(entry.path().read_link()?, copy)?;
        } else if entry.file_type().is_file() {
            reflink_copy::reflink(entry.path(), &copy)?;
            File::open(copy)?.set_modified(entry.metadata()?.modified()?)?;
        }
    }
    Ok(())
}
