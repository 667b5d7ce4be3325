//! Reads and checks a Chat Completions request.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::ToolResult;
use crate::failure::{Checked, invalid, require};
use crate::prompt::{Ask, Content, Prompt, Role};
use crate::wire::{Blocks, OPENAI_EFFORTS, check_effort, check_extras, digest};

const OTHER_FIELDS: [&str; 10] = [
    "tool_choice",
    "parallel_tool_calls",
    "temperature",
    "top_p",
    "stop",
    "seed",
    "response_format",
    "store",
    "metadata",
    "user",
];

#[derive(Deserialize)]
pub(crate) struct Body {
    model: String,
    messages: Vec<Message>,
    tools: Option<Vec<Tool>>,
    #[serde(alias = "max_completion_tokens")]
    max_tokens: Option<u64>,
    reasoning_effort: Option<String>,
    #[serde(default)]
    stream: bool,
    #[serde(default)]
    stream_options: Value,
    #[serde(default)]
    prompt_cache_key: String,
    #[serde(flatten)]
    extras: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Tool {
    Function { function: Definition },
}

#[derive(Deserialize)]
struct Definition {
    name: String,
    #[serde(default)]
    description: String,
    parameters: Value,
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message {
    #[serde(alias = "developer")]
    System {
        content: Blocks<Piece>,
    },
    User {
        content: Blocks<Piece>,
    },
    Assistant {
        content: Option<Blocks<Piece>>,
        tool_calls: Option<Vec<Call>>,
    },
    Tool {
        tool_call_id: String,
        content: Blocks<Piece>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Call {
    Function { id: String, function: Invocation },
}

#[derive(Deserialize)]
struct Invocation {
    name: String,
    arguments: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Piece {
    Text { text: String },
    ImageUrl { image_url: Map<String, Value> },
}

impl From<String> for Piece {
    fn from(text: String) -> Self {
        Self::Text { text }
    }
}

pub(crate) fn read(body: Body) -> Checked<Ask> {
    check_extras(&body.extras, &OTHER_FIELDS)?;
    check_effort(body.reasoning_effort.as_deref(), &OPENAI_EFFORTS)?;
    require!(
        body.stream || body.stream_options.is_null(),
        "stream_options: only allowed when stream is true"
    );
    require!(
        body.tools.as_ref().is_none_or(|tools| !tools.is_empty()),
        "tools: must not be an empty array"
    );

    let mut prompt = Prompt::default();
    for Tool::Function { function: Definition { name, description, parameters } } in
        body.tools.unwrap_or_default()
    {
        prompt.push(Role::Preamble, Content::Tool { name, description, schema: parameters }, None);
    }
    for (index, message) in body.messages.into_iter().enumerate() {
        let before = prompt.parts.len();
        push(&mut prompt, message)?;
        require!(
            prompt.parts.len() > before,
            "messages[{index}]: must have non-empty content or tool_calls"
        );
    }

    Ok(Ask {
        model: body.model,
        prompt,
        max_tokens: body.max_tokens,
        effort: body.reasoning_effort,
        stream: body.stream,
        stream_usage: body.stream_options["include_usage"] == true,
        cache_scope: body.prompt_cache_key,
    })
}

fn push(prompt: &mut Prompt, message: Message) -> Checked {
    match message {
        Message::System { content } => push_pieces(prompt, prompt.role_of_system_text(), content),
        Message::User { content } => push_pieces(prompt, Role::User, content),
        Message::Assistant { content, tool_calls } => {
            require!(
                tool_calls.as_ref().is_none_or(|calls| !calls.is_empty()),
                "tool_calls: must not be an empty array"
            );
            push_pieces(prompt, Role::Assistant, content.unwrap_or_default());
            for Call::Function { id, function: Invocation { name, arguments } } in
                tool_calls.unwrap_or_default()
            {
                // Local servers parse earlier calls in order to fill in the model's chat template.
                require!(
                    serde_json::from_str::<Value>(&arguments).is_ok(),
                    "the arguments of {id} are not JSON"
                );
                prompt.push(Role::Assistant, Content::Call { id, name, arguments }, None);
            }
        }
        Message::Tool { tool_call_id, content } => {
            let texts = content.0.into_iter().map(|piece| match piece {
                Piece::Text { text } => Ok(text),
                Piece::ImageUrl { .. } => {
                    Err(invalid("images are only allowed in messages with role 'user'"))
                }
            });
            let text = texts.collect::<Checked<Vec<_>>>()?.join("\n");
            prompt.push(
                Role::User,
                Content::Result(ToolResult { id: tool_call_id, text, is_error: false }, vec![]),
                None,
            );
        }
    }
    Ok(())
}

fn push_pieces(prompt: &mut Prompt, role: Role, pieces: Blocks<Piece>) {
    for piece in pieces.0 {
        match piece {
            Piece::Text { text } if text.is_empty() => {}
            Piece::Text { text } => prompt.push(role, Content::Text(text), None),
            Piece::ImageUrl { image_url } => {
                prompt.push(role, Content::Attachment(digest(&image_url.into())), None)
            }
        }
    }
}
