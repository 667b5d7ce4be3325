//! What a run came to: its exit status, its errors, and what goes to stdout.

use std::ffi::OsString;
use std::time::Duration;

use clap::ValueEnum;
use kumi_client::{State, Summary, one_line};
use kumi_core::{Departure, LimitReached, Listed, Measure, Payer, Stage, Task, Team};
use kumi_report::{Finding, Review, Severity};
use kumi_runtime::{Cause, Machine};
use serde::Serialize;

use super::missed_members;
use crate::error::{Error, Result, Status};
use crate::flags::Format;
use crate::terminal;
use crate::wording::{count, word};

/// Columns of a failed task's reason that an error quotes.
const REASON_COLUMNS: usize = 300;
/// The subtype of a run whose only fault is that `--fail-on` matched.
const FINDINGS: &str = "error_findings";

pub(super) struct Outcome<'a> {
    pub(super) team: &'a Team,
    pub(super) summary: Summary,
    /// All that went wrong, the root cause first.
    pub(super) errors: Vec<Error>,
    pub(super) time: Option<Duration>,
    review: Option<Review>,
    subtype: &'static str,
    settled: bool,
}

/// The object of `--output-format json`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "result")]
struct Report<'a> {
    subtype: &'a str,
    is_error: bool,
    session_id: &'a str,
    duration_ms: u128,
    #[serde(flatten)]
    summary: &'a Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<&'a [Finding]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dismissed_findings: Option<&'a [Finding]>,
    errors: Vec<&'a str>,
    hint: Option<&'a str>,
}

impl<'a> Outcome<'a> {
    /// `signalled` is the exit status if the host was told to end.
    pub(super) fn new(
        name: &str,
        team: &'a Team,
        cause: Cause,
        signalled: Status,
        time: Option<Duration>,
    ) -> Self {
        let mut summary = Summary::new(name, team, false);
        summary.state = match cause {
            Cause::Settled => summary.state,
            Cause::Paused(_) => State::Paused,
            Cause::Interrupted | Cause::Suspended => State::Interrupted,
            Cause::Failed(_) => State::Failed,
        };
        let settled = matches!(cause, Cause::Settled);
        let resume = format!("kumi resume {}", word(name));
        let (subtype, errors) = match cause {
            Cause::Settled if summary.state == State::Completed => ("success", Vec::new()),
            Cause::Settled => ("error_during_execution", failures(team, &word(name))),
            Cause::Paused(limit) => {
                let (subtype, error) = pause(&limit, &resume);
                (subtype, vec![error])
            }
            Cause::Interrupted | Cause::Suspended => {
                let error = Error::new(signalled, "the team was stopped before it finished");
                ("error_interrupted", vec![error.with_hint(format!("`{resume}` carries it on"))])
            }
            Cause::Failed(error) => {
                let hint = match error.hint() {
                    Some(hint) => format!("{hint}; then `{resume}` carries on"),
                    None => format!("`{resume}` tries again"),
                };
                ("error_during_execution", vec![Error::failed(error).with_hint(hint)])
            }
        };
        Self { team, summary, errors, time, review: None, subtype, settled }
    }

    /// Reads the team's findings, if it returns any, and fails the run if one is as bad as `fail_on`.
    pub(super) fn with_findings(mut self, machine: &Machine, fail_on: Option<Severity>) -> Self {
        self.review = Review::of(self.team, &machine.root(), &machine.env);
        let Some(review) = &self.review else {
            if fail_on.is_some() {
                terminal::warning("--fail-on has nothing to judge: no task returns findings");
            }
            return self;
        };
        if self.team.lead().is_none() {
            self.summary.result = review.markdown();
        }
        let Some(severity) = fail_on else { return self };
        if !review.unstructured.is_empty() {
            let reviewers: Listed = review.unstructured.iter().collect();
            terminal::warning(format!("--fail-on cannot judge answers in prose: {reviewers}"));
        }
        if let matches @ 1.. = review.count_from(severity) {
            if self.errors.is_empty() {
                self.subtype = FINDINGS;
            }
            let findings = count(matches, "finding");
            self.errors.push(Error::failed(format!("--fail-on {severity} matched {findings}")));
        }
        self
    }

    /// Prints the result, and returns the run's exit status.
    pub(super) fn print(&self, format: Format) -> Result {
        let status = self.errors.first().map_or(Status::Success, |error| error.status);
        let printed = match (format, &self.review) {
            (Format::Json | Format::StreamJson, _) => terminal::print_json(&self.report()),
            (Format::Sarif, review) => {
                let errors = self.report().errors;
                let of_the_run = if self.subtype == FINDINGS { &[][..] } else { &errors };
                terminal::print_json(&review.clone().unwrap_or_default().sarif(of_the_run))
            }
            _ if !self.settled || self.summary.result.is_empty() => return Ok(status),
            (Format::Text, Some(review)) if self.team.lead().is_none() => {
                terminal::print(review.text())
            }
            (Format::Markdown, Some(review)) => terminal::print(review.markdown()),
            (Format::Text | Format::Markdown, _) => terminal::print(&self.summary.result),
        };
        match printed {
            Err(error) if !error.is_harmless() => Err(error),
            _ => Ok(status),
        }
    }

    fn report(&self) -> Report<'_> {
        Report {
            subtype: self.subtype,
            is_error: !self.errors.is_empty(),
            session_id: &self.summary.team,
            duration_ms: self.time.unwrap_or_default().as_millis(),
            summary: &self.summary,
            findings: self.review.as_ref().map(|review| &review.findings[..]),
            dismissed_findings: self.review.as_ref().map(|review| &review.dismissed[..]),
            errors: self.errors.iter().map(|error| error.message.as_str()).collect(),
            hint: self.errors.first().and_then(|error| error.hint.as_deref()),
        }
    }
}

