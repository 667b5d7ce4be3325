//! Turns the description of a whole team into the members, tasks and briefing that it stands for.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::path::Path;
use std::time::Duration;

use kumi_agent::{Call, Intent, describe_run};
use kumi_core::{
    Condition, ContextSpec, MemberName, MemberSpec, TaskId, TaskSpec, TeamSpec, tagged,
};
use kumi_workspace::{Change, Effects, Exit, any_file_matches, change_under_review};

use crate::Error;
use crate::setup::Setup;

/// The brief and context together. No model's context holds more.
const BRIEFING_BYTES: usize = 4 << 20;
/// A context command only gathers text.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);

/// A team that is ready to be recruited and formed.
pub(crate) struct Formation {
    pub(crate) briefing: Option<String>,
    pub(crate) members: Vec<MemberSpec>,
    pub(crate) tasks: Vec<TaskSpec>,
}

/// Reads the team's context and leaves out the members whose `when` does not hold.
///
/// If a model's `call` wrote the team, each file and command in it is checked as that model's own.
pub(crate) async fn prepare(
    setup: &Setup,
    spec: TeamSpec,
    call: Option<Call<'_>>,
) -> Result<Formation, Error> {
    let TeamSpec { brief, context, mut members, mut tasks, .. } = spec;
    let mut briefing = brief
        .map(|brief| format!("# The team's brief\n{}\n", brief.trim_end()))
        .unwrap_or_default();
    let mut change = None;
    for source in &context {
        let (title, text) = match source {
            ContextSpec::File(path) => {
                (path.display().to_string(), read_file(setup, path, call).await)
            }
            ContextSpec::Command(command) => {
                (command.clone(), run_command(setup, command, call).await)
            }
            ContextSpec::Diff(rev) => {
                let found =
                    change.insert(find_change(setup, rev).await?.ok_or(Error::NothingToReview)?);
                (format!("the diff of {}", found.title), Ok(readable_diff(setup, found)))
            }
        };
        let fits = |text: &String| briefing.len() + text.len() <= BRIEFING_BYTES;
        let too_large = || format!("the team's context would be over {} MiB", BRIEFING_BYTES >> 20);
        let text = text.and_then(|text| Some(text).filter(fits).ok_or_else(too_large));
        let text =
            text.map_err(|problem| Error::Context { source_name: title.clone(), problem })?;
        let _ = writeln!(briefing, "\n{}", tagged("context", &format!(" of={title:?}"), &text));
    }
    if change.is_none() && members.iter().any(|it| matches!(it.when, Some(Condition::Changed(_)))) {
        change = find_change(setup, "").await?;
    }
    let holds = |condition: Condition| match condition {
        Condition::Exists(scope) => any_file_matches(&setup.places.project, &scope),
        Condition::Changed(scope) => {
            change.iter().flat_map(|it| &it.files).any(|file| scope.contains(&file.path))
        }
    };
    let absent = members.extract_if(.., |member| !member.when.take().is_none_or(holds));
    leave_out(&absent.map(|member| member.name).collect(), &mut tasks);
    name_copies(&members, &mut tasks);
    Ok(Formation { briefing: Some(briefing).filter(|text| !text.is_empty()), members, tasks })
}

async fn read_file(setup: &Setup, path: &Path, call: Option<Call<'_>>) -> Result<String, String> {
    let mut path = setup.places.project.join(path);
    if let Some(call) = call {
        path = call.seat.authorize(call.id, "Read", Intent::Read(path)).await?.path;
    }
    kumi_config::read_text(&path).map_err(|error| error.message)
}

async fn run_command(
    setup: &Setup,
    command: &str,
    call: Option<Call<'_>>,
) -> Result<String, String> {
    let Some(call) = call else { return run_users_command(setup, command).await };
    let intent = Intent::Run { command: command.to_owned(), network: false };
    let network = call.seat.authorize(call.id, "Bash", intent).await?.network;
    let script = call.seat.script(command);
    let command = kumi_workspace::Command {
        script,
        timeout: COMMAND_TIMEOUT,
        network,
        effects: Effects::Discard,
    };
    let ran = call.seat.workspace.run(command).await.map_err(|refusal| refusal.to_string())?;
    if ran.exit == Exit::Code(0) { Ok(ran.output) } else { Err(describe_run(&ran)) }
}

