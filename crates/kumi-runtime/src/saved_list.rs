//! A task list that Claude Code saved: the team starts from it and writes its statuses back.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use kumi_agent::write_json;
use kumi_config::{SavedTask, read_task_list};
use kumi_core::{MemberName, Task, TaskId, TaskStatus, Team};
use serde_json::{Value, json};

use crate::Error;
use crate::setup::Setup;

/// The folder of the list that `CLAUDE_CODE_TASK_LIST_ID` names, with the tasks in it.
pub(crate) fn open(setup: &Setup) -> Result<Option<(PathBuf, Vec<SavedTask>)>, Error> {
    const VARIABLE: &str = "CLAUDE_CODE_TASK_LIST_ID";
    let Some(id) = setup.variable(VARIABLE) else { return Ok(None) };
    let id: MemberName =
        id.parse().map_err(|error| Error::Denied(format!("{VARIABLE}: {error}")))?;
    let folder = setup.places.claude_config.join("tasks").join(id.as_str());
    let tasks = if folder.exists() { read_task_list(&folder)? } else { Vec::new() };
    Ok(Some((folder, tasks)))
}

/// What is written back of each task.
pub(crate) type Statuses = HashMap<TaskId, Value>;

pub(crate) fn statuses(team: &Team) -> Statuses {
    let describe = |task: &Task| {
        // Claude Code has no failed tasks; this one is still to be done.
        let status = Some(task.status()).filter(|status| *status != TaskStatus::Failed);
        json!({
            "id": task.id, "subject": task.spec.subject, "description": task.spec.description,
            "status": status.unwrap_or(TaskStatus::Pending), "owner": task.owner(),
            "blocks": task.blocks, "blockedBy": task.spec.blocked_by,
        })
    };
    let written = team.tasks().filter(|task| task.reviews().is_none());
    written.map(|task| (task.id.clone(), describe(task))).collect()
}

/// Updates the files of the tasks that differ from `before`, keeping the fields that Kumi lacks.
pub(crate) fn write_back(folder: &Path, before: &Statuses, now: &Statuses) -> io::Result<()> {
    for (id, fields) in now.iter().filter(|(id, fields)| before.get(*id) != Some(fields)) {
        let path = folder.join(format!("{id}.json"));
        let mut file = if path.exists() {
            kumi_config::read_json(&path).map_err(io::Error::other)?
        } else {
            json!({})
        };
        if let (Some(file), Some(fields)) = (file.as_object_mut(), fields.as_object()) {
            file.extend(fields.clone().into_iter().filter(|(_, value)| !value.is_null()));
        }
        write_json(&path, &file)?;
    }
    Ok(())
}
