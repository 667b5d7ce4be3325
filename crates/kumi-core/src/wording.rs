//! The one place where notices, tasks and the roster are put into words for a model.

use std::fmt::Write as _;

use crate::{
    Actor, ApprovalId, Departure, Gate, Input, Listed, Mail, Member, MemberName, Note, Notice,
    Question, Stage, Task, TaskId, Team, Verdict, clip, limits, tagged,
};

impl Team {
    /// What `member` has not seen yet.
    pub(crate) fn unread(&self, member: &Member) -> Vec<Input> {
        let roster_changed = member.roster_seen.unwrap_or(0) != self.counters.roster;
        let roster = (roster_changed && !member.is_subagent()).then(|| self.word_roster());
        let others = |note: &&Note| note.author != *member.name() || member.is_new();
        let notes = word_notes(self.notes[member.notes_seen..].iter().filter(others));
        let share = result_share(member.inbox.len());
        let inbox = member.inbox.iter().filter_map(|notice| self.word(notice, share));
        let prompt = word_prompt(member).filter(|_| member.is_new());
        let background = roster.into_iter().chain(notes).map(|text| Input::from_kumi(&text));
        background.chain(prompt).chain(inbox).collect()
    }

    /// What `member` must be told again when its conversation starts anew.
    pub fn recap(&self, member: &Member) -> Vec<Input> {
        let mut parts = Vec::new();
        if !member.is_subagent() && self.counters.roster > 0 {
            parts.push(self.word_roster());
        }
        parts.extend(word_notes(self.notes.iter()));
        if member.name().is_lead() && !self.tasks.is_empty() {
            parts.push(format!("The task list:\n{}", self.word_task_list()));
        }
        let tasks = member.tasks.iter().map(|id| &self.tasks[id]);
        parts.extend(
            tasks.filter(|task| task.stage == Stage::Working).map(|t| self.word_assignment(t)),
        );
        if !member.waits.is_empty() {
            parts.push(format!("You wait for {}.", member.waits.iter().collect::<Listed>()));
        }
        word_prompt(member)
            .into_iter()
            .chain(parts.iter().map(|text| Input::from_kumi(text)))
            .collect()
    }

    /// The user's latest words to `member`, which no summary should stand in for.
    pub fn users_words(&self, member: &Member) -> Option<Input> {
        member.users_words.map(|mail| word_mail(self.letter(mail)))
    }

    fn word(&self, notice: &Notice, share: usize) -> Option<Input> {
        let text = match notice {
            Notice::Begin => return None,
            Notice::Mail { mail } => return Some(word_mail(self.letter(*mail))),
            Notice::Report { from, text, .. } => return Some(Input::said(&from.into(), "", text)),
            Notice::Assignment { task } => self.word_assignment(&self.tasks[task]),
            Notice::Reminder { task } => format!(
                "Task {task} is still open. If it is done, call TaskUpdate with status \
                 \"completed\" and the result. If it cannot be done, use status \"failed\" and say \
                 why. Otherwise carry on."
            ),
            Notice::GateFailed { task, gate, output, neighbours } => {
                word_gate_failure(&self.tasks[task], *gate, output, neighbours)
            }
            Notice::TaskEnded { task, .. } => self.word_ending(&self.tasks[task], share),
            Notice::TaskFreed { task, .. } => self.word_freed(&self.tasks[task]),
            Notice::HoldEnded { task } => format!("Task {task} no longer holds its files."),
            Notice::JobEnded { job, report, .. } => format!("job-{job} {report}"),
            Notice::MemberLeft { member, .. } => word_departure(&self.members[member]),
            Notice::ShutDown { member } => word_shutdown(member),
            Notice::PlanToApprove { approval } => self.word_plan(*approval),
            Notice::PlanAnswered { by, verdict } => word_verdict(by, verdict),
            Notice::Deadlock { waits } => format!(
                "You were waiting for {}. That will not come, because everybody else is idle or \
                 waiting too. Go on without it: finish what you can and say what is left, or fail \
                 the task with the reason.",
                waits.iter().collect::<Listed>(),
            ),
            Notice::StillRunning { waits } => format!(
                "Still running: {}. If you need the result, wait for it with TaskOutput; otherwise \
                 finish without it.",
                waits.iter().collect::<Listed>(),
            ),
            Notice::Hook { text, .. } => return Some(Input::from_hook(text)),
            Notice::Restarted => "Kumi was restarted. Carry on where you left off.".to_owned(),
            Notice::Settled { stuck } => self.word_settled(stuck),
        };
        Some(Input::from_kumi(&text))
    }

