//! What another vendor's agent is told when it starts again in the middle of its work.

use kumi_core::{Input, Member, tagged};

use crate::Outsider;
use crate::compaction::excerpts;
use crate::conversation::Conversation;

/// How much of its conversation an agent that has lost it is shown: about 4,000 tokens.
const EXCERPTS_BYTES: usize = 16_000;

impl Outsider {
    /// What a new process of the agent has missed, given whether it `remembers` its conversation.
    pub async fn recollect(&self, remembers: bool) -> Result<Vec<Input>, kumi_journal::Error> {
        let seat = &self.seat;
        let mut inputs = if remembers { Vec::new() } else { seat.begin_conversation(None).await };
        if seat.member(Member::is_new) {
            return Ok(inputs);
        }
        seat.journal.sync().await;
        let name = seat.name.clone();
        let entries = seat.journal.with_store(move |store| store.conversation(&name)).await?;
        let conversation = Conversation::restore(entries, seat.serial);
        if !remembers && conversation.latest_reply().is_some() {
            let told =
                tagged("conversation", "", &excerpts(conversation.messages(), EXCERPTS_BYTES));
            inputs
                .push(Input::from_kumi(&format!("Your conversation so far, in excerpts:\n{told}")));
        }
        let unanswered = conversation.unanswered();
        if !remembers || self.is_working() {
            let recap = seat.authority.look(|team, member| team.recap(member));
            inputs.extend(recap.into_iter().filter(|input| !unanswered.contains(input)));
        }
        // Nothing shows that these reached the agent before it stopped.
        inputs.extend_from_slice(unanswered);
        if self.is_working() {
            inputs.push(Input::from_kumi(
                "Kumi stopped in the middle of your turn, so your last call may have run in part. \
                 Check, and carry on.",
            ));
        }
        Ok(inputs)
    }
}
