//! A team's events and conversations as they are printed: as JSON objects, or as rows.

use std::iter;

use kumi_client::{Moment, Narration, Tone, one_line};
use kumi_core::{Event, MemberName};
use kumi_journal::{Commit, Entry};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::terminal::{self, BOLD, DIM, paint};

/// An object with a `type`, a time and the team's name.
pub(crate) fn to_json(moment: Moment<'_>, team: &str) -> Value {
    let mut object = match moment {
        Moment::Record(record) => event_json(&record.event),
        Moment::Line(line) => {
            let mut object = entry_json(&line.entry);
            object["member"] = json!(line.member);
            object
        }
    };
    object["at"] = json!(moment.at());
    object["session_id"] = json!(team);
    object
}

/// An event's fields, after a `type` with its name.
fn event_json(event: &Event) -> Value {
    let (name, fields) = match json!(event) {
        Value::Object(tagged) => {
            tagged.into_iter().next().map(|(name, it)| (json!(name), it)).unwrap_or_default()
        }
        name => (name, Value::Null),
    };
    let fields =
        fields.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value.clone()));
    iter::once(("type", name)).chain(fields).collect()
}

fn entry_json(entry: &Entry) -> Value {
    match entry {
        Entry::Opened { role, .. } => json!({"type": "conversation_opened", "role": role}),
        Entry::Input(inputs) => json!({"type": "input", "inputs": inputs}),
        Entry::Reply(reply) => {
            let calls = reply.calls().into_iter();
            let calls = calls
                .map(|call| json!({"id": call.id, "name": call.name, "input": call.input.ok()}));
            json!({
                "type": "reply",
                "text": reply.text(),
                "calls": calls.collect::<Value>(),
                "usage": reply.usage,
            })
        }
        Entry::Result { call, output } => {
            json!({"type": "tool_result", "call": call, "text": output.text(), "is_error": output.is_error})
        }
    }
}

/// A row of a member's own.
pub(crate) fn row(member: &MemberName, tone: Tone, text: String) -> Narration {
    Narration { member: Some(member.clone()), tone, text }
}

/// Lays out rows of a time, a name and a text. The column of names only ever widens.
#[derive(Debug)]
pub(crate) struct Columns {
    names: usize,
}

impl Columns {
    const WIDEST_NAME: usize = 24;

    pub(crate) fn new() -> Self {
        Self { names: MemberName::lead().as_str().width() }
    }

    pub(crate) fn make_room(&mut self, commit: &Commit) {
        for record in &commit.records {
            if let Event::MemberJoined { profile } = &record.event {
                self.fit(profile.spec.name.as_str());
            }
        }
    }

    pub(crate) fn fit(&mut self, name: &str) {
        self.names = self.names.max(name.width().min(Self::WIDEST_NAME));
    }

    /// The row in colour, with any further lines of its text under the first.
    pub(crate) fn paint(&self, time: &str, row: &Narration) -> String {
        let name =
            one_line(row.member.as_ref().map_or("kumi", MemberName::as_str), Self::WIDEST_NAME);
        let gap = " ".repeat(self.names.saturating_sub(name.width()));
        let indent = format!("\n{}", " ".repeat(time.len() + self.names + 4));
        let text = paint(terminal::style(row.tone), &row.text).replace('\n', &indent);
        format!("{}  {}{gap}  {text}", paint(DIM, time), paint(BOLD, name))
    }
}

#[cfg(test)]
mod tests {
    use kumi_client::moments;
    use kumi_core::{Record, Timestamp, Usage};
    use kumi_journal::Line;
    use kumi_model::{Reply, Stop};

    use super::*;

    #[test]
    fn a_reply_comes_before_its_effects_and_an_input_after_its_cause() {
        let line = |entry| Line { at: Timestamp(5), member: MemberName::lead(), entry };
        let mut commit = Commit::default();
        commit.records.push(Record { at: Timestamp(5), event: Event::Resumed });
        commit.lines.push(line(Entry::Reply(Reply::new(
            "hi",
            vec![],
            Stop::Done,
            Usage::default(),
        ))));
        commit.lines.push(line(Entry::Input(vec![])));

        let objects: Vec<_> = moments(&commit).map(|moment| to_json(moment, "crew")).collect();
        let types: Vec<_> = objects.iter().map(|object| &object["type"]).collect();
        assert_eq!(types, ["reply", "resumed", "input"]);
        assert!(objects.iter().all(|object| object["session_id"] == "crew"));
    }

    #[test]
    fn wide_names_and_further_lines_stay_aligned() {
        let row = row(&"設計".parse().unwrap(), Tone::Plain, "one\ntwo".into());
        let painted = Columns::new().paint("0:00", &row);
        let plain = anstream::adapter::strip_str(&painted).to_string();
        assert_eq!(plain, "0:00  設計       one\n                 two");
    }
}
