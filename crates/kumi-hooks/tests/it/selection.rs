use std::path::Path;
use std::time::Duration;

use kumi_config::{Handler, Hook, HookEvent};
use kumi_hooks::{Event, Outcome, Stopping, ToolCall};
use kumi_permissions::{Action, Effect, Target};
use serde_json::{Value, json};

use crate::team::{Team, call, command, hook};

fn objecting(event: HookEvent) -> Hook {
    command(event, "echo no >&2; exit 2")
}

#[tokio::test]
async fn a_matcher_picks_tools_and_is_ignored_by_team_events() {
    let matching = |event| Hook { matcher: "Edit|Write".parse().unwrap(), ..objecting(event) };
    let team = Team::new([matching(HookEvent::PreToolUse), matching(HookEvent::TeammateIdle)]);
    assert!(team.fire(Event::PreToolUse(call("Write"))).await.block.is_some());
    assert!(!team.hooks.would_run(&team.caller, &Event::PreToolUse(call("Read"))));
    assert!(team.fire(Event::TeammateIdle).await.block.is_some());
}

#[tokio::test]
async fn a_condition_picks_calls_whose_paths_arrive_absolute() {
    let conditional =
        |event| Hook { condition: Some("Edit(*.ts)".into()), ..command(event, "cat >&2; exit 2") };
    let team =
        Team::new([conditional(HookEvent::PreToolUse), conditional(HookEvent::TeammateIdle)]);
    let write = async |file: &str| {
        let (path, input) = (team.caller.root.join(file), json!({"file_path": file}));
        let action =
            Action { tool: "Write", input: &input, effect: Effect::Edit(Target::plain(&path)) };
        team.fire(Event::PreToolUse(ToolCall { id: "c", action })).await.block
    };
    let input: Value = serde_json::from_str(&write("src/a.ts").await.unwrap()).unwrap();
    assert_eq!(
        Path::new(input["tool_input"]["file_path"].as_str().unwrap()),
        team.caller.root.join("src/a.ts")
    );
    assert_eq!(write("a.rs").await, None);
    assert_eq!(team.fire(Event::TeammateIdle).await, Outcome::default());
}

#[tokio::test]
async fn a_guard_with_an_unreadable_condition_still_runs() {
    let team =
        Team::new([Hook { condition: Some("Bash(rm".into()), ..objecting(HookEvent::PreToolUse) }]);
    let outcome = team.fire(Event::PreToolUse(call("Bash"))).await;
    assert!(outcome.block.is_some() && outcome.warnings[0].contains("Bash(rm"));
}

#[tokio::test]
async fn a_repeated_handler_runs_once_and_a_once_handler_never_again() {
    let repeated = command(HookEvent::TeammateIdle, "echo >> repeated");
    let once = Hook { once: true, ..command(HookEvent::TeammateIdle, "echo >> once") };
    let team = Team::new([repeated.clone(), once, repeated]);
    team.fire(Event::TeammateIdle).await;
    team.fire(Event::TeammateIdle).await;
    assert_eq!((team.read("repeated").len(), team.read("once").len()), (2, 1));
}

#[tokio::test]
async fn an_agents_own_hooks_apply_to_it_alone() {
    let team = Team::new([]);
    let own = team.hooks.with_subagent([objecting(HookEvent::Stop)]);
    assert!(team.hooks.is_empty() && !own.has(HookEvent::Stop));
    assert!(own.fire(&team.caller, Event::SubagentStop(Stopping::default())).await.block.is_some());
}

/// Opening either end of a named pipe waits for the other.
fn make_pipe(team: &Team) {
    assert!(
        std::process::Command::new("mkfifo")
            .arg(team.caller.root.join("pipe"))
            .status()
            .expect("it runs")
            .success()
    );
}

#[tokio::test]
async fn the_handlers_of_an_event_run_side_by_side() {
    let team = Team::new(
        ["cat pipe >&2; exit 2", "echo met > pipe"]
            .map(|script| command(HookEvent::TeammateIdle, script)),
    );
    make_pipe(&team);
    assert_eq!(team.fire(Event::TeammateIdle).await.block.as_deref(), Some("met"));
}

#[tokio::test]
async fn an_async_hook_holds_nobody_up_and_reports_its_failure_later() {
    let handler =
        Handler::Command { command: "cat pipe >&2; exit 1".into(), args: None, background: true };
    let team = Team::new([hook(HookEvent::TeammateIdle, handler)]);
    make_pipe(&team);
    assert_eq!(team.fire(Event::TeammateIdle).await, Outcome::default());
    tokio::fs::write(team.caller.root.join("pipe"), "late").await.unwrap();
    assert!(team.hooks.settle(Duration::from_secs(60)).await[0].ends_with("status 1: late"));
}

#[tokio::test]
async fn a_slow_hook_holds_up_only_its_own_member() {
    let team =
        Team::new([command(HookEvent::PreToolUse, "cat pipe"), objecting(HookEvent::TeammateIdle)]);
    make_pipe(&team);
    let (hooks, caller) = (team.hooks.clone(), team.caller.clone());
    let slow = tokio::spawn(async move {
        hooks.fire(&caller, Event::PreToolUse(call("Bash"))).await;
        hooks.settle(Duration::ZERO).await
    });
    assert!(team.fire(Event::TeammateIdle).await.block.is_some() && !slow.is_finished());
    tokio::fs::write(team.caller.root.join("pipe"), "").await.unwrap();
    assert!(slow.await.unwrap().is_empty());
}