    fn word_roster(&self) -> String {
        let entry = |member: &Member| {
            let (name, profile) = (member.name(), &member.profile);
            let read_only = (!profile.can_edit).then_some("read-only");
            let traits: Vec<_> =
                profile.spec.agent.as_deref().into_iter().chain(read_only).collect();
            if traits.is_empty() {
                name.to_string()
            } else {
                format!("{name} ({})", traits.join(", "))
            }
        };
        let mut names: Vec<_> = self.roster().take(limits::LISTED).map(entry).collect();
        if let more @ 1.. = self.index.roster.len() - names.len() {
            names.push(format!("and {more} more"));
        }
        format!("The team: {}.", names.join(", "))
    }

    /// The task list, one line a task, without descriptions or results.
    pub fn word_task_list(&self) -> String {
        const LINES: usize = 200;
        let (open, ended): (Vec<_>, Vec<_>) = self.tasks().partition(|task| !task.is_met());
        let mut shown: Vec<_> = open.iter().chain(ended.iter().rev()).take(LINES).collect();
        shown.sort_by_key(|task| task.order);
        let mut lines: Vec<_> = shown.iter().map(|task| self.word_task_line(task)).collect();
        if let more @ 1.. = open.len() + ended.len() - lines.len() {
            lines.push(format!("and {more} more"));
        }
        if lines.is_empty() { "There are no tasks.".to_owned() } else { lines.join("\n") }
    }

    fn word_task_line(&self, task: &Task) -> String {
        let mut line = format!("{} [{}] {}", task.id, task.status(), clip(&task.spec.subject, 200));
        line.extend(task.owner().map(|owner| format!(" ({owner})")));
        line.extend(self.obstacle(task).map(|obstacle| format!("; {obstacle}")));
        line
    }

    /// All about one task, for whoever asks.
    pub fn word_task(&self, task: &Task) -> String {
        let mut text = self.word_task_line(task);
        word_terms(task, &mut text);
        if !task.blocks.is_empty() {
            let _ = write!(text, "\nIt blocks: {}", task.blocks.iter().collect::<Listed>());
        }
        text.extend(word_result(task, usize::MAX).map(|result| format!("\n{result}")));
        text
    }

    /// What the owner of a task is given to start from.
    pub fn word_assignment(&self, task: &Task) -> String {
        let mut text = format!("Task {} is yours: {}", task.id, task.spec.subject);
        word_terms(task, &mut text);
        let share = result_share(task.spec.blocked_by.len());
        let blockers = task.spec.blocked_by.iter().map(|id| &self.tasks[id]);
        for result in blockers.filter_map(|blocker| word_result(blocker, share)) {
            let _ = write!(text, "\n{result}");
        }
        if let Some(handover) = &task.handover {
            let _ = write!(text, "\n{} had this task before: {}", handover.from, handover.reason);
            if !task.changed.is_empty() {
                let files: Listed = task.changed.iter().map(|path| path.display()).collect();
                let _ = write!(text, "\nAlready changed for it: {files}");
            }
        }
        if task.reviews().is_some() {
            text.push_str(
                "\nTo approve, complete this task. To send the work back, set this task's status \
                 to \"failed\" and say in the result what must change.",
            );
        }
        text
    }

    fn word_ending(&self, task: &Task, share: usize) -> String {
        let inferred = if task.inferred { " (inferred: its owner never said so)" } else { "" };
        let mut text = format!("Task {} is {}{inferred}.", task.id, task.status());
        text.extend(word_result(task, share).map(|result| format!("\n{result}")));
        if task.stage == Stage::Failed && !task.changed.is_empty() {
            let files: Listed = task.changed.iter().map(|path| path.display()).collect();
            let _ = write!(text, "\nIts edits are still in place: {files}");
        }
        if task.stage == Stage::Failed && task.owner().is_none_or(|owner| !owner.is_lead()) {
            text.push_str(
                "\nTaskUpdate can retry it (pending), reassign it (owner) or drop it (deleted).",
            );
        }
        text
    }

    fn word_freed(&self, task: &Task) -> String {
        let why = task.handover.as_ref().map(|handover| format!(" ({})", handover.reason));
        format!("Released{}: {}", why.unwrap_or_default(), self.word_task_line(task))
    }

    fn word_plan(&self, id: ApprovalId) -> String {
        let Some(approval) = self.approvals.get(&id) else {
            return format!("Plan {id} no longer needs your answer.");
        };
        let Question::Plan { plan } = &approval.question else { return String::new() };
        let name = &approval.member;
        format!(
            "{name} may not edit until you approve this plan. Answer with SendMessage to {name}, \
             message {{\"type\":\"plan_approval_response\",\"request_id\":\"{id}\",\
             \"approve\":true}}, or false with \"feedback\".\n{}",
            tagged("result", &format!(" by=\"{name}\""), plan),
        )
    }

