//! The HTTP endpoints: each request is checked, recorded and handed to whoever answers it.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::Response;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use bytes::Bytes;
use futures::TryStreamExt;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::exchange::{Exchange, error_response};
use crate::failure::Failure;
use crate::limits::MAX_BODY_BYTES;
use crate::request::Arrival;
use crate::switchboard::Switchboard;
use crate::{LISTED_MODEL, Rejection, Wire, rules};

type Board = State<Arc<Switchboard>>;

pub(crate) async fn serve(listener: TcpListener, board: Arc<Switchboard>) {
    let mut router = Router::new().route("/v1/models", get(models));
    for wire in Wire::ALL {
        router = router.route(
            wire.path(),
            post(move |board, headers, body| generate(wire, board, headers, body)),
        );
    }
    let router = router.fallback(post(wrong_path).get(StatusCode::NOT_FOUND)).with_state(board);
    // This fails only on a socket that is already closed.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    axum::serve(listener, router).await.expect("axum retries failed accepts");
}

async fn models(State(board): Board) -> Json<Value> {
    let context = board.lock().limits.context(Wire::Chat, LISTED_MODEL);
    let model = json!({"id": LISTED_MODEL, "object": "model", "created": 0, "owned_by": "kumi", "max_model_len": context});
    Json(json!({"object": "list", "data": [model]}))
}

async fn wrong_path(State(board): Board, uri: Uri) -> Response {
    reject(&board, Wire::Chat, &Failure::Status(404, format!("no endpoint at {uri}")), Bytes::new())
}

async fn generate(wire: Wire, State(board): Board, headers: HeaderMap, body: Body) -> Response {
    let raw = match read_body(body).await {
        Ok(raw) => raw,
        Err(Unread::TooLarge) => {
            return reject(
                &board,
                wire,
                &Failure::Status(413, "the request exceeds 32 MB".into()),
                Bytes::new(),
            );
        }
        // Tests kill their clients, which is no fault of the request.
        Err(Unread::HungUp) => return Response::default(),
    };
    let arrival = Arrival { wire, at: Instant::now(), headers, raw };
    let limits = board.lock().limits;
    let checked = wire
        .read(&arrival.headers, &arrival.raw)
        .and_then(|ask| rules::check(wire, &ask, limits).map(|()| ask));
    let (request, responder) = match checked {
        Ok(ask) => board.admit(arrival, ask),
        Err(failure) => return reject(&board, wire, &failure, arrival.raw),
    };
    if let Some(responder) = responder {
        let (board, request) = (board.clone(), request.clone());
        tokio::task::spawn_blocking(move || board.run_responder(&responder, &request));
    }
    Exchange::new(board, request).respond().await
}

enum Unread {
    TooLarge,
    HungUp,
}

async fn read_body(body: Body) -> Result<Bytes, Unread> {
    let (mut chunks, mut raw) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.try_next().await.map_err(|_| Unread::HungUp)? {
        if raw.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(Unread::TooLarge);
        }
        raw.extend_from_slice(&chunk);
    }
    Ok(raw.into())
}

fn reject(board: &Switchboard, wire: Wire, failure: &Failure, raw: Bytes) -> Response {
    board.lock().rejections.push(Rejection {
        status: failure.status(),
        message: failure.message(wire),
        raw,
    });
    error_response(wire, failure, &[])
}
