//! Members that are other vendors' agents, which Kumi starts and prompts over ACP.
//!
//! A turn of the member is one prompt. It ends when the agent has answered, also after it has
//! handed a task in: only then are its files still and its usage known.

mod actions;
mod launch;
mod socket;
mod transcript;
mod turn;

use std::sync::Arc;

use async_trait::async_trait;
use kumi_acp::Ending;
use kumi_agent::{Failure, Outsider, Seat, TurnEnd};
use kumi_core::{Input, Reset};
use kumi_journal::Entry;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::launch::{Launcher, Process};
use self::turn::{Aftermath, Meter, Report};
use crate::Error;
use crate::driver::Driver;
use crate::outfit::Outfitter;

/// The name under which an agent is given the team tools.
const SERVER: &str = "kumi";

/// One outside agent at work. Dropping it ends the agent's process.
pub(crate) struct OutsideAgent {
    member: Arc<Outsider>,
    launcher: Launcher,
    /// What a new session is told first.
    briefing: String,
    /// Its process, between turns. It is started when there is work.
    idle: Option<Process>,
    /// A task of its own, so that a turn which the user interrupts can wind down.
    turn: Option<AbortOnDropHandle<Aftermath>>,
    /// What its next prompt begins with.
    unsent: Vec<String>,
}

impl OutsideAgent {
    pub(crate) async fn new(
        outfitter: &Outfitter,
        seat: &Arc<Seat>,
        driver: &str,
    ) -> Result<Self, Error> {
        let member = outfitter.outsider(seat)?;
        Ok(Self {
            launcher: Launcher::new(outfitter.crew.clone(), member.clone(), driver).await?,
            briefing: outfitter.outside_text(seat).await?,
            member,
            idle: None,
            turn: None,
            unsent: Vec::new(),
        })
    }

    async fn take_turn(&mut self) -> Result<Option<Report>, Error> {
        self.reset().await?;
        if self.idle.is_none() {
            self.start().await?;
        }
        let inputs = self.member.take_input().await;
        self.unsent.extend(texts(inputs));
        // What it was woken for may have been taken back meanwhile.
        if !self.member.is_working() {
            return Ok(None);
        }
        let meter = Meter::reserve(&self.member.seat).await;
        let process = self.idle.take().expect("it was started above");
        let prompt = std::mem::take(&mut self.unsent).join("\n\n");
        let interrupted = CancellationToken::new();
        let _when_dropped = interrupted.clone().drop_guard();
        let turn = turn::run(self.member.clone(), process, prompt, meter, interrupted);
        self.turn = Some(AbortOnDropHandle::new(tokio::spawn(turn)));
        self.await_turn().await.transpose()
    }

    /// Waits for the turn under way, if there is one, and takes the process back.
    async fn await_turn(&mut self) -> Option<Result<Report, Error>> {
        let ended = self.turn.as_mut()?.await;
        self.turn = None;
        let (process, report) = match ended.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(ended) => ended,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and is about to drop this future.
            Err(Err(_)) => std::future::pending().await,
        };
        self.idle = process;
        Some(report)
    }

    async fn start(&mut self) -> Result<(), Error> {
        let process = self.launcher.start().await?;
        let remembers = process.session.is_loaded();
        let missed = self.member.recollect(remembers).await?;
        let briefing = (!remembers).then(|| self.briefing.clone());
        self.unsent = briefing.into_iter().chain(texts(missed)).collect();
        self.idle = Some(process);
        Ok(())
    }

    async fn reset(&mut self) -> Result<(), Error> {
        // If an interrupted turn ended badly, its process is gone, and the next one starts anew.
        drop(self.await_turn().await);
        let seat = &self.member.seat;
        let Some(reset) = seat.member(|member| member.reset.clone()) else { return Ok(()) };
        if matches!(reset, Reset::Clear) {
            self.idle = None;
            self.launcher.forget_session().await?;
        }
        seat.journal.transact(|team| {
            if matches!(reset, Reset::Clear) {
                let (serial, prefix, role) = (seat.serial, Arc::default(), String::new());
                team.append(&seat.name, Entry::Opened { serial, prefix, role });
            } else {
                team.warn(format!("{} is an outside agent, which compacts by itself", seat.name));
            }
            team.reset_done(&seat.name);
        });
        Ok(())
    }
}

fn texts(inputs: Vec<Input>) -> impl Iterator<Item = String> {
    inputs.into_iter().map(|input| input.text)
}

fn failure(error: Error) -> Failure {
    Failure::Outside { reason: error.to_string(), hint: error.hint() }
}

#[async_trait]
impl Driver for OutsideAgent {
    async fn turn(&mut self) -> Result<TurnEnd, Failure> {
        let Some(Report { ending, said }) = self.take_turn().await.map_err(failure)? else {
            return Ok(TurnEnd::HandedIn);
        };
        if ending == Ending::Declined {
            return Err(Failure::Declined(Some(said).filter(|said| !said.is_empty())));
        }
        let seat = &self.member.seat;
        let handed_in = seat.journal.transact(|team| team.end_batch(&seat.name));
        Ok(if handed_in { TurnEnd::HandedIn } else { TurnEnd::Said(said) })
    }

    async fn resume(&mut self) -> Result<TurnEnd, Failure> {
        self.turn().await
    }

    async fn tidy(&mut self) -> Result<(), Failure> {
        self.reset().await.map_err(failure)
    }
}
