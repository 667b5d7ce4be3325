//! The JSON Schema of a team file, for editors.

use kumi_core::TeamSpec;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use serde_json::{Value, json};

/// The schema of [`TeamSpec`], adjusted to what a file may and must have.
pub fn team_schema() -> Value {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<TeamSpec>();
    loosen(&mut schema);
    let mut schema = schema.to_value();
    schema["title"] = "Kumi team file".into();
    schema["properties"]["$schema"] = json!({"type": "string"});
    schema["definitions"]["TaskSpec"]["required"] = json!(["id", "subject"]);
    schema["definitions"]["TaskSpec"]["properties"]["id"] =
        json!({"description": "Unique in the team", "type": ["string", "number"]});
    schema["definitions"]["InputSpec"]["type"] = json!(["object", "null"]);
    schema
}

/// Accepts one item for a list, any scalar for text, and an input for a number.
fn loosen(schema: &mut Schema) {
    transform_subschemas(&mut loosen, schema);
    let Some(kinds) = schema.get("type").cloned() else { return };
    let has = |kind: &str| {
        kinds == kind || kinds.as_array().is_some_and(|all| all.contains(&kind.into()))
    };
    let alternative = if has("array") {
        schema.get("items").cloned()
    } else if has("string") {
        schema.get("enum").is_none().then(|| json!({"type": ["number", "boolean"]}))
    } else {
        has("integer").then(|| json!({"type": "string", "pattern": r"\{\{.+\}\}"}))
    };
    if let Some(alternative) = alternative {
        let description = schema.remove("description");
        *schema = schemars::json_schema!({"anyOf": [schema, alternative]});
        if let Some(description) = description {
            schema.insert("description".into(), description);
        }
    }
}
