//! A random graph of tasks, run by a product and by a scheduler that takes no time.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::figures::Figures;
use crate::job::{Job, Task};
use crate::play::play;
use crate::products::Product;
use crate::rig::Bench;

const TASKS: usize = 60;
const MEMBERS: usize = 6;
const SEED: u64 = 1;

pub(super) fn run(bench: &Bench, product: Product, figures: &mut Figures) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(SEED);
    let millis = |full: u32| Duration::from_millis(bench.size(full as usize) as u64);
    let mut tasks = Vec::from_iter((0..TASKS).map(|n| Task {
        time: millis(random.u32(1000..=3000)),
        blockers: (0..n).filter(|_| random.f64() < 0.05).collect(),
        ..Task::default()
    }));
    let bound = lower_bound(&tasks, MEMBERS);
    // A script with no scheduler behind it is given the owners of the ideal schedule.
    let ideal = schedule(&mut tasks, MEMBERS);
    let job = Job { tasks, is_scheduled: true, other_turns: millis(1000), ..Job::default() };

    let results = play(&bench.rig()?, &product.adapter(bench), job)?.results;

    let (began, ended) = (results.iter().map(|it| it.0).min(), results.iter().map(|it| it.1).max());
    let time = ended.zip(began).map(|(ended, began)| ended - began).context("no task ran")?;
    figures.add("60-task graph: wall time", time.as_secs_f64(), "s");
    let overhead = (time.div_duration_f64(ideal) - 1.0) * 100.0;
    figures.add("60-task graph: over a schedule with no overhead", overhead, "%");
    if product == Product::Kumi {
        figures.add("60-task graph: the schedule with no overhead", ideal.as_secs_f64(), "s");
        figures.add("60-task graph: the lower bound of any schedule", bound.as_secs_f64(), "s");
    }
    Ok(())
}

/// Has a free member at once take the task with the longest chain behind it. Sets the owners, and returns when the
/// last task ends.
fn schedule(graph: &mut [Task], members: usize) -> Duration {
    let mut chain = vec![0; graph.len()];
    for (id, task) in graph.iter().enumerate().rev() {
        task.blockers.iter().for_each(|&it| chain[it] = chain[it].max(chain[id] + 1));
    }
    let (mut ends, mut now) = (vec![None; graph.len()], Duration::ZERO);
    let mut free_at = vec![now; members];
    loop {
        let has_ended = |id: &usize| ends[*id].is_some_and(|end| end <= now);
        let is_ready =
            |id: &usize| ends[*id].is_none() && graph[*id].blockers.iter().all(has_ended);
        let next = (0..graph.len()).filter(is_ready).min_by_key(|id| Reverse(chain[*id]));
        if let Some((id, owner)) = next.zip(free_at.iter().position(|&time| time <= now)) {
            free_at[owner] = now + graph[id].time;
            (graph[id].owner, ends[id]) = (owner, Some(free_at[owner]));
        } else if let Some(&soonest) = free_at.iter().filter(|&&time| time > now).min() {
            now = soonest;
        } else {
            return now;
        }
    }
}

/// No schedule beats the slowest chain, or an even split of all the work.
fn lower_bound(graph: &[Task], members: usize) -> Duration {
    let work: Duration = graph.iter().map(|task| task.time).sum();
    schedule(&mut graph.to_vec(), graph.len()).max(work / members as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ideal_schedule_starts_the_longest_chain_first_and_may_miss_the_lower_bound() {
        let mut graph =
            [(3, vec![]), (3, vec![]), (1, vec![]), (3, vec![2])].map(|(seconds, blockers)| Task {
                time: Duration::from_secs(seconds),
                blockers,
                ..Task::default()
            });
        assert_eq!([schedule(&mut graph, 2).as_secs(), lower_bound(&graph, 2).as_secs()], [6, 5]);
    }
}
