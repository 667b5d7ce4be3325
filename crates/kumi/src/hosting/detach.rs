//! `--detach`: a second process hosts the team, in a session of its own.
//!
//! The first process writes the order to the host's stdin and reads one line back: the team's
//! name, or why it did not start. The host holds none of the user's streams open.

use std::env;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};

use kumi_runtime::{Host, Machine, Options};
use serde_json::json;

use super::signals::Signals;
use super::{Start, report_refusal};
use crate::error::{Error, Result, Status};
use crate::flags::{Format, RunFlags};
use crate::terminal;
use crate::wording::word;

/// Starts a host in the background, and prints its team's name.
pub(super) fn start(flags: &RunFlags, start: Start) -> Result {
    let team = match spawn(flags.options(), start) {
        Ok(team) => team,
        Err(error) => return report_refusal(flags.output.format, error),
    };
    if flags.output.format != Format::Text {
        return terminal::print_json(
            &json!({"type": "detached", "team": team, "session_id": team}),
        );
    }
    if !flags.output.quiet {
        let team = word(&team);
        terminal::hint(format!(
            "`kumi log {team} --follow` shows its progress, and `kumi stop {team}` suspends it"
        ));
    }
    terminal::print(team)
}

/// Starts a host in the background, and returns its team's name once it listens.
pub(crate) fn spawn(options: Options, start: Start) -> Result<String> {
    let exchange = || {
        let (order, to_host) = io::pipe()?;
        let (from_host, answer) = io::pipe()?;
        Command::new(env::current_exe()?)
            .arg("host")
            .stdin(order)
            .stdout(answer)
            .stderr(Stdio::null())
            .spawn()?;
        serde_json::to_writer(io::BufWriter::new(to_host), &(options, start))?;
        let line =
            BufReader::new(from_host).lines().next().ok_or(io::ErrorKind::UnexpectedEof)??;
        Ok(serde_json::from_str(&line)?)
    };
    exchange().map_err(Error::cannot("start a host in the background"))?
}

/// Is that host.
pub(crate) async fn serve(machine: &Machine) -> Result {
    let mut signals = Signals::listen()?;
    let host = obey_order(machine).await;
    terminal::print_json(&host.as_ref().map(|host| host.dir().name()))?;
    host?.run(async { _ = signals.next().await }, |_, _| {}).await;
    Ok(Status::Success)
}

async fn obey_order(machine: &Machine) -> Result<Host> {
    let order = serde_json::from_reader(io::stdin().lock());
    let (options, start): (Options, Start) = order.map_err(Error::refused)?;
    rustix::process::setsid()
        .map_err(io::Error::from)
        .map_err(Error::cannot("leave the terminal"))?;
    start.host(machine, Options { attended: true, ..options }).await
}
