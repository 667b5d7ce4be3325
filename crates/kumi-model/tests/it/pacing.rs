//! Back-off and cache fan-out, in simulated time.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use kumi_core::Usage;
use kumi_model::{Endpoint, ErrorKind, ModelInfo, Provider, Stop, ToolCall};
use tokio::time::{Instant, sleep, timeout};

use super::*;

/// A provider that starts or fails after a while, as its script says for the nth attempt.
struct Simulated {
    script: Box<dyn Fn(usize) -> (u64, Option<Error>) + Send + Sync>,
    epoch: Instant,
    /// The second in which each attempt began.
    attempts: Mutex<Vec<u64>>,
}

#[async_trait::async_trait]
impl Provider for Simulated {
    async fn send(
        &self,
        _: &ModelInfo,
        _: &Request<'_>,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Reply, Error> {
        let (latency, error) = (self.script)(self.attempts.lock().len());
        self.attempts.lock().push(self.epoch.elapsed().as_secs());
        sleep(seconds(latency)).await;
        error.map_or(Ok(()), Err)?;
        progress(Progress::Started);
        sleep(seconds(60)).await;
        let call = ToolCall { id: "same".into(), name: "Read".into(), input: Ok(json!({})) };
        Ok(Reply::new("", vec![call], Stop::ToolUse, Usage::default()))
    }
}

fn simulate(
    script: impl Fn(usize) -> (u64, Option<Error>) + Send + Sync + 'static,
) -> (Model, Arc<Simulated>) {
    let provider = Arc::new(Simulated {
        script: Box::new(script),
        epoch: Instant::now(),
        attempts: Mutex::default(),
    });
    let info = ModelInfo { min_cacheable: 512, ..ModelInfo::new("simulated", "model") };
    (Model::new(info, Endpoint::new(provider.clone())), provider)
}

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn failure(kind: ErrorKind) -> Error {
    Error::new(kind, "simulated")
}

/// Asks with a prefix that is long enough to cache.
async fn ask_cacheable(model: &Model) -> Result<Reply, Error> {
    let shared = ["shared ".repeat(1000).into()];
    watch(model, &Request { shared: &shared, ..request(&[user("Hello")]) }).await.0
}

#[tokio::test(start_paused = true)]
async fn overload_gets_ten_minutes_of_patience() {
    let (model, provider) =
        simulate(|_| (0, Some(failure(ErrorKind::Overloaded).with_retry_after(seconds(0)))));
    assert_eq!(greet(&model).await.0.unwrap_err().kind(), ErrorKind::Overloaded);
    let attempts = provider.attempts.lock();
    assert!((570..=600).contains(attempts.last().unwrap()) && attempts.len() < 35, "{attempts:?}");
}

#[tokio::test(start_paused = true)]
async fn faults_without_hope_get_few_attempts() {
    for (kind, attempts) in
        [(ErrorKind::Server, 5), (ErrorKind::Unreachable, 2), (ErrorKind::Interrupted, 5)]
    {
        let (model, provider) = simulate(move |_| (0, Some(failure(kind))));
        assert_eq!(greet(&model).await.0.unwrap_err().kind(), kind);
        assert_eq!(provider.attempts.lock().len(), attempts);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_answered_before_may_restart() {
    let (model, _) =
        simulate(|n| (0, (1..12).contains(&n).then(|| failure(ErrorKind::Unreachable))));
    greet(&model).await.0.unwrap();
    greet(&model).await.0.unwrap();
}

#[tokio::test(start_paused = true)]
async fn one_members_rate_limit_holds_back_the_others() {
    let (model, provider) = simulate(|n| {
        (0, (n == 0).then(|| failure(ErrorKind::RateLimited).with_retry_after(seconds(40))))
    });
    let latecomer = async {
        sleep(seconds(10)).await;
        greet(&model).await.1
    };
    let (_, seen) = tokio::join!(greet(&model), latecomer);
    assert!(
        matches!(seen[0], Progress::BackingOff { delay, attempt: 1, .. } if delay == seconds(30))
    );
    assert_eq!(*provider.attempts.lock(), [0, 40, 40]);
}

#[tokio::test(start_paused = true)]
async fn failures_at_one_moment_lengthen_the_pause_once() {
    let (model, provider) = simulate(|n| (1, (n < 10).then(|| failure(ErrorKind::Overloaded))));
    join_all((0..10).map(|_| greet(&model))).await;
    assert_eq!(provider.attempts.lock()[10..], [1; 10]);
}

#[tokio::test(start_paused = true)]
async fn followers_start_at_the_first_event_until_the_cache_expires() {
    let (model, provider) = simulate(|_| (2, None));
    let pair = || join_all([ask_cacheable(&model), ask_cacheable(&model)]);
    pair().await;
    pair().await;
    sleep(seconds(874)).await;
    pair().await;
    assert_eq!(*provider.attempts.lock(), [0, 2, 64, 64, 1000, 1002]);
}

#[tokio::test(start_paused = true)]
async fn a_short_prefix_makes_nobody_wait() {
    let (model, provider) = simulate(|_| (2, None));
    join_all([greet(&model), greet(&model)]).await;
    assert_eq!(*provider.attempts.lock(), [0, 0]);
}

#[tokio::test(start_paused = true)]
async fn followers_outlive_a_first_request_that_is_slow_cancelled_or_failed() {
    for (error, cancelled_after, released) in
        [(None, 1000, 10), (None, 3, 3), (Some(ErrorKind::Rejected), 1000, 5)]
    {
        let first = error.map_or((500, None), |kind| (5, Some(failure(kind))));
        let (model, provider) = simulate(move |n| if n == 0 { first.clone() } else { (0, None) });
        let leader = timeout(seconds(cancelled_after), ask_cacheable(&model));
        let (_, follower) = tokio::join!(leader, ask_cacheable(&model));
        follower.unwrap();
        assert_eq!(*provider.attempts.lock(), [0, released]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeated_call_id_is_replaced() {
    let (model, _) = simulate(|_| (0, None));
    let (mut history, mut ids) = (vec![user("Hello")], std::collections::BTreeSet::new());
    for _ in 0..3 {
        let reply = watch(&model, &request(&history)).await.0.unwrap();
        assert!(ids.insert(reply.calls().remove(0).id));
        history.push(Message::Assistant(reply));
    }
}
