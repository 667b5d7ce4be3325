//! Reads the frontmatter of one skill or command.

use std::path::Path;
use std::sync::Arc;

use super::{Fork, Skill, body};
use crate::fields::Fields;
use crate::loader::Reading;
use crate::syntax::{frontmatter, spelling, text};
use crate::{Power, Settings, Severity, hooks, limits, tools};

const RESTRICTIONS: [&str; 4] =
    ["allowed-tools", "disallowed-tools", "disable-model-invocation", "user-invocable"];

pub(super) fn skill(
    reading: &Reading<'_>,
    settings: &Settings,
    project_root: &Arc<Path>,
    name: &str,
    text: &str,
) -> Skill {
    let (head, body) = frontmatter::split(text).unwrap_or_else(|why| {
        reading.warn(format!("{why}, so none of its fields apply"));
        (None, text)
    });
    let mut fields = Fields::of_frontmatter(reading, head.unwrap_or_default());
    fields.respell(|key| RESTRICTIONS.into_iter().find(|known| spelling::same(known, key)));
    let paths = fields.separated("paths", &[',']);
    let allowed = rules(reading, &mut fields, "allowed-tools", Severity::Notice);
    let mut skill = Skill {
        name: text::printable(&reading.origin.qualify(name)),
        label: fields.text("name").map(|label| text::printable(label.trim())),
        description: description(&mut fields, body, &paths),
        argument_hint: head.and_then(|head| argument_hint(&mut fields, head)),
        arguments: fields.separated("arguments", &[' ', ',']),
        model_invocable: !fields.flag("disable-model-invocation").unwrap_or(false),
        user_invocable: fields.flag("user-invocable").unwrap_or(true),
        allowed_tools: reading.admit(Power::AllowRules, allowed),
        disallowed_tools: rules(reading, &mut fields, "disallowed-tools", Severity::Warning),
        model: fields.text("model").filter(|model| model != "inherit"),
        effort: fields.keyword("effort"),
        fork: fork(reading, &mut fields),
        hooks: hooks::read::for_role(reading, fields.object("hooks")),
        paths,
        found_late: false,
        origin: reading.origin.clone(),
        commands: commands(reading, settings, &mut fields, body).into_iter().collect(),
        project_root: Arc::clone(project_root),
    };
    skill.hooks.retain(|_| !settings.switches.no_hooks);
    for hook in &mut skill.hooks {
        hook.skill_dir = reading.path().parent().map(Path::to_owned);
    }
    fields.skip(&["metadata", "license", "compatibility", "version", "author"]);
    fields.finish("field");
    skill
}

fn description(fields: &mut Fields<'_>, body: &str, paths: &[String]) -> String {
    let first_paragraph =
        || body.split("\n\n").next().unwrap_or(body).trim_start_matches('#').to_owned();
    let mut description =
        fields.text("description").unwrap_or_else(first_paragraph).trim().to_owned();
    if let Some(when) = fields.text("when_to_use") {
        description = format!("{description} {}", when.trim());
    }
    if !paths.is_empty() {
        description = format!("(Only for {}.) {description}", paths.join(", "));
    }
    text::clip(&description, limits::DESCRIPTION_BYTES).into_owned()
}

/// A hint such as `[file]` happens to be a YAML list, and is shown as it was written.
fn argument_hint(fields: &mut Fields<'_>, head: &str) -> Option<String> {
    let value = fields.value("argument-hint")?;
    let line = || head.lines().find_map(|line| line.trim().strip_prefix("argument-hint:"));
    let written = value.as_str().or_else(|| line().filter(|line| !line.is_empty()));
    Some(text::printable(written.map_or_else(|| value.to_string(), str::to_owned).trim()))
}

fn rules(
    reading: &Reading<'_>,
    fields: &mut Fields<'_>,
    key: &'static str,
    severity: Severity,
) -> Vec<String> {
    let (rules, remarks) = tools::resolve(&fields.list(key));
    remarks.iter().for_each(|remark| reading.report(severity, format!("`{key}`: {remark}")));
    rules
}

fn fork(reading: &Reading<'_>, fields: &mut Fields<'_>) -> Option<Fork> {
    let forks = fields.take("context", "`fork`", |value| match value.as_str()? {
        "fork" => Some(true),
        "inline" => Some(false),
        _ => None,
    });
    let fork =
        Fork { agent: fields.text("agent"), background: fields.flag("background").unwrap_or(true) };
    if forks != Some(true) && fork.agent.is_some() {
        reading.notice("`agent` has no effect without `context: fork`");
    }
    forks?.then_some(fork)
}

/// The commands in the body that may run.
fn commands(
    reading: &Reading<'_>,
    settings: &Settings,
    fields: &mut Fields<'_>,
    body: &str,
) -> Vec<String> {
    if fields.word("shell").is_some_and(|shell| shell == "powershell") {
        reading.warn("Kumi does not run PowerShell, so the commands in this file do not run");
        return Vec::new();
    }
    let commands = body::commands(body).filter(|_| !settings.switches.no_skill_commands);
    reading.admit(Power::Commands, commands.map(str::to_owned))
}
