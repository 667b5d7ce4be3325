//! Keeps the files that other programs read in step with the team: the mirror and a saved list.

use std::path::PathBuf;
use std::sync::Arc;

use kumi_core::Event;
use kumi_journal::{Commit, unblock};
use tokio::sync::{Mutex, Notify};

use crate::Error;
use crate::crew::Crew;
use crate::saved_list::{self, Statuses};

pub(crate) struct Scribe {
    crew: Arc<Crew>,
    /// The saved list's folder, and what was last written to it.
    saved: Option<(PathBuf, Arc<Mutex<Statuses>>)>,
    stale: Notify,
}

impl Scribe {
    pub(crate) fn new(crew: Arc<Crew>, saved_list: Option<PathBuf>) -> Self {
        Self {
            crew,
            saved: saved_list.map(|folder| (folder, Arc::default())),
            stale: Notify::new(),
        }
    }

    pub(crate) fn notice(&self, commit: &Commit) {
        let is_accounting = |event: &Event| {
            matches!(
                event,
                Event::RequestQueued { .. }
                    | Event::RequestGranted { .. }
                    | Event::RequestEnded { .. }
            )
        };
        if !commit.records.iter().all(|record| is_accounting(&record.event)) {
            self.stale.notify_one();
        }
    }

    fn mirrors(&self) -> bool {
        self.crew.setup.options.mirror || !self.crew.hooks.is_empty()
    }

    /// Rewrites the files whenever they are stale, however many commits have made them so.
    pub(crate) async fn keep_current(&self) {
        let commons = &self.crew.commons;
        while self.mirrors() || self.saved.is_some() {
            self.stale.notified().await;
            if self.mirrors() {
                commons.refresh_mirror().await;
            }
            if let Err(error) = self.write_back().await {
                commons.warn(error.to_string());
            }
        }
    }

    async fn write_back(&self) -> Result<(), Error> {
        let Some((folder, written)) = self.saved.clone() else { return Ok(()) };
        let mut written = written.lock_owned().await;
        let now = self.crew.journal.read(saved_list::statuses);
        unblock(move || {
            saved_list::write_back(&folder, &written, &now)
                .map_err(|cause| Error::Io { path: folder, cause })?;
            *written = now;
            Ok(())
        })
        .await
    }

    /// Writes the last statuses back, and takes the mirror away.
    pub(crate) async fn finish(&self) -> Result<(), Error> {
        // A mirror that is left behind is found by its mark, and reused, if the team is resumed.
        drop(self.crew.commons.mirror.remove().await);
        self.write_back().await
    }
}
