//! `async` hooks, which nothing waits for and which decide nothing.

use std::mem;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::JoinSet;

use crate::run::Run;

/// The most that run at once, and the most warnings that are kept until they can be passed on.
const MAX_RUNNING: usize = 64;

/// The running `async` hooks of a team. Dropping this ends them.
#[derive(Default)]
pub(crate) struct Background(Mutex<State>);

#[derive(Default)]
struct State {
    running: JoinSet<Vec<String>>,
    warnings: Vec<String>,
}

impl State {
    fn reap(&mut self) {
        while let Some(warnings) = self.running.try_join_next() {
            self.warnings.extend(warnings.into_iter().flatten());
        }
        self.warnings.truncate(MAX_RUNNING);
    }
}

impl Background {
    pub(crate) fn start(&self, run: Run) {
        let mut state = self.0.lock();
        state.reap();
        if state.running.len() < MAX_RUNNING {
            state.running.spawn(async { run.finish().await.warnings });
        } else {
            state.warnings.push(
                run.report(&format!("was skipped: {MAX_RUNNING} async hooks are still running")),
            );
        }
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        let mut state = self.0.lock();
        state.reap();
        mem::take(&mut state.warnings)
    }

    pub(crate) async fn settle(&self, grace: Duration) {
        let mut running = mem::take(&mut self.0.lock().running);
        let drain = async {
            while let Some(warnings) = running.join_next().await {
                self.0.lock().warnings.extend(warnings.into_iter().flatten());
            }
        };
        if tokio::time::timeout(grace, drain).await.is_err() {
            running.shutdown().await;
        }
    }
}
