//! Hosts a team for the MCP client on stdin and stdout, which leads it.

use std::time::Instant;

use kumi_runtime::{Following, Lead, Machine};
use tokio::io::{stdin, stdout};

use super::outcome::Outcome;
use super::progress::Progress;
use super::signals::Signals;
use crate::error::{Result, Status};
use crate::flags::RunFlags;

/// Serves the client until it leaves. Progress goes to stderr, which clients keep as a log.
pub(crate) async fn serve(machine: &Machine, flags: &RunFlags, team: Following) -> Result {
    let mut signals = Signals::listen()?;
    let mut lead = Lead::new(stdin(), stdout());
    let host = tokio::select! {
        host = lead.summon(machine, flags.options(), team) => host,
        status = signals.next() => return Ok(status),
    };
    let Some(host) = host else { return Ok(Status::Success) };

    let (name, began) = (host.dir().name().to_owned(), Instant::now());
    let mut progress = Progress::begin(&name, flags.output, began);
    let mut signalled = None;
    let interrupt = async { signalled = Some(signals.next().await) };
    let ending = lead.run(host, interrupt, |commit, team| progress.observe(commit, team)).await;
    let status = signalled.unwrap_or(Status::Terminated);
    let outcome = Outcome::new(&name, &ending.team, ending.cause, status, Some(began.elapsed()));
    progress.end(&outcome, &ending.leftovers);

    match signalled {
        Some(status) => Ok(status),
        None => tokio::select! {
            () = lead.gone() => Ok(Status::Success),
            status = signals.next() => Ok(status),
        },
    }
}