    fn word_settled(&self, stuck: &[TaskId]) -> String {
        let mut text = "Nobody is working now.".to_owned();
        if self.index.open_tasks == 0 && !self.tasks.is_empty() {
            text.push_str(" No task is open.");
        }
        if !stuck.is_empty() {
            text.push_str(" These tasks cannot start; do, reassign or delete them:");
        }
        for id in stuck.iter().take(limits::LISTED) {
            let _ = write!(text, "\n{}", self.word_task_line(&self.tasks[id]));
        }
        text
    }
}

/// How many bytes each of `count` results may take in one notice.
fn result_share(count: usize) -> usize {
    (limits::RESULTS_BYTES / count.max(1)).max(200)
}

fn word_prompt(member: &Member) -> Option<Input> {
    let prompt = member.profile.spec.prompt.as_deref().filter(|text| !text.trim().is_empty())?;
    Some(Input::said(&member.profile.creator, "", prompt))
}

fn word_terms(task: &Task, text: &mut String) {
    let spec = &task.spec;
    if !spec.description.is_empty() {
        let _ = write!(text, "\n{}", spec.description.trim_end());
    }
    if !spec.writes.is_empty() {
        let _ = write!(text, "\nIts files: {}", spec.writes);
    }
    text.extend(spec.verify.iter().map(|verify| format!("\nMust pass on completion: {verify}")));
    text.extend(
        spec.output.iter().map(|path| format!("\nKumi saves the result as {}", path.display())),
    );
}

fn word_result(task: &Task, bytes: usize) -> Option<String> {
    let result = task.result.as_deref().filter(|result| !result.is_empty())?;
    let owner = task.owner().map(|owner| format!(" by=\"{owner}\"")).unwrap_or_default();
    let failed = if task.stage == Stage::Failed { " failed" } else { "" };
    let mut body = clip(result, bytes);
    if result.len() > bytes {
        body.push_str(" TaskGet has the rest.");
    }
    Some(tagged("result", &format!(" task=\"{}\"{owner}{failed}", task.id), &body))
}

fn word_mail(Mail { id, from, letter, .. }: &Mail) -> Input {
    let mut attributes = format!(" id=\"{id}\"");
    attributes.extend(letter.reply_to.map(|id| format!(" reply_to=\"{id}\"")));
    if letter.expects_reply {
        attributes.push_str(" expects_reply");
    }
    Input::said(from, &attributes, &letter.text)
}

/// The newest of `notes` that fit in a request.
pub fn word_notes<'a>(notes: impl DoubleEndedIterator<Item = &'a Note>) -> Option<String> {
    let mut notes = notes.rev();
    let (mut shown, mut bytes) = (Vec::new(), 0);
    while bytes < limits::NOTES_BYTES
        && let Some(Note { author, text }) = notes.next()
    {
        let note = tagged("note", &format!(" by=\"{author}\""), &clip(text, limits::NOTES_BYTES));
        bytes += note.len();
        shown.push(note);
    }
    if notes.next().is_some() {
        shown.push("(Older notes are left out.)".to_owned());
    }
    shown.reverse();
    (!shown.is_empty()).then(|| format!("On the team's board:\n{}", shown.join("\n")))
}

fn word_gate_failure(task: &Task, gate: Gate, output: &str, neighbours: &[TaskId]) -> String {
    let next = if neighbours.is_empty() {
        let (failures, limit) = (task.failures, limits::GATE_FAILURES);
        format!("Fix it and complete the task again. This was try {failures} of {limit}.")
    } else {
        format!(
            "Other tasks ({}) have unfinished changes in the tree, so this try does not count. If \
             the fault is yours, fix it. If it is theirs, leave it. Then complete the task again.",
            neighbours.iter().collect::<Listed>(),
        )
    };
    format!(
        "Task {} is not completed: its {gate} gate failed.\n{}\n{next}",
        task.id,
        output.trim_end()
    )
}

fn word_departure(member: &Member) -> String {
    let name = member.name();
    match member.departure() {
        Some(Departure::Answered { text }) => tagged("result", &format!(" by=\"{name}\""), text),
        Some(departure) => format!("{name} {departure}"),
        None => format!("{name} left the team, and has joined it again."),
    }
}

/// The answer to a shutdown request, in the shape that models know from Claude Code.
pub fn word_shutdown(name: &MemberName) -> String {
    serde_json::json!({"type": "shutdown_approved", "from": name}).to_string()
}

fn word_verdict(by: &Actor, verdict: &Verdict) -> String {
    let outcome = if verdict.approved {
        format!("Your plan was approved by {by}. Carry it out.")
    } else {
        format!("Your plan was rejected by {by}. Revise it and call ExitPlanMode again.")
    };
    verdict.text.iter().fold(outcome, |outcome, text| format!("{outcome}\n{text}"))
}
