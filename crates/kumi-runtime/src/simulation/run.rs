//! Runs one team to its end, through as many hosts as crashes and pauses make it need.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use kumi_core::{Cap, Money, Refusal, Terms, Timestamp};
use kumi_journal::{Clock, Journal, Store, Update};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::provider::Service;
use super::scenario::Origin;
use super::site::Files;
use super::stage::Stage;
use super::world::World;
use super::{Verdict, user};
use crate::crew::Crew;
use crate::draft::Draft;
use crate::{Cause, Error, Options, session};

/// No team needs this long, so one that is still there has stalled.
const ETERNITY: Duration = Duration::from_secs(24 * 60 * 60);
/// The longest that a write takes, in milliseconds. It is less than the shortest back-off.
const SLOWEST_WRITE: u64 = 200;
/// How often the user resumes a team that has paused or failed.
const RESUMES: u32 = 3;

/// Runs the team that `seed` stands for, and returns the world as that leaves it.
pub(super) fn simulate(stage: &Stage, seed: u64) -> Arc<World> {
    let world = Arc::new(World::new(seed));
    let run = Run {
        stage,
        options: world.scenario.options.clone(),
        prompt: (world.scenario.origin != Origin::File).then(|| world.mark()),
        now: Timestamp(0),
        world: world.clone(),
    };
    let verdict = catch_unwind(AssertUnwindSafe(|| run.finish()));
    world.judge(verdict.unwrap_or_else(|_| Err("the host panicked".to_owned())));
    world
}

struct Run<'a> {
    stage: &'a Stage,
    world: Arc<World>,
    options: Options,
    prompt: Option<String>,
    now: Timestamp,
}

impl Run<'_> {
    fn finish(mut self) -> Verdict {
        let world = self.world.clone();
        let mut store = Store::in_memory().unwrap();
        let (mut crashes, mut resumes) = (0, 0);
        while world.broken().is_none() && resumes <= RESUMES {
            let fuse = world.dice.roll(1..=world.dice.pick(&[10, 100, 400]));
            world.fuse.set(if crashes < world.scenario.crashes { fuse } else { u64::MAX });
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            // With an interval of 1, the journal may be written between any two polls of members.
            let interval = world.dice.pick(&[1, 3, 61]);
            let runtime = runtime.enable_time().start_paused(true).event_interval(interval);
            let cause;
            (cause, store) = runtime.build().unwrap().block_on(self.host(store))?;
            let Some(cause) = cause else {
                crashes += 1;
                world.till.lock().crashed();
                continue;
            };
            let audit = world.audit.lock();
            world.till.lock().reconcile(audit.team.account(), crashes == 0)?;
            match cause {
                Cause::Settled => return audit.settled(),
                Cause::Paused(_) => self.raise_limits(),
                Cause::Suspended | Cause::Failed(Error::Model(_)) => {}
                // The user stopped the lead before it had its first prompt.
                Cause::Failed(Error::Refusal(Refusal::Departed { .. })) => return Ok(()),
                cause => return Err(format!("the host ended with {cause:?}")),
            }
            resumes += 1;
        }
        Ok(())
    }

    fn raise_limits(&mut self) {
        let Options { run_cap, member_cap, task_cap, .. } = &mut self.options;
        for Cap { cost, tokens, .. } in [run_cap, member_cap, task_cap] {
            *cost = cost.map(|cost| Money::from_nanos(cost.nanos() * 3));
            *tokens = tokens.map(|tokens| tokens * 3);
        }
    }

    /// One host's life. It ends with a cause or in a crash, and leaves nothing but `store`.
    async fn host(&mut self, store: Store) -> Result<(Option<Cause>, Store), String> {
        let world = self.world.clone();
        let journal = Journal::new(store, Clock::starting_at(self.now)).unwrap();
        journal.read(|team| world.audit.lock().check_replay(team))?;
        let setup = self.stage.setup(self.options.clone(), Service::models(&world, &journal));
        let site = Arc::new(Files::new(&world, &journal, &setup.places.project));
        let crew = Arc::new(Crew::new(setup, "team", self.stage.folder(), journal.clone(), site));
        world.till.lock().terms = crew.setup.terms();
        let (source, prompt) =
            self.begin(&crew).await.map_err(|error| format!("the host did not start: {error}"))?;

        let written = Notify::new();
        let cause = tokio::select! {
            biased;
            () = world.blown.notified() => None,
            cause = self.session(&crew, source, prompt, &written) => Some(cause),
            never = user::attend(&world, &crew, &written) => match never {},
            () = sleep(ETERNITY) => return Err("the team has stalled".to_owned()),
        };
        world.fuse.set(0);
        self.now = Timestamp(journal.now().0 + world.dice.roll(0..=5_000));
        let take = |store: &mut Store| std::mem::replace(store, Store::in_memory().unwrap());
        Ok((cause, journal.with_store(take).await))
    }

    /// Launches the team or, if its launch reached the disk, resumes it.
    async fn begin(&self, crew: &Crew) -> Result<(&'static str, Option<String>), Error> {
        let (scenario, setup) = (&self.world.scenario, &crew.setup);
        // No hook is configured, so these pass at once, but tasks and members go through them.
        let hooks = scenario.whims > 0;
        let terms = Terms { completion_hooks: hooks, idle_hooks: hooks, ..setup.terms() };
        if crew.journal.read(|team| team.members().next().is_some()) {
            return crew.journal.transact(|team| {
                let prompt = setup.take_up(team, &Options::default(), None, self.prompt.clone())?;
                team.set_terms(terms);
                Ok(("resume", prompt))
            });
        }
        let spec = match scenario.origin {
            Origin::Lead => Default::default(),
            _ => serde_json::from_value(scenario.team.clone()).unwrap(),
        };
        let draft = Draft::from_spec(setup, spec, self.prompt.is_some(), String::new()).await?;
        crew.journal.transact(|team| {
            team.set_terms(terms);
            draft.form(team)
        })?;
        Ok(("startup", self.prompt.clone()))
    }

    /// The real session. It writes the journal, so holding it up is what a slow disk does.
    async fn session(
        &self,
        crew: &Arc<Crew>,
        source: &'static str,
        prompt: Option<String>,
        written: &Notify,
    ) -> Cause {
        let (world, mut updates) = (&self.world, crew.journal.subscribe());
        let mut unobserved = |_: &_| {};
        let mut session = pin!(session::run(crew, source, prompt, &mut unobserved));
        let (mut disk, mut was_slow) = (pin!(sleep(Duration::ZERO)), false);
        poll_fn(|context| {
            if was_slow {
                ready!(disk.as_mut().poll(context));
            }
            was_slow = !was_slow && world.dice.chance(10);
            if was_slow {
                disk.as_mut().reset(Instant::now() + world.dice.delay(SLOWEST_WRITE));
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            ready!(world.poll_alive());
            let polled = session.as_mut().poll(context);
            while let Ok(update) = updates.try_recv() {
                let Update::Commit(commit) = update else { continue };
                world.till.lock().written();
                let verdict = world.audit.lock().commit(commit, &world.deeds.lock());
                world.judge(verdict);
                written.notify_one();
            }
            polled
        })
        .await
    }
}
