//! Errors as the providers report them.

use serde_json::{Value, json};

use crate::Wire;

/// A request that the real service would have refused.
#[derive(Clone, Debug)]
pub struct Rejection {
    /// The HTTP status that it got.
    pub status: u16,
    /// What was wrong with it.
    pub message: String,
    /// Its body.
    pub raw: bytes::Bytes,
}

/// An error before it is put in one provider's words.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    Status(u16, String),
    TooLong { tokens: u64, limit: u64 },
    OutOfCredit,
}

pub(crate) type Checked<T = ()> = Result<T, Failure>;

pub(crate) fn invalid(message: impl Into<String>) -> Failure {
    Failure::Status(400, message.into())
}

/// Rejects the request, with a formatted message, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::failure::invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;

impl Failure {
    pub(crate) fn overloaded(wire: Wire) -> Self {
        Self::Status(if wire == Wire::Messages { 529 } else { 503 }, "Overloaded".into())
    }

    pub(crate) fn status(&self) -> u16 {
        match self {
            Self::Status(status, _) => *status,
            Self::TooLong { .. } => 400,
            Self::OutOfCredit => 429,
        }
    }

    pub(crate) fn message(&self, wire: Wire) -> String {
        match (self, wire) {
            (Self::Status(_, message), _) => message.clone(),
            (Self::OutOfCredit, _) => "You have reached your spend limit.".into(),
            (Self::TooLong { tokens, limit }, Wire::Messages) => {
                format!("prompt is too long: {tokens} tokens > {limit} maximum")
            }
            (Self::TooLong { .. }, Wire::Responses) => {
                "Your input exceeds the context window of this model.".into()
            }
            (Self::TooLong { tokens, limit }, Wire::Chat) => {
                format!(
                    "request ({tokens} tokens) exceeds the available context size ({limit} tokens)"
                )
            }
        }
    }

    pub(crate) fn body(&self, wire: Wire) -> Value {
        let message = self.message(wire);
        match (self, wire) {
            (_, Wire::Messages) => {
                let mut error = json!({"type": self.anthropic_type(), "message": message});
                if matches!(self, Self::OutOfCredit) {
                    error["details"] = json!({"error_code": "enforced_spend_limit_reached"});
                }
                json!({"type": "error", "error": error, "request_id": "req_scripted"})
            }
            (Self::TooLong { tokens, limit }, Wire::Chat) => json!({"error": {
                "code": 400, "message": message, "type": "exceed_context_size_error",
                "n_prompt_tokens": tokens, "n_ctx": limit,
            }}),
            _ => {
                let (kind, code) = self.openai_type_and_code();
                json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
            }
        }
    }

    fn anthropic_type(&self) -> &'static str {
        match self.status() {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            409 => "conflict_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            504 => "timeout_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        }
    }

    pub(crate) fn openai_type_and_code(&self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::TooLong { .. } => ("invalid_request_error", Some("context_length_exceeded")),
            Self::OutOfCredit => ("insufficient_quota", Some("insufficient_quota")),
            Self::Status(401, _) => ("invalid_request_error", Some("invalid_api_key")),
            Self::Status(429, _) => ("rate_limit_error", Some("rate_limit_exceeded")),
            Self::Status(503, _) => ("server_error", Some("server_is_overloaded")),
            Self::Status(500.., _) => ("server_error", Some("server_error")),
            Self::Status(..) => ("invalid_request_error", None),
        }
    }
}
