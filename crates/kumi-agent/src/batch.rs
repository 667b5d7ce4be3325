//! Runs the calls of one reply, and stores each result with its effect on the team.

use std::pin::pin;
use std::sync::Arc;

use futures::{StreamExt, stream};
use kumi_journal::{Entry, ToolOutput};
use kumi_model::ToolCall;

use crate::repeats::Outcome;
use crate::{Agent, Completion, Conduct, EDIT_TOOLS, Failure, Toolbox, checkpoint};

/// Calls of one reply that run at once.
const CONCURRENT_CALLS: usize = 16;

fn conduct(tools: &Toolbox, call: &ToolCall) -> Conduct {
    match (tools.get(&call.name), &call.input) {
        (Ok(tool), Ok(input)) => tool.conduct(input),
        _ => Conduct::Atomic,
    }
}

impl Agent {
    /// Runs the calls that have no result yet: in order, but those that only look side by side.
    pub(crate) async fn run_calls(&mut self, said: &str) -> Result<(), Failure> {
        let (seat, tools) = (Arc::clone(&self.seat), self.outfit.tools.clone());
        let calls = self.conversation.pending_calls();
        let concurrent = |call: &ToolCall| conduct(&tools, call) == Conduct::Concurrent;
        let (mut outcomes, mut after_failure) = (Vec::new(), false);
        for group in calls.chunk_by(|a, b| concurrent(a) && concurrent(b)) {
            let conduct = conduct(&tools, &group[0]);
            if conduct == Conduct::Acting {
                // After a crash, only the first call without a result can then have begun to act.
                seat.journal.sync().await;
            }
            let run = |call| checkpoint::run(&seat, &tools, call, said, after_failure);
            let runs: Vec<_> = group.iter().map(run).collect();
            let mut finished = pin!(stream::iter(runs).buffered(CONCURRENT_CALLS));
            for call in group {
                let Some((completion, passed)) = finished.next().await else { break };
                let output = match passed {
                    // Hooks may rewrite a result, but an effect on the team must be stored at once.
                    Some(passed) if conduct == Conduct::Atomic => {
                        let output = self.store_result(call, completion);
                        passed.tell_hooks(&seat, output).await
                    }
                    Some(passed) => {
                        let output = seat.journal.transact(|team| (completion.0)(team));
                        let output = passed.tell_hooks(&seat, output).await;
                        self.store_result(call, output.into())
                    }
                    None => self.store_result(call, completion),
                };
                outcomes.push(Outcome { call, conduct, output });
            }
            // Work that was not done must not be handed in as if it had been.
            let can_edit = seat.member(|member| member.profile.can_edit);
            let is_work = |tool: &str| {
                (tool == "TaskCreate" && !seat.name.is_lead())
                    || (can_edit && EDIT_TOOLS.contains(&tool))
            };
            after_failure |=
                outcomes.last().is_some_and(|it| it.output.is_error && is_work(&it.call.name));
        }
        if outcomes.iter().any(|it| it.output.is_error && it.call.name == "SendMessage") {
            seat.journal.transact(|team| team.mail_bounced(&seat.name));
        }
        self.repeats.check(&outcomes)
    }

    fn store_result(&mut self, call: &ToolCall, completion: Completion) -> ToolOutput {
        self.seat.journal.transact(|transaction| {
            let output = (completion.0)(transaction);
            let entry = Entry::Result { call: call.id.clone(), output: output.clone() };
            self.conversation.append(transaction, &self.seat.name, entry);
            output
        })
    }

    /// Answers the calls that have no result, none of which is going to run.
    pub(crate) fn close_calls(&mut self, first: &str) {
        for (index, call) in self.conversation.pending_calls().iter().enumerate() {
            let reason = if index == 0 {
                first
            } else {
                "Not run, because an earlier call was interrupted."
            };
            self.store_result(call, Completion::error(reason));
        }
    }

    /// After a crash, reports a call that may have been acting. It is never run again blindly.
    pub(crate) fn close_call_under_way(&mut self) {
        let first = self.conversation.pending_calls().into_iter().next();
        if first.is_some_and(|call| conduct(&self.outfit.tools, &call) == Conduct::Acting) {
            self.close_calls(
                "This call was interrupted when Kumi stopped, and was not run again. It may have \
                 taken effect wholly, in part or not at all, so check before you repeat it.",
            );
        }
    }
}
