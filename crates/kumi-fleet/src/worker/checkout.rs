//! A member's files on a worker: an ordinary workspace, in a project of its own.
//!
//! The model knows the tree by the mirror's path. That is exchanged for the checkout's in a
//! command, and back in all that is said about the call, but never in a file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kumi_core::{MemberName, TaskId};
use kumi_workspace::{
    Access, Command, Depot, Glob, Grep, Ran, Refusal, Replica, Snapshot, Unreadable, Warden,
};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::premises::{Folder, Premises};
use crate::error::Result;
use crate::shelf::Shelf;
use crate::wire::{Answer, Call, Opening, Terms};

pub(super) struct Checkout {
    replica: Replica,
    depot: Depot,
    deputy: Arc<Deputy>,
    alias: String,
    /// What the host takes the tree to hold. It is locked by whatever may change the tree.
    tree: tokio::sync::Mutex<Snapshot>,
    /// Held by a search, since the deputy serves one at a time.
    searching: tokio::sync::Mutex<()>,
    _folder: Folder,
}

impl Checkout {
    pub(super) async fn open(
        premises: &Premises,
        depot: &Depot,
        member: &MemberName,
        Opening { tree, alias, cwd, may_write }: Opening,
    ) -> Result<Self> {
        let folder = premises.new_folder();
        depot.check_out(&tree.snapshot, &folder.tree()).await?;
        let project = premises.project(&folder).await?;
        // Git has no empty folders.
        drop(std::fs::create_dir_all(project.root().join(&cwd)));
        let (root, home) = (project.root().to_owned(), premises.options.home.clone());
        let (unreadable, search) = Default::default();
        let deputy = Arc::new(Deputy { root, home, unreadable, search });
        let access = Access { may_write, git_write: true, isolated: false, cwd: Some(cwd) };
        let replica =
            project.replica(member.clone(), access, deputy.clone(), depot.clone()).await?;
        replica.assume(tree.snapshot.clone()).await?;
        let (depot, tree, searching) = (depot.clone(), tree.snapshot.into(), Default::default());
        Ok(Self { replica, depot, deputy, alias, tree, searching, _folder: folder })
    }

    pub(super) fn printed(&self) -> Option<String> {
        self.replica.printed().map(|text| self.outward(&text))
    }

    /// Makes the tree hold the snapshot that is `arriving`. Resets take effect in the order of
    /// their calls, however long each takes to arrive.
    pub(super) async fn reset(
        &self,
        arriving: impl Future<Output = Result<Snapshot>>,
    ) -> Result<()> {
        let mut tree = self.tree.lock().await;
        *tree = arriving.await?;
        Ok(self.replica.reset(tree.clone()).await?)
    }

    /// Makes `call`. A command or a wait ends early once it is no longer `wanted`.
    pub(super) async fn work(
        &self,
        call: Call,
        terms: Terms,
        shelf: &Shelf,
        wanted: &CancellationToken,
    ) -> Result<Answer> {
        if call.runs() {
            *self.deputy.unreadable.lock() = terms.unreadable;
        }
        let mut answer = match call {
            Call::Glob(_) | Call::Grep(_) => {
                let _alone = self.searching.lock().await;
                *self.deputy.search.lock() = Some(Search::without(terms.withheld));
                let result = self.perform(call, wanted).await;
                let found = self.deputy.search.lock().take().unwrap_or_default().found;
                Answer { found, ..result.into() }
            }
            _ if call.acts() => self.act(call, shelf, wanted).await?,
            _ => self.perform(call, wanted).await.into(),
        };
        if let Err(Refusal::Invalid(text) | Refusal::Failed(text)) = &mut answer.result {
            *text = self.outward(text);
        }
        Ok(answer)
    }

    async fn act(&self, call: Call, shelf: &Shelf, wanted: &CancellationToken) -> Result<Answer> {
        let mut tree = self.tree.lock().await;
        let (result, has_changed) = match call {
            Call::Run(command) => {
                let ran = self.run(command, wanted).await;
                let has_changed = !ran.as_ref().is_ok_and(|ran| ran.changed.is_empty());
                (ran.and_then(|ran| encode(self.outward_run(ran))), has_changed)
            }
            call => (self.perform(call, wanted).await, true),
        };
        let mut answer = Answer::from(result);
        if has_changed && !wanted.is_cancelled() {
            let snapshot = self.replica.snapshot(Some(tree.clone())).await?;
            if snapshot != *tree {
                answer.checkpoint =
                    Some(shelf.ship(&self.depot, snapshot.clone(), Some(&tree)).await?);
                *tree = snapshot;
            }
        }
        Ok(answer)
    }

    async fn run(&self, command: Command, wanted: &CancellationToken) -> Result<Ran, Refusal> {
        let command = Command { script: self.inward(&command.script), ..command };
        while_wanted(wanted, self.replica.workspace().run(command)).await
    }

