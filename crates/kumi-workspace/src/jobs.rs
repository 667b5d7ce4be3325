//! A member's background jobs.

use std::collections::BTreeMap;

use kumi_core::JobId;
use kumi_shell::Job;
use parking_lot::Mutex;

use crate::command::OUTPUT_BYTES;
use crate::error::Refusal;
use crate::member::Member;
use crate::{Effects, Exit, Ran};

/// The most jobs that one member runs at once, and the most whose output is kept.
const MAX_RUNNING: usize = 16;
const MAX_KEPT: usize = 64;

enum Entry {
    Started(Job),
    Stopped { output: String },
}

impl Entry {
    fn is_running(&self) -> bool {
        matches!(self, Self::Started(job) if job.exit().is_none())
    }

    fn output(&self) -> String {
        match self {
            Self::Started(job) => job.output().to_string(),
            Self::Stopped { output } => output.clone(),
        }
    }

    fn stop(&mut self) {
        if self.is_running() {
            *self = Self::Stopped { output: self.output() };
        }
    }
}

#[derive(Default)]
pub(crate) struct Jobs(Mutex<BTreeMap<JobId, Entry>>);

impl Member {
    pub(crate) async fn start(
        &self,
        id: JobId,
        script: &str,
        network: bool,
        effects: Effects,
    ) -> Result<(), Refusal> {
        if self.jobs.0.lock().values().filter(|entry| entry.is_running()).count() >= MAX_RUNNING {
            let problem =
                format!("You have {MAX_RUNNING} background jobs running. Stop one first.");
            return Err(Refusal::Invalid(problem));
        }
        let keep = self.access.may_write && effects == Effects::Keep;
        let confinement =
            self.confinement(kumi_shell::Access::ReadOnly, keep, script, network).await;
        let job = self.shell().await.start(script, &self.cwd, &confinement, OUTPUT_BYTES).await?;
        let mut jobs = self.jobs.0.lock();
        let oldest_ended = jobs.iter().find(|(_, entry)| !entry.is_running()).map(|(id, _)| *id);
        if let Some(oldest) = oldest_ended.filter(|_| jobs.len() >= MAX_KEPT) {
            jobs.remove(&oldest);
        }
        jobs.insert(id, Entry::Started(job));
        Ok(())
    }
}

impl Jobs {
    fn with<T>(&self, id: JobId, work: impl FnOnce(&mut Entry) -> T) -> Result<T, Refusal> {
        let unknown = || Refusal::Invalid(format!("You have no background job {id}."));
        self.0.lock().get_mut(&id).map(work).ok_or_else(unknown)
    }

    pub(crate) fn output(&self, id: JobId) -> Result<String, Refusal> {
        self.with(id, |entry| entry.output())
    }

    pub(crate) async fn wait(&self, id: JobId) -> Result<Ran, Refusal> {
        let end = self.with(id, |entry| match entry {
            Entry::Started(job) => Some(job.wait()),
            Entry::Stopped { .. } => None,
        })?;
        let finished = match end {
            Some(end) => Some(end.await),
            None => None,
        };
        self.with(id, |entry| {
            let exit = match (&entry, finished) {
                (Entry::Started(_), Some(finished)) => finished.exit.into(),
                _ => Exit::Stopped,
            };
            Ran { exit, output: entry.output(), changed: Vec::new(), refused: Vec::new() }
        })
    }

    pub(crate) fn stop(&self, id: JobId) -> Result<(), Refusal> {
        self.with(id, Entry::stop)
    }

    pub(crate) fn stop_all(&self) {
        self.0.lock().values_mut().for_each(Entry::stop);
    }
}
