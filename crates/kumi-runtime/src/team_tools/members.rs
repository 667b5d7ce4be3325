//! The tools that add members and stop them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use kumi_agent::{Call, Completion, Conduct, Intent, Seat, ToolError, Typed, job_id, schema_for};
use kumi_config::Config;
use kumi_core::lenient::Scalar;
use kumi_core::{
    Actor, Approver, Departure, Kind, Listed, Member, MemberName, MemberSpec, Refusal, Step,
    TaskSpec, TeamSpec, clip, word_shutdown,
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::parse_fields;
use super::vetting::{agent_type, vet_members, vet_tasks};
use crate::crew::Crew;
use crate::{BUILT_IN_TEAMS, Error, formation};

pub(super) struct Agent(pub(super) Arc<Crew>);

/// An `Agent` call: a member's description, in the words that models know from Claude Code.
#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub(super) struct Hire {
    spec: MemberSpec,
    is_named: bool,
    background: bool,
}

impl TryFrom<Map<String, Value>> for Hire {
    type Error = String;

    fn try_from(mut fields: Map<String, Value>) -> Result<Self, String> {
        let is_named = fields.get("name").is_some_and(|name| !name.is_null() && name != "");
        let background = fields.get("run_in_background") == Some(&json!(true));
        let plans = fields.get("mode") == Some(&json!("plan"));
        if let Some(kind) = fields.remove("subagent_type").filter(|kind| kind != "") {
            fields.insert("agent".to_owned(), kind);
        }
        if !is_named {
            fields.insert("name".to_owned(), json!("agent"));
        }
        let ignored = ["description", "run_in_background", "team_name", "mode"];
        let mut spec: MemberSpec =
            parse_fields(fields, &ignored).map_err(|error| error.to_string())?;
        spec.require_plan = spec.require_plan.or(plans.then_some(Approver::Lead));
        if !is_named && spec.prompt.as_ref().is_none_or(|prompt| prompt.trim().is_empty()) {
            return Err("a subagent needs a `prompt`".to_owned());
        }
        Ok(Self { spec, is_named, background })
    }
}

impl JsonSchema for Hire {
    fn schema_name() -> Cow<'static, str> {
        "Hire".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "Start an agent, which sees none of your conversation. Without a name it is a \
                subagent, and this call returns its answer. With a name it joins the team and takes tasks.",
            "type": "object",
            "properties": {
                "prompt": {"type": "string"},
                "name": {"type": "string"},
                "subagent_type": {"type": "string"},
                "model": {"type": "string", "description": "haiku, sonnet or opus; by default yours"},
                "driver": {"type": "string", "description": "Only if the user asks: claude, codex, gemini or opencode"},
            },
            "required": ["prompt"],
        })
    }
}

#[async_trait]
impl Typed for Agent {
    const NAME: &'static str = "Agent";
    type Input = Hire;

    fn extend_schema(&self, schema: &mut Value) {
        offer_workers(&self.0, schema);
    }

    fn conduct(input: &Value) -> Conduct {
        match Hire::deserialize(input) {
            Ok(Hire { is_named: false, .. }) => Conduct::Concurrent,
            _ => Conduct::Atomic,
        }
    }

    fn intent(hire: &Hire) -> Intent {
        Intent::Agent(agent_type(&hire.spec))
    }

    async fn run(
        &self,
        Hire { spec, is_named, background }: Hire,
        call: Call<'_>,
    ) -> Result<Completion, ToolError> {
        let (crew, by) = (&self.0, Actor::from(&call.seat.name));
        vet_members(call, std::slice::from_ref(&spec)).await?;
        if !is_named {
            let name =
                start_subagent(crew, call.seat, spec, call.id, background).map_err(unhired)?;
            return answer_of(call.seat, &name).await;
        }
        let profiles = crew
            .journal
            .read(|team| crew.setup.recruit_all(team, vec![spec], &by))
            .map_err(unhired)?;
        Ok(Completion::with(move |team| {
            let names: Listed = profiles.iter().map(|profile| &profile.spec.name).collect();
            profiles.into_iter().try_for_each(|profile| team.spawn(profile))?;
            Ok::<_, Refusal>(format!("Spawned {names}."))
        }))
    }
}

/// Shows `worker` in the schema of a `member`, in a run that can have workers.
fn offer_workers(crew: &Crew, member: &mut Value) {
    if crew.fleet.is_some() {
        member["properties"]["worker"] = json!({
            "type": "array",
            "items": {"type": "string"},
            "description": "Gives it a worktree on another machine, which has these labels; [] is any",
        });
    }
}

