//! Kumi's script: the lead hands over the whole plan, and the runtime gives out the tasks.

use std::sync::Arc;

use anyhow::{Result, ensure};
use kumi_testkit::{Block, Request, call, json, text};
use parking_lot::Mutex;

use super::{Script, Turn, has_all};
use crate::job::{Job, name, result_ending};
use crate::products::Adapter;
use crate::rig::{assigned, complete};

pub(crate) struct Scheduled {
    job: Arc<Job>,
    product: Arc<dyn Adapter>,
    /// How many turns each task has had.
    turns: Mutex<Vec<usize>>,
}

impl Scheduled {
    pub(crate) fn new(product: Arc<dyn Adapter>, job: Arc<Job>) -> Self {
        Self { turns: Mutex::new(vec![0; job.tasks.len()]), job, product }
    }
}

impl Script for Scheduled {
    fn plan(&self) -> Vec<Block> {
        let job = &self.job;
        let members = Vec::from_iter((0..job.members()).map(|n| json!({"name": name(n)})));
        let tasks = job.tasks.iter().enumerate().map(|(id, task)| {
            let mut fields = crate::rig::task(id, task.blockers.clone());
            fields["description"] = task.description.clone().into();
            if !job.is_scheduled {
                fields["owner"] = name(task.owner).into();
            }
            fields
        });
        let context = Vec::from_iter(job.diff_ending.iter().map(|_| json!({"diff": ""})));
        let tasks = Vec::from_iter(tasks);
        let team =
            json!({"brief": job.brief, "context": context, "members": members, "tasks": tasks});
        vec![call("TeamCreate", team)]
    }

    fn wait(&self) -> Vec<Block> {
        vec![text("Waiting.")]
    }

    fn work(&self, request: &Request) -> Result<Turn> {
        let id: usize = assigned(request).parse()?;
        let (task, turn) = (&self.job.tasks[id], self.turns.lock()[id]);
        self.turns.lock()[id] += 1;
        if turn == 0 {
            let inputs = task.blockers.iter().map(|&it| result_ending(it));
            let inputs = inputs.chain(self.job.diff_ending.clone());
            ensure!(has_all(request, inputs), "task {id} started without its inputs");
        } else if let Some(step) = task.steps.get(turn - 1) {
            step.check(request)?;
        }
        Ok(match task.steps.get(turn) {
            Some(step) => self.product.step(step).into(),
            None => {
                Turn { blocks: vec![complete(request, &self.job.result(id))], finishes: Some(id) }
            }
        })
    }
}
