//! The tools for the task list.

use async_trait::async_trait;
use kumi_agent::{Call, Completion, Conduct, ToolError, Typed, schema_for};
use kumi_core::lenient::{Scalar, list};
use kumi_core::{
    Actor, MemberName, Refusal, Stage, Step, TaskChange, TaskId, TaskSpec, TaskStatus,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::vetting::vet_tasks;

pub(super) struct TaskCreate;

/// Add a task. Kumi starts it once it is ready.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "Map<String, Value>")]
#[schemars(!try_from, transparent)]
pub(super) struct NewTask(#[schemars(schema_with = "common_task_fields")] TaskSpec);

fn common_task_fields(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schema_for::<TaskSpec>(
        generator,
        &["subject", "description", "owner", "blockedBy", "writes", "verify"],
    )
}

impl TryFrom<Map<String, Value>> for NewTask {
    type Error = serde_path_to_error::Error<serde_json::Error>;

    fn try_from(fields: Map<String, Value>) -> Result<Self, Self::Error> {
        // Models know these from Claude Code, where they only decorate the display.
        super::parse_fields(fields, &["activeForm", "metadata"]).map(Self)
    }
}

#[async_trait]
impl Typed for TaskCreate {
    const NAME: &'static str = "TaskCreate";
    type Input = NewTask;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Atomic
    }

    async fn run(&self, NewTask(spec): NewTask, call: Call<'_>) -> Result<Completion, ToolError> {
        let (specs, by) = (vec![spec], Actor::from(&call.seat.name));
        vet_tasks(call, &specs).await?;
        Ok(Completion::with(move |team| {
            let ids = team.create_tasks(&by, specs)?;
            let ids: Vec<_> = ids.iter().map(TaskId::as_str).collect();
            Ok::<_, Refusal>(format!("Created task {}.", ids.join(", ")))
        }))
    }
}

pub(super) struct TaskUpdate;

/// Complete, fail, claim or change a task. Completing runs its checks and ends your turn.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Update {
    #[serde(alias = "task_id", alias = "id")]
    task_id: TaskId,
    status: Option<TaskStatus>,
    /// What you did or found, or why it failed
    result: Option<String>,
    owner: Option<Scalar>,
    #[schemars(skip)]
    subject: Option<String>,
    description: Option<String>,
    #[serde(default, deserialize_with = "list", alias = "blockedBy")]
    add_blocked_by: Vec<TaskId>,
    #[serde(default, deserialize_with = "list")]
    #[schemars(skip)]
    add_blocks: Vec<TaskId>,
}

#[async_trait]
impl Typed for TaskUpdate {
    const NAME: &'static str = "TaskUpdate";
    type Input = Update;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Atomic
    }

    async fn run(&self, update: Update, call: Call<'_>) -> Result<Completion, ToolError> {
        let Update {
            task_id,
            status,
            result,
            owner,
            subject,
            description,
            add_blocked_by,
            add_blocks,
        } = update;
        let ends = matches!(status, Some(TaskStatus::Completed | TaskStatus::Failed));
        if status == Some(TaskStatus::Completed) && call.after_failure {
            return Err(
                "Not completed: a change that you asked for earlier in this reply was not made. \
                 Deal with that first."
                    .into(),
            );
        }
        let named = owner.as_ref().map(|Scalar(owner)| super::member_name(owner));
        let owner =
            named.map(|name| (!name.is_empty()).then(|| name.parse::<MemberName>()).transpose());
        let (owner, by) = (owner.transpose()?, Actor::from(&call.seat.name));
        let said = Some(call.said.trim().to_owned()).filter(|said| ends && !said.is_empty());
        Ok(Completion::with(move |team| {
            let task = team.task(&task_id)?;
            let before = task.stage.clone();
            let result = result.or_else(|| said.map(|said| task.report_with(&said)));
            let change = TaskChange {
                subject,
                description,
                owner,
                add_blocked_by,
                add_blocks,
                status,
                result,
            };
            team.update_task(&by, &task_id, change)?;
            describe_update(team, &task_id, &before, &by)
        }))
    }
}

fn describe_update(
    team: &Step<'_>,
    id: &TaskId,
    before: &Stage,
    by: &Actor,
) -> Result<String, Refusal> {
    let task = team.task(id)?;
    Ok(match task.stage {
        Stage::HandedIn => format!("Task {id} is handed in. You will be told if a check fails."),
        Stage::Working if *before == Stage::Pending && task.author != *by => {
            team.word_assignment(task)
        }
        _ => format!("Task {id} is {}.", task.status()),
    })
}

pub(super) struct TaskGet;

/// Show a task's description and result.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Which {
    #[serde(alias = "task_id", alias = "id")]
    task_id: TaskId,
}

#[async_trait]
impl Typed for TaskGet {
    const NAME: &'static str = "TaskGet";
    type Input = Which;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Atomic
    }

    async fn run(&self, Which { task_id }: Which, _: Call<'_>) -> Result<Completion, ToolError> {
        Ok(Completion::with(move |team| team.task(&task_id).map(|task| team.word_task(task))))
    }
}

pub(super) struct TaskList;

/// List the tasks.
#[derive(Deserialize, JsonSchema)]
pub(super) struct All {}

#[async_trait]
impl Typed for TaskList {
    const NAME: &'static str = "TaskList";
    type Input = All;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Atomic
    }

    async fn run(&self, _: All, _: Call<'_>) -> Result<Completion, ToolError> {
        Ok(Completion::with(|team| Ok::<_, Refusal>(team.word_task_list())))
    }
}
