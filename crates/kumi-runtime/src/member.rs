//! The life of one member: wait for work, take a turn, and again, until it leaves the team.

use std::convert::Infallible;
use std::sync::Arc;

use kumi_agent::{Agent, Failure, Seat, TurnEnd, describe_run};
use kumi_core::{Activity, Departure, Kind, Member, MemberName, Stage, Team, limits};
use kumi_hooks::{Event, Stopping};
use kumi_model::ErrorKind;
use kumi_workspace::Exit;

use crate::crew::Crew;
use crate::driver::Driver;
use crate::outfit::Outfitter;
use crate::outside::OutsideAgent;
use crate::{Cause, Error, gates};

/// Why a member cannot go on.
enum Trouble {
    Setup(Error),
    Work(Failure),
}

impl<E: Into<Error>> From<E> for Trouble {
    fn from(error: E) -> Self {
        Self::Setup(error.into())
    }
}

/// Runs the member until it has left. Stopping it needs no model's consent: its future is dropped.
pub(crate) async fn live(outfitter: Arc<Outfitter>, name: MemberName, serial: u64) {
    let crew = &outfitter.crew;
    let has_left =
        |_: &Team, member: &Member| (!member.is_alive() || member.serial != serial).then_some(());
    let mut seat = None;
    tokio::select! {
        biased;
        () = crew.journal.until(&name, has_left) => {}
        Err(trouble) = work(&outfitter, &name, &mut seat) => fail(crew, &name, trouble).await,
    }
    if let Some(seat) = seat {
        seat.workspace.stop_all().await;
    }
}

async fn work(
    outfitter: &Outfitter,
    name: &MemberName,
    slot: &mut Option<Arc<Seat>>,
) -> Result<Infallible, Trouble> {
    let (crew, journal) = (&outfitter.crew, &outfitter.crew.journal);
    let seat = slot.insert(crew.seat(name).await?).clone();
    if seat.member(Member::is_client) {
        // It takes its turns when it likes, through its connection.
        return std::future::pending().await;
    }
    crew.await_worker(&seat).await?;
    if seat.member(Member::is_new) {
        settle_in(crew, &seat).await?;
    }
    let mut driver = driver(outfitter, &seat).await?;
    crew.flush_warnings();
    loop {
        let called = journal.until(name, |_, member| {
            (member.has_work() || member.reset.is_some()).then(|| (member.has_work(), member.turns))
        });
        let (has_work, turns) = called.await;
        let interrupted = journal.until(name, |_, member| (member.turns != turns).then_some(()));
        let turn = async {
            if has_work { take_turn(&mut *driver, &seat).await } else { driver.tidy().await }
        };
        tokio::select! {
            biased;
            () = interrupted => {}
            taken = turn => taken.map_err(Trouble::Work)?,
        }
        seat.end_turn();
    }
}

async fn driver(outfitter: &Outfitter, seat: &Arc<Seat>) -> Result<Box<dyn Driver>, Trouble> {
    if let Some(creator) = seat.member(|it| it.profile.creator.member().cloned()) {
        seat.authority.inherit_denials(&outfitter.crew.seat(&creator).await?.authority);
    }
    if let Some(kumi_core::Driver::Acp(agent)) = seat.member(|it| it.profile.spec.driver.clone()) {
        return Ok(Box::new(OutsideAgent::new(outfitter, seat, &agent).await?));
    }
    let owner = seat.name.clone();
    let entries = if seat.member(Member::is_new) {
        Vec::new()
    } else {
        seat.journal.with_store(move |store| store.conversation(&owner)).await?
    };
    Ok(Box::new(Agent::new(seat.clone(), outfitter.outfit(seat).await?, entries)))
}

