//! Words events and tool calls for a user, a line each, so that all front ends say the same.

use kumi_core::{
    Actor, Address, Approval, Approver, Blame, Departure, Event, Kind, Listed, MemberName, Phase,
    Profile, Question, Release, Reset, TaskId, Team, Verdict,
};
use serde_json::Value;

use crate::one_line;

/// Columns for a quotation, such as a message or a subject.
const QUOTE: usize = 100;
/// Columns for a whole line. A warning or a reason should almost always fit.
const LINE: usize = 600;

/// The fields that say what a call is about, the most telling first.
const GIST: &[&str] = &[
    "command",
    "pattern",
    "file_path",
    "url",
    "skill",
    "to",
    "name",
    "subject",
    "taskId",
    "task_id",
    "description",
    "query",
    "path",
    "text",
];

/// How much a line matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    /// Bookkeeping, for a log or a verbose run.
    Detail,
    /// Ordinary progress.
    Plain,
    /// Work is done.
    Good,
    /// The user should look.
    Warning,
    /// Something failed.
    Bad,
}

/// An event in words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Narration {
    /// Whom it is about, unless that is the whole team.
    pub member: Option<MemberName>,
    /// How much it matters.
    pub tone: Tone,
    /// One printable line, which reads on from the member's name.
    pub text: String,
}

/// A tool call as one printable line, such as `Bash cargo test`.
pub fn narrate_call(tool: &str, input: &Value) -> String {
    let field = |key: &&str| input[*key].as_str();
    let first = || input.as_object()?.values().find_map(Value::as_str);
    let gist = GIST.iter().find_map(field).or_else(first).unwrap_or_default();
    one_line(&format!("{tool} {}", quote(gist)), QUOTE)
}

/// What a member asks, as one printable line.
pub fn narrate_question(question: &Question) -> String {
    match question {
        Question::Tool { tool, detail, .. } => quote(&format!("{tool} {detail}")),
        Question::Plan { plan } => format!("a plan: {}", quote(plan)),
        Question::Choice { question, .. } => quote(question),
    }
}

/// `event` in words, unless it means nothing to a user. `team` is as it stood then, or later.
pub fn narrate(event: &Event, team: &Team) -> Option<Narration> {
    let (member, tone, text) = about_task(event)
        .map(|(task, tone, text)| (owner(event, task, team), tone, text))
        .or_else(|| about_member(event).map(|(member, tone, text)| (Some(member), tone, text)))
        .or_else(|| about_talk(event))
        .or_else(|| about_team(event).map(|(tone, text)| (None, tone, text)))?;
    let text = match event {
        Event::TaskStarted { task, .. } => {
            format!("{text}: {}", quote(&team.task(task).ok()?.spec.subject))
        }
        _ => text,
    };
    Some(Narration { member: member.cloned(), tone, text: one_line(&text, LINE) })
}

fn quote(text: &str) -> String {
    one_line(text, QUOTE)
}

/// The end of a command's output. Its very last line is often only the exit status.
fn last_words(output: &str) -> String {
    let lines = output.lines().rev().filter(|line| !line.trim().is_empty());
    let mut last: Vec<_> = lines.take(2).map(quote).collect();
    last.reverse();
    last.join("; ")
}

fn owner<'a>(event: &'a Event, task: &TaskId, team: &'a Team) -> Option<&'a MemberName> {
    match event {
        Event::TaskStarted { owner, .. } => Some(owner),
        Event::TaskCreated { author, .. } => author.member(),
        _ => team.task(task).ok()?.owner(),
    }
}

