//! The providers' own Python SDKs must understand the server, and it must accept what they send.

use std::process::Command;

use kumi_testkit::{Fault, Request, Response, Server, Wire, call, json, text, thinking};

/// The model that `sdks.py` expects.
fn model(request: &Request) -> Response {
    match request.news().as_str() {
        news if news.starts_with("Read") => Response::new([
            thinking("Both files, then."),
            text("Reading 組."),
            call("Read", json!({"file_path": "組.txt"})),
            call("Read", json!({"file_path": "b.txt"})),
        ])
        .byte_by_byte(),
        "one\ntwo" => "Done.".into(),
        "Ramble" => "word".repeat(1000).into(),
        "Break" => Response::from("Half of this").fault(Fault::Error),
        "Throttle" => Response::status(429).retry_after(7),
        news => panic!("unexpected news: {news}"),
    }
}

#[test]
fn the_official_sdks_hold_a_conversation_on_every_wire_format() {
    let server = Server::start();
    server.respond(model);
    let output = Command::new("python3")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/sdks.py"))
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .envs(Wire::ALL.into_iter().flat_map(|wire| server.env(wire)))
        .output()
        .expect("python3 should be on PATH");
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success(),
        "{stderr}\n(scripts/test installs the SDKs and puts their Python on PATH)"
    );

    for wire in Wire::ALL {
        assert_eq!(server.requests().iter().filter(|request| request.wire() == wire).count(), 5);
    }
}
