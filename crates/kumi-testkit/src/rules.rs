//! The rules that all three wire formats have in common.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use crate::Wire;
use crate::failure::{Checked, Failure, require};
use crate::limits::Limits;
use crate::prompt::{Ask, Content, Prompt, Role};

const MAX_NAME_BYTES: usize = 64;
const JSON_TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

pub(crate) fn check(wire: Wire, ask: &Ask, limits: Limits) -> Checked {
    require!(!ask.model.is_empty(), "model: must not be empty");
    require!(
        !ask.prompt.news().is_empty(),
        "the conversation must end with a user message: prefill is not supported"
    );
    check_tools(wire, &ask.prompt)?;
    check_pairing(&ask.prompt)?;

    let (asked, limit) = (ask.max_tokens.unwrap_or(0), limits.output(&ask.model));
    require!(
        asked <= limit,
        "max_tokens: {asked} > {limit}, the most output tokens allowed for {}",
        ask.model
    );
    let (tokens, limit) = (ask.prompt.tokens(), limits.context(wire, &ask.model));
    if tokens > limit { Err(Failure::TooLong { tokens, limit }) } else { Ok(()) }
}

fn is_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
}

fn check_tools(wire: Wire, prompt: &Prompt) -> Checked {
    let mut names = HashSet::new();
    for part in &prompt.parts {
        let Content::Tool { name, schema, .. } = &part.content else { continue };
        require!(
            is_name(name),
            "tool name {name:?} should match pattern '^[a-zA-Z0-9_-]{{1,64}}$'"
        );
        require!(names.insert(name), "tool names must be unique: {name}");
        require!(schema["type"] == "object", "the schema of {name} must have type \"object\"");
        for keyword in ["oneOf", "anyOf", "allOf"] {
            require!(
                schema.get(keyword).is_none(),
                "the schema of {name} has {keyword} at the top level"
            );
        }
        check_schema(wire, name, schema)?;
    }
    Ok(())
}

fn check_schema(wire: Wire, tool: &str, schema: &Value) -> Checked {
    require!(
        schema.is_object() || schema.is_boolean(),
        "the schema of {tool} is invalid: {schema} is not a schema"
    );
    let types = schema.get("type").map_or(&[][..], one_or_many);
    for kind in types {
        require!(
            JSON_TYPES.iter().any(|known| kind == known),
            "the schema of {tool} has the unknown type {kind}"
        );
    }
    require!(
        schema.get("required").is_none_or(|names| names
            .as_array()
            .is_some_and(|all| all.iter().all(Value::is_string))),
        "the schema of {tool} is invalid: `required` must be a list of names"
    );
    require!(
        wire != Wire::Responses
            || !types.iter().any(|kind| kind == "array")
            || schema.get("items").is_some(),
        "the schema of {tool} is invalid: array schema missing items"
    );
    let named = ["properties", "$defs"]
        .into_iter()
        .filter_map(|key| schema[key].as_object())
        .flat_map(|map| map.values());
    let listed = ["items", "additionalProperties", "oneOf", "anyOf", "allOf"]
        .into_iter()
        .filter_map(|key| schema.get(key));
    named.chain(listed.flat_map(one_or_many)).try_for_each(|inner| check_schema(wire, tool, inner))
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Each call is answered exactly once, at the very start of the next turn.
fn check_pairing(prompt: &Prompt) -> Checked {
    let mut seen = HashSet::new();
    let mut open = BTreeSet::new();
    let mut previous = Role::Preamble;
    for part in &prompt.parts {
        if let Content::Result(result, _) = &part.content {
            require!(
                open.remove(&result.id),
                "tool result {} answers no open call of the previous turn",
                result.id
            );
        } else if part.role != Role::Assistant || previous != Role::Assistant {
            require!(
                open.is_empty(),
                "tool calls were found without results immediately after: {open:?}"
            );
        }
        if let Content::Call { id, .. } = &part.content {
            require!(
                is_name(id),
                "tool call id {id:?} should match pattern '^[a-zA-Z0-9_-]{{1,64}}$'"
            );
            require!(seen.insert(id), "tool call ids must be unique: {id}");
            open.insert(id);
        }
        previous = part.role;
    }
    require!(open.is_empty(), "tool calls were found without results immediately after: {open:?}");
    Ok(())
}
