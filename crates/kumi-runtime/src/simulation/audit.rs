//! Checks what reaches the disk, commit by commit, and each request and act against that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use kumi_core::{
    Activity, Approver, Event, MemberName, Phase, Stage, Task, TaskId, Team, Wait, clip,
};
use kumi_journal::{Commit, Entry, Line, Prefix};
use kumi_model::{Message, Part, Request};

use super::post::Post;
use super::scenario::FILES;
use super::world::{Deeds, mark_in};
use super::{Verdict, ensure};

/// Far more than the teams here can have a use for, so one that makes more will never end.
const REQUESTS: u64 = 5_000;

/// A member's conversation as the disk has it. Nothing here can change but by growing.
#[derive(Default)]
struct Transcript {
    serial: u64,
    prefix: Arc<Prefix>,
    role: String,
    messages: Vec<Message>,
}

/// How things stood when a task was handed in, and so what its gates have to add.
struct HandIn {
    passes: u64,
    landings: u64,
    isolated: bool,
    approved: bool,
}

#[derive(Default)]
pub(super) struct Audit {
    pub(super) commits: Vec<Arc<Commit>>,
    /// The team as the disk has it.
    pub(super) team: Team,
    pub(super) post: Post,
    transcripts: BTreeMap<MemberName, Transcript>,
    hand_ins: BTreeMap<TaskId, HandIn>,
    /// The marks of the calls that are on disk.
    calls: BTreeSet<u64>,
    /// The members that have been sent something since they last read their inbox.
    notified: BTreeSet<MemberName>,
    requests: u64,
}

impl Audit {
    pub(super) fn commit(&mut self, commit: Arc<Commit>, deeds: &Deeds) -> Verdict {
        self.commits.push(commit.clone());
        for record in &commit.records {
            self.post.event(&self.team, &record.event)?;
            self.event(&record.event, deeds)?;
            self.team.apply(record);
        }
        commit.lines.iter().try_for_each(|line| self.line(line))?;
        self.post.check_undelivered(&self.team, false)?;
        self.check_owners()?;
        self.check_phase()
    }

    fn event(&mut self, event: &Event, deeds: &Deeds) -> Verdict {
        let team = &self.team;
        match event {
            Event::TaskStarted { task, owner } => {
                check_start(team, team.task(task).unwrap(), owner)?
            }
            Event::TaskHandedIn { task, .. } => {
                let hand_in = evidence(team, team.task(task).unwrap(), deeds);
                self.hand_ins.insert(task.clone(), hand_in);
            }
            Event::TaskCompleted { task } => return self.complete(task, deeds),
            Event::Notified { member, .. } => drop(self.notified.insert(member.clone())),
            Event::Delivered { member } => {
                let recipient = team.member(member.as_str()).unwrap();
                let has_mail = team.mail().iter().any(|mail| recipient.has_unread(mail.id));
                let has_news = self.notified.remove(member) || has_mail;
                let wakes = recipient.activity == Activity::Idle;
                ensure!(has_news || !wakes, "{member} was woken with nothing to tell it");
            }
            _ => {}
        }
        Ok(())
    }

    fn complete(&mut self, id: &TaskId, deeds: &Deeds) -> Verdict {
        let task = self.team.task(id).unwrap();
        let now = evidence(&self.team, task, deeds);
        let then = self.hand_ins.remove(id).ok_or(format!("task {id} was never handed in"))?;
        if let Some(reviewed) = task.reviews() {
            let approves = !task.result.as_ref().is_some_and(|it| it.starts_with("Sent back"));
            self.hand_ins.entry(reviewed.clone()).and_modify(|it| it.approved = approves);
            return Ok(());
        }
        let spec = &task.spec;
        ensure!(spec.verify.is_none() || now.passes > then.passes, "task {id} was not verified");
        ensure!(spec.review.is_none() || then.approved, "task {id} was not approved");
        ensure!(!then.isolated || now.landings > then.landings, "task {id} did not land");
        Ok(())
    }

    fn line(&mut self, line: &Line) -> Verdict {
        let transcript = self.transcripts.entry(line.member.clone()).or_default();
        let messages = &mut transcript.messages;
        match line.entry.clone() {
            Entry::Opened { serial, prefix, role } => {
                *transcript = Transcript { serial, prefix, role, messages: Vec::new() };
            }
            Entry::Input(inputs) => {
                let parts = inputs.into_iter().map(|input| Part::Text(input.text));
                messages.push(Message::User(parts.collect()));
            }
            Entry::Reply(reply) => {
                let inputs = reply.calls().into_iter().filter_map(|call| call.input.ok());
                self.calls.extend(inputs.filter_map(|input| mark_in(&input.to_string())));
                messages.push(Message::Assistant(reply));
            }
            Entry::Result { call: id, output } => {
                let (content, is_error) = (output.content, output.is_error);
                messages.push(Message::User(vec![Part::ToolResult { id, content, is_error }]));
            }
        }
        self.post.line(line, transcript.serial)
    }

    fn check_owners(&self) -> Verdict {
        for task in self.team.tasks() {
            let holders = self.team.members().filter(|member| member.tasks.contains(&task.id));
            let holders: Vec<_> = holders.map(|member| member.name()).collect();
            let owner = Vec::from_iter(task.owner().filter(|_| task.is_running()));
            ensure!(holders == owner, "task {} is {owner:?}'s, but with {holders:?}", task.id);
        }
        Ok(())
    }

