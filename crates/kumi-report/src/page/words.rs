//! What members wrote: findings, results, mail and notes.

use kumi_client::{one_line, printable};
use kumi_core::{Address, Mail, MemberName, Task, Team};
use maud::{Markup, html};

use super::{color, duration, prose};
use crate::{Finding, Remark, Review, Run};

pub(super) fn findings(review: &Review) -> Markup {
    html! {
        .card {
            h3 { (review.tally()) }
            @for verdict in &review.verdicts { (remark(verdict)) }
            @for standing in &review.findings { (finding(standing)) }
            @if !review.gaps.is_empty() {
                h3 { "Missing from this review" }
                @for gap in &review.gaps { (remark(gap)) }
            }
            @if !review.dismissed.is_empty() {
                details {
                    summary { "Dismissed (" (review.dismissed.len()) ")" }
                    @for dismissed in &review.dismissed { (finding(dismissed)) }
                }
            }
            @if !review.remarks.is_empty() {
                details open[!review.unstructured.is_empty()] {
                    summary { "In the reviewers' own words (" (review.remarks.len()) ")" }
                    @for said in &review.remarks { (remark(said)) }
                }
            }
        }
    }
}

fn finding(finding: &Finding) -> Markup {
    html! {
        article {
            p.byline {
                span class={"pill " (finding.severity)} { (finding.severity) }
                code { (printable(&finding.place())) }
                span.muted { (finding.reported_by()) }
            }
            @for paragraph in finding.paragraphs() { (prose(&paragraph)) }
        }
    }
}

fn remark(Remark { author, text }: &Remark) -> Markup {
    html! { article { p.byline { b { (author) } } (prose(text)) } }
}

pub(super) fn tasks(run: &Run) -> Option<Markup> {
    let team = run.team();
    team.tasks().next()?;
    Some(html! { .card.list { @for listed in run.tasks() { (task(team, listed)) } } })
}

fn task(team: &Team, task: &Task) -> Markup {
    html! {
        details {
            summary {
                code { (task.id) }
                span.wide { (one_line(&task.spec.subject, 200)) }
                @if let Some(owner) = task.owner() { (who(team, owner)) }
                span class={"pill " (task.status())} { (task.status()) @if task.inferred { ", inferred" } }
            }
            @if let Some(obstacle) = team.obstacle(task) { (prose(&format!("It {obstacle}."))) }
            @if let Some(result) = &task.result { (prose(result)) }
            @if let Some(command) = &task.spec.verify { p.muted { "Verify: " code { (printable(command)) } } }
            // A review's description is the changes, which the page has already.
            @if task.reviews().is_none() { .muted { (prose(&task.spec.description)) } }
        }
    }
}

fn who(team: &Team, name: &MemberName) -> Markup {
    html! { span class={"who " (color(team, Some(name)))} { (name) } }
}

pub(super) fn mail(run: &Run) -> Option<Markup> {
    let team = run.team();
    (!team.mail().is_empty() || !team.notes().is_empty()).then(|| html! {
        .card {
            @for Mail { at, from, letter, .. } in team.mail() {
                article {
                    p.byline {
                        @if let Some(name) = from.member() { (who(team, name)) } @else { b { "The user" } }
                        span.muted { "to" }
                        @if let Address::Member(name) = &letter.to { (who(team, name)) } @else { "everybody" }
                        span.muted { "at " (duration(at.0.saturating_sub(run.began.unwrap_or(0)))) }
                    }
                    (prose(&letter.text))
                }
            }
            @for note in team.notes() {
                article { p.byline { (who(team, &note.author)) span.muted { "on the board" } } (prose(&note.text)) }
            }
        }
    })
}
