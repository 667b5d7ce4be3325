//! A team file as a tree in which every scalar is its text and every value knows its place.
//!
//! `verify: true` is a command and `id: 1.10` is not `1.1`, so YAML's own types are not used.

use std::fmt;
use std::path::Path;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ast};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

use crate::syntax::{json, yaml};
use crate::{FileError, limits};

#[derive(Debug)]
pub(super) struct Node {
    /// The byte at which it starts or, in a map, at which its key does.
    pub(super) offset: usize,
    pub(super) value: Content,
}

#[derive(Debug)]
pub(super) enum Content {
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    pub(super) fn parse(path: &Path, text: &str) -> Result<Self, FileError> {
        let is_json = path.extension().is_some_and(|kind| kind == "json" || kind == "jsonc");
        if is_json {
            json::check_size(path, text)?;
            let parsed =
                jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &json::options());
            let value = parsed.map_err(|error| json::error(path, text, &error))?.value;
            return Ok(value
                .map_or(Self { offset: 0, value: Content::Null }, |value| from_json(value, text)));
        }
        yaml::parse(text, limits::EXPANDED_BYTES)
            .map(|value| from_yaml(value, text))
            .map_err(|error| yaml_error(path, text, &error))
    }

    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        let Content::Map(entries) = &self.value else { return None };
        entries.iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    /// The items of a list, which may be one item without brackets.
    pub(super) fn items(&self) -> &[Self] {
        if let Content::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.value { Some(text) } else { None }
    }
}

fn from_json(value: ast::Value<'_>, text: &str) -> Node {
    let range = value.range();
    let value = match value {
        ast::Value::NullKeyword(_) => Content::Null,
        ast::Value::StringLit(string) => Content::Text(string.value.into_owned()),
        ast::Value::NumberLit(_) | ast::Value::BooleanLit(_) => {
            Content::Text(text[range.start..range.end].into())
        }
        ast::Value::Array(array) => {
            Content::List(array.elements.into_iter().map(|item| from_json(item, text)).collect())
        }
        ast::Value::Object(object) => {
            let entry = |property: ast::ObjectProp<'_>| {
                let node =
                    Node { offset: property.range().start, ..from_json(property.value, text) };
                (property.name.into_string(), node)
            };
            Content::Map(object.properties.into_iter().map(entry).collect())
        }
    };
    Node { offset: range.start, value }
}

enum Yaml {
    Null,
    Text(String),
    /// A number or boolean, whose spelling only the source has.
    Typed,
    List(Vec<Spanned<Yaml>>),
    Map(Vec<(Spanned<String>, Spanned<Yaml>)>),
}

fn offset(location: &Location) -> usize {
    location.span().byte_offset().unwrap_or(0) as usize
}

fn from_yaml(spanned: Spanned<Yaml>, text: &str) -> Node {
    let value = match spanned.value {
        Yaml::Null => Content::Null,
        Yaml::Text(text) => Content::Text(text),
        Yaml::Typed => {
            let start = offset(&spanned.defined);
            let end = start + spanned.defined.span().byte_len().unwrap_or(0) as usize;
            Content::Text(text.get(start..end).unwrap_or_default().to_owned())
        }
        Yaml::List(items) => {
            Content::List(items.into_iter().map(|item| from_yaml(item, text)).collect())
        }
        Yaml::Map(entries) => {
            let entry = |(key, value): (Spanned<String>, _)| {
                (key.value, Node { offset: offset(&key.referenced), ..from_yaml(value, text) })
            };
            Content::Map(entries.into_iter().map(entry).collect())
        }
    };
    Node { offset: offset(&spanned.referenced), value }
}

fn yaml_error(path: &Path, text: &str, error: &serde_saphyr::Error) -> FileError {
    if error.budget_breach().is_some() {
        return FileError::new(
            path,
            "it has too many values or levels, once its aliases are expanded",
        );
    }
    let rendered = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let failure = FileError::new(path, rendered.split(" at line ").next().unwrap_or(&rendered));
    let Some(location) = error.location() else { return failure };
    let lines_before =
        text.split_inclusive('\n').take((location.line() as usize).saturating_sub(1));
    let start: usize = lines_before.map(str::len).sum();
    let line = text[start..].lines().next().unwrap_or_default();
    let columns_before = line.chars().take((location.column() as usize).saturating_sub(1));
    let failure = failure.at(text, start + columns_before.map(char::len_utf8).sum::<usize>());
    let failure = if line.starts_with('\t') {
        failure.with_hint("indent with spaces")
    } else if ["{{", " *", "[*"].iter().any(|start| line.contains(start))
        || line.matches(": ").count() > 1
    {
        failure
            .with_hint("put quotes around a value that starts with `{{` or `*`, or that holds `: `")
    } else {
        failure
    };
    failure.or_pasted(text)
}

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(AnyYaml)
    }
}

struct AnyYaml;

impl<'de> Visitor<'de> for AnyYaml {
    type Value = Yaml;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a list or a map")
    }

    fn visit_unit<E>(self) -> Result<Yaml, E> {
        Ok(Yaml::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Yaml, E> {
        Ok(Yaml::Text(text.to_owned()))
    }

    fn visit_bool<E>(self, _: bool) -> Result<Yaml, E> {
        Ok(Yaml::Typed)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Yaml, E> {
        Ok(Yaml::Typed)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Yaml, E> {
        Ok(Yaml::Typed)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Yaml, E> {
        Ok(Yaml::Typed)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Yaml, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Yaml::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Yaml, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Yaml::Map)
    }
}
