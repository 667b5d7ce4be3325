//! The questions that a team puts to the user, and the guard against answering one by accident.

use std::time::{Duration, Instant};

use kumi_client::Command;
use kumi_core::{
    Approval, ApprovalId, Approver, Cap, LimitReached, Measure, MemberName, Money, Payer, Phase,
    Question, Team, Terms, Verdict,
};

use crate::app::{Effect, Exit};
use crate::block::Block;
use crate::dialog::Dialog;
use crate::replica::Replica;
use crate::text::span;

/// How long a prompt must have been in sight, with nothing typed, before it takes keys. It is
/// longer than the gap between two keys of one word, and shorter than reading a command.
const GUARD: Duration = Duration::from_millis(600);

/// What an answer leads to.
#[derive(Debug, Clone)]
pub(crate) enum Choice {
    Do(Effect),
    /// The user goes on to type the text of this verdict.
    Write {
        approval: ApprovalId,
        approved: bool,
    },
    Nothing,
}

/// What a prompt is about.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Subject {
    Approval(ApprovalId),
    Limit(LimitReached),
}

#[derive(Debug)]
pub(crate) struct Prompt {
    pub(crate) subject: Subject,
    pub(crate) dialog: Dialog<Choice>,
    /// The verdict that the editor's text will complete.
    pub(crate) writing: Option<(ApprovalId, bool)>,
    /// It is set by the first frame that shows the prompt, and by every key that goes past it.
    quiet_since: Option<Instant>,
}

/// What waits for the user, oldest first; with a `member`, only what that one asks.
pub(crate) fn queue<'a>(
    team: &'a Team,
    member: Option<&'a MemberName>,
) -> impl Iterator<Item = &'a Approval> {
    team.approvals().filter(move |approval| {
        approval.approver == Approver::User && member.is_none_or(|name| *name == approval.member)
    })
}

impl Prompt {
    /// The prompt that is due now, which is `current` for as long as that still is.
    pub(crate) fn next(
        current: Option<Self>,
        replica: &Replica,
        member: Option<&MemberName>,
    ) -> Option<Self> {
        let approval = queue(&replica.team, member).next();
        let (subject, dialog): (_, &dyn Fn() -> _) = match (approval, replica.team.phase()) {
            (Some(asked), _) => (Subject::Approval(asked.id), &move || approve(asked, replica)),
            (None, Phase::Paused(limit)) if member.is_none() => {
                (Subject::Limit(limit.clone()), &move || raise(limit, replica.team.terms()))
            }
            _ => return None,
        };
        let kept = current.filter(|prompt| prompt.subject == subject);
        kept.or_else(|| Some(Self { subject, dialog: dialog(), writing: None, quiet_since: None }))
    }

    pub(crate) fn shown(&mut self, now: Instant) {
        self.quiet_since.get_or_insert(now);
    }

    pub(crate) fn disarm(&mut self, now: Instant) {
        self.quiet_since = self.quiet_since.and(Some(now));
    }

    /// When it starts to take keys, if the user types nothing until then.
    pub(crate) fn arms_at(&self) -> Option<Instant> {
        self.quiet_since.map(|since| since + GUARD)
    }
}

pub(crate) fn answer(approval: ApprovalId, verdict: Verdict) -> Effect {
    Effect::Command(Command::Answer { approval, verdict })
}

fn approve(Approval { id, member, question, .. }: &Approval, replica: &Replica) -> Dialog<Choice> {
    let say = |approved, always, text| Choice::Do(answer(*id, Verdict { approved, always, text }));
    let write = |approved| Choice::Write { approval: *id, approved };
    let (yes, no) = (say(true, false, None), say(false, false, None));
    let mut dialog = match question {
        Question::Tool { tool, detail, reason, rule } => {
            let is_change = matches!(tool.as_str(), "Edit" | "Write");
            let detail = if is_change { Block::Diff } else { Block::Text }(detail.clone());
            // The flags that would allow the call are for a user who cannot be asked.
            let reason = reason.rsplit_once(" The user can allow it").map_or(&**reason, |it| it.0);
            let body = [detail, Block::Told(reason.to_owned())];
            let title = format!(" wants to use {tool}");
            let mut dialog = Dialog::new(&title, body, no.clone()).option("Yes", yes);
            if let Some(rule) = rule {
                let label = format!("Yes, and allow {rule} for this run");
                dialog = dialog.option(label, say(true, true, None));
            }
            dialog.option("No", no).option("No, and say what to do instead", write(false))
        }
        Question::Plan { plan } => Dialog::new(" has a plan", [Block::Markdown(plan.clone())], no)
            .option("Go ahead", yes)
            .option("No, and say what to change", write(false)),
        Question::Choice { question, options } => {
            let dialog = Dialog::new(" asks", [Block::Markdown(question.clone())], no);
            let offer = |dialog: Dialog<_>, option: &String| {
                dialog.option(option, say(true, false, Some(option.clone())))
            };
            options.iter().fold(dialog, offer).option("Type an answer", write(true))
        }
    };
    dialog.title.insert(0, span(member.as_str(), replica.color(member)));
    dialog
}

fn raise(limit: &LimitReached, terms: &Terms) -> Dialog<Choice> {
    let (mut run, mut member, mut task) = (terms.run, terms.member, terms.task);
    let label = match limit.payer {
        Payer::Run => lift(&mut run, limit.measure),
        Payer::Member(_) => lift(&mut member, limit.measure),
        Payer::Task(_) => lift(&mut task, limit.measure),
    };
    let body = [Block::Text(format!("Nothing more is spent, because {limit}."))];
    Dialog::new("Paused at a limit", body, Choice::Nothing)
        .option(
            "Quit, and keep the team for `kumi resume`",
            Choice::Do(Effect::Leave(Exit::Paused)),
        )
        .option(label, Choice::Do(Effect::Command(Command::SetLimits { run, member, task })))
}

/// Gives as much again of `measure`, and says so. Turns and time start afresh by themselves.
fn lift(cap: &mut Cap, measure: Measure) -> String {
    match measure {
        Measure::Cost(cost) => {
            let doubled = Money::from_nanos(cost.nanos().saturating_mul(2).max(10_000_000));
            cap.cost = Some(doubled);
            format!("Raise the limit to {doubled} and carry on")
        }
        Measure::Tokens(tokens) => {
            let doubled = tokens.saturating_mul(2);
            cap.tokens = Some(doubled);
            format!("Raise the limit to {doubled} tokens and carry on")
        }
        Measure::Turns(1) => "Carry on for another turn".to_owned(),
        Measure::Turns(turns) => format!("Carry on for {turns} more turns"),
        Measure::Seconds(seconds) => format!("Carry on for {seconds} s more"),
    }
}
