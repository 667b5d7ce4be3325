//! A socket that carries one member's team tools and nothing else.
//!
//! It is all of the team's folder that the member's sandbox shows, besides its worktree.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kumi_acp::ToolServer;
use kumi_agent::Outsider;
use kumi_client::Listener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::mcp::Server;

/// An agent starts the server once, and perhaps again for each of a few subagents.
const MAX_CONNECTIONS: usize = 16;

/// Serves a member's team tools until it is dropped.
pub(super) struct ToolSocket {
    folder: PathBuf,
    server: ToolServer,
    _serving: AbortOnDropHandle<()>,
}

impl ToolSocket {
    /// Listens in `folder`, which holds nothing else.
    pub(super) fn open(folder: &Path, member: Arc<Outsider>) -> io::Result<Self> {
        let listener = Listener::bind_in(folder)?;
        let server = ToolServer {
            name: super::SERVER.to_owned(),
            // The pipe has to be this very version of Kumi, which need not be on the `PATH`.
            program: std::env::current_exe()?,
            args: vec!["mcp".into(), "--socket".into(), folder.to_string_lossy().into()],
        };
        let _serving = AbortOnDropHandle::new(tokio::spawn(serve(listener, member)));
        Ok(Self { folder: folder.to_owned(), server, _serving })
    }

    /// The program that connects an agent to this socket.
    pub(super) fn server(&self) -> &ToolServer {
        &self.server
    }

    /// What the agent must see for that.
    pub(super) fn paths(&self) -> [PathBuf; 2] {
        [self.folder.clone(), self.server.program.clone()]
    }
}

async fn serve(listener: Listener, member: Arc<Outsider>) {
    let mut connections = JoinSet::new();
    while let Ok(stream) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        if connections.len() < MAX_CONNECTIONS {
            let ((input, output), never) = (stream.into_split(), std::future::pending());
            connections.spawn(Server::seated(member.clone()).serve(input, output, never));
        }
    }
    connections.join_all().await;
}
