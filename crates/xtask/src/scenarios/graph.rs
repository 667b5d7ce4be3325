//! A random graph of tasks, run by Kumi and by a scheduler that takes no time.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;
use kumi_testkit::Response;

use crate::figures::Figures;
use crate::rig::{Bench, assigned, complete, task};

const TASKS: usize = 60;
const MEMBERS: usize = 6;
const SEED: u64 = 1;

/// A task, whose blockers come before it in the list.
struct Node {
    time: Duration,
    blockers: Vec<usize>,
}

pub(super) fn run(bench: &Bench, figures: &mut Figures) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(SEED);
    let graph = Vec::from_iter((0..TASKS).map(|n| Node {
        time: Duration::from_millis(bench.size(random.u32(1000..=3000) as usize) as u64),
        blockers: (0..n).filter(|_| random.f64() < 0.05).collect(),
    }));
    let (rig, times) = (bench.rig()?, Vec::from_iter(graph.iter().map(|node| node.time)));
    rig.server.respond(move |request| {
        let id: usize = assigned(request).parse().expect("these tasks are numbered");
        Response::from(complete(request, "Done.")).taking(times[id])
    });

    let tasks = graph.iter().enumerate().map(|(id, node)| task(id, node.blockers.clone()));
    let (time, ideal) =
        (rig.start_team(MEMBERS, tasks.collect())?.finish()?, ideal(&graph, MEMBERS));

    figures.time("60-task graph: start to exit", time);
    figures.time("60-task graph: same policy, no overhead", ideal);
    figures.time("60-task graph: lower bound", lower_bound(&graph, MEMBERS));
    figures.add("60-task graph: overhead", (time.div_duration_f64(ideal) - 1.0) * 100.0, "%");
    Ok(())
}

/// When the last task ends, if a free member at once takes the task with the longest chain behind it.
fn ideal(graph: &[Node], members: usize) -> Duration {
    let mut chain = vec![0; graph.len()];
    for (id, node) in graph.iter().enumerate().rev() {
        node.blockers.iter().for_each(|&it| chain[it] = chain[it].max(chain[id] + 1));
    }
    let (mut ends, mut now) = (vec![None; graph.len()], Duration::ZERO);
    loop {
        let has_ended = |id: &usize| ends[*id].is_some_and(|end| end <= now);
        let is_ready =
            |id: &usize| ends[*id].is_none() && graph[*id].blockers.iter().all(has_ended);
        let next = (0..graph.len()).filter(is_ready).min_by_key(|id| Reverse(chain[*id]));
        let running = Vec::from_iter(ends.iter().flatten().copied().filter(|end| *end > now));
        match (next.filter(|_| running.len() < members), running.into_iter().min()) {
            (Some(id), _) => ends[id] = Some(now + graph[id].time),
            (None, Some(end)) => now = end,
            (None, None) => return now,
        }
    }
}

/// No schedule beats the slowest chain, or an even split of all the work.
fn lower_bound(graph: &[Node], members: usize) -> Duration {
    let work: Duration = graph.iter().map(|node| node.time).sum();
    ideal(graph, graph.len()).max(work / members as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ideal_schedule_starts_the_longest_chain_first_and_may_miss_the_lower_bound() {
        let graph = [(3, vec![]), (3, vec![]), (1, vec![]), (3, vec![2])]
            .map(|(seconds, blockers)| Node { time: Duration::from_secs(seconds), blockers });
        assert_eq!([ideal(&graph, 2).as_secs(), lower_bound(&graph, 2).as_secs()], [6, 5]);
    }
}
