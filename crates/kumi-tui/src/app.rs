//! The UI's state. Keys and the host's reports go in; frames and effects come out. It does no I/O.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use jiff::tz::TimeZone;
use kumi_client::{Command, Response, Tone};
use kumi_core::{Actor, Member, MemberName, TaskId, Team, TeamSpec};
use kumi_journal::{Commit, Update};
use kumi_model::Catalog;
use regex::Regex;

use crate::block::{Block, Blocks};
use crate::completion::Menu;
use crate::dialog::Dialog;
use crate::editor::Editor;
use crate::prompt::{Choice, Prompt};
use crate::replica::Replica;
use crate::scroll::Scroll;
use crate::slash::SlashCommand;

/// What the UI knows of the project, besides what the team tells it.
#[derive(Default)]
pub struct Project {
    /// Its root.
    pub root: PathBuf,
    /// The skills and commands that the user can run.
    pub commands: Vec<SlashCommand>,
    /// Says what was loaded and from where, when `/config` asks.
    pub describe: Option<Box<dyn Fn() -> String>>,
    /// The models, for the sizes of their contexts.
    pub catalog: Option<Catalog>,
    /// The zone of the timeline's clock, if it is not UTC.
    pub time_zone: Option<TimeZone>,
}

/// Why the UI ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// The user left a team that had nothing to do.
    Finished,
    /// The user left the team to go on without them.
    Detached,
    /// The user had the team suspended.
    Paused,
    /// The host ended, or the one member that was shown did.
    Ended,
}

/// News for the UI.
#[derive(Debug)]
pub enum Report {
    /// All that the team has done so far, which replaces what was known.
    History(Commit),
    /// What it did next.
    Update(Update),
    /// What the host said to a command.
    Answered(Command, Response),
    /// The host is gone, or cannot be followed for this reason.
    Ended(Option<kumi_client::Error>),
    /// The project's files.
    Files(Vec<String>),
    /// The changes that `/diff` asked for.
    Diff(String),
    /// What came of anything else.
    Done(Response),
}

/// Something that the UI wants done.
#[derive(Debug, Clone)]
pub enum Effect {
    /// Send this to the host.
    Command(Command),
    /// List the project's files.
    ListFiles,
    /// Find the changes of a task, or of the run.
    Diff(Option<TaskId>),
    /// Take them back.
    Undo(Option<TaskId>),
    /// Write a team file with this name.
    Save(String, Box<TeamSpec>),
    /// Draw every cell again.
    Repaint,
    /// Hand the terminal back to the shell until `fg`.
    Background,
    /// End the UI.
    Leave(Exit),
}

/// What fills the middle of the screen.
#[derive(Debug)]
pub(crate) enum View {
    Conversation,
    Board,
    Timeline,
    Grid,
    Page { title: String, blocks: Blocks },
}

#[derive(Debug, Default)]
pub(crate) struct Search {
    pub(crate) editor: Editor,
    pub(crate) pattern: Option<Regex>,
}

/// The terminal UI on one team.
pub struct App {
    pub(crate) project: Project,
    /// The team's name, once it has one.
    pub(crate) name: String,
    /// The only member that is shown, in a pane.
    pub(crate) solo: Option<MemberName>,
    pub(crate) replica: Replica,
    pub(crate) selected: Option<MemberName>,
    pub(crate) view: View,
    pub(crate) scroll: Scroll,
    pub(crate) grid: HashMap<MemberName, Scroll>,
    pub(crate) unfolded: bool,
    pub(crate) editor: Editor,
    pub(crate) menu: Menu,
    pub(crate) files: Vec<String>,
    pub(crate) search: Option<Search>,
    pub(crate) prompt: Option<Prompt>,
    /// A question that follows from what the user just did. It takes every key.
    pub(crate) confirmation: Option<Dialog<Choice>>,
    /// A line for the user, until the next key.
    pub(crate) remark: Option<(Tone, String)>,
    pub(crate) effects: Vec<Effect>,
    /// Commands that the host has yet to answer.
    pub(crate) unanswered: usize,
    context_windows: HashMap<String, Option<u64>>,
}

impl App {
    /// A UI that has not heard from its team yet. With `solo`, it shows only that member.
    pub fn new(project: Project, solo: Option<MemberName>) -> Self {
        Self {
            project,
            name: String::new(),
            selected: solo.clone(),
            solo,
            replica: Replica::default(),
            view: View::Conversation,
            scroll: Scroll::following(),
            grid: HashMap::new(),
            unfolded: false,
            editor: Editor::default(),
            menu: Menu::default(),
            files: Vec::new(),
            search: None,
            prompt: None,
            confirmation: None,
            remark: None,
            effects: Vec::new(),
            unanswered: 0,
            context_windows: HashMap::new(),
        }
    }

    /// Says what the team is called.
    pub fn set_name(&mut self, name: &str) {
        name.clone_into(&mut self.name);
    }

    /// The team as the UI knows it.
    pub fn team(&self) -> &Team {
        &self.replica.team
    }

    /// Shows a line until the next key.
    pub fn remark(&mut self, tone: Tone, text: impl Into<String>) {
        self.remark = Some((tone, text.into()));
    }

