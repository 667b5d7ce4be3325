//! Failures on demand.

use kumi_testkit::{Fault, Response, Server, Wire, malformed_call};

use crate::client::*;

/// Starts a stream of "onetwosix", which comes in three deltas.
fn stream(wire: Wire, shape: impl FnOnce(Response) -> Response) -> (Server, Reply) {
    let (server, response) = (Server::start(), shape("onetwosix".into()));
    server.respond(move |_| response.clone());
    let reply = post(&server, wire, &streamed(wire, "Hi"));
    (server, reply)
}

fn read_until(reply: &mut Reply, wanted: &str) {
    let mut text = String::new();
    while !text.contains(wanted) {
        text +=
            &String::from_utf8_lossy(&reply.chunk().expect("no error yet").expect("no end yet"));
    }
}

#[test]
fn a_status_comes_with_the_providers_body_and_is_not_billed() {
    let (server, reply) = stream(Wire::Messages, |_| Response::status(429).retry_after(7));
    assert_eq!(reply.0.status(), 429);
    assert_eq!(reply.0.headers()["retry-after"], "7");
    assert_eq!(reply.json()["error"]["type"], "rate_limit_error");
    assert_eq!(server.usage().prompt(), 0);

    let (_server, reply) = stream(Wire::Responses, |_| Response::out_of_credit());
    assert_eq!(reply.json()["error"]["type"], "insufficient_quota");
}

#[test]
fn a_stream_can_end_early_with_or_without_an_error_event() {
    for wire in Wire::ALL {
        for fault in [Fault::Error, Fault::EndEarly] {
            let (_server, reply) = stream(wire, |response| response.fault(fault));
            let text = reply.text();
            assert!(text.contains("two") && !text.contains("six"), "{text}");
            assert_eq!(text.contains("Overloaded"), fault == Fault::Error);
        }
    }
}

#[test]
fn a_cut_stream_delivers_its_start_and_then_breaks() {
    for wire in Wire::ALL {
        let (server, mut reply) = stream(wire, |response| response.fault(Fault::Cut));
        read_until(&mut reply, "two");
        assert!(reply.chunk().is_err());
        assert!(!server.requests()[0].hung_up());
    }
}

#[test]
fn stalled_and_endless_streams_last_until_the_client_hangs_up() {
    for (fault, wanted, times) in [(Fault::Stall, "two", 1), (Fault::Endless, "six", 100)] {
        let (server, mut reply) = stream(Wire::Messages, |response| response.fault(fault));
        (0..times).for_each(|_| read_until(&mut reply, wanted));
        assert!(!server.requests()[0].hung_up());
        drop(reply);
        server.requests()[0].wait_for_hang_up();
    }
}

#[test]
fn a_stream_can_be_split_inside_a_character() {
    let (_server, mut reply) = stream(Wire::Chat, |_| Response::from("組").byte_by_byte());
    let chunks: Vec<_> = std::iter::from_fn(|| reply.chunk().unwrap()).collect();
    assert!(chunks.iter().any(|chunk| str::from_utf8(chunk).is_err()));
    assert!(String::from_utf8(chunks.concat()).unwrap().contains('組'));
}

#[test]
fn malformed_arguments_are_sent_as_they_are() {
    let (_server, reply) = stream(Wire::Responses, |_| malformed_call("Read", "{oops").into());
    assert!(reply.text().contains(r#""arguments":"{oops""#));
}
