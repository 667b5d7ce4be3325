//! Decisions about reading and changing files.

use std::path::{Path, PathBuf};

use crate::decision::quote;
use crate::places::{Writer, normalize};
use crate::rule::Use;
use crate::{Decision, Policy, Rule, Standing, Target};

/// Files that a deny rule keeps a member from reading: those that match, and all below them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hidden {
    /// An absolute path with no wildcard in it. It need not exist.
    pub base: PathBuf,
    /// A glob below `base`, in which `*` stops at `/`. With none, `base` itself is hidden.
    pub glob: Option<String>,
}

impl Policy {
    /// Whether a search that was allowed may show this file. No deny or ask rule may cover it.
    pub fn may_read(&self, path: &Path, standing: &Standing<'_>) -> bool {
        let target = Target::plain(path);
        !self.places.is_state(path, standing.root)
            && self
                .restriction(self.deny().chain(self.ask()), &["Read"], target, standing)
                .is_none()
    }

    /// Whether a confined command's change to this file may be kept. The error is for the model.
    pub fn may_change(&self, path: &Path, standing: &Standing<'_>) -> Result<(), String> {
        match self.refuse_command_write(Target::plain(path), standing) {
            Some(Decision::Deny { reason }) => Err(reason),
            _ => Ok(()),
        }
    }

