//! The tools by which models work on the team. Each is a thin wrapper around a command of the core.

mod mail;
mod members;
mod skill;
mod tasks;
mod vetting;

use std::sync::Arc;

use kumi_agent::{Toolbox, Typed, definition};
use kumi_model::ToolDef;
pub(crate) use members::team_listing;
pub(crate) use skill::{Forked, fork};

use crate::crew::Crew;

pub(crate) struct TeamTools {
    /// Those that a member's `tools` can take away, like any work tool.
    pub(crate) work: Toolbox,
    /// Those that always stay.
    pub(crate) team: Toolbox,
}

impl TeamTools {
    pub(crate) fn new(crew: &Arc<Crew>) -> Self {
        let work =
            Toolbox::default().with(skill::Skill(crew.clone())).with(members::Agent(crew.clone()));
        let team = Toolbox::default()
            .with(tasks::TaskUpdate)
            .with(tasks::TaskCreate)
            .with(tasks::TaskGet)
            .with(tasks::TaskList)
            .with(members::TaskStop)
            .with(mail::SendMessage)
            .with(mail::Note)
            .with(mail::ExitPlanMode)
            .with(mail::AskUserQuestion)
            .with(members::TeamCreate(crew.clone()))
            .with(members::TeamDelete);
        Self { work, team }
    }
}

/// The tools that Kumi serves another vendor's agent, which has its own for work and for the user.
///
/// They can be listed before there is a team.
pub(crate) fn for_outsiders(leads: bool) -> Vec<ToolDef> {
    fn of<T: Typed>() -> ToolDef {
        definition::<T::Input>(T::NAME)
    }
    let mut tools = vec![
        of::<tasks::TaskUpdate>(),
        of::<tasks::TaskCreate>(),
        of::<tasks::TaskGet>(),
        of::<tasks::TaskList>(),
        of::<mail::SendMessage>(),
        of::<mail::Note>(),
    ];
    if leads {
        tools.extend([
            of::<members::TeamCreate>(),
            of::<members::Agent>(),
            of::<members::TaskStop>(),
            of::<members::TeamDelete>(),
        ]);
    }
    tools
}

/// Reads `fields` as a `T`, less those that are `ignored` or null.
fn parse_fields<T: serde::de::DeserializeOwned>(
    mut fields: serde_json::Map<String, serde_json::Value>,
    ignored: &[&str],
) -> Result<T, serde_path_to_error::Error<serde_json::Error>> {
    fields.retain(|name, value| !ignored.contains(&name.as_str()) && !value.is_null());
    serde_path_to_error::deserialize(serde_json::Value::Object(fields))
}

/// The member that a model means, also by `@name` or by Claude Code's `name@team`.
fn member_name(written: &str) -> &str {
    written.trim().trim_start_matches('@').split('@').next().unwrap_or_default()
}