/// Why a member was not made. Where the user has to set up a model, the caller can pass on how.
fn unhired(error: Error) -> ToolError {
    match (&error, error.hint()) {
        (Error::Model(_), Some(hint)) => {
            format!("{error}. The user can put that right: {hint}").into()
        }
        _ => error.into(),
    }
}

/// Spawns the subagent of the call `call`, unless that was done before a crash.
pub(super) fn start_subagent(
    crew: &Crew,
    parent: &Seat,
    mut spec: MemberSpec,
    call: &str,
    background: bool,
) -> Result<MemberName, Error> {
    let by = Actor::from(&parent.name);
    let role = crew.setup.role(&spec, &by)?;
    let background = background || role.as_ref().is_some_and(|role| role.background);
    let stem =
        role.and_then(|role| role.name.to_lowercase().parse().ok()).unwrap_or(spec.name.clone());
    crew.journal.transact(|team| {
        if let Some(earlier) = team.subagent_of(&parent.name, call) {
            return Ok(earlier.name().clone());
        }
        let mut names = (1..).map(|number| stem.suffixed(format!("-{number}")));
        let name = names.find(|name| team.member(name.as_str()).is_err()).unwrap_or(stem.clone());
        spec.name = name.clone();
        let kind = Kind::Subagent { call: call.to_owned(), background };
        let profile = crew.setup.recruit(team, spec, kind, &by)?;
        team.spawn(profile)?;
        Ok(name)
    })
}

/// Waits for a subagent's answer, unless it runs in the background.
pub(super) async fn answer_of(parent: &Seat, name: &MemberName) -> Result<Completion, ToolError> {
    let outcome =
        parent.journal.until(name, |_, member| match (&member.profile.kind, member.departure()) {
            (Kind::Subagent { background: true, .. }, _) => Some(Ok(format!(
                "Started {name}. Its answer will come to you; to wait, end your turn."
            ))),
            (_, Some(Departure::Answered { text })) => Some(Ok(with_whereabouts(member, text))),
            (_, departure) => departure.map(|departure| Err(format!("{name} {departure}"))),
        });
    Ok(Completion::text(outcome.await?))
}

fn with_whereabouts(member: &Member, answer: &str) -> String {
    let answer = if answer.is_empty() { "(It gave no answer.)" } else { answer };
    let aside =
        "\n(It worked in a worktree. Only a task lands, so any changes stay there, for the user.)";
    format!("{answer}{}", if member.is_isolated() { aside } else { "" })
}

pub(super) struct TeamCreate(pub(super) Arc<Crew>);

/// A `TeamCreate` call: a team file's fields, or the name of a team file.
#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub(super) enum NewTeam {
    Written(TeamSpec),
    Named(Named),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Named {
    team: String,
    #[serde(default)]
    vars: BTreeMap<String, Scalar>,
}

impl TryFrom<Map<String, Value>> for NewTeam {
    type Error = serde_path_to_error::Error<serde_json::Error>;

    fn try_from(fields: Map<String, Value>) -> Result<Self, Self::Error> {
        let ignored = ["team_name", "agent_type", "description"];
        if fields.get("team").is_some_and(|team| !team.is_null()) {
            parse_fields(fields, &ignored).map(Self::Named)
        } else {
            parse_fields(fields, &ignored).map(Self::Written)
        }
    }
}

impl JsonSchema for NewTeam {
    fn schema_name() -> Cow<'static, str> {
        "NewTeam".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let member = ["name", "agent", "prompt", "model", "tools", "requirePlan", "isolation"];
        let task = [
            "id",
            "subject",
            "description",
            "owner",
            "blockedBy",
            "writes",
            "verify",
            "review",
            "each",
            "rounds",
        ];
        let mut schema =
            schema_for::<TeamSpec>(generator, &["brief", "context", "members", "tasks"]);
        let properties = &mut schema.ensure_object()["properties"];
        properties["members"]["items"] = schema_for::<MemberSpec>(generator, &member).into();
        properties["tasks"]["items"] = schema_for::<TaskSpec>(generator, &task).into();
        properties["context"]["items"] = json!({"type": "object", "description": "{file: PATH}, {command: SHELL} or {diff: REV}"});
        properties["team"] =
            json!({"type": "string", "description": "Instead of the above, a ready-made team"});
        properties["vars"] = json!({"type": "object", "description": "Its inputs"});
        schema.insert(
            "description".to_owned(),
            json!("Form a team and start its work, in one call."),
        );
        schema
    }
}

