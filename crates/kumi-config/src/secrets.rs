//! Keeps the keys that were typed into a flag off the disk.

use std::path::Path;

use serde_json::Value;

use crate::syntax::json::{self, Object};

/// A variable with one of these words in its name is taken for a secret.
const WORDS: [&str; 6] = ["AUTH", "HEADERS", "KEY", "PASSWORD", "SECRET", "TOKEN"];

/// The value of `--settings` or `--mcp-config`, less any headers and secret variables in it.
pub fn without_secrets(flag: &str) -> String {
    // The name of a file holds none.
    let Ok(mut object) = json::parse::<Object>(Path::new(""), flag) else { return flag.to_owned() };
    scrub(&mut object);
    Value::Object(object).to_string()
}

fn scrub(object: &mut Object) {
    let is_secret = |name: &str| name.to_uppercase().split('_').any(|word| WORDS.contains(&word));
    for (key, value) in object {
        match (key.as_str(), value) {
            ("headers", Value::Object(headers)) => headers.clear(),
            ("env", Value::Object(variables)) => variables.retain(|name, _| !is_secret(name)),
            (_, Value::Object(inner)) => scrub(inner),
            _ => {}
        }
    }
}
