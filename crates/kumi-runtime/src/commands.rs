//! Carries out what the user asks of a running team.

use kumi_client::{Command, Response};
use kumi_core::{Actor, Address, Letter, MemberName, PermissionMode, Step, Terms};
use kumi_hooks::Event;

use crate::crew::Crew;
use crate::team_tools::{Forked, fork};
use crate::{Cause, Error};

const USER: &Actor = &Actor::User;

impl Crew {
    pub(crate) async fn obey(&self, command: Command) -> Response {
        let done = match command {
            Command::Send { to, text } => self.send(to, text).await,
            Command::Suspend => {
                self.halt(Cause::Suspended);
                Ok(format!("Stopped team {}.", self.commons.team))
            }
            command => self.journal.transact(|team| self.steer(team, command)),
        };
        self.flush_warnings();
        done.map_err(|error| error.to_string())
    }

    fn steer(&self, team: &mut Step<'_>, command: Command) -> Result<String, Error> {
        let terms = team.terms().clone();
        Ok(match command {
            Command::Spawn { member } => {
                let said = format!("Spawned {}.", member.name);
                for profile in self.setup.recruit_all(team, vec![*member], USER)? {
                    team.spawn(profile)?;
                }
                said
            }
            Command::Stop { member } => {
                team.stop(USER, &member).map(|()| format!("Stopped {member}."))?
            }
            Command::Interrupt { member } => {
                let name = team.live_member(&member)?.name().clone();
                team.interrupt(&name);
                format!("Interrupted {name}.")
            }
            Command::Answer { approval, verdict } => {
                let said = if verdict.approved { "Approved." } else { "Refused." };
                team.answer(USER, approval, verdict).map(|()| said.to_owned())?
            }
            Command::Reset { member, reset } => team
                .reset(&member, reset)
                .map(|()| format!("{member} starts a new conversation."))?,
            Command::SetModel { member, model } => {
                let model = self.setup.models.find(Some(&model), None)?.info().spec();
                team.change_member(&member, Some(model.clone()), None)?;
                format!("{member} uses {model} from its next request.")
            }
            Command::SetMode { member, mode } => self.set_mode(team, &member, mode)?,
            Command::SetDelegate { on } => {
                team.set_terms(Terms { delegate: on, ..terms });
                format!("Delegate mode is {}.", if on { "on" } else { "off" })
            }
            Command::SetLimits { run, member, task } => {
                team.renew_terms(Terms { run, member, task, ..terms });
                "The new limits hold.".to_owned()
            }
            Command::Send { .. }
            | Command::Suspend
            | Command::Watch { .. }
            | Command::Join { .. } => {
                unreachable!("these are not steps of the team, and are taken earlier")
            }
        })
    }

    fn set_mode(
        &self,
        team: &mut Step<'_>,
        name: &str,
        mode: PermissionMode,
    ) -> Result<String, Error> {
        if mode == PermissionMode::BypassPermissions
            && self.setup.config.settings().permissions.bypass_disabled
        {
            return Err(Error::BypassDisabled);
        }
        team.set_mode(name, mode)?;
        Ok(format!("{name} is in {mode} mode."))
    }

    /// Sends the user's words, once their hooks have passed them and any `/skill` is spelt out.
    pub(crate) async fn send(&self, to: Address, mut text: String) -> Result<String, Error> {
        let event = Event::UserPromptSubmit { prompt: text.clone() };
        let hooks = match &to {
            Address::Member(name) => self.seat(name).await?.fire(event).await,
            Address::Everyone => self.fire(event).await,
        };
        if let Some(reason) = hooks.block.or(hooks.stop) {
            return Err(Error::Denied(format!(
                "a UserPromptSubmit hook refused the prompt: {reason}"
            )));
        }
        if let Address::Member(name) = &to {
            match self.spell_out(name, &text).await? {
                Some(Forked::Inline(skill)) => text = skill,
                Some(Forked::Started(subagent)) => return Ok(format!("Started {subagent}.")),
                None => {}
            }
        }
        let letter = Letter { to, text, expects_reply: false, reply_to: None };
        self.journal.transact(|team| {
            // The hooks may have taken longer than the team did.
            if team.is_closed() {
                return Err(Error::Ended);
            }
            // A seat passes its hooks' context on by itself.
            if letter.to == Address::Everyone {
                let names: Vec<_> = team.roster().map(|member| member.name().clone()).collect();
                for text in &hooks.context {
                    names.iter().for_each(|name| team.relay_hook(name, text, false));
                }
            }
            Ok(team.send(USER, letter)?)
        })?;
        Ok("Sent.".to_owned())
    }

    async fn spell_out(&self, name: &MemberName, text: &str) -> Result<Option<Forked>, Error> {
        let seat = self.seat(name).await?;
        seat.drop_skill_rules();
        let Some(line) = text.trim_start().strip_prefix('/') else { return Ok(None) };
        let (word, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let Some(skill) = self.setup.config.skill(word).filter(|skill| skill.user_invocable) else {
            return Ok(None);
        };
        fork(self, &seat, &skill, arguments.trim(), None).await.map(Some)
    }
}
