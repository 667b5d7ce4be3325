//! Measures how long the UI takes from a key to the bytes of its frame, with 50 members streaming
//! and a history of 10,000 messages: `cargo run --release -p kumi-tui --example latency`.

#![allow(clippy::print_stdout, reason = "the figures are its output")]

use std::error::Error;
use std::io::{Sink, sink};
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use kumi_core::{Actor, Kind, Letter, MemberName, MemberSpec, Profile, Team, Timestamp, Usage};
use kumi_journal::{Commit, Entry, Line, Live, Update};
use kumi_model::{Reply, Stop};
use kumi_tui::{App, Project, Report};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;
use ratatui::{Terminal, TerminalOptions, Viewport};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const MEMBERS: usize = 50;
const MESSAGES: usize = 10_000;
const KEYS: usize = 1_000;
const REPLY: &str = "The **callback** never checks `state`, so a forged link signs the victim in. \
                     状態を確認します。\n\n- Check it\n- Test it\n\n```ts\ncheckState(req);\n```\n\n";

struct Bench {
    app: App,
    terminal: Terminal<CrosstermBackend<Sink>>,
    members: Vec<MemberName>,
}

fn main() -> Outcome {
    let viewport = Viewport::Fixed(Rect::new(0, 0, 200, 50));
    let terminal =
        Terminal::with_options(CrosstermBackend::new(sink()), TerminalOptions { viewport })?;
    let teammates = (1..MEMBERS).map(|number| MemberName::lead().suffixed(number));
    let members: Vec<_> = std::iter::once(MemberName::lead()).chain(teammates).collect();
    let history = history(&members)?;
    let mut bench = Bench { app: App::new(Project::default(), None), terminal, members };

    let began = Instant::now();
    bench.app.receive(Report::History(history));
    bench.draw()?;
    println!("{:<16}{:>9.2?}", "history", began.elapsed());

    let typing = || "a few words ".chars().map(KeyCode::Char).cycle();
    bench.measure("conversation", typing())?;
    bench.measure("scrolling", std::iter::repeat(KeyCode::PageUp))?;
    bench.control('r');
    bench.measure("timeline", typing())?;
    bench.control('g');
    bench.measure("grid", typing())?;
    bench.control('f');
    bench.measure("failing search", [KeyCode::Char('z'), KeyCode::Backspace].into_iter().cycle())
}

/// The user and the lead have taken turns for [`MESSAGES`] messages.
fn history(members: &[MemberName]) -> Outcome<Commit> {
    let (mut team, mut commit, at) = (Team::default(), Commit::default(), Timestamp(0));
    for name in members {
        let kind = if name.is_lead() { Kind::Lead } else { Kind::Teammate };
        let spec = MemberSpec::named(name.clone());
        let profile = Profile { spec, kind, creator: Actor::User, can_edit: true };
        let (joined, records) = team.step(at, |step| step.spawn(profile));
        joined?;
        commit.records.extend(records);
    }
    let lead = MemberName::lead();
    for number in 0..MESSAGES / 2 {
        let letter = Letter::to(lead.clone(), format!("Question {number}"));
        let (inputs, records) =
            team.step(at, |step| step.send(&Actor::User, letter).map(|_| step.deliver(&lead)));
        commit.records.extend(records);
        let reply = Reply::new(REPLY, Vec::new(), Stop::Done, Usage::default());
        let line = |entry| Line { at, member: lead.clone(), entry };
        commit.lines.extend([Entry::Input(inputs?), Entry::Reply(reply)].map(line));
    }
    Ok(commit)
}

impl Bench {
    fn control(&mut self, letter: char) {
        let key = KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL);
        self.app.handle(Event::Key(key), Instant::now());
    }

    fn draw(&mut self) -> Outcome {
        self.terminal.draw(|frame| self.app.draw(frame, Instant::now()))?;
        Ok(())
    }

    /// Before each key, every member streams another word, which that key's frame must lay out.
    fn measure(&mut self, view: &str, keys: impl Iterator<Item = KeyCode>) -> Outcome {
        let mut times: Vec<Duration> = Vec::new();
        for (key, word) in keys.zip(REPLY.split_inclusive(' ').cycle()).take(KEYS) {
            let began = Instant::now();
            for member in &self.members {
                let update = Update::Live(member.clone(), Live::Text(word.to_owned()));
                self.app.receive(Report::Update(update));
            }
            self.app.handle(Event::Key(key.into()), began);
            self.draw()?;
            times.push(began.elapsed());
        }
        times.sort();
        let [median, slow, worst] = [KEYS / 2, KEYS * 99 / 100, KEYS - 1].map(|rank| times[rank]);
        println!("{view:<16}{median:>9.2?} median {slow:>9.2?} at 99% {worst:>9.2?} at worst");
        Ok(())
    }
}
