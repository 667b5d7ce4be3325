//! A team at a glance, in the shapes that `--json` prints.

use std::path::PathBuf;

use kumi_core::{
    Account, Approval, Denial, Departure, Driver, Member, MemberName, MemberStatus, Phase, Stage,
    Task, TaskId, TaskStatus, Team, Usage, WorkerName,
};
use serde::Serialize;

/// How a team stands, in one word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    /// It has a host, and is at work.
    Running,
    /// It has a host, and waits for the user.
    Waiting,
    /// It is at a limit.
    Paused,
    /// Its host was stopped or killed with work under way.
    Interrupted,
    /// It settled with all of its work done.
    Completed,
    /// It settled with a task failed or undone, or with its lead's model failed.
    Failed,
}

/// A team at a glance.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    /// Its name.
    pub team: String,
    /// How it stands.
    pub state: State,
    /// What it has to show: the lead's last words, or else the results that no task builds on.
    pub result: String,
    /// Requests that were answered.
    pub num_turns: u64,
    /// What it has cost.
    pub total_cost_usd: f64,
    /// What the providers' caches have saved.
    pub cache_savings_usd: f64,
    /// The tool calls that permissions refused.
    pub permission_denials: Vec<Denial>,
    /// Its tokens.
    pub usage: Usage,
    /// Everybody who ever joined.
    pub members: Vec<MemberSummary>,
    /// The task list.
    pub tasks: Vec<TaskSummary>,
    /// What waits for a decision.
    pub approvals: Vec<Approval>,
}

/// What somebody or something has used.
#[derive(Debug, Clone, Serialize)]
pub struct Spend {
    /// Requests that were answered.
    pub requests: u64,
    /// Tokens.
    pub usage: Usage,
    /// Their cost.
    pub cost_usd: f64,
    /// What the providers' caches saved.
    pub cache_savings_usd: f64,
}

/// One member.
#[derive(Debug, Clone, Serialize)]
pub struct MemberSummary {
    /// Its name.
    pub name: MemberName,
    /// Its state in one word.
    pub status: MemberStatus,
    /// What it is doing or waiting for, or why it is gone.
    pub detail: Option<String>,
    /// Its model, as the provider knows it.
    pub model: String,
    /// That model's provider.
    pub provider: String,
    /// Its agent type.
    pub agent: Option<String>,
    /// The other vendor's agent that runs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver: Option<Driver>,
    /// The worker that its workspace is on, or was on last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<WorkerName>,
    /// Which of `usage` and `cost_usd` that agent has not reported.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<&'static str>,
    /// What it has used.
    #[serde(flatten)]
    pub spend: Spend,
}

/// One task.
#[derive(Debug, Clone, Serialize)]
pub struct TaskSummary {
    /// Its id.
    pub id: TaskId,
    /// Its title.
    pub subject: String,
    /// Its state.
    pub status: TaskStatus,
    /// What stands in its way.
    pub detail: Option<String>,
    /// Who has it, had it, or will.
    pub owner: Option<MemberName>,
    /// The tasks that must complete first.
    #[serde(rename = "blockedBy")]
    pub blocked_by: Vec<TaskId>,
    /// What came of it, or why it failed.
    pub result: Option<String>,
    /// Whether Kumi completed it on evidence, for an owner that never said so.
    pub inferred: bool,
    /// The files that were changed for it.
    pub changed: Vec<PathBuf>,
    /// What it has used.
    #[serde(flatten)]
    pub spend: Spend,
}

impl From<&Account> for Spend {
    fn from(account: &Account) -> Self {
        let (cost_usd, cache_savings_usd) = (account.cost.usd(), account.saved().usd());
        Self { requests: account.requests, usage: account.usage, cost_usd, cache_savings_usd }
    }
}

impl Spend {
    /// The fields that stand at zero only because `member` does not report them.
    pub fn unknown(member: &Member) -> Vec<&'static str> {
        let usage = member.has_unknown_usage().then_some("usage");
        usage.into_iter().chain(member.has_unknown_cost().then_some("cost_usd")).collect()
    }
}

