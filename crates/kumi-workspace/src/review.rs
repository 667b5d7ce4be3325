//! Finds the change that `kumi review` is to look at.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use kumi_shell::Env;

use crate::error::{At, Error, Result};
use crate::git::{Git, GitDirs, path_from};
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
}

/// One file of a [`Change`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDiff {
    /// The file, relative to the root.
    pub path: PathBuf,
    /// Its unified diff, with git's header.
    pub diff: String,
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
        Ok(Change { title, files: split(&output) })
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
        self.git.call("add --intent-to-add --ignore-errors .").index(&index).answer()?;
        let head = self.git.commit_id("HEAD")?.map_or_else(|| self.git.empty_tree(), Ok)?;
        let diff = self.git.call(DIFF_INDEX).args(FORMAT).arg(head).paths(self.paths);
        let files = split(&diff.index(&index).bytes()?);
        Ok(Change { title: "uncommitted changes".to_owned(), files })
    }
}

/// The copy keeps the time, by which git tells which entries it cannot trust.
fn copy_index(from: &Path, to: &Path) -> std::io::Result<()> {
    let modified = from.metadata()?.modified()?;
    fs::copy(from, to)?;
    File::open(to)?.set_modified(modified)
}

/// Pairs the names, which come first and need no unquoting, with the patches that follow.
fn split(output: &[u8]) -> Vec<FileDiff> {
    let Some((stats, patch)) = output.split_once_str("\0\0") else { return Vec::new() };
    let mut fields = stats.split_str("\0");
    let names = std::iter::from_fn(|| match fields.next()?.splitn_str(3, "\t").nth(2)? {
        // A rename has the old and the new name in the next two fields.
        b"" => fields.nth(1),
        name => Some(name),
    });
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
    let file = |(name, diff): (&[u8], Vec<u8>)| FileDiff {
        path: path_from(name).to_owned(),
        diff: diff.to_str_lossy().into_owned(),
    };
    names.zip(diffs).map(file).collect()
}
