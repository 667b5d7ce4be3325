//! Servers that are not model APIs, or that have an API of their own beside it.

use std::sync::Arc;

use axum::Json;
use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, Redirect};
use axum::routing::{get, post};
use kumi_model::ErrorKind;
use tokio::net::{TcpListener, TcpSocket};

use super::*;

const KEY: &str = "sk-secret-0123456789";

async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

fn local(url: &str) -> Model {
    catalog(&[("KUMI_LOCAL_URL", url), ("KUMI_LOCAL_API_KEY", KEY)]).resolve(None).unwrap()
}

#[tokio::test]
async fn an_unreachable_server_is_named_without_its_password() {
    let deaf = TcpSocket::new_v4().unwrap();
    deaf.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = deaf.local_addr().unwrap();
    let error = greet(&local(&format!("http://me:password@{address}"))).await.0.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unreachable);
    assert!(error.to_string().starts_with(&format!("cannot reach local at http://{address}/v1: ")));
    assert!(error.hint().unwrap().contains("KUMI_LOCAL_URL"));
}

#[tokio::test]
async fn a_quoted_key_and_terminal_codes_are_kept_out_of_errors() {
    let reject = async |headers: HeaderMap| {
        let message = format!("\x1b[2Jbad key:\n{}", headers["authorization"].to_str().unwrap());
        (StatusCode::UNAUTHORIZED, Json(json!([{"error": {"message": message}}])))
    };
    let url = serve(Router::new().fallback(reject)).await;
    let error = greet(&local(&url)).await.0.unwrap_err();
    assert_eq!(
        error.to_string(),
        "local did not accept the key: HTTP 401 [2Jbad key: Bearer [key]"
    );
    assert!(error.hint().unwrap().contains("KUMI_LOCAL_API_KEY"));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let target = Server::start();
    let location = format!("{}/v1/chat/completions", target.url());
    let url = serve(Router::new().fallback(async move || Redirect::temporary(&location))).await;
    assert_eq!(greet(&local(&url)).await.0.unwrap_err().kind(), ErrorKind::Config);
    assert!(target.requests().is_empty());
}

#[tokio::test]
async fn a_web_page_or_an_error_under_status_200_is_not_a_reply() {
    let page = serve(Router::new().fallback(async || Html("<h1>Welcome</h1>"))).await;
    assert_eq!(greet(&local(&page)).await.0.unwrap_err().kind(), ErrorKind::Protocol);
    let broke = serve(Router::new().fallback(async || Json(json!({"error": {"code": 402}})))).await;
    assert_eq!(greet(&local(&broke)).await.0.unwrap_err().kind(), ErrorKind::NoCredit);
}

#[tokio::test]
async fn a_stream_without_usage_or_done_is_accepted_and_estimated() {
    let stream = ": keep-alive\n\ndata: {\"choices\":[{\"delta\":{\"content\":\"Hi\"},\"finish_reason\":\"stop\"}]}\n\n";
    let url = serve(Router::new().route("/v1/chat/completions", post(async move || stream))).await;
    let reply = greet(&local(&url)).await.0.unwrap();
    assert_eq!(reply.text(), "Hi");
    assert!(reply.usage.input_tokens > 0 && reply.usage.output_tokens > 0);
}

#[tokio::test]
async fn a_proxy_is_used_except_for_loopback() {
    let proxy =
        serve(Router::new().fallback(async |uri: Uri| (StatusCode::BAD_REQUEST, uri.to_string())))
            .await;
    let through = |url: &str| {
        catalog(&[("KUMI_LOCAL_URL", url), ("HTTP_PROXY", &proxy)]).resolve(None).unwrap()
    };
    let error = greet(&through("http://models.invalid")).await.0.unwrap_err();
    assert!(error.to_string().ends_with("http://models.invalid/v1/chat/completions"), "{error}");

    let server = Server::start();
    server.replies("lead", ["Direct"]);
    assert_eq!(greet(&through(&server.url())).await.0.unwrap().text(), "Direct");
}

#[tokio::test]
async fn the_served_model_and_its_window_are_discovered() {
    let server = Server::start();
    server.set_context_limit(12_000);
    server.replies("lead", ["Hi"]);
    let model = model_at(&server, Wire::Chat);
    assert_eq!(model.context_window().await, 12_000);
    greet(&model).await.0.unwrap();
    assert_eq!(server.requests()[0].model(), kumi_testkit::LISTED_MODEL);
}

#[tokio::test]
async fn llama_cpp_is_asked_for_its_window_once() {
    let asked = Arc::new(Mutex::new(0));
    let count = asked.clone();
    let props = async move || {
        *count.lock() += 1;
        Json(json!({"default_generation_settings": {"n_ctx": 8192}}))
    };
    let model = local(&serve(Router::new().route("/props", get(props))).await);
    assert_eq!(tokio::join!(model.context_window(), model.context_window()), (8192, 8192));
    assert_eq!(*asked.lock(), 1);
}

#[tokio::test]
async fn ollama_is_asked_again_until_the_model_is_loaded() {
    let loaded = Arc::new(Mutex::new(json!([])));
    let models = loaded.clone();
    let running = async move || Json(json!({"models": *models.lock()}));
    let url = serve(Router::new().route("/api/ps", get(running))).await;
    let model = catalog(&[("KUMI_LOCAL_URL", url)]).resolve(Some("qwen3")).unwrap();
    assert_eq!(model.context_window().await, 32_768);
    *loaded.lock() = json!([{"name": "qwen3:latest", "context_length": 4096}]);
    assert_eq!(model.context_window().await, 4096);
}
