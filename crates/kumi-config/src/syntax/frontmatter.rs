//! Reads the fields at the top of a Markdown file.
//!
//! One published file in nine is not valid YAML, mostly for a `: ` in a description. So each field
//! is read by itself: plain text as it stands, and anything else as YAML. A slip in one field then
//! cannot cost another, and the usual file needs no YAML parser at all.

use serde_json::Value;

use super::json::Object;
use super::yaml;
use crate::limits;

/// Labels in the example dialogues that descriptions often hold, unindented.
const DIALOGUE: [&str; 7] =
    ["user", "assistant", "User", "Assistant", "Context", "Example", "Examples"];

/// Fields that are found even where they are indented by mistake, as losing one lifts a limit.
const RESTRICTIONS: [&str; 5] =
    ["tools", "disallowedTools", "permissionMode", "allowed-tools", "disallowed-tools"];

/// Frontmatter that cannot be told from the rest of its file.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Broken {
    #[error("its frontmatter has no closing `---`")]
    Unclosed,
    #[error("its frontmatter is over the limit of {} KiB", limits::FRONTMATTER_BYTES >> 10)]
    TooLong,
    #[error("its frontmatter is inside a Markdown fence (```)")]
    Fenced,
}

/// Splits a file into its frontmatter, if it has any, and its body.
pub(crate) fn split(text: &str) -> Result<(Option<&str>, &str), Broken> {
    let is_fence =
        |line: &str| line.starts_with("---") && line.trim_end().bytes().all(|b| b == b'-');
    let (first, rest) = after_comments(text).split_once('\n').unwrap_or_default();
    if first.starts_with("```") && rest.strip_prefix("---\n").and_then(key_of).is_some() {
        return Err(Broken::Fenced);
    }
    if !is_fence(first) {
        return Ok((None, text.trim()));
    }
    let mut end = 0;
    for line in rest.split_inclusive('\n') {
        if end > limits::FRONTMATTER_BYTES {
            return Err(Broken::TooLong);
        }
        if is_fence(line) {
            return Ok((Some(&rest[..end]), rest[end + line.len()..].trim()));
        }
        end += line.len();
    }
    Err(Broken::Unclosed)
}

/// `text` without the comments at its top, such as a licence.
fn after_comments(mut text: &str) -> &str {
    while let Some((_, rest)) =
        text.trim_start().strip_prefix("<!--").and_then(|comment| comment.split_once("-->"))
    {
        text = rest;
    }
    text.trim_start()
}

/// The fields of some frontmatter in order, repeated ones included.
pub(crate) fn fields(head: &str) -> Vec<(String, Value)> {
    if head.trim_start().starts_with('{')
        && let Ok(object) = yaml::parse::<Object>(head, limits::FRONTMATTER_BYTES)
    {
        return object.into_iter().collect();
    }
    entries(head).into_iter().map(|(key, raw)| (key.to_owned(), value(key, &raw))).collect()
}

/// Groups lines into keys, each with the text after its colon.
fn entries(head: &str) -> Vec<(&str, String)> {
    let mut entries: Vec<(&str, String)> = Vec::new();
    let mut margin = None;
    for line in head.lines() {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        let start = key_of(content).filter(|(key, _)| {
            let at_margin = indent <= *margin.get_or_insert(indent);
            match entries.last() {
                Some(("description", _)) if DIALOGUE.contains(key) => false,
                Some((_, raw)) => at_margin || RESTRICTIONS.contains(key) && !opens_block(raw),
                None => true,
            }
        });
        match (start, entries.last_mut()) {
            (Some((key, rest)), _) => entries.push((key, rest.to_owned())),
            (None, Some((_, raw))) if !line.starts_with('#') => raw.extend(["\n", line]),
            (None, _) => {}
        }
    }
    entries
}

fn key_of(line: &str) -> Option<(&str, &str)> {
    let (written, rest) = line.split_once([':', '：', '='])?;
    let key = written.trim_end().trim_matches(['"', '\'']);
    let is_word = key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    (is_word && !rest.starts_with("//")).then(|| (key, rest.trim_start()))
}

/// Whether a value's indented lines are its own structure, not the run-on of a line of text.
fn opens_block(raw: &str) -> bool {
    raw.is_empty() || raw.starts_with(['\n', '|', '>', '#', '&', '{'])
}

fn value(key: &str, raw: &str) -> Value {
    let is_plain = !opens_block(raw) && !raw.starts_with(['"', '\'', '[']);
    if !is_plain {
        // YAML forbids the tabs that editors indent with.
        let field = format!("value: {}\n", raw.replace("\n\t", "\n  "));
        if let Ok(mut parsed) = yaml::parse::<Object>(&field, limits::FRONTMATTER_BYTES)
            && let Some(value) = parsed.remove("value")
            && !(key == "description" && (value.is_object() || value.is_array()))
        {
            return value;
        }
    }
    // In prose, a `#` is more likely an issue's number than the start of a comment.
    let comment = if key == "description" { " # " } else { " #" };
    let lines = raw.lines().map(|line| line.split(comment).next().unwrap_or(line).trim());
    let text = lines.filter(|line| !matches!(*line, "" | "|" | ">" | "|-" | ">-"));
    match text.collect::<Vec<_>>().join(" ") {
        text if matches!(text.as_str(), "" | "~" | "null") => Value::Null,
        text => Value::String(text),
    }
}