impl State {
    /// How `team` stands, given whether it has a host.
    pub fn of(team: &Team, live: bool) -> Self {
        match (team.phase(), live) {
            (Phase::Paused(_), _) => Self::Paused,
            (Phase::Running | Phase::AwaitingJobs, true) => Self::Running,
            (Phase::AwaitingUser | Phase::Settled, true) => Self::Waiting,
            (Phase::Settled, false) if has_succeeded(team) => Self::Completed,
            (Phase::Settled, false) => Self::Failed,
            (_, false) => Self::Interrupted,
        }
    }
}

fn has_succeeded(team: &Team) -> bool {
    let failed = |member: &Member| matches!(member.departure(), Some(Departure::Failed { .. }));
    // With neither a lead nor tasks, the members' own answers are all the work there is.
    let answerable = |member: &&Member| match team.lead() {
        Some(_) => member.name().is_lead(),
        None => team.tasks().next().is_none(),
    };
    team.tasks().all(|task| task.stage == Stage::Completed)
        && !team.members().filter(answerable).any(failed)
}

impl Summary {
    /// Sums up the team called `name`, given whether it has a host.
    pub fn new(name: &str, team: &Team, live: bool) -> Self {
        let account = team.account();
        Self {
            team: name.to_owned(),
            state: State::of(team, live),
            result: result(team),
            num_turns: account.requests,
            total_cost_usd: account.cost.usd(),
            cache_savings_usd: account.saved().usd(),
            permission_denials: team.denials().to_vec(),
            usage: account.usage,
            members: team.members().map(|member| summarize_member(team, member, live)).collect(),
            tasks: team.tasks().map(|task| summarize_task(team, task)).collect(),
            approvals: team.approvals().cloned().collect(),
        }
    }
}

fn summarize_member(team: &Team, member: &Member, live: bool) -> MemberSummary {
    let spec = &member.profile.spec;
    let model = spec.model.as_deref().unwrap_or_default();
    let (provider, model) = model.split_once('/').unwrap_or(("", model));
    let hostless = !live && member.is_alive();
    MemberSummary {
        name: spec.name.clone(),
        status: if hostless { MemberStatus::Stopped } else { member.status() },
        detail: team.doing(member).filter(|_| !hostless),
        model: model.to_owned(),
        provider: provider.to_owned(),
        agent: spec.agent.clone(),
        driver: spec.driver.clone(),
        worker: member.worker.clone(),
        unknown: Spend::unknown(member),
        spend: (&member.account).into(),
    }
}

fn summarize_task(team: &Team, task: &Task) -> TaskSummary {
    TaskSummary {
        id: task.id.clone(),
        subject: task.spec.subject.clone(),
        status: task.status(),
        detail: team.obstacle(task),
        owner: task.owner().cloned(),
        blocked_by: task.spec.blocked_by.clone(),
        result: task.result.clone().filter(|_| !task.is_open()),
        inferred: task.inferred,
        changed: task.changed.iter().cloned().collect(),
        spend: (&task.account).into(),
    }
}

fn result(team: &Team) -> String {
    if let Some(lead) = team.lead() {
        return lead.last_text.clone();
    }
    let completed = |task: &Task| task.stage == Stage::Completed && task.reviews().is_none();
    let is_last = |task: &&Task| !task.blocks.iter().any(|id| team.task(id).is_ok_and(completed));
    let results = team.tasks().filter(|task| completed(task)).filter(is_last).map(|task| {
        let owner = task.owner().map(|owner| format!(" ({owner})")).unwrap_or_default();
        (format!("{}{owner}", task.spec.subject), task.result.as_deref().unwrap_or_default())
    });
    let answers =
        team.members().filter(|member| member.is_teammate() && team.tasks().next().is_none());
    let answers = answers.map(|member| (member.name().to_string(), member.last_text.as_str()));
    match &results.chain(answers).filter(|(_, text)| !text.is_empty()).collect::<Vec<_>>()[..] {
        [(_, only)] => (*only).to_owned(),
        several => several
            .iter()
            .map(|(title, text)| format!("## {title}\n\n{text}"))
            .collect::<Vec<_>>()
            .join("\n\n"),
    }
}
