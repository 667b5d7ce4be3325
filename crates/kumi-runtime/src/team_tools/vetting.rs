//! Checks what a model asks Kumi to run or write later as if the model did it now, itself.

use std::sync::Arc;

use kumi_agent::{Call, Intent, ToolError};
use kumi_core::{Driver, MemberSpec, TaskSpec};
use kumi_hooks::{Event, HookEvent};
use kumi_workspace::real;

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
        vet_role(call, spec).await?;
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

/// Checks the agent type and the skills by their own names, which are what the rules know.
async fn vet_role(call: Call<'_>, spec: &MemberSpec) -> Result<(), ToolError> {
    let (seat, config, asked) = (call.seat, &call.seat.commons.config, agent_type(spec));
    let role = config.agent(&asked)?;
    if call.tool != "Agent" || role.name != asked {
        seat.authorize(call.id, "Agent", Intent::Agent(role.name.clone())).await?;
    }
    let is_users = config.agents().any(|loaded| Arc::ptr_eq(loaded, &role));
    if !is_users && !seat.authority.reads_unasked(&real(&role.origin.path)) {
        return Err(format!("You may not read {asked}.").into());
    }
    let chosen = spec.skills.iter().chain(role.skills.iter().filter(|_| !is_users));
    for skill in chosen.filter_map(|name| config.skill(name)) {
        let intent = Intent::Skill { name: skill.name.clone(), args: String::new() };
        seat.authorize(call.id, "Skill", intent).await?;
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
