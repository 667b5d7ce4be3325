//! Invokes a skill, in the member itself or in a subagent.

use std::sync::Arc;

use async_trait::async_trait;
use kumi_agent::{Call, Completion, Conduct, Intent, Seat, ToolError, Typed};
use kumi_core::{Listed, MemberName, MemberSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::members::{answer_of, start_subagent};
use crate::Error;
use crate::crew::Crew;

pub(super) struct Skill(pub(super) Arc<Crew>);

/// Load a skill's instructions.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Invoke {
    #[serde(alias = "name", alias = "command")]
    skill: String,
    #[serde(default)]
    args: String,
}

impl Invoke {
    fn name(&self) -> &str {
        self.skill.trim_start_matches('/')
    }
}

#[async_trait]
impl Typed for Skill {
    const NAME: &'static str = "Skill";
    type Input = Invoke;

    fn conduct(_: &Value) -> Conduct {
        // It may run commands.
        Conduct::Acting
    }

    fn intent(input: &Invoke) -> Intent {
        Intent::Skill { name: input.name().to_owned(), args: input.args.clone() }
    }

    async fn run(&self, input: Invoke, call: Call<'_>) -> Result<Completion, ToolError> {
        let config = &self.0.setup.config;
        let skill =
            config.skill(input.name()).filter(|skill| skill.model_invocable).ok_or_else(|| {
                let known: Listed =
                    config.skills().filter(|it| it.model_invocable).map(|it| &it.name).collect();
                format!("You have no skill named {}. Yours are: {known}.", input.name())
            })?;
        if skill.name != input.name() {
            // The rules know it by its own name, and not by the label that it was asked for by.
            let intent = Intent::Skill { name: skill.name.clone(), args: input.args.clone() };
            call.seat.authorize(call.id, Self::NAME, intent).await?;
        }
        match fork(&self.0, call.seat, &skill, &input.args, Some(call.id)).await? {
            Forked::Inline(text) => Ok(Completion::text(text)),
            Forked::Started(subagent) => answer_of(call.seat, &subagent).await,
        }
    }
}

/// Where a skill was put to use.
pub(crate) enum Forked {
    /// In the member, which is to read this.
    Inline(String),
    /// In this subagent.
    Started(MemberName),
}

/// Puts `skill` to use for `seat`, at its model's `call` or else at the user's wish.
pub(crate) async fn fork(
    crew: &Crew,
    seat: &Seat,
    skill: &kumi_config::Skill,
    arguments: &str,
    call: Option<&str>,
) -> Result<Forked, Error> {
    let Some(fork) = &skill.fork else {
        return seat.use_skill(skill, arguments).await.map(Forked::Inline).map_err(Error::Denied);
    };
    let spec = MemberSpec {
        prompt: Some(seat.expand_skill(skill, arguments).await.map_err(Error::Denied)?),
        agent: fork.agent.clone(),
        model: skill.model.clone(),
        effort: skill.effort,
        ..MemberSpec::named(seat.name.suffixed("-skill"))
    };
    let id = call.map_or_else(|| format!("{}@{}", skill.name, crew.journal.now()), str::to_owned);
    let background = fork.background || call.is_none();
    let name = start_subagent(crew, seat, spec, &id, background)?;
    crew.seat(&name).await?.adopt(skill);
    Ok(Forked::Started(name))
}