    /// What the UI has come to want done.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// When the screen will next change with no news and no key.
    pub(crate) fn deadline(&self, now: Instant) -> Option<Instant> {
        self.prompt.as_ref()?.arms_at().filter(|at| *at > now)
    }

    /// Takes in news.
    pub fn receive(&mut self, report: Report) {
        match report {
            Report::History(history) => self.start_over(&history),
            Report::Update(Update::Commit(commit)) => self.commit(&commit),
            Report::Update(Update::Live(member, live)) => self.replica.stream(&member, live),
            Report::Answered(command, response) => self.answered(command, response),
            Report::Ended(_) => self.effects.push(Effect::Leave(Exit::Ended)),
            Report::Files(files) => {
                self.files = files;
                self.suggest();
            }
            Report::Diff(diff) if diff.is_empty() => {
                self.remark(Tone::Plain, "No file was changed.")
            }
            Report::Diff(diff) => {
                self.show_page("Changes", diff.lines().map(|line| Block::Diff(line.to_owned())));
            }
            Report::Done(Ok(text)) => self.remark(Tone::Good, text),
            Report::Done(Err(text)) => self.remark(Tone::Bad, text),
        }
    }

    fn start_over(&mut self, history: &Commit) {
        self.replica = Replica::default();
        self.grid.clear();
        self.commit(history);
        if !matches!(self.view, View::Page { .. }) {
            let view = std::mem::replace(&mut self.view, View::Conversation);
            self.show(view);
        }
        if !self.editor.has_history() {
            let own = self.replica.team.mail().iter().filter(|mail| mail.from == Actor::User);
            own.for_each(|mail| self.editor.remember(mail.letter.text.clone()));
        }
    }

    fn commit(&mut self, commit: &Commit) {
        self.replica.apply(commit);
        self.prompt = Prompt::next(self.prompt.take(), &self.replica, self.solo.as_ref());
        if self.selected.is_none() {
            self.selected = self.replica.listed().first().map(|member| member.name().clone());
        }
        if self.solo.is_some() && !self.member().is_some_and(Member::is_alive) {
            self.effects.push(Effect::Leave(Exit::Ended));
        }
    }

    fn answered(&mut self, command: Command, response: Response) {
        self.unanswered = self.unanswered.saturating_sub(1);
        match (command, response) {
            (Command::Send { text, .. }, Err(refusal)) => {
                if self.editor.is_empty() {
                    self.editor.set(&text);
                }
                self.remark(Tone::Bad, refusal);
            }
            (_, Err(refusal)) => self.remark(Tone::Bad, refusal),
            (Command::Stop { .. } | Command::Reset { .. } | Command::SetModel { .. }, Ok(said))
            | (Command::Interrupt { .. } | Command::Spawn { .. }, Ok(said)) => {
                self.remark(Tone::Plain, said);
            }
            (_, Ok(_)) => {}
        }
    }

    pub(crate) fn perform(&mut self, effect: Effect) {
        self.unanswered += usize::from(matches!(effect, Effect::Command(_)));
        self.effects.push(effect);
    }

    pub(crate) fn command(&mut self, command: Command) {
        self.perform(Effect::Command(command));
    }

    /// The selected member.
    pub(crate) fn member(&self) -> Option<&Member> {
        self.replica.team.member(self.selected.as_ref()?.as_str()).ok()
    }

    pub(crate) fn select(&mut self, member: MemberName) {
        self.selected = Some(member);
        if !matches!(self.view, View::Grid) {
            self.show(View::Conversation);
        }
    }

    pub(crate) fn show(&mut self, view: View) {
        self.scroll = match view {
            View::Board | View::Page { .. } => Scroll::from_top(),
            View::Conversation | View::Timeline | View::Grid => Scroll::following(),
        };
        self.view = view;
        self.search = None;
    }

    pub(crate) fn show_page(&mut self, title: &str, blocks: impl IntoIterator<Item = Block>) {
        self.show(View::Page { title: title.to_owned(), blocks: blocks.into_iter().collect() });
    }

    /// Whether the prompt takes keys: it has been in sight for a while, and nothing is being typed.
    pub(crate) fn prompt_is_armed(&self, now: Instant) -> bool {
        let waits = |prompt: &Prompt| {
            prompt.writing.is_none() && prompt.arms_at().is_some_and(|at| at <= now)
        };
        self.editor.is_empty() && self.search.is_none() && self.prompt.as_ref().is_some_and(waits)
    }

    /// Looks up the context sizes of the models that are new since the last frame.
    pub(crate) fn learn_models(&mut self) {
        let Some(catalog) = &self.project.catalog else { return };
        for model in self.replica.team.members().filter_map(|m| m.profile.spec.model.as_ref()) {
            if !self.context_windows.contains_key(model) {
                let size = catalog.resolve(Some(model)).ok().and_then(|m| m.info().context_window);
                self.context_windows.insert(model.clone(), size);
            }
        }
    }

    pub(crate) fn context_window(&self, member: &Member) -> Option<u64> {
        *self.context_windows.get(member.profile.spec.model.as_ref()?)?
    }
}
