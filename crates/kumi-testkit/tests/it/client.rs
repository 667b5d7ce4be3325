//! A small blocking client, and requests to send with it.

use std::sync::LazyLock;

use kumi_testkit::{API_KEY, Server, Value, Wire, json};
use tokio::runtime::Runtime;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("a runtime"));

/// A response whose headers have arrived. Dropping it hangs up.
pub(crate) struct Reply(pub(crate) reqwest::Response);

impl Reply {
    pub(crate) fn chunk(&mut self) -> reqwest::Result<Option<bytes::Bytes>> {
        RUNTIME.block_on(self.0.chunk())
    }

    pub(crate) fn text(self) -> String {
        RUNTIME.block_on(self.0.text()).expect("a whole body")
    }

    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.text()).expect("a JSON body")
    }
}

pub(crate) fn post_with_key(server: &Server, wire: Wire, body: &Value, key: Option<&str>) -> Reply {
    let client =
        reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client");
    let mut request = client
        .post(server.url() + wire.path())
        .header("content-type", "application/json")
        .header("anthropic-version", "2026-10-21")
        .body(body.to_string());
    if let Some(key) = key {
        request = request.bearer_auth(key);
    }
    Reply(RUNTIME.block_on(async { request.send().await }).expect("a response"))
}

pub(crate) fn post(server: &Server, wire: Wire, body: &Value) -> Reply {
    post_with_key(server, wire, body, Some(API_KEY))
}

pub(crate) fn answering_server() -> Server {
    let server = Server::start();
    server.respond(|_| "Done.");
    server
}

pub(crate) fn conversation(wire: Wire, messages: Value) -> Value {
    match wire {
        Wire::Messages | Wire::Chat => {
            json!({"model": "claude-sonnet-5-6", "max_tokens": 100, "messages": messages})
        }
        Wire::Responses => {
            json!({"model": "gpt-6.2-sol", "max_output_tokens": 100, "input": messages})
        }
    }
}

pub(crate) fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

pub(crate) fn assistant(content: impl Into<Value>) -> Value {
    json!({"role": "assistant", "content": content.into()})
}

pub(crate) fn question(wire: Wire, text: &str) -> Value {
    conversation(wire, json!([user(text)]))
}

pub(crate) fn with(mut body: Value, field: &str, value: impl Into<Value>) -> Value {
    body[field] = value.into();
    body
}

pub(crate) fn streamed(wire: Wire, text: &str) -> Value {
    with(question(wire, text), "stream", true)
}

pub(crate) fn breakpoint(text: &str) -> Value {
    json!({"type": "text", "text": text, "cache_control": {"type": "ephemeral"}})
}
