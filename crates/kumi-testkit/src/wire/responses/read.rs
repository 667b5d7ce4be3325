//! Reads and checks a Responses request. Nothing is stored, so each request must hold its whole conversation.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::failure::{Checked, invalid, require};
use crate::prompt::{Ask, Content, Prompt, Role};
use crate::wire::{Blocks, OPENAI_EFFORTS, check_effort, check_extras, digest};
use crate::{ToolResult, seal};

pub(super) const NAMESPACE_END: &str = "--";
const MIN_OUTPUT_TOKENS: u64 = 16;
const OTHER_FIELDS: [&str; 13] = [
    "client_metadata",
    "store",
    "include",
    "tool_choice",
    "parallel_tool_calls",
    "text",
    "metadata",
    "temperature",
    "top_p",
    "truncation",
    "service_tier",
    "safety_identifier",
    "prompt_cache_options",
];

#[derive(Deserialize)]
pub(crate) struct Body {
    model: String,
    input: Value,
    instructions: Option<String>,
    #[serde(default)]
    tools: Vec<Tool>,
    max_output_tokens: Option<u64>,
    #[serde(default)]
    reasoning: Value,
    #[serde(default)]
    stream: bool,
    #[serde(default)]
    prompt_cache_key: String,
    #[serde(flatten)]
    extras: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Tool {
    Function {
        name: String,
        description: Option<String>,
        parameters: Value,
        #[serde(flatten)]
        extras: Map<String, Value>,
    },
    /// It takes free text in place of JSON.
    Custom { name: String, description: String },
    /// Scripts know each of its tools as `NAMESPACE--NAME`.
    Namespace { name: String, tools: Vec<Tool> },
}

impl Tool {
    fn offer(self, prompt: &mut Prompt, prefix: &str) -> Checked {
        match self {
            Self::Function { name, description, parameters: schema, extras } => {
                check_extras(&extras, &["strict", "defer_loading"])?;
                let (name, description) =
                    (format!("{prefix}{name}"), description.unwrap_or_default());
                prompt.push(Role::Preamble, Content::Tool { name, description, schema }, None);
                Ok(())
            }
            Self::Custom { name, description } => {
                let (description, parameters) = (Some(description), json!({"type": "object"}));
                Self::Function { name, description, parameters, extras: Map::new() }
                    .offer(prompt, prefix)
            }
            Self::Namespace { name, tools } => {
                let prefix = format!("{name}{NAMESPACE_END}");
                tools.into_iter().try_for_each(|tool| tool.offer(prompt, &prefix))
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    Message {
        role: Speaker,
        content: Blocks<Piece>,
    },
    Reasoning {
        id: String,
        summary: Vec<Value>,
        encrypted_content: Option<String>,
    },
    #[serde(alias = "custom_tool_call")]
    FunctionCall {
        call_id: String,
        name: String,
        #[serde(alias = "input")]
        arguments: String,
    },
    #[serde(alias = "custom_tool_call_output")]
    FunctionCallOutput {
        call_id: String,
        output: Blocks<Piece>,
    },
    AdditionalTools {
        tools: Vec<Tool>,
    },
    /// Input from another agent.
    AgentMessage {
        content: Blocks<Piece>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Speaker {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Piece {
    #[serde(skip)]
    Plain(String),
    InputText {
        text: String,
    },
    OutputText {
        text: String,
    },
    EncryptedContent {
        encrypted_content: String,
    },
    InputImage {
        image_url: String,
    },
}

impl From<String> for Piece {
    fn from(text: String) -> Self {
        Self::Plain(text)
    }
}

impl Piece {
    fn content(self, role: Role) -> Checked<Content> {
        match (self, role == Role::Assistant) {
            (Self::Plain(text), _)
            | (
                Self::InputText { text } | Self::EncryptedContent { encrypted_content: text },
                false,
            )
            | (Self::OutputText { text }, true) => Ok(Content::Text(text)),
            (Self::InputImage { image_url }, false) => {
                Ok(Content::Attachment(digest(&image_url.into())))
            }
            _ => Err(invalid(
                "assistant messages take output_text, and others take input_text or input_image",
            )),
        }
    }
}

pub(crate) fn read(body: Body) -> Checked<Ask> {
    check_extras(&body.extras, &OTHER_FIELDS)?;
    let effort = body.reasoning["effort"].as_str();
    check_effort(effort, &OPENAI_EFFORTS)?;
    require!(
        body.max_output_tokens.is_none_or(|n| n >= MIN_OUTPUT_TOKENS),
        "max_output_tokens: must be at least 16"
    );
    require!(body.prompt_cache_key.len() <= 64, "prompt_cache_key: must be at most 64 characters");

    let mut prompt = Prompt::default();
    body.tools.into_iter().try_for_each(|tool| tool.offer(&mut prompt, ""))?;
    if let Some(instructions) = body.instructions {
        prompt.push(Role::Preamble, Content::Text(instructions), None);
    }
    let items = match body.input {
        Value::Array(items) => items,
        content => vec![json!({"role": "user", "content": content})],
    };
    for (index, mut item) in items.into_iter().enumerate() {
        let pieces = item["content"].as_array().into_iter().flatten();
        let marked = pieces.chain([&item]).any(|it| it.get("cache_control").is_some());
        require!(!marked, "Unknown parameter: 'input[{index}].cache_control'");
        if let Some(fields) = item.as_object_mut() {
            fields.entry("type").or_insert("message".into());
        }
        push(
            &mut prompt,
            Item::deserialize(item).map_err(|error| invalid(format!("input[{index}]: {error}")))?,
        )?;
    }
    for turn in prompt.turns(Role::Assistant) {
        let dangles = turn.last().is_some_and(|part| matches!(part.content, Content::Thinking(_)));
        require!(
            !dangles,
            "an item of type 'reasoning' was provided without its required following item"
        );
    }

    Ok(Ask {
        model: body.model,
        prompt,
        max_tokens: body.max_output_tokens,
        effort: effort.map(Into::into),
        stream: body.stream,
        stream_usage: true,
        cache_scope: body.prompt_cache_key,
    })
}

fn push(prompt: &mut Prompt, item: Item) -> Checked {
    match item {
        Item::Message { role, content } => {
            require!(!content.0.is_empty(), "a message must have non-empty content");
            let role = match role {
                Speaker::System => prompt.role_of_system_text(),
                Speaker::User => Role::User,
                Speaker::Assistant => Role::Assistant,
            };
            for piece in content.0 {
                prompt.push(role, piece.content(role)?, None);
            }
        }
        Item::AgentMessage { content } => {
            push(prompt, Item::Message { role: Speaker::User, content })?
        }
        Item::AdditionalTools { tools } => {
            tools.into_iter().try_for_each(|tool| tool.offer(prompt, ""))?
        }
        Item::Reasoning { id, summary, encrypted_content } => {
            require!(
                encrypted_content.is_some(),
                "Item with id '{id}' not found: it has no encrypted content"
            );
            require!(
                encrypted_content == Some(seal::encrypt(&id)),
                "The encrypted content of {id} could not be verified"
            );
            let summary = summary.iter().filter_map(|part| part["text"].as_str()).collect();
            prompt.push(Role::Assistant, Content::Thinking(summary), None);
        }
        Item::FunctionCall { call_id, name, arguments } => {
            prompt.push(Role::Assistant, Content::Call { id: call_id, name, arguments }, None);
        }
        Item::FunctionCallOutput { call_id, output } => {
            let (mut texts, mut attachments) = (Vec::new(), Vec::new());
            for piece in output.0 {
                match piece.content(Role::User)? {
                    Content::Attachment(digest) => attachments.push(digest),
                    Content::Text(text) => texts.push(text),
                    _ => unreachable!("a piece is text or an attachment"),
                }
            }
            let result = ToolResult { id: call_id, text: texts.join("\n"), is_error: false };
            prompt.push(Role::User, Content::Result(result, attachments), None);
        }
    }
    Ok(())
}
