//! The built-in `/commands`. Any other text, a skill's name included, is sent to the host.

use kumi_client::{Command, Tone};
use kumi_core::{Address, MemberName, MemberSpec, PermissionMode, Reset, TaskId, TeamSpec};
use strum::{EnumMessage, IntoEnumIterator, VariantNames};

use crate::app::{App, Effect, Exit, View};
use crate::block::Block;
use crate::dialog::Dialog;
use crate::pages;
use crate::prompt::Choice;

/// Something that `/name` runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SlashCommand {
    /// Its name, without the slash.
    pub name: String,
    /// What it does.
    pub description: String,
}

/// Each comment is what the user is shown.
#[derive(Clone, Copy, strum::Display, strum::EnumString, strum::EnumIter, EnumMessage)]
#[strum(serialize_all = "lowercase")]
enum BuiltIn {
    /// Keys and commands
    Help,
    /// The task board
    Tasks,
    /// Mail, notes and events as one timeline
    Mail,
    /// Every member at once
    Grid,
    /// Tokens and cost by member, task and model
    Usage,
    /// NAME: select a member
    To,
    /// TEXT: tell every member
    All,
    /// NAME PROMPT: add a teammate
    Spawn,
    /// [NAME]: stop a teammate and free its tasks
    Stop,
    /// [MODEL]: show or change this member's model
    Model,
    /// MODE: set this member's permission mode
    Mode,
    /// Let the lead only coordinate, or work again
    Delegate,
    /// [FOCUS]: replace this conversation with a summary
    Compact,
    /// Start this conversation anew
    Clear,
    /// [TASK]: the changes of a task, or of the run
    Diff,
    /// [TASK]: take those changes back
    Undo,
    /// NAME: write this team as a team file
    Save,
    /// What was loaded, and from where
    Config,
    /// Leave, and let the team run on
    Detach,
    /// Leave
    #[strum(to_string = "quit", serialize = "exit")]
    Quit,
}

impl App {
    pub(crate) fn slash_commands(&self) -> Vec<SlashCommand> {
        let describe = |command: BuiltIn| SlashCommand {
            name: command.to_string(),
            description: command.get_documentation().unwrap_or_default().to_owned(),
        };
        let unshadowed = |command: &&SlashCommand| command.name.parse::<BuiltIn>().is_err();
        let own = self.project.commands.iter().filter(unshadowed).cloned();
        BuiltIn::iter().map(describe).chain(own).collect()
    }

    /// Runs `line` if it is a built-in command, and says whether it was.
    pub(crate) fn run_built_in(&mut self, line: &str) -> bool {
        let (name, argument) = split(line);
        let Some(Ok(command)) = name.strip_prefix('/').map(str::parse) else { return false };
        if let Err(refusal) = self.run(command, argument) {
            self.editor.set(line);
            self.remark(Tone::Bad, refusal);
        }
        true
    }

    fn run(&mut self, command: BuiltIn, argument: &str) -> Result<(), String> {
        let member = self.recipient().to_string();
        let given = Some(argument.to_owned()).filter(|argument| !argument.is_empty());
        let usage = || format!("/{command} {}", command.get_documentation().unwrap_or_default());
        match command {
            BuiltIn::To | BuiltIn::Grid if self.solo.is_some() => {
                return Err(format!("This pane shows only {member}."));
            }
            BuiltIn::Help => self.show_page("Help", pages::help(&self.slash_commands())),
            BuiltIn::Tasks => self.show(View::Board),
            BuiltIn::Mail => self.show(View::Timeline),
            BuiltIn::Grid => self.show(View::Grid),
            BuiltIn::Usage => self.show_page("Usage", pages::usage(&self.replica)),
            BuiltIn::Config => {
                self.show_page("Configuration", pages::configuration(self.team(), &self.project));
            }
            BuiltIn::To => {
                let found = self.team().member(&given.ok_or_else(usage)?).map_err(sentence)?;
                self.select(found.name().clone());
            }
            BuiltIn::All => self.send(Address::Everyone, given.ok_or_else(usage)?),
            BuiltIn::Spawn => self.command(spawn(&given.ok_or_else(usage)?)?),
            BuiltIn::Stop => self.stop(given.unwrap_or(member))?,
            BuiltIn::Model => self.change_model(member, given),
            BuiltIn::Mode => self.command(Command::SetMode { member, mode: mode(argument)? }),
            BuiltIn::Delegate => {
                self.command(Command::SetDelegate { on: !self.team().terms().delegate });
            }
            BuiltIn::Compact => {
                self.command(Command::Reset { member, reset: Reset::Compact(argument.to_owned()) });
            }
            BuiltIn::Clear => self.command(Command::Reset { member, reset: Reset::Clear }),
            BuiltIn::Diff => self.perform(Effect::Diff(self.task_named(given)?)),
            BuiltIn::Undo => self.confirm_undo(self.task_named(given)?),
            BuiltIn::Save => {
                let spec = TeamSpec::of(self.team()).ok_or("There are no teammates to save.")?;
                self.perform(Effect::Save(given.ok_or_else(usage)?, spec.into()));
            }
            BuiltIn::Detach => self.perform(Effect::Leave(Exit::Detached)),
            BuiltIn::Quit => self.quit(),
        }
        Ok(())
    }

    fn stop(&mut self, member: String) -> Result<(), String> {
        if member == MemberName::lead().as_str() {
            return Err("Name a teammate to stop. Esc interrupts the lead.".to_owned());
        }
        self.command(Command::Stop { member });
        Ok(())
    }

    fn change_model(&mut self, member: String, model: Option<String>) {
        if let Some(model) = model {
            return self.command(Command::SetModel { member, model });
        }
        let model = self.member().and_then(|member| member.profile.spec.model.clone());
        let model = model.unwrap_or_else(|| "the default model".to_owned());
        self.remark(Tone::Plain, format!("{member} uses {model}; /model MODEL changes that."));
    }

    fn task_named(&self, id: Option<String>) -> Result<Option<TaskId>, String> {
        let Some(id) = id else { return Ok(None) };
        let task = self.team().task(&id.parse().map_err(sentence)?).map_err(sentence)?;
        Ok(Some(task.id.clone()))
    }

    fn confirm_undo(&mut self, task: Option<TaskId>) {
        let whose = task.as_ref().map_or("this whole run".to_owned(), |id| format!("task {id}"));
        let body = format!("This takes back the changes of {whose}. Later changes stay.");
        let dialog = Dialog::new("Undo", [Block::Text(body)], Choice::Nothing)
            .option("Keep the changes", Choice::Nothing)
            .option("Take them back", Choice::Do(Effect::Undo(task)));
        self.confirmation = Some(dialog);
    }
}

fn split(line: &str) -> (&str, &str) {
    let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (first, rest.trim())
}

fn sentence(error: impl ToString) -> String {
    error.to_string()
}

fn spawn(argument: &str) -> Result<Command, String> {
    let (name, prompt) = split(argument);
    let prompt = Some(prompt.to_owned()).filter(|prompt| !prompt.is_empty());
    let member = MemberSpec { prompt, ..MemberSpec::named(name.parse().map_err(sentence)?) };
    Ok(Command::Spawn { member: member.into() })
}

fn mode(name: &str) -> Result<PermissionMode, String> {
    name.parse().map_err(|_| format!("The modes are {}.", PermissionMode::VARIANTS.join(", ")))
}
