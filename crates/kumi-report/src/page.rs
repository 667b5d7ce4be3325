//! One self-contained HTML page about a run. It has no script, and loads nothing.
//!
//! Every value goes through `maud`, which escapes it. Only the style sheet is put in as it is.

mod changes;
mod costs;
mod graph;
mod timeline;
mod words;

use jiff::SignedDuration;
use kumi_client::{State, Summary, printable};
use kumi_core::{MemberName, Money, Stage, Team};
use kumi_workspace::History;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{Review, Run};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// The page about `run`, whose team `summary` sums up. It blocks, to read the `history`.
pub fn page(
    summary: &Summary,
    run: &Run,
    review: Option<&Review>,
    history: &History,
) -> Result<String, kumi_workspace::Error> {
    let (team, critical) = (run.team(), run.critical_path());
    let has_lead = team.lead().is_some();
    let sections = [
        (
            "Result",
            (!summary.result.is_empty() && (has_lead || review.is_none()))
                .then(|| html! { .card { (prose(&summary.result)) } }),
        ),
        ("Findings", review.map(words::findings)),
        ("Timeline", timeline::draw(run, &critical)),
        ("Tasks", words::tasks(run).map(|list| html! { (graph::draw(team, &critical)) (list) })),
        ("Cost", Some(costs::tables(team))),
        ("Mail", words::mail(run)),
        ("Changes", changes::list(history)?),
    ];
    let sections: Vec<_> =
        sections.into_iter().filter_map(|(title, body)| Some((title, body?))).collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (summary.team) " · Kumi" }
                style { (PreEscaped(include_str!("page/style.css"))) }
            }
            body {
                header {
                    h1 { (summary.team) " " span class={"pill " (tone(summary.state))} { (summary.state) } }
                    nav { @for (title, _) in &sections { a href={"#" (title.to_lowercase())} { (title) } } }
                }
                (figures(run))
                main {
                    @for (title, body) in &sections {
                        section id=(title.to_lowercase()) { h2 { (title) } (body) }
                    }
                }
                footer { "Kumi " (env!("CARGO_PKG_VERSION")) (began(run).unwrap_or_default()) }
            }
        }
    };
    Ok(page.into_string())
}

fn began(run: &Run) -> Option<String> {
    let began = jiff::Timestamp::from_millisecond(run.began?.cast_signed()).ok()?;
    Some(began.strftime(" · started %F %R UTC").to_string())
}

fn figures(run: &Run) -> Markup {
    let (team, account) = (run.team(), run.team().account());
    let done = team.tasks().filter(|task| task.stage == Stage::Completed).count();
    let priced = |amount: Money| (account.cost > Money::ZERO).then(|| amount.to_string());
    let figures = [
        ("Time", Some(duration(run.length))),
        ("Tasks done", Some(format!("{done} of {}", team.tasks().count()))),
        ("Requests", Some(account.requests.to_string())),
        ("Tokens", Some(costs::grouped(account.usage.total_tokens()))),
        ("Cost", priced(account.cost)),
        ("Saved by caching", priced(account.saved())),
    ];
    html! {
        dl.figures { @for (title, value) in figures { @if let Some(value) = value { div { dt { (title) } dd { (value) } } } } }
    }
}

fn tone(state: State) -> &'static str {
    match state {
        State::Completed => "completed",
        State::Failed => "failed",
        State::Running | State::Waiting | State::Paused | State::Interrupted => "in_progress",
    }
}

/// The class that gives something the colour of the member called `name`.
fn color(team: &Team, name: Option<&MemberName>) -> String {
    let color = name.and_then(|name| team.member(name.as_str()).ok()?.profile.spec.color);
    color.map_or_else(|| "plain".to_owned(), |color| color.to_string())
}

/// Text that somebody wrote, with its line breaks.
fn prose(text: &str) -> Markup {
    html! { p.prose { (printable(text.trim())) } }
}

fn duration(millis: u64) -> String {
    let whole = if millis < 60_000 { millis } else { millis / 1000 * 1000 };
    match millis {
        1000..60_000 => format!("{}s", (millis / 100) as f64 / 10.0),
        _ => format!("{:#}", SignedDuration::from_millis(whole.cast_signed())),
    }
}