async fn run_users_command(setup: &Setup, command: &str) -> Result<String, String> {
    let limits =
        kumi_shell::Limits { timeout: COMMAND_TIMEOUT, stdout: BRIEFING_BYTES, stderr: Some(4096) };
    let command = kumi_shell::Command::shell(command, &setup.places.project, &setup.keyless_env);
    let finished = command.run(None, limits).await.map_err(|error| error.to_string())?;
    match finished.exit {
        kumi_shell::Exit::Code(0) => Ok(finished.stdout.to_string()),
        kumi_shell::Exit::TimedOut => Err("it timed out".to_owned()),
        _ => Err(format!(
            "it failed: {}{}",
            finished.stderr,
            kumi_core::clip(&finished.stdout.to_string(), 1000)
        )),
    }
}

async fn find_change(setup: &Setup, rev: &str) -> Result<Option<Change>, Error> {
    let (root, env) = (setup.places.project.clone(), setup.keyless_env.clone());
    let rev = Some(rev.trim().to_owned()).filter(|rev| !rev.is_empty());
    Ok(kumi_journal::unblock(move || change_under_review(&root, &env, rev.as_deref(), &[])).await?)
}

/// The change as one diff, less the files that the user's rules keep models from reading.
fn readable_diff(setup: &Setup, change: &Change) -> String {
    let (policy, root) = (setup.policy.lock(), &setup.places.project);
    let standing =
        kumi_permissions::Standing { mode: setup.mode(), root, read_only: true, confined: true };
    let diffs =
        change.files.iter().map(|file| match policy.may_read(&root.join(&file.path), &standing) {
            true => file.diff.clone(),
            false => format!("({} changed too, but may not be read.)\n", file.path.display()),
        });
    diffs.collect()
}

/// Takes out the tasks of members that are left out. What those blocked waits for their blockers.
fn leave_out(absent: &HashSet<MemberName>, tasks: &mut Vec<TaskSpec>) {
    let goes = |task: &mut TaskSpec| {
        let had_voices = !task.each.is_empty();
        task.each.retain(|name| !absent.contains(name));
        task.review.take_if(|name| absent.contains(name));
        (had_voices && task.each.is_empty())
            || task.owner.as_ref().is_some_and(|name| absent.contains(name))
    };
    let mut gone: Vec<_> = tasks.extract_if(.., goes).collect();
    while let Some(TaskSpec { id, blocked_by, .. }) = gone.pop() {
        let is_gone = |blocker: &mut TaskId| Some(&*blocker) == id.as_ref();
        for task in tasks.iter_mut().chain(&mut gone) {
            if task.blocked_by.extract_if(.., is_gone).count() > 0 {
                task.blocked_by.extend(blocked_by.iter().cloned());
            }
        }
    }
}

/// Lets the name of a member with a `count` stand for its copies: all of them in `each`, and as an
/// owner or reviewer, each in turn.
fn name_copies(members: &[MemberSpec], tasks: &mut [TaskSpec]) {
    for member in members {
        let Some(count) =
            member.count.map(|count| (count.get() as usize).min(kumi_core::limits::MEMBERS))
        else {
            continue;
        };
        let copies = (1..=count).map(|number| member.name.suffixed(format!("-{number}")));
        let mut next = copies.clone().cycle();
        for task in tasks.iter_mut() {
            if let Some(at) = task.each.iter().position(|name| *name == member.name) {
                task.each.splice(at..=at, copies.clone());
            }
            for name in [&mut task.owner, &mut task.review] {
                if name.as_ref() == Some(&member.name) {
                    *name = next.next();
                }
            }
        }
    }
}
