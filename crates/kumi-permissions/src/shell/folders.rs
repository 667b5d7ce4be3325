//! Follows `cd`, so that a relative path is judged from where the shell may be by then.

use std::path::{Path, PathBuf};

use super::word::Word;
use super::{Access, FileUse};
use crate::places::normalize;

/// Beyond this many candidates the folder counts as unknown.
const MAX_FOLDERS: usize = 16;

/// The folders that the shell may be in; none if it could be anywhere.
#[derive(Debug, Clone)]
pub(super) struct Folders(Option<Vec<PathBuf>>);

impl Folders {
    pub(super) const UNKNOWN: Self = Self(None);

    pub(super) fn at(folder: &Path) -> Self {
        Self(Some(vec![folder.to_owned()]))
    }

    /// Where the shell is once `cd` with these arguments has succeeded.
    pub(super) fn after_cd(&self, args: &[Word]) -> Self {
        match args {
            [target] if !target.text.starts_with('-') => Self(
                self.locate(target).map(|paths| paths.iter().map(|path| normalize(path)).collect()),
            ),
            _ => Self::UNKNOWN,
        }
    }

    pub(super) fn include(&mut self, other: &Self) {
        self.0 = self.0.take().zip(other.0.as_ref()).and_then(|(mut folders, others)| {
            folders.extend(others.iter().cloned());
            folders.sort();
            folders.dedup();
            (folders.len() <= MAX_FOLDERS).then_some(folders)
        });
    }

    pub(super) fn file(&self, word: &Word, access: Access) -> FileUse {
        FileUse { paths: self.locate(word), access }
    }

    fn locate(&self, word: &Word) -> Option<Vec<PathBuf>> {
        let path = Path::new(word.known()?);
        if path.is_absolute() {
            return Some(vec![path.to_owned()]);
        }
        Some(self.0.as_ref()?.iter().map(|folder| folder.join(path)).collect())
    }
}
