//! Members whose workspaces are on workers.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use kumi_agent::{Authority, Seat};
use kumi_core::{Departure, Label, Member, MemberSpec, Profile};
use kumi_fleet::{Address, Placement, Progress, Remote, Server};
use kumi_workspace::Access;

use crate::crew::Crew;
use crate::setup::Setup;
use crate::{Error, gates};

/// How long a member waits for a worker, unless `--worker-wait` says otherwise.
const PATIENCE: Duration = Duration::from_secs(5 * 60);

const NEEDS_SERVER: &str = "`worker` needs a run with `--nats URL`";

impl Setup {
    /// Connects to the run's NATS server, if it has one.
    pub(crate) async fn connect(&self) -> Result<Option<(Server, Address)>, Error> {
        let Some(address) = &self.options.nats else { return Ok(None) };
        Ok(Some((Server::connect(address, &self.env).await?, address.clone())))
    }

    /// Why the member that `spec` describes cannot have the worker that it asks for.
    pub(crate) fn objection_to_worker(&self, spec: &MemberSpec) -> Option<&'static str> {
        spec.worker.as_ref()?;
        if spec.driver.is_some() {
            return Some("another vendor's agent cannot run on a worker");
        }
        self.options.nats.is_none().then_some(NEEDS_SERVER)
    }
}

impl Crew {
    /// The workspace of a member that asks for a worker, or works in the tree of one that does.
    pub(crate) fn remote<'a>(
        &'a self,
        member: &'a Member,
        access: &'a Access,
        authority: &'a Arc<Authority>,
    ) -> BoxFuture<'a, Result<Option<Arc<Remote>>, Error>> {
        // It is boxed because it may seat the member's host.
        Box::pin(async move {
            let (name, warden) = (member.name().clone(), authority.clone());
            self.remotes.lock().remove(&name);
            let remote = match (&member.profile.spec.worker, &access.host) {
                (Some(labels), _) => self.place(member, labels, access.clone(), warden).await?,
                (None, _) if self.fleet.is_none() => return Ok(None),
                (None, Some(host)) => match self.remote_of(&*self.seat(host).await?) {
                    Some(host) => host.guest(name.clone(), access.clone(), warden).await?,
                    None => return Ok(None),
                },
                (None, None) => return Ok(None),
            };
            let remote = Arc::new(remote);
            self.remotes.lock().insert(name, remote.clone());
            Ok(Some(remote))
        })
    }

    async fn place(
        &self,
        member: &Member,
        labels: &[Label],
        access: Access,
        authority: Arc<Authority>,
    ) -> Result<Remote, Error> {
        let (name, serial) = (member.name().clone(), member.serial);
        let no_fleet = || Error::Member { member: name.clone(), problem: NEEDS_SERVER.into() };
        let (fleet, journal) = (self.fleet.as_ref().ok_or_else(no_fleet)?, self.journal.clone());
        let report = Box::new(move |progress| {
            journal.transact(|team| match progress {
                _ if !team.member(name.as_str()).is_ok_and(|it| it.serial == serial) => {}
                Progress::Waiting => team.place(&name, None),
                Progress::Placed(worker) => team.place(&name, Some(worker)),
                Progress::Failed(error) => {
                    let (reason, hint) = (error.to_string(), error.hint());
                    team.depart(&name, Departure::Failed { reason, hint });
                }
            });
        });
        let patience = self.setup.options.worker_wait.map_or(PATIENCE, Duration::from_secs);
        let placement = Placement { labels: labels.to_vec(), patience, report };
        Ok(fleet.workspace(member.name().clone(), access, authority, placement).await?)
    }

    fn remote_of(&self, seat: &Seat) -> Option<Arc<Remote>> {
        self.remotes.lock().get(&seat.name).cloned()
    }

    /// Has a member's `setup` run on each worker that it comes to.
    pub(crate) fn prepare_remote<'a>(
        &'a self,
        seat: &'a Seat,
        Profile { spec, creator, .. }: &'a Profile,
    ) -> BoxFuture<'a, Result<(), Error>> {
        // It is boxed because it may seat the member's creator.
        Box::pin(async move {
            if let Some((remote, setup)) = self.remote_of(seat).zip(spec.setup.as_ref()) {
                let setup = gates::command_for(self, seat, creator, setup).await;
                remote.prepare_with(setup.map_err(Error::Denied)?);
            }
            Ok(())
        })
    }

    /// Waits until a member that wants a worker has one.
    pub(crate) async fn await_worker(&self, seat: &Seat) -> Result<(), Error> {
        let Some(remote) = self.remote_of(seat) else { return Ok(()) };
        let occupied = remote.occupy(!seat.member(Member::is_new)).await;
        occupied.map_err(|refusal| Error::Denied(refusal.to_string()))
    }
}
