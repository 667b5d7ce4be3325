//! Turns a team file's tree into JSON, putting its inputs in for `{{name}}` on the way.

use indexmap::IndexMap;
use serde_json::Value;

use super::tree::{Content, Node};
use crate::fields::whole_number;
use crate::limits;
use crate::syntax::json::Object;
use crate::syntax::shell::Output;
use crate::syntax::spelling;

/// The keys whose values a shell runs.
const COMMANDS: [&str; 3] = ["verify", "setup", "command"];
/// The keys whose values are numbers.
const NUMBERS: [&str; 3] = ["count", "rounds", "maxTurns"];
/// Words of other template languages, which are no slips for an input with a similar name.
const FOREIGN: [&str; 6] = ["else", "range", "with", "this", "block", "break"];

/// What is wrong, and at which byte.
pub(super) type Fault = (usize, String);

pub(super) struct Filler<'a> {
    values: &'a IndexMap<String, String>,
    inserted_bytes: usize,
}

impl<'a> Filler<'a> {
    pub(super) fn new(values: &'a IndexMap<String, String>) -> Self {
        Self { values, inserted_bytes: 0 }
    }

    /// Converts the value of `key`.
    pub(super) fn value(&mut self, key: &str, node: &Node) -> Result<Value, Fault> {
        Ok(match &node.value {
            Content::Null if key == "diff" => "".into(),
            Content::Null => Value::Null,
            Content::Text(text) => {
                let text =
                    self.fill(text, COMMANDS.contains(&key)).map_err(|why| (node.offset, why))?;
                let number = whole_number::<i64>(&text).filter(|_| NUMBERS.contains(&key));
                number.map_or(text.into(), Value::from)
            }
            Content::List(items) => {
                items.iter().map(|item| self.value(key, item)).collect::<Result<_, _>>()?
            }
            Content::Map(entries) => self.object(entries.iter())?.into(),
        })
    }

    pub(super) fn object<'n>(
        &mut self,
        entries: impl Iterator<Item = &'n (String, Node)>,
    ) -> Result<Object, Fault> {
        let mut object = Object::new();
        for (key, node) in entries {
            let value = self.value(key, node)?;
            let is_blank = key == "description" && value.is_null();
            if !is_blank && object.insert(key.clone(), value).is_some() {
                return Err((node.offset, format!("`{key}` is given twice")));
            }
        }
        Ok(object)
    }

    fn fill(&mut self, template: &str, is_command: bool) -> Result<String, String> {
        let mut output = Output::new(is_command);
        let mut done = 0;
        for (at, _) in template.match_indices('{') {
            let Some((name, rest)) = placeholder(&template[at..]) else { continue };
            let Some(value) = self.values.get(name) else {
                self.check_foreign(name)?;
                continue;
            };
            self.inserted_bytes += value.len();
            if self.inserted_bytes > limits::EXPANDED_BYTES {
                return Err(format!(
                    "the inputs expand to over {} MiB",
                    limits::EXPANDED_BYTES >> 20
                ));
            }
            output.literal(&template[done..at]);
            output.value(value).map_err(|why| format!("`{{{{{name}}}}}`: {why}"))?;
            done = template.len() - rest.len();
        }
        output.literal(&template[done..]);
        Ok(output.finish())
    }

    /// Braces that name no input belong to some other language, unless they nearly name one.
    fn check_foreign(&self, name: &str) -> Result<(), String> {
        let meant = spelling::nearest(name, self.values.keys().map(String::as_str));
        match meant.filter(|_| !FOREIGN.contains(&name)) {
            Some(meant) => Err(format!("there is no input `{name}` (did you mean `{meant}`?)")),
            None => Ok(()),
        }
    }
}

pub(super) fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}

/// The name in the `{{name}}` that `text` starts with, and what follows.
fn placeholder(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix("{{")?.trim_start_matches(' ');
    let (name, rest) = inside.split_at(inside.find(|c| !is_name_part(c))?);
    Some((name, rest.trim_start_matches(' ').strip_prefix("}}")?))
}
