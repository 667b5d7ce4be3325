use std::future::{pending, ready};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::{MethodRouter, post};
use axum::{Json, Router};
use kumi_config::{Handler, Hook, HookEvent};
use kumi_hooks::{Event, Outcome};
use serde_json::{Value, json};

use crate::team::{Team, hook, task};

async fn posted_to(route: MethodRouter, timeout: Option<Duration>) -> Outcome {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a port is free");
    let handler = Handler::Http {
        url: format!("http://{}/secret-path", listener.local_addr().expect("it is bound")),
        headers: [("X-Auth".to_owned(), "$TOKEN/${TOKEN}/$OTHER".to_owned())].into_iter().collect(),
        allowed_env_vars: vec!["TOKEN".into()],
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/secret-path", route)).into_future());
    Team::new([Hook { timeout, ..hook(HookEvent::TaskCreated, handler) }])
        .fire(Event::TaskCreated(task("")))
        .await
}

#[tokio::test]
async fn an_http_hook_gets_the_event_and_only_the_allowed_variables() {
    let echo = |headers: HeaderMap, Json(input): Json<Value>| {
        let reason = format!("{} {}", input["task_subject"], headers["x-auth"].to_str().unwrap());
        ready(Json(json!({"decision": "block", "reason": reason})))
    };
    assert_eq!(posted_to(post(echo), None).await.block.as_deref(), Some("\"認証\" t0ken/t0ken/"));
}

#[tokio::test]
async fn only_a_successful_json_answer_decides() {
    assert_eq!(posted_to(post("ok"), None).await, Outcome::default());
    let failed = posted_to(post((StatusCode::FORBIDDEN, r#"{"decision": "block"}"#)), None).await;
    assert!(
        failed.block.is_none()
            && failed.warnings[0].contains("403")
            && !failed.warnings[0].contains("secret")
    );
    assert!(posted_to(post(pending::<()>), Some(Duration::from_millis(50))).await.timed_out);
}

#[tokio::test]
async fn a_prompt_hook_puts_the_event_to_a_model() {
    let judged = async |model: Option<&str>, description| {
        let handler = Handler::Prompt {
            prompt: "Done? $ARGUMENTS".into(),
            model: model.map(str::to_owned),
            continue_on_block: false,
        };
        Team::new([hook(HookEvent::TaskCompleted, handler)])
            .fire(Event::TaskCompleted(task(description)))
            .await
    };
    assert_eq!(judged(None, "完成").await, Outcome::default());
    assert_eq!(judged(None, "下書き").await.block.as_deref(), Some("未完成"));
    assert!(judged(Some("down"), "").await.warnings[0].ends_with("overloaded"));
}
