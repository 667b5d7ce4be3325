//! A second process hosts the team, in a session of its own, for `--detach` and for the UI.
//!
//! The first process writes the order to the host's stdin and reads one line back: the team's
//! name, or why it did not start. One more line releases the host; if its stdin ends without that,
//! it suspends the team. The host holds none of the user's streams open.

use std::future::pending;
use std::process::Stdio;
use std::time::Duration;
use std::{env, io};

use kumi_runtime::{Cause, Host, Machine, Options};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::progress::describe_leftover;
use super::signals::Signals;
use super::{Start, report_refusal};
use crate::error::{Error, Result};
use crate::flags::RunFlags;
use crate::terminal;
use crate::wording::word;

/// How long the UI waits for its host to end, which includes the `SessionEnd` hooks.
const PATIENCE: Duration = Duration::from_secs(3);

/// Starts a host in the background, and prints its team's name.
pub(super) async fn start(flags: &RunFlags, start: Start) -> Result {
    let team = match Tie::spawn(flags.options(), start).await {
        Ok(mut tie) => {
            tie.release().await;
            tie.team
        }
        Err(error) => return report_refusal(flags.output.format, error),
    };
    if flags.output.format.is_json() {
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

/// A host in the background that still depends on this process. Dropping this, or dying, suspends
/// its team. Until then the host stays up, also with nothing to do.
pub(crate) struct Tie {
    team: String,
    to_host: ChildStdin,
    from_host: Lines<BufReader<ChildStdout>>,
}

impl Tie {
    /// Starts a host, and returns once it listens.
    pub(crate) async fn spawn(options: Options, start: Start) -> Result<Self> {
        let exchange = async {
            let mut command = Command::new(env::current_exe()?);
            command.arg("host").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
            let mut host = command.spawn()?;
            let pipes = host.stdin.take().zip(host.stdout.take());
            let (mut to_host, from_host) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
            let mut from_host = BufReader::new(from_host).lines();
            let order = serde_json::to_string(&(options, start))? + "\n";
            to_host.write_all(order.as_bytes()).await?;
            let line = from_host.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?;
            let team: Result<String> = serde_json::from_str(&line)?;
            Ok(team.map(|team| Self { team, to_host, from_host }))
        };
        exchange.await.map_err(Error::cannot("start a host in the background"))?
    }

    pub(crate) fn team(&self) -> &str {
        &self.team
    }

    /// Lets the team run on by itself. A host that cannot be told has ended already.
    pub(crate) async fn release(&mut self) {
        drop(self.to_host.write_all(b"\n").await);
    }

    /// Waits for a released host to end, and passes its last words on. One that another viewer
    /// keeps up is left to it.
    pub(crate) async fn hear_out(mut self) -> Result<()> {
        let last_words = async {
            let line = self.from_host.next_line().await.ok()??;
            let words: LastWords = serde_json::from_str(&line).ok()?;
            // The pipe closes with the process, which by then has let go of the team.
            drop(self.from_host.next_line().await);
            Some(words)
        };
        match timeout(PATIENCE, last_words).await {
            Ok(Some(LastWords { warnings, failure })) => {
                warnings.iter().for_each(terminal::warning);
                failure.map_or(Ok(()), Err)
            }
            Ok(None) => {
                let hint = format!("`kumi --resume {}` carries the team on", word(&self.team));
                Err(Error::failed("the team's host was killed").with_hint(hint))
            }
            Err(_) => Ok(()),
        }
    }
}

/// What the user should know of how a host ended.
#[derive(Serialize, Deserialize)]
struct LastWords {
    warnings: Vec<String>,
    failure: Option<Error>,
}

/// Is that host.
pub(crate) async fn serve(machine: &Machine) -> Result {
    let mut signals = Signals::listen()?;
    let mut from_starter = BufReader::new(tokio::io::stdin()).lines();
    let order = from_starter.next_line().await.map_err(Error::cannot("read the order"))?;
    let host = obey(machine, &order.unwrap_or_default()).await;
    terminal::print_json(&host.as_ref().map(|host| host.dir().name()))?;
    let host = host?;
    let stay = host.stay();
    let abandoned = async {
        if let Ok(Some(_release)) = from_starter.next_line().await {
            drop(stay);
            pending::<()>().await;
        }
    };
    let interrupt = async {
        tokio::select! {
            _ = signals.next() => {}
            () = abandoned => {}
        }
    };
    let ending = host.run(interrupt, |_, _| {}).await;
    let failure = match ending.cause {
        Cause::Failed(error) => Some(Error::failed(&error).with_hint(error.hint())),
        _ => None,
    };
    let warnings = ending.leftovers.iter().map(describe_leftover).collect();
    terminal::print_json(&LastWords { warnings, failure })
}

async fn obey(machine: &Machine, order: &str) -> Result<Host> {
    let (options, start): (Options, Start) = serde_json::from_str(order).map_err(Error::refused)?;
    rustix::process::setsid()
        .map_err(io::Error::from)
        .map_err(Error::cannot("leave the terminal"))?;
    start.host(machine, Options { attended: true, ..options }).await
}
