//! Draws the task graph in columns, each task to the right of its blockers.

use std::collections::{HashMap, HashSet};

use kumi_client::one_line;
use kumi_core::{Task, TaskId, Team};
use maud::{Markup, html};

use super::color;

/// Past this, a drawing is too tangled to read. The list below it has every task.
const MAX_TASKS: usize = 300;
const NODE: (usize, usize) = (168, 44);
const PITCH: (usize, usize) = (212, 56);

pub(super) fn draw(team: &Team, critical: &HashSet<&TaskId>) -> Markup {
    let tasks: Vec<_> = team.tasks().filter(|task| task.reviews().is_none()).collect();
    if tasks.len() > MAX_TASKS {
        return html! { p.muted { "The graph is drawn for up to " (MAX_TASKS) " tasks." } };
    }
    let ancestors = ancestors(&tasks);
    let columns = columns(&tasks, &ancestors);
    let rows = columns.iter().map(Vec::len).max().unwrap_or(0);
    let mut places = HashMap::new();
    for (column, tasks) in columns.iter().enumerate() {
        let top = 2 + (rows - tasks.len()) * PITCH.1 / 2;
        let place = |row| (2 + column * PITCH.0, top + row * PITCH.1);
        places.extend(tasks.iter().enumerate().map(|(row, task)| (&task.id, place(row))));
    }
    let width = (columns.len() * PITCH.0 + NODE.0 + 4).saturating_sub(PITCH.0);
    let height = (rows * PITCH.1 + NODE.1 + 4).saturating_sub(PITCH.1);
    html! {
        .card.scroll {
            svg.graph width=(width) height=(height) role="img" aria-label="Which tasks wait for which" {
                @for task in &tasks {
                    @for blocker in direct_blockers(task, &ancestors) {
                        @let is_critical = critical.contains(blocker) && critical.contains(&task.id);
                        path.edge.critical[is_critical] d=(curve(places[blocker], places[&task.id])) {}
                    }
                }
                @for task in &tasks { (node(team, task, places[&task.id], critical.contains(&task.id))) }
            }
        }
    }
}

type Ancestors<'a> = HashMap<&'a TaskId, HashSet<&'a TaskId>>;

/// All that each task waits for, however indirectly.
fn ancestors<'a>(tasks: &[&'a Task]) -> Ancestors<'a> {
    let blockers: HashMap<_, _> =
        tasks.iter().map(|task| (&task.id, &task.spec.blocked_by)).collect();
    let of = |task: &&'a Task| {
        let (mut found, mut next) = (HashSet::new(), Vec::from_iter(&task.spec.blocked_by));
        while let Some(id) = next.pop() {
            next.extend(
                blockers.get(id).filter(|_| found.insert(id)).into_iter().copied().flatten(),
            );
        }
        (&task.id, found)
    };
    tasks.iter().map(of).collect()
}

/// The blockers of `task` that no other blocker of it already waits for.
fn direct_blockers<'a>(
    task: &'a Task,
    ancestors: &Ancestors<'_>,
) -> impl Iterator<Item = &'a TaskId> {
    let drawn = task.spec.blocked_by.iter().filter(|id| ancestors.contains_key(id));
    drawn.clone().filter(move |id| !drawn.clone().any(|other| ancestors[other].contains(id)))
}

fn columns<'a>(tasks: &[&'a Task], ancestors: &Ancestors<'_>) -> Vec<Vec<&'a Task>> {
    // A task has more ancestors than any of its blockers has, so this puts it after them.
    let mut ordered = tasks.to_vec();
    ordered.sort_by_key(|task| ancestors[&task.id].len());
    let (mut depths, mut columns) = (HashMap::new(), Vec::<Vec<_>>::new());
    for task in ordered {
        let deepest = task.spec.blocked_by.iter().filter_map(|id| depths.get(id)).max();
        let depth = deepest.map_or(0, |depth| depth + 1);
        depths.insert(&task.id, depth);
        columns.resize_with(columns.len().max(depth + 1), Vec::new);
        columns[depth].push(task);
    }
    columns
}

fn curve(from: (usize, usize), to: (usize, usize)) -> String {
    let (x1, y1, x2, y2) = (from.0 + NODE.0, from.1 + NODE.1 / 2, to.0, to.1 + NODE.1 / 2);
    let bend = x2 - (PITCH.0 - NODE.0);
    let middle = bend.midpoint(x2);
    format!("M{x1} {y1}H{bend}C{middle} {y1} {middle} {y2} {x2} {y2}")
}

fn node(team: &Team, task: &Task, (x, y): (usize, usize), is_critical: bool) -> Markup {
    let owner = task.owner().map_or("anybody", |owner| owner.as_str());
    let class = format!(
        "node {} {}{}",
        color(team, task.owner()),
        task.status(),
        if is_critical { " critical" } else { "" }
    );
    html! {
        g class=(class) transform={"translate(" (x) " " (y) ")"} {
            title { (task.id) " (" (task.status()) "): " (one_line(&task.spec.subject, 200)) }
            rect width=(NODE.0) height=(NODE.1) rx="6" {}
            text.id x="10" y="18" { (one_line(task.id.as_str(), 21)) }
            circle.dot cx="14" cy="31" r="3.5" {}
            text.owner x="23" y="35" { (one_line(owner, 20)) }
        }
    }
}
