//! Gathers a team's findings: each checked against the reviewed version, challenged, and merged.

use std::collections::HashMap;
use std::path::Path;

use kumi_core::{MemberName, Origin, Returns, Stage, Task, Team};
use kumi_workspace::{Change, Env};

use crate::finding::merge;
use crate::reading::{self, Refutation};
use crate::{Finding, Severity};

/// Words of a member's that are not a finding.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remark {
    /// Whose.
    pub author: MemberName,
    /// What.
    pub text: String,
}

/// All that a team's reviewers have said.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Review {
    /// The verdicts: one, unless the diff was split.
    pub verdicts: Vec<Remark>,
    /// The findings that stand, the most severe first.
    pub findings: Vec<Finding>,
    /// Those that were refuted, or point at no real line.
    pub dismissed: Vec<Finding>,
    /// What reviewers said besides.
    pub remarks: Vec<Remark>,
    /// The reviewers whose answer is all prose, and is not "No findings".
    pub unstructured: Vec<MemberName>,
    /// The reviews and verdicts that are missing, and why.
    pub gaps: Vec<Remark>,
}

impl Review {
    /// Reads the results of `team`, if any of its tasks returns findings. It blocks, to ask git.
    pub fn of(team: &Team, root: &Path, env: &Env) -> Option<Self> {
        let returning = |shape| {
            team.tasks()
                .filter(move |task| task.spec.returns == Some(shape) && !is_repeated(team, task))
        };
        returning(Returns::Findings).next()?;
        let (mut review, mut version) = (Self::default(), Version::of(team, root, env));
        let mut findings = Vec::new();
        for task in returning(Returns::Findings) {
            if let Some(answer) = review.answer_to(task) {
                findings.extend(review.read_findings(answer, &mut version, task));
            }
        }
        for task in returning(Returns::Verdict) {
            if let Some(answer) = review.answer_to(task) {
                review.read_verdict(answer, &mut findings, &mut version, task);
            }
        }
        let (standing, dismissed) = findings.into_iter().partition(|it| it.dismissed.is_none());
        Some(Self { findings: merge(standing), dismissed: merge(dismissed), ..review })
    }

    /// How many findings stand that are at least this severe.
    pub fn count_from(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity >= severity).count()
    }

    /// The result of `task`, if it has one. Otherwise that is noted.
    fn answer_to(&mut self, task: &Task) -> Option<Remark> {
        let author = task.owner().cloned().or_else(|| task.id.as_str().parse().ok())?;
        let result = task.result.as_deref().unwrap_or_default();
        let text = match task.stage {
            Stage::Completed => return Some(Remark { author, text: result.to_owned() }),
            Stage::Failed => format!("Task {} failed: {result}", task.id),
            _ => format!("Task {} is not done.", task.id),
        };
        self.gaps.push(Remark { author, text });
        None
    }

    fn read_findings<'a>(
        &mut self,
        answer: Remark,
        version: &mut Version<'a>,
        task: &'a Task,
    ) -> Vec<Finding> {
        let Remark { author, text } = answer;
        let (mut findings, prose) =
            reading::findings(&text, &mut |name| version.find(task, name).is_some());
        for finding in &mut findings {
            finding.reviewers.push(author.clone());
            finding.dismissed = match version.find(task, &finding.file) {
                None if finding.file.is_empty() => Some("It names no line.".to_owned()),
                None => Some("The reviewed version has no such file.".to_owned()),
                Some((file, lines)) => {
                    finding.file = file;
                    let is_real = (1..=lines).contains(&finding.line);
                    (!is_real).then(|| format!("The reviewed version ends at line {lines}."))
                }
            };
        }
        if !prose.is_empty() {
            if findings.is_empty() && !prose.to_lowercase().contains("no findings") {
                self.unstructured.push(author.clone());
            }
            self.remarks.push(Remark { author, text: prose });
        }
        findings
    }

    /// Applies a verdict's refutations. One that matches no finding stays in its text.
    fn read_verdict<'a>(
        &mut self,
        answer: Remark,
        findings: &mut [Finding],
        version: &mut Version<'a>,
        task: &'a Task,
    ) {
        let Remark { author, text } = answer;
        let mut apply = |Refutation { file, line, reviewers, why }| {
            let file = version.find(task, &file).map_or(file, |(file, _)| file);
            // A model may well name the reviewer's copy of the task instead.
            let is_named = |name: &MemberName| {
                let name = name.as_str().to_lowercase();
                reviewers.iter().any(|it| *it == name || it.ends_with(&format!(".{name}")))
            };
            let mut refuted = 0;
            for finding in findings.iter_mut().filter(|it| it.line == line && it.file == file) {
                if reviewers.is_empty() || finding.reviewers.iter().any(is_named) {
                    finding.dismissed = Some(format!("Refuted by {author}: {why}"));
                    refuted += 1;
                }
            }
            refuted > 0
        };
        let rest = text.lines().filter(|line| !reading::refutation(line).is_some_and(&mut apply));
        let text = rest.collect::<Vec<_>>().join("\n").trim().to_owned();
        self.verdicts.extend((!text.is_empty()).then_some(Remark { author, text }));
    }
}

/// Whether a later round takes the place of `task`.
fn is_repeated(team: &Team, task: &Task) -> bool {
    let Origin::Copy { group, .. } = &task.origin else { return false };
    let mut following = task.blocks.iter().filter_map(|id| team.task(id).ok());
    following.any(|next| matches!(&next.origin, Origin::Copy { group: same, .. } if same == group))
}

/// The files as they were reviewed, whatever has happened to them since.
struct Version<'a> {
    root: &'a Path,
    env: &'a Env,
    /// Lines by commit and file, for all that was recorded or has been looked up.
    lines: HashMap<(Option<&'a str>, String), Option<usize>>,
}

impl<'a> Version<'a> {
    fn of(team: &'a Team, root: &'a Path, env: &'a Env) -> Self {
        let mut version = Self { root, env, lines: HashMap::new() };
        for task in team.tasks() {
            let Some(reviewed) = &task.spec.reviewed else { continue };
            let commit = reviewed.commit.as_deref();
            let recorded = reviewed.lines.iter();
            version
                .lines
                .extend(recorded.map(|(file, lines)| ((commit, file.clone()), Some(*lines))));
        }
        version
    }

    /// The file that the owner of `task` means by `name`, and its number of lines.
    fn find(&mut self, task: &'a Task, name: &str) -> Option<(String, usize)> {
        let commit = task.spec.reviewed.as_ref().and_then(|it| it.commit.as_deref());
        let name =
            Path::new(name).strip_prefix(self.root).ok().and_then(Path::to_str).unwrap_or(name);
        let name = Some(name.trim_start_matches("./")).filter(|name| !name.is_empty())?;
        let as_in_a_diff = name.strip_prefix("b/").or(name.strip_prefix("a/"));
        std::iter::once(name).chain(as_in_a_diff).find_map(|name| {
            let count = || Change::count_lines(self.root, self.env, commit, Path::new(name));
            let lines = self.lines.entry((commit, name.to_owned())).or_insert_with(count);
            lines.map(|lines| (name.to_owned(), lines))
        })
    }
}
