//! Finds the change that `kumi review` is to look at.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use kumi_shell::Env;

use crate::error::{At, Error, Result};
use crate::git::{Git, GitDirs, path_from};
use crate::ignored::{Fresh, Ignored};
use crate::version::if_present;

/// The branches that work is usually based on, in the order in which they are tried.
const BASES: [&str; 5] = [
    "refs/remotes/origin/HEAD",
    "refs/heads/main",
    "refs/heads/master",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
];

/// Git's plumbing ignores the user's diff settings. A file of over a megabyte is only named.
const DIFF_INDEX: &str = "-c core.bigFileThreshold=1m diff-index --ignore-submodules=dirty";
const DIFF_TREE: &str = "-c core.bigFileThreshold=1m diff-tree -r";
const FORMAT: [&str; 4] = ["--numstat", "--patch", "--find-renames", "-z"];

/// A change to review.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// What it is, such as `uncommitted changes`.
    pub title: String,
    /// Its files, in git's order.
    pub files: Vec<FileDiff>,
    /// The commit that has every file whose [`FileDiff::lines`] are not given.
    pub commit: Option<String>,
    /// Whether the working tree is at the version that the change leads to.
    pub is_checked_out: bool,
}

impl Change {
    /// How many lines the file at `path` has in `commit` or, with none, in the working tree. It blocks.
    pub fn count_lines(root: &Path, env: &Env, commit: Option<&str>, path: &Path) -> Option<usize> {
        let content = match commit {
            Some(commit) => {
                let call = Git { root, env }.call("cat-file blob --end-of-options");
                call.joined(&format!("{commit}:"), path).bytes().ok()?
            }
            None => {
                let file = root.join(path).canonicalize().ok()?;
                let is_ours = file.starts_with(root.canonicalize().ok()?) && file.is_file();
                fs::read(is_ours.then_some(file)?).ok()?
            }
        };
        Some(content.lines().count())
    }

    /// Reads the `patch` of a pull request, within `paths` if there are any. It blocks.
    ///
    /// If the repository lacks the `head` commit, files are known only as far as the patch shows.
    pub fn from_patch(
        root: &Path,
        env: &Env,
        title: String,
        patch: &str,
        head: &str,
        paths: &[PathBuf],
    ) -> Result<Option<Self>> {
        let git = Git::require(root, env, "a review")?;
        if patch.trim().is_empty() {
            return Ok(None);
        }
        let stats = git.call("apply --numstat -z").input(patch).bytes()?;
        let mut files = pair(&stats, patch.as_bytes());
        files.retain(|file| {
            paths.is_empty() || paths.iter().any(|path| path == "." || file.path.starts_with(path))
        });
        let (head, checked_out) = (git.commit_id(head)?, git.commit_id("HEAD")?);
        if head.is_none() {
            files.iter_mut().for_each(|file| file.lines = Some(file.last_line_shown()));
        }
        let is_checked_out = head.is_some() && head == checked_out;
        let change = Self { title, files, commit: head.or(checked_out), is_checked_out };
        Ok((!change.files.is_empty()).then_some(change))
    }
}

/// One file of a [`Change`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDiff {
    /// The file, relative to the root.
    pub path: PathBuf,
    /// Its unified diff, with git's header.
    pub diff: String,
    /// How many lines it has, if the change's commit cannot say. A deleted file has its old ones.
    pub lines: Option<usize>,
}

impl FileDiff {
    fn new(path: PathBuf, diff: String) -> Self {
        let file = Self { path, diff, lines: None };
        Self { lines: file.is_deleted().then(|| file.last_line_shown()), ..file }
    }

    /// The lines of the diff above its first hunk.
    pub fn header(&self) -> &str {
        self.diff.find("\n@@ ").map_or(&self.diff, |at| &self.diff[..=at])
    }

    /// Whether git shows none of its content, because it is binary or very large.
    pub fn is_only_named(&self) -> bool {
        self.header().contains("\nBinary files ")
    }

    fn is_deleted(&self) -> bool {
        self.diff.contains("\ndeleted file mode ") && !self.diff.contains("\nnew file mode ")
    }

