//! The peers' script. The lead gives each teammate all its tasks as it spawns it, and teammates send their results
//! straight to whoever needs them. Nobody keeps a task list, polls or shuts down, since each of those costs requests.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use kumi_testkit::{Block, Request, text};
use parking_lot::Mutex;

use super::{Script, Turn};
use crate::job::{Job, Step, name, result_ending};
use crate::products::Adapter;

pub(crate) struct Relay {
    job: Arc<Job>,
    product: Arc<dyn Adapter>,
    members: Vec<Mutex<Member>>,
    /// Set at each member's first request. Until then a message to it might find nobody.
    is_up: Vec<OnceLock<()>>,
}

#[derive(Default)]
struct Member {
    not_begun: Vec<usize>,
    current: Option<usize>,
    steps: VecDeque<Step>,
    last_step: Option<Step>,
    done: Vec<usize>,
}

impl Member {
    /// Begins its first task whose blockers' results it has, unless it is in the middle of one.
    fn pick(&mut self, job: &Job, known: &str) {
        let has = |id: &usize| self.done.contains(id) || known.contains(&result_ending(*id));
        let ready = self.not_begun.iter().position(|&id| job.tasks[id].blockers.iter().all(has));
        if let Some(place) = ready.filter(|_| self.current.is_none()) {
            let id = self.not_begun.remove(place);
            self.current = Some(id);
            self.steps.extend(job.tasks[id].steps.clone());
        }
    }

    fn next_step(&mut self) -> Option<&Step> {
        self.last_step = self.steps.pop_front();
        self.last_step.as_ref()
    }
}

impl Relay {
    pub(crate) fn new(product: Arc<dyn Adapter>, job: Arc<Job>) -> Self {
        let diff = job.diff_ending.clone();
        let diff = diff.map_or(Vec::new(), |ending| product.see_diff(ending));
        let member = |n| Member {
            not_begun: job.tasks_of(n).collect(),
            steps: diff.clone().into(),
            ..Member::default()
        };
        let members = Vec::from_iter((0..job.members()).map(member).map(Mutex::new));
        Self { is_up: vec![OnceLock::new(); members.len()], members, job, product }
    }

    /// The other members that need this task's result.
    fn readers(&self, id: usize) -> BTreeSet<usize> {
        let owners = self.job.dependants(id).map(|task| task.owner);
        owners.filter(|&owner| owner != self.job.tasks[id].owner).collect()
    }

    fn prompt(&self, member: usize) -> String {
        let line = |id: usize| {
            let (task, to) =
                (&self.job.tasks[id], Vec::from_iter(self.readers(id).into_iter().map(name)));
            format!(
                "\nTask {id}, after {:?}, for {}: {}",
                task.blockers,
                to.join(" "),
                task.description
            )
        };
        self.job.brief.clone() + &String::from_iter(self.job.tasks_of(member).map(line))
    }

    /// Gives the result, and in the same reply goes on as far as it can.
    fn finish(&self, member: &mut Member, id: usize, known: &str) -> Vec<Block> {
        let (result, readers) = (self.job.result(id), self.readers(id));
        let send = |&to: &usize| {
            self.is_up[to].wait();
            self.product.send(&name(to), &result)
        };
        let mut blocks = Vec::from_iter(readers.iter().map(send));
        member.done.push(id);
        member.pick(&self.job, known);
        match (member.current, member.next_step()) {
            (_, Some(step)) => {
                blocks.extend(readers.is_empty().then(|| text(&result)));
                blocks.push(self.product.step(step));
            }
            // With no call the turn would end, and the next task would never start.
            (Some(_), None) if blocks.is_empty() => blocks.push(self.product.report(&result)),
            (Some(_), None) => {}
            (None, None) if blocks.is_empty() => blocks = self.rest(member),
            (None, None) => {
                blocks.extend(self.product.wait().filter(|_| !member.not_begun.is_empty()))
            }
        }
        blocks
    }

    /// Waits for results, or with no task left ends with those that the lead needs.
    fn rest(&self, member: &Member) -> Vec<Block> {
        if !member.not_begun.is_empty() {
            return vec![self.product.wait().unwrap_or_else(|| text("Waiting."))];
        }
        let last = member.done.iter().filter(|&&id| self.job.dependants(id).next().is_none());
        vec![text(String::from_iter(last.map(|&id| self.job.result(id) + "\n")) + "Done.")]
    }
}

impl Script for Relay {
    fn plan(&self) -> Vec<Block> {
        let spawns = (0..self.members.len()).map(|n| self.product.spawn(&name(n), &self.prompt(n)));
        spawns.chain(self.product.gather()).collect()
    }

    fn wait(&self) -> Vec<Block> {
        vec![self.product.wait_as_lead().unwrap_or_else(|| text("Waiting."))]
    }

    fn work(&self, request: &Request) -> Result<Turn> {
        let number = (0..self.members.len()).find(|&n| name(n) == request.who());
        let number = number.context("a request came from no member")?;
        _ = self.is_up[number].set(());
        let (member, known) = (&mut *self.members[number].lock(), request.text());
        member.last_step.take().map_or(Ok(()), |step| step.check(request))?;
        member.pick(&self.job, &known);
        if let Some(step) = member.next_step() {
            return Ok(self.product.step(step).into());
        }
        let finishes = member.current.take();
        let blocks = match finishes {
            Some(id) => self.finish(member, id, &known),
            None => self.rest(member),
        };
        Ok(Turn { blocks, finishes })
    }
}
