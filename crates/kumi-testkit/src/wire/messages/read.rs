//! Reads and checks a Messages request.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::cache::{FIVE_MINUTES, ONE_HOUR};
use crate::failure::{Checked, invalid, require};
use crate::prompt::{Ask, Content, Prompt, Role};
use crate::wire::{Blocks, check_effort, check_extras, digest};
use crate::{ToolResult, seal};

const MAX_BREAKPOINTS: usize = 4;
/// Claude Code opens its system text with such a line, which differs between conversations and is not for the model.
const ATTRIBUTION: &str = "x-anthropic-billing-header:";
const SAMPLING: [&str; 3] = ["temperature", "top_p", "top_k"];
const OTHER_FIELDS: [&str; 7] = [
    "metadata",
    "stop_sequences",
    "service_tier",
    "context_management",
    "diagnostics",
    "inference_geo",
    "speed",
];

#[derive(Deserialize)]
pub(crate) struct Body {
    model: String,
    max_tokens: u64,
    messages: Vec<Message>,
    #[serde(default)]
    system: Blocks<Block>,
    #[serde(default)]
    tools: Vec<Tool>,
    #[serde(default)]
    stream: bool,
    #[serde(default)]
    thinking: Value,
    #[serde(default)]
    tool_choice: Value,
    #[serde(default)]
    output_config: Value,
    cache_control: Option<CacheControl>,
    #[serde(flatten)]
    extras: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    role: Speaker,
    content: Blocks<Block>,
    /// Claude Code sets the effort anew on a system message.
    output_config: Option<Value>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Speaker {
    User,
    Assistant,
    System,
}

#[derive(Deserialize)]
struct Tool {
    name: String,
    #[serde(default)]
    description: String,
    input_schema: Value,
    cache_control: Option<CacheControl>,
    #[serde(flatten)]
    extras: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Block {
    Text {
        text: String,
        cache_control: Option<CacheControl>,
    },
    #[serde(alias = "document")]
    Image {
        source: Value,
        cache_control: Option<CacheControl>,
    },
    Thinking {
        thinking: String,
        signature: String,
    },
    ToolUse {
        id: String,
        name: String,
        input: Map<String, Value>,
        cache_control: Option<CacheControl>,
    },
    ToolResult {
        tool_use_id: String,
        content: Option<Value>,
        #[serde(default)]
        is_error: bool,
        cache_control: Option<CacheControl>,
    },
}

impl From<String> for Block {
    fn from(text: String) -> Self {
        Self::Text { text, cache_control: None }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum CacheControl {
    Ephemeral { ttl: Option<Ttl> },
}

#[derive(Deserialize)]
enum Ttl {
    #[serde(rename = "5m")]
    Short,
    #[serde(rename = "1h")]
    Long,
}

fn lifetime(control: Option<CacheControl>) -> Option<Duration> {
    control.map(
        |CacheControl::Ephemeral { ttl }| {
            if matches!(ttl, Some(Ttl::Long)) { ONE_HOUR } else { FIVE_MINUTES }
        },
    )
}

pub(crate) fn read(version: Option<&str>, body: Body) -> Checked<Ask> {
    match version {
        Some("2023-06-01") => check_extras(&body.extras, &[&OTHER_FIELDS[..], &SAMPLING].concat())?,
        Some("2026-10-21") => check_extras(&body.extras, &OTHER_FIELDS)?,
        _ => return Err(invalid("anthropic-version: a known version is required")),
    }
    let effort = body.output_config["effort"].as_str();
    check_effort(effort, &["low", "medium", "high", "xhigh", "max"])?;

    let mut prompt = Prompt::default();
    for Tool { name, description, input_schema, cache_control, extras } in body.tools {
        check_extras(&extras, &["type", "strict", "defer_loading", "eager_input_streaming"])?;
        prompt.push(
            Role::Preamble,
            Content::Tool { name, description, schema: input_schema },
            lifetime(cache_control),
        );
    }
    for block in body.system.0 {
        if matches!(&block, Block::Text { text, .. } if text.starts_with(ATTRIBUTION)) {
            continue;
        }
        push(&mut prompt, &body.model, Role::Preamble, block)?;
    }
    for (index, Message { role, content, output_config }) in body.messages.into_iter().enumerate() {
        require!(
            output_config.is_none() || matches!(role, Speaker::System),
            "messages.{index}.output_config: only a system message takes this"
        );
        require!(
            !content.0.is_empty() || output_config.is_some(),
            "messages.{index}: all messages must have non-empty content"
        );
        let role = if matches!(role, Speaker::Assistant) { Role::Assistant } else { Role::User };
        content.0.into_iter().try_for_each(|block| push(&mut prompt, &body.model, role, block))?;
    }
    if let Some(last) = prompt.parts.last_mut() {
        last.breakpoint = last.breakpoint.or(lifetime(body.cache_control));
    }
    check_breakpoints(&prompt)?;

    Ok(Ask {
        model: body.model,
        prompt,
        max_tokens: Some(body.max_tokens),
        effort: effort.map(Into::into),
        stream: body.stream,
        stream_usage: true,
        cache_scope: format!("{} {} {effort:?}", body.tool_choice, body.thinking),
    })
}

fn push(prompt: &mut Prompt, model: &str, role: Role, block: Block) -> Checked {
    let (content, control) = match (block, role) {
        (Block::Text { text, cache_control }, _) => {
            (Content::Text(non_blank(text)?), cache_control)
        }
        (Block::Image { source, cache_control }, Role::User) => {
            (Content::Attachment(digest(&source)), cache_control)
        }
        (Block::Thinking { thinking, signature }, Role::Assistant) => {
            seal::verify(&signature, model, prompt.digest(), &thinking)?;
            (Content::Thinking(thinking), None)
        }
        (Block::ToolUse { id, name, input, cache_control }, Role::Assistant) => {
            (Content::Call { id, name, arguments: Value::Object(input).to_string() }, cache_control)
        }
        (Block::ToolResult { tool_use_id, content, is_error, cache_control }, Role::User) => {
            (tool_result(tool_use_id, content, is_error)?, cache_control)
        }
        _ => {
            return Err(invalid(format!(
                "a block of this type is not allowed in {role:?} content"
            )));
        }
    };
    prompt.push(role, content, lifetime(control));
    Ok(())
}

fn non_blank(text: String) -> Checked<String> {
    require!(!text.trim().is_empty(), "text content blocks must contain non-whitespace text");
    Ok(text)
}

fn tool_result(id: String, content: Option<Value>, is_error: bool) -> Checked<Content> {
    let (mut texts, mut attachments) = (Vec::new(), Vec::new());
    match content {
        None => {}
        // Unlike a text block, a plain string may be empty.
        Some(Value::String(text)) => texts.push(text),
        Some(list) => {
            for block in Vec::<Block>::deserialize(list)
                .map_err(|error| invalid(format!("tool_result: {error}")))?
            {
                match block {
                    Block::Text { text, cache_control: None } => texts.push(non_blank(text)?),
                    Block::Image { source, cache_control: None } => {
                        attachments.push(digest(&source))
                    }
                    _ => {
                        return Err(invalid(
                            "tool_result content takes only text and images, without cache_control",
                        ));
                    }
                }
            }
        }
    }
    let text = texts.join("\n");
    require!(
        !is_error || !text.is_empty(),
        "tool_result: content cannot be empty if `is_error` is true"
    );
    Ok(Content::Result(ToolResult { id, text, is_error }, attachments))
}

fn check_breakpoints(prompt: &Prompt) -> Checked {
    let lifetimes: Vec<_> = prompt.parts.iter().filter_map(|part| part.breakpoint).collect();
    let found = lifetimes.len();
    require!(
        found <= MAX_BREAKPOINTS,
        "A maximum of 4 blocks with cache_control may be provided. Found {found}."
    );
    require!(
        lifetimes.is_sorted_by(|a, b| a >= b),
        "a 1h cache_control block must not come after a 5m one"
    );
    Ok(())
}
