//! Keeps the keys that were typed into a flag off the disk.

use std::path::Path;

use serde_json::Value;

use crate::syntax::json::{self, Object};

/// A variable with one of these words in its name is taken for a secret.
const WORDS: [&str; 6] = ["AUTH", "HEADERS", "KEY", "PASSWORD", "SECRET", "TOKEN"];

/// The value of `--settings` or `--mcp-config`, less any headers and secret variables in it.
pub fn without_secrets(flag: &str) -> String {
    // The name of a file holds none.
    let Ok(object) = json::parse::<Object>(Path::new(""), flag) else { return flag.to_owned() };
    let mut value = Value::Object(object);
    scrub("", &mut value);
    value.to_string()
}

fn scrub(key: &str, value: &mut Value) {
    let is_secret = |name: &str| name.to_uppercase().split('_').any(|word| WORDS.contains(&word));
    match (key, value) {
        ("headers", Value::Object(headers)) => headers.clear(),
        ("env", Value::Object(variables)) => variables.retain(|name, _| !is_secret(name)),
        (_, Value::Object(fields)) => fields.iter_mut().for_each(|(key, value)| scrub(key, value)),
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| scrub("", item)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_hooks_headers_are_not_kept() {
        let settings = |headers| {
            let hook = json!({"type": "http", "url": "https://example.com", "headers": headers});
            json!({"hooks": {"Stop": [{"hooks": [hook]}]}}).to_string()
        };
        let given = settings(json!({"Authorization": "Bearer secret"}));
        assert_eq!(without_secrets(&given), settings(json!({})));
    }
}
