use std::time::Duration;

use kumi_config::{Handler, HookEvent, Inventory, Matcher};
use serde_json::json;

use crate::fixture::{Fixture, assert_mentions};

#[test]
fn flat_and_nested_forms_are_the_same_hook_and_run_once() {
    let fixture = Fixture::trusted();
    let handler = json!({"type": "command", "command": "echo 完了", "timeout": 1.5});
    fixture.write(
        "~/.claude/settings.json",
        json!({"hooks": {"TaskCompleted": [handler]}}).to_string(),
    );
    fixture.write(
        ".claude/settings.json",
        json!({"hooks": {"TaskCompleted": [{"hooks": [handler]}]}}).to_string(),
    );
    let config = fixture.load();
    let [hook] = config.hooks() else { panic!("{:?}", config.hooks()) };
    assert_eq!(
        (hook.event, hook.timeout),
        (HookEvent::TaskCompleted, Some(Duration::from_millis(1500)))
    );
    assert_eq!(
        hook.handler,
        Handler::Command { command: "echo 完了".into(), args: None, background: false }
    );
}

#[test]
fn hooks_that_cannot_run_are_listed_and_named() {
    let fixture = Fixture::trusted();
    let hooks = json!({
        "Stop": [{"hooks": [{"type": "agent"}, {"type": "http", "url": "u"}, {"type": "prompt", "prompt": "p"}]}],
        "PreToolUse": [{"matcher": "(", "hooks": [{"command": "x"}]}],
        "PostCompact": [{"hooks": [{"command": "x"}]}],
        "taskCompleted": {"command": "x"},
    });
    fixture.write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    assert_eq!(fixture.load().hooks().len(), 2);
    let inventory = Inventory::take(&fixture.sources);
    assert_eq!(inventory.hooks.len(), 5);
    for text in
        ["`agent`", "matcher `(`", "never fires `PostCompact`", "did you mean `TaskCompleted`"]
    {
        assert_mentions(&inventory.problems, text);
    }
}

#[test]
fn only_managed_hooks_survive_disabling() {
    let fixture = Fixture::trusted();
    fixture.write(
        ".claude/settings.json",
        r#"{"disableAllHooks": true, "hooks": {"Stop": [{"command": "a"}]}}"#,
    );
    let managed = fixture
        .write("../managed/managed-settings.json", r#"{"hooks": {"Stop": [{"command": "b"}]}}"#);
    assert_eq!(
        fixture.load().hooks().iter().map(|hook| &hook.origin.path).collect::<Vec<_>>(),
        [&managed]
    );
}

#[test]
fn a_matcher_is_a_list_of_names_or_a_javascript_regex() {
    for (matcher, name, expected) in [
        ("*", "Bash", true),
        ("Edit|Write", "Write", true),
        ("Task", "TaskCreate", false),
        ("Task", "Agent", true),
        ("mcp__db__.*", "mcp__db__query", true),
        ("^(?!Read)", "Read", false),
        ("^(?!Read)", "Bash", true),
    ] {
        assert_eq!(
            matcher.parse::<Matcher>().unwrap().matches(name),
            expected,
            "{matcher} on {name}"
        );
    }
}
