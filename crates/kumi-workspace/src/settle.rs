//! Brings what a command changed into the tree, and sums it up for the model.

use std::path::{Path, PathBuf};

use crate::error::{Refusal, Result};
use crate::ledger::Proposal;
use crate::member::Member;
use crate::version::{Found, State};
use crate::{Exit, Ran, Refused};

/// The most refusals to spell out, and the most of those that come with a diff.
const MAX_REFUSALS: usize = 20;
const MAX_DIFFS: usize = 3;

pub(crate) struct Settlement<'a> {
    pub member: &'a Member,
    /// False if the changes should have been thrown away, and nothing could hold them in.
    pub keep: bool,
    pub changed: Vec<PathBuf>,
    /// The files that had a version in between which their last does not build on, and its number.
    pub displaced: Vec<(PathBuf, i64)>,
    refused: Vec<Refused>,
}

impl<'a> Settlement<'a> {
    pub(crate) fn new(member: &'a Member, keep: bool) -> Self {
        Self { member, keep, changed: Vec::new(), displaced: Vec::new(), refused: Vec::new() }
    }

    /// Merges the command's versions of `paths`.
    pub(crate) fn merge(
        &mut self,
        paths: &[PathBuf],
        propose: impl Fn(&Path, Found) -> Result<Proposal>,
    ) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let (member, keep) = (self.member, self.keep);
        // What changes during a command that was not to write is most likely the user's own work,
        // which must not be put back.
        let permit = |path: &Path| if keep { member.permit(path) } else { Ok(()) };
        let author = member.author(&permit);
        for (path, verdict) in member.site.ledger.apply(paths, &author, propose)? {
            match verdict {
                Ok(applied) if applied.before == applied.after => {}
                Ok(applied) => {
                    member.shown.changed(&path, applied)?;
                    self.changed.push(member.name_of(&path).to_owned());
                }
                Err(rejected) => {
                    let refusal =
                        member.refusal(&path, rejected, self.refused.len() < MAX_DIFFS)?;
                    self.push(&path, &refusal);
                }
            }
        }
        Ok(())
    }

    pub(crate) fn deny(&mut self, path: &Path, reason: impl Into<String>) {
        let name = self.member.name_of(path).to_owned();
        self.push(path, &Refusal::Denied { path: name, reason: reason.into() });
    }

    fn push(&mut self, path: &Path, refusal: &Refusal) {
        let path = self.member.name_of(path).to_owned();
        self.refused.push(Refused { path, reason: refusal.to_string() });
    }

    /// What the model should know of displaced versions, if there are any.
    pub(crate) fn displacements(&self) -> String {
        let Some((name, number)) = self.displaced.first() else { return String::new() };
        let more = match self.displaced.len() - 1 {
            0 => String::new(),
            more => format!(", and so are {more} more such versions"),
        };
        format!(
            "{} was written more than once, and the replaced version is kept as number \
             {number}{more}. If the command did not write both, tell the user: they saved it meanwhile.",
            name.display()
        )
    }

    pub(crate) fn finish(mut self, exit: Exit, output: String) -> Ran {
        let more = self.refused.len().saturating_sub(MAX_REFUSALS);
        self.refused.truncate(MAX_REFUSALS);
        if let Some(last) = self.refused.last_mut().filter(|_| more > 0) {
            last.reason.push_str(&format!("\nChanges to {more} more files were refused too."));
        }
        Ran { exit, output, changed: self.changed, refused: self.refused }
    }
}

impl Member {
    /// The proposal of a command that left `mine` at `path`, which held `at_start` when it began.
    pub(crate) fn command_proposal(
        &self,
        path: &Path,
        at_start: Option<State>,
        mine: State,
        theirs: State,
    ) -> Result<Proposal> {
        if at_start == Some(mine) {
            return Ok(Proposal::new(theirs, theirs, theirs));
        }
        let known = match (self.shown.get(path)?, at_start) {
            (Some(seen), _) => seen.version,
            (None, Some(at_start)) => self.without_others_work(path, at_start)?,
            (None, None) => {
                let veto = "somebody outside the team saved it while your command ran. Read it, \
                            and run the command again";
                let proposal = Proposal::new(theirs, mine, theirs);
                return Ok(Proposal { veto: Some(veto.to_owned()), ..proposal });
            }
        };
        let base = match at_start {
            Some(found) if self.store().builds_on(known, found, mine)? => found,
            _ => known,
        };
        Ok(Proposal::new(base, mine, theirs))
    }

    /// `state` less the changes of other running tasks, which no command may overwrite unawares.
    fn without_others_work(&self, path: &Path, mut state: State) -> Result<State> {
        let own_task = self.warden.task();
        for record in self.store().listed_at(path)? {
            let task = record.credit.task.filter(|task| Some(task) != own_task.as_ref());
            let is_own = record.credit.member.as_ref() == Some(&self.name);
            if !is_own && task.is_some_and(|task| self.warden.is_running(&task)) {
                let undone = self.store().merge(record.after, record.before, state)?;
                state = undone.unwrap_or(record.before);
            }
        }
        Ok(state)
    }
}
