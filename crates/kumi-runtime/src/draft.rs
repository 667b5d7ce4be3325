//! A new team, checked in full before anything is stored or any request is made.

use std::path::PathBuf;

use kumi_config::TeamFile;
use kumi_core::{
    Actor, ContextSpec, PermissionMode, Profile, Requirement, Step, TaskId, TaskSpec, TaskStatus,
    Team, TeamSpec, Terms, Timestamp,
};

use crate::formation::Formation;
use crate::setup::Setup;
use crate::{BUILT_IN_TEAMS, Error, Launch, Machine, Options, formation, saved_list};

/// What a launch would start.
#[derive(Debug)]
pub struct Preview {
    /// The members.
    pub members: Vec<Profile>,
    /// The tasks, with their copies spelt out.
    pub tasks: Vec<(TaskId, TaskSpec)>,
    /// The ceilings.
    pub terms: Terms,
    /// What the run would warn of.
    pub warnings: Vec<String>,
}

/// Works out what `launch` would start. It runs none of the team's commands.
pub async fn preview(
    machine: &Machine,
    options: Options,
    launch: Launch,
) -> Result<Preview, Error> {
    let mut setup = Setup::load(machine, options)?.without_keys();
    // A team is worth seeing before deciding what to allow it.
    setup.options.attended = true;
    let draft =
        Draft::new(&setup, &launch, |source| !matches!(source, ContextSpec::Command(_))).await?;
    let (members, tasks): (Vec<_>, Vec<_>) =
        draft.squads.into_iter().map(|it| (it.members, it.tasks)).unzip();
    Ok(Preview {
        tasks: Team::default().preview_tasks(tasks.concat())?,
        members: members.concat(),
        terms: setup.terms(),
        warnings: setup.warnings.into_inner(),
    })
}

pub(crate) struct Draft {
    /// What the team is named after.
    pub(crate) stem: String,
    /// The folder of the saved task list that it starts from.
    pub(crate) saved_list: Option<PathBuf>,
    /// One, unless a diff had to be split.
    squads: Vec<Squad>,
    done_beforehand: Vec<TaskId>,
}

/// Members that share a briefing, and their tasks.
struct Squad {
    briefing: Option<String>,
    members: Vec<Profile>,
    tasks: Vec<TaskSpec>,
}

impl Draft {
    pub(crate) async fn new(
        setup: &Setup,
        launch: &Launch,
        gathers: impl Fn(&ContextSpec) -> bool,
    ) -> Result<Self, Error> {
        let file = launch
            .team
            .as_deref()
            .map(|team| setup.config.team(team, BUILT_IN_TEAMS))
            .transpose()?;
        let vars: Vec<_> = launch.vars.clone().into_iter().collect();
        let mut spec =
            file.as_ref().map_or(Ok(TeamSpec::default()), |file| file.instantiate(&vars))?;
        spec.context.retain(gathers);
        let has_lead = file.is_none() || launch.prompt.is_some() || setup.options.client_leads;
        let stem =
            file.as_ref().and_then(|file| file.path().file_stem()?.to_str()).unwrap_or("team");
        let draft = Self::from_spec(setup, spec, has_lead, stem.to_owned()).await;
        draft.map_err(|error| locate(file.as_ref(), error))
    }

    pub(crate) async fn from_spec(
        setup: &Setup,
        spec: TeamSpec,
        has_lead: bool,
        stem: String,
    ) -> Result<Self, Error> {
        let (saved_list, saved) = saved_list::open(setup)?.unzip();
        let saved = saved.unwrap_or_default();
        let completed = saved.iter().filter(|task| task.status == TaskStatus::Completed);
        let done_beforehand = completed.filter_map(|task| task.spec.id.clone()).collect();
        let mut saved: Vec<_> = saved.into_iter().map(|task| task.spec).collect();
        let written = [&saved[..], &spec.tasks].concat();
        if !has_lead && spec.members.is_empty() {
            return Err(Error::NoMembers);
        }
        if !has_lead && written.is_empty() && spec.members.iter().all(|it| it.prompt.is_none()) {
            return Err(Error::NoWork);
        }
        // A broken graph is reported first: it is broken whatever the key or the context.
        let mut team = Team::default();
        team.preview_tasks(written)?;
        if spec.requires == Some(Requirement::Edits) && !may_edit(setup) {
            return Err(Error::NeedsEdits);
        }

        let formations = formation::prepare_parts(setup, spec, None).await?;
        let mut lead = has_lead.then(|| setup.recruit_lead()).transpose()?;
        let recruit = |Formation { briefing, members, tasks }| {
            let teammates = setup.recruit_all(&team, members, &Actor::User)?;
            let members = lead.take().into_iter().chain(teammates).collect();
            Ok(Squad { briefing, members, tasks: saved.drain(..).chain(tasks).collect() })
        };
        let squads = formations.into_iter().map(recruit).collect::<Result<_, Error>>()?;
        let draft = Self { stem, saved_list, squads, done_beforehand };
        team.step(Timestamp::default(), |team| draft.form(team)).0?;
        Ok(draft)
    }

    pub(crate) fn form(&self, team: &mut Step<'_>) -> Result<(), Error> {
        for Squad { briefing, members, tasks } in &self.squads {
            team.form(&Actor::User, briefing.as_deref(), members.clone(), tasks.clone())?;
        }
        self.done_beforehand.iter().for_each(|id| team.done_beforehand(id));
        Ok(())
    }
}

/// Whether somebody can be asked about edits, or the mode or a rule allows some.
fn may_edit(setup: &Setup) -> bool {
    let is_about_edits = |rule: &str| matches!(rule.split('(').next(), Some("Edit" | "Write"));
    let flags =
        setup.options.allowed_tools.iter().flat_map(|list| kumi_permissions::split_rules(list));
    let settings = setup.config.settings().permissions.allow.iter().map(|rule| rule.text.as_str());
    setup.options.attended
        || setup.mode() >= PermissionMode::AcceptEdits
        || flags.chain(settings).any(is_about_edits)
}

/// Points an error about a task or a member at its line in the team file.
fn locate(file: Option<&TeamFile>, error: Error) -> Error {
    let Some(file) = file else { return error };
    let located = match &error {
        Error::Refusal(kumi_core::Refusal::NameTaken(member)) | Error::Member { member, .. } => {
            file.member_error(member.as_str(), &error.to_string())
        }
        Error::Refusal(refusal) if let Some(task) = refusal.task() => {
            file.task_error(task.as_str(), &error.to_string())
        }
        _ => return error,
    };
    error.hint().into_iter().fold(located, kumi_config::FileError::with_hint).into()
}
