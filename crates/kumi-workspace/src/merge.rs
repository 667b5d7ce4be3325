//! The three-way merge behind every change.

use similar::TextMerge;

use crate::error::Result;
use crate::store::Store;
use crate::text;
use crate::version::{State, Version};

/// Two changes to one file that cannot both be kept.
#[derive(Debug)]
pub(crate) struct Conflict;

/// The line that opens a conflict in a worktree's file.
pub(crate) const MARKER: &str = "<<<<<<< your worktree";

/// The value of a merge in which at most one side changed, or both did the same.
fn undisputed<T: PartialEq>(base: T, mine: T, theirs: T) -> Option<T> {
    if theirs == base || theirs == mine { Some(mine) } else { (mine == base).then_some(theirs) }
}

fn mode(state: State) -> Option<u32> {
    state.map(|version| version.mode)
}

impl Store {
    /// Combines the changes from `base` to `mine` and from `base` to `theirs`.
    pub(crate) fn merge(
        &self,
        base: State,
        mine: State,
        theirs: State,
    ) -> Result<Result<State, Conflict>> {
        if let Some(state) = undisputed(base, mine, theirs) {
            return Ok(Ok(state));
        }
        let (Some(my), Some(their)) = (mine, theirs) else { return Ok(Err(Conflict)) };
        let Some(mode) = undisputed(mode(base), mode(mine), mode(theirs)).flatten() else {
            return Ok(Err(Conflict));
        };
        let hash = undisputed(base.map(|base| base.hash), Some(my.hash), Some(their.hash));
        if let Some(hash) = hash.flatten().filter(|_| my.is_link() == their.is_link()) {
            return Ok(Ok(Some(Version { hash, mode })));
        }
        let Some([base, mine, theirs]) = self.texts(base, mine, theirs)? else {
            return Ok(Err(Conflict));
        };
        // A command works on the file as it is, so its version often has their change already.
        if text::builds_on(&base, &theirs, &mine) {
            return Ok(Ok(Some(Version { hash: my.hash, mode })));
        }
        match merge_lines(&base, &mine, &theirs) {
            Ok(merged) => Ok(Ok(Some(self.keep(&merged, mode)?))),
            Err(_marked) => Ok(Err(Conflict)),
        }
    }

    /// The merge with its conflicts between markers, if both sides are text.
    pub(crate) fn merge_marked(&self, base: State, mine: State, theirs: State) -> Result<State> {
        let (Some(my), Some(_), Some([base, mine, theirs])) =
            (mine, theirs, self.texts(base, mine, theirs)?)
        else {
            return Ok(None);
        };
        let (Ok(bytes) | Err(bytes)) = merge_lines(&base, &mine, &theirs);
        self.keep(&bytes, my.mode).map(Some)
    }

    /// Whether `later` has all that `changed` did to `base`.
    pub(crate) fn builds_on(&self, base: State, changed: State, later: State) -> Result<bool> {
        if base == changed {
            return Ok(true);
        }
        let keeps_mode = mode(base) == mode(changed) || mode(changed) == mode(later);
        Ok(keeps_mode
            && later.is_some()
            && self
                .texts(base, changed, later)?
                .is_some_and(|[base, changed, later]| text::builds_on(&base, &changed, &later)))
    }

    fn texts(&self, a: State, b: State, c: State) -> Result<Option<[Vec<u8>; 3]>> {
        Ok(self.text(a)?.zip(self.text(b)?).zip(self.text(c)?).map(|((a, b), c)| [a, b, c]))
    }
}

/// The merged text, which is an error if it has conflict markers.
fn merge_lines(base: &[u8], mine: &[u8], theirs: &[u8]) -> Result<Vec<u8>, Vec<u8>> {
    let mut merge = TextMerge::from_lines(base, mine, theirs);
    merge.labels("base", MARKER.trim_start_matches(['<', ' ']), "the project");
    let mut merged = Vec::new();
    merge.to_writer(&mut merged).expect("a vector accepts every write");
    if merge.is_conflicted() { Err(merged) } else { Ok(merged) }
}
