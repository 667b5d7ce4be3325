//! Asks llama.cpp, vLLM, Ollama and gateways about a model that settings do not describe.

use std::collections::HashMap;
use std::time::Duration;

use reqwest::Client;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::timeout;
use url::Url;

use crate::catalog::LOCAL;
use crate::connection::Connection;
use crate::http::read_body;
use crate::reply::{list, text};

/// The id that stands for whichever model the server has.
pub(crate) const ANY_MODEL: &str = "default";
/// These answers are only hints, so no member waits long for them.
const TIMEOUT: Duration = Duration::from_secs(2);
/// Models that are not local have had at least this context window for years.
const HOSTED_WINDOW: u64 = 128_000;

/// What a server says of a model.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Served {
    /// The id to send in place of [`ANY_MODEL`].
    pub(crate) id: Option<String>,
    pub(crate) context_window: Option<u64>,
    pub(crate) images: Option<bool>,
}

/// The answers so far, by model id. The lock is held while asking, so that a team asks once.
#[derive(Default)]
pub(crate) struct Discovery(Mutex<HashMap<String, Served>>);

impl Discovery {
    pub(crate) async fn served(
        &self,
        client: &Client,
        connection: &Connection,
        id: &str,
    ) -> Served {
        let mut answers = self.0.lock().await;
        if let Some(served) = answers.get(id) {
            return served.clone();
        }
        let ask = |url| ask(client, connection, url);
        let models = ask(connection.url("models")).await;
        // A server that is down or still loading is asked again later.
        let Some(models) = models else { return Served::default() };
        let listed = find(&models["data"], "id", id);
        let mut served = Served {
            id: listed["id"].as_str().filter(|_| id == ANY_MODEL).map(str::to_owned),
            context_window: ["max_model_len", "max_input_tokens", "context_length"]
                .into_iter()
                .find_map(|key| window(&listed[key])),
            images: None,
        };

        if served.context_window.is_none() && may_be_local(connection) {
            let (llama, ollama) =
                tokio::join!(ask(connection.root_url("props")), ask(connection.root_url("api/ps")));
            let (Some(llama), Some(ollama)) = (llama, ollama) else { return served };
            let loaded = find(&ollama["models"], "name", served.id.as_deref().unwrap_or(id));
            served.images = llama["modalities"]["vision"].as_bool();
            served.context_window = window(&llama["default_generation_settings"]["n_ctx"])
                .or(window(&loaded["context_length"]));
            // Ollama knows a model's window only once a request has loaded it.
            if ollama["models"].is_array() && loaded.is_null() {
                return served;
            }
        }
        answers.insert(id.to_owned(), served.clone());
        served
    }
}

/// The window to assume when a server that is not a local one does not tell.
pub(crate) fn assumed_window(connection: &Connection) -> Option<u64> {
    (!may_be_local(connection)).then_some(HOSTED_WINDOW)
}

fn may_be_local(connection: &Connection) -> bool {
    connection.name == LOCAL || connection.base.scheme() == "http"
}

/// The JSON at `url`; null if the server has none there; nothing if it should be asked again.
async fn ask(client: &Client, connection: &Connection, url: Url) -> Option<Value> {
    let asking = async {
        let response = client.get(url).headers(connection.headers.clone()).send().await.ok()?;
        if response.status() == reqwest::StatusCode::SERVICE_UNAVAILABLE {
            return None;
        }
        Some(serde_json::from_slice(&read_body(response).await).unwrap_or_default())
    };
    // A local server is slow while it is busy. Any other is not worth waiting for again.
    timeout(TIMEOUT, asking).await.unwrap_or((!may_be_local(connection)).then_some(Value::Null))
}

/// The model that `id` names, or null. Ollama's names have a tag, which a request may leave out.
fn find<'a>(models: &'a Value, key: &str, id: &str) -> &'a Value {
    let named = |model: &&Value| {
        let name = text(&model[key]);
        name == id
            || name.strip_suffix(":latest") == Some(id)
            || (id == ANY_MODEL && !name.contains("embed"))
    };
    list(models).iter().find(named).unwrap_or(&Value::Null)
}

fn window(value: &Value) -> Option<u64> {
    value.as_u64().filter(|tokens| *tokens > 0)
}
