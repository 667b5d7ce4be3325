//! A command's turn in a tree that has no overlay: what it changed is found by comparison.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OwnedRwLockWriteGuard;

use crate::error::Result;
use crate::ledger::{Ledger, Proposal};
use crate::lookout::{Look, Lookout};
use crate::paths;
use crate::project::blocking;
use crate::records::Credit;
use crate::settle::Settlement;
use crate::sightings::{Sightings, Spotter};
use crate::store::Store;
use crate::tree::{Survey, Tree};

/// While this lasts, nobody else in the team writes to the tree.
pub(crate) struct Turn {
    tree: Arc<Tree>,
    before: Arc<Survey>,
    _exclusive: OwnedRwLockWriteGuard<()>,
}

impl Turn {
    pub(crate) async fn take(tree: Arc<Tree>, ledger: &Arc<Ledger>, by: Credit) -> Result<Self> {
        let (exclusive, ledger) = (tree.take_turn().await, Arc::clone(ledger));
        blocking(move || {
            let lookout = lookout(&tree, &ledger.store);
            let before = lookout.look(&tree, &ledger.store, &BTreeSet::new())?.survey;
            lookout.start(Spotter::new(Arc::clone(&tree), Arc::clone(&before), ledger, by));
            Ok(Self { tree, before, _exclusive: exclusive })
        })
        .await
    }

    pub(crate) fn root(&self) -> &Path {
        &self.tree.root
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.tree.lookout.get().map(Lookout::stop);
    }
}

fn lookout<'a>(tree: &'a Tree, store: &Store) -> &'a Lookout {
    tree.lookout.get_or_init(|| Lookout::new(&tree.root, store))
}

impl Settlement<'_> {
    /// Treats what differs after `turn` as the command's proposal, and puts back what is refused.
    pub(crate) fn in_place(&mut self, turn: Turn) -> Result<()> {
        let (member, before, store) = (self.member, &turn.before, self.member.store());
        let lookout = lookout(&turn.tree, store);
        let after = lookout.look(&turn.tree, store, &before.ignored)?;
        if let Some(sightings) = lookout.stop() {
            self.keep_displaced(&turn, &sightings, &after.survey)?;
        }
        let (keep, differing) = (self.keep, self.compare(&turn, &after));
        self.merge(&differing, |path, found| {
            let old = before.state(paths::relative(path, turn.root()));
            if !keep {
                return Ok(Proposal::new(old, found.state, old));
            }
            member.command_proposal(path, Some(old), found.state, old)
        })?;
        store.settle(turn.root())
    }

    fn keep_displaced(&mut self, turn: &Turn, sightings: &Sightings, after: &Survey) -> Result<()> {
        let member = self.member;
        let credit = Credit { member: None, ..member.credit() };
        let reason = format!("it was replaced while a command of {} ran", member.name);
        for (name, version) in sightings.displaced(after)? {
            let path = turn.root().join(name);
            let number = member.store().refuse(&path, version, &credit, &reason)?;
            // A file that came and went is most likely the command's own scratch.
            if turn.before.state(name).or(after.state(name)).is_some() {
                self.displaced.push((member.name_of(&path).to_owned(), number));
            }
        }
        Ok(())
    }

    /// The files to merge. Those with no old version to merge with or to put back are only noted.
    fn compare(&mut self, turn: &Turn, Look { survey: after, changed }: &Look) -> Vec<PathBuf> {
        let before = &turn.before;
        let suspects: Vec<_> = match changed {
            Some(changed) => changed.iter().collect(),
            None => {
                let added = after.files.keys().filter(|name| !before.files.contains_key(*name));
                added.chain(before.files.keys()).collect()
            }
        };
        let mut differing = Vec::new();
        for name in suspects {
            match (before.files.get(name), after.files.get(name)) {
                (None, None) => {}
                (Some(old), new) if old.kept.is_none() => {
                    if new.is_none_or(|new| new.stamp != old.stamp) {
                        self.changed.push(self.member.name_of(&turn.root().join(name)).to_owned());
                    }
                }
                (Some(old), Some(new)) if old.kept == new.kept => {}
                _ => differing.push(turn.root().join(name)),
            }
        }
        differing.sort();
        differing
    }
}
