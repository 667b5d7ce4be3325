//! A user who answers whatever the team says that it waits for, and sometimes interferes.

use std::convert::Infallible;

use kumi_client::Command;
use kumi_core::{Address, Approver, Reset, Team, Verdict, Wait};
use tokio::sync::Notify;

use super::scenario::{self, NAMES};
use super::world::{World, mark_in};
use crate::crew::Crew;

/// Looks at the team whenever something was `written`.
pub(super) async fn attend(world: &World, crew: &Crew, written: &Notify) -> Infallible {
    loop {
        written.notified().await;
        world.pass_time(3_000).await;
        let command = crew.journal.read(|team| {
            let command = owed(world, team).or_else(|| whim(world, team));
            command.filter(|_| !team.is_closed())
        });
        let Some(command) = command else { continue };
        let mark = match &command {
            Command::Send { text, .. } => mark_in(text),
            _ => None,
        };
        if crew.obey(command).await.is_ok() {
            crew.journal.sync().await;
            world.judge(mark.map_or(Ok(()), |mark| world.audit.lock().post.acknowledged(mark)));
        }
    }
}

fn owed(world: &World, team: &Team) -> Option<Command> {
    if let Some(approval) = team.approvals().find(|it| it.approver == Approver::User) {
        let (approved, always) = (world.dice.chance(75), world.dice.chance(20));
        let verdict = Verdict { approved, always, text: None };
        return Some(Command::Answer { approval: approval.id, verdict });
    }
    let waiter = team.members().find(|it| it.waits.contains(&Wait::User) && !it.has_work())?;
    Some(Command::Send { to: Address::Member(waiter.name().clone()), text: world.mark() })
}

fn whim(world: &World, team: &Team) -> Option<Command> {
    let dice = &world.dice;
    let name = dice.any(team.members())?.name().clone();
    let member = name.to_string();
    (dice.chance(40) && world.whims.take()).then(|| match dice.roll(0..=9) {
        0 | 1 => Command::Send { to: Address::Member(name), text: world.mark() },
        2 => Command::Send { to: Address::Everyone, text: world.mark() },
        3 | 4 => Command::Interrupt { member },
        5 => Command::Stop { member },
        6 => Command::Reset { member, reset: Reset::Clear },
        7 => Command::Reset { member, reset: Reset::Compact(String::new()) },
        8 => {
            let member = scenario::member(dice, dice.pick(&NAMES));
            Command::Spawn { member: serde_json::from_value(member).unwrap() }
        }
        _ => Command::Suspend,
    })
}