    /// The lines below the header, each with its number in the new file, or in a deleted one.
    pub fn numbered(&self) -> impl Iterator<Item = (Option<usize>, &str)> {
        let side = if self.is_deleted() { '-' } else { '+' };
        let mut numbers = None;
        self.diff[self.header().len()..].split_terminator('\n').map(move |line| {
            if line.starts_with("@@ ") {
                let range = line.split(side).nth(1).and_then(|rest| rest.split([',', ' ']).next());
                numbers = range.and_then(|start| start.parse::<usize>().ok()).map(|start| start..);
            } else if line.starts_with("diff ") {
                numbers = None;
            }
            let counted = numbers.as_mut().filter(|_| line.starts_with([side, ' ']));
            (counted.and_then(Iterator::next), line)
        })
    }

    fn last_line_shown(&self) -> usize {
        self.numbered().filter_map(|(number, _)| number).max().unwrap_or(0)
    }
}

/// Finds what `kumi review [REV]` means, within `paths` if there are any. It blocks.
///
/// With no `rev` that is the uncommitted changes, else the current branch against its base. A
/// branch is compared with its base, or `HEAD` with it if it is the base.
pub fn change_under_review(
    root: &Path,
    env: &Env,
    rev: Option<&str>,
    paths: &[PathBuf],
) -> Result<Option<Change>> {
    let review = Review { git: Git::require(root, env, "a review")?, paths };
    let change = match rev {
        Some(rev) => review.named(rev)?,
        None => review.current()?,
    };
    Ok((!change.files.is_empty()).then_some(change))
}

struct Review<'a> {
    git: Git<'a>,
    paths: &'a [PathBuf],
}

impl Review<'_> {
    fn current(&self) -> Result<Change> {
        let uncommitted = self.uncommitted()?;
        if !uncommitted.files.is_empty() || self.git.commit_id("HEAD")?.is_none() {
            return Ok(uncommitted);
        }
        match self.base_of("HEAD")? {
            Some(base) => self.since(&base, "HEAD"),
            None => Ok(uncommitted),
        }
    }

    fn named(&self, rev: &str) -> Result<Change> {
        if rev.contains('\0') {
            return Err(Error::UnknownRevision(rev.escape_debug().to_string()));
        }
        if let Some((from, to)) = rev.split_once("...").or_else(|| rev.split_once("..")) {
            let [from, to] = [from, to].map(|end| if end.is_empty() { "HEAD" } else { end });
            return self.since(from, to);
        }
        let commit = self.commit(rev)?;
        let is_in =
            |place| self.git.call("show-ref --verify -q").arg(format!("{place}/{rev}")).answer();
        let is_branch = is_in("refs/heads")?.or(is_in("refs/remotes")?).is_some();
        if is_branch && let Some(base) = self.base_of(rev)? {
            let is_base = rev.trim_start_matches("origin/") == base.trim_start_matches("origin/");
            return if is_base { self.since(rev, "HEAD") } else { self.since(&base, rev) };
        }
        let parent = self.git.commit_id(&format!("{commit}^"))?;
        let parent = parent.map_or_else(|| self.git.empty_tree(), Ok)?;
        let summary = self.git.call("rev-list -1 --oneline --no-color").arg(&commit).line()?;
        self.between(format!("commit {summary}"), &parent, &commit)
    }

    fn commit(&self, name: &str) -> Result<String> {
        // Git has several ways of failing on text that names nothing; they all mean the same here.
        match self.git.commit_id(name) {
            Ok(Some(id)) if !id.starts_with('^') => Ok(id),
            Err(error @ Error::NoGit(_)) => Err(error),
            _ => self.git.empty_tree().and(Err(Error::UnknownRevision(name.to_owned()))),
        }
    }

    /// The short name of the branch that `branch` is compared with.
    fn base_of(&self, branch: &str) -> Result<Option<String>> {
        let upstream = format!("{branch}@{{upstream}}");
        for base in BASES.into_iter().chain([upstream.as_str()]) {
            if self.git.commit_id(base).is_ok_and(|id| id.is_some()) {
                let name = self.git.call("rev-parse --verify --abbrev-ref --end-of-options");
                return name.arg(base).line().map(Some);
            }
        }
        Ok(None)
    }

    /// What `tip` has done since it parted from `base`.
    fn since(&self, base: &str, tip: &str) -> Result<Change> {
        let (from, to) = (self.commit(base)?, self.commit(tip)?);
        let fork = self.git.call("merge-base").args([&from, &to]).answer()?;
        self.between(format!("{tip} against {base}"), &fork.unwrap_or(from), &to)
    }

    fn between(&self, title: String, from: &str, to: &str) -> Result<Change> {
        let output =
            self.git.call(DIFF_TREE).args(FORMAT).args([from, to]).paths(self.paths).bytes()?;
        let is_checked_out = self.git.commit_id("HEAD")?.is_some_and(|head| head == to);
        Ok(Change { title, files: split(&output), commit: Some(to.to_owned()), is_checked_out })
    }

    /// Untracked files are added to a copy of the index, so that one diff shows everything.
    fn uncommitted(&self) -> Result<Change> {
        let temp = self.git.env.get(OsStr::new("TMPDIR")).map_or(Path::new("/tmp"), Path::new);
        let scratch = tempfile::tempdir_in(temp).at(temp)?;
        let index = scratch.path().join("index");
        if let Some(dirs) = GitDirs::of(self.git.root) {
            if_present(copy_index(&dirs.own.join("index"), &index)).at(&index)?;
        }
        // Status 1 means that it passed over something, such as a repository inside this one.
        let add = self.git.call("add --intent-to-add --ignore-errors .").index(&index);
        let caches = self.untracked_caches()?;
        caches.iter().fold(add, |add, cache| add.joined(":(exclude,literal)", cache)).answer()?;
        let commit = self.git.commit_id("HEAD")?;
        let head = commit.clone().map_or_else(|| self.git.empty_tree(), Ok)?;
        let diff = self.git.call(DIFF_INDEX).args(FORMAT).arg(head).paths(self.paths);
        let mut files = split(&diff.index(&index).bytes()?);
        for file in files.iter_mut().filter(|file| !file.is_only_named()) {
            file.lines = file
                .lines
                .or_else(|| Change::count_lines(self.git.root, self.git.env, None, &file.path));
        }
        Ok(Change { title: "uncommitted changes".to_owned(), files, commit, is_checked_out: true })
    }

    /// The folders such as `node_modules` that nobody has told git to ignore.
    fn untracked_caches(&self) -> Result<Vec<PathBuf>> {
        let files = self.git.call("ls-files --others --exclude-standard -z").bytes()?;
        let folders: BTreeSet<_> =
            files.split_str("\0").flat_map(|file| path_from(file).ancestors().skip(1)).collect();
        let ignored = Ignored::new(self.git.root.to_owned(), Arc::new(self.git.env.clone()));
        let mut caches = Vec::new();
        for folder in folders.into_iter().filter(|folder| *folder != Path::new("")) {
            let is_covered = caches.last().is_some_and(|cache| folder.starts_with(cache));
            if !is_covered && ignored.contains(folder, &Fresh::new()) {
                caches.push(folder.to_owned());
            }
        }
        Ok(caches)
    }
}

