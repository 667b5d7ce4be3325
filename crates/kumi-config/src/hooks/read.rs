//! Reads a `hooks` object, in which handlers may be grouped under a matcher or stand alone.

use std::time::Duration;

use serde_json::Value;
use strum::VariantNames;

use super::{Handler, Hook, HookEvent, Matcher};
use crate::fields::{self, Fields};
use crate::loader::Reading;
use crate::syntax::json::Object;
use crate::syntax::spelling;
use crate::{ListedHook, Power};

/// Claude Code's other events.
const NEVER_FIRED: [&str; 16] = [
    "Setup",
    "InstructionsLoaded",
    "UserPromptExpansion",
    "MessageDisplay",
    "PostToolBatch",
    "PermissionDenied",
    "StopFailure",
    "ConfigChange",
    "CwdChanged",
    "DirectoryAdded",
    "FileChanged",
    "WorktreeCreate",
    "WorktreeRemove",
    "PostCompact",
    "Elicitation",
    "ElicitationResult",
];

/// Reads hooks that hold for a whole run, which the inventory lists.
pub(crate) fn for_run(reading: &Reading<'_>, events: Object) -> Vec<Hook> {
    for (event, entries) in &events {
        let is_event = [HookEvent::VARIANTS, &NEVER_FIRED].concat().contains(&event.as_str());
        let entries = fields::items(entries.clone());
        // A group shows that its key was meant as an event, perhaps one newer than Kumi.
        let listed = entries.into_iter().filter(|entry| is_event || entry.get("hooks").is_some());
        let handlers = listed.flat_map(handlers);
        let listed =
            handlers.map(|_| ListedHook { event: event.clone(), path: reading.path().into() });
        reading.loader.inventory().hooks.extend(listed);
    }
    for_role(reading, events)
}

/// Reads the hooks of an agent or a skill.
pub(crate) fn for_role(reading: &Reading<'_>, events: Object) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for (name, entries) in events {
        let entries = fields::items(entries);
        match name.parse() {
            Ok(event) => {
                let handlers = entries.into_iter().flat_map(handlers);
                hooks.extend(handlers.filter_map(|handler| hook(reading, event, handler)));
            }
            Err(_) if NEVER_FIRED.contains(&name.as_str()) => {
                reading.notice(format!("Kumi never fires `{name}`, so its hooks do not run"));
            }
            Err(_) => {
                let suggestion = spelling::suggestion(&name, HookEvent::VARIANTS.iter().copied());
                reading
                    .warn(format!("`{name}` is not a hook event, so it does not run{suggestion}"));
            }
        }
    }
    reading.admit(Power::Hooks, hooks)
}

/// Brings an entry into the flat form, in which each handler has the keys of its group.
fn handlers(entry: Value) -> Vec<Object> {
    let as_object = |value| match value {
        Value::Object(object) => object,
        command => Object::from_iter([("command".to_owned(), command)]),
    };
    let mut group = as_object(entry);
    let Some(members) = group.shift_remove("hooks") else { return vec![group] };
    group.retain(|key, _| !matches!(key.as_str(), "description" | "id"));
    let with_group = |member| group.clone().into_iter().chain(as_object(member)).collect();
    fields::items(members).into_iter().map(with_group).collect()
}

fn hook(reading: &Reading<'_>, event: HookEvent, handler: Object) -> Option<Hook> {
    let mut fields = Fields::new(reading, handler);
    let parts =
        matcher(&mut fields).and_then(|matcher| Ok((matcher, self::handler(event, &mut fields)?)));
    let (matcher, handler) =
        parts.map_err(|why| reading.warn(format!("a `{event}` hook does not run: {why}"))).ok()?;
    let hook = Hook {
        event,
        matcher,
        handler,
        condition: fields.text("if"),
        timeout: fields.duration("timeout", Duration::from_secs(1)),
        once: fields.flag("once").unwrap_or(false),
        origin: reading.origin.clone(),
        skill_dir: None,
    };
    fields.skip(&["description", "name", "comment", "_comment"]);
    fields.finish("hook field");
    Some(hook)
}

fn matcher(fields: &mut Fields<'_>) -> Result<Matcher, String> {
    let names: Option<Vec<_>> = fields.items("matcher").into_iter().map(fields::scalar).collect();
    let text = names.ok_or("its `matcher` must be text")?.join("|");
    text.parse().map_err(|error| format!("its matcher `{text}` is invalid: {error}"))
}

fn handler(event: HookEvent, fields: &mut Fields<'_>) -> Result<Handler, String> {
    let required =
        |fields: &mut Fields<'_>, key| fields.text(key).ok_or(format!("it has no `{key}`"));
    match fields.word("type").as_deref().unwrap_or("command") {
        "command" if fields.word("shell").is_some_and(|shell| shell == "powershell") => {
            Err("Kumi does not run PowerShell".into())
        }
        "command" => Ok(Handler::Command {
            command: required(fields, "command")?,
            args: fields.peek("args").is_some_and(Value::is_array).then(|| fields.list("args")),
            // `asyncRewake` stays among the fields, to be reported: such a hook wakes nobody.
            background: fields.flag("async").unwrap_or(false)
                || fields.peek("asyncRewake") == Some(&Value::Bool(true)),
        }),
        "http" => Ok(Handler::Http {
            url: required(fields, "url")?,
            headers: fields.texts_by_name("headers"),
            allowed_env_vars: fields.list("allowedEnvVars"),
        }),
        "prompt" if event == HookEvent::SessionEnd => {
            Err("no model is asked once the team has stopped".into())
        }
        "prompt" => Ok(Handler::Prompt {
            prompt: required(fields, "prompt")?,
            model: fields.text("model"),
            continue_on_block: fields.flag("continueOnBlock").unwrap_or(false),
        }),
        other => Err(format!("Kumi runs the types command, http and prompt, but not `{other}`")),
    }
}