fn about_task(event: &Event) -> Option<(&TaskId, Tone, String)> {
    Some(match event {
        Event::TaskCreated { task, spec, author, .. } => {
            let tone = if *author == Actor::User { Tone::Detail } else { Tone::Plain };
            (task, tone, format!("added task {task}: {}", quote(&spec.subject)))
        }
        Event::TaskStarted { task, .. } => (task, Tone::Plain, format!("started task {task}")),
        Event::TaskReminded { task, .. } => {
            (task, Tone::Detail, format!("was reminded that task {task} is open"))
        }
        Event::TaskHandedIn { task, inferred: true, .. } => {
            (task, Tone::Warning, format!("never handed task {task} in; Kumi did, on the evidence"))
        }
        Event::GateOpened { task, gate, .. } => {
            (task, Tone::Plain, format!("task {task} is at its {gate} gate"))
        }
        Event::GateFailed { task, gate, output, blame } => {
            let excuse =
                if *blame == Blame::Counted { "" } else { ", perhaps through a neighbour" };
            let text =
                format!("task {task} failed its {gate} gate{excuse}: {}", last_words(output));
            (task, Tone::Warning, text)
        }
        Event::TaskCompleted { task } => (task, Tone::Good, format!("completed task {task}")),
        Event::TaskFailed { task, reason } => {
            (task, Tone::Bad, format!("task {task} failed: {}", one_line(reason, 2 * QUOTE)))
        }
        Event::TaskExcused { task } => {
            (task, Tone::Plain, format!("the round goes on without task {task}"))
        }
        Event::TaskReleased { task, release, .. } => {
            let (tone, why) = match release {
                Release::Declined => (Tone::Plain, "its owner declined it"),
                Release::Orphaned => (Tone::Detail, "its owner left"),
                Release::Retried => (Tone::Plain, "it is to be tried again"),
            };
            (task, tone, format!("task {task} is back on the list: {why}"))
        }
        Event::TaskDropped { task } => (task, Tone::Plain, format!("task {task} was dropped")),
        _ => return None,
    })
}

fn about_member(event: &Event) -> Option<(&MemberName, Tone, String)> {
    Some(match event {
        Event::MemberJoined { profile } => (&profile.spec.name, Tone::Plain, joining(profile)),
        Event::MemberChanged { member, model, mode } => {
            let model = model.iter().map(|model| format!("model {model}"));
            let changes: Listed = model.chain(mode.map(|mode| format!("mode {mode}"))).collect();
            (member, Tone::Plain, format!("now has {changes}"))
        }
        Event::MemberLeft { member, departure } => {
            let failed = matches!(departure, Departure::Failed { .. });
            (member, if failed { Tone::Bad } else { Tone::Detail }, departure.to_string())
        }
        Event::MemberPlaced { member, worker: Some(worker) } => {
            (member, Tone::Plain, format!("is on worker {worker}"))
        }
        Event::MemberPlaced { member, worker: None } => {
            (member, Tone::Warning, "has left its worker, and waits for the next".to_owned())
        }
        Event::MemberRevived { member } => (member, Tone::Plain, "is back".to_owned()),
        Event::ResetAsked { member, reset } => {
            let how = if *reset == Reset::Clear { "cleared" } else { "compacted" };
            (member, Tone::Plain, format!("is having its context {how}"))
        }
        Event::WaitBegan { member, wait } => (member, Tone::Detail, format!("waits for {wait}")),
        Event::IdleCheckEnded { member, sent_back: true } => {
            (member, Tone::Plain, "was sent back to work by a hook".to_owned())
        }
        Event::JobStarted { member, job, command } => {
            (member, Tone::Detail, format!("started job-{job}: {}", quote(command)))
        }
        Event::FilesChanged { member, paths, .. } => {
            let paths: Listed = paths.iter().map(|path| path.display()).collect();
            (member, Tone::Detail, format!("changed {paths}"))
        }
        Event::Denied { member, denial } => {
            let call = narrate_call(&denial.tool_name, &denial.tool_input);
            (member, Tone::Warning, format!("was refused {call}"))
        }
        Event::ExchangeCutOff { member } => {
            (member, Tone::Warning, "has used up its messages, and was cut off".to_owned())
        }
        Event::RequestDelayed { member, cause, millis } => (
            member,
            Tone::Warning,
            format!("tries again in {:.1} s: {cause}", *millis as f64 / 1e3),
        ),
        _ => return None,
    })
}

