//! Checks what a model asks Kumi to run or write later as if the model did it now, itself.

use kumi_agent::{Call, Intent, ToolError};
use kumi_core::{Driver, MemberSpec, TaskSpec};
use kumi_hooks::{Event, HookEvent};

pub(super) async fn vet_tasks(call: Call<'_>, specs: &[TaskSpec]) -> Result<(), ToolError> {
    let seat = call.seat;
    let tasks = seat.journal.read(|team| team.preview_tasks(specs.to_vec()))?;
    let commands: indexmap::IndexSet<_> =
        specs.iter().filter_map(|spec| spec.verify.as_deref()).collect();
    for command in commands {
        vet_command(call, "verify", command, false).await?;
    }
    for path in specs.iter().filter_map(|spec| spec.output.as_ref()) {
        let refused = |why| format!("`output: {}` is refused. {why}", path.display());
        seat.authorize_output(call.id, path).await.map_err(refused)?;
    }
    for (id, spec) in tasks.into_iter().filter(|_| seat.has_hooks(HookEvent::TaskCreated)) {
        let task =
            kumi_hooks::Task { id, subject: spec.subject.clone(), description: spec.description };
        if let Some(reason) = seat.fire(Event::TaskCreated(task)).await.block {
            return Err(format!(
                "Nothing was created. A hook refused \"{}\": {reason}",
                spec.subject
            )
            .into());
        }
    }
    Ok(())
}

pub(super) async fn vet_members(call: Call<'_>, specs: &[MemberSpec]) -> Result<(), ToolError> {
    for spec in specs {
        if call.tool != "Agent" {
            call.seat.authorize(call.id, "Agent", Intent::Agent(agent_type(spec))).await?;
        }
        if let Some(command) = &spec.setup {
            vet_command(call, "setup", command, false).await?;
        }
        // An outside agent has to reach its provider, so no sandbox can vouch for it.
        if let Some(Driver::Acp(command)) = &spec.driver {
            vet_command(call, "driver", command, true).await?;
        }
    }
    Ok(())
}

pub(super) fn agent_type(spec: &MemberSpec) -> String {
    spec.agent.clone().unwrap_or_else(|| "general-purpose".to_owned())
}

async fn vet_command(
    call: Call<'_>,
    field: &str,
    command: &str,
    network: bool,
) -> Result<(), ToolError> {
    let intent = Intent::Run { command: command.to_owned(), network };
    let permit = call.seat.authorize(call.id, "Bash", intent).await;
    permit.map(drop).map_err(|why| format!("`{field}: {command}` is refused. {why}").into())
}