    /// What Read denials cover, for the sandbox to hide. Kumi's state folder is not listed.
    pub fn hidden(&self, standing: &Standing<'_>) -> Vec<Hidden> {
        let mut hidden = Vec::new();
        for pattern in self.deny().filter_map(|rule| rule.path("Read")) {
            let parts: Vec<&str> = pattern.restricting_glob().split('/').collect();
            let fixed =
                parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).count();
            let (folders, rest) = parts.split_at(fixed);
            let glob = (!matches!(rest, [] | ["**"])).then(|| rest.join("/"));
            for mut base in pattern.bases(&self.places, Use::Restrict) {
                base.extend(folders);
                let own =
                    base.strip_prefix(&self.places.project).map(|rest| standing.root.join(rest));
                for base in [Some(base), own.ok()].into_iter().flatten() {
                    let entry = Hidden { base: normalize(&base), glob: glob.clone() };
                    if !hidden.contains(&entry) {
                        hidden.push(entry);
                    }
                }
            }
        }
        hidden
    }

    pub(crate) fn decide_read(
        &self,
        tool: &str,
        target: Target<'_>,
        standing: &Standing<'_>,
    ) -> Decision {
        if let Some(objection) = self.object_to_read(tool, target, standing) {
            return objection;
        }
        if standing.bypasses() || self.rules_name(tool, target, standing) {
            return Decision::EXPLICITLY;
        }
        let written = normalize(target.written);
        // Users often link their agents and skills in from elsewhere.
        let by_shared_link = written == target.written && self.places.is_shared(&written);
        if self.is_inside(target.resolved, standing)
            || target.resolved.starts_with(&self.places.project)
            || self.places.is_shared(target.resolved)
            || by_shared_link
        {
            return Decision::BY_DEFAULT;
        }
        Decision::ask(
            &format!(
                "Reading {} needs approval: it is outside the working directories",
                describe(target)
            ),
            Some(&add_dir(target)),
            rule_for("Read", target.resolved),
        )
    }

    pub(crate) fn decide_edit(
        &self,
        tool: &str,
        target: Target<'_>,
        standing: &Standing<'_>,
    ) -> Decision {
        let what = format!("Changing {}", describe(target));
        if standing.is_read_only() {
            return Decision::Deny { reason: format!("{what} is refused: {READ_ONLY}") };
        }
        if let Some(refusal) = self
            .refuse_write(tool, target, standing)
            .or_else(|| self.refuse_outside(tool, target, standing))
        {
            return refusal;
        }
        if let Some(rule) = self.restriction(self.ask(), &[tool], target, standing) {
            return Decision::asked_by(rule, &what);
        }
        if standing.bypasses() {
            return Decision::EXPLICITLY;
        }
        if self.is_protected(target, standing, Writer::Tool) {
            let problem = format!("{what} needs approval each time: it is protected configuration");
            return Decision::ask(&problem, Some("--permission-mode bypassPermissions"), None);
        }
        if self.rules_name(tool, target, standing)
            || self.allow().any(|rule| rule.covers_whole_tool(tool, Use::Grant))
        {
            return Decision::EXPLICITLY;
        }
        if standing.accepts_edits() {
            return Decision::BY_DEFAULT;
        }
        Decision::ask(
            &format!("{what} needs approval"),
            Some("--permission-mode acceptEdits"),
            Rule::suggest("Edit"),
        )
    }

    /// What stands against a read in every mode.
    pub(crate) fn object_to_read(
        &self,
        tool: &str,
        target: Target<'_>,
        standing: &Standing<'_>,
    ) -> Option<Decision> {
        let what = || format!("Reading {}", describe(target));
        self.refuse_state(target, standing)
            .or_else(|| {
                Some(Decision::denied_by(
                    self.restriction(self.deny(), &[tool], target, standing)?,
                    &what(),
                ))
            })
            .or_else(|| {
                Some(Decision::asked_by(
                    self.restriction(self.ask(), &[tool], target, standing)?,
                    &what(),
                ))
            })
    }

    /// Why no command may write the file, whoever approves it.
    pub(crate) fn refuse_command_write(
        &self,
        target: Target<'_>,
        standing: &Standing<'_>,
    ) -> Option<Decision> {
        self.refuse_write("Edit", target, standing).or_else(|| {
            (!standing.bypasses() && self.is_protected(target, standing, Writer::Command)).then(
                || Decision::Deny {
                    reason: format!(
                        "A command may not change {}: it is protected configuration. \
                     Use Edit or Write, which the user can approve.",
                        describe(target)
                    ),
                },
            )
        })
    }

    pub(crate) fn refuse_outside(
        &self,
        tool: &str,
        target: Target<'_>,
        standing: &Standing<'_>,
    ) -> Option<Decision> {
        if self.is_inside(target.resolved, standing) || self.rules_name(tool, target, standing) {
            return None;
        }
        let reason = format!(
            "Changing {} is refused: it is outside the working directories of this member, whose tree is {}. \
             The user can allow it with {}.",
            describe(target),
            standing.root.display(),
            add_dir(target)
        );
        Some(Decision::Deny { reason })
    }

    fn refuse_write(
        &self,
        tool: &str,
        target: Target<'_>,
        standing: &Standing<'_>,
    ) -> Option<Decision> {
        self.refuse_state(target, standing).or_else(|| {
            let rule = self.restriction(self.deny(), &[tool, "Read"], target, standing)?;
            Some(Decision::denied_by(rule, &format!("Changing {}", describe(target))))
        })
    }

    fn refuse_state(&self, target: Target<'_>, standing: &Standing<'_>) -> Option<Decision> {
        self.places.is_state(target.resolved, standing.root).then(|| Decision::Deny {
            reason: format!(
                "{} is part of Kumi's own state, which no mode or rule opens.",
                describe(target)
            ),
        })
    }

    /// The first of `rules` whose pattern covers either the link or its target, for one of `tools`.
    pub(crate) fn restriction<'r>(
        &self,
        rules: impl Iterator<Item = &'r Rule>,
        tools: &[&str],
        target: Target<'_>,
        standing: &Standing<'_>,
    ) -> Option<&'r Rule> {
        let mut patterns = rules
            .filter_map(|rule| Some((rule, tools.iter().find_map(|tool| rule.path(tool))?)))
            .peekable();
        patterns.peek()?;
        let mut paths = vec![normalize(target.written), target.resolved.to_owned()];
        paths.extend([0, 1].map(|index| self.places.in_project(&paths[index], standing.root)));
        paths.sort();
        paths.dedup();
        patterns
            .find(|(_, pattern)| {
                paths.iter().any(|path| pattern.covers(path, &self.places, Use::Restrict))
            })
            .map(|(rule, _)| rule)
    }

    /// Whether allow rules name the file's target, and the link too unless that is in a working directory.
    fn rules_name(&self, tool: &str, target: Target<'_>, standing: &Standing<'_>) -> bool {
        let names = |path: &Path| {
            // A rule about the project means this member's tree, not the user's.
            let beside_worktree =
                path.starts_with(&self.places.project) && !self.is_inside(path, standing);
            let path = self.places.in_project(path, standing.root);
            !beside_worktree
                && self.allow().any(|rule| rule.covers_path(tool, &path, &self.places, Use::Grant))
        };
        let written = normalize(target.written);
        names(target.resolved) && (names(&written) || self.is_inside(&written, standing))
    }

    fn is_inside(&self, path: &Path, standing: &Standing<'_>) -> bool {
        path.starts_with(standing.root)
            || self.places.directories.iter().any(|folder| path.starts_with(folder))
    }

    fn is_protected(&self, target: Target<'_>, standing: &Standing<'_>, writer: Writer) -> bool {
        [&normalize(target.written), target.resolved]
            .iter()
            .any(|path| self.places.is_protected(path, standing.root, writer))
    }
}

/// Why a read-only member is refused.
pub(crate) const READ_ONLY: &str = "this member is read-only, because it has no edit tools or its plan is not \
                                    approved. Report what should change instead.";

fn describe(target: Target<'_>) -> String {
    let written = normalize(target.written);
    if written == target.resolved {
        written.display().to_string()
    } else {
        format!("{} (which leads to {})", written.display(), target.resolved.display())
    }
}

fn add_dir(target: Target<'_>) -> String {
    let parent = target.resolved.parent().filter(|parent| parent.parent().is_some());
    format!("--add-dir {}", quote(&parent.unwrap_or(target.resolved).to_string_lossy()))
}

fn rule_for(tool: &str, path: &Path) -> Option<Rule> {
    Rule::suggest(&format!("{tool}(/{})", globset::escape(path.to_str()?)))
}
