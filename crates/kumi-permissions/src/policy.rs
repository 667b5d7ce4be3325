//! The rules and places of a team, and the one checkpoint for its actions.

use std::path::PathBuf;
use std::sync::Arc;

use crate::rule::{Use, host};
use crate::{Action, Decision, Effect, Places, Rule, Standing};

/// Rules by what they do. Deny comes before ask, and ask before allow, wherever each was written.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    /// What goes ahead unasked.
    pub allow: Vec<Rule>,
    /// What the user is asked about in every mode.
    pub ask: Vec<Rule>,
    /// What is refused in every mode.
    pub deny: Vec<Rule>,
}

/// What the user permits. Cheap to clone and to extend.
#[derive(Debug, Clone)]
pub struct Policy {
    pub(crate) places: Arc<Places>,
    layers: Vec<Arc<Rules>>,
}

impl Policy {
    /// A policy with these rules.
    pub fn new(places: Places, rules: Rules) -> Self {
        Self { places: Arc::new(places), layers: vec![Arc::new(rules)] }
    }

    /// This policy with more rules.
    #[must_use]
    pub fn with(&self, rules: Rules) -> Self {
        let mut policy = self.clone();
        policy.layers.push(Arc::new(rules));
        policy
    }

    /// This policy with one more working directory.
    #[must_use]
    pub fn with_directory(&self, directory: PathBuf) -> Self {
        let mut policy = self.clone();
        Arc::make_mut(&mut policy.places).directories.push(directory);
        policy
    }

    /// The folders that it was given.
    pub fn places(&self) -> &Places {
        &self.places
    }

    /// Whether a deny rule covers every call of the tool, so that the model should not be offered it.
    pub fn hides(&self, tool: &str) -> bool {
        self.deny().any(|rule| rule.covers_whole_tool(tool, Use::Restrict))
    }

    /// Decides whether the member may take the action.
    ///
    /// In `dontAsk` mode this still asks: a hook may answer, and failing that the caller refuses.
    pub fn decide(&self, action: &Action<'_>, standing: &Standing<'_>) -> Decision {
        let what = || format!("This {} call", action.tool);
        if let Some(rule) = self.deny().find(|rule| rule.covers(action, Use::Restrict)) {
            return Decision::denied_by(rule, &what());
        }
        let granted = self.allow().any(|rule| rule.covers(action, Use::Grant));
        let decision = match action.effect {
            Effect::Read(target) => self.decide_read(action.tool, target, standing),
            Effect::Edit(target) => self.decide_edit(action.tool, target, standing),
            Effect::Run(command) => self.decide_command(&command, standing),
            _ if granted || standing.bypasses() => Decision::EXPLICITLY,
            Effect::Fetch(url) => Decision::ask(
                &format!("Fetching from {} needs approval", host(url)),
                None,
                Rule::suggest(&format!("WebFetch(domain:{})", host(url)))
                    .or_else(|| Rule::suggest("WebFetch")),
            ),
            Effect::Mcp => Decision::ask(
                &format!("Calling {} needs approval", action.tool),
                None,
                Rule::suggest(action.tool),
            ),
            Effect::Agent(_) | Effect::Skill { .. } | Effect::Other => Decision::BY_DEFAULT,
        };
        match self.ask().find(|rule| rule.covers(action, Use::Restrict)) {
            Some(rule) if !matches!(decision, Decision::Deny { .. }) => {
                Decision::asked_by(rule, &what())
            }
            _ => decision,
        }
    }

    pub(crate) fn allow(&self) -> impl Iterator<Item = &Rule> {
        self.layers.iter().flat_map(|layer| &layer.allow)
    }

    pub(crate) fn ask(&self) -> impl Iterator<Item = &Rule> {
        self.layers.iter().flat_map(|layer| &layer.ask)
    }

    pub(crate) fn deny(&self) -> impl Iterator<Item = &Rule> {
        self.layers.iter().flat_map(|layer| &layer.deny)
    }
}
