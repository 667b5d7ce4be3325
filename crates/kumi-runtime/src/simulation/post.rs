//! Follows each message from its sending into its recipients' conversations.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use kumi_core::{Actor, Address, Event, Input, MailId, MemberName, Team};
use kumi_journal::{Entry, Line};

use super::world::mark_in;
use super::{Verdict, ensure};

#[derive(Default)]
struct Mailbox {
    /// The messages that have yet to arrive, each with its mark.
    due: VecDeque<(MailId, u64)>,
    /// Those that have arrived since the latest reply.
    unanswered: Vec<u64>,
    /// Those that a new conversation has to repeat, as the old one never answered them.
    carried: Vec<u64>,
    /// All that have arrived.
    arrived: BTreeSet<u64>,
    /// Whether the next input starts a conversation, and so may recall what the user has said.
    recaps: bool,
}

#[derive(Default)]
pub(super) struct Post {
    sent: BTreeSet<u64>,
    /// By the recipient's name and serial.
    boxes: BTreeMap<(MemberName, u64), Mailbox>,
}

impl Post {
    /// Takes an event, and the team as it was before it.
    pub(super) fn event(&mut self, team: &Team, event: &Event) -> Verdict {
        let Event::MailSent { mail } = event else { return Ok(()) };
        let Some(mark) = mark_in(&mail.letter.text) else { return Ok(()) };
        ensure!(self.sent.insert(mark), "the message with mark {mark} was sent twice");
        let recipients = team.members().filter(|member| match &mail.letter.to {
            Address::Member(name) => member.name() == name,
            Address::Everyone => {
                member.is_alive()
                    && !member.is_subagent()
                    && mail.from.member() != Some(member.name())
            }
        });
        for member in recipients {
            let mailbox = self.boxes.entry((member.name().clone(), member.serial)).or_default();
            mailbox.due.push_back((mail.id, mark));
        }
        Ok(())
    }

    /// Takes an addition to the conversation of the member with this `serial`.
    pub(super) fn line(&mut self, Line { member, entry, .. }: &Line, serial: u64) -> Verdict {
        let Mailbox { due, unanswered, carried, arrived, recaps } =
            self.boxes.entry((member.clone(), serial)).or_default();
        let recaps = std::mem::replace(recaps, matches!(entry, Entry::Opened { .. }));
        match entry {
            Entry::Opened { .. } => carried.append(unanswered),
            Entry::Input(inputs) => {
                let marked = |input: &Input| Some((input.from.clone()?, mark_in(&input.text)?));
                for (from, mark) in inputs.iter().filter_map(marked) {
                    let is_old = !arrived.insert(mark) && !carried.contains(&mark);
                    if recaps && from == Actor::User && is_old {
                        continue;
                    }
                    let next = match carried.is_empty() {
                        true => due.pop_front().map(|(_, mark)| mark),
                        false => Some(carried.remove(0)),
                    };
                    ensure!(next == Some(mark), "{member} got mark {mark}, where {next:?} was due");
                    unanswered.push(mark);
                }
            }
            Entry::Reply(_) => {
                ensure!(carried.is_empty(), "{member}'s new conversation lacks {carried:?}");
                unanswered.clear();
            }
            Entry::Result { .. } => {}
        }
        Ok(())
    }

    /// Checks that each message that is in no conversation is still in its inbox, where it may
    /// stay until the team has `settled`.
    pub(super) fn check_undelivered(&self, team: &Team, settled: bool) -> Verdict {
        for ((name, serial), mailbox) in &self.boxes {
            let recipient = team.live_member(name.as_str()).ok().filter(|it| it.serial == *serial);
            let Some(recipient) = recipient else { continue };
            for (mail, _) in &mailbox.due {
                ensure!(recipient.has_unread(*mail) && !settled, "{name} never got message {mail}");
            }
        }
        Ok(())
    }

    /// Checks a message that the user was told is sent.
    pub(super) fn acknowledged(&self, mark: u64) -> Verdict {
        ensure!(self.sent.contains(&mark), "mark {mark} was acknowledged, but is not on disk");
        Ok(())
    }
}