/// What comes before a member's first request.
async fn settle_in(crew: &Crew, seat: &Seat) -> Result<(), Error> {
    let profile = seat.member(|member| member.profile.clone());
    if let (Some(setup), None) = (&profile.spec.setup, &profile.spec.worker) {
        let ran = gates::run_for(crew, seat, &profile.creator, setup).await;
        if let Some(output) =
            ran.map_or_else(Some, |ran| (ran.exit != Exit::Code(0)).then(|| describe_run(&ran)))
        {
            return Err(Error::Denied(format!("its setup command failed:\n{output}")));
        }
    }
    if profile.kind != Kind::Lead {
        seat.fire(Event::SubagentStart).await;
    }
    Ok(())
}

async fn take_turn(agent: &mut dyn Driver, seat: &Seat) -> Result<(), Failure> {
    let mut end = if seat.member(|member| member.activity == Activity::Working) {
        agent.resume().await?
    } else {
        catch_up(seat).await;
        agent.turn().await?
    };
    let mut blocks = 0;
    while let TurnEnd::Said(text) = end {
        let stopping = Stopping { sent_back: blocks > 0, last_message: text.clone() };
        let event =
            if seat.name.is_lead() { Event::Stop(stopping) } else { Event::SubagentStop(stopping) };
        let objection = seat.fire(event).await.block;
        let sent_back = seat.journal.transact(|team| match objection {
            Some(objection) if blocks < limits::HOOK_BLOCKS => {
                team.relay_hook(&seat.name, &objection, true);
                true
            }
            overruled => {
                if overruled.is_some() {
                    team.warn(format!(
                        "{} ends its turn, though a hook has objected {blocks} times",
                        seat.name
                    ));
                }
                team.end_turn(&seat.name, &text);
                false
            }
        });
        if !sent_back {
            break;
        }
        blocks += 1;
        end = agent.turn().await?;
    }
    Ok(())
}

/// Brings what others have landed into a worktree, unless gates are running there.
async fn catch_up(seat: &Seat) {
    let at_gates = |team: &Team| {
        let tasks = team.member(seat.name.as_str()).into_iter().flat_map(|member| &member.tasks);
        tasks.filter_map(|id| team.task(id).ok()).any(|task| task.stage != Stage::Working)
    };
    if seat.member(Member::is_isolated)
        && !seat.journal.read(at_gates)
        && let Err(problem) = gates::refresh(seat).await
    {
        seat.tell(&problem);
    }
}

async fn fail(crew: &Crew, name: &MemberName, trouble: Trouble) {
    let (reason, hint) = match trouble {
        Trouble::Work(Failure::Model(error)) | Trouble::Setup(Error::Model(error))
            if dooms_all(crew, name, &error) =>
        {
            // The team is left as it is, so that a resume with the right key carries on.
            crew.halt(Cause::Failed(error.into()));
            return std::future::pending().await;
        }
        Trouble::Work(failure) => (failure.to_string(), failure.hint()),
        Trouble::Setup(error) => (error.to_string(), error.hint()),
    };
    crew.journal.transact(|team| team.depart(name, Departure::Failed { reason, hint }));
}

/// Whether the run is set up such that no member can work, and nobody is there to put it right.
fn dooms_all(crew: &Crew, name: &MemberName, error: &kumi_model::Error) -> bool {
    let shared = |member: &Member| {
        let model = member.profile.spec.model.clone().unwrap_or_default();
        match error.kind() {
            ErrorKind::UnknownModel => Some(model),
            ErrorKind::Auth
            | ErrorKind::NoCredit
            | ErrorKind::Unreachable
            | ErrorKind::NotConfigured => model.split('/').next().map(str::to_owned),
            _ => None,
        }
    };
    crew.journal.read(|team| {
        let own = team.member(name.as_str()).ok().and_then(shared);
        let spares_nobody = matches!(error.kind(), ErrorKind::NoCredit | ErrorKind::Unreachable);
        !team.terms().attended
            && (team.account().requests == crew.inherited_requests || spares_nobody)
            && own.is_some()
            && team.roster().all(|member| shared(member) == own)
    })
}
