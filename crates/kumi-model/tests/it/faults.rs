//! Failures on the wire, from the strict server.

use kumi_model::ErrorKind;
use kumi_testkit::{Fault, Response};

use super::*;

fn wasted(seen: &[Progress]) -> Vec<kumi_core::Usage> {
    seen.iter()
        .filter_map(|event| if let Progress::Wasted(usage) = event { Some(*usage) } else { None })
        .collect()
}

#[tokio::test]
async fn a_broken_stream_is_discarded_billed_and_tried_again() {
    let faults = [Fault::Error, Fault::Cut, Fault::EndEarly, Fault::Stall];
    let cases = WIRES.into_iter().flat_map(|wire| faults.map(|fault| (wire, fault)));
    futures::future::join_all(cases.map(|(wire, fault)| async move {
        let server = Server::start();
        server.replies("lead", [Response::from("A partial answer").fault(fault), "Whole".into()]);
        let entry = json!({"idleTimeoutMs": 2000});
        let settings = json!({"anthropic": entry, "openai": entry, "local": entry});
        let model = try_catalog(&server.env(wire), settings).unwrap().resolve(None).unwrap();
        let (reply, seen) = greet(&model).await;
        assert_eq!(reply.unwrap().text(), "Whole");
        assert!(seen.contains(&Progress::Discarded), "{wire:?} {fault:?} {seen:?}");
        assert!(matches!(wasted(&seen)[..], [usage] if usage.prompt_tokens() > 0 && usage.output_tokens > 0));
    }))
    .await;
}

#[tokio::test]
async fn refusals_that_heal_are_tried_again() {
    for wire in WIRES {
        let server = Server::start();
        let failures =
            [429, 529, 500].map(|status| Response::status(status).header("retry-after-ms", "1"));
        server.replies("lead", failures.into_iter().chain(["At last".into()]));
        let (reply, seen) = greet(&model_at(&server, wire)).await;
        let causes = seen.iter().filter_map(|event| match event {
            Progress::BackingOff { cause, attempt, .. } => Some((*attempt, cause.kind())),
            _ => None,
        });
        let expected =
            [(2, ErrorKind::RateLimited), (3, ErrorKind::Overloaded), (4, ErrorKind::Server)];
        assert_eq!(causes.collect::<Vec<_>>(), expected);
        assert_eq!((reply.unwrap().text(), wasted(&seen)), ("At last".into(), vec![]));
    }
}

#[tokio::test]
async fn errors_that_cannot_heal_end_at_once_with_a_hint() {
    for wire in WIRES {
        let server = Server::start();
        let limit = (wire != Wire::Responses).then_some(8192);
        let cases = [
            (Response::status(401), ErrorKind::Auth),
            (Response::status(404), ErrorKind::UnknownModel),
            (Response::status(400), ErrorKind::Rejected),
            (Response::out_of_credit(), ErrorKind::NoCredit),
            (Response::status(529).header("x-should-retry", "false"), ErrorKind::Overloaded),
            (Response::status(429).retry_after(86_400), ErrorKind::RateLimited),
            (Response::too_long(9000, 8192), ErrorKind::ContextOverflow { limit }),
        ];
        server.replies("lead", cases.clone().map(|(response, _)| response));
        let model = model_at(&server, wire);
        for (_, kind) in cases {
            let (outcome, seen) = greet(&model).await;
            let error = outcome.unwrap_err();
            assert_eq!((error.kind(), error.hint().is_some(), seen), (kind, true, vec![]));
        }
        assert_eq!(model.context_window().await, limit.unwrap_or(922_000));
    }
}

#[tokio::test]
async fn the_provider_can_ask_for_a_retry() {
    let server = Server::start();
    let failure = Response::status(400).header("x-should-retry", "true").retry_after(0);
    server.replies("lead", [failure, "Fine".into()]);
    assert_eq!(greet(&model_at(&server, Wire::Messages)).await.0.unwrap().text(), "Fine");
}

#[tokio::test]
async fn an_endless_stream_ends_in_an_error() {
    let server = Server::start();
    server.replies("lead", [Response::from("x".repeat(3000)).fault(Fault::Endless)]);
    let (outcome, seen) = greet(&model_at(&server, Wire::Messages)).await;
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Protocol);
    assert_eq!(wasted(&seen)[0].output_tokens, 1000);
}

#[tokio::test(flavor = "multi_thread")]
async fn dropping_a_request_hangs_up_and_reports_its_bill() {
    let server = Server::start();
    server.replies("lead", [Response::from("A partial answer").fault(Fault::Stall)]);
    let model = model_at(&server, Wire::Messages);
    let (seen, begun) = (Mutex::new(Vec::new()), tokio::sync::Notify::new());
    let progress = |event| {
        seen.lock().push(event);
        begun.notify_one();
    };
    let messages = [user("Hello")];
    let request = request(&messages);
    tokio::select! {
        outcome = model.complete(&request, &progress) => panic!("{outcome:?}"),
        () = begun.notified() => {}
    }
    let sent = &server.requests()[0];
    sent.wait_for_hang_up();
    assert_eq!(wasted(&seen.lock())[0].prompt_tokens(), sent.usage().prompt());
}