/// The copy keeps the time, by which git tells which entries it cannot trust.
fn copy_index(from: &Path, to: &Path) -> std::io::Result<()> {
    let modified = from.metadata()?.modified()?;
    fs::copy(from, to)?;
    File::open(to)?.set_modified(modified)
}

fn split(output: &[u8]) -> Vec<FileDiff> {
    output.split_once_str("\0\0").map_or_else(Vec::new, |(stats, patch)| pair(stats, patch))
}

/// Pairs the names in `stats`, which need no unquoting, with their patches.
fn pair(stats: &[u8], patch: &[u8]) -> Vec<FileDiff> {
    let mut fields = stats.split_str("\0");
    let names = std::iter::from_fn(|| match fields.next()?.splitn_str(3, "\t").nth(2)? {
        // A rename has the old and the new name in the next two fields.
        b"" => fields.nth(1),
        name => Some(name),
    });
    let mut names: Vec<_> = names.collect();
    names.dedup();
    let mut diffs: Vec<Vec<u8>> = Vec::new();
    for line in patch.lines_with_terminator() {
        // A file that became a link has two patches under the same header.
        let goes_on =
            |diff: &&mut Vec<u8>| !line.starts_with(b"diff --git ") || diff.starts_with(line);
        match diffs.last_mut().filter(goes_on) {
            Some(diff) => diff.extend(line),
            None => diffs.push(line.to_owned()),
        }
    }
    let file = |(name, diff): (&[u8], Vec<u8>)| {
        FileDiff::new(path_from(name).to_owned(), diff.to_str_lossy().into_owned())
    };
    names.into_iter().zip(diffs).map(file).collect()
}
