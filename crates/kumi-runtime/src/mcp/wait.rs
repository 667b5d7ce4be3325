//! The one call by which a client ends its turn and is woken for the next.

use std::time::Duration;

use kumi_agent::Outsider;
use kumi_core::{Input, Phase, Team};
use kumi_journal::{ToolOutput, Update};
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::broadcast::Receiver;
use tokio::time::{interval, sleep};
use tokio_util::sync::CancellationToken;

use super::server::why_out;

pub(super) const NAME: &str = "Wait";

/// How long a wait lasts. The strictest clients give up on a call after 60 s.
const BRIEF: Duration = Duration::from_secs(50);
/// The same for a client that asks for progress, and the most that any can ask for. It is within the
/// five minutes for which providers cache a prompt.
const LONG: Duration = Duration::from_secs(270);
/// How often such a client is shown that the call is alive.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// End your turn, and wait for a message, a task, or the results of the team's work.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Wait {
    /// The longest to wait; set it only if this call times out
    seconds: Option<u64>,
}

/// Ends the member's turn, and returns the input of its next one or the reason why there is none.
pub(super) async fn wait(
    member: &Outsider,
    input: Value,
    context: &RequestContext<RoleServer>,
    closing: &CancellationToken,
) -> (ToolOutput, Vec<Input>) {
    let usual = if context.meta.get_progress_token().is_some() { LONG } else { BRIEF };
    let patience = match serde_path_to_error::deserialize(input) {
        Ok(Wait { seconds }) => seconds.map_or(usual, Duration::from_secs).min(LONG),
        Err(error) => {
            return (ToolOutput::error(format!("Wait did not run: {error}.")), Vec::new());
        }
    };
    let reason = tokio::select! {
        biased;
        () = closing.cancelled() => why_out(member).unwrap_or_default(),
        woken = rest(member) => match woken {
            Ok(inputs) => return (ToolOutput::ok(""), inputs),
            Err(reason) => reason,
        },
        () = sleep(patience) => "Nothing yet. Call Wait again.".to_owned(),
        never = show_life(context) => never,
    };
    (ToolOutput::ok(reason), Vec::new())
}

async fn rest(member: &Outsider) -> Result<Vec<Input>, String> {
    let seat = &member.seat;
    let mut updates = seat.journal.subscribe();
    loop {
        if let Some(reason) = why_out(member) {
            return Err(reason);
        }
        // Each time round, because a call that the client makes beside this one starts a turn.
        member.end_turn().await;
        let inputs = member.take_input().await;
        if !inputs.is_empty() {
            return Ok(inputs);
        }
        if let Some(reason) = seat.journal.read(standstill).filter(|_| seat.name.is_lead()) {
            return Err(reason);
        }
        tokio::select! {
            () = member.called() => {}
            () = next_commit(&mut updates) => {}
        }
    }
}

/// Waits until the team may have changed.
pub(super) async fn next_commit(updates: &mut Receiver<Update>) {
    while let Ok(Update::Live(..)) = updates.recv().await {}
}

/// Why the lead would wait in vain, if it would.
fn standstill(team: &Team) -> Option<String> {
    match team.phase() {
        Phase::Settled => Some(format!("Nobody is working now.\n{}", team.word_task_list())),
        Phase::Paused(limit) => {
            Some(format!("The team is paused: {limit}. Only the user can raise the limit."))
        }
        Phase::Running | Phase::AwaitingJobs | Phase::AwaitingUser => None,
    }
}

/// Sends progress for as long as it is polled, if the client has asked for it.
async fn show_life<Never>(context: &RequestContext<RoleServer>) -> Never {
    if let Some(token) = context.meta.get_progress_token() {
        let mut beats = interval(HEARTBEAT);
        for beat in 0..u32::MAX {
            beats.tick().await;
            let progress = ProgressNotificationParam::new(token.clone(), beat.into());
            // A client that has gone is noticed where its input ends.
            drop(context.peer.notify_progress(progress).await);
        }
    }
    std::future::pending().await
}
