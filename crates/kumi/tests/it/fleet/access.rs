//! Who gets onto a server, and on what terms. Each server listens on loopback, and is reached as
//! 0.0.0.0, which leads there too but is not a loopback address.

use super::SOLO;
use super::rig::{Fleet, certify};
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

#[test]
fn a_server_that_asks_for_no_credentials_is_refused() {
    let world = World::new();
    let tls = certify(&world, "0.0.0.0");
    let mut fleet = Fleet::configured(&world, &format!("host: 127.0.0.1\n{tls}"));
    let ca = format!("--nats-ca={}", world.path("~/nats/ca.pem").display());
    fleet.flags = vec![format!("--nats=tls://0.0.0.0:{}", fleet.port), ca];
    fleet.env = vec![("NATS_TOKEN", "unchecked")];

    has(&refusal(&fleet), "lets anybody in");
}
