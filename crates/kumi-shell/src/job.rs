//! A command that runs in the background.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use crate::output::Output;
use crate::process::Exit;
use crate::running::{Finished, Running};

/// A background job. Dropping it ends it.
#[derive(Debug)]
pub struct Job {
    output: Arc<Mutex<Output>>,
    finished: watch::Receiver<Option<Finished>>,
    _alive: oneshot::Sender<()>,
}

impl Job {
    /// Follows `running` in a task of its own, which holds `resources` until the command has ended.
    pub(crate) fn follow(running: Running, resources: impl Send + 'static) -> Self {
        let output = running.output();
        let (publish, finished) = watch::channel(None);
        let (alive, dropped) = oneshot::channel();
        tokio::spawn(async move {
            let stop = async {
                let _ = dropped.await;
                Exit::KILLED
            };
            let finished = running.finish(&[], stop).await;
            drop(resources);
            publish.send_replace(Some(finished));
        });
        Self { output, finished, _alive: alive }
    }

    /// Its stdout and stderr so far.
    pub fn output(&self) -> Output {
        self.output.lock().clone()
    }

    /// How it ended, if it has.
    pub fn exit(&self) -> Option<Exit> {
        self.finished.borrow().as_ref().map(|finished| finished.exit)
    }

    /// Waits for its end. The future does not borrow the job, and also resolves when the job is dropped.
    pub fn wait(&self) -> impl Future<Output = Finished> + Send + use<> {
        let (mut finished, output) = (self.finished.clone(), Arc::clone(&self.output));
        async move {
            let published =
                finished.wait_for(Option::is_some).await.ok().and_then(|finished| finished.clone());
            // Nothing is published if the job's runtime shuts down, which kills it.
            published.unwrap_or_else(|| Finished {
                exit: Exit::KILLED,
                stdout: output.lock().clone(),
                stderr: Output::default(),
                ended_children: false,
            })
        }
    }
}
