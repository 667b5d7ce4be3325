//! A model provider that checks every request, bills for it, and fails in every way it can.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use kumi_agent::Models;
use kumi_core::{MemberName, Money, Usage};
use kumi_journal::Journal;
use kumi_model::{
    Endpoint, Error, ErrorKind, Message, Model, ModelInfo, Part, Price, Progress, Provider, Rate,
    Reply, Request, Stop,
};

use super::till::Charge;
use super::world::World;
use super::{Verdict, behaviour, ensure};

/// What a member's model is asked when its conversation is compacted.
const SUMMARIZE: &str = include_str!("../../../kumi-agent/prompts/summarize.md");

pub(super) struct Service {
    world: Arc<World>,
    journal: Journal,
}

struct OneModel(Model);

impl Models for OneModel {
    fn find(&self, _: Option<&str>, _: Option<&str>) -> Result<Model, Error> {
        Ok(self.0.clone())
    }
}

impl Service {
    pub(super) fn models(world: &Arc<World>, journal: &Journal) -> Arc<dyn Models> {
        let rate = |usd| Rate(Money::from_usd(usd).unwrap());
        let price = Price { input: rate(1.0), output: rate(5.0), ..Price::default() };
        let info = ModelInfo {
            context_window: Some(world.scenario.windows.1),
            max_output: 32_000,
            price: world.scenario.priced.then_some(price),
            // Requests that wait for a warm cache are woken in an order that no seed repeats.
            min_cacheable: u64::MAX,
            ..ModelInfo::new("simulated", "model")
        };
        let service = Arc::new(Self { world: world.clone(), journal: journal.clone() });
        let endpoint = Endpoint::seeded(service, world.dice.roll(0..=u64::MAX));
        Arc::new(OneModel(Model::new(info, endpoint)))
    }

    /// A refusal, which costs nothing.
    fn refusal(&self, prompt_tokens: u64) -> Option<Error> {
        let World { dice, scenario, .. } = &*self.world;
        let kind = if prompt_tokens > scenario.windows.0 {
            ErrorKind::ContextOverflow { limit: dice.chance(70).then_some(scenario.windows.0) }
        } else if dice.chance(scenario.faults) {
            match dice.roll(0..=19) {
                0 => dice.pick(&[ErrorKind::Rejected, ErrorKind::Auth, ErrorKind::NoCredit]),
                1 => ErrorKind::StaleThinking,
                2..=5 => ErrorKind::Server,
                6..=9 => ErrorKind::RateLimited,
                _ => ErrorKind::Overloaded,
            }
        } else {
            return None;
        };
        let error = Error::new(kind, format!("{kind:?}"));
        Some(match kind {
            ErrorKind::RateLimited => {
                error.with_retry_after(Duration::from_secs(dice.roll(1..=90)))
            }
            _ => error,
        })
    }
}

#[async_trait]
impl Provider for Service {
    async fn send(
        &self,
        model: &ModelInfo,
        request: &Request<'_>,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Reply, Error> {
        let (world, dice) = (&*self.world, &self.world.dice);
        let member: MemberName = request.role.split('`').nth(1).unwrap().parse().unwrap();
        let summarizes = asks_for_summary(request);
        world.judge(check_form(request.messages));
        let verdict = world.audit.lock().request(&member, (!summarizes).then_some(request));
        world.judge(verdict);
        world.pass_time(200).await;

        // A prompt may be as dense as Kumi's bound allows, which is when a ceiling is at risk.
        let estimate = request.estimate_tokens();
        let input_tokens = if dice.chance(30) { estimate.at_most } else { estimate.typical };
        if let Some(error) = self.refusal(input_tokens) {
            return Err(error);
        }
        let mut attempt = Attempt::begin(world, model, member.clone(), input_tokens, progress);
        let wanted = dice.roll(1..=world.scenario.verbosity);
        let output_tokens = wanted.min(request.max_tokens.into());
        attempt.usage.output_tokens = dice.roll(0..=output_tokens);
        world.pass_time(5_000).await;
        if dice.chance(world.scenario.faults) {
            return Err(Error::new(ErrorKind::Interrupted, "the stream was cut"));
        }
        (attempt.usage.output_tokens, attempt.answered) = (output_tokens, true);
        if summarizes {
            let summary = dice.pick(&["So far, so good.", "So far, so good.", ""]);
            return Ok(Reply::new(summary, Vec::new(), Stop::Done, attempt.usage));
        }
        let (text, calls) = self.journal.read(|team| behaviour::reply(world, team, &member));
        let stop = match () {
            () if wanted > output_tokens => Stop::CutOff,
            () if !calls.is_empty() => Stop::ToolUse,
            () if dice.chance(world.scenario.faults / 5) => {
                dice.pick(&[Stop::Pause, Stop::Refusal { category: None, explanation: None }])
            }
            () => Stop::Done,
        };
        Ok(Reply::new(text, calls, stop, attempt.usage))
    }
}

/// An attempt that is billed however it ends.
struct Attempt<'a> {
    world: &'a World,
    model: &'a ModelInfo,
    progress: &'a (dyn Fn(Progress) + Sync),
    member: MemberName,
    usage: Usage,
    answered: bool,
}

impl<'a> Attempt<'a> {
    fn begin(
        world: &'a World,
        model: &'a ModelInfo,
        member: MemberName,
        input_tokens: u64,
        progress: &'a (dyn Fn(Progress) + Sync),
    ) -> Self {
        let usage = Usage { input_tokens, ..Usage::default() };
        let attempt = Self { world, model, progress, member, usage, answered: false };
        world.judge(world.till.lock().bill_prompt(attempt.charge(usage)));
        progress(Progress::Started);
        attempt
    }

    fn charge(&self, usage: Usage) -> Charge {
        let (cost, tokens) = (self.model.cost(&usage), usage.total_tokens());
        Charge { member: self.member.clone(), cost, tokens }
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        if self.world.fuse.is_spent() {
            return;
        }
        let output = self.charge(Usage { input_tokens: 0, ..self.usage });
        self.world.judge(self.world.till.lock().bill_output(output));
        if !self.answered {
            (self.progress)(Progress::Wasted(self.usage));
        }
    }
}

fn asks_for_summary(request: &Request<'_>) -> bool {
    let Some(Message::User(parts)) = request.messages.last() else { return false };
    matches!(&parts[..], [Part::Text(text)] if text.contains(SUMMARIZE.trim_end()))
}

/// What every provider demands: each reply follows new input, and each call has its one result
/// before anything else is said.
fn check_form(messages: &[Message]) -> Verdict {
    let (mut awaited, mut has_input) = (Vec::new(), false);
    for message in messages {
        match message {
            Message::Assistant(reply) => {
                ensure!(has_input, "a request has a reply to nothing");
                ensure!(awaited.is_empty(), "a request has no result for {awaited:?}");
                awaited = reply.calls().into_iter().rev().map(|call| call.id).collect();
                has_input = false;
            }
            Message::User(parts) => {
                ensure!(!parts.is_empty(), "a request has an empty message");
                for part in parts {
                    let answers = match part {
                        Part::ToolResult { id, .. } => Some(id),
                        Part::Text(_) | Part::Image(_) => None,
                    };
                    let due = awaited.pop();
                    ensure!(answers == due.as_ref(), "a request answers {answers:?}, not {due:?}");
                }
                has_input = true;
            }
        }
    }
    ensure!(has_input, "a request was made without new input");
    ensure!(awaited.is_empty(), "a request has no result for {awaited:?}");
    Ok(())
}
