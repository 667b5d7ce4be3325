//! The model clients against loopback servers, and their pacing against a simulated provider.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod catalog;
mod conversation;
mod faults;
mod pacing;
mod servers;

use kumi_model::{Catalog, Error, Message, Model, Part, Progress, Reply, Request};
use kumi_testkit::{Server, Wire};
use parking_lot::Mutex;
use serde_json::{Value, json};

const WIRES: [Wire; 3] = [Wire::Messages, Wire::Responses, Wire::Chat];

fn try_catalog(env: &[(&str, impl AsRef<str>)], settings: Value) -> Result<Catalog, Error> {
    let env = env.iter().map(|(name, value)| (name.to_string(), value.as_ref().to_owned()));
    Catalog::new(&env.collect(), kumi_model::ProviderSettings::parse(settings)?)
}

fn catalog(env: &[(&str, impl AsRef<str>)]) -> Catalog {
    try_catalog(env, json!({})).unwrap()
}

fn model_at(server: &Server, wire: Wire) -> Model {
    catalog(&server.env(wire)).resolve(None).unwrap()
}

fn user(text: &str) -> Message {
    Message::User(vec![Part::Text(text.into())])
}

fn request(messages: &[Message]) -> Request<'_> {
    Request { role: "Your name is `lead`.", messages, max_tokens: 1000, ..Request::default() }
}

async fn watch(model: &Model, request: &Request<'_>) -> (Result<Reply, Error>, Vec<Progress>) {
    let seen = Mutex::new(Vec::new());
    let outcome = model.complete(request, &|event| seen.lock().push(event)).await;
    (outcome, seen.into_inner())
}

async fn greet(model: &Model) -> (Result<Reply, Error>, Vec<Progress>) {
    watch(model, &request(&[user("Hello")])).await
}
