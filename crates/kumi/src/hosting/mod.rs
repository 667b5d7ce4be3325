//! Hosts a team with no UI, from its start to its exit status.

pub(crate) mod client;
pub(crate) mod detach;
mod outcome;
mod preview;
mod progress;
pub(crate) mod signals;

use std::time::Instant;

use kumi_client::{State, moments};
use kumi_core::{Departure, Member, Team};
use kumi_journal::Commit;
use kumi_runtime::{Cause, Host, Launch, Machine, Options};
use serde::{Deserialize, Serialize};

use self::outcome::Outcome;
pub(crate) use self::outcome::{report_bad_usage, report_refusal};
pub(crate) use self::preview::preview;
use self::progress::Progress;
use self::signals::Signals;
use crate::error::{Error, Result, Status};
use crate::flags::{Format, Output, RunFlags};
use crate::target::Snapshot;
use crate::{terminal, timeline};

/// Which team to host. It is also what a detached host is sent.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Start {
    New(Launch),
    Resume { team: String, prompt: Option<String> },
}

impl Start {
    pub(crate) async fn host(self, machine: &Machine, options: Options) -> Result<Host> {
        match self {
            Self::New(launch) => Host::launch(machine, options, launch).await.map_err(refusal),
            Self::Resume { team, prompt } => {
                let team = machine.teams().find(Some(&team))?;
                Host::resume(machine, team, options, prompt).await.map_err(refusal)
            }
        }
    }
}

/// Having nothing to review ends a run before it starts, but is no failure.
fn refusal(error: kumi_runtime::Error) -> Error {
    match error {
        kumi_runtime::Error::NothingToReview => Error::new(Status::Success, error),
        error => error.into(),
    }
}

/// Hosts a team here or in the background, as `flags` say.
pub(crate) async fn run(machine: &Machine, flags: &RunFlags, start: Start) -> Result {
    if flags.detaches() {
        return detach::start(flags, start).await;
    }
    let began = Instant::now();
    let mut signals = Signals::listen()?;
    let host = tokio::select! {
        host = start.host(machine, flags.options()) => host,
        status = signals.next() => Err(Error::new(status, "interrupted before the team started")),
    };
    match host {
        Ok(host) => follow(machine, host, signals, flags.output, began).await,
        Err(error) => report_refusal(flags.output.format, error),
    }
}

async fn follow(
    machine: &Machine,
    host: Host,
    mut signals: Signals,
    output: Output,
    began: Instant,
) -> Result {
    let name = host.dir().name().to_owned();
    let mut progress = Progress::begin(&name, output, began);
    let observe = |commit: &Commit, team: &Team| {
        progress.observe(commit, team);
        if output.format == Format::StreamJson {
            // The team works on without a reader. If stdout stays broken, the result says so.
            let mut objects = moments(commit).map(|moment| timeline::to_json(moment, &name));
            drop(objects.try_for_each(|object| terminal::print_json(&object).map(drop)));
        }
    };
    let mut signalled = Status::Terminated;
    let ending = host.run(async { signalled = signals.next().await }, observe).await;

    let outcome = Outcome::new(&name, &ending.team, ending.cause, signalled, Some(began.elapsed()));
    let outcome = outcome.with_findings(machine, output.fail_on);
    let printed = outcome.print(output.format);
    progress.end(&outcome, &ending.leftovers);
    printed
}

/// Whether resuming the team could change nothing, unless it is given a new prompt.
pub(crate) fn is_finished(snapshot: &Snapshot) -> bool {
    let team = &snapshot.team;
    match State::of(team, snapshot.live) {
        // A lead also has nothing to do when its host ended before giving it the prompt.
        State::Completed => team.lead().is_none() || team.account().requests > 0,
        State::Failed => missed_members(team).next().is_none(),
        State::Running | State::Waiting | State::Paused | State::Interrupted => false,
    }
}

/// The members that failed and left work behind, the lead first.
fn missed_members(team: &Team) -> impl Iterator<Item = &Member> {
    let is_work_left =
        team.open_tasks() > 0 || (team.lead().is_none() && team.tasks().next().is_none());
    let teammates = team.members().filter(move |member| is_work_left && member.is_teammate());
    let has_failed =
        |member: &&Member| matches!(member.departure(), Some(Departure::Failed { .. }));
    team.lead().into_iter().chain(teammates).filter(has_failed)
}

/// Prints the result of a finished team again, and ends as its run did.
pub(crate) fn repeat(machine: &Machine, snapshot: &Snapshot, output: Output) -> Result {
    let outcome =
        Outcome::new(snapshot.dir.name(), &snapshot.team, Cause::Settled, Status::Terminated, None);
    let outcome = outcome.with_findings(machine, output.fail_on);
    let printed = outcome.print(output.format);
    Progress::new(snapshot.dir.name(), output, Instant::now()).end(&outcome, &[]);
    printed
}
