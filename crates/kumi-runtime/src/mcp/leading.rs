//! A client that leads a team, whose host lives for as long as the client is connected.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use kumi_agent::Outsider;
use kumi_client::TeamDir;
use kumi_core::{MemberName, Phase, Team};
use kumi_journal::Commit;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, oneshot};

use super::clients;
use crate::{Cause, Ending, Error, Host, Launch, Machine, Options};

/// The team that a client is to lead.
#[derive(Debug, Clone)]
pub enum Following {
    /// A new one.
    New(Launch),
    /// One that has no host now.
    Resumed(TeamDir),
}

type Admission = oneshot::Sender<Result<Arc<Outsider>, Error>>;

/// An MCP client that is connected as a lead.
pub struct Lead {
    /// Answers the client, and ends when it has gone.
    served: Shared<BoxFuture<'static, ()>>,
    calls: mpsc::Receiver<Admission>,
}

impl Lead {
    /// Serves the client at the other end of `input` and `output`, while a method is awaited.
    pub fn new(
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        let (first_call, calls) = mpsc::channel(1);
        let admit = move || {
            let first_call = first_call.clone();
            async move {
                let (admission, admitted) = oneshot::channel();
                drop(first_call.send(admission).await);
                admitted.await.unwrap_or_else(|_| Err(Error::Denied("it is ending".to_owned())))
            }
        };
        let server = clients::server(&MemberName::lead(), admit);
        Self { served: server.serve(input, output, std::future::pending()).boxed().shared(), calls }
    }

    /// Starts the team's host at the client's first call, unless it leaves without making one.
    ///
    /// If the team cannot start, the client is told why, and its next call tries again.
    pub async fn summon(
        &mut self,
        machine: &Machine,
        options: Options,
        team: Following,
    ) -> Option<Host> {
        let options = Options { client_leads: true, ..options };
        loop {
            let admission = tokio::select! {
                () = self.served.clone() => return None,
                admission = self.calls.recv() => admission?,
            };
            let begun = async {
                let host = match team.clone() {
                    Following::New(launch) => {
                        Host::launch(machine, options.clone(), launch).await?
                    }
                    Following::Resumed(dir) => {
                        Host::resume(machine, dir, options.clone(), None).await?
                    }
                };
                Ok((clients::seat(&host.crew, &MemberName::lead()).await?, host))
            };
            match begun.await {
                Ok((lead, host)) => {
                    lead.seat.tell(&format!("You lead team {}.", host.dir().name()));
                    drop(admission.send(Ok(lead)));
                    return Some(host);
                }
                Err(error) => drop(admission.send(Err(error))),
            }
        }
    }

    /// Runs the team as [`Host::run`] does, but for as long as the client is there.
    pub async fn run(
        &self,
        host: Host,
        interrupt: impl Future<Output = ()>,
        observe: impl FnMut(&Commit, &Team),
    ) -> Ending {
        let (crew, _stay) = (host.crew.clone(), host.stay());
        let interrupt = async {
            let signalled = tokio::select! {
                () = interrupt => true,
                () = self.gone() => false,
            };
            // A client is in a turn after any call, which must not make finished work look unfinished.
            crew.journal.transact(|team| {
                if team.open_tasks() == 0 {
                    team.end_turn(&MemberName::lead(), "");
                }
            });
            if !signalled {
                let settled = crew.journal.read(|team| *team.phase() == Phase::Settled);
                crew.halt(if settled { Cause::Settled } else { Cause::Suspended });
            }
        };
        host.run(interrupt, observe).await
    }

    /// Waits until the client has left. Once its team has ended, its calls are told so.
    pub async fn gone(&self) {
        self.served.clone().await;
    }
}
