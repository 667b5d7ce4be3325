//! Answers `prompt` hooks with a model, on the account of the member that they fire for.

use std::sync::Arc;

use async_trait::async_trait;
use kumi_hooks::{Caller, Judge};
use kumi_journal::Journal;
use kumi_model::{Message, Part, Request};

use crate::{Models, request};

/// A verdict is a line of JSON, but the model may think first.
const OUTPUT_TOKENS: u32 = 4_096;

/// Answers `prompt` hooks.
pub struct ModelJudge {
    /// The team whose budget pays.
    pub journal: Journal,
    /// Its models.
    pub models: Arc<dyn Models>,
}

#[async_trait]
impl Judge for ModelJudge {
    async fn answer(
        &self,
        caller: &Caller,
        model: Option<&str>,
        prompt: &str,
    ) -> Result<String, String> {
        let name = &caller.member;
        let own = self
            .journal
            .read(|team| team.member(name.as_str()).map(|it| it.profile.spec.model.clone()));
        let own = own.map_err(|refusal| refusal.to_string())?;
        let model = self
            .models
            .find(model.or(Some("haiku")), own.as_deref())
            .map_err(|error| error.to_string())?;
        let messages = [Message::User(vec![Part::Text(prompt.to_owned())])];
        let request =
            Request { messages: &messages, max_tokens: OUTPUT_TOKENS, ..Request::default() };
        let answer = request::ask(&self.journal, name, &model, request, false).await;
        let answer = answer.map_err(|error| error.to_string())?;
        Ok(self.journal.transact(|transaction| answer.settle(transaction)).text())
    }
}
