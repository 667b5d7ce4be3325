//! The seam between Kumi and whatever answers its requests.

use std::time::Duration;

use async_trait::async_trait;
use kumi_core::Usage;

use crate::{Error, ModelInfo, Reply, Request};

/// Something that answers requests: a server, or a simulation of one.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Makes one attempt, and stops if the future is dropped.
    ///
    /// It reports [`Progress::Started`], then any deltas, and [`Progress::Wasted`] if it is billed
    /// without returning a reply. The other kinds of progress come from [`Model`](crate::Model).
    async fn send(
        &self,
        model: &ModelInfo,
        request: &Request<'_>,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Reply, Error>;

    /// The context window of a model whose [`ModelInfo`] has none.
    async fn context_window(&self, _model: &ModelInfo) -> Option<u64> {
        None
    }
}

/// What happens while a request is under way.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    /// An attempt's first event has arrived.
    Started,
    /// More of the reply's text.
    Text(String),
    /// More of the model's thinking.
    Thinking(String),
    /// The attempt failed, so the text and thinking since it started are void.
    Discarded,
    /// What an attempt without a reply was billed, estimated where the provider did not say.
    /// It is also reported while the future of a request under way is being dropped.
    Wasted(Usage),
    /// The request waits, after a failure of its own or of another request to its provider.
    BackingOff {
        /// How long it waits from now.
        delay: Duration,
        /// The attempt that follows the wait, counted from 1.
        attempt: u32,
        /// The failure.
        cause: Error,
    },
}
