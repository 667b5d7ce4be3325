//! Builds a reply from the events of a Responses stream.
//!
//! Deltas are only shown. The reply is made of finished items, because an item's first copy may
//! lack its encrypted reasoning, and on llama.cpp also its id and index.

use kumi_core::Usage;
use serde_json::Value;

use crate::Stop;
use crate::bill::Delta;
use crate::reply::{list, text};
use crate::wire::{Assembler, Draft, Flow, openai_usage, take};

#[derive(Default)]
pub(in crate::wire) struct Stream {
    /// Finished items, each with its place in the output.
    items: Vec<(u64, Value)>,
    /// The whole response, from the last event.
    response: Value,
}

impl Assembler for Stream {
    fn push(
        &mut self,
        mut event: Value,
        show: &mut dyn FnMut(Delta<'_>),
    ) -> Result<Flow, &'static str> {
        let delta = text(&event["delta"]);
        match text(&event["type"]) {
            "response.output_text.delta" => show(Delta::Text(delta)),
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                show(Delta::Thinking(delta))
            }
            "response.function_call_arguments.delta" => show(Delta::Input(delta)),
            "response.output_item.done" => {
                let place = event["output_index"].as_u64().unwrap_or(self.items.len() as u64);
                self.items.push((place, take(&mut event, "item")));
            }
            "response.completed" | "response.incomplete" => {
                self.response = take(&mut event, "response");
                return Ok(Flow::Finished);
            }
            _ => {}
        }
        Ok(Flow::More)
    }

    fn usage(&self) -> Usage {
        let usage = &self.response["usage"];
        openai_usage(
            &usage["input_tokens"],
            &usage["input_tokens_details"],
            &usage["output_tokens"],
        )
    }

    fn finish(self: Box<Self>) -> Draft {
        let Self { mut items, response } = *self;
        items.sort_by_key(|(place, _)| *place);
        // An item that was cut off may be listed only in the last event.
        let unfinished = list(&response["output"]).iter().skip(items.len()).cloned();
        let items = items.into_iter().map(|(_, item)| item).chain(unfinished);
        let blocks: Vec<_> = items.filter(Value::is_object).collect();

        let mut parts = blocks.iter().flat_map(|item| list(&item["content"]));
        let explanation = parts.find_map(|part| part["refusal"].as_str()).map(str::to_owned);
        let stop = match response["incomplete_details"]["reason"].as_str() {
            Some(reason @ "content_filter") => {
                Stop::Refusal { category: Some(reason.to_owned()), explanation }
            }
            _ if explanation.is_some() => Stop::Refusal { category: None, explanation },
            reason if reason.is_some() || response["status"] == "incomplete" => Stop::CutOff,
            _ => Stop::Done,
        };
        Draft { blocks, stop }
    }
}
