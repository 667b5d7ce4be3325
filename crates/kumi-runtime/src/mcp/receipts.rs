//! Remembers the input that went out with the latest results, in case a cancellation crosses one.

use std::collections::VecDeque;

use kumi_core::Input;
use rmcp::model::RequestId;

/// How many results with input in them can be recalled.
const RECALLABLE: usize = 16;

#[derive(Default)]
pub(super) struct Receipts {
    sent: VecDeque<(RequestId, Vec<Input>)>,
    /// What is going out a second time. That is its last, or a client that cancels whatever it
    /// has read would be sent it for ever.
    repeated: Vec<Input>,
}

impl Receipts {
    /// Notes that `inputs` go out with the result of `request`.
    pub(super) fn note(&mut self, request: RequestId, mut inputs: Vec<Input>) {
        if inputs.is_empty() {
            return;
        }
        let repeated = std::mem::take(&mut self.repeated);
        inputs.retain(|input| !repeated.contains(input));
        if self.sent.len() == RECALLABLE {
            self.sent.pop_front();
        }
        self.sent.push_back((request, inputs));
    }

    /// What has to go out again, now that `request` is cancelled.
    pub(super) fn recall(&mut self, request: &RequestId) -> Option<Vec<Input>> {
        let (_, inputs) = self.sent.remove(self.sent.iter().position(|(id, _)| id == request)?)?;
        self.repeated.extend(inputs.iter().cloned());
        Some(inputs)
    }
}
