//! A fault that a reviewer reports, and when two reports are of the same one.

use std::collections::HashSet;

use kumi_core::MemberName;
use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

/// How far apart two findings that are worded alike may point and still be the same.
const NEARBY_LINES: usize = 3;
/// How many earlier findings each is compared with. More than this near one line is a runaway.
const COMPARED: usize = 32;

/// How much a finding matters. Reviewers' other words for these are read too.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
#[allow(missing_docs, reason = "the words are the documentation")]
pub enum Severity {
    #[strum(to_string = "low", serialize = "minor", serialize = "nit", serialize = "info")]
    Low,
    #[strum(to_string = "medium", serialize = "moderate", serialize = "warning")]
    Medium,
    #[strum(to_string = "high", serialize = "major", serialize = "error")]
    High,
    #[strum(to_string = "critical", serialize = "blocker")]
    Critical,
}

/// What a reviewer says about a fault.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Opinion {
    /// What goes wrong.
    pub reason: String,
    /// What to change.
    pub fix: Option<String>,
}

/// A fault that one or more reviewers report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The highest that any of them gave it.
    pub severity: Severity,
    /// The file, from the project's root. It is empty if none was named.
    pub file: String,
    /// The line, from 1. It is 0 if none was named.
    pub line: usize,
    /// What the reviewer who rated it highest says.
    #[serde(flatten)]
    pub opinion: Opinion,
    /// What others say that is different.
    pub also: Vec<Opinion>,
    /// Who reports it.
    pub reviewers: Vec<MemberName>,
    /// Why it does not count, if it does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dismissed: Option<String>,
}

impl Finding {
    pub(crate) fn place(&self) -> String {
        match (self.file.as_str(), self.line) {
            ("", _) => "(no file)".to_owned(),
            (file, 0) => file.to_owned(),
            (file, line) => format!("{file}:{line}"),
        }
    }

    pub(crate) fn opinions(&self) -> impl Iterator<Item = &Opinion> {
        std::iter::once(&self.opinion).chain(&self.also)
    }

    pub(crate) fn reported_by(&self) -> String {
        self.reviewers.iter().map(MemberName::as_str).collect::<Vec<_>>().join(", ")
    }

    /// One reviewer that reports two things at a line means two things.
    fn is_same_as(&self, other: &Self) -> bool {
        let by_another = || other.reviewers.iter().all(|name| !self.reviewers.contains(name));
        self.file == other.file
            && self.line.abs_diff(other.line) <= NEARBY_LINES
            && match self.line == other.line {
                true => by_another() || self.opinion == other.opinion,
                false => by_another() && self.opinion.resembles(&other.opinion),
            }
    }

    fn absorb(&mut self, mut other: Self) {
        if other.severity > self.severity {
            std::mem::swap(self, &mut other);
        }
        for opinion in std::iter::once(other.opinion).chain(other.also) {
            if !self.opinions().any(|known| *known == opinion) {
                self.also.push(opinion);
            }
        }
        other.reviewers.retain(|name| !self.reviewers.contains(name));
        self.reviewers.append(&mut other.reviewers);
    }
}

impl Opinion {
    /// Whether the reasons share at least half of their words.
    fn resembles(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|opinion| {
            let words = opinion.reason.split(|c: char| !c.is_alphanumeric());
            words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect::<HashSet<_>>()
        });
        2 * ours.intersection(&theirs).count() >= ours.union(&theirs).count()
    }
}

/// Makes one finding of each set of duplicates, and puts the most severe first. No wording is lost.
pub(crate) fn merge(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    let mut merged: Vec<Finding> = Vec::new();
    for finding in findings {
        match merged.iter_mut().rev().take(COMPARED).find(|known| known.is_same_as(&finding)) {
            Some(known) => known.absorb(finding),
            None => merged.push(finding),
        }
    }
    merged.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    merged
}
