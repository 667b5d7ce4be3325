//! Running commands, in the foreground and as background jobs.

use std::fmt::Write as _;
use std::time::Duration;

use async_trait::async_trait;
use kumi_core::JobId;
use kumi_journal::ToolOutput;
use kumi_workspace::{Command, Exit, Ran};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Call, Completion, Conduct, Intent, ToolError, Typed};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(600);

fn timeout(millis: Option<u64>) -> Duration {
    millis
        .filter(|millis| *millis > 0)
        .map_or(DEFAULT_TIMEOUT, Duration::from_millis)
        .min(LONGEST_TIMEOUT)
}

/// What a command printed, how it ended if that was not well, and what it was not let change.
pub fn describe_run(ran: &Ran) -> String {
    let mut text = ran.output.trim_end().to_owned();
    let _ = match ran.exit {
        Exit::Code(0) => Ok(()),
        Exit::Code(code) => write!(text, "\nExit code {code}"),
        Exit::TimedOut => write!(text, "\nTimed out, and was ended with all that it started"),
        Exit::Stopped => write!(text, "\nStopped"),
    };
    text.extend(ran.refused.iter().map(|refused| format!("\n{}", refused.reason)));
    match text.trim_start_matches('\n') {
        "" => "(no output)".to_owned(),
        text => text.to_owned(),
    }
}

/// The job that a model means by `job-3`.
pub fn job_id(text: &str) -> Option<JobId> {
    text.strip_prefix("job-")?.parse().ok().map(JobId)
}

pub(super) struct Bash;

/// Run a command in a fresh shell, in your working directory. Its changes to files are merged
/// when it ends. Teammates cannot write to the shared .git.
#[derive(Deserialize, JsonSchema)]
pub(super) struct BashInput {
    command: String,
    /// Milliseconds: 120000 by default, 600000 at most
    timeout: Option<u64>,
    /// For servers and long jobs, which cannot change sources. You are told when it ends
    #[serde(default)]
    run_in_background: bool,
    /// Ask for network access
    #[serde(default)]
    network: bool,
}

#[async_trait]
impl Typed for Bash {
    const NAME: &'static str = "Bash";
    type Input = BashInput;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Acting
    }

    fn intent(input: &BashInput) -> Intent {
        Intent::Run { command: input.command.clone(), network: input.network }
    }

    async fn run(&self, input: BashInput, call: Call<'_>) -> Result<Completion, ToolError> {
        let (seat, network) = (call.seat, call.permit.network);
        let script = seat.script(&input.command);
        if input.run_in_background {
            return start_job(call, &input.command, &script).await;
        }
        let command =
            Command { script, timeout: timeout(input.timeout), network, effects: seat.effects() };
        let ran = seat.workspace.run(command).await?;
        let failed = ran.exit != Exit::Code(0) || !ran.refused.is_empty();
        let (name, text) = (seat.name.clone(), describe_run(&ran));
        Ok(Completion::with(move |team| {
            team.files_changed(&name, ran.changed);
            if failed { ToolOutput::error(text) } else { ToolOutput::ok(text) }
        }))
    }
}

async fn start_job(call: Call<'_>, command: &str, script: &str) -> Result<Completion, ToolError> {
    let (journal, workspace) = (call.seat.journal.clone(), call.seat.workspace.clone());
    let job = journal.transact(|team| team.job_started(&call.seat.name, command));
    let started = workspace.start(job, script, call.permit.network, call.seat.effects()).await;
    started.inspect_err(|_| drop(journal.transact(|team| team.forget_job(job))))?;
    call.seat.watch_job(async move {
        let report = workspace
            .wait(job)
            .await
            .map_or_else(|error| error.to_string(), |ran| describe_run(&ran));
        journal.transact(|team| team.job_ended(job, format!("has ended:\n{report}")));
    });
    Ok(Completion::text(format!("Started job-{job}. To wait for it, end your turn.")))
}

pub(super) struct TaskOutput;

/// Show what a background job has printed.
#[derive(Deserialize, JsonSchema)]
pub(super) struct OutputInput {
    /// Such as job-1
    #[serde(alias = "bash_id")]
    task_id: String,
    /// Wait for it to end
    #[serde(default)]
    block: bool,
    #[schemars(skip)]
    timeout: Option<u64>,
}

#[async_trait]
impl Typed for TaskOutput {
    const NAME: &'static str = "TaskOutput";
    type Input = OutputInput;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Concurrent
    }

    async fn run(&self, input: OutputInput, call: Call<'_>) -> Result<Completion, ToolError> {
        let job = job_id(&input.task_id).ok_or("task_id names a job, such as job-1.")?;
        let patience = if input.block {
            input.timeout.map_or(LONGEST_TIMEOUT, |_| timeout(input.timeout))
        } else {
            Duration::ZERO
        };
        let workspace = &call.seat.workspace;
        let Ok(ended) = tokio::time::timeout(patience, workspace.wait(job)).await else {
            return Ok(Completion::text(format!(
                "It is still running.\n{}",
                workspace.job_output(job).await?
            )));
        };
        let text = format!("It has ended:\n{}", describe_run(&ended?));
        Ok(Completion::with(move |team| {
            team.forget_job(job);
            ToolOutput::ok(text)
        }))
    }
}
