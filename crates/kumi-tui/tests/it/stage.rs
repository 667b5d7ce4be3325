//! A team, the UI on it, a screen and a clock, with the test in the host's place.

use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use kumi_client::Command;
use kumi_core::{
    Actor, Bill, GateOutcome, Kind, Letter, MemberName, MemberSpec, Money, Profile, Question,
    Quote, Scope, Step, TaskChange, TaskId, TaskSpec, TaskStatus, Team, Terms, Timestamp, Usage,
};
use kumi_journal::{Commit, Entry, Line, Live, ToolOutput, Update};
use kumi_model::{Reply, Stop, ToolCall};
use kumi_tui::{App, Effect, Project, Report, SlashCommand};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use serde_json::{Value, json};

pub(crate) const LEAD: &str = "team-lead";

pub(crate) struct Stage {
    pub(crate) app: App,
    pub(crate) terminal: Terminal<TestBackend>,
    team: Team,
    clock: Timestamp,
    now: Instant,
}

pub(crate) fn name(name: &str) -> MemberName {
    name.parse().expect("a valid name")
}

fn id(id: &str) -> TaskId {
    id.parse().expect("a valid id")
}

pub(crate) fn profile(member: &str, model: &str) -> Profile {
    let spec = MemberSpec { model: Some(model.to_owned()), ..MemberSpec::named(name(member)) };
    let kind = if member == LEAD { Kind::Lead } else { Kind::Teammate };
    Profile { spec, kind, creator: Actor::User, can_edit: true }
}

fn task(task: &str, subject: &str, owner: &str, blocked_by: &[&str]) -> TaskSpec {
    TaskSpec {
        id: Some(id(task)),
        subject: subject.to_owned(),
        owner: Some(name(owner)),
        blocked_by: blocked_by.iter().copied().map(id).collect(),
        ..TaskSpec::default()
    }
}

pub(crate) fn bash(command: &str) -> Question {
    Question::Tool {
        tool: "Bash".to_owned(),
        detail: command.to_owned(),
        reason: "It needs the network.".to_owned(),
        rule: Some("Bash(npm install:*)".to_owned()),
    }
}

impl Stage {
    /// A lead that has not been asked anything. With `solo`, the UI shows only that member.
    pub(crate) fn new(solo: Option<&str>) -> Self {
        let skill = SlashCommand { name: "deploy".into(), description: "Ship to staging".into() };
        let mut app =
            App::new(Project { commands: vec![skill], ..Project::default() }, solo.map(name));
        app.set_name("sign-in-3f2a");
        let Ok(terminal) = Terminal::new(TestBackend::new(80, 24));
        let (team, clock) = (Team::default(), Timestamp(9 * 3_600_000));
        let mut stage = Self { app, terminal, team, clock, now: Instant::now() };
        let joined = stage.step(|step| {
            step.set_terms(Terms { attended: true, ..Terms::default() });
            step.spawn(profile(LEAD, "anthropic/claude-opus-4-5"))
        });
        joined.expect("the lead joins");
        stage
    }

    /// A team in the middle of its work: one task done, one sent back by its gate, one blocked.
    pub(crate) fn busy(solo: Option<&str>) -> Self {
        let mut stage = Self::new(solo);
        stage.tell(LEAD, "Add sign-in with GitHub, and have it reviewed.");
        let plan = "I'll split this in **three**:\n\n1. The `sessions` table\n2. The endpoints\n\
                    3. The page, once the endpoints pass";
        stage.reply(LEAD, plan, &[("TeamCreate", json!({"description": "Add sign-in"}))]);
        stage.form();
        stage.step(|step| step.end_turn(&name(LEAD), ""));
        stage.deliver("backend");
        stage.hand_in("backend", "schema", "Added `sessions`, keyed by token hash.");
        stage.deliver("backend");
        let edit = json!({
            "file_path": "src/api/auth.ts",
            "old_string": "const code = req.query.code;\nreturn exchange(code);",
            "new_string": "const code = req.query.code;\ncheckState(req);\nreturn exchange(code);",
        });
        let calls = [("Read", json!({"file_path": "src/api/auth.ts"})), ("Edit", edit)];
        stage.reply("backend", "The callback never checks `state`. 状態を確認します。", &calls);
        stage.hand_in("backend", "api", "The endpoints are in.");
        stage.step(|step| {
            let run = step.task(&id("api")).expect("it was listed").gate_run;
            step.gate_done(&id("api"), run, GateOutcome::Failed("1 failing: expired state".into()));
            let question = Letter::to(name("critic"), "Is ten minutes too long for `state`?");
            step.send(&(&name("backend")).into(), question).expect("critic is there");
            step.note(&name("critic"), "Cookies must be SameSite=Lax.".into())
                .expect("it is short");
        });
        stage.deliver("backend");
        stage.stream("backend", "An expired state must give a 400, so");
        stage.app.take_effects();
        stage
    }

    fn form(&mut self) {
        let members = ["backend", "frontend", "critic"];
        let members = members.map(|member| profile(member, "anthropic/claude-sonnet-4-5"));
        let api = TaskSpec {
            writes: Scope::new(["src/api/**"]).expect("a valid glob"),
            verify: Some("npm test -- auth".to_owned()),
            review: Some(name("critic")),
            ..task("api", "Sign-in endpoints", "backend", &["schema"])
        };
        let schema = task("schema", "Sessions table", "backend", &[]);
        let tasks = vec![schema, api, task("page", "Sign-in page", "frontend", &["api"])];
        let formed = self.step(|step| step.form(&Actor::User, None, members.into(), tasks));
        formed.expect("a valid team");
    }

