//! A member's set of hooks, and the choice of those that an event fires.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::future::join_all;
use kumi_config::{Handler, Hook, HookEvent};
use kumi_permissions::{Places, Rule, RuleError};
use kumi_shell::Env;
use kumi_web::{Clients, Proxies};

use crate::background::Background;
use crate::run::{Run, Team};
use crate::{Caller, Event, Judge, Outcome};

/// What all of a team's hooks run with.
pub struct Setup {
    /// The folders that `CLAUDE_PROJECT_DIR` and the paths in an `if` are taken from.
    pub places: Places,
    /// The environment that command hooks start from.
    pub env: Env,
    /// An existing private folder, for `CLAUDE_ENV_FILE`.
    pub scratch: PathBuf,
    /// Answers `prompt` hooks.
    pub judge: Arc<dyn Judge>,
}

/// The hooks that apply to a member. Cheap to clone and to extend.
#[derive(Clone)]
pub struct Hooks {
    team: Arc<Team>,
    background: Arc<Background>,
    layers: Vec<Arc<[Entry]>>,
}

struct Entry {
    hook: Arc<Hook>,
    condition: Option<Result<Rule, RuleError>>,
    fired: AtomicBool,
}

impl Hooks {
    /// The hooks of a whole team.
    pub fn new(hooks: impl IntoIterator<Item = Hook>, setup: Setup) -> Self {
        let team = Arc::new(Team { clients: Clients::new(Proxies::from_env(&setup.env)), setup });
        Self { team, background: Arc::default(), layers: Vec::new() }.with(hooks)
    }

    /// These hooks, and those of an agent or a skill.
    #[must_use]
    pub fn with(&self, hooks: impl IntoIterator<Item = Hook>) -> Self {
        let project = &self.team.setup.places.project;
        let entry = |hook: Hook| Entry {
            condition: hook.condition.as_deref().map(|rule| Rule::parse(rule, project)),
            hook: Arc::new(hook),
            fired: AtomicBool::new(false),
        };
        let mut extended = self.clone();
        extended.layers.push(hooks.into_iter().map(entry).collect());
        extended
    }

    /// Like [`with`](Self::with), for the agent file of a subagent, where `Stop` means `SubagentStop`.
    #[must_use]
    pub fn with_subagent(&self, hooks: impl IntoIterator<Item = Hook>) -> Self {
        self.with(hooks.into_iter().map(|hook| match hook.event {
            HookEvent::Stop => Hook { event: HookEvent::SubagentStop, ..hook },
            _ => hook,
        }))
    }

    /// Whether there are no hooks at all.
    pub fn is_empty(&self) -> bool {
        self.entries().next().is_none()
    }

    /// Whether any hook is declared for the event.
    pub fn has(&self, event: HookEvent) -> bool {
        self.entries().any(|entry| entry.hook.event == event)
    }

    /// Whether [`fire`](Self::fire) would run anything, so that the files that hooks read must be current.
    pub fn would_run(&self, caller: &Caller, event: &Event<'_>) -> bool {
        self.entries().any(|entry| entry.applies(caller, event, &self.team.setup.places))
    }

    /// Runs the event's hooks side by side. Dropping the future ends all but the `async` ones.
    pub async fn fire(&self, caller: &Caller, event: Event<'_>) -> Outcome {
        let chosen = self.choose(caller, &event);
        if chosen.is_empty() {
            return Outcome::default();
        }
        let input: Arc<str> = format!("{}\n", event.input(caller)).into();
        let mut outcome = Outcome::default();
        let mut awaited = Vec::new();
        for entry in chosen {
            if let Some(Err(error)) = &entry.condition {
                outcome
                    .warnings
                    .push(format!("A {} hook runs for every call, because {error}.", event.kind()));
            }
            let run = Run {
                team: self.team.clone(),
                hook: entry.hook.clone(),
                caller: caller.clone(),
                input: input.clone(),
            };
            match entry.hook.handler {
                Handler::Command { background: true, .. } => self.background.start(run),
                _ => awaited.push(run.finish()),
            }
        }
        let mut outcome = join_all(awaited).await.into_iter().fold(outcome, Outcome::merge);
        outcome.warnings.extend(self.background.take_warnings());
        outcome
    }

    /// Gives the team's `async` hooks this long to finish, ends the rest, and returns their last warnings.
    pub async fn settle(&self, grace: Duration) -> Vec<String> {
        self.background.settle(grace).await;
        self.background.take_warnings()
    }

    fn choose(&self, caller: &Caller, event: &Event<'_>) -> Vec<&Entry> {
        let mut chosen: Vec<&Entry> = Vec::new();
        for entry in
            self.entries().filter(|entry| entry.applies(caller, event, &self.team.setup.places))
        {
            let is_spent = entry.hook.once && entry.fired.swap(true, Ordering::Relaxed);
            if !is_spent && !chosen.iter().any(|earlier| earlier.repeats(entry)) {
                chosen.push(entry);
            }
        }
        chosen
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.layers.iter().flat_map(|layer| layer.iter())
    }
}

impl Entry {
    fn applies(&self, caller: &Caller, event: &Event<'_>, places: &Places) -> bool {
        self.hook.event == event.kind()
            && !self.fired.load(Ordering::Relaxed)
            && event.match_key(caller).is_none_or(|key| self.hook.matcher.matches(key))
            && match (&self.condition, event.call()) {
                (Some(_), None) => false,
                (Some(Ok(rule)), Some(call)) => rule.concerns(&call.action, places, &caller.root),
                // A guard whose condition cannot be read must not be skipped.
                (Some(Err(_)), Some(_)) | (None, _) => true,
            }
    }

    /// The same text means another program in another plugin or skill.
    fn repeats(&self, other: &Self) -> bool {
        let (a, b) = (&self.hook, &other.hook);
        a.handler == b.handler && a.origin.plugin == b.origin.plugin && a.skill_dir == b.skill_dir
    }
}
