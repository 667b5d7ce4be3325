//! Mends the parts of a tool's schema for which a provider would reject the whole request.

use serde_json::{Map, Value, json};

/// Keywords whose value is a schema, or a list of them.
const NESTING: [&str; 6] =
    ["additionalProperties", "allOf", "anyOf", "items", "oneOf", "prefixItems"];
/// Keywords whose value maps names to schemas.
const NAMING: [&str; 3] = ["$defs", "definitions", "properties"];
/// The other keywords that tell a model something and that providers know.
const PLAIN: [&str; 17] = [
    "$ref",
    "const",
    "default",
    "description",
    "enum",
    "examples",
    "format",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "multipleOf",
    "pattern",
    "title",
    "uniqueItems",
];
const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

/// Makes the top level a plain object. The server still checks each call against its own schema.
pub(crate) fn for_providers(mut schema: Map<String, Value>) -> Value {
    let mut properties = take_properties(&mut schema);
    let mut required = take_list(&mut schema, "required");
    for keyword in ["allOf", "anyOf", "oneOf"] {
        for branch in take_list(&mut schema, keyword) {
            let mut branch = resolve(branch, &schema);
            for (name, property) in take_properties(&mut branch) {
                add_alternative(&mut properties, name, property);
            }
            if keyword == "allOf" {
                let added: Vec<Value> = take_list(&mut branch, "required");
                required.retain(|name| !added.contains(name));
                required.extend(added);
            }
        }
    }
    schema.shift_remove("enum");
    schema.insert("type".to_owned(), "object".into());
    schema.insert("properties".to_owned(), properties.into());
    if !required.is_empty() {
        schema.insert("required".to_owned(), required.into());
    }
    let mut schema = Value::Object(schema);
    standardize(&mut schema);
    schema
}

/// A branch of a union, or the definition that it refers to.
fn resolve(branch: Value, root: &Map<String, Value>) -> Map<String, Value> {
    let definition = branch["$ref"].as_str().and_then(|reference| {
        let (section, name) = reference.strip_prefix("#/")?.split_once('/')?;
        root.get(section)?.get(name)
    });
    definition.unwrap_or(&branch).as_object().cloned().unwrap_or_default()
}

fn add_alternative(properties: &mut Map<String, Value>, name: String, property: Value) {
    let known = properties.entry(name).or_insert_with(|| property.clone());
    if *known == property {
        return;
    }
    match known.get_mut("anyOf") {
        Some(Value::Array(alternatives)) if alternatives.contains(&property) => {}
        Some(Value::Array(alternatives)) => alternatives.push(property),
        _ => *known = json!({"anyOf": [known.take(), property]}),
    }
}

fn take_properties(schema: &mut Map<String, Value>) -> Map<String, Value> {
    match schema.shift_remove("properties") {
        Some(Value::Object(properties)) => properties,
        _ => Map::new(),
    }
}

fn take_list(schema: &mut Map<String, Value>, keyword: &str) -> Vec<Value> {
    match schema.shift_remove(keyword) {
        Some(Value::Array(list)) => list,
        _ => Vec::new(),
    }
}

/// Keeps to standard JSON Schema, and gives every array its `items`. The JSON parser has already
/// bounded the depth.
fn standardize(schema: &mut Value) {
    let schema = match schema {
        Value::Object(schema) => schema,
        Value::Array(schemas) => return schemas.iter_mut().for_each(standardize),
        Value::Bool(_) => return,
        other => return *other = json!({}),
    };
    schema.retain(|keyword, value| is_standard(keyword, value));
    if schema.get("type").is_some_and(|kinds| one_or_many(kinds).contains(&"array".into())) {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    for (keyword, value) in schema {
        match value {
            Value::Object(named) if NAMING.contains(&keyword.as_str()) => {
                named.values_mut().for_each(standardize);
            }
            _ if NESTING.contains(&keyword.as_str()) => standardize(value),
            _ => {}
        }
    }
}

fn is_standard(keyword: &str, value: &Value) -> bool {
    match keyword {
        "type" => one_or_many(value).iter().all(|kind| TYPES.iter().any(|known| kind == known)),
        // Early drafts had booleans in these.
        "required" => value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
        "exclusiveMaximum" | "exclusiveMinimum" => value.is_number(),
        _ if NAMING.contains(&keyword) => value.is_object(),
        _ => NESTING.contains(&keyword) || PLAIN.contains(&keyword),
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
