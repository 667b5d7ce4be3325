//! The tools for talking to the team and to the user.

use async_trait::async_trait;
use kumi_agent::{Call, Completion, Conduct, ToolError, Typed};
use kumi_core::lenient::Scalar;
use kumi_core::{
    Actor, Address, Letter, MailId, Question, Refusal, Step, Verdict, word_notes, word_shutdown,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub(super) struct SendMessage;

/// Message a member.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Message {
    /// A name, or "*" for all
    #[serde(alias = "recipient")]
    to: Scalar,
    #[serde(alias = "content")]
    #[schemars(with = "String")]
    message: Value,
    /// End your turn afterwards, and the reply wakes you
    #[serde(default)]
    expects_reply: bool,
    /// The id of the message that you answer
    reply_to: Option<Scalar>,
}

/// The structured messages that models know from Claude Code.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Protocol {
    ShutdownRequest,
    ShutdownResponse,
    PlanApprovalResponse { approve: bool, feedback: Option<String> },
}

#[async_trait]
impl Typed for SendMessage {
    const NAME: &'static str = "SendMessage";
    type Input = Message;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Atomic
    }

    async fn run(&self, message: Message, call: Call<'_>) -> Result<Completion, ToolError> {
        let Message { to: Scalar(to), message, expects_reply, reply_to } = message;
        let text = message.as_str().map_or_else(|| message.to_string(), str::to_owned);
        // Its early form has the type beside the other fields.
        let protocol =
            serde_json::from_str(&text).or_else(|_| Protocol::deserialize(call.input)).ok();
        let reply_to = reply_to.and_then(|Scalar(id)| id.parse().ok()).map(MailId);
        let by = Actor::from(&call.seat.name);
        Ok(Completion::with(move |team| {
            let to = match super::member_name(&to) {
                "*" => Address::Everyone,
                name => Address::Member(team.member(name)?.name().clone()),
            };
            match protocol {
                Some(protocol) => follow(team, &by, &to, protocol),
                None => {
                    let id = team.send(&by, Letter { to, text, expects_reply, reply_to })?;
                    Ok(format!("Sent as message {id}."))
                }
            }
        }))
    }
}

fn follow(
    team: &mut Step<'_>,
    by: &Actor,
    to: &Address,
    protocol: Protocol,
) -> Result<String, Refusal> {
    match (protocol, to) {
        (Protocol::ShutdownResponse, _) => {
            Ok("No answer is needed: Kumi stops members itself.".into())
        }
        (Protocol::ShutdownRequest, Address::Everyone) => super::members::disband(team, by),
        (Protocol::ShutdownRequest, Address::Member(name)) => {
            let gone =
                !team.member(name.as_str())?.is_alive() || team.dismiss(by, name.as_str())?;
            Ok(if gone {
                word_shutdown(name)
            } else {
                format!("{name} will stop when its turn ends.")
            })
        }
        (Protocol::PlanApprovalResponse { approve, feedback }, to) => {
            let plan = match to {
                Address::Member(name) => team.pending_plan(name),
                Address::Everyone => None,
            };
            let verdict = Verdict { approved: approve, always: false, text: feedback };
            team.answer(by, plan.ok_or(Refusal::NoPlan)?, verdict).map(|()| "Sent.".to_owned())
        }
    }
}

pub(super) struct Note;

/// Put a finding or decision on the board that all members see. It wakes nobody.
#[derive(Deserialize, JsonSchema)]
pub(super) struct NewNote {
    /// Leave out to read the board
    #[serde(alias = "note", alias = "content", alias = "message")]
    text: Option<String>,
}

#[async_trait]
impl Typed for Note {
    const NAME: &'static str = "Note";
    type Input = NewNote;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Atomic
    }

    async fn run(
        &self,
        NewNote { text }: NewNote,
        call: Call<'_>,
    ) -> Result<Completion, ToolError> {
        let author = call.seat.name.clone();
        Ok(Completion::with(move |team| match text {
            Some(text) => team.note(&author, text).map(|()| "Noted.".to_owned()),
            None => Ok(word_notes(team.notes().iter()).unwrap_or("The board is empty.".to_owned())),
        }))
    }
}

pub(super) struct ExitPlanMode;

/// Ask for your plan to be approved. This ends your turn, and the answer wakes you.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Plan {
    plan: Option<String>,
}

#[async_trait]
impl Typed for ExitPlanMode {
    const NAME: &'static str = "ExitPlanMode";
    type Input = Plan;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Atomic
    }

    async fn run(&self, Plan { plan }: Plan, call: Call<'_>) -> Result<Completion, ToolError> {
        if !call.seat.is_planning() {
            return Err("You are not in plan mode, so no approval is needed.".into());
        }
        let (name, plan) = (call.seat.name.clone(), plan.unwrap_or_else(|| call.said.to_owned()));
        Ok(Completion::with(move |team| {
            team.ask(&name, Question::Plan { plan })
                .map(|_| "Your plan awaits approval.".to_owned())
        }))
    }
}

pub(super) struct AskUserQuestion;

/// Ask the user about a choice that is theirs to make.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Questions {
    questions: Vec<Choice>,
}

#[derive(Deserialize, JsonSchema)]
struct Choice {
    question: String,
    #[serde(default)]
    options: Vec<Alternative>,
}

#[derive(Deserialize, JsonSchema)]
struct Alternative {
    label: String,
    description: Option<String>,
}

#[async_trait]
impl Typed for AskUserQuestion {
    const NAME: &'static str = "AskUserQuestion";
    type Input = Questions;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Atomic
    }

    async fn run(
        &self,
        Questions { questions }: Questions,
        call: Call<'_>,
    ) -> Result<Completion, ToolError> {
        let mut answers = Vec::new();
        for Choice { question, options } in questions {
            let options = options.into_iter().map(|Alternative { label, description }| {
                description.map_or(label.clone(), |description| format!("{label}: {description}"))
            });
            let choice =
                Question::Choice { question: question.clone(), options: options.collect() };
            let Some(verdict) = call.seat.ask_user(choice).await else {
                return Ok(Completion::text(
                    "No user is there to answer. Decide yourself, and say what you assumed.",
                ));
            };
            let unworded = if verdict.approved { "Yes." } else { "(The user declined to answer.)" };
            answers.push(format!("{question}\n{}", verdict.text.as_deref().unwrap_or(unworded)));
        }
        Ok(Completion::text(answers.join("\n\n")))
    }
}
