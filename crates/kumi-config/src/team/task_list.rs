//! Reads a task list that Claude Code saved: a folder with one JSON file for each task.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use kumi_core::{TaskId, TaskSpec, TaskStatus};
use serde::Deserialize;

use crate::FileError;
use crate::loader::file_name;
use crate::syntax::json;

/// A task from a saved list.
#[derive(Debug, Clone, PartialEq)]
pub struct SavedTask {
    /// The task. Its `owner` is left out, being a member of a team that is gone.
    pub spec: TaskSpec,
    /// How far it had got.
    pub status: TaskStatus,
    /// Who had it.
    pub owner: Option<String>,
    /// Its file.
    pub path: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    id: TaskId,
    subject: String,
    description: Option<String>,
    status: Option<TaskStatus>,
    owner: Option<String>,
    blocks: Option<Vec<TaskId>>,
    blocked_by: Option<Vec<TaskId>>,
}

/// Reads the tasks in `folder`, in order of number. Deleted ones are left out, also as blockers.
pub fn read_task_list(folder: &Path) -> Result<Vec<SavedTask>, FileError> {
    let unreadable =
        |error| FileError::new(folder, format!("the task list cannot be read: {error}"));
    let entries =
        folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(unreadable)?;
    let mut paths: Vec<_> = entries.iter().map(|entry| entry.path()).collect();
    paths.retain(|path| {
        path.extension().is_some_and(|kind| kind == "json") && !file_name(path).starts_with('.')
    });
    paths.sort_by_cached_key(|path| (path.as_os_str().len(), path.clone()));

    let mut stored = IndexMap::new();
    for path in paths {
        let task = json::read::<Option<Stored>>(&path)?
            .ok_or_else(|| FileError::new(&path, "it is empty"))?;
        if task.status != Some(TaskStatus::Deleted)
            && let Some((task, first)) = stored.insert(task.id.clone(), (task, path))
        {
            return Err(FileError::new(
                &first,
                format!("another file also has the id `{}`", task.id),
            ));
        }
    }

    // Either end of a dependency may be the only one that records it.
    let mut blockers: IndexMap<_, IndexSet<_>> =
        stored.keys().map(|id| (id.clone(), IndexSet::new())).collect();
    for (id, (task, _)) in &stored {
        let waits = task.blocked_by.iter().flatten().map(|blocker| (id, blocker));
        let holds_up = task.blocks.iter().flatten().map(|blocked| (blocked, id));
        for (blocked, blocker) in
            waits.chain(holds_up).filter(|(_, blocker)| stored.contains_key(*blocker))
        {
            blockers.entry(blocked.clone()).and_modify(|set| _ = set.insert(blocker.clone()));
        }
    }
    let saved = |((task, path), blockers): ((Stored, PathBuf), IndexSet<TaskId>)| SavedTask {
        spec: TaskSpec {
            id: Some(task.id),
            subject: task.subject,
            description: task.description.unwrap_or_default(),
            blocked_by: blockers.into_iter().collect(),
            ..TaskSpec::default()
        },
        status: task.status.unwrap_or(TaskStatus::Pending),
        owner: task.owner.filter(|owner| !owner.is_empty()),
        path,
    };
    Ok(stored.into_values().zip(blockers.into_values()).map(saved).collect())
}
