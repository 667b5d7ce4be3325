//! A member in a made-up file system, with short ways to ask what it may do.

use std::path::{Component, Path, PathBuf};

use kumi_core::PermissionMode;
use kumi_permissions::{
    Action, Command, Decision, Effect, Places, Policy, Rule, Rules, Standing, Target, split_rules,
};
use serde_json::Value;

pub(crate) const PROJECT: &str = "/home/u/app";
pub(crate) const WORKTREE: &str = "/home/u/.state/kumi/trees/ui";

const LINKS: [(&str, &str); 5] = [
    ("/home/u/app/out", "/srv/data"),
    ("/home/u/app/innocent", "/home/u/app/.env"),
    ("/home/u/app/hooks", "/home/u/app/.git/hooks"),
    ("/home/u/app/journal", "/home/u/.state/kumi/team.db"),
    ("/home/u/.claude/skills", "/home/u/dotfiles/skills"),
];

fn resolve(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut resolved, component| {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            name => resolved.push(name),
        }
        LINKS
            .iter()
            .find(|(link, _)| resolved == Path::new(link))
            .map_or(resolved, |(_, to)| to.into())
    })
}

#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) policy: Policy,
    pub(crate) standing: Standing<'static>,
}

pub(crate) fn member(mode: PermissionMode) -> Member {
    let places = Places {
        home: "/home/u".into(),
        project: PROJECT.into(),
        directories: vec!["/home/u/lib".into()],
        claude_config: "/home/u/.claude".into(),
        kumi_config: "/home/u/.config/kumi".into(),
        state: "/home/u/.state/kumi".into(),
    };
    let standing = Standing { mode, root: Path::new(PROJECT), read_only: false, confined: true };
    Member { policy: Policy::new(places, Rules::default()), standing }
}

fn parse(list: &str) -> Vec<Rule> {
    split_rules(list)
        .into_iter()
        .map(|rule| Rule::parse(rule, Path::new(PROJECT)).expect("it is valid"))
        .collect()
}

impl Member {
    pub(crate) fn with(&self, rules: Rules) -> Self {
        Self { policy: self.policy.with(rules), ..*self }
    }

    pub(crate) fn allowing(&self, list: &str) -> Self {
        self.with(Rules { allow: parse(list), ..Rules::default() })
    }

    pub(crate) fn asking(&self, list: &str) -> Self {
        self.with(Rules { ask: parse(list), ..Rules::default() })
    }

    pub(crate) fn denying(&self, list: &str) -> Self {
        self.with(Rules { deny: parse(list), ..Rules::default() })
    }

    pub(crate) fn unconfined(mut self) -> Self {
        self.standing.confined = false;
        self
    }

    pub(crate) fn read_only(mut self) -> Self {
        self.standing.read_only = true;
        self
    }

    pub(crate) fn in_worktree(mut self) -> Self {
        self.standing.root = Path::new(WORKTREE);
        self
    }

    pub(crate) fn does(&self, tool: &str, effect: Effect<'_>) -> Decision {
        self.policy.decide(&Action { tool, input: &Value::Null, effect }, &self.standing)
    }

    pub(crate) fn reads(&self, path: &str) -> Decision {
        let written = self.standing.root.join(path);
        self.does("Read", Effect::Read(Target { written: &written, resolved: &resolve(&written) }))
    }

    pub(crate) fn writes(&self, path: &str) -> Decision {
        let written = self.standing.root.join(path);
        self.does("Write", Effect::Edit(Target { written: &written, resolved: &resolve(&written) }))
    }

    pub(crate) fn runs(&self, text: &str) -> Decision {
        self.does("Bash", self.command(text, false))
    }

    pub(crate) fn runs_online(&self, text: &str) -> Decision {
        self.does("Bash", self.command(text, true))
    }

    pub(crate) fn command<'a>(&self, text: &'a str, network: bool) -> Effect<'a> {
        Effect::Run(Command { text, cwd: self.standing.root, network, resolve: &resolve })
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    Free,
    Granted,
    Asked,
    Denied,
}

pub(crate) fn verdict(decision: &Decision) -> Verdict {
    match decision {
        Decision::Allow { explicit: false } => Verdict::Free,
        Decision::Allow { explicit: true } => Verdict::Granted,
        Decision::Ask { .. } => Verdict::Asked,
        Decision::Deny { .. } => Verdict::Denied,
    }
}

pub(crate) fn reason(decision: Decision) -> String {
    match decision {
        Decision::Ask { reason, .. } | Decision::Deny { reason } => reason,
        Decision::Allow { .. } => panic!("it was allowed"),
    }
}

/// Asserts the verdict on each input, and reports all that differ.
#[track_caller]
pub(crate) fn expect(wanted: Verdict, decide: impl Fn(&str) -> Decision, inputs: &[&str]) {
    let decisions = inputs.iter().map(|input| (input, decide(input)));
    let wrong: Vec<_> = decisions
        .filter(|(_, decision)| verdict(decision) != wanted)
        .map(|it| format!("{it:?}"))
        .collect();
    assert!(wrong.is_empty(), "expected {wanted:?}:\n{}", wrong.join("\n"));
}
