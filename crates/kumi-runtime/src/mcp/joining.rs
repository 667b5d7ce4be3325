//! A client that joins a running team as a teammate.

use std::sync::{Arc, OnceLock};

use kumi_core::{MemberName, Refusal, Team};
use tokio::net::UnixStream;

use super::clients;
use super::wait::next_commit;
use crate::Error;
use crate::crew::Crew;

impl Crew {
    /// Checks that a client could join as `name`.
    pub(crate) fn may_join(&self, name: &MemberName) -> Result<(), Refusal> {
        let is_live = self.journal.read(|team| team.live_member(name.as_str()).is_ok());
        if is_live || name.is_lead() { Err(Refusal::NameTaken(name.clone())) } else { Ok(()) }
    }
}

/// Serves the client on `stream` as the teammate `name`, until it leaves or the team ends.
pub(crate) async fn serve_joiner(crew: &Arc<Crew>, name: MemberName, stream: UnixStream) {
    let _connected = crew.joiners.token();
    let joined = Arc::new(OnceLock::new());
    let admit = {
        let (crew, name, joined) = (crew.clone(), name.clone(), joined.clone());
        move || {
            let (crew, name, joined) = (crew.clone(), name.clone(), joined.clone());
            async move {
                if joined.get().is_none() {
                    let serial = join(&crew, &name)?;
                    joined.get_or_init(|| serial);
                }
                clients::seat(&crew, &name).await
            }
        }
    };
    let (input, output) = stream.into_split();
    clients::server(&name, admit).serve(input, output, closed(crew)).await;
    crew.journal.transact(|team| {
        let serial = team.live_member(name.as_str()).ok().map(|member| member.serial);
        if !team.is_closed() && joined.get().is_some_and(|joined| serial == Some(*joined)) {
            clients::part_with(team, &name);
        }
    });
}

/// Adds the teammate, and returns its serial.
fn join(crew: &Crew, name: &MemberName) -> Result<u64, Error> {
    crew.journal.transact(|team| {
        let profile = crew.setup.recruit_client(team, name.clone())?;
        team.spawn(profile)?;
        Ok(team.member(name.as_str())?.serial)
    })
}

async fn closed(crew: &Crew) {
    let mut updates = crew.journal.subscribe();
    while !crew.journal.read(Team::is_closed) {
        next_commit(&mut updates).await;
    }
}
