//! A command's turn in a tree that has no overlay: what it changed is found by comparison.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::OwnedRwLockWriteGuard;

use crate::error::Result;
use crate::ledger::{Ledger, Proposal};
use crate::paths;
use crate::project::blocking;
use crate::settle::Settlement;
use crate::tree::{Large, Survey, Tree};

/// While this lasts, nobody else in the team writes to the tree.
pub(crate) struct Turn {
    tree: Arc<Tree>,
    before: Arc<Survey>,
    _exclusive: OwnedRwLockWriteGuard<()>,
}

impl Turn {
    pub(crate) async fn take(tree: Arc<Tree>, ledger: &Arc<Ledger>) -> Result<Self> {
        let (exclusive, ledger) = (tree.take_turn().await, Arc::clone(ledger));
        blocking(move || {
            let before = tree.survey(&ledger.store, Large::Skip, &BTreeSet::new())?;
            Ok(Self { tree, before, _exclusive: exclusive })
        })
        .await
    }

    pub(crate) fn root(&self) -> &Path {
        &self.tree.root
    }
}

impl Settlement<'_> {
    /// Treats what differs after `turn` as the command's proposal, and puts back what is refused.
    pub(crate) fn in_place(&mut self, turn: Turn) -> Result<()> {
        let (member, before) = (self.member, &turn.before);
        let after = turn.tree.survey(member.store(), Large::Skip, &before.ignored)?;
        let added = after.files.keys().filter(|name| !before.files.contains_key(*name));
        let mut differing: Vec<_> = added.map(|name| turn.root().join(name)).collect();
        for (name, old) in &before.files {
            let new = after.files.get(name);
            if old.kept.is_some() && old.kept != after.state(name) {
                differing.push(turn.root().join(name));
            } else if old.kept.is_none() && new.is_none_or(|new| new.stamp != old.stamp) {
                // There is no old version to merge with or to put back.
                self.changed.push(member.name_of(&turn.root().join(name)).to_owned());
            }
        }
        differing.sort();
        let keep = self.keep;
        self.merge(&differing, |path, found| {
            let old = before.state(paths::relative(path, turn.root()));
            if !keep {
                return Ok(Proposal::new(old, found.state, old));
            }
            member.command_proposal(path, Some(old), found.state, old)
        })
    }
}
