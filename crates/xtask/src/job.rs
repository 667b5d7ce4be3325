//! A team's work, described once for every product: who reads, edits, runs and reports what.

use std::time::Duration;

use anyhow::{Result, ensure};
use kumi_testkit::Request;

/// One call of a work tool, which takes one turn.
#[derive(Clone)]
pub(crate) enum Step {
    /// Reads a whole file, whose last line has the text `ending`.
    Read { path: String, ending: String },
    /// Replaces one whole line with several.
    Edit { path: String, old: String, new: String },
    /// Runs a command, whose output ends with `ending`.
    Run { command: String, ending: String },
}

impl Step {
    /// Fails unless the request that follows this step shows that the model got all of its output.
    pub(crate) fn check(&self, next: &Request) -> Result<()> {
        let (Self::Read { ending, .. } | Self::Run { ending, .. }) = self else { return Ok(()) };
        ensure!(next.news().contains(ending), "{} was not shown {ending:?}", next.who());
        Ok(())
    }
}

/// A task is known by its place in the job's list, and its blockers come before it.
#[derive(Clone, Default)]
pub(crate) struct Task {
    pub(crate) owner: usize,
    pub(crate) blockers: Vec<usize>,
    pub(crate) description: String,
    pub(crate) steps: Vec<Step>,
    pub(crate) result_bytes: usize,
    /// How long the model takes over the turn that gives the result.
    pub(crate) time: Duration,
}

/// The user asks a lead, which has teammates do the tasks and then answers.
///
/// A task's owner must have its blockers' whole results before it starts, and the lead those of the last tasks.
#[derive(Clone, Default)]
pub(crate) struct Job {
    /// What every teammate is told.
    pub(crate) brief: String,
    /// Some words of the project's instructions, which every teammate must have been given.
    pub(crate) rule: String,
    /// If every teammate must see the uncommitted changes, the text that they end with.
    pub(crate) diff_ending: Option<String>,
    pub(crate) tasks: Vec<Task>,
    /// Whether a runtime that has a scheduler is left to choose the owners.
    pub(crate) is_scheduled: bool,
    /// How long the model takes to begin any reply. A prompt reaches the provider's cache only then.
    pub(crate) first_token: Duration,
    /// How long it takes over a turn that gives no result.
    pub(crate) other_turns: Duration,
}

impl Job {
    pub(crate) fn members(&self) -> usize {
        self.tasks.iter().map(|task| task.owner + 1).max().unwrap_or(0)
    }

    pub(crate) fn tasks_of(&self, member: usize) -> impl Iterator<Item = usize> {
        (0..self.tasks.len()).filter(move |&id| self.tasks[id].owner == member)
    }

    pub(crate) fn dependants(&self, id: usize) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(move |task| task.blockers.contains(&id))
    }

    /// The tasks that block none.
    pub(crate) fn last_tasks(&self) -> impl Iterator<Item = usize> {
        (0..self.tasks.len()).filter(|&id| self.dependants(id).next().is_none())
    }

    pub(crate) fn result(&self, id: usize) -> String {
        prose(self.tasks[id].result_bytes) + &result_ending(id)
    }
}

/// By these words a script can tell that a result has arrived whole.
pub(crate) fn result_ending(id: usize) -> String {
    format!("So ends task {id}.")
}

pub(crate) fn name(member: usize) -> String {
    format!("m{member}")
}

/// Sentences of 50 bytes, about `bytes` in all.
pub(crate) fn prose(bytes: usize) -> String {
    "Each of these sentences is fifty bytes in length. ".repeat(bytes / 50)
}