fn joining(profile: &Profile) -> String {
    let spec = &profile.spec;
    let facts = [
        matches!(profile.kind, Kind::Subagent { .. }).then_some("subagent"),
        spec.agent.as_deref(),
        spec.model.as_deref(),
        (!profile.can_edit).then_some("read-only"),
        spec.isolation.map(|_| "in a worktree"),
    ];
    match facts.into_iter().flatten().collect::<Vec<_>>().join(", ") {
        facts if facts.is_empty() => "joined".to_owned(),
        facts => format!("joined ({facts})"),
    }
}

fn about_talk(event: &Event) -> Option<(Option<&MemberName>, Tone, String)> {
    Some(match event {
        Event::MailSent { mail } => {
            let to = match &mail.letter.to {
                Address::Member(name) => name.as_str(),
                Address::Everyone => "everyone",
            };
            let from = if mail.from == Actor::User { "you " } else { "" };
            (mail.from.member(), Tone::Plain, format!("{from}→ {to}: {}", quote(&mail.letter.text)))
        }
        Event::NoteAdded { note } => {
            (Some(&note.author), Tone::Plain, format!("noted: {}", quote(&note.text)))
        }
        Event::ApprovalAsked { approval: Approval { id, member, approver, question } } => {
            let (tone, whom) = match approver {
                Approver::User => (Tone::Warning, "you"),
                Approver::Lead => (Tone::Plain, "the lead"),
            };
            let question = narrate_question(question);
            (Some(member), tone, format!("asks {whom} (approval {id}): {question}"))
        }
        Event::ApprovalAnswered { approval, by, verdict: Verdict { approved, .. } } => {
            let who = if *by == Actor::User { "you " } else { "" };
            let did = if *approved { "granted" } else { "denied" };
            (by.member(), Tone::Plain, format!("{who}{did} approval {approval}"))
        }
        _ => return None,
    })
}

fn about_team(event: &Event) -> Option<(Tone, String)> {
    Some(match event {
        Event::Resumed => (Tone::Plain, "resumed".to_owned()),
        Event::Warned { text } => (Tone::Warning, text.clone()),
        Event::PhaseChanged { phase } => match phase {
            Phase::Paused(limit) => (Tone::Warning, format!("paused: {limit}")),
            Phase::AwaitingUser => (Tone::Detail, "waiting for you".to_owned()),
            Phase::Settled => (Tone::Detail, "settled".to_owned()),
            Phase::Running | Phase::AwaitingJobs => return None,
        },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use kumi_core::{MemberSpec, TaskSpec, Timestamp};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_call_is_its_tool_and_its_most_telling_field() {
        let bash = json!({"description": "Run the tests", "command": "cargo\n test\x1b[2J"});
        assert_eq!(narrate_call("Bash", &bash), r"Bash cargo test\u{1b}[2J");
        assert_eq!(
            narrate_call("mcp__db__ask", &json!({"sql": "SELECT 1"})),
            "mcp__db__ask SELECT 1"
        );
        assert_eq!(narrate_call("TaskList", &json!({})), "TaskList");
    }

    #[test]
    fn a_started_task_is_told_under_its_owner() {
        let mut team = Team::default();
        let spec = MemberSpec::named("builder".parse().unwrap());
        let builder = Profile { spec, kind: Kind::Teammate, creator: Actor::User, can_edit: true };
        let task = TaskSpec { subject: "Write\nthe parser".into(), ..TaskSpec::default() };
        let (_, records) = team
            .step(Timestamp(0), |step| step.form(&Actor::User, None, vec![builder], vec![task]));

        let lines: Vec<_> = records
            .iter()
            .filter_map(|record| narrate(&record.event, &team))
            .filter(|line| line.tone != Tone::Detail)
            .map(|line| format!("{} {}", line.member.unwrap(), line.text))
            .collect();
        assert_eq!(lines, ["builder joined", "builder started task 1: Write the parser"]);
    }
}
