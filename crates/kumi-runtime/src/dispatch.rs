//! Starts whatever the team's events call for, until the team has nothing left to do.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use kumi_core::{Event, LimitReached, MemberName, Phase, Stage, Team};
use kumi_journal::Commit;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use crate::crew::Crew;
use crate::outfit::Outfitter;
use crate::{Error, gates, member};

/// How long a member that was asked to shut down has to finish its turn.
const GRACE: Duration = Duration::from_secs(10);
/// How long an otherwise idle team waits for a background job, which may be a server.
const PATIENCE: Duration = Duration::from_secs(60);

/// Why a host ended.
#[derive(Debug)]
pub enum Cause {
    /// Nothing is left that could move.
    Settled,
    /// The next request does not fit under a limit.
    Paused(LimitReached),
    /// The process was signalled.
    Interrupted,
    /// The user asked it to.
    Suspended,
    /// It cannot go on, but the team is intact.
    Failed(Error),
}

/// A member and its serial.
type Life = (MemberName, u64);

pub(crate) struct Dispatcher {
    crew: Arc<Crew>,
    outfitter: Arc<Outfitter>,
    /// Members, gates, hooks and timers. A member's task says whose life has ended.
    work: JoinSet<Option<Life>>,
    living: HashSet<Life>,
    patience_ends: Option<Instant>,
    /// Whether a turn has ended since the user was last told that the team waits for them.
    has_worked: bool,
}

impl Dispatcher {
    pub(crate) fn new(crew: Arc<Crew>) -> Self {
        let outfitter = Arc::new(Outfitter::new(crew.clone()));
        Self {
            crew,
            outfitter,
            work: JoinSet::new(),
            living: HashSet::new(),
            patience_ends: None,
            has_worked: false,
        }
    }

    /// Runs the team. `observe` sees each commit before it is acted on.
    pub(crate) async fn run(
        &mut self,
        commits: &mut mpsc::UnboundedReceiver<Arc<Commit>>,
        observe: &mut impl FnMut(&Commit),
    ) -> Cause {
        let crew = self.crew.clone();
        let members: Vec<_> =
            crew.journal.read(|team| team.members().map(|it| it.name().clone()).collect());
        members.iter().for_each(|name| self.enliven(name));
        let (mut stays, mut halted) = (crew.stays.subscribe(), pin!(crew.halted()));
        loop {
            let stayed = *stays.borrow_and_update() > 0;
            match crew.journal.read(|team| team.phase().clone()) {
                Phase::Settled if !stayed => return Cause::Settled,
                Phase::Paused(limit) if !stayed => return Cause::Paused(limit),
                _ => {}
            }
            let patience_ends = self.patience_ends;
            tokio::select! {
                biased;
                cause = &mut halted => return cause,
                Some(commit) = commits.recv() => {
                    observe(&commit);
                    commit.records.iter().for_each(|record| self.react(&record.event));
                }
                Some(ended) = self.work.join_next() => match ended {
                    Ok(Some(life)) => {
                        self.living.remove(&life);
                        // It may have been revived while it was being cleared away.
                        self.enliven(&life.0);
                    }
                    Ok(None) => {}
                    Err(error) => std::panic::resume_unwind(error.into_panic()),
                },
                _ = stays.changed() => {}
                Some(()) = async { sleep_until(patience_ends?).await; Some(()) } => {
                    self.patience_ends = None;
                    crew.journal.transact(|team| team.lose_patience());
                }
            }
        }
    }

    /// Ends every request, command and gate that is under way.
    pub(crate) async fn stop(mut self) {
        self.work.shutdown().await;
    }

    fn react(&mut self, event: &Event) {
        let crew = self.crew.clone();
        match event {
            Event::MemberJoined { profile } => self.enliven(&profile.spec.name),
            Event::MemberRevived { member } => self.enliven(member),
            Event::GateOpened { task, gate, .. } => {
                let task = crew.journal.read(|team| team.task(task).ok().cloned());
                if let Some(task) = task.filter(|task| task.stage == Stage::AtGate(*gate)) {
                    self.start(gates::run(crew, task));
                }
            }
            Event::IdleCheckBegan { member } => self.start(check_idle(crew, member.clone())),
            Event::MemberDismissed { member } => {
                let member = member.clone();
                let serial =
                    move |team: &Team, name: &str| team.member(name).ok().map(|it| it.serial);
                let dismissed = crew.journal.read(|team| serial(team, member.as_str()));
                self.start(async move {
                    sleep(GRACE).await;
                    crew.journal.transact(|team| {
                        if serial(team, member.as_str()) == dismissed {
                            team.end_grace(&member);
                        }
                    });
                });
            }
            Event::TurnEnded { .. } => self.has_worked = true,
            Event::PhaseChanged { phase } => {
                self.patience_ends =
                    (*phase == Phase::AwaitingJobs).then(|| Instant::now() + PATIENCE);
                let waits_for_user = *phase == Phase::Settled && crew.setup.options.attended;
                if waits_for_user && std::mem::take(&mut self.has_worked) {
                    let message = "The team is waiting for you".to_owned();
                    self.start(async move {
                        crew.fire(kumi_hooks::Event::Notification { kind: "idle_prompt", message })
                            .await;
                    });
                }
            }
            _ => {}
        }
    }

    fn start(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        self.work.spawn(async {
            work.await;
            None
        });
    }

    /// Gives a member its async task, if it is in the team and has none.
    fn enliven(&mut self, name: &MemberName) {
        let serial = |team: &Team| team.live_member(name.as_str()).ok().map(|member| member.serial);
        let Some(serial) = self.crew.journal.read(serial) else { return };
        if self.living.insert((name.clone(), serial)) {
            let (outfitter, name) = (self.outfitter.clone(), name.clone());
            self.work.spawn(async move {
                member::live(outfitter, name.clone(), serial).await;
                Some((name, serial))
            });
        }
    }
}

async fn check_idle(crew: Arc<Crew>, name: MemberName) {
    let objection = match crew.seat(&name).await {
        Ok(seat) => seat.fire(kumi_hooks::Event::TeammateIdle).await.block,
        Err(_) => None,
    };
    crew.journal.transact(|team| team.idle_checked(&name, objection.as_deref()));
}
