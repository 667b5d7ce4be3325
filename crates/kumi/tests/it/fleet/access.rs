//! Who gets onto a server, and on what terms. Each server listens on loopback, and is reached as
//! 0.0.0.0, which leads there too but is not a loopback address.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use kumi_testkit::{Value, json};
use nkeys::KeyPair;

use super::SOLO;
use super::rig::{CLIENT, Fleet};
use crate::support::player::{Player, bash};
use crate::support::story::{has, lacks};
use crate::support::{Running, World};

#[track_caller]
fn refusal(fleet: &Fleet<'_>) -> String {
    Running::start(&mut fleet.worker_command(&[], "box", &[])).wait().exits(2).stderr
}

#[test]
fn a_team_works_over_tls_and_its_password_reaches_no_command_or_file() {
    let world = World::repository(&[]);
    let fleet = Fleet::protected(&world, "127.0.0.1", "0.0.0.0");
    let _worker = fleet.worker("box", &[]);
    let team = "{members: [{name: far, worker: []}, name: near],
        tasks: [{id: 1, subject: Far, owner: far}, {id: 2, subject: Near, owner: near}]}";
    let run = fleet.host(team, &[]);

    for name in ["far", "near"] {
        let mut member = Player::new(&world, name);
        let env = member.does(bash(&format!("touch {name}; env")));
        has(&env, "NATS_USER");
        lacks(&env, "open-sesame");
        member.completes();
    }

    run.wait().exits(0);
    assert_eq!(world.git(&["status", "--short"]), "?? far\n?? near\n");
    let mut grep = world.program("grep");
    Running::start(grep.args(["-r", "open-sesame"]).arg(world.path("~/state"))).wait().exits(1);
}

#[test]
fn beyond_loopback_it_takes_both_tls_and_credentials() {
    let world = World::repository(&[]);
    let mut fleet = Fleet::protected(&world, "127.0.0.1", "0.0.0.0");
    let (flags, env) = (fleet.flags.clone(), std::mem::take(&mut fleet.env));

    has(&refusal(&fleet), "needs TLS and credentials");
    has(&fleet.host(SOLO, &[]).wait().exits(2).stderr, "needs TLS and credentials");
    fleet.env = vec![env[0], ("NATS_PASSWORD", "a-wrong-guess")];
    let wrong = refusal(&fleet);
    has(&wrong, "authorization");
    lacks(&wrong, "a-wrong-guess");

    fleet.env = env;
    fleet.flags = vec![flags[0].replace("tls:", "nats:")];
    has(&refusal(&fleet), "needs TLS and credentials");
    fleet.flags = vec![flags[0].clone()];
    has(&refusal(&fleet), "certificate");
    fleet.flags = vec![flags[0].replace("//", "//kumi:open-sesame@")];
    let exposed = refusal(&fleet);
    has(&exposed, "NATS_PASSWORD");
    lacks(&exposed, "open-sesame");
}

/// What `issuer` says of `subject`, as a token that a NATS server takes.
fn jwt(issuer: &KeyPair, subject: &KeyPair, kind: &str, mut claims: Value) -> String {
    (claims["type"], claims["version"]) = (kind.into(), 2.into());
    let body = json!({"iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims});
    let parts = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), body];
    let signed = parts.map(|part| BASE64.encode(part.to_string())).join(".");
    format!("{signed}.{}", BASE64.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

/// Writes a user's credentials file, and returns the configuration of a server that knows the user.
fn enrol(world: &World) -> String {
    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let (system, account) = (KeyPair::new_account(), KeyPair::new_account());
    let unlimited = |what: &str| Value::from_iter(what.split(' ').map(|it| (it, -1)));
    let section = |name: &str, text: String| {
        format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n")
    };
    let token = jwt(&account, &user, "user", unlimited("subs data payload"));
    let file = section("NATS USER JWT", token) + &section("USER NKEY SEED", user.seed().unwrap());
    world.write("~/nats/user.creds", &file);

    let admit = |account: &KeyPair, what: &str| {
        let token = jwt(&operator, account, "account", json!({"limits": unlimited(what)}));
        format!("{}: {token:?}", account.public_key())
    };
    format!(
        "host: 127.0.0.1\noperator: {:?}\nsystem_account: {}\nresolver: MEMORY
        resolver_preload: {{ {}, {} }}",
        jwt(&operator, &operator, "operator", json!({})),
        system.public_key(),
        admit(&system, "subs data payload conn"),
        admit(&account, "subs data payload conn disk_storage streams consumer"),
    )
}

/// Has a member on a worker do a task, in which it fails to read the file with the `secret`.
fn works_and_hides(fleet: &Fleet<'_>, secret: &str) {
    let _worker = fleet.worker("box", &[]);
    let (run, mut a) = (fleet.host(SOLO, &[]), Player::new(fleet.world, "a"));
    let folder = fleet.world.path("~/nats").display().to_string();
    let seen = a.does(bash(&format!("touch made; cat {folder}/ca.pem {folder}/{secret}; true")));
    assert_eq!(seen.matches("-----BEGIN").count(), 1, "{seen}");
    a.completes();
    run.wait().exits(0);
    assert_eq!(fleet.world.git(&["status", "--short"]), "?? made\n");
}

#[test]
fn a_credentials_file_logs_in() {
    let world = World::repository(&[]);
    let mut fleet = Fleet::with_tls(&world, "0.0.0.0", "", &enrol(&world));
    fleet.pass_file("--nats-creds", "user.creds");

    works_and_hides(&fleet, "user.creds");
}

#[test]
fn a_client_certificate_logs_in() {
    let world = World::repository(&[]);
    let users = format!("host: 127.0.0.1\nauthorization {{ users: [{{user: {CLIENT}}}] }}");
    let mut fleet = Fleet::with_tls(&world, "0.0.0.0", "verify_and_map: true", &users);
    fleet.pass_file("--nats-cert", "client.pem");
    fleet.pass_file("--nats-key", "client.key");

    works_and_hides(&fleet, "client.key");
}

#[test]
fn a_token_logs_in_unless_the_server_lets_anybody_in() {
    let guest = "authorization { users: [{user: guest, password: p}] }\nno_auth_user: guest";
    for (authorization, is_closed) in
        [("authorization { token: ticket }", true), ("", false), (guest, false)]
    {
        let (world, configuration) = (World::new(), format!("host: 127.0.0.1\n{authorization}"));
        let mut fleet = Fleet::with_tls(&world, "0.0.0.0", "", &configuration);
        fleet.env = vec![("NATS_TOKEN", "ticket"), ("NATS_USER", "guest"), ("NATS_PASSWORD", "p")];

        if is_closed {
            has(&fleet.worker("box", &[]).log(), "Worker box is ready");
        } else {
            has(&refusal(&fleet), "lets anybody in");
        }
    }
}

#[test]
fn a_server_with_too_little_room_is_named_as_the_cause() {
    let world = World::repository(&[]);
    let narrow = Fleet::configured(&world, "host: 127.0.0.1\nmax_payload: 64KB");
    has(&refusal(&narrow), "takes only 65536 bytes");
    drop(narrow);

    let account =
        "accounts { A { jetstream { max_streams: 1 }, users: [{user: u, password: p}] } }";
    let mut full = Fleet::configured(&world, &format!("host: 127.0.0.1\n{account}"));
    full.env = vec![("NATS_USER", "u"), ("NATS_PASSWORD", "p")];
    let ended = full.host(SOLO, &["--worker-wait=2"]).wait().exits(1);
    has(&ended.stderr, "maximum number of streams");
}