    async fn perform(&self, call: Call, wanted: &CancellationToken) -> Result<Value, Refusal> {
        let workspace = self.replica.workspace();
        let root = workspace.root();
        let at = |name: PathBuf| PathBuf::from_iter(root.join(name).components());
        match call {
            Call::Resolve(name) => {
                let path = workspace.resolve(&at(name)).await?;
                encode(path.strip_prefix(root).unwrap_or(&path))
            }
            Call::Read { path, offset, limit } => {
                encode(workspace.read(&at(path), offset, limit).await?)
            }
            Call::Glob(query) => {
                let (pattern, path) = (self.inward(&query.pattern), query.path.map(at));
                encode(self.outward(&workspace.glob(Glob { pattern, path }).await?))
            }
            Call::Grep(query) => {
                let found = workspace.grep(Grep { path: query.path.map(at), ..query }).await?;
                encode(self.outward(&found))
            }
            Call::Write { path, text } => encode(workspace.write(&at(path), &text).await?),
            Call::Edit { path, edit } => encode(workspace.edit(&at(path), edit).await?),
            Call::Run(command) => encode(self.outward_run(self.run(command, wanted).await?)),
            Call::Start { job, script, network, effects } => {
                encode(workspace.start(job, &self.inward(&script), network, effects).await?)
            }
            Call::JobOutput(job) => encode(self.outward(&workspace.job_output(job).await?)),
            Call::Wait(job) => {
                encode(self.outward_run(while_wanted(wanted, workspace.wait(job)).await?))
            }
            Call::Stop(job) => encode(workspace.stop(job).await?),
            Call::ChangesUnseen => encode(workspace.changes_unseen().await?),
            Call::ForgetShown => encode(workspace.forget_shown().await?),
        }
    }

    fn inward(&self, text: &str) -> String {
        text.replace(&self.alias, &self.deputy.root.to_string_lossy())
    }

    fn outward(&self, text: &str) -> String {
        text.replace(&*self.deputy.root.to_string_lossy(), &self.alias)
    }

    /// The host learns what changed from the checkpoint, where a name need not be UTF-8.
    fn outward_run(&self, mut ran: Ran) -> Ran {
        ran.refused.iter_mut().for_each(|it| it.path = it.path.to_string_lossy().as_ref().into());
        Ran { output: self.outward(&ran.output), changed: Vec::new(), ..ran }
    }
}

async fn while_wanted(
    wanted: &CancellationToken,
    work: impl Future<Output = Result<Ran, Refusal>>,
) -> Result<Ran, Refusal> {
    let ran = wanted.run_until_cancelled(work).await;
    ran.unwrap_or_else(|| Err(Refusal::Failed("The command was stopped.".to_owned())))
}

fn encode(value: impl Serialize) -> Result<Value, Refusal> {
    serde_json::to_value(value).map_err(|error| Refusal::Failed(error.to_string()))
}

/// Stands in for the host's warden. It lets the checkout be changed freely, since the host has the
/// last word on every change, and it notes what a search shows, for the host to check.
struct Deputy {
    root: PathBuf,
    home: Option<PathBuf>,
    unreadable: Mutex<Vec<Unreadable>>,
    search: Mutex<Option<Search>>,
}

#[derive(Default)]
struct Search {
    withheld: BTreeSet<PathBuf>,
    found: BTreeSet<PathBuf>,
}

impl Search {
    fn without(withheld: BTreeSet<PathBuf>) -> Self {
        Self { withheld, found: BTreeSet::new() }
    }
}

impl Warden for Deputy {
    fn task(&self) -> Option<TaskId> {
        None
    }

    fn may_change(&self, name: &Path) -> Result<(), String> {
        if name.is_relative() { Ok(()) } else { Err("it is outside your workspace".to_owned()) }
    }

    fn may_read(&self, path: &Path) -> bool {
        let name = path.strip_prefix(&self.root).ok().filter(|name| name.to_str().is_some());
        let Some(name) = name else { return false };
        self.search.lock().as_mut().is_none_or(|Search { withheld, found }| {
            let is_shown = !withheld.contains(name);
            found.extend(is_shown.then(|| name.to_owned()));
            is_shown
        })
    }

    fn unreadable(&self) -> Vec<Unreadable> {
        let locate = |Unreadable { base, glob }: Unreadable| {
            let base = match (base.strip_prefix("~"), &self.home) {
                (Ok(name), Some(home)) => home.join(name),
                _ => self.root.join(base),
            };
            Unreadable { base, glob }
        };
        self.unreadable.lock().iter().cloned().map(locate).collect()
    }

    fn is_running(&self, _: &TaskId) -> bool {
        false
    }

    fn others_are_writing(&self) -> bool {
        false
    }
}
