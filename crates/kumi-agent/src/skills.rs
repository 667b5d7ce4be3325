//! Puts a skill to use: its text, the commands in it, its rules and its hooks.

use std::time::Duration;

use kumi_config::{Invocation, Piece, Skill};
use kumi_permissions::{Rule, Rules};
use kumi_workspace::{Command, Exit, real};

use crate::{Seat, describe_run};

/// A command in a skill gathers context, which should be quick.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);

impl Seat {
    /// Applies `skill` to this member, and returns its text for the model.
    pub async fn use_skill(&self, skill: &Skill, arguments: &str) -> Result<String, String> {
        let text = self.expand_skill(skill, arguments).await?;
        self.adopt(skill);
        let (model, effort) = &mut self.state.lock().borrowed;
        (*model, *effort) = (skill.model.clone().or(model.take()), skill.effort.or(*effort));
        Ok(text)
    }

    /// Like [`Seat::use_skill`], for one that is part of the member's role and so has its model.
    pub async fn preload_skill(&self, skill: &Skill) -> Result<String, String> {
        self.expand_skill(skill, "").await.inspect(|_| self.adopt(skill))
    }

    /// Takes on the rules and hooks of `skill`.
    pub fn adopt(&self, skill: &Skill) {
        self.authority.add_skill_rules(self.rules_of(skill));
        let mut state = self.state.lock();
        if state.skills.insert(skill.name.clone()) {
            state.hooks = state.hooks.with(skill.hooks.iter().cloned());
        }
    }

    /// Ends the rules of the skills in use, as a new message from the user does.
    pub fn drop_skill_rules(&self) {
        self.authority.drop_skill_rules();
    }

    fn rules_of(&self, skill: &Skill) -> Rules {
        let parse = |texts: &[String]| -> Vec<Rule> {
            let rules = texts.iter().map(|text| Rule::parse(text, &self.authority.project()));
            let report =
                |error| self.commons.warn(format!("{}: {error}", skill.origin.path.display()));
            rules.filter_map(|rule| rule.map_err(report).ok()).collect()
        };
        Rules {
            allow: parse(&skill.allowed_tools),
            deny: parse(&skill.disallowed_tools),
            ask: Vec::new(),
        }
    }

    /// The text of `skill`, with its arguments and the output of its commands.
    pub async fn expand_skill(&self, skill: &Skill, arguments: &str) -> Result<String, String> {
        let path = &skill.origin.path;
        if skill.found_late && !self.authority.reads_unasked(&real(path)) {
            return Err(format!("You may not read {}.", path.display()));
        }
        let problems = self.commons.config.problems().iter().filter(|it| it.path == *path);
        problems.for_each(|problem| self.commons.warn(problem.to_string()));
        let invocation =
            Invocation { arguments, session_id: &self.commons.team, effort: self.effort() };
        let mut text =
            format!("Skill {}, whose files are in {}:\n", skill.name, skill.dir().display());
        for piece in skill.expand(&invocation).map_err(|error| error.to_string())? {
            match piece {
                Piece::Text(piece) => text += &piece,
                Piece::Command(command) => {
                    let output = self.run_inline(&command, self.rules_of(skill)).await;
                    text += &output
                        .map_err(|why| format!("Skill {} needs `{command}`: {why}", skill.name))?;
                }
            }
        }
        Ok(text)
    }

    async fn run_inline(&self, command: &str, rules: Rules) -> Result<String, String> {
        let network = self.allows_unasked(command, rules).await?;
        let (script, effects) = (self.script(command), self.effects());
        let ran = self
            .workspace
            .run(Command { script, timeout: COMMAND_TIMEOUT, network, effects })
            .await;
        let ran = ran.map_err(|refusal| refusal.to_string())?;
        if ran.exit == Exit::Code(0) {
            Ok(ran.output.trim_end().to_owned())
        } else {
            Err(describe_run(&ran))
        }
    }
}
