//! Applies what a command wrote to its overlay: files through the merge, ignored folders as they are.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use kumi_shell::{Change, ChangeKind};

use crate::error::Result;
use crate::ignored::Fresh;
use crate::ledger::Proposal;
use crate::settle::Settlement;
use crate::store::blob;
use crate::tree::Tree;
use crate::version::{State, Version, if_present};
use crate::watch::Watch;
use crate::{paths, swap};

impl Settlement<'_> {
    pub(crate) fn overlay(&mut self, changes: &[Change], watch: &Watch) -> Result<()> {
        let member = self.member;
        let mut sorter = Sorter::new(&member.tree, changes);
        let (direct, versioned): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| sorter.is_direct(change));
        let (removals, additions): (Vec<_>, Vec<_>) = direct.into_iter().partition(|change| {
            matches!(change.kind, ChangeKind::Deleted | ChangeKind::DeletedFolder)
        });
        self.move_out(&removals);
        self.merge_files(&versioned, watch)?;
        // Folders with files in them came and went with those. These are the empty ones.
        let folders =
            versioned.into_iter().map(|change| (change, member.tree.root.join(&change.path)));
        for (change, path) in folders {
            let is_allowed = || paths::is_real(&path) && member.permit(&path).is_ok();
            let _ = match change.kind {
                ChangeKind::NewFolder { .. } if is_allowed() => fs::create_dir_all(&path),
                ChangeKind::DeletedFolder if is_allowed() => fs::remove_dir(&path),
                _ => Ok(()),
            };
        }
        self.move_out(&additions);
        Ok(())
    }

    fn merge_files(&mut self, changes: &[&Change], watch: &Watch) -> Result<()> {
        let member = self.member;
        let mut files: BTreeMap<PathBuf, (State, Option<SystemTime>)> = BTreeMap::new();
        for change in changes {
            let file = match &change.kind {
                ChangeKind::File { content, mode } => {
                    let kept = member.store().capture(content)?.state;
                    let modified = content.metadata().and_then(|meta| meta.modified()).ok();
                    let modified = modified.map(|time| watch.time_for(time));
                    (kept.map(|version| Version { mode: *mode, ..version }), modified)
                }
                ChangeKind::Symlink { target } => {
                    (Some(member.store().keep(blob(target), Version::LINK)?), None)
                }
                ChangeKind::Deleted => (None, None),
                ChangeKind::NewFolder { .. } | ChangeKind::DeletedFolder => continue,
            };
            if !change.path.file_name().is_some_and(swap::is_spare) {
                files.insert(member.tree.root.join(&change.path), file);
            }
        }
        self.merge(&files.keys().cloned().collect::<Vec<_>>(), |path, found| {
            let (mine, modified) = files[path];
            if let Some(modified) = modified.filter(|_| mine == found.state) {
                // `touch` asks for a rebuild. It changes no content, so nothing is lost if it fails.
                let _ = File::open(path).and_then(|file| file.set_modified(modified));
            }
            let at_start = watch.at_start(path, found);
            Ok(Proposal { modified, ..member.command_proposal(path, at_start, mine, found.state)? })
        })
    }

    /// Applies changes in ignored folders, without merging or keeping them.
    fn move_out(&mut self, changes: &[&Change]) {
        let mut moved_whole: Option<&Path> = None;
        for change in changes {
            if moved_whole.is_some_and(|folder| change.path.starts_with(folder)) {
                continue;
            }
            let path = self.member.tree.root.join(&change.path);
            match apply_directly(&change.kind, &path) {
                Ok(true) => moved_whole = Some(&change.path),
                Ok(false) => {}
                Err(error) => self.deny(&path, error.to_string()),
            }
        }
    }
}

/// Makes one change at `path`, and says whether that took care of all below it too.
fn apply_directly(change: &ChangeKind, path: &Path) -> io::Result<bool> {
    let Some(parent) = path.parent().filter(|parent| paths::is_real(parent)) else {
        return Err(io::Error::other("one of its folders has become a link"));
    };
    match change {
        ChangeKind::NewFolder { content } => {
            fs::create_dir_all(parent)?;
            // That fails across file systems, or if a neighbour has made the folder meanwhile.
            if fs::rename(content, path).is_ok() {
                return Ok(true);
            }
            fs::create_dir_all(path)?;
        }
        ChangeKind::File { content, mode } => {
            if fs::rename(content, path).is_err() {
                if_present(fs::remove_file(path))?;
                let modified = content.metadata()?.modified().ok();
                swap::create(path, File::open(content)?, *mode, modified, None)?;
            }
        }
        ChangeKind::Symlink { target } => {
            if_present(fs::remove_file(path))?;
            symlink(target, path)?;
        }
        ChangeKind::Deleted => drop(if_present(fs::remove_file(path))?),
        ChangeKind::DeletedFolder => drop(if_present(fs::remove_dir(path))?),
    }
    Ok(false)
}

/// Finds the changes that lie in an ignored folder or in a new repository's `.git`.
struct Sorter<'a> {
    tree: &'a Tree,
    fresh: Fresh<'a>,
    is_direct: HashMap<&'a Path, bool>,
}

impl<'a> Sorter<'a> {
    fn new(tree: &'a Tree, changes: &'a [Change]) -> Self {
        let fresh = changes.iter().filter_map(|change| match &change.kind {
            ChangeKind::File { content, .. } => Some((change.path.as_path(), content.as_path())),
            _ => None,
        });
        Self { tree, fresh: fresh.collect(), is_direct: HashMap::new() }
    }

    fn is_direct(&mut self, change: &'a Change) -> bool {
        match change.kind {
            ChangeKind::NewFolder { .. } | ChangeKind::DeletedFolder => self.folder(&change.path),
            _ => change.path.parent().is_some_and(|parent| self.folder(parent)),
        }
    }

    fn folder(&mut self, folder: &'a Path) -> bool {
        let Some(parent) = folder.parent() else { return false };
        if let Some(known) = self.is_direct.get(folder) {
            return *known;
        }
        let direct = self.folder(parent) || self.starts_here(folder);
        self.is_direct.insert(folder, direct);
        direct
    }

    fn starts_here(&self, folder: &Path) -> bool {
        let is_new = self.tree.root.join(folder).symlink_metadata().is_err();
        if paths::has_part(folder, ".git") {
            return is_new && folder.ends_with(".git");
        }
        // A command cannot take an existing folder out of the merge by declaring it ignored.
        let unchanged = Fresh::new();
        let ignored =
            self.tree.ignored.contains(folder, if is_new { &self.fresh } else { &unchanged });
        if ignored {
            self.tree.note_in_use(folder);
        }
        ignored
    }
}
