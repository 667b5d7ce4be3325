//! The seam between a member's life in the team and whatever does its thinking.

use async_trait::async_trait;
use kumi_agent::{Agent, Failure, TurnEnd};

/// Takes a member's turns. Any of these futures is dropped when the team ends the turn, as it does
/// when the user interrupts or the member hands its work in, and the driver when the member leaves.
#[async_trait]
pub(crate) trait Driver: Send {
    /// Takes the member's input and works until its turn ends.
    async fn turn(&mut self) -> Result<TurnEnd, Failure>;

    /// Carries on a turn that was under way when the host stopped.
    async fn resume(&mut self) -> Result<TurnEnd, Failure>;

    /// Does what the user has asked to be done to the conversation, and tells the team so.
    async fn tidy(&mut self) -> Result<(), Failure>;
}

#[async_trait]
impl Driver for Agent {
    async fn turn(&mut self) -> Result<TurnEnd, Failure> {
        Self::turn(self).await
    }

    async fn resume(&mut self) -> Result<TurnEnd, Failure> {
        Self::resume(self).await
    }

    async fn tidy(&mut self) -> Result<(), Failure> {
        Self::tidy(self).await
    }
}
