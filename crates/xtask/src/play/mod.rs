//! Plays the model's part in a job, and checks that all of its work was really done.

mod relay;
mod scheduled;

use std::fs;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use kumi_testkit::{Block, Request, Response, text};
use parking_lot::Mutex;

pub(crate) use self::relay::Relay;
pub(crate) use self::scheduled::Scheduled;
use crate::job::{Job, Step, result_ending};
use crate::products::{Adapter, PROMPT, Session};
use crate::rig::{LEAD, Rig};

/// How long a team may go without a request before it counts as stalled.
const PATIENCE: Duration = Duration::from_secs(45);

/// A way to get a job done with some product's tools.
pub(crate) trait Script: Send + Sync {
    /// The lead's reply to the user.
    fn plan(&self) -> Vec<Block>;

    /// The lead's reply while results are missing.
    fn wait(&self) -> Vec<Block>;

    /// A teammate's reply.
    fn work(&self, request: &Request) -> Result<Turn>;
}

pub(crate) struct Turn {
    blocks: Vec<Block>,
    /// The task whose result it gives.
    finishes: Option<usize>,
}

impl From<Block> for Turn {
    fn from(block: Block) -> Self {
        Self { blocks: vec![block], finishes: None }
    }
}

/// A job that was done, by a product that is still running unless it exits by itself.
pub(crate) struct Played {
    /// The members' requests, up to the one that the lead answered the user in.
    pub(crate) requests: Vec<Request>,
    /// When the turn that gave each result was asked for, and when it ended.
    pub(crate) results: Vec<(Instant, Instant)>,
    /// Keeps the product running until this is dropped.
    _session: Session,
}

enum Progress {
    Asked,
    Answered { last: usize },
}

struct Model {
    job: Arc<Job>,
    script: Box<dyn Script>,
    product: Arc<dyn Adapter>,
    awaited: Vec<String>,
    results: Mutex<Vec<(Instant, Instant)>>,
}

impl Model {
    fn reply(&self, request: &Request) -> Result<(Response, Progress)> {
        let (mut progress, mut time) = (Progress::Asked, self.job.other_turns);
        if let Some(failed) = request.results().iter().find(|it| it.is_error) {
            bail!("a call of {}'s failed: {}", request.who(), failed.text);
        }
        self.product.hear(request);
        let blocks = match (request.who(), request.turns()) {
            _ if !is_of_a_member(request) => vec![text("OK")],
            (LEAD, 0) => self.script.plan(),
            (LEAD, _) if !has_all(request, &self.awaited) => self.script.wait(),
            (LEAD, _) => {
                progress = Progress::Answered { last: request.number() };
                [text("It is done.")].into_iter().chain(self.product.wait()).collect()
            }
            (who, turns) => {
                let is_told = turns > 0 || has_all(request, [&self.job.rule]);
                ensure!(is_told, "{who} was not given the project's instructions");
                let Turn { blocks, finishes } = self.script.work(request)?;
                if let Some(id) = finishes {
                    time = self.job.tasks[id].time;
                    self.results.lock().push((request.arrived(), Instant::now() + time));
                }
                blocks
            }
        };
        std::thread::sleep(self.job.first_token);
        Ok((Response::new(blocks).without_thinking().taking(time), progress))
    }
}

/// Products also ask for titles and test their keys. Such requests are left out of every figure.
pub(crate) fn is_of_a_member(request: &Request) -> bool {
    !request.who().is_empty() && !request.tools().is_empty()
}

fn has_all(request: &Request, texts: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    let known = request.text();
    texts.into_iter().all(|it| known.contains(it.as_ref()))
}

pub(crate) fn play(rig: &Rig, product: &Arc<dyn Adapter>, job: Job) -> Result<Played> {
    let job = Arc::new(job);
    let model = Arc::new(Model {
        script: product.clone().script(job.clone()),
        product: product.clone(),
        awaited: job.last_tasks().map(result_ending).collect(),
        results: Mutex::default(),
        job: job.clone(),
    });
    let (tell, progress) = mpsc::channel();
    let responder = model.clone();
    rig.server.respond(move |request| {
        let (response, step) = match responder.reply(request) {
            Ok((response, step)) => (response, Ok(step)),
            Err(error) => (Response::error(400, "the script has failed"), Err(error)),
        };
        _ = tell.send(step);
        response
    });

    let session = product.start_team(rig, PROMPT)?;
    let last = loop {
        let stalled = |_| anyhow!("the team stalled: {}", session.last_words());
        let step = progress.recv_timeout(PATIENCE).map_err(stalled).flatten();
        if let Progress::Answered { last } = step.with_context(|| rig.server.transcript())? {
            break last;
        }
    };
    // The last replies are billed as they begin.
    std::thread::sleep(job.first_token + Duration::from_millis(200));

    for step in job.tasks.iter().flat_map(|task| &task.steps) {
        let Step::Edit { path, new, .. } = step else { continue };
        // Claude Code trims the ends of the lines that it writes.
        let text = fs::read_to_string(path)?;
        let is_made = new.lines().all(|line| text.contains(line.trim_end()));
        ensure!(is_made, "an edit of {path} was not made");
    }
    let results = model.results.lock().clone();
    ensure!(results.len() == job.tasks.len(), "{} tasks were finished", results.len());
    let mut requests = rig.server.requests();
    requests.retain(|request| request.number() <= last && is_of_a_member(request));
    Ok(Played { requests, results, _session: session })
}