#[async_trait]
impl Typed for TeamCreate {
    const NAME: &'static str = "TeamCreate";
    type Input = NewTeam;

    fn extend_schema(&self, schema: &mut Value) {
        offer_workers(&self.0, &mut schema["properties"]["members"]["items"]);
    }

    fn conduct(_: &Value) -> Conduct {
        Conduct::Atomic
    }

    async fn run(&self, team: NewTeam, call: Call<'_>) -> Result<Completion, ToolError> {
        let (setup, by) = (&self.0.setup, Actor::from(&call.seat.name));
        let formation::Formation { briefing, members, tasks } = match team {
            NewTeam::Written(spec) => formation::prepare(setup, spec, Some(call)).await?,
            NewTeam::Named(Named { team, vars }) => {
                let vars: Vec<_> =
                    vars.into_iter().map(|(name, Scalar(value))| (name, value)).collect();
                let spec = setup.config.team_named(&team, BUILT_IN_TEAMS)?.instantiate(&vars)?;
                let formation = formation::prepare(setup, spec, Some(call)).await?;
                self.0.journal.read(|team| formation.renamed_for(team))
            }
        };
        vet_members(call, &members).await?;
        vet_tasks(call, &tasks).await?;
        let profiles =
            self.0.journal.read(|team| setup.recruit_all(team, members, &by)).map_err(unhired)?;
        Ok(Completion::with(move |team| {
            let names: Listed = profiles.iter().map(|profile| &profile.spec.name).collect();
            let ids: Listed =
                team.form(&by, briefing.as_deref(), profiles, tasks)?.iter().collect();
            Ok::<_, Refusal>(format!(
                "Members: {names}. Tasks: {ids}. To wait for them, end your turn."
            ))
        }))
    }
}

/// The teams that a lead can start by name, one a line.
pub(crate) fn team_listing(config: &Config) -> String {
    let teams = config.teams(BUILT_IN_TEAMS).into_iter().take(kumi_core::limits::LISTED);
    let lines = teams.filter_map(|team| {
        let file = team.file.ok()?;
        let inputs: Listed = file.inputs().keys().collect();
        Some(format!(
            "- {}: {} (vars: {inputs})\n",
            team.name,
            clip(file.description().unwrap_or_default(), 200)
        ))
    });
    lines.collect()
}

pub(super) struct TeamDelete;

/// Stop all teammates now. A team that has finished needs no stopping.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Everybody {}

#[async_trait]
impl Typed for TeamDelete {
    const NAME: &'static str = "TeamDelete";
    type Input = Everybody;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Atomic
    }

    async fn run(&self, _: Everybody, call: Call<'_>) -> Result<Completion, ToolError> {
        let by = Actor::from(&call.seat.name);
        Ok(Completion::with(move |team| disband(team, &by)))
    }
}

pub(super) fn disband(team: &mut Step<'_>, by: &Actor) -> Result<String, Refusal> {
    let stopped = team.disband(by)?;
    let answers = stopped.iter().take(kumi_core::limits::LISTED).map(word_shutdown);
    Ok(answers.chain(["All teammates are stopped.".to_owned()]).collect::<Vec<_>>().join("\n"))
}

pub(super) struct TaskStop;

/// Stop a background job or a member.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Target {
    /// Such as job-1, or a member's name
    #[serde(alias = "shell_id", alias = "taskId", alias = "name")]
    task_id: Scalar,
}

#[async_trait]
impl Typed for TaskStop {
    const NAME: &'static str = "TaskStop";
    type Input = Target;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Atomic
    }

    async fn run(
        &self,
        Target { task_id: Scalar(target) }: Target,
        call: Call<'_>,
    ) -> Result<Completion, ToolError> {
        if let Some(job) = job_id(&target) {
            call.seat.workspace.stop(job).await?;
            return Ok(Completion::with(move |team| {
                team.forget_job(job);
                Ok::<_, Refusal>(format!("Stopped {target}."))
            }));
        }
        let by = Actor::from(&call.seat.name);
        Ok(Completion::with(move |team| {
            let named = super::member_name(&target);
            let task = target
                .parse()
                .ok()
                .and_then(|id| team.task(&id).ok())
                .filter(|task| task.is_running());
            let owner = task.and_then(|task| task.owner()).filter(|_| team.member(named).is_err());
            let name = owner.map_or(named, MemberName::as_str).to_owned();
            team.stop(&by, &name).map(|()| format!("Stopped {name}."))
        }))
    }
}
