//! Builds a reply from the chunks of a Chat Completions stream, keeping every field that it is sent.

use std::collections::HashMap;

use kumi_core::Usage;
use serde_json::{Map, Value, json};

use crate::Stop;
use crate::bill::Delta;
use crate::reply::{list, text};
use crate::wire::{Assembler, Draft, Flow, append, openai_usage, push_item};

type Object = Map<String, Value>;

#[derive(Default)]
pub(in crate::wire) struct Stream {
    /// The message, without its calls.
    message: Object,
    calls: Vec<Call>,
    /// The position in `calls` of the latest call with each index.
    positions: HashMap<u64, usize>,
    finish_reason: Option<String>,
    usage: Usage,
}

#[derive(Default)]
struct Call {
    id: String,
    name: String,
    arguments: String,
    /// Such as Gemini's thought signature.
    extra: Object,
}

impl Assembler for Stream {
    fn push(
        &mut self,
        chunk: Value,
        show: &mut dyn FnMut(Delta<'_>),
    ) -> Result<Flow, &'static str> {
        let (choice, usage) = (&chunk["choices"][0], &chunk["usage"]);
        if usage.is_object() {
            let details = match usage.get("prompt_cache_hit_tokens") {
                Some(hits) => &json!({"cached_tokens": hits}),
                None => &usage["prompt_tokens_details"],
            };
            self.usage =
                openai_usage(&usage["prompt_tokens"], details, &usage["completion_tokens"]);
        }
        self.extend(&choice["delta"], show);
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }
        Ok(if self.finish_reason.is_some() { Flow::Whole } else { Flow::More })
    }

    fn done(&mut self) -> Flow {
        Flow::Finished
    }

    fn usage(&self) -> Usage {
        self.usage
    }

    fn finish(self: Box<Self>) -> Draft {
        let explanation = self.message.get("refusal").and_then(Value::as_str).map(str::to_owned);
        let stop = match self.finish_reason.as_deref() {
            Some("content_filter") => Stop::Refusal { category: self.finish_reason, explanation },
            _ if explanation.is_some() => Stop::Refusal { category: None, explanation },
            Some("length") => Stop::CutOff,
            _ => Stop::Done,
        };
        let mut message = Object::from_iter([
            ("role".into(), "assistant".into()),
            ("content".into(), Value::Null),
        ]);
        message.extend(self.message);
        if !self.calls.is_empty() {
            message.insert("tool_calls".into(), self.calls.into_iter().map(Call::finish).collect());
        }
        Draft { blocks: vec![message.into()], stop }
    }
}

impl Stream {
    fn extend(&mut self, delta: &Value, show: &mut dyn FnMut(Delta<'_>)) {
        // Some servers send the same thinking under both names.
        let thinking =
            [&delta["reasoning_content"], &delta["reasoning"]].into_iter().find_map(Value::as_str);
        show(Delta::Thinking(thinking.unwrap_or_default()));
        show(Delta::Text(text(&delta["content"])));
        for (key, value) in fields(delta) {
            match key.as_str() {
                "role" => {}
                "content" | "refusal" if text(value).is_empty() => {}
                "content" | "refusal" | "reasoning_content" | "reasoning" => {
                    append(&mut self.message, key, text(value))
                }
                "tool_calls" => {
                    list(value).iter().for_each(|piece| self.call_for(piece).extend(piece, show))
                }
                "reasoning_details" => list(value).iter().for_each(|piece| self.add_detail(piece)),
                _ => drop(self.message.insert(key.clone(), value.clone())),
            }
        }
    }

    /// The call that `piece` belongs to. Servers leave out indexes and ids, or use one for all calls.
    fn call_for(&mut self, piece: &Value) -> &mut Call {
        let (index, id) = (piece["index"].as_u64(), text(&piece["id"]));
        let latest = match index {
            Some(index) => self.positions.get(&index).copied(),
            None => self.calls.len().checked_sub(1),
        };
        let continued = latest.filter(|position| {
            let call = &self.calls[*position];
            let new_id = !id.is_empty() && !call.id.is_empty() && id != call.id;
            let function = &piece["function"];
            let starts_over = !text(&function["name"]).is_empty()
                && (function["arguments"].is_object()
                    || text(&function["arguments"]).starts_with('{'))
                && call.arguments.ends_with('}')
                && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
            !new_id && !starts_over
        });
        let position = continued.unwrap_or_else(|| {
            self.calls.push(Call::default());
            self.calls.len() - 1
        });
        self.positions.extend(index.map(|index| (index, position)));
        &mut self.calls[position]
    }

    /// Joins OpenRouter's pieces of reasoning, whose signature holds only for the whole text.
    fn add_detail(&mut self, piece: &Value) {
        let details = self.message.get_mut("reasoning_details").and_then(Value::as_array_mut);
        let same = |last: &&mut Value| {
            last["type"] == piece["type"]
                && last["index"] == piece["index"]
                && piece.get("data").is_none()
        };
        let Some(last) =
            details.and_then(|it| it.last_mut()).filter(same).and_then(Value::as_object_mut)
        else {
            return push_item(&mut self.message, "reasoning_details", piece.clone());
        };
        for (key, value) in fields(piece) {
            match key.as_str() {
                "text" | "summary" | "signature" => append(last, key, text(value)),
                _ => drop(last.insert(key.clone(), value.clone())),
            }
        }
    }
}

impl Call {
    fn extend(&mut self, piece: &Value, show: &mut dyn FnMut(Delta<'_>)) {
        let function = &piece["function"];
        for (field, value) in [(&mut self.id, &piece["id"]), (&mut self.name, &function["name"])] {
            if field.is_empty() {
                field.push_str(text(value));
            }
        }
        let start = self.arguments.len();
        match &function["arguments"] {
            Value::Null => {}
            Value::String(json) => self.arguments.push_str(json),
            whole => self.arguments.push_str(&whole.to_string()),
        }
        show(Delta::Input(&self.arguments[start..]));
        let extra = fields(piece)
            .filter(|(key, _)| !matches!(key.as_str(), "index" | "id" | "type" | "function"));
        self.extra.extend(extra.map(|(key, value)| (key.clone(), value.clone())));
    }

    fn finish(self) -> Value {
        let function = json!({"name": self.name, "arguments": self.arguments});
        let mut call = json!({"id": self.id, "type": "function", "function": function});
        self.extra.into_iter().for_each(|(key, value)| call[key] = value);
        call
    }
}

/// The fields of an object that are not null.
fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
}