/// Why a team that settled did not succeed.
fn failures(team: &Team, name: &str) -> Vec<Error> {
    let mut errors: Vec<_> =
        missed_members(team).filter_map(|member| member_failure(member.departure()?)).collect();
    errors.dedup();
    let failed = team.tasks().filter(|task| task.stage == Stage::Failed).map(|task| {
        let reason = one_line(task.result.as_deref().unwrap_or_default(), REASON_COLUMNS);
        format!("task {} failed: {reason}", task.id)
    });
    let undone =
        team.tasks().filter(|task| task.is_open()).map(|task: &Task| match team.obstacle(task) {
            Some(obstacle) => format!("task {} was left undone: it {obstacle}", task.id),
            None => format!("task {} was left undone", task.id),
        });
    let hint =
        format!("`kumi tasks {name}` lists the tasks, and `kumi log {name}` shows what happened");
    errors.extend(failed.chain(undone).map(|message| Error::failed(message).hinting(&hint)));
    errors
}

pub(super) fn member_failure(departure: &Departure) -> Option<Error> {
    let Departure::Failed { reason, hint } = departure else { return None };
    Some(Error::failed(reason).with_hint(hint.clone()))
}

/// The subtype of a pause, and an error that names the flag to raise.
fn pause(limit: &LimitReached, resume: &str) -> (&'static str, Error) {
    let payer = match limit.payer {
        Payer::Run => "",
        Payer::Member(_) => "member-",
        Payer::Task(_) => "task-",
    };
    let (subtype, measure) = match limit.measure {
        Measure::Cost(_) => ("error_max_budget_usd", "budget-usd USD"),
        Measure::Tokens(_) => ("error_max_tokens", "tokens N"),
        Measure::Turns(_) => ("error_max_turns", "turns N"),
        Measure::Seconds(_) => ("error_max_time", "time TIME"),
    };
    let hint = format!(
        "all work is kept; `{resume} --max-{payer}{measure}` carries on with a higher limit"
    );
    (subtype, Error::new(Status::Paused, format!("paused: {limit}")).with_hint(hint))
}

/// Ends a run that never started. A script that asked for JSON still gets its object.
pub(crate) fn report_refusal(format: Format, error: Error) -> Result {
    let team = Team::default();
    let mut summary = Summary::new("", &team, false);
    let (subtype, errors) = if error.is_harmless() {
        (summary.state, summary.result) = (State::Completed, error.message.clone());
        ("success", Vec::new())
    } else {
        summary.state = State::Failed;
        ("error_at_start", vec![error.clone()])
    };
    let outcome =
        Outcome { team: &team, summary, errors, time: None, review: None, subtype, settled: true };
    outcome.print(format).and(Err(error))
}

/// Does the same for a command line that cannot be parsed.
pub(crate) fn report_bad_usage(error: &clap::Error, args: impl Iterator<Item = OsString>) {
    if let Some(format) = format_asked_for(args).filter(|_| error.use_stderr()) {
        let rendered = error.to_string();
        let cause = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        drop(report_refusal(format, Error::refused(one_line(cause, REASON_COLUMNS))));
    }
}

fn format_asked_for(mut args: impl Iterator<Item = OsString>) -> Option<Format> {
    let rest =
        args.find_map(|arg| Some(arg.to_str()?.strip_prefix("--output-format")?.to_owned()))?;
    let value =
        rest.strip_prefix('=').map(str::to_owned).or_else(|| args.next()?.into_string().ok())?;
    Format::from_str(&value, false).ok()
}

#[cfg(test)]
mod tests {
    use kumi_core::{Actor, TaskSpec, Timestamp};

    use super::*;

    #[test]
    fn a_pause_names_the_flag_that_lifts_it() {
        let limit = LimitReached { payer: Payer::Task(1.into()), measure: Measure::Turns(2) };
        let team = Team::default();
        let outcome =
            Outcome::new("my team", &team, Cause::Paused(limit), Status::Terminated, None);
        let report = serde_json::to_value(outcome.report()).unwrap();

        assert_eq!(outcome.errors[0].status, Status::Paused);
        assert_eq!([&report["type"], &report["subtype"]], ["result", "error_max_turns"]);
        assert!(
            report["hint"].as_str().unwrap().contains("`kumi resume 'my team' --max-task-turns N`")
        );
    }

    #[test]
    fn a_task_that_could_never_start_fails_the_run() {
        let mut team = Team::default();
        let task = TaskSpec { subject: "Orphan".into(), ..TaskSpec::default() };
        team.step(Timestamp(0), |step| step.form(&Actor::User, None, vec![], vec![task]))
            .0
            .unwrap();
        let outcome = Outcome::new("crew", &team, Cause::Settled, Status::Terminated, None);

        assert_eq!(outcome.errors[0].status, Status::Failure);
        assert_eq!(outcome.report().errors, ["task 1 was left undone: it fits no teammate"]);
    }

    #[test]
    fn the_format_is_found_in_a_line_that_does_not_parse() {
        let format = |line: &str| format_asked_for(line.split(' ').map(OsString::from));
        assert_eq!(format("run --oops --output-format json"), Some(Format::Json));
        assert_eq!(format("run --output-format=stream-json --oops"), Some(Format::StreamJson));
        assert_eq!(format("run --output-format"), None);
    }
}
