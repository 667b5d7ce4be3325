//! Draws a lane for each member, with its tasks, gates and requests.

use std::collections::{HashMap, HashSet};

use kumi_client::one_line;
use kumi_core::TaskId;
use maud::{Markup, html};

use super::{color, duration};
use crate::Run;
use crate::run::{Activity, Span};

const WIDTH: f64 = 1040.0;
/// The room for members' names.
const MARGIN: f64 = 140.0;
const LANE: usize = 36;
const AXIS: usize = 24;
/// The width of a character of a label, which is in a fixed-width font.
const CHARACTER: f64 = 6.8;
/// Milliseconds between ticks: the first of these that makes no more than ten.
const STEPS: [u64; 16] = [
    10, 50, 100, 250, 500, 1_000, 2_000, 5_000, 15_000, 30_000, 60_000, 300_000, 900_000,
    3_600_000, 21_600_000, 86_400_000,
];

pub(super) fn draw(run: &Run, critical: &HashSet<&TaskId>) -> Option<Markup> {
    let team = run.team();
    let mut lanes: HashMap<_, Vec<_>> = HashMap::new();
    run.spans.iter().for_each(|span| lanes.entry(&span.member).or_default().push(span));
    let lanes: Vec<_> = team.members().filter_map(|it| lanes.remove_entry(it.name())).collect();
    let height = AXIS + LANE * lanes.len();
    let step = STEPS.into_iter().find(|step| run.length / step <= 10).unwrap_or(run.length / 10);
    let picture = html! {
        svg.timeline viewBox={"0 0 " (WIDTH) " " (height)} role="img" aria-label="What each member did when" {
            @for tick in (0..=run.length / step).map(|number| number * step) {
                line.grid x1=(x(run, tick)) x2=(x(run, tick)) y1="18" y2=(height) {}
                text.tick x=(x(run, tick)) y="11" { (duration(tick)) }
            }
            @for (row, (name, spans)) in lanes.iter().enumerate() {
                g class=(color(team, Some(name))) transform={"translate(0 " (AXIS + row * LANE) ")"} {
                    circle.dot cx="5" cy="13" r="4" {}
                    text.name x="16" y="17" { title { (name) } (one_line(name.as_str(), 17)) }
                    @for span in spans { (bar(run, span, critical)) }
                }
            }
        }
    };
    let legend = [
        ("work", "Task"),
        ("critical", "On the critical path"),
        ("gates", "Verify, hooks and review"),
        ("request", "Model request"),
    ];
    (!lanes.is_empty()).then(|| html! {
        .card { .scroll { (picture) } p.legend.blue { @for (class, meaning) in legend { span { i class=(class) {} (meaning) } } } }
    })
}

fn x(run: &Run, millis: u64) -> f64 {
    let share = millis as f64 / run.length.max(1) as f64;
    (MARGIN + share * (WIDTH - MARGIN - 16.0)).round()
}

fn bar(run: &Run, span: &Span, critical: &HashSet<&TaskId>) -> Markup {
    let to = span.to.unwrap_or(run.length);
    let (left, took) = (x(run, span.from), duration(to.saturating_sub(span.from)));
    let width = (x(run, to) - left - 1.0).max(1.0);
    match &span.activity {
        Activity::Request => html! {
            rect.request x=(left) y="26" width=(width) height="3" rx="1.5" { title { "Request: " (took) } }
        },
        Activity::Gates(_) if width < 2.0 => html! {},
        Activity::Gates(task) => html! {
            rect.gates.critical[critical.contains(task)] x=(left) y="3" width=(width) height="20" rx="3" {
                title { "Gates of " (task) ": " (took) }
            }
        },
        Activity::Work(task) => {
            let columns = ((width - 10.0) / CHARACTER) as usize;
            let is_review = run.team().task(task).is_ok_and(|task| task.reviews().is_some());
            let label =
                if is_review && columns < task.as_str().len() { "review" } else { task.as_str() };
            html! {
                g.work.critical[critical.contains(task)] {
                    title { (task) ": " (took) }
                    rect x=(left) y="3" width=(width) height="20" rx="3" {}
                    @if columns >= 3 { text x=(left + 6.0) y="17" { (one_line(label, columns)) } }
                }
            }
        }
    }
}
