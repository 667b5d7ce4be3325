//! Derives what a model is told about a tool from the type of the tool's input.

use kumi_model::ToolDef;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

/// A tool whose input is a `T`, and whose description is the comment on `T`.
pub fn definition<T: JsonSchema>(name: &str) -> ToolDef {
    let mut schema = SchemaSettings::draft07()
        .with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        })
        .with_transform(RecursiveTransform(trim))
        .into_generator()
        .into_root_schema_for::<T>();
    let description =
        schema.remove("description").and_then(|text| text.as_str().map(str::to_owned));
    schema.ensure_object().entry("properties").or_insert(json!({}));
    ToolDef {
        name: name.to_owned(),
        description: description.unwrap_or_default(),
        schema: schema.into(),
    }
}

/// The schema of a `T` with only these of its properties. The others are accepted, but are rarely
/// wanted, and every byte of a schema is paid for in every request.
pub fn schema_for<T: JsonSchema>(
    generator: &mut schemars::SchemaGenerator,
    shown: &[&str],
) -> Schema {
    let mut schema = T::json_schema(generator);
    schema.remove("description");
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, _| shown.contains(&name.as_str()));
    }
    schema
}

/// Takes out what tells a model nothing.
fn trim(schema: &mut Schema) {
    for keyword in ["title", "format", "minimum", "default", "additionalProperties"] {
        schema.remove(keyword);
    }
    // An optional field is one that is not required; it need not also admit null.
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        let first = types.first().cloned().unwrap_or_default();
        schema.insert("type".to_owned(), first);
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.replace('\n', " ");
    }
}
