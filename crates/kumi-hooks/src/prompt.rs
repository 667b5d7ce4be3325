//! Prompt hooks: a model is shown the event and says whether it may go ahead.

use async_trait::async_trait;
use kumi_config::HookEvent;
use serde::Deserialize;

use crate::run::Run;
use crate::{Caller, Outcome, reply};

const HOW_TO_ANSWER: &str = r#"Answer with one JSON object and nothing else: {"ok": true}, or {"ok": false, "reason": "what is wrong"}."#;

/// A model that answers prompt hooks.
#[async_trait]
pub trait Judge: Send + Sync {
    /// Sends `prompt` to `model`, or to a small default one, on the caller's account. Returns its text.
    async fn answer(
        &self,
        caller: &Caller,
        model: Option<&str>,
        prompt: &str,
    ) -> Result<String, String>;
}

#[derive(Deserialize)]
struct Verdict {
    ok: bool,
    reason: Option<String>,
}

pub(crate) async fn ask(
    run: &Run,
    prompt: &str,
    model: Option<&str>,
    continue_on_block: bool,
) -> Result<Outcome, String> {
    let input = run.input.trim_end();
    let question = match prompt.contains("$ARGUMENTS") {
        true => prompt.replace("$ARGUMENTS", input),
        false => format!("{prompt}\n\n{input}"),
    };
    let answer = (run
        .team
        .setup
        .judge
        .answer(&run.caller, model, &format!("{question}\n\n{HOW_TO_ANSWER}"))
        .await)
        .map_err(|error| format!("got no answer from its model: {error}"))?;
    let verdict =
        find_verdict(&answer).ok_or("got an answer from its model that is not {ok, reason}")?;
    if verdict.ok {
        return Ok(Outcome::default());
    }
    let event = run.hook.event;
    let mut outcome = reply::objection(event, &verdict.reason.unwrap_or_default());
    if !continue_on_block && matches!(event, HookEvent::PreToolUse | HookEvent::PostToolUse) {
        outcome.stop.clone_from(&outcome.block);
    }
    Ok(outcome)
}

/// Models often put prose or a code fence around their JSON.
fn find_verdict(answer: &str) -> Option<Verdict> {
    answer.match_indices('{').find_map(|(start, _)| {
        serde_json::Deserializer::from_str(&answer[start..]).into_iter().next()?.ok()
    })
}
