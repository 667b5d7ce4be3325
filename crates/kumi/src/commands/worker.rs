//! `kumi worker`.

use kumi_core::{Label, Listed, WorkerName};
use kumi_fleet::{SECRET_VARIABLES, Server, Worker, WorkerOptions};
use kumi_model::Catalog;
use kumi_runtime::Machine;
use tokio::sync::Notify;

use crate::error::{Error, Result, Status};
use crate::flags::Nats;
use crate::hosting::signals::Signals;
use crate::terminal;

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi worker --nats nats://127.0.0.1:4222
  NATS_USER=kumi NATS_PASSWORD=… kumi worker --nats tls://nats.example.com --label linux --slots 4";

#[derive(Debug, clap::Args)]
#[command(mut_arg("nats", |nats| nats.required(true)))]
pub(crate) struct Args {
    /// Something that this machine has, which members can ask for with `worker`; repeatable
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<Label>,
    /// How many members it holds at once; by default one for each core
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    slots: Option<u16>,
    /// What `kumi status` calls it; by default the machine's name
    #[arg(long)]
    name: Option<WorkerName>,
    #[command(flatten)]
    nats: Nats,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let (mut signals, address) = (Signals::listen()?, self.nats.address().unwrap_or_default());
        let name = self.name.map_or_else(machine_name, Ok)?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let slots = self.slots.unwrap_or(cores.try_into().unwrap_or(u16::MAX));
        let labels: Listed = self.labels.iter().collect();
        let labels = if self.labels.is_empty() { "none".to_owned() } else { labels.to_string() };
        let ready = format!("Worker {name} is ready. Slots: {slots}. Labels: {labels}.");

        let mut workspaces = workspace_options(machine)?;
        workspaces.hidden.extend(address.secret_files());
        let options = WorkerOptions {
            name,
            labels: self.labels,
            slots,
            folder: machine.state_dir.join("workers"),
            workspaces,
            report: Box::new(|happening| terminal::say(happening)),
        };
        let worker = Worker::new(Server::connect(&address, &machine.env).await?, options).await?;
        terminal::say(ready);

        let drain = Notify::new();
        let signalled_twice = async {
            signals.next().await;
            terminal::say("Finishing the commands that are running. Another signal ends them.");
            drain.notify_one();
            signals.next().await
        };
        tokio::select! {
            drained = worker.run(drain.notified()) => Ok(drained.map(|()| Status::Success)?),
            status = signalled_twice => Ok(status),
        }
    }
}

fn machine_name() -> Result<WorkerName> {
    let name = rustix::system::uname().nodename().to_string_lossy().parse();
    name.map_err(|error| Error::refused(error).hinting("name the worker with --name"))
}

/// Commands get this machine's environment, without any key that happens to be there.
fn workspace_options(machine: &Machine) -> Result<kumi_workspace::Options> {
    let sources = machine.sources(&kumi_runtime::Options::default());
    let keys = Catalog::new(&Default::default(), Default::default())?.secret_variables();
    let secrets: Vec<_> = keys.iter().map(String::as_str).chain(SECRET_VARIABLES).collect();
    let mut env = machine.env.clone();
    env.retain(|name, _| !secrets.iter().any(|secret| name == secret));
    let claude = [sources.claude_dir(), machine.home.join(".claude.json")];
    let hidden = [[machine.state_dir.clone(), machine.config_dir.clone()], claude].concat();
    let home = Some(machine.home.clone());
    Ok(kumi_workspace::Options { env, home, extra_dirs: Vec::new(), hidden })
}