    fn check_phase(&self) -> Verdict {
        let team = &self.team;
        let asks_user = team.approvals().any(|approval| approval.approver == Approver::User)
            || team.members().any(|member| member.waits.contains(&Wait::User));
        let awaits_user = *team.phase() == Phase::AwaitingUser && !team.is_closed();
        ensure!(asks_user || !awaits_user, "the team waits for the user, but asks nothing");
        Ok(())
    }

    /// Checks a request against the disk. That for a summary has no `conversation` to compare.
    pub(super) fn request(
        &mut self,
        member: &MemberName,
        conversation: Option<&Request<'_>>,
    ) -> Verdict {
        self.requests += 1;
        ensure!(self.requests <= REQUESTS, "the team never ends");
        let Some(request) = conversation else { return Ok(()) };
        let Transcript { prefix, role, messages, .. } =
            self.transcripts.get(member).ok_or(format!("{member} asks with nothing on disk"))?;
        let same_tools =
            std::ptr::eq(request.tools, &*prefix.tools) || request.tools == prefix.tools;
        ensure!(
            same_tools && request.shared == prefix.shared && request.role == role,
            "{member}'s tools or system text changed within a conversation"
        );
        ensure!(request.messages == messages, "{member}'s request is not its history on disk");
        Ok(())
    }

    /// Checks that the call with this mark could not be forgotten, now that it takes effect.
    pub(super) fn act(&self, mark: u64) -> Verdict {
        ensure!(self.calls.contains(&mark), "the call with mark {mark} ran before it was on disk");
        Ok(())
    }

    /// Checks the team that a new host has read from the store.
    pub(super) fn check_replay(&self, replayed: &Team) -> Verdict {
        let team = &self.team;
        let same = replayed.members().eq(team.members())
            && replayed.tasks().eq(team.tasks())
            && replayed.mail() == team.mail()
            && replayed.account() == team.account();
        ensure!(same, "the store gave back another team than was written to it");
        Ok(())
    }

    /// Checks that a team which has settled left nothing undone without a reason.
    pub(super) fn settled(&self) -> Verdict {
        let team = &self.team;
        for member in team.members().filter(|member| member.is_alive()) {
            let rests = !member.has_work() && member.waits.is_empty() && !member.is_subagent();
            ensure!(rests, "the team settled while {} had more to do", member.name());
        }
        for task in team.tasks().filter(|task| task.is_open()) {
            let is_leads = task.owner().is_some_and(MemberName::is_lead);
            let lead_is_gone = team.lead().is_some_and(|lead| !lead.is_alive());
            let excused = match task.stage {
                Stage::Pending => team.obstacle(task).is_some(),
                Stage::Working => is_leads && (team.terms().attended || lead_is_gone),
                Stage::InReview(_) => true,
                _ => false,
            };
            ensure!(excused, "the team settled with task {} {:?}", task.id, task.stage);
        }
        self.post.check_undelivered(team, true)
    }

    /// The last `steps` of the journal, less the requests that went well.
    pub(super) fn trace(&self, steps: u64) -> String {
        let mut trace = Vec::new();
        for (number, commit) in self.commits.iter().enumerate() {
            let is_routine = |event: &Event| {
                matches!(event, Event::RequestQueued { .. } | Event::RequestGranted { .. })
                    || matches!(event, Event::RequestEnded { answered: true, .. })
            };
            let records = commit.records.iter().filter(|record| !is_routine(&record.event));
            let records = records.map(|record| serde_json::to_string(record).unwrap());
            let all = records.chain(commit.lines.iter().map(describe));
            trace.extend(all.map(|step| format!("{number:4} {}", clip(&step, 220))));
        }
        trace[trace.len().saturating_sub(steps as usize)..].join("\n")
    }
}

fn check_start(team: &Team, task: &Task, owner: &MemberName) -> Verdict {
    let id = &task.id;
    ensure!(task.stage == Stage::Pending, "task {id} started while it was {:?}", task.stage);
    ensure!(team.live_member(owner.as_str()).is_ok(), "task {id} went to {owner}, who has left");
    for blocker in &task.spec.blocked_by {
        ensure!(team.task(blocker).unwrap().is_met(), "task {id} started before {blocker} ended");
    }
    for other in team.tasks().filter(|other| other.is_running()) {
        let is_shared = |file| [task, other].iter().all(|it| it.spec.writes.contains(file));
        let shared = FILES.iter().find(|file| is_shared(Path::new(*file)));
        ensure!(shared.is_none(), "tasks {id} and {} both hold {shared:?}", other.id);
    }
    Ok(())
}

fn evidence(team: &Team, task: &Task, deeds: &Deeds) -> HandIn {
    let owner = task.owner().cloned().unwrap_or_else(MemberName::lead);
    let verify = task.spec.verify.clone().unwrap_or_default();
    HandIn {
        isolated: team.member(owner.as_str()).is_ok_and(|member| member.is_isolated()),
        landings: deeds.landings.get(&owner).copied().unwrap_or(0),
        passes: deeds.passes.get(&(owner, verify)).copied().unwrap_or(0),
        approved: false,
    }
}

fn describe(Line { member, entry, .. }: &Line) -> String {
    match entry {
        Entry::Opened { .. } => format!("{member} opens a conversation"),
        Entry::Input(inputs) => {
            format!("{member} hears {:?}", Vec::from_iter(inputs.iter().map(|input| &input.text)))
        }
        Entry::Reply(reply) => {
            let calls = reply.calls().into_iter();
            let calls = calls.map(|it| format!(" {} {}", it.name, it.input.unwrap_or_default()));
            format!(
                "{member} says {:?} ({:?}){}",
                reply.text(),
                reply.stop,
                String::from_iter(calls)
            )
        }
        Entry::Result { output, .. } => format!("{member} gets {:?}", output.text()),
    }
}
