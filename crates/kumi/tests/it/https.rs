//! A provider behind TLS. Only on Linux does `SSL_CERT_FILE` say whom to trust.
#![cfg(target_os = "linux")]

use std::sync::Arc;

use rcgen::{CertificateParams, KeyPair};
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

use crate::support::story::has;
use crate::support::{Authority, Finished, Running, World, authority};

/// The TLS side of a server that speaks only `protocol`, with a certificate for `host`.
fn acceptor(signer: &Authority, host: &str, protocol: &str) -> TlsAcceptor {
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([host.into()]).unwrap().signed_by(&key, signer);
    let chain = vec![certificate.unwrap().into()];
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let mut config = config.with_single_cert(chain, key.into()).unwrap();
    config.alpn_protocols = vec![protocol.into()];
    Arc::new(config).into()
}

/// Has Kumi, which trusts only `trusted`, ask the scripted server through `acceptor`.
fn ask(world: &World, acceptor: TlsAcceptor, trusted: &Authority) -> Finished {
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let behind = world.server.url().replace("http://", "");
    runtime.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (handshake, server) = (acceptor.accept(client), TcpStream::connect(behind.clone()));
            tokio::spawn(async move {
                copy_bidirectional(&mut handshake.await?, &mut server.await?).await
            });
        }
    });
    world.write("~/authority.pem", &trusted.pem());
    let mut kumi = world.kumi(&["run", "Hello"]);
    kumi.env("ANTHROPIC_BASE_URL", url).env("SSL_CERT_FILE", world.path("~/authority.pem"));
    Running::start(&mut kumi).wait()
}

#[test]
fn a_provider_is_reached_over_either_version_of_http() {
    for protocol in ["h2", "http/1.1"] {
        let (world, ours) = (World::new(), authority("Ours"));
        world.server.respond(|_| "Private.");

        let run = ask(&world, acceptor(&ours, "127.0.0.1", protocol), &ours).exits(0);

        assert_eq!(run.stdout, "Private.\n");
    }
}

#[test]
fn no_request_goes_to_a_server_with_a_strangers_certificate_or_another_hosts() {
    let (world, ours) = (World::new(), authority("Ours"));
    for (signer, host) in [(&authority("Theirs"), "127.0.0.1"), (&ours, "other.test")] {
        let run = ask(&world, acceptor(signer, host, "h2"), &ours).exits(1);

        has(&run.stderr, "invalid peer certificate");
        has(&run.stderr, "SSL_CERT_FILE");
    }
    assert!(world.server.requests().is_empty());
}
