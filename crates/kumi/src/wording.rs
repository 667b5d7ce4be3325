//! Numbers, times and commands, as a user reads them.

use std::time::Duration;

pub(crate) use kumi_client::count;
use kumi_core::{Money, TaskStatus, Team};

pub(crate) fn dollars(usd: f64) -> String {
    Money::from_usd(usd).unwrap_or_default().to_string()
}

/// A length of time, to the precision that matters at its size.
pub(crate) fn duration(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{}ms", time.as_millis()),
        1..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// A name as one word of a command that the user may paste into a shell.
pub(crate) fn word(name: &str) -> String {
    shlex::try_quote(name).map_or_else(|_| name.to_owned(), String::from)
}

/// How many of a team's tasks are completed, and how many there are.
pub(crate) fn tasks_done(team: &Team) -> (usize, usize) {
    let completed = team.tasks().filter(|task| task.status() == TaskStatus::Completed);
    (completed.count(), team.tasks().count())
}

/// A team's tasks, requests, cost and savings on one line, with the time if it is known.
pub(crate) fn totals(team: &Team, time: Option<Duration>) -> String {
    let account = team.account();
    let (done, tasks) = tasks_done(team);
    let tokens = account.usage.total_tokens();
    let unpriced = account.cost == Money::ZERO && tokens > 0;
    let parts = [
        (tasks > 0).then(|| format!("{done} of {} done", count(tasks, "task"))),
        Some(count(account.requests, "request")),
        time.map(duration),
        Some(if unpriced { count(tokens, "token") } else { account.cost.to_string() }),
        team.word_unknown_cost(),
        (account.saved() > Money::ZERO).then(|| format!("{} saved by caching", account.saved())),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn longer_times_are_coarser() {
        let times =
            [42, 1_420, 61_000, 7_380_000].map(|millis| duration(Duration::from_millis(millis)));
        assert_eq!(times, ["42ms", "1.4s", "1m 1s", "2h 3m"]);
    }

    #[test]
    fn a_name_with_a_space_is_quoted() {
        assert_eq!([word("review-3f2a"), word("my team")], ["review-3f2a", "'my team'"]);
    }
}
