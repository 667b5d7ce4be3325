//! The host's side of the control socket.

use std::sync::Arc;

use futures::{SinkExt, StreamExt};
use kumi_client::{COMMAND_BYTES, Command, Response};
use kumi_core::Team;
use serde::Serialize;
use tokio::net::UnixStream;
use tokio_util::codec::{Framed, LinesCodec};

use crate::crew::{Crew, Stay};
use crate::mcp;

type Lines = Framed<UnixStream, LinesCodec>;

/// Serves one client until it leaves.
pub(crate) async fn serve(crew: Arc<Crew>, stream: UnixStream) {
    let mut lines = Framed::new(stream, LinesCodec::new_with_max_length(COMMAND_BYTES));
    while let Some(line) = lines.next().await {
        let stay = crew.stay();
        let parse = |line: String| serde_json::from_str(&line).map_err(|error| error.to_string());
        let response = match line.map_err(|error| error.to_string()).and_then(parse) {
            Ok(Command::Watch { stays }) => {
                return follow(&crew, lines, stays.then_some(stay)).await;
            }
            Ok(_) if crew.journal.read(Team::is_closed) => Err(crate::Error::Ended.to_string()),
            Ok(Command::Join { name }) => match crew.may_join(&name) {
                Ok(()) => {
                    drop(stay);
                    send(&mut lines, &Response::Ok(String::new())).await;
                    return mcp::serve_joiner(&crew, name, lines.into_inner()).await;
                }
                Err(refusal) => Err(refusal.to_string()),
            },
            Ok(command) => crew.obey(command).await,
            Err(error) => Err(format!("the host cannot read that command: {error}")),
        };
        crew.journal.sync().await;
        send(&mut lines, &response).await;
    }
}

async fn follow(crew: &Crew, mut lines: Lines, _stay: Option<Stay>) {
    let mut updates = crew.journal.subscribe();
    let mut open = send(&mut lines, &Response::Ok(String::new())).await;
    while open {
        tokio::select! {
            update = updates.recv() => open = match update {
                Ok(update) => send(&mut lines, &update).await,
                Err(_) => false,
            },
            _ = lines.next() => open = false,
        }
    }
}

/// Says whether the client is still there.
async fn send(lines: &mut Lines, value: &impl Serialize) -> bool {
    match serde_json::to_string(value) {
        Ok(line) => lines.send(line).await.is_ok(),
        Err(_) => false,
    }
}
