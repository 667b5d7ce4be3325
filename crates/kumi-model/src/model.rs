//! A model as a member uses it: attempts, made in step with the provider's other requests.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use crate::backoff::{Backoff, Retries};
use crate::fanout::{Pass, Prefixes};
use crate::{Error, ErrorKind, ModelInfo, Progress, Provider, Reply, Request};

/// How long a request waits for others to warm the cache. Past this, time is worth more than the saving.
const FAN_OUT_WAIT: Duration = Duration::from_secs(10);
/// The context window of a model of which nothing can be learnt.
const DEFAULT_CONTEXT_WINDOW: u64 = 32_768;

/// A provider, with the state that all requests to it share. Cheap to clone.
#[derive(Clone)]
pub struct Endpoint(Arc<Shared>);

struct Shared {
    provider: Arc<dyn Provider>,
    backoff: Backoff,
    prefixes: Prefixes,
    /// Context windows that overflow errors have told, by model id.
    told_windows: Mutex<HashMap<String, u64>>,
}

impl Endpoint {
    /// An endpoint whose jitter is the same in every run.
    pub fn new(provider: Arc<dyn Provider>) -> Self {
        Self::seeded(provider, 0)
    }

    /// An endpoint whose jitter follows from `seed`.
    pub fn seeded(provider: Arc<dyn Provider>, seed: u64) -> Self {
        Self(Arc::new(Shared {
            provider,
            backoff: Backoff::new(seed),
            prefixes: Prefixes::default(),
            told_windows: Mutex::default(),
        }))
    }
}

/// A model that can be asked. Cheap to clone.
#[derive(Clone)]
pub struct Model {
    info: Arc<ModelInfo>,
    shared: Arc<Shared>,
}

impl Model {
    /// The model `info`, reached through `endpoint`.
    pub fn new(info: ModelInfo, endpoint: Endpoint) -> Self {
        Self { info: Arc::new(info), shared: endpoint.0 }
    }

    /// Its name, limits and prices.
    pub fn info(&self) -> &ModelInfo {
        &self.info
    }

    /// The largest prompt, in tokens: what an overflow error told, else what settings say, else what
    /// the server says when it is first asked, else a modest default.
    pub async fn context_window(&self) -> u64 {
        let told = self.shared.told_windows.lock().get(&self.info.id).copied();
        match told.or(self.info.context_window) {
            Some(window) => window,
            None => self
                .shared
                .provider
                .context_window(&self.info)
                .await
                .unwrap_or(DEFAULT_CONTEXT_WINDOW),
        }
    }

    /// Gets a reply, trying again for as long as the failure may heal. Drop the future to stop.
    pub async fn complete(
        &self,
        request: &Request<'_>,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Reply, Error> {
        let request = Request {
            max_tokens: request.max_tokens.min(self.info.max_output),
            effort: request.effort.and_then(|wanted| self.info.nearest_effort(wanted)),
            ..*request
        };
        let cacheable = request.estimate_prefix().typical >= self.info.min_cacheable;
        let prefix = cacheable.then(|| request.prefix_key(&self.info));
        let mut retries = Retries::new(&self.shared.backoff);
        loop {
            // The pass outlives the recording of a failure, so those whom it frees see the pause.
            let pass = Mutex::new(self.admit(prefix, &mut retries, progress).await?);
            match self.attempt(&request, &pass, progress).await {
                Ok(mut reply) => {
                    self.shared.backoff.succeeded();
                    reply.make_ids_unique(request.messages);
                    return Ok(reply);
                }
                Err(error) => {
                    if let ErrorKind::ContextOverflow { limit: Some(limit) } = error.kind() {
                        self.shared.told_windows.lock().insert(self.info.id.clone(), limit);
                    }
                    retries.failed(error)?;
                }
            }
        }
    }

    /// Waits out any back-off, and any other request that is writing `prefix` to the cache.
    async fn admit(
        &self,
        prefix: Option<blake3::Hash>,
        retries: &mut Retries<'_>,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Option<Pass<'_>>, Error> {
        let mut wait_left = FAN_OUT_WAIT;
        loop {
            retries.wait(progress).await?;
            match prefix.map(|key| self.shared.prefixes.enter(key)) {
                Some(Ok(pass)) => return Ok(Some(pass)),
                Some(Err(mut opened)) if !wait_left.is_zero() => {
                    let deadline = Instant::now() + wait_left;
                    // However the wait ends, the next turn of the loop finds out where things stand.
                    let _ = timeout_at(deadline, opened.changed()).await;
                    wait_left = deadline.saturating_duration_since(Instant::now());
                }
                _ => return Ok(None),
            }
        }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        pass: &Mutex<Option<Pass<'_>>>,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Reply, Error> {
        let begun = || {
            self.shared.backoff.answered();
            if let Some(pass) = pass.lock().take() {
                pass.warmed();
            }
        };
        let shown = AtomicBool::new(false);
        let observe = |event: Progress| {
            match event {
                Progress::Started => begun(),
                Progress::Text(_) | Progress::Thinking(_) if !shown.swap(true, Relaxed) => begun(),
                _ => {}
            }
            progress(event);
        };
        let outcome = self.shared.provider.send(&self.info, request, &observe).await;
        match outcome {
            Ok(_) => begun(),
            Err(_) if shown.load(Relaxed) => progress(Progress::Discarded),
            Err(_) => {}
        }
        outcome
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Model").field(&self.info.spec()).finish()
    }
}
