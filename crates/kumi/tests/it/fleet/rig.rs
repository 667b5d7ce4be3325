//! A NATS server and workers, each a process with a log that a test can read.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use rcgen::{CertificateParams, KeyPair};
use wait_timeout::ChildExt;

use crate::support::guard::Guard;
use crate::support::story::{eventually, query};
use crate::support::{Running, World, entry};

/// The name in the client's certificate.
pub(super) const CLIENT: &str = "client.test";

/// A process that does not outlive the test.
pub(super) struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    /// Starts `command`, and waits until it prints `ready`.
    pub(super) fn start(command: &mut Command, log: PathBuf, ready: &str) -> Self {
        let child = command.stderr(File::create(&log).unwrap()).spawn();
        let child = child.unwrap_or_else(|error| {
            panic!("{}: {error}; `scripts/test` installs it", command.get_program().display())
        });
        let daemon = Self { child, log };
        daemon.logs(ready);
        daemon
    }

    pub(super) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub(super) fn logs(&self, text: &str) {
        eventually(&format!("it logs {text:?}"), || self.log().contains(text).then_some(()));
    }

    pub(super) fn id(&self) -> String {
        self.child.id().to_string()
    }

    pub(super) fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    pub(super) fn wait(&mut self) -> ExitStatus {
        self.child.wait_timeout(Duration::from_secs(60)).unwrap().expect("it did not end")
    }

    pub(super) fn kill(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            println!("{}:\n{}", self.log.display(), self.log());
        }
    }
}

/// A user's NATS server, and the way to it.
pub(super) struct Fleet<'a> {
    pub(super) world: &'a World,
    server: Daemon,
    pub(super) port: String,
    /// The flags and variables with which hosts and workers reach it.
    pub(super) flags: Vec<String>,
    pub(super) env: Vec<(&'static str, &'static str)>,
}

impl<'a> Fleet<'a> {
    /// An open server on loopback.
    pub(super) fn start(world: &'a World) -> Self {
        Self::configured(world, "host: 127.0.0.1")
    }

    pub(super) fn configured(world: &'a World, configuration: &str) -> Self {
        world.write("~/nats/nats.conf", configuration);
        world.write("~/machines/.cache/runs", "");
        let server = serve(world, "-1");
        let log = server.log();
        let listening = log.lines().find(|line| line.contains("client connections on")).unwrap();
        let port = listening.rsplit(':').next().unwrap().to_owned();
        let flags = vec![format!("--nats=nats://127.0.0.1:{port}")];
        Self { world, server, port, flags, env: Vec::new() }
    }

    /// A server with a certificate for `host`, under which it is reached. `tls` is added to its
    /// `tls` block.
    pub(super) fn with_tls(world: &'a World, host: &str, tls: &str, configuration: &str) -> Self {
        // A busy machine may need more than the default two seconds for a handshake.
        let tls = format!("tls {{ {}, timeout: 20, {tls} }}", certify(world, host));
        let mut fleet = Self::configured(world, &format!("{configuration}\n{tls}"));
        fleet.flags = vec![format!("--nats=tls://{host}:{}", fleet.port)];
        fleet.pass_file("--nats-ca", "ca.pem");
        fleet
    }

    /// A server on `listen` with TLS and a password.
    pub(super) fn protected(world: &'a World, listen: &str, host: &str) -> Self {
        let login = "authorization { user: kumi, password: open-sesame }";
        let mut fleet = Self::with_tls(world, host, "", &format!("host: {listen}\n{login}"));
        fleet.env = vec![("NATS_USER", "kumi"), ("NATS_PASSWORD", "open-sesame")];
        fleet
    }

    /// Adds a flag that names one of the server's files.
    pub(super) fn pass_file(&mut self, flag: &str, file: &str) {
        self.flags.push(format!("{flag}={}", self.world.path("~/nats").join(file).display()));
    }

