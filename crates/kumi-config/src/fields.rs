//! Takes typed values out of an object, naming those that do not fit and those left over.

use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use indexmap::IndexMap;
use kumi_core::PermissionMode;
use serde_json::Value;
use strum::VariantNames;

use crate::loader::Reading;
use crate::syntax::json::Object;
use crate::syntax::{frontmatter, spelling};

/// The keys of one object that have not been taken yet.
pub(crate) struct Fields<'a> {
    reading: &'a Reading<'a>,
    object: Object,
    asked: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    pub(crate) fn new(reading: &'a Reading<'a>, object: Object) -> Self {
        Self { reading, object, asked: Vec::new() }
    }

    pub(crate) fn of_frontmatter(reading: &'a Reading<'a>, head: &str) -> Self {
        let mut object = Object::new();
        for (key, value) in frontmatter::fields(head) {
            if object.contains_key(&key) {
                reading.warn(format!("`{key}` is given twice; the last one is used"));
            }
            object.insert(key, value);
        }
        Self::new(reading, object)
    }

    pub(crate) fn peek(&self, key: &str) -> Option<&Value> {
        self.object.get(key)
    }

    /// Reads the keys that `meant` recognises as the key that it gives, and says so.
    pub(crate) fn respell(&mut self, meant: impl Fn(&str) -> Option<&'static str>) {
        let slip = |key: &String| Some((meant(key).filter(|meant| meant != key)?, key.clone()));
        for (meant, written) in self.object.keys().filter_map(slip).collect::<Vec<_>>() {
            if !self.object.contains_key(meant)
                && let Some(value) = self.object.shift_remove(&written)
            {
                self.reading
                    .warn(format!("`{written}` is not a field here; it is read as `{meant}`"));
                self.object.insert(meant.to_owned(), value);
            }
        }
    }

    pub(crate) fn value(&mut self, key: &'static str) -> Option<Value> {
        self.asked.push(key);
        self.object.shift_remove(key).filter(|value| !value.is_null())
    }

    /// Takes a value that `convert` accepts. The message never quotes one: it may be a key.
    pub(crate) fn take<T>(
        &mut self,
        key: &'static str,
        expected: &str,
        convert: impl FnOnce(Value) -> Option<T>,
    ) -> Option<T> {
        let converted = convert(self.value(key)?);
        if converted.is_none() {
            self.reading.warn(format!("`{key}` is ignored: it must be {expected}"));
        }
        converted
    }

    pub(crate) fn text(&mut self, key: &'static str) -> Option<String> {
        self.take(key, "text", scalar).filter(|text| !text.trim().is_empty())
    }

    /// Takes a word whose case does not matter.
    pub(crate) fn word(&mut self, key: &'static str) -> Option<String> {
        self.text(key).map(|word| word.trim().to_lowercase())
    }

    pub(crate) fn flag(&mut self, key: &'static str) -> Option<bool> {
        self.take(key, "true or false", |value| match scalar(value)?.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        })
    }

    pub(crate) fn count(&mut self, key: &'static str) -> Option<NonZeroU32> {
        self.take(key, "a whole number above 0", |value| whole_number(&scalar(value)?))
    }

    pub(crate) fn duration(&mut self, key: &'static str, unit: Duration) -> Option<Duration> {
        /// Longer than any run, and short enough to add to a clock's reading.
        const LONGEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        self.take(key, "a number above 0", |value| {
            let seconds = parsed::<f64>(value).filter(|n| *n > 0.0)? * unit.as_secs_f64();
            Some(Duration::try_from_secs_f64(seconds).unwrap_or(LONGEST).min(LONGEST))
        })
    }

    pub(crate) fn keyword<T: FromStr + VariantNames>(&mut self, key: &'static str) -> Option<T> {
        let expected = self.peek(key).map(|_| format!("one of {}", T::VARIANTS.join(", ")));
        self.take(key, &expected.unwrap_or_default(), parsed)
    }

    /// Takes a permission mode. One that Kumi does not know may have been meant to restrict.
    pub(crate) fn permission_mode(&mut self, key: &'static str) -> Option<PermissionMode> {
        let word = scalar(self.value(key)?).unwrap_or_default();
        if word == "auto" {
            self.reading.notice(format!("`{key}`: Kumi has no `auto` mode, and uses `default`"));
            return Some(PermissionMode::Default);
        }
        Some(word.replace(['-', '_'], "").parse().unwrap_or_else(|_| {
            let modes = PermissionMode::VARIANTS.join(", ");
            self.reading.warn(format!("`{key}` must be one of {modes}; `plan` is used instead"));
            PermissionMode::Plan
        }))
    }

    /// Takes a list, in which one item needs no brackets.
    pub(crate) fn items(&mut self, key: &'static str) -> Vec<Value> {
        self.value(key).map(items).unwrap_or_default()
    }

    /// Takes a list of texts. An item that is not one does not cost the others.
    pub(crate) fn list(&mut self, key: &'static str) -> Vec<String> {
        let items = self.items(key);
        let given = items.len();
        let texts: Vec<_> = items.into_iter().filter_map(scalar).collect();
        if texts.len() < given {
            self.reading
                .warn(format!("`{key}` must be a list of texts; the rest of it is ignored"));
        }
        texts
    }

    /// Takes a list that may also be written as one text, with `separators` between its items.
    pub(crate) fn separated(&mut self, key: &'static str, separators: &[char]) -> Vec<String> {
        self.list(key).iter().flat_map(|text| split(text, separators)).collect()
    }

    pub(crate) fn object(&mut self, key: &'static str) -> Object {
        self.take(key, "an object", object).unwrap_or_default()
    }

    pub(crate) fn texts_by_name(&mut self, key: &'static str) -> IndexMap<String, String> {
        let entry = |(name, value)| {
            let text = scalar(value);
            if text.is_none() {
                self.reading.warn(format!("`{key}.{name}` is ignored: it must be text"));
            }
            Some((name, text?))
        };
        let object = self.take(key, "an object", object).unwrap_or_default();
        object.into_iter().filter_map(entry).collect()
    }

    /// Accepts keys that only describe their file.
    pub(crate) fn skip(&mut self, keys: &[&str]) {
        self.object.retain(|key, _| !keys.contains(&key.as_str()));
    }

    /// Reports the keys that nothing took. `kind` is what to call one.
    pub(crate) fn finish(self, kind: &str) {
        const RESTRICTIVE: [&str; 10] = [
            "tool",
            "permission",
            "allow",
            "deny",
            "denied",
            "sandbox",
            "readonly",
            "read-only",
            "read_only",
            "ignorepatterns",
        ];
        let mut unused = Vec::new();
        for key in self.object.keys() {
            let suggestion = spelling::suggestion(key, self.asked.iter().copied());
            let lowercase = key.to_lowercase();
            if suggestion.is_empty() && !RESTRICTIVE.iter().any(|word| lowercase.contains(word)) {
                unused.push(format!("`{key}`"));
            } else {
                self.reading.warn(format!("the {kind} `{key}` has no effect in Kumi{suggestion}"));
            }
        }
        if !unused.is_empty() {
            let plural = if unused.len() > 1 { "s" } else { "" };
            self.reading
                .notice(format!("Kumi does not use the {kind}{plural} {}", unused.join(", ")));
        }
    }
}

/// The text of a string, number or boolean.
pub(crate) fn scalar(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

pub(crate) fn parsed<T: FromStr>(value: Value) -> Option<T> {
    scalar(value)?.trim().parse().ok()
}

/// A whole number, which programs may write as `4.0`.
pub(crate) fn whole_number<T: FromStr>(text: &str) -> Option<T> {
    text.trim().trim_end_matches(".0").parse().ok()
}

pub(crate) fn object(value: Value) -> Option<Object> {
    if let Value::Object(object) = value { Some(object) } else { None }
}

pub(crate) fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        item => vec![item],
    }
}

/// Splits at the `separators` that are outside parentheses and braces.
pub(crate) fn split(text: &str, separators: &[char]) -> Vec<String> {
    // A list in brackets arrives as text if an item such as `*` made it invalid YAML.
    let text = text.trim();
    let text = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
    let mut depth = 0_usize;
    let items = text.split(|c| {
        match c {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && separators.contains(&c)
    });
    let items = items.map(|item| item.trim().trim_matches(['"', '\'']));
    items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
