//! Each line is an event from a provider on loopback: a reply's calls are fit to run and to answer.
#![no_main]

use std::collections::HashSet;
use std::sync::LazyLock;

use kumi_model::{Catalog, Message, Model, Part, Progress, Reply, Request};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;

static SERVER: LazyLock<(Runtime, TcpListener)> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    (runtime, listener)
});

/// Answers every request with `events`.
async fn serve(listener: &TcpListener, events: &str) {
    let body: String = events.lines().map(|event| format!("data: {event}\n\n")).collect();
    let length = body.len();
    let response =
        format!("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}");
    loop {
        let (mut client, _) = listener.accept().await.unwrap();
        // The client may hang up at any point.
        drop(client.read_u8().await);
        drop(client.write_all(response.as_bytes()).await);
        drop(client.read_to_end(&mut Vec::new()).await);
    }
}

/// The reply to one attempt, if it gives one.
async fn ask(model: &Model, messages: &[Message]) -> Option<Reply> {
    let request = Request { messages, max_tokens: 100, ..Request::default() };
    let failed = Notify::new();
    let watch = |progress| {
        if matches!(progress, Progress::BackingOff { .. }) {
            failed.notify_one();
        }
    };
    tokio::select! {
        reply = model.complete(&request, &watch) => reply.ok(),
        () = failed.notified() => None,
    }
}

async fn converse(model: &Model) {
    let mut messages = vec![Message::User(vec![Part::Text("Go.".into())])];
    let mut ids = HashSet::new();
    // The second request sends the first reply back, and gets the same ids again.
    for _ in 0..2 {
        let Some(reply) = ask(model, &messages).await else { return };
        model.info().cost(&reply.usage);
        let mut results = vec![Part::Text(reply.text())];
        for call in reply.calls() {
            assert!(!call.id.is_empty() && ids.insert(call.id.clone()), "{call:?}");
            assert!(call.input.iter().all(|input| input.is_object()), "{call:?}");
            results.push(Part::ToolResult { id: call.id, content: Vec::new(), is_error: false });
        }
        messages.extend([Message::Assistant(reply), Message::User(results)]);
    }
}

fuzz_target!(|events: &str| {
    let (runtime, listener) = &*SERVER;
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let (model, variables) = match events {
        _ if events.contains("choices") => {
            ("local/model", ["KUMI_LOCAL_URL", "KUMI_LOCAL_API_KEY"])
        }
        _ if events.contains("response.") => ("openai", ["OPENAI_BASE_URL", "OPENAI_API_KEY"]),
        _ => ("anthropic", ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"]),
    };
    let env = variables.map(str::to_owned).into_iter().zip([url, "dummy".to_owned()]).collect();
    // A new catalog remembers no failures, so it does not back off.
    let model = Catalog::new(&env, Default::default()).unwrap().resolve(Some(model)).unwrap();
    runtime.block_on(async {
        tokio::select! {
            () = converse(&model) => {}
            () = serve(listener, events) => {}
        }
    });
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    kumi_fuzz::mutate_json_lines(data, size, max_size, seed)
});
