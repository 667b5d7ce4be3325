//! One stretch of a team's life under one host: its hooks, its first prompt, its work, its end.

use std::sync::Arc;
use std::time::Duration;

use kumi_agent::Session;
use kumi_core::{Address, MemberName};
use kumi_hooks::Event;
use kumi_journal::Commit;
use tokio::sync::mpsc;

use crate::crew::Crew;
use crate::dispatch::Dispatcher;
use crate::{Cause, Error};

/// How long `async` hooks may go on after the team has ended.
const HOOK_GRACE: Duration = Duration::from_millis(1500);

/// Runs the team, with the journal being written behind it, until there is cause to stop.
pub(crate) async fn run(
    crew: &Arc<Crew>,
    source: &'static str,
    prompt: Option<String>,
    observe: &mut impl FnMut(&Commit),
) -> Cause {
    let (durable, mut commits) = mpsc::unbounded_channel();
    let life = async {
        crew.flush_warnings();
        let cause = tokio::select! {
            begun = begin(crew, source, prompt) => begun.err().map(Cause::Failed),
            cause = crew.halted() => Some(cause),
        };
        let mut dispatcher = Dispatcher::new(crew.clone());
        let cause = match cause {
            Some(cause) => cause,
            None => dispatcher.run(&mut commits, observe).await,
        };
        crew.journal.transact(|team| team.close());
        dispatcher.stop().await;
        end(crew).await;
        cause
    };
    let cause = tokio::select! {
        biased;
        error = crew.journal.write_behind(durable) => Cause::Failed(error.into()),
        cause = life => cause,
    };
    while let Ok(commit) = commits.try_recv() {
        observe(&commit);
    }
    cause
}

async fn begin(crew: &Crew, source: &'static str, prompt: Option<String>) -> Result<(), Error> {
    let model = crew
        .journal
        .read(|team| team.members().next().and_then(|it| it.profile.spec.model.clone()));
    let hooks = crew.fire(Event::SessionStart { source, model: model.unwrap_or_default() }).await;
    *crew.commons.session.lock() = Session { context: hooks.context, exports: hooks.exports };
    match prompt {
        Some(prompt) => crew.send(Address::Member(MemberName::lead()), prompt).await.map(drop),
        None => Ok(()),
    }
}

async fn end(crew: &Crew) {
    crew.fire(Event::SessionEnd { reason: "other" }).await;
    crew.hooks.settle(HOOK_GRACE).await.into_iter().for_each(|warning| crew.commons.warn(warning));
    crew.flush_warnings();
    crew.journal.sync().await;
}
