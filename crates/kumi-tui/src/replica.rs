//! The viewer's copy of a team, kept up from the host's updates.

use std::collections::HashMap;

use kumi_client::{Moment, Narration, SpendByModel, Tone, moments, narrate};
use kumi_core::{
    Actor, Address, Departure, Event, Gate, Mail, Member, MemberName, Phase, Record, TaskId, Team,
};
use kumi_journal::{Commit, Live};
use ratatui::style::Style;

use crate::block::{Block, Blocks};
use crate::conversation::Conversation;
use crate::theme;

#[derive(Debug, Default)]
pub(crate) struct Replica {
    pub(crate) team: Team,
    pub(crate) by_model: SpendByModel,
    /// Mail, notes and events, oldest first.
    pub(crate) timeline: Blocks,
    /// Goes up with every commit.
    pub(crate) revision: u64,
    conversations: HashMap<MemberName, Conversation>,
    colors: HashMap<MemberName, Style>,
    gate_failures: HashMap<TaskId, (Gate, String)>,
    /// Warnings from before there was a conversation to show them in.
    early_warnings: Vec<String>,
}

impl Replica {
    pub(crate) fn apply(&mut self, commit: &Commit) {
        for moment in moments(commit) {
            match moment {
                Moment::Record(record) => self.record(record),
                Moment::Line(line) => self.conversation_mut(&line.member).add(&line.entry),
            }
        }
        self.revision += 1;
    }

    pub(crate) fn stream(&mut self, member: &MemberName, live: Live) {
        self.conversation_mut(member).stream(live);
    }

    pub(crate) fn conversation(&self, member: &MemberName) -> Option<&Conversation> {
        self.conversations.get(member)
    }

    /// The style of a member's name.
    pub(crate) fn color(&self, member: &MemberName) -> Style {
        self.colors.get(member).copied().unwrap_or(theme::STRONG)
    }

    /// The gate that `task` last failed, and what it said.
    pub(crate) fn gate_failure(&self, task: &TaskId) -> Option<&(Gate, String)> {
        self.gate_failures.get(task)
    }

    /// Whom the user can select: the living first, and no subagent that has answered.
    pub(crate) fn listed(&self) -> Vec<&Member> {
        let shown = |member: &&Member| member.is_alive() || !member.is_subagent();
        let mut members: Vec<_> = self.team.members().filter(shown).collect();
        members.sort_by_key(|member| (!member.name().is_lead(), !member.is_alive()));
        members
    }

    /// Whether leaving would leave something running or waiting.
    pub(crate) fn has_work(&self) -> bool {
        *self.team.phase() != Phase::Settled && self.team.members().any(Member::is_alive)
    }

    fn conversation_mut(&mut self, member: &MemberName) -> &mut Conversation {
        self.conversations.entry(member.clone()).or_default()
    }

    fn record(&mut self, record: &Record) {
        self.team.apply(record);
        self.by_model.enter(&record.event, &self.team);
        self.tell_conversations(&record.event);
        if let Some(post) = self.post(record) {
            self.timeline.push(post);
        }
        match &record.event {
            Event::MemberJoined { profile } => self.welcome(&profile.spec),
            Event::GateFailed { task, gate, output, .. } => {
                self.gate_failures.insert(task.clone(), (*gate, output.clone()));
            }
            _ => {}
        }
    }

    fn welcome(&mut self, spec: &kumi_core::MemberSpec) {
        let in_turn = theme::ROTATION[self.colors.len() % theme::ROTATION.len()];
        if let Some(color) = spec.color.or((!spec.name.is_lead()).then_some(in_turn)) {
            self.colors.entry(spec.name.clone()).or_insert(theme::member(color));
        }
        for warning in std::mem::take(&mut self.early_warnings) {
            self.conversation_mut(&spec.name).notice(Tone::Warning, warning);
        }
    }

    fn tell_conversations(&mut self, event: &Event) {
        match event {
            Event::MailSent { mail: Mail { from: Actor::User, letter, .. } } => {
                let recipients = match &letter.to {
                    Address::Member(name) => vec![name.clone()],
                    Address::Everyone => self.team.roster().map(|m| m.name().clone()).collect(),
                };
                for name in &recipients {
                    self.conversation_mut(name).queue(letter.text.clone());
                }
            }
            Event::Delivered { member } => self.conversation_mut(member).delivered(),
            Event::RequestEnded { member, answered: false, .. }
            | Event::TurnEnded { member, .. } => self.conversation_mut(member).end_stream(),
            Event::MemberLeft { member, departure } => {
                let (tone, hint) = match departure {
                    Departure::Failed { hint, .. } => (Tone::Bad, hint.as_deref()),
                    Departure::Stopped { .. } | Departure::Answered { .. } => (Tone::Plain, None),
                };
                let text = format!("{member} {departure}\n{}", hint.unwrap_or_default());
                self.conversation_mut(member).end_stream();
                self.conversation_mut(member).notice(tone, text);
            }
            Event::Warned { text } => {
                let first = self.team.lead().or(self.team.members().next());
                match first.map(|member| member.name().clone()) {
                    Some(name) => self.conversation_mut(&name).notice(Tone::Warning, text.clone()),
                    None => self.early_warnings.push(text.clone()),
                }
            }
            Event::TaskCompleted { .. } | Event::TaskFailed { .. } => {
                if let Some(Narration { member: Some(owner), tone, text }) =
                    narrate(event, &self.team)
                {
                    self.conversation_mut(&owner).notice(tone, text);
                }
            }
            _ => {}
        }
    }

    fn post(&self, Record { at, event }: &Record) -> Option<Block> {
        let (from, heading, tone, body) = match event {
            Event::MailSent { mail: Mail { from, letter, .. } } => {
                let to = match &letter.to {
                    Address::Member(name) => name.as_str(),
                    Address::Everyone => "everyone",
                };
                (Some(from.clone()), format!("→ {to}"), Tone::Plain, letter.text.clone())
            }
            Event::NoteAdded { note } => {
                (Some((&note.author).into()), "noted".to_owned(), Tone::Plain, note.text.clone())
            }
            _ => {
                let told = narrate(event, &self.team).filter(|told| told.tone != Tone::Detail)?;
                (told.member.map(Actor::Member), told.text, told.tone, String::new())
            }
        };
        Some(Block::Post { at: *at, from, heading, tone, body })
    }
}
