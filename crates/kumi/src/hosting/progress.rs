//! A run's progress on stderr: one line for each thing that a user cares about.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use kumi_client::{Moment, Narration, Tone, moments, narrate, narrate_call, one_line};
use kumi_core::{Approval, Approver, Event, Listed, Question, Record, Team, Timestamp};
use kumi_journal::{Commit, Entry, Line};
use kumi_workspace::Leftover;

use super::outcome::{Outcome, member_failure};
use crate::error::Status;
use crate::flags::Output;
use crate::terminal::{self, BOLD, paint};
use crate::timeline::{Columns, row};
use crate::wording::{totals, word};

/// The tools whose effects are events, which say it better than the call.
const TEAM_TOOLS: &[&str] =
    &["Agent", "Note", "SendMessage", "TaskCreate", "TaskUpdate", "TeamCreate"];
const QUOTE_COLUMNS: usize = 160;

pub(super) struct Progress {
    /// The team's name, as a word of a command.
    team: String,
    output: Output,
    began: Instant,
    columns: Columns,
    causes: Causes,
    changed_files: bool,
}

/// What was said already, so that a cause that several members share is printed once.
#[derive(Default)]
struct Causes {
    said: HashSet<String>,
    /// When the wait that was announced for each cause ends.
    delays: HashMap<String, Timestamp>,
}

impl Causes {
    fn is_new(&mut self, cause: &str) -> bool {
        self.said.insert(cause.to_owned())
    }

    fn is_new_delay(&mut self, cause: &str, now: Timestamp, millis: u64) -> bool {
        self.delays.retain(|_, end| *end > now);
        let is_new = !self.delays.contains_key(cause);
        self.delays.entry(cause.to_owned()).or_insert(Timestamp(now.0.saturating_add(millis)));
        is_new
    }
}

impl Progress {
    pub(super) fn new(team: &str, output: Output, began: Instant) -> Self {
        let (columns, causes) = (Columns::new(), Causes::default());
        Self { team: word(team), output, began, columns, causes, changed_files: false }
    }

    pub(super) fn begin(team: &str, output: Output, began: Instant) -> Self {
        if !output.quiet {
            terminal::say_painted(&format!("Team {}", paint(BOLD, team)));
        }
        Self::new(team, output, began)
    }

    pub(super) fn observe(&mut self, commit: &Commit, team: &Team) {
        self.columns.make_room(commit);
        for moment in moments(commit) {
            match moment {
                Moment::Record(record) => self.record(record, team),
                Moment::Line(line) if !self.output.quiet => self.line(line),
                Moment::Line(_) => {}
            }
        }
    }

    fn record(&mut self, record: &Record, team: &Team) {
        let Some(mut row) = narrate(&record.event, team) else { return };
        match &record.event {
            Event::Resumed => {
                team.roster().for_each(|member| self.columns.fit(member.name().as_str()))
            }
            Event::FilesChanged { .. } => self.changed_files = true,
            // The run's last lines say this, with what to do.
            Event::PhaseChanged { .. } => row.tone = Tone::Detail,
            Event::Warned { text } => {
                if self.causes.is_new(text) {
                    terminal::warning(text);
                }
                return;
            }
            Event::RequestDelayed { cause, millis, .. }
                if !self.causes.is_new_delay(cause, record.at, *millis) =>
            {
                return;
            }
            Event::MemberLeft { departure, .. } => {
                if let Some(error) = member_failure(departure) {
                    self.show(&Narration { text: "failed".to_owned(), ..row });
                    if self.causes.is_new(&error.message) {
                        terminal::error(&error);
                    }
                    return;
                }
            }
            _ => {}
        }
        self.show(&row);
        match &record.event {
            Event::Denied { denial, .. } if self.causes.is_new(&denial.reason) => {
                terminal::hint(&denial.reason)
            }
            Event::ApprovalAsked { approval } if approval.approver == Approver::User => {
                self.ask(approval)
            }
            _ => {}
        }
    }

    fn ask(&self, approval: &Approval) {
        let approve = format!("kumi approve {} --team {}", approval.id, self.team);
        let list = format!("kumi approve --list --team {}", self.team);
        terminal::hint(match approval.question {
            Question::Choice { .. } => format!("answer with `{approve} --message TEXT`"),
            _ => format!("allow it with `{approve}`, or add --deny; `{list}` shows it whole"),
        });
    }

    fn line(&self, line: &Line) {
        let show = |tone, text| self.show(&row(&line.member, tone, text));
        match &line.entry {
            Entry::Reply(reply) => {
                let text = reply.text();
                if !text.is_empty() {
                    show(Tone::Detail, format!("says: {}", one_line(&text, QUOTE_COLUMNS)));
                }
                for call in reply.calls() {
                    let tone = if TEAM_TOOLS.contains(&call.name.as_str()) {
                        Tone::Detail
                    } else {
                        Tone::Plain
                    };
                    show(tone, narrate_call(&call.name, &call.input.unwrap_or_default()));
                }
            }
            Entry::Result { output, .. } if output.is_error => {
                show(
                    Tone::Detail,
                    format!("call failed: {}", one_line(&output.text(), QUOTE_COLUMNS)),
                );
            }
            _ => {}
        }
    }

    fn show(&self, row: &Narration) {
        let is_wanted = match row.tone {
            Tone::Detail => self.output.verbose,
            Tone::Plain | Tone::Good => !self.output.quiet,
            Tone::Warning | Tone::Bad => true,
        };
        if is_wanted {
            let seconds = self.began.elapsed().as_secs();
            let time = format!("{:2}:{:02}", seconds / 60, seconds % 60);
            terminal::say_painted(&self.columns.paint(&time, row));
        }
    }

    /// Says what went wrong, what is left to do about the run, and what it took.
    pub(super) fn end(mut self, outcome: &Outcome<'_>, leftovers: &[Leftover]) {
        if let Some(error) = outcome.errors.first() {
            if !self.causes.is_new(&error.message) {
                terminal::hint(format!("`kumi resume {}` tries again", self.team));
            } else if error.status == Status::Failure {
                terminal::error(error);
            } else {
                terminal::warning(&error.message);
                error.hint.iter().for_each(terminal::hint);
            }
        }
        leftovers.iter().map(describe_leftover).for_each(terminal::warning);
        if self.output.quiet {
            return;
        }
        if self.changed_files {
            let team = &self.team;
            terminal::hint(format!(
                "`kumi diff {team}` shows the changes, and `kumi undo {team}` takes them back"
            ));
        }
        let tone = if outcome.errors.is_empty() { Tone::Good } else { Tone::Warning };
        let state = paint(terminal::style(tone).bold(), outcome.summary.state);
        let totals = totals(outcome.team, outcome.time);
        terminal::say_painted(&format!(
            "Team {} {state}: {totals}",
            paint(BOLD, &outcome.summary.team)
        ));
    }
}

pub(super) fn describe_leftover(
    Leftover { member, path, unlanded, branches }: &Leftover,
) -> String {
    let files = unlanded.iter().map(|file| file.display().to_string());
    let work: Listed = files.chain(branches.iter().map(|name| format!("branch {name}"))).collect();
    format!("{member} has work that never landed in {}: {work}", path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_back_off_is_announced_once_for_each_wait() {
        let mut causes = Causes::default();
        let announced =
            [0, 10, 999, 1000].map(|now| causes.is_new_delay("overloaded", Timestamp(now), 1000));
        assert_eq!(announced, [true, false, false, true]);
    }
}
