//! Turns the description of a whole team into the members, tasks and briefing that it stands for.

mod cast;
mod context;
mod parts;

use kumi_agent::Call;
use kumi_core::{Actor, Condition, MemberSpec, Returns, TaskSpec, Team, TeamSpec};
use kumi_workspace::any_file_matches;

use self::cast::Cast;
use self::context::Context;
use self::parts::Part;
use crate::Error;
use crate::setup::Setup;

/// Tokens of the tools, the base prompts and a task, which every request has.
const OVERHEAD_TOKENS: u64 = 2_000;
/// Code with line numbers takes more tokens than prose does.
const BYTES_PER_TOKEN: u64 = 3;
/// A diff of this size is never split, so most reviews need not ask how large a context is.
const SMALLEST_PART: usize = 4_000;

/// A team that is ready to be recruited and formed.
pub(crate) struct Formation {
    pub(crate) briefing: Option<String>,
    pub(crate) members: Vec<MemberSpec>,
    pub(crate) tasks: Vec<TaskSpec>,
}

/// Like [`prepare_parts`], for a team that has to be formed in one step.
pub(crate) async fn prepare(
    setup: &Setup,
    spec: TeamSpec,
    call: Option<Call<'_>>,
) -> Result<Formation, Error> {
    let formations = <[_; 1]>::try_from(prepare_parts(setup, spec, call).await?);
    formations.map(|[only]| only).map_err(|parts| {
        let parts = parts.len();
        Error::DiffTooLarge(format!("it has {parts} parts; name some paths, or use `kumi review`"))
    })
}

/// Reads the team's context and leaves out the members whose `when` does not hold. A team that
/// returns findings on a diff too large for its members is formed once for each part of the diff.
///
/// If a model's `call` wrote the team, each file and command in it is checked as that model's own.
pub(crate) async fn prepare_parts(
    setup: &Setup,
    spec: TeamSpec,
    call: Option<Call<'_>>,
) -> Result<Vec<Formation>, Error> {
    let TeamSpec { brief, context, members, tasks, .. } = spec;
    let context = Context::gather(setup, brief, &context, call).await?;
    let mut cast = Cast { members, tasks };
    cast.check_subtasks()?;
    cast.keep(|condition| match condition {
        Condition::Exists(scope) => Some(any_file_matches(&setup.places.project, scope)),
        Condition::Equals([one, other]) => Some(one == other),
        Condition::Changed(_) => None,
    });
    let Some(change) = &context.change else {
        let asks = cast.members.iter().any(|member| member.when.is_some());
        let change = if asks { context::current_change(setup).await? } else { None };
        cast.keep_for(change.iter().flat_map(|it| &it.files).map(|file| file.path.as_path()));
        return Ok(vec![formation(cast, context.briefing(None)?)]);
    };

    let mut parts = parts::split(setup, change, usize::MAX)?;
    let has_findings = cast.tasks.iter().any(|task| task.returns == Some(Returns::Findings));
    if has_findings && parts.iter().any(|part| part.text.len() > SMALLEST_PART) {
        let room = room_for_diff(setup, &cast, &context, call).await?;
        parts = parts::split(setup, change, room)?;
    }
    if parts.len() > 1 {
        let parts = parts.len();
        setup
            .warn(format!("the diff is too large for one conversation, so it is in {parts} parts"));
    }
    let form = |part: &Part| {
        let mut cast = cast.clone();
        cast.keep_for(part.files.iter().map(|file| file.path.as_path()));
        part.number.into_iter().for_each(|(number, _)| cast.rename(&format!("-part{number}")));
        for task in cast.tasks.iter_mut().filter(|task| task.returns.is_some()) {
            task.reviewed = Some(Box::new(part.reviewed(change)));
        }
        Ok(formation(cast, context.briefing(Some(&part.context(change)))?))
    };
    parts.iter().map(form).collect()
}

fn formation(mut cast: Cast, briefing: Option<String>) -> Formation {
    cast.name_copies();
    for task in &mut cast.tasks {
        let shape = match task.returns {
            Some(Returns::Findings) => include_str!("formation/findings.md"),
            Some(Returns::Verdict) => include_str!("formation/verdict.md"),
            None => continue,
        };
        // A team that was saved from a run has it already.
        let own_words = task.description.trim_end_matches(shape).trim_end();
        task.description = format!("{own_words}\n{shape}");
    }
    Formation { briefing, members: cast.members, tasks: cast.tasks }
}

/// The bytes of diff that take half of the smallest free context. The rest is for the work.
async fn room_for_diff(
    setup: &Setup,
    cast: &Cast,
    context: &Context,
    call: Option<Call<'_>>,
) -> Result<usize, Error> {
    let mut cast = cast.clone();
    cast.name_copies();
    let profiles = match call {
        Some(call) => call
            .seat
            .journal
            .read(|team| setup.recruit_all(team, cast.members, &Actor::from(&call.seat.name))),
        None => setup.recruit_all(&Team::default(), cast.members, &Actor::User),
    };
    let mut window = u64::MAX;
    for profile in profiles? {
        let model = setup.models.find(profile.spec.model.as_deref(), None)?;
        window = window.min(model.context_window().await);
    }
    let instructions: usize = setup.config.instructions().iter().map(|it| it.text.len()).sum();
    let free = window.saturating_sub(OVERHEAD_TOKENS).saturating_mul(BYTES_PER_TOKEN);
    let free = usize::try_from(free).unwrap_or(usize::MAX).min(context::BRIEFING_BYTES);
    Ok((free.saturating_sub(instructions + context.text.len()) / 2).max(SMALLEST_PART))
}