    /// Kills the server, does something `meanwhile`, and starts it again.
    pub(super) fn restart_server(&mut self, meanwhile: impl FnOnce(&Self)) {
        self.server.kill();
        meanwhile(self);
        self.server = serve(self.world, &self.port);
    }

    /// The streams on the server's disk.
    pub(super) fn streams(&self) -> Vec<String> {
        let folder = fs::read_dir(self.world.path("~/nats/jetstream/$G/streams")).unwrap();
        folder.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// `kumi worker`, started through `launcher` if there is one. It has a home of its own, and
    /// knows neither the project nor a model.
    pub(super) fn worker_command(&self, launcher: &[&str], name: &str, args: &[&str]) -> Command {
        let line =
            [launcher, &[env!("CARGO_BIN_EXE_kumi"), "worker", "--name", name], args].concat();
        let (mut command, home) = (self.world.program(line[0]), self.world.path("~/machines"));
        command.args(&line[1..]).args(&self.flags).envs(self.env.clone());
        command.env("KUMI_HOME", home.join(name)).env("HOME", &home).current_dir(home);
        command
    }

    pub(super) fn worker(&self, name: &str, args: &[&str]) -> Daemon {
        self.launch(name, &mut self.worker_command(&[], name, args))
    }

    pub(super) fn launch(&self, name: &str, worker: &mut Command) -> Daemon {
        Daemon::start(worker, self.world.path(&format!("~/{name}.log")), "is ready")
    }

    /// Runs a team file with this text.
    pub(super) fn host(&self, team: &str, args: &[&str]) -> Running {
        let mut command = Guard::AcceptEdits.team(self.world, team);
        Running::start(command.args(&self.flags).args(args).envs(self.env.clone()))
    }

    pub(super) fn resume(&self) -> Running {
        Running::start(Guard::AcceptEdits.kumi(self.world, &["resume"]).envs(self.env.clone()))
    }

    /// The worker that `kumi status` shows for a member.
    pub(super) fn place_of(&self, member: &str) -> Option<String> {
        entry(&query(self.world, "status")["members"], member)["worker"].as_str().map(Into::into)
    }

    /// A script that notes its start and waits to be let go, both through the workers' tool cache.
    pub(super) fn held(name: &str) -> String {
        format!("echo {name} >> ~/.cache/runs; until [ -e ~/.cache/{name} ]; do sleep 0.1; done")
    }

    pub(super) fn starts_of(&self, name: &str) -> usize {
        self.world.read("~/machines/.cache/runs").lines().filter(|line| *line == name).count()
    }

    #[track_caller]
    pub(super) fn await_start(&self, name: &str) {
        eventually(&format!("{name} starts"), || (self.starts_of(name) > 0).then_some(()));
    }

    pub(super) fn let_go(&self, name: &str) {
        self.world.write(&format!("~/machines/.cache/{name}"), "");
    }
}

fn serve(world: &World, port: &str) -> Daemon {
    let mut server = world.program("nats-server");
    server.args("-c nats.conf -js -sd . -p".split(' ')).arg(port).current_dir(world.path("~/nats"));
    Daemon::start(&mut server, world.path("~/nats/log"), "Server is ready")
}

/// Makes an authority, a certificate for the address `host` and one for a client, and returns the
/// fields of a server's `tls` block.
fn certify(world: &World, host: &str) -> &'static str {
    let authority = crate::support::authority("Ours");
    world.write("~/nats/ca.pem", &authority.pem());
    for (owner, name) in [("server", host), ("client", CLIENT)] {
        let (key, params) = (KeyPair::generate().unwrap(), CertificateParams::new([name.into()]));
        let certificate = params.unwrap().signed_by(&key, &authority).unwrap();
        world.write(&format!("~/nats/{owner}.pem"), &certificate.pem());
        world.write(&format!("~/nats/{owner}.key"), &key.serialize_pem());
    }
    "cert_file: server.pem, key_file: server.key, ca_file: ca.pem"
}
