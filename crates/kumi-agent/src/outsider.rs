//! A member whose loop runs in another program, as far as it takes part in the team.

use std::sync::Arc;

use kumi_core::{Activity, Input, Member, Usage};
use kumi_journal::{Entry, ToolOutput};
use kumi_model::{Reply, Stop, ToolCall};
use tokio::sync::{Mutex, watch};

use crate::{Seat, Toolbox, checkpoint};

/// Another vendor's agent in a seat. Its calls pass the same checkpoint as those of an
/// [`Agent`](crate::Agent), and they and its input go into its conversation in the journal.
pub struct Outsider {
    /// Its place in the team.
    pub seat: Arc<Seat>,
    /// The tools that Kumi serves it.
    pub tools: Toolbox,
    /// Input that has left the member's inbox, but has not reached the agent.
    unsent: watch::Sender<Vec<Input>>,
    /// Held for a call, so that calls that come at once run in order, and within a turn.
    calling: Mutex<()>,
}

impl Outsider {
    /// Opens a conversation for the member in `seat`, if it is new.
    pub fn new(seat: Arc<Seat>, tools: Toolbox) -> Self {
        if seat.member(Member::is_new) {
            let (serial, prefix, role) = (seat.serial, Arc::default(), String::new());
            seat.journal
                .transact(|it| it.append(&seat.name, Entry::Opened { serial, prefix, role }));
        }
        Self { seat, tools, unsent: watch::Sender::default(), calling: Mutex::default() }
    }

    /// Whether the member is in a turn.
    pub fn is_working(&self) -> bool {
        self.seat.member(|member| member.activity == Activity::Working)
    }

    /// Takes all that is new to the member, which starts its turn if it was idle and had work.
    ///
    /// Await the journal's `sync` before passing it on. Dropping this future loses nothing.
    pub async fn take_input(&self) -> Vec<Input> {
        let has_work = self.seat.member(Member::has_work);
        let mut inputs = if has_work { self.seat.background().await } else { Vec::new() };
        self.seat.journal.transact(|transaction| {
            inputs.extend(transaction.deliver(&self.seat.name));
            if !inputs.is_empty() {
                transaction.append(&self.seat.name, Entry::Input(inputs.clone()));
            }
        });
        let mut all = Vec::new();
        self.unsent.send_if_modified(|unsent| {
            all = std::mem::take(unsent);
            false
        });
        all.append(&mut inputs);
        all
    }

    /// Keeps input that did not reach the agent after all, to be taken again.
    pub fn put_back(&self, inputs: Vec<Input>) {
        self.unsent.send_modify(|unsent| drop(unsent.splice(..0, inputs)));
    }

    /// Waits until [`Outsider::take_input`] has something for a member that is between turns.
    pub async fn called(&self) {
        let mut unsent = self.unsent.subscribe();
        let has_work = |_: &_, member: &Member| member.has_work().then_some(());
        tokio::select! {
            () = self.seat.journal.until(&self.seat.name, has_work) => {}
            _ = unsent.wait_for(|unsent| !unsent.is_empty()) => {}
        }
    }

    /// Ends the member's turn without a word, once the calls that it has begun are done.
    pub async fn end_turn(&self) {
        let _calling = self.calling.lock().await;
        self.seat.journal.transact(|team| team.end_turn(&self.seat.name, ""));
    }

    /// Starts a turn that nothing in the team has called for, unless the member is in one.
    fn begin_turn(&self) {
        let inputs = self.seat.journal.transact(|transaction| {
            let inputs = transaction.begin_turn(&self.seat.name);
            if !inputs.is_empty() {
                transaction.append(&self.seat.name, Entry::Input(inputs.clone()));
            }
            inputs
        });
        self.unsent.send_modify(|unsent| unsent.extend(inputs));
    }

    /// Runs a call. A client's is a batch of its own, which starts its turn and may end it.
    /// For an agent that Kumi prompts, the batch ends with its answer.
    pub async fn call(&self, call: ToolCall) -> ToolOutput {
        let _calling = self.calling.lock().await;
        let (seat, id) = (&*self.seat, call.id.clone());
        let is_client = seat.member(Member::is_client);
        if is_client {
            self.begin_turn();
        }
        let reply = Reply::new("", vec![call.clone()], Stop::ToolUse, Usage::default());
        let (completion, passed) = checkpoint::run(seat, &self.tools, &call, "", false).await;
        let output = seat.journal.transact(|transaction| {
            let output = (completion.0)(transaction);
            transaction.append(&seat.name, Entry::Reply(reply));
            transaction.append(&seat.name, Entry::Result { call: id, output: output.clone() });
            if is_client {
                transaction.end_batch(&seat.name);
            }
            output
        });
        match passed {
            Some(passed) => passed.tell_hooks(seat, output).await,
            None => output,
        }
    }
}
