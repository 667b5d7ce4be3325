//! What each key does. A key goes to the first of these that wants it: a confirmation, an armed
//! prompt, the search, the suggestions, the bindings that always hold, and the editor.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind};
use kumi_client::{Command, Tone};
use kumi_core::{Address, MemberName, PermissionMode, Verdict, limits};

use crate::app::{App, Effect, Exit, Search, View};
use crate::block::Block;
use crate::completion::{Menu, literal};
use crate::dialog::{Dialog, Pressed};
use crate::prompt::{self, Choice};
use crate::scroll::Move;

const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
const SHIFT: KeyModifiers = KeyModifiers::SHIFT;
const ALT: KeyModifiers = KeyModifiers::ALT;
const NONE: KeyModifiers = KeyModifiers::NONE;

const WHEEL_ROWS: isize = 3;

impl App {
    /// Takes in what the user did.
    pub fn handle(&mut self, event: Event, now: Instant) {
        let answering = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(key, now),
            Event::Paste(text) => {
                self.paste(&text);
                false
            }
            Event::Mouse(mouse) => return self.turn_wheel(mouse.kind, now),
            _ => return,
        };
        if let Some(prompt) = self.prompt.as_mut().filter(|_| !answering) {
            prompt.disarm(now);
        }
    }

    fn turn_wheel(&mut self, kind: MouseEventKind, now: Instant) {
        let step = match kind {
            MouseEventKind::ScrollUp => Move::Rows(-WHEEL_ROWS),
            MouseEventKind::ScrollDown => Move::Rows(WHEEL_ROWS),
            _ => return,
        };
        let armed = self.prompt_is_armed(now);
        match self.prompt.as_mut().filter(|prompt| armed && !prompt.dialog.scroll.shows_all()) {
            Some(prompt) => prompt.dialog.scroll.push(step),
            None => self.scroll.push(step),
        }
    }

    fn paste(&mut self, text: &str) {
        if text.len() > limits::TEXT_BYTES {
            let limit = limits::TEXT_BYTES;
            self.remark(Tone::Bad, format!("A message takes {limit} bytes at most; name a file."));
        } else if let Some(search) = &mut self.search {
            search.editor.paste(text.lines().next().unwrap_or_default());
            self.find();
        } else {
            self.editor.paste(text);
            self.menu = Menu::default();
        }
    }

    /// Returns whether the key only moved within the prompt.
    fn press(&mut self, key: KeyEvent, now: Instant) -> bool {
        self.remark = None;
        if let Some(dialog) = &mut self.confirmation {
            let cancels = (key.code, key.modifiers) == (KeyCode::Char('c'), CONTROL);
            if let Pressed::Answered(choice) =
                dialog.press(if cancels { KeyCode::Esc.into() } else { key })
            {
                self.confirmation = None;
                self.choose(choice);
            }
            return false;
        }
        let armed = self.prompt_is_armed(now);
        match self.prompt.as_mut().filter(|_| armed).map(|prompt| prompt.dialog.press(key)) {
            Some(Pressed::Moved) => return true,
            Some(Pressed::Answered(choice)) => self.choose(choice),
            Some(Pressed::Ignored) | None => {
                if !(self.press_in_search(key) || self.press_in_menu(key) || self.press_bound(key))
                {
                    self.press_in_editor(key);
                }
            }
        }
        false
    }

    fn choose(&mut self, choice: Choice) {
        match (choice, &mut self.prompt) {
            (Choice::Do(effect), _) => self.perform(effect),
            (Choice::Write { approval, approved }, Some(prompt)) => {
                prompt.writing = Some((approval, approved));
            }
            (Choice::Write { .. } | Choice::Nothing, _) => {}
        }
    }

    fn press_in_search(&mut self, key: KeyEvent) -> bool {
        let Some(search) = &mut self.search else { return false };
        match (key.code, key.modifiers) {
            (KeyCode::Esc, _) | (KeyCode::Char('c'), CONTROL) => self.search = None,
            (KeyCode::Enter | KeyCode::Up, _) | (KeyCode::Char('f'), CONTROL) => {
                self.scroll.push(Move::EarlierMatch);
            }
            (KeyCode::Down, _) => self.scroll.push(Move::LaterMatch),
            (KeyCode::PageUp | KeyCode::PageDown, _) => return false,
            _ => {
                search.editor.press(key);
                self.find();
            }
        }
        true
    }

    fn find(&mut self) {
        if let Some(Search { editor, pattern }) = &mut self.search {
            *pattern = literal(&editor.text()).filter(|_| !editor.is_empty());
            self.scroll.push(Move::Find);
        }
    }

    fn press_in_menu(&mut self, key: KeyEvent) -> bool {
        let Some(current) = self.menu.current().filter(|_| key.modifiers == NONE) else {
            return false;
        };
        let (text, count) = (current.text.clone(), self.menu.suggestions.len());
        match key.code {
            KeyCode::Up => self.menu.selected = (self.menu.selected + count - 1) % count,
            KeyCode::Down => self.menu.selected = (self.menu.selected + 1) % count,
            KeyCode::Esc => self.menu = Menu::default(),
            KeyCode::Enter if self.editor.word().0 == text => return false,
            KeyCode::Tab | KeyCode::Enter => {
                self.editor.complete(&format!("{text} "));
                self.menu = Menu::default();
            }
            _ => return false,
        }
        true
    }

    fn press_bound(&mut self, key: KeyEvent) -> bool {
        let whole_team = self.solo.is_none();
        match (key.code, key.modifiers) {
            (KeyCode::Char('c'), CONTROL) if !self.editor.is_empty() => {
                self.editor.take();
                self.menu = Menu::default();
            }
            (KeyCode::Char('c' | 'd'), CONTROL) if self.editor.is_empty() => self.quit(),
            (KeyCode::Char('z'), CONTROL) => self.perform(Effect::Background),
            (KeyCode::Char('l'), CONTROL) => self.perform(Effect::Repaint),
            (KeyCode::Char('o'), CONTROL) => self.unfolded = !self.unfolded,
            (KeyCode::Char('f'), CONTROL) => self.begin_search(),
            (KeyCode::Char('t'), CONTROL) => self.toggle(View::Board),
            (KeyCode::Char('r'), CONTROL) => self.toggle(View::Timeline),
            (KeyCode::Char('g'), CONTROL) if whole_team => self.toggle(View::Grid),
            (KeyCode::Up, SHIFT) | (KeyCode::Char('p'), CONTROL) if whole_team => self.step(-1),
            (KeyCode::Down, SHIFT) | (KeyCode::Char('n'), CONTROL) if whole_team => self.step(1),
            (KeyCode::Tab, NONE) if whole_team => self.step(1),
            (KeyCode::BackTab, _) | (KeyCode::Tab, SHIFT) => self.cycle_mode(),
            (KeyCode::Esc, _) => self.escape(),
            _ => return self.press_to_scroll(key),
        }
        true
    }

    fn press_to_scroll(&mut self, key: KeyEvent) -> bool {
        let reading = self.editor.is_empty()
            && (!matches!(self.view, View::Conversation) || !self.scroll.at_end());
        self.scroll.push(match (key.code, key.modifiers) {
            (KeyCode::PageUp, _) => Move::Pages(-1),
            (KeyCode::PageDown, _) => Move::Pages(1),
            (KeyCode::Up, ALT | CONTROL) => Move::Rows(-1),
            (KeyCode::Down, ALT | CONTROL) => Move::Rows(1),
            (KeyCode::Up, NONE) if reading => Move::Rows(-1),
            (KeyCode::Down, NONE) if reading => Move::Rows(1),
            (KeyCode::Home, _) if self.editor.is_empty() => Move::Start,
            (KeyCode::End, _) if self.editor.is_empty() => Move::End,
            _ => return false,
        });
        true
    }

    fn press_in_editor(&mut self, key: KeyEvent) {
        if self.editor.press(key) {
            if key.code == KeyCode::Char('@') {
                self.perform(Effect::ListFiles);
            }
        } else if self.editor.text().trim().is_empty() {
            if matches!(self.view, View::Grid) {
                self.show(View::Conversation);
            }
        } else {
            self.submit();
        }
        self.suggest();
    }

    /// Brings the suggestions up to date with the word at the cursor.
    pub(crate) fn suggest(&mut self) {
        let (word, first) = self.editor.word();
        self.menu = match word.split_at_checked(1).filter(|_| !self.editor.is_recalling()) {
            Some(("/", typed)) if first => Menu::of_commands(typed, self.slash_commands().iter()),
            Some(("@", typed)) => Menu::of_files(typed, &self.files),
            _ => Menu::default(),
        };
    }

    fn submit(&mut self) {
        let text = self.editor.take();
        if let Some((approval, approved)) = self.prompt.as_mut().and_then(|p| p.writing.take()) {
            let verdict = Verdict { approved, always: false, text: Some(text) };
            self.perform(prompt::answer(approval, verdict));
        } else if !self.run_built_in(&text) {
            self.send(Address::Member(self.recipient()), text);
        }
    }

    /// Whom typing goes to. A team that is still starting will have a lead.
    pub(crate) fn recipient(&self) -> MemberName {
        self.selected.clone().unwrap_or_else(MemberName::lead)
    }

    pub(crate) fn send(&mut self, to: Address, text: String) {
        self.command(Command::Send { to, text });
        if !matches!(self.view, View::Grid | View::Timeline) {
            self.show(View::Conversation);
        }
    }

    fn begin_search(&mut self) {
        if matches!(self.view, View::Grid) {
            self.show(View::Conversation);
        }
        self.search = Some(Search::default());
    }

    fn toggle(&mut self, view: View) {
        let shown = std::mem::discriminant(&view) == std::mem::discriminant(&self.view);
        self.show(if shown { View::Conversation } else { view });
    }

    fn step(&mut self, by: isize) {
        let members = self.replica.listed();
        let at = members.iter().position(|member| Some(member.name()) == self.selected.as_ref());
        let next = at.map_or(0, |at| (at as isize + by).rem_euclid(members.len() as isize));
        if let Some(member) = members.get(next.unsigned_abs()) {
            self.select(member.name().clone());
        }
    }

    /// Backs out of one thing, and with nothing left to back out of, interrupts.
    fn escape(&mut self) {
        if self.prompt.as_mut().and_then(|prompt| prompt.writing.take()).is_some() {
            return;
        }
        if !matches!(self.view, View::Conversation) {
            self.show(View::Conversation);
        } else if let Some(member) = self.member().filter(|member| member.has_work()) {
            self.command(Command::Interrupt { member: member.name().to_string() });
        } else {
            self.scroll.push(Move::End);
        }
    }

    /// The cycle never enters `bypassPermissions`, and only the lead's has delegate mode.
    fn cycle_mode(&mut self) {
        let Some(member) = self.member() else { return };
        let (name, is_lead) = (member.name().to_string(), member.name().is_lead());
        let current = member.profile.spec.permission_mode.unwrap_or_default();
        if is_lead && self.team().terms().delegate {
            return self.command(Command::SetDelegate { on: false });
        }
        let mode = match current {
            PermissionMode::Default => PermissionMode::AcceptEdits,
            PermissionMode::AcceptEdits => PermissionMode::Plan,
            _ => PermissionMode::Default,
        };
        if is_lead && current == PermissionMode::Plan {
            self.command(Command::SetDelegate { on: true });
        }
        self.command(Command::SetMode { member: name, mode });
    }

    pub(crate) fn quit(&mut self) {
        let leave = |exit| Choice::Do(Effect::Leave(exit));
        if self.solo.is_some() {
            self.perform(Effect::Leave(Exit::Detached));
        } else if self.replica.has_work() || self.unanswered > 0 {
            let body = [Block::Text("The team has work under way.".to_owned())];
            let dialog = Dialog::new("Quit", body, Choice::Nothing)
                .option("Pause it; `kumi --resume` carries on", leave(Exit::Paused))
                .option("Detach, and let it run; `kumi attach` returns", leave(Exit::Detached))
                .option("Stay", Choice::Nothing);
            self.confirmation = Some(dialog);
        } else {
            self.perform(Effect::Leave(Exit::Finished));
        }
    }
}
