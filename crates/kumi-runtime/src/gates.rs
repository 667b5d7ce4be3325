//! Runs the gates that a task has to pass. The core decides which, and what follows.

use std::sync::Arc;
use std::time::Duration;

use kumi_agent::{Seat, describe_run};
use kumi_core::{Actor, Gate, GateOutcome, Stage, Task};
use kumi_hooks::Event;
use kumi_permissions::Rules;
use kumi_workspace::{Command, Effects, Exit, Ran};

use crate::crew::Crew;

/// How long a `verify` or `setup` command may take: a cold build and a whole test suite.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Runs the gate that `task` is at, and hands in the outcome.
pub(crate) async fn run(crew: Arc<Crew>, task: Task) {
    let Stage::AtGate(gate) = task.stage else { return };
    crew.journal.sync().await;
    let outcome = pass(&crew, &task, gate).await.unwrap_or_else(GateOutcome::Failed);
    crew.journal.transact(|team| team.gate_done(&task.id, task.gate_run, outcome));
}

async fn pass(crew: &Crew, task: &Task, gate: Gate) -> Result<GateOutcome, String> {
    let owner = task.owner().ok_or("the task has no owner")?;
    let seat = crew.seat(owner).await.map_err(|error| error.to_string())?;
    match gate {
        Gate::Verify => {
            refresh(&seat).await?;
            verify(crew, &seat, task).await?;
            crew.verified.lock().insert(task.id.clone());
        }
        Gate::Hooks => ask_hooks(&seat, task).await?,
        Gate::Review => {
            let changes =
                seat.workspace.diff(&task.id).await.map_err(|refusal| refusal.to_string())?;
            return Ok(GateOutcome::ToReview(changes));
        }
        Gate::Landing => land(crew, &seat, task).await?,
        Gate::Output => save_output(crew, task).await?,
        Gate::Commit => commit(crew, task).await,
    }
    Ok(GateOutcome::Passed)
}

/// Runs a command that `author` wrote in `seat`'s workspace, with no more than `author` may do.
pub(crate) async fn run_for(
    crew: &Crew,
    seat: &Seat,
    author: &Actor,
    command: &str,
) -> Result<Ran, String> {
    let command = command_for(crew, seat, author, command).await?;
    seat.workspace.run(command).await.map_err(|refusal| refusal.to_string())
}

/// What [`run_for`] runs.
pub(crate) async fn command_for(
    crew: &Crew,
    seat: &Seat,
    author: &Actor,
    command: &str,
) -> Result<Command, String> {
    let (mut network, mut effects) = (true, seat.effects());
    if let Some(author) = author.member() {
        let author = crew.seat(author).await.map_err(|error| error.to_string())?;
        network = author.allows_unasked(command, Rules::default()).await == Ok(true);
        let escapes_limit = author.name != seat.name && author.authority.has_write_limit();
        if author.authority.is_read_only() || escapes_limit {
            effects = Effects::Discard;
        }
    }
    Ok(Command { script: seat.script(command), timeout: COMMAND_TIMEOUT, network, effects })
}

async fn verify(crew: &Crew, seat: &Seat, task: &Task) -> Result<(), String> {
    let Some(command) = &task.spec.verify else { return Ok(()) };
    let ran = run_for(crew, seat, &task.author, command).await?;
    if ran.exit == Exit::Code(0) {
        Ok(())
    } else {
        Err(format!("$ {command}\n{}", describe_run(&ran)))
    }
}

async fn ask_hooks(seat: &Seat, task: &Task) -> Result<(), String> {
    let (subject, description) = (task.spec.subject.clone(), task.spec.description.clone());
    let event =
        Event::TaskCompleted(kumi_hooks::Task { id: task.id.clone(), subject, description });
    seat.fire(event).await.block.map_or(Ok(()), Err)
}

/// Merges the user's tree into a worktree, and says whether anything came in.
pub(crate) async fn refresh(seat: &Seat) -> Result<bool, String> {
    let refreshed = seat.workspace.refresh().await.map_err(|refusal| refusal.to_string())?;
    let conflicts: Vec<_> =
        refreshed.conflicts.into_iter().map(|conflict| conflict.reason).collect();
    if conflicts.is_empty() { Ok(!refreshed.changed.is_empty()) } else { Err(conflicts.join("\n")) }
}

async fn land(crew: &Crew, seat: &Seat, task: &Task) -> Result<(), String> {
    let _turn = crew.landing.lock().await;
    let verified = crew.verified.lock().remove(&task.id);
    let moved = refresh(seat).await?;
    if moved || !verified {
        verify(crew, seat, task).await?;
    }
    if moved {
        ask_hooks(seat, task).await?;
    }
    seat.workspace.land().await.map(drop).map_err(|refusal| refusal.to_string())
}

async fn save_output(crew: &Crew, task: &Task) -> Result<(), String> {
    let Some(path) = &task.spec.output else { return Ok(()) };
    let _turn = crew.landing.lock().await;
    let text = crew.journal.read(|team| {
        let done = |copy: &&Task| {
            matches!(copy.stage, Stage::Completed | Stage::AtGate(Gate::Output | Gate::Commit))
        };
        let is_alone = team.round(task).count() == 1;
        let results = team.round(task).filter(done).map(|copy| {
            let result = copy.result.as_deref().unwrap_or_default().trim_end();
            match copy.owner().filter(|_| !is_alone) {
                Some(owner) => format!("## {owner}\n\n{result}\n"),
                None => format!("{result}\n"),
            }
        });
        results.collect::<Vec<_>>().join("\n")
    });
    let saved = crew
        .commons
        .site
        .save_output(path, &text, &task.id)
        .await
        .map_err(|error| error.to_string())?;
    if saved.file_name() != path.file_name() {
        crew.commons.warn(format!(
            "{} is a file of yours, so the result is in {}",
            path.display(),
            saved.display()
        ));
    }
    crew.journal.transact(|team| team.output_saved(&task.id, saved));
    Ok(())
}

/// The work is done whether or not git takes it, so a failure is only reported.
async fn commit(crew: &Crew, Task { id, spec, .. }: &Task) {
    let _turn = crew.landing.lock().await;
    if let Err(error) = crew.commons.site.commit(id, &spec.subject).await {
        crew.commons.warn(format!("task {id} was not committed: {error}"));
    }
}
