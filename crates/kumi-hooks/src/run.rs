//! One run of one handler, within its time limit.

use std::sync::Arc;
use std::time::Duration;

use kumi_config::{Handler, Hook, HookEvent};
use kumi_web::{Clients, Url};

use crate::{Caller, Outcome, Setup, command, http, prompt};

/// The most characters of a command that name its hook in a message.
const LABEL_CHARS: usize = 60;

/// What a team's hooks share.
pub(crate) struct Team {
    pub(crate) setup: Setup,
    pub(crate) clients: Clients,
}

/// A handler with all that it needs.
pub(crate) struct Run {
    pub(crate) team: Arc<Team>,
    pub(crate) hook: Arc<Hook>,
    pub(crate) caller: Caller,
    /// The event, as a line of JSON.
    pub(crate) input: Arc<str>,
}

/// Why a handler decided nothing.
pub(crate) enum Fault {
    TimedOut,
    /// Completes the sentence "The hook …".
    Failed(String),
}

impl Run {
    pub(crate) async fn finish(self) -> Outcome {
        let answer = match &self.hook.handler {
            Handler::Command { command, args, .. } => {
                command::run(&self, command, args.as_deref()).await
            }
            Handler::Http { url, headers, allowed_env_vars } => {
                self.in_time(http::post(&self, url, headers, allowed_env_vars)).await
            }
            Handler::Prompt { prompt, model, continue_on_block } => {
                self.in_time(prompt::ask(&self, prompt, model.as_deref(), *continue_on_block)).await
            }
        };
        answer.unwrap_or_else(|fault| match fault {
            Fault::Failed(problem) => Outcome::warning(self.report(&problem)),
            Fault::TimedOut => {
                let report = self.report(&format!("did not finish within {:?}", self.timeout()));
                // A gate that gave no verdict has not been passed.
                let block = (self.hook.event == HookEvent::TaskCompleted).then(|| report.clone());
                Outcome { block, timed_out: true, ..Outcome::warning(report) }
            }
        })
    }

    async fn in_time(
        &self,
        answer: impl Future<Output = Result<Outcome, String>>,
    ) -> Result<Outcome, Fault> {
        tokio::time::timeout(self.timeout(), answer)
            .await
            .map_err(|_| Fault::TimedOut)?
            .map_err(Fault::Failed)
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.hook.timeout.unwrap_or(match (self.hook.event, &self.hook.handler) {
            (HookEvent::SessionEnd, _) => Duration::from_millis(1500),
            (HookEvent::UserPromptSubmit, _) | (_, Handler::Prompt { .. }) => {
                Duration::from_secs(30)
            }
            _ => Duration::from_secs(600),
        })
    }

    /// A sentence about this hook that lets the user find it.
    pub(crate) fn report(&self, problem: &str) -> String {
        let name = match &self.hook.handler {
            Handler::Command { command: text, .. } | Handler::Prompt { prompt: text, .. } => {
                text.trim().lines().next().unwrap_or_default().chars().take(LABEL_CHARS).collect()
            }
            // The rest of a URL may hold a key.
            Handler::Http { url, .. } => Url::parse(url)
                .map_or_else(|_| "http".to_owned(), |url| url.origin().ascii_serialization()),
        };
        format!(
            "The {} hook `{name}` in {} {problem}",
            self.hook.event,
            self.hook.origin.path.display()
        )
    }
}
