//! Command hooks: a program that reads the event and answers with its exit status and output.

use std::ffi::OsString;

use kumi_config::HookEvent;
use kumi_shell::{Command, Env, Exit, Finished, Limits};

use crate::Outcome;
use crate::env_file::EnvFile;
use crate::reply::{self, MAX_REPLY_BYTES, cap};
use crate::run::{Fault, Run};

/// Enough for as many characters as are passed on, in any script.
const STDERR_BYTES: usize = 64 * 1024;
/// The exit status with which a hook objects.
const OBJECTS: i32 = 2;

pub(crate) async fn run(
    run: &Run,
    command: &str,
    args: Option<&[String]>,
) -> Result<Outcome, Fault> {
    let not_started =
        |error: &dyn std::error::Error| Fault::Failed(format!("could not start: {error}"));
    if let Some(plugin) = &run.hook.origin.plugin {
        tokio::fs::create_dir_all(&plugin.data).await.map_err(|error| not_started(&error))?;
    }
    let variables = variables(run);
    let mut env: Env = run.team.setup.env.clone();
    env.extend(variables.iter().map(|(name, value)| (OsString::from(name), value.into())));
    let env_file = (run.hook.event == HookEvent::SessionStart)
        .then(|| EnvFile::create(&run.team.setup.scratch, &mut env));
    let env_file = env_file.transpose().map_err(|error| not_started(&error))?;

    let program = match args {
        None => Command::shell(command, &run.caller.cwd, &env),
        Some(args) => {
            // No shell is there to expand the folders' names.
            let expand = |text: &str| {
                variables.iter().fold(text.to_owned(), |text, (name, value)| {
                    text.replace(&format!("${{{name}}}"), value)
                })
            };
            Command::new(expand(command), &run.caller.cwd, &env)
                .args(args.iter().map(|arg| expand(arg)))
        }
    };
    let limits =
        Limits { timeout: run.timeout(), stdout: MAX_REPLY_BYTES, stderr: Some(STDERR_BYTES) };
    let finished = program
        .run(Some(run.input.as_bytes()), limits)
        .await
        .map_err(|error| not_started(&error))?;
    let Exit::Code(status) = finished.exit else { return Err(Fault::TimedOut) };

    let mut outcome = interpret(run, status, &finished);
    if finished.ended_children {
        outcome
            .warnings
            .push(run.report("left processes running, which were ended; mark it `async` instead"));
    }
    if let Some(env_file) = env_file {
        match env_file.exports(&run.caller.cwd, &env).await {
            Ok(exports) => outcome.exports = exports,
            Err(problem) => outcome.warnings.push(run.report(&problem)),
        }
    }
    Ok(outcome)
}

fn variables(run: &Run) -> Vec<(&'static str, String)> {
    let mut variables = run.hook.origin.variables(&run.team.setup.places.project);
    variables.push(("CLAUDECODE", "1".to_owned()));
    variables.extend(run.caller.effort.map(|effort| ("CLAUDE_EFFORT", effort.to_string())));
    variables.extend(
        run.hook.skill_dir.iter().map(|folder| ("CLAUDE_SKILL_DIR", folder.display().to_string())),
    );
    variables
}

fn interpret(run: &Run, status: i32, finished: &Finished) -> Outcome {
    let event = run.hook.event;
    let (stdout, stderr) = (finished.stdout.to_string(), cap(&finished.stderr.to_string()));
    let is_json = stdout.trim_start().starts_with('{');
    let mut outcome = match is_json {
        true => reply::from_json(event, &stdout)
            .unwrap_or_else(|problem| Outcome::warning(run.report(&problem))),
        false => Outcome::default(),
    };
    match status {
        0 if !is_json && matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit) => {
            outcome.context.extend(Some(cap(&stdout)).filter(|text| !text.is_empty()));
        }
        0 => {}
        OBJECTS if outcome.block.is_some() && stderr.is_empty() => {}
        // Many scripts print their reason to stdout, and a model can do nothing with none.
        OBJECTS if stderr.is_empty() && !is_json => {
            return outcome.merge(reply::objection(event, &stdout));
        }
        OBJECTS => return outcome.merge(reply::objection(event, &stderr)),
        _ if is_json => {}
        _ if stderr.is_empty() => {
            outcome.warnings.push(run.report(&format!("exited with status {status}")))
        }
        _ => outcome.warnings.push(run.report(&format!("exited with status {status}: {stderr}"))),
    }
    outcome
}
