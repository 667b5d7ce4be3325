//! Decisions about shell commands.

use crate::files::READ_ONLY;
use crate::rule::Use;
use crate::shell::{Access, Call, FileUse, Script};
use crate::wildcard::{Phrase, Wildcard};
use crate::{Command, Decision, Policy, Rule, Standing, Target};

/// The most characters of a command that a reason repeats.
const QUOTED_CHARS: usize = 200;

impl Policy {
    pub(crate) fn decide_command(
        &self,
        command: &Command<'_>,
        standing: &Standing<'_>,
    ) -> Decision {
        let script = Script::parse(command.text, command.cwd, &self.places.home);
        Case { policy: self, command, standing, script: &script }.decide()
    }
}

/// One command under consideration.
struct Case<'a> {
    policy: &'a Policy,
    command: &'a Command<'a>,
    standing: &'a Standing<'a>,
    script: &'a Script,
}

impl Case<'_> {
    fn decide(&self) -> Decision {
        let Self { standing, command, .. } = self;
        let (refusals, questions): (Vec<_>, Vec<_>) =
            self.objections().partition(|objection| matches!(objection, Decision::Deny { .. }));
        if let Some(refusal) = refusals.into_iter().next() {
            return refusal;
        }
        if standing.is_read_only() && !standing.confined && !self.only_reads() {
            let reason =
                format!("Without a sandbox, {} could change files, and {READ_ONLY}", self.quoted());
            return Decision::Deny { reason };
        }
        if let Some(question) = questions.into_iter().next() {
            return question;
        }
        if self.is_named_exactly() {
            return Decision::EXPLICITLY;
        }
        if let Some(question) = self.doubt() {
            return question;
        }
        if self.is_covered() {
            return Decision::EXPLICITLY;
        }
        if standing.bypasses() {
            return self.write_outside().unwrap_or(Decision::EXPLICITLY);
        }
        let contained = standing.confined && !command.network;
        if contained && (standing.is_read_only() || standing.accepts_edits() || self.only_reads()) {
            return Decision::BY_DEFAULT;
        }
        let (why, flag) = match (standing.confined, command.network) {
            (false, _) => (": there is no sandbox to confine it", None),
            (true, true) => (": it asks for the network", None),
            (true, false) => ("", Some("--permission-mode acceptEdits")),
        };
        let suggestion = self.suggestion();
        let flag = flag.or(suggestion.is_none().then_some("--allowedTools Bash"));
        Decision::ask(&format!("Running {} needs approval{why}", self.quoted()), flag, suggestion)
    }

    /// What deny rules, ask rules and protected places have against the command.
    fn objections(&self) -> impl Iterator<Item = Decision> {
        let running = |call: &Call| format!("Running {}", quoted(call.text()));
        let denied = self.matching(self.policy.deny(), Call::matches);
        let asked = self.matching(self.policy.ask(), Call::matches);
        let files = self.script.files.iter().filter_map(|file| {
            let mut objections =
                self.judge(file, |target| self.object_to(file.access, target)).flatten();
            let first = objections.next()?;
            Some(objections.find(|other| matches!(other, Decision::Deny { .. })).unwrap_or(first))
        });
        // A rule may also spell out a whole pipeline, such as `curl * | sh`.
        let is_whole = |rule: &&Rule| {
            rule.command().is_some_and(|phrase| phrase.matches(self.command.text.trim()))
        };
        let whole = format!("Running {}", self.quoted());
        [
            denied.map(|(rule, call)| Decision::denied_by(rule, &running(call))),
            asked.map(|(rule, call)| Decision::asked_by(rule, &running(call))),
            self.policy.deny().find(is_whole).map(|rule| Decision::denied_by(rule, &whole)),
            self.policy.ask().find(is_whole).map(|rule| Decision::asked_by(rule, &whole)),
        ]
        .into_iter()
        .flatten()
        .chain(files)
    }

    fn object_to(&self, access: Access, target: Target<'_>) -> Option<Decision> {
        let Self { policy, standing, .. } = self;
        if access.reads() {
            return policy.object_to_read("Read", target, standing);
        }
        policy.refuse_command_write(target, standing).or_else(|| {
            let rule = policy.restriction(policy.ask(), &["Edit"], target, standing)?;
            Some(Decision::asked_by(rule, &format!("Changing {}", target.resolved.display())))
        })
    }

    /// Asks when something that cannot be known before the command runs could break a rule.
    fn doubt(&self) -> Option<Decision> {
        let Self { policy, script, standing, .. } = self;
        let restrictions = || policy.deny().chain(policy.ask());
        // A sandbox enforces the rules about files by itself.
        let about_files = || {
            restrictions()
                .find(|rule| rule.path("Read").or(rule.path("Edit")).is_some())
                .filter(|_| !standing.confined)
        };
        let (rule, why) = if let Some(why) = script.doubt {
            (restrictions().find(|rule| rule.command().is_some()).or_else(about_files)?, why)
        } else if let Some((rule, _)) = self.matching(restrictions(), Call::may_match) {
            (rule, "some of its words are known only when it runs")
        } else if script.files.iter().any(|file| file.paths.is_none()) {
            (about_files()?, "some of its files are known only when it runs")
        } else {
            return None;
        };
        let reason = format!(
            "Running {} needs approval: {why}, so it could break the rule {rule}. Write it out more plainly.",
            self.quoted()
        );
        Some(Decision::Ask { reason, suggestion: self.exact_rule(), by_rule: true })
    }

    fn matching<'r>(
        &self,
        mut rules: impl Iterator<Item = &'r Rule>,
        test: fn(&Call, &Phrase) -> bool,
    ) -> Option<(&'r Rule, &Call)> {
        rules.find_map(|rule| {
            let phrase = rule.command()?;
            Some((rule, self.script.calls.iter().find(|call| test(call, phrase))?))
        })
    }

    fn is_named_exactly(&self) -> bool {
        self.policy
            .allow()
            .filter_map(Rule::command)
            .any(|phrase| phrase.is_exactly(self.command.text.trim()))
    }

    /// Whether allow rules cover every part that is not harmless, and at least one part.
    fn is_covered(&self) -> bool {
        if self.policy.allow().any(|rule| rule.covers_whole_tool("Bash", Use::Grant)) {
            return true;
        }
        self.script.is_plain()
            && self.script.own_calls().any(|call| self.is_allowed(call))
            && self.uncovered().next().is_none()
            && self.redirects().all(|file| self.is_free(file))
    }

    fn uncovered(&self) -> impl Iterator<Item = &Call> {
        let is_harmless =
            |call: &Call| (self.standing.confined || call.is("cd")) && self.call_only_reads(call);
        self.script.own_calls().filter(move |call| !self.is_allowed(call) && !is_harmless(call))
    }

    fn is_allowed(&self, call: &Call) -> bool {
        self.policy.allow().filter_map(Rule::command).any(|phrase| call.is_granted_by(phrase))
    }

    fn only_reads(&self) -> bool {
        self.script.is_plain()
            && self.script.own_calls().all(|call| self.call_only_reads(call))
            && self.redirects().all(|file| file.access.reads() && self.is_free(file))
    }

    fn call_only_reads(&self, call: &Call) -> bool {
        call.reads_only.as_ref().is_some_and(|files| files.iter().all(|file| self.is_free(file)))
    }

    /// Whether the file tools could do this to the file unasked.
    fn is_free(&self, file: &FileUse) -> bool {
        let decide = |target: Target<'_>| match file.access.reads() {
            true => self.policy.decide_read("Read", target, self.standing),
            false => self.policy.decide_edit("Edit", target, self.standing),
        };
        file.paths.is_some()
            && self.judge(file, decide).all(|decision| matches!(decision, Decision::Allow { .. }))
    }

    fn write_outside(&self) -> Option<Decision> {
        let refuse = |target: Target<'_>| self.policy.refuse_outside("Edit", target, self.standing);
        let mut writes =
            self.script.files.iter().filter(|file| !self.standing.confined && !file.access.reads());
        writes.find_map(|file| self.judge(file, refuse).flatten().next())
    }

    fn redirects(&self) -> impl Iterator<Item = &FileUse> {
        self.script
            .files
            .iter()
            .filter(|file| matches!(file.access, Access::Input | Access::Output))
    }

    /// Applies `verdict` to each path that the file may have.
    fn judge<T>(
        &self,
        file: &FileUse,
        verdict: impl Fn(Target<'_>) -> T,
    ) -> impl Iterator<Item = T> {
        let paths = file.paths.iter().flatten();
        paths.map(move |written| {
            verdict(Target { written, resolved: &(self.command.resolve)(written) })
        })
    }

    /// A prefix rule if one such rule would cover the command, else a rule for just this command.
    fn suggestion(&self) -> Option<Rule> {
        let mut uncovered = self.uncovered();
        let is_simple = self.script.is_plain() && self.redirects().all(|file| self.is_free(file));
        let prefix = match (uncovered.next(), uncovered.next()) {
            (Some(call), None) if is_simple => call.prefix(),
            _ => None,
        };
        prefix
            .and_then(|prefix| Rule::suggest(&format!("Bash({prefix} *)")))
            .or_else(|| self.exact_rule())
    }

    /// A rule for just this command, unless it is too long ever to come again.
    fn exact_rule(&self) -> Option<Rule> {
        let text = self.command.text.trim();
        if text.is_empty() || text.chars().nth(QUOTED_CHARS).is_some() {
            return None;
        }
        // A rule reads a no-break space as a space, and would then allow another command.
        Rule::suggest(&format!("Bash({})", Wildcard::escape(text)))
            .filter(|rule| rule.command().is_some_and(|phrase| phrase.is_exactly(text)))
    }

    fn quoted(&self) -> String {
        quoted(self.command.text.trim())
    }
}

fn quoted(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}
