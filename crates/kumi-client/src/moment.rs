//! A team's events and conversations as one sequence.

use std::iter;

use kumi_core::{Record, Timestamp};
use kumi_journal::{Commit, Entry, Line};

/// One step of a team's story.
#[derive(Debug, Clone, Copy)]
pub enum Moment<'a> {
    /// An event.
    Record(&'a Record),
    /// An addition to a conversation.
    Line(&'a Line),
}

impl Moment<'_> {
    /// When it happened.
    pub fn at(self) -> Timestamp {
        match self {
            Self::Record(record) => record.at,
            Self::Line(line) => line.at,
        }
    }
}

/// A commit's records and lines, merged by time.
pub fn moments(commit: &Commit) -> impl Iterator<Item = Moment<'_>> {
    let (mut records, mut lines) =
        (commit.records.iter().peekable(), commit.lines.iter().peekable());
    iter::from_fn(move || {
        // Within a millisecond, a reply is the cause of the events, and other lines follow from them.
        let comes_first = |line: &&Line| {
            records.peek().is_none_or(|record| {
                line.at < record.at
                    || (line.at == record.at && matches!(line.entry, Entry::Reply(_)))
            })
        };
        lines.next_if(comes_first).map(Moment::Line).or_else(|| records.next().map(Moment::Record))
    })
}