    fn hand_in(&mut self, member: &str, task: &str, result: &str) {
        let (status, result) = (Some(TaskStatus::Completed), Some(result.to_owned()));
        let change = TaskChange { status, result, ..TaskChange::default() };
        self.step(|step| {
            step.update_task(&(&name(member)).into(), &id(task), change).expect("it owns the task");
            step.end_batch(&name(member));
        });
    }

    pub(crate) fn step<T>(&mut self, commands: impl FnOnce(&mut Step<'_>) -> T) -> T {
        self.clock.0 += 20_000;
        let (value, records) = self.team.step(self.clock, commands);
        let mut commit = Commit::default();
        commit.records = records;
        self.app.receive(Report::Update(Update::Commit(commit.into())));
        value
    }

    pub(crate) fn line(&mut self, member: &str, entry: Entry) {
        let mut commit = Commit::default();
        commit.lines.push(Line { at: self.clock, member: name(member), entry });
        self.app.receive(Report::Update(Update::Commit(commit.into())));
    }

    pub(crate) fn deliver(&mut self, member: &str) {
        let inputs = self.step(|step| step.deliver(&name(member)));
        self.line(member, Entry::Input(inputs));
    }

    pub(crate) fn tell(&mut self, member: &str, text: &str) {
        self.step(|step| step.send(&Actor::User, Letter::to(name(member), text))).expect("sent");
        self.deliver(member);
    }

    /// A billed reply, whose calls all succeed.
    pub(crate) fn reply(&mut self, member: &str, text: &str, calls: &[(&str, Value)]) {
        let usage = Usage {
            input_tokens: 900,
            cache_read_input_tokens: 14_000,
            output_tokens: 300,
            ..Usage::default()
        };
        let (cost, uncached_cost) =
            (Money::from_nanos(120_000_000), Money::from_nanos(310_000_000));
        let quote = Quote { prompt_tokens: 15_000, max_tokens: 1_000, price: None };
        let ticket = self.step(|step| step.reserve(&name(member), quote));
        self.step(|step| {
            step.request_ended(ticket, Some(Bill { usage, cost, uncached_cost }), true)
        });
        let call = |(tool, input): &(&str, Value)| ToolCall {
            id: tool.to_string(),
            name: tool.to_string(),
            input: Ok(input.clone()),
        };
        let reply = Reply::new(text, calls.iter().map(call).collect(), Stop::Done, usage);
        self.line(member, Entry::Reply(reply));
        for (tool, _) in calls {
            let output = ToolOutput::ok(format!("{tool} went well"));
            self.line(member, Entry::Result { call: tool.to_string(), output });
        }
    }

    pub(crate) fn stream(&mut self, member: &str, text: &str) {
        self.app.receive(Report::Update(Update::Live(name(member), Live::Text(text.to_owned()))));
    }

    pub(crate) fn ask(&mut self, member: &str, question: Question) {
        self.step(|step| step.ask(&name(member), question)).expect("the member is there");
        self.screen();
    }

    pub(crate) fn wait(&mut self, millis: u64) {
        self.now += Duration::from_millis(millis);
    }

    pub(crate) fn event(&mut self, event: Event) {
        self.app.handle(event, self.now);
        self.screen();
    }

    pub(crate) fn press(&mut self, code: KeyCode) {
        self.event(Event::Key(code.into()));
    }

    pub(crate) fn press_with(&mut self, modifiers: KeyModifiers, code: KeyCode) {
        self.event(Event::Key(KeyEvent::new(code, modifiers)));
    }

    pub(crate) fn control(&mut self, letter: char) {
        self.press_with(KeyModifiers::CONTROL, KeyCode::Char(letter));
    }

    pub(crate) fn write(&mut self, text: &str) {
        text.chars().for_each(|c| self.press(KeyCode::Char(c)));
    }

    pub(crate) fn enter(&mut self, text: &str) {
        self.write(text);
        self.press(KeyCode::Enter);
    }

    /// The commands that the UI has come to send.
    pub(crate) fn sent(&mut self) -> Vec<Command> {
        let command =
            |effect| if let Effect::Command(command) = effect { Some(command) } else { None };
        self.app.take_effects().into_iter().filter_map(command).collect()
    }

    pub(crate) fn resize(&mut self, columns: u16, rows: u16) {
        self.terminal.backend_mut().resize(columns, rows);
    }

    /// Draws a frame, and returns its text.
    pub(crate) fn screen(&mut self) -> String {
        let Ok(frame) = self.terminal.draw(|frame| self.app.draw(frame, self.now));
        let row = |cells: &[ratatui::buffer::Cell]| {
            let (mut text, mut column) = (String::new(), 0);
            while let Some(cell) = cells.get(column) {
                text.push_str(cell.symbol());
                column += usize::from(ratatui::buffer::CellWidth::cell_width(cell).max(1));
            }
            text.trim_end().to_owned() + "\n"
        };
        frame.buffer.content.chunks(usize::from(frame.area.width.max(1))).map(row).collect()
    }

    #[track_caller]
    pub(crate) fn assert_shows(&mut self, text: &str) {
        let screen = self.screen();
        assert!(screen.contains(text), "no {text:?} in\n{screen}");
    }
}
