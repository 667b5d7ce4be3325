//! What a command can connect to. Every server here is the test's own.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use kumi_shell::{Access, Confinement};

use crate::fixture::{LIMITS, Member, Pulse};

#[tokio::test]
async fn the_hosts_network_is_reached_only_when_granted() {
    let member = Member::new().await;
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(": </dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    member.fails(&connect, &member.confine(Access::Transaction), "refused").await;
    member
        .succeeds(&connect, &Confinement { network: true, ..member.confine(Access::Transaction) })
        .await;
}

#[tokio::test]
async fn a_jobs_server_is_reached_by_its_own_member_only() {
    let member = Member::new().await;
    let (mut pulse, confinement) = (Pulse::new(&member), member.confine(Access::Transaction));
    let serve = r#"python3 -c 'import socket
server = socket.create_server(("127.0.0.1", 8000))
print(flush=True)
while True: server.accept()[0].sendall(b"hello")' >$ROOT/pulse"#;
    let _job = member.start(serve, &confinement).await;
    pulse.up(1).await;

    let fetch = "cat </dev/tcp/127.0.0.1/8000";
    assert_eq!(member.prints(fetch, &confinement).await, "hello");
    let other = member.sandbox.shell(member.env.clone());
    let refused = other.run(fetch, &member.tree, &confinement, LIMITS).await.unwrap().finished;
    assert!(refused.stdout.to_string().contains("refused"));
}

#[tokio::test]
async fn the_hosts_unix_sockets_need_network_and_hidden_ones_are_never_reached() {
    let member = Member::new().await;
    let _servers = ["home/daemon", "home/early name", "state/control"]
        .map(|name| UnixListener::bind(member.outside(name)).unwrap());
    member.host("mv \"$HOME/early name\" $HOME/renamed");
    let connect = |path| {
        format!(
            "python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' {path}"
        )
    };
    let online = Confinement { network: true, ..member.confine(Access::Transaction) };
    for path in ["~/daemon", "~/renamed"] {
        member.fails(&connect(path), &member.confine(Access::Transaction), "Errno").await;
        member.succeeds(&connect(path), &online).await;
    }
    member.fails(&connect("$ROOT/state/control"), &online, "No such file").await;
    assert_eq!(member.prints("ls -A /run", &member.confine(Access::Transaction)).await, "");
}
