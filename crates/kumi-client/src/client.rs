//! A front end's side of the control socket.

use std::sync::Arc;

use futures::{SinkExt, StreamExt};
use kumi_core::MemberName;
use kumi_journal::{Commit, Update};
use serde::de::DeserializeOwned;
use tokio::net::UnixStream;
use tokio_util::codec::{Framed, LinesCodec};

use crate::protocol::{address, connect_in};
use crate::{Command, Error, Response, TeamDir};

/// A connection to a team's host.
#[derive(Debug)]
pub struct Client {
    team: TeamDir,
    lines: Framed<UnixStream, LinesCodec>,
}

impl TeamDir {
    /// Whether a host is running the team now.
    pub fn is_live(&self) -> bool {
        address(self.path())
            .is_ok_and(|(path, _folder)| std::os::unix::net::UnixStream::connect(path).is_ok())
    }
}

impl Client {
    /// Connects to the host of `team`.
    pub async fn connect(team: &TeamDir) -> Result<Self, Error> {
        let connect = connect_in(team.path());
        let stream = connect.await.map_err(|_| Error::NotRunning(team.name().to_owned()))?;
        Ok(Self { team: team.clone(), lines: Framed::new(stream, LinesCodec::new()) })
    }

    /// Has the host carry out `command`, and returns what it says to that.
    pub async fn send(&mut self, command: &Command) -> Result<String, Error> {
        let line =
            serde_json::to_string(command).map_err(|error| Error::Refused(error.to_string()))?;
        let sent = self.lines.send(line).await;
        let response: Option<Response> = if sent.is_ok() { self.receive().await } else { None };
        response
            .ok_or_else(|| Error::NotRunning(self.team.name().to_owned()))?
            .map_err(Error::Refused)
    }

    /// Waits until the host has gone.
    pub async fn closed(mut self) {
        while self.lines.next().await.is_some() {}
    }

    /// Follows the team: all that has happened so far, and then what happens next.
    pub async fn watch(mut self, stays: bool) -> Result<(Commit, Watch), Error> {
        self.send(&Command::Watch { stays }).await?;
        let history = self.team.store()?.history()?;
        let position = history.position;
        Ok((history, Watch { client: self, position }))
    }

    /// Turns the connection into the MCP stream of a teammate called `name`.
    pub async fn join(mut self, name: MemberName) -> Result<UnixStream, Error> {
        self.send(&Command::Join { name }).await?;
        Ok(self.lines.into_inner())
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_str(&self.lines.next().await?.ok()?).ok()
    }
}

/// The updates of a running team.
#[derive(Debug)]
pub struct Watch {
    client: Client,
    position: u64,
}

impl Watch {
    /// The next update. They end when the host does, or when this viewer has fallen too far
    /// behind and must watch anew. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Update> {
        loop {
            let update = self.client.receive().await?;
            let seen = |commit: &Arc<Commit>| commit.position <= self.position;
            if !matches!(&update, Update::Commit(commit) if seen(commit)) {
                return Some(update);
            }
        }
    }
}
