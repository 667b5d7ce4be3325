//! One member's tools on a worker: an ordinary workspace, behind the host's names for things.
//!
//! The model knows the tree by the mirror's path. That is exchanged for the checkout's in a
//! command, and back in all that is said about the call, but never in a file.

use std::path::PathBuf;
use std::sync::Arc;

use kumi_workspace::{Command, Glob, Grep, Ran, Refusal, Replica};
use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::deputy::Deputy;
use crate::wire::{Answer, Call, Terms};

pub(super) struct Bench {
    replica: Replica,
    deputy: Arc<Deputy>,
    root: String,
    alias: String,
}

impl Bench {
    pub(super) fn new(replica: Replica, deputy: Arc<Deputy>, alias: String) -> Self {
        let root = replica.workspace().root().to_string_lossy().into_owned();
        Self { replica, deputy, root, alias }
    }

    pub(super) fn printed(&self) -> Option<String> {
        self.replica.printed().map(|text| self.outward(&text))
    }

    pub(super) async fn end_jobs(&self) {
        self.replica.workspace().stop_all().await;
    }

    /// Makes `call`, and says whether the tree may have changed. A command or a wait ends early
    /// once it is no longer `wanted`.
    pub(super) async fn work(
        &self,
        call: Call,
        terms: Terms,
        wanted: &CancellationToken,
    ) -> (Answer, bool) {
        if call.runs() {
            self.deputy.hide(terms.unreadable);
        }
        let mut has_changed = call.acts();
        let is_search = matches!(call, Call::Glob(_) | Call::Grep(_));
        let work = self.perform(call, wanted, &mut has_changed);
        let mut answer: Answer = if is_search {
            let (result, found) = self.deputy.oversee(terms.withheld, work).await;
            Answer { found, ..result.into() }
        } else {
            work.await.into()
        };
        if let Err(Refusal::Invalid(text) | Refusal::Failed(text)) = &mut answer.result {
            *text = self.outward(text);
        }
        (answer, has_changed)
    }

    /// Clears `has_changed` if the call is known to have changed nothing.
    async fn perform(
        &self,
        call: Call,
        wanted: &CancellationToken,
        has_changed: &mut bool,
    ) -> Result<Value, Refusal> {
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
            Call::Run(command) => {
                let command = Command { script: self.inward(&command.script), ..command };
                let ran = while_wanted(wanted, workspace.run(command)).await?;
                *has_changed = !ran.changed.is_empty();
                encode(self.outward_run(ran))
            }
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
        text.replace(&self.alias, &self.root)
    }

    fn outward(&self, text: &str) -> String {
        text.replace(&self.root, &self.alias)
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
