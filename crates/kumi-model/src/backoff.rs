//! When to try again: one pause that all of a provider's requests obey, and each request's patience.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::{Error, ErrorKind, Progress};

/// How long a request outlasts a provider's trouble. Overloads commonly pass within minutes.
const PATIENCE: Duration = Duration::from_secs(600);
/// A fault that one request keeps meeting probably lies in that request.
const SERVER_FAULT_ATTEMPTS: u32 = 5;
/// A server that never answered is most likely a wrong address, which the user should hear at once.
const FIRST_CONTACT_ATTEMPTS: u32 = 2;
const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// After this many failures in a row, a short `retry-after` is no longer believed.
const TRUSTED_FAILURES: u32 = 3;

/// What all requests to one provider know of its health.
pub(crate) struct Backoff(Mutex<Health>);

struct Health {
    pause: Option<Pause>,
    /// Pauses since the last success.
    streak: u32,
    /// Counts pauses, so that attempts that were under way together lengthen the delay only once.
    round: u64,
    answered: bool,
    jitter: fastrand::Rng,
}

#[derive(Clone)]
struct Pause {
    until: Instant,
    cause: Error,
}

impl Backoff {
    pub(crate) fn new(seed: u64) -> Self {
        let jitter = fastrand::Rng::with_seed(seed);
        Self(Mutex::new(Health { pause: None, streak: 0, round: 0, answered: false, jitter }))
    }

    /// Records that there is a server at the address.
    pub(crate) fn answered(&self) {
        self.0.lock().answered = true;
    }

    pub(crate) fn succeeded(&self) {
        let mut health = self.0.lock();
        health.answered = true;
        health.streak = 0;
    }
}

impl Health {
    /// The wait after the `failures`th failure in a row.
    fn delay(&mut self, failures: u32, error: &Error) -> Duration {
        let doubled = FIRST_DELAY.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
        let scheduled = doubled.min(LONGEST_DELAY).mul_f64(1.0 - self.jitter.f64() / 4.0);
        match error.retry_after {
            Some(asked) if failures <= TRUSTED_FAILURES => asked,
            asked => scheduled.max(asked.unwrap_or_default()),
        }
    }

    /// Holds every request back, after an attempt that began in `round` failed.
    fn pause(&mut self, round: u64, error: &Error) {
        let delay = if round == self.round {
            self.round += 1;
            self.streak = self.streak.saturating_add(1);
            self.delay(self.streak, error)
        } else {
            error.retry_after.unwrap_or_default()
        };
        let until = Instant::now() + delay;
        if self.pause.as_ref().is_none_or(|pause| pause.until < until) {
            self.pause = Some(Pause { until, cause: error.clone() });
        }
    }
}

/// One request's course through its attempts.
pub(crate) struct Retries<'a> {
    backoff: &'a Backoff,
    failures: u32,
    /// The failures that do not deserve patience.
    faults: u32,
    /// The round in which the current attempt began.
    round: u64,
    own_pause: Option<Pause>,
    /// When patience ends; set by the first wait.
    deadline: Option<Instant>,
}

impl<'a> Retries<'a> {
    pub(crate) fn new(backoff: &'a Backoff) -> Self {
        Self { backoff, failures: 0, faults: 0, round: 0, own_pause: None, deadline: None }
    }

    /// Waits until an attempt may start, or fails if that would outlast the request's patience.
    pub(crate) async fn wait(&mut self, progress: &(dyn Fn(Progress) + Sync)) -> Result<(), Error> {
        while let Some(Pause { until, cause }) = self.next_pause() {
            let now = Instant::now();
            if until > *self.deadline.get_or_insert(now + PATIENCE) {
                return Err(cause.noting("gave up after waiting for ten minutes"));
            }
            progress(Progress::BackingOff {
                delay: until - now,
                attempt: self.failures + 1,
                cause,
            });
            sleep_until(until).await;
        }
        Ok(())
    }

    /// The later of the request's own pause and the shared one, unless both are over.
    fn next_pause(&mut self) -> Option<Pause> {
        let health = self.backoff.0.lock();
        self.round = health.round;
        let shared = health.pause.as_ref().filter(|pause| pause.until > Instant::now()).cloned();
        self.own_pause.take().into_iter().chain(shared).max_by_key(|pause| pause.until)
    }

    /// Records a failed attempt, and gives the error back if no other should follow.
    pub(crate) fn failed(&mut self, error: Error) -> Result<(), Error> {
        use ErrorKind::{Interrupted, NoCredit, Overloaded, RateLimited, Server, Unreachable};

        let mut health = self.backoff.0.lock();
        health.answered |= !matches!(error.kind(), Unreachable | Interrupted);
        self.failures += 1;
        let most_faults = match (error.kind(), error.should_retry) {
            (NoCredit, _) | (_, Some(false)) => return Err(error),
            (Unreachable, _) if !health.answered => Some(FIRST_CONTACT_ATTEMPTS),
            (Interrupted, _) if !health.answered => Some(SERVER_FAULT_ATTEMPTS),
            (Unreachable | Interrupted | Overloaded | RateLimited, _) => None,
            (Server, _) | (_, Some(true)) => Some(SERVER_FAULT_ATTEMPTS),
            _ => return Err(error),
        };
        if let Some(asked) = error.retry_after.filter(|asked| *asked > PATIENCE) {
            return Err(
                error.noting(format_args!("asked to wait {} minutes", asked.as_secs() / 60))
            );
        }
        match most_faults {
            None => health.pause(self.round, &error),
            Some(most) => {
                self.faults += 1;
                if self.faults >= most {
                    return Err(error);
                }
            }
        }
        let until = Instant::now() + health.delay(self.failures, &error);
        self.own_pause = Some(Pause { until, cause: error });
        Ok(())
    }
}
