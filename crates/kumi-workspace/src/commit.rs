//! Commits one task's changes, and leaves all else in the user's tree and index as it is.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use kumi_core::TaskId;

use crate::error::{At, Error, Result};
use crate::git::{Git, GitDirs};
use crate::history::{self, Step};
use crate::project::Site;
use crate::store::{Store, blob};
use crate::version::{State, Version};

impl Site {
    pub(crate) fn commit(&self, task: &TaskId, message: &str) -> Result<Option<String>> {
        let _alone = self.repository.lock();
        let store = &self.ledger.store;
        let git = Git::require(&self.tree.root, &self.env, "--commit")?;
        let head = git.commit_id("HEAD")?;
        let scratch = tempfile::tempdir_in(store.dir()).at(store.dir())?;
        let index = scratch.path().join("index");
        git.call("read-tree").arg(head.as_deref().unwrap_or("--empty")).index(&index).bytes()?;

        let mut plan = Plan { git, store, index: &index, entries: Entries::default() };
        for (path, steps) in history::steps_by_file(store, Some(task))? {
            if let Ok(name) = path.strip_prefix(git.root) {
                plan.add(name, &steps)?;
            }
        }
        let Entries { committed, staged, entangled, in_submodules } = plan.entries;
        if !in_submodules.is_empty() {
            return Err(Error::InSubmodule(in_submodules));
        }
        if !entangled.is_empty() {
            return Err(Error::Entangled(entangled));
        }
        if committed.is_empty() {
            return Ok(None);
        }
        let update = || git.call("update-index --replace -z --index-info");
        update().index(&index).input(committed).bytes()?;
        let tree = git.call("write-tree").index(&index).line()?;
        let parent = head.iter().flat_map(|head| ["-p", head]);
        let message = format!("{}\n", message.trim_end());
        let commit = git.call("commit-tree").arg(tree).args(parent).input(message).line()?;
        // The index goes first: if the user's git has it locked, nothing has changed yet.
        update().input(staged).bytes()?;
        let reason = format!("kumi: task {task}");
        git.call("update-ref -m")
            .args([&reason, "HEAD", &commit, &head.unwrap_or_default()])
            .bytes()?;
        Ok(Some(commit))
    }
}

/// Input for `git update-index`, and the files that stand in the way.
#[derive(Default)]
struct Entries {
    committed: Vec<u8>,
    /// The user's index gets the changes too, or it would seem to take them back.
    staged: Vec<u8>,
    entangled: Vec<PathBuf>,
    in_submodules: Vec<PathBuf>,
}

struct Plan<'a> {
    git: Git<'a>,
    store: &'a Store,
    /// An index that matches `HEAD`.
    index: &'a Path,
    entries: Entries,
}

impl Plan<'_> {
    fn add(&mut self, name: &Path, steps: &[Step]) -> Result<()> {
        let mut folders = name.ancestors().filter(|folder| *folder != Path::new(""));
        if folders.any(|folder| GitDirs::of(&self.git.root.join(folder)).is_some()) {
            self.entries.in_submodules.push(name.to_owned());
            return Ok(());
        }
        let (Some(head), Some(staged)) =
            (self.entry(name, Some(self.index))?, self.entry(name, None)?)
        else {
            self.entries.entangled.push(name.to_owned());
            return Ok(());
        };
        let is_ignored = || self.git.call("check-ignore -q").joined("./", name).answer();
        if head.is_none() && staged.is_none() && is_ignored()?.is_some() {
            return Ok(());
        }
        match (self.replay(steps, head)?, self.replay(steps, staged)?) {
            (Some(new), _) if new == head => {}
            (Some(new), Some(new_staged)) => {
                let line = self.line(name, new)?;
                let staged =
                    if new_staged == new { line.clone() } else { self.line(name, new_staged)? };
                self.entries.committed.extend(line);
                self.entries.staged.extend(staged);
            }
            _ => self.entries.entangled.push(name.to_owned()),
        }
        Ok(())
    }

    /// What `steps` make of `state`, unless they conflict with it.
    fn replay(&self, steps: &[Step], mut state: State) -> Result<Option<State>> {
        for step in steps {
            let [before, after] = [step.before, step.after].map(|state| state.map(as_git_sees));
            let Ok(next) = self.store.merge(before, after, state)? else { return Ok(None) };
            state = next;
        }
        Ok(Some(state))
    }

    /// `name` in an index, as it would be checked out, unless git is in the middle of merging it.
    fn entry(&self, name: &Path, index: Option<&Path>) -> Result<Option<State>> {
        let call = self.git.call("ls-files --stage -z").paths([name]);
        let listing = index.into_iter().fold(call, |call, index| call.index(index)).bytes()?;
        let entries = listing.split_str("\0").filter_map(|entry| entry.split_once_str("\t"));
        let Some((entry, _)) = entries.into_iter().find(|(_, path)| *path == blob(name)) else {
            return Ok(Some(None));
        };
        let entry = entry.to_str_lossy();
        let (mode, id) = match entry.split(' ').collect::<Vec<_>>()[..] {
            ["120000", id, "0"] => (Version::LINK, id),
            ["100755", id, "0"] => (0o755, id),
            ["100644", id, "0"] => (0o644, id),
            _ => return Ok(None),
        };
        let call = match mode {
            Version::LINK => self.git.call("cat-file blob"),
            _ => self.git.call("cat-file --filters").joined("--path=", name),
        };
        Ok(Some(Some(self.store.keep(&call.arg(id).bytes()?, mode)?)))
    }

    /// The line that sets `name` to `state` in an index.
    fn line(&self, name: &Path, state: State) -> Result<Vec<u8>> {
        let hash = self.git.call("hash-object -w --stdin");
        let (mode, hash) = match state {
            None => (0, hash),
            Some(link) if link.is_link() => (link.mode, hash.input(self.store.bytes(link)?)),
            Some(file) => {
                (0o100_000 | file.mode, hash.joined("--path=", name).input(self.store.bytes(file)?))
            }
        };
        Ok([format!("{mode:o} {}\t", hash.line()?).as_bytes(), blob(name), b"\0"].concat())
    }
}

/// Of a file's permissions, git keeps only whether it is executable.
fn as_git_sees(version: Version) -> Version {
    let mode = match version.mode {
        Version::LINK => Version::LINK,
        mode if mode & 0o100 == 0 => 0o644,
        _ => 0o755,
    };
    Version { mode, ..version }
}
