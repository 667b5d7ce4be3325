//! Builds a reply from the events of a Messages stream.

use std::collections::HashMap;

use kumi_core::Usage;
use serde_json::{Map, Value};

use crate::Stop;
use crate::bill::Delta;
use crate::reply::text;
use crate::wire::{Assembler, Draft, Flow, append, push_item, take};

#[derive(Default)]
pub(in crate::wire) struct Stream {
    blocks: Vec<Block>,
    /// Positions in `blocks`, by the index that events give.
    positions: HashMap<Option<u64>, usize>,
    stop: Option<Stop>,
    usage: Usage,
}

struct Block {
    fields: Map<String, Value>,
    input_json: String,
}

impl Assembler for Stream {
    fn push(
        &mut self,
        mut event: Value,
        show: &mut dyn FnMut(Delta<'_>),
    ) -> Result<Flow, &'static str> {
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => {
                let Value::Object(fields) = take(&mut event, "content_block") else {
                    return Err("a block started without content");
                };
                show(Delta::Text(fields.get("text").map_or("", text)));
                self.positions.insert(index, self.blocks.len());
                self.blocks.push(Block { fields, input_json: String::new() });
            }
            "content_block_delta" => {
                let position = self
                    .positions
                    .get(&index)
                    .ok_or("a delta came for a block that never started")?;
                self.blocks[*position].extend(&event["delta"], show);
            }
            "message_delta" => {
                self.count(&event["usage"]);
                self.stop = stop(&event["delta"])?.or(self.stop.take());
            }
            "message_stop" => return Ok(Flow::Finished),
            _ => {}
        }
        Ok(Flow::More)
    }

    fn usage(&self) -> Usage {
        self.usage
    }

    fn finish(self: Box<Self>) -> Draft {
        Draft {
            blocks: self.blocks.into_iter().map(Block::finish).collect(),
            stop: self.stop.unwrap_or(Stop::Done),
        }
    }
}

impl Stream {
    /// The counts are running totals, and an event may leave some out.
    fn count(&mut self, usage: &Value) {
        let update = |total: &mut u64, key| *total = usage[key].as_u64().unwrap_or(*total);
        update(&mut self.usage.input_tokens, "input_tokens");
        update(&mut self.usage.cache_creation_input_tokens, "cache_creation_input_tokens");
        update(&mut self.usage.cache_read_input_tokens, "cache_read_input_tokens");
        update(&mut self.usage.output_tokens, "output_tokens");
    }
}

impl Block {
    fn extend(&mut self, delta: &Value, show: &mut dyn FnMut(Delta<'_>)) {
        let mut add = |key| {
            append(&mut self.fields, key, text(&delta[key]));
            text(&delta[key])
        };
        match text(&delta["type"]) {
            "text_delta" => show(Delta::Text(add("text"))),
            "thinking_delta" => show(Delta::Thinking(add("thinking"))),
            // Unlike the other deltas, it holds the whole value.
            "signature_delta" => {
                self.fields.insert("signature".to_owned(), delta["signature"].clone());
            }
            "citations_delta" => {
                push_item(&mut self.fields, "citations", delta["citation"].clone())
            }
            "input_json_delta" => {
                let piece = text(&delta["partial_json"]);
                self.input_json.push_str(piece);
                show(Delta::Input(piece));
            }
            _ => {}
        }
    }

    fn finish(self) -> Value {
        let mut block = Value::Object(self.fields);
        if !self.input_json.is_empty() {
            // Text that does not parse stays as it is, to be reported as malformed.
            let object = serde_json::from_str(&self.input_json).map(Value::Object);
            block["input"] = object.unwrap_or(self.input_json.into());
        }
        block
    }
}

fn stop(delta: &Value) -> Result<Option<Stop>, &'static str> {
    let detail = |key| delta["stop_details"][key].as_str().map(str::to_owned);
    Ok(Some(match text(&delta["stop_reason"]) {
        "" => return Ok(None),
        "schema_enforcement_failed" => return Err("the reply did not fit a tool's schema"),
        "max_tokens" | "model_context_window_exceeded" => Stop::CutOff,
        "pause_turn" => Stop::Pause,
        "refusal" => {
            Stop::Refusal { category: detail("category"), explanation: detail("explanation") }
        }
        _ => Stop::Done,
    }))
}
