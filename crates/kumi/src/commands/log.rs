//! `kumi log`.

use jiff::tz::TimeZone;
use kumi_client::{
    Client, Moment, Narration, TeamDir, Tone, moments, narrate, narrate_call, one_line,
};
use kumi_core::{Actor, Address, Event, MemberName, Team, Timestamp};
use kumi_journal::{Commit, Entry, Line, Update};
use kumi_runtime::Machine;

use crate::error::{Result, Status};
use crate::target::Reading;
use crate::terminal;
use crate::timeline::{Columns, row, to_json};

const QUOTE_COLUMNS: usize = 160;

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi log --follow
  kumi log review-3f2a --member security";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    team: Reading,
    /// Show only this member, with all that it was told and said
    #[arg(long, value_name = "NAME")]
    member: Option<MemberName>,
    /// Go on until the team's host ends
    #[arg(short, long)]
    follow: bool,
    /// Print one JSON event a line, as `--output-format stream-json` does
    #[arg(long)]
    json: bool,
}

struct Log {
    args: Args,
    dir: TeamDir,
    team: Team,
    columns: Columns,
    zone: TimeZone,
    /// How many records and lines were printed.
    seen: (usize, usize),
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let dir = self.team.find(machine)?;
        // One that is followed may be yet to join.
        if let Some(member) = self.member.as_ref().filter(|_| !(self.follow && dir.is_live())) {
            dir.store()?.team()?.member(member.as_str())?;
        }
        let (team, columns, zone) = (Team::default(), Columns::new(), TimeZone::system());
        let mut log = Log { args: self, dir, team, columns, zone, seen: (0, 0) };
        // A host drops a viewer that falls behind, so an end of the updates is not yet the end.
        while log.args.follow
            && let Ok(client) = Client::connect(&log.dir).await
            && let Ok((history, mut watch)) = client.watch(false).await
        {
            log.catch_up(history)?;
            while let Some(update) = watch.next().await {
                if let Update::Commit(commit) = update {
                    log.print(&commit)?;
                }
            }
        }
        log.catch_up(log.dir.store()?.history()?)
    }
}

impl Log {
    fn catch_up(&mut self, mut history: Commit) -> Result {
        history.records.drain(..self.seen.0.min(history.records.len()));
        history.lines.drain(..self.seen.1.min(history.lines.len()));
        self.print(&history)
    }

    fn print(&mut self, commit: &Commit) -> Result {
        self.seen = (self.seen.0 + commit.records.len(), self.seen.1 + commit.lines.len());
        self.columns.make_room(commit);
        for moment in moments(commit) {
            if let Moment::Record(record) = moment {
                self.team.apply(record);
            }
            if !self.is_wanted(moment) {
                continue;
            }
            if self.args.json {
                terminal::print_json(&to_json(moment, self.dir.name()))?;
                continue;
            }
            for row in self.rows(moment) {
                terminal::print_painted(&self.columns.paint(&self.clock(moment.at()), &row))?;
            }
        }
        Ok(Status::Success)
    }

    fn is_wanted(&self, moment: Moment<'_>) -> bool {
        self.args.member.as_ref().is_none_or(|member| match moment {
            Moment::Line(line) => line.member == *member,
            Moment::Record(record) => {
                narrate(&record.event, &self.team).is_some_and(|row| row.member.as_ref() == Some(member))
                    || matches!(&record.event, Event::MailSent { mail } if mail.letter.to == Address::Member(member.clone()))
            }
        })
    }

    fn rows(&self, moment: Moment<'_>) -> Vec<Narration> {
        match moment {
            Moment::Record(record) => narrate(&record.event, &self.team).into_iter().collect(),
            Moment::Line(line) if self.args.member.is_some() => whole(line),
            Moment::Line(line) => brief(line),
        }
    }

    fn clock(&self, at: Timestamp) -> String {
        let time = jiff::Timestamp::from_millisecond(at.0.cast_signed()).unwrap_or_default();
        self.zone.to_datetime(time).strftime("%T").to_string()
    }
}

/// A member's words and calls, a line each.
fn brief(line: &Line) -> Vec<Narration> {
    let quote = |tone, verb, text: &str| {
        row(&line.member, tone, format!("{verb}: {}", one_line(text, QUOTE_COLUMNS)))
    };
    match &line.entry {
        Entry::Reply(reply) => {
            let text = Some(reply.text()).filter(|text| !text.is_empty());
            let calls = reply
                .calls()
                .into_iter()
                .map(|call| narrate_call(&call.name, &call.input.unwrap_or_default()));
            let said = text.map(|text| quote(Tone::Plain, "says", &text));
            said.into_iter().chain(calls.map(|call| row(&line.member, Tone::Plain, call))).collect()
        }
        Entry::Result { output, .. } if output.is_error => {
            vec![quote(Tone::Warning, "call failed", &output.text())]
        }
        _ => Vec::new(),
    }
}

/// All of an entry.
fn whole(line: &Line) -> Vec<Narration> {
    let row = |tone, verb: &str, text: &str| {
        row(&line.member, tone, format!("{verb}: {}", text.trim_end()))
    };
    match &line.entry {
        Entry::Opened { role, .. } => vec![row(Tone::Detail, "begins a conversation", role)],
        Entry::Input(inputs) => {
            let verb = |from: &Option<Actor>| {
                if *from == Some(Actor::User) { "is told by you" } else { "is told" }
            };
            inputs.iter().map(|input| row(Tone::Detail, verb(&input.from), &input.text)).collect()
        }
        Entry::Reply(reply) => {
            let text = Some(reply.text()).filter(|text| !text.is_empty());
            let calls = reply.calls().into_iter().map(|call| {
                let input =
                    call.input.map_or_else(|fault| fault.to_string(), |input| input.to_string());
                row(Tone::Plain, &format!("calls {}", call.name), &input)
            });
            text.map(|text| row(Tone::Plain, "says", &text)).into_iter().chain(calls).collect()
        }
        Entry::Result { output, .. } if output.is_error => {
            vec![row(Tone::Warning, "call failed", &output.text())]
        }
        Entry::Result { output, .. } => vec![row(Tone::Detail, "gets", &output.text())],
    }
}
