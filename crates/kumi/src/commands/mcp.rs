//! `kumi mcp`.

use std::path::PathBuf;

use kumi_client::Client;
use kumi_core::MemberName;
use kumi_runtime::{Following, Machine};
use tokio::io::{self, AsyncWriteExt};
use tokio::net::UnixStream;

use super::run::NewTeam;
use crate::error::{Error, Result, Status};
use crate::flags::Format;
use crate::hosting;

pub(crate) const EXAMPLES: &str = "\
Your coding agent starts this command, and speaks MCP to it on stdin and stdout.

Examples:
  claude mcp add kumi -- kumi mcp --permission-mode acceptEdits
  codex mcp add kumi -- kumi mcp --driver codex
  claude mcp add kumi -- kumi mcp --join team-3f2a --as claude";

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// Join this running team as a teammate, instead of leading. The team keeps its own flags
    #[arg(long, value_name = "TEAM", requires = "name")]
    #[arg(conflicts_with_all = ["resume", "team", "team_name"])]
    join: Option<String>,
    /// The name to join under
    #[arg(long = "as", value_name = "NAME", requires = "join")]
    name: Option<MemberName>,
    /// Lead a suspended team again; by default this project's latest
    #[arg(long, value_name = "TEAM", conflicts_with_all = ["team", "team_name"])]
    #[allow(
        clippy::option_option,
        reason = "this is how clap spells a flag with an optional value"
    )]
    resume: Option<Option<String>>,
    /// Be the server of the outside agent that Kumi has given the socket in this folder
    #[arg(long, hide = true, exclusive = true)]
    socket: Option<PathBuf>,
    /// A team file to start from, by its path or its name
    #[arg(long, value_name = "FILE|NAME", help_heading = "Team")]
    team: Option<String>,
    #[command(flatten)]
    new: NewTeam,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let flags = &self.new.flags;
        if flags.detaches() || self.new.dry_run || flags.output.format != Format::Text {
            let error =
                Error::refused("`kumi mcp` takes no --detach, --dry-run or --output-format");
            return Err(error.hinting("its stdout belongs to the client; `kumi run` takes them"));
        }
        if let Some(socket) = self.socket {
            let stream = kumi_client::connect_in(&socket).await;
            return relay(stream.map_err(Error::cannot("reach the team"))?).await;
        }
        if let Some((team, name)) = self.join.zip(self.name) {
            let client = Client::connect(&machine.teams().find(Some(&team))?).await?;
            return relay(client.join(name).await?).await;
        }
        let team = match self.resume {
            Some(team) => Following::Resumed(machine.teams().find(team.as_deref())?),
            None => Following::New(self.new.launch(self.team, None)),
        };
        hosting::client::serve(machine, flags, team).await
    }
}

/// Passes bytes between the client and its team's host, until the host hangs up.
async fn relay(stream: UnixStream) -> Result {
    let (mut from_host, mut to_host) = stream.into_split();
    let (mut stdin, mut stdout) = (io::stdin(), io::stdout());
    let upstream = async {
        // If the host is what has failed, the other direction ends too.
        drop(io::copy(&mut stdin, &mut to_host).await);
        drop(to_host.shutdown().await);
        std::future::pending().await
    };
    let relayed = tokio::select! {
        relayed = io::copy(&mut from_host, &mut stdout) => relayed,
        never = upstream => never,
    };
    relayed.map(|_| Status::Success).map_err(Error::cannot("pass the team's answers on"))
}
