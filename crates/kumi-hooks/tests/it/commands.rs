use std::time::Duration;

use kumi_config::{Handler, Hook, HookEvent};
use kumi_hooks::{Event, Outcome, Permission, Stopping};
use serde_json::{Value, json};

use crate::team::{Team, call, command, hook, outcome, task};

fn start() -> Event<'static> {
    Event::SessionStart { source: "startup", model: "m".into() }
}

fn printing(reply: &Value) -> String {
    format!("echo '{reply}'")
}

#[tokio::test]
async fn the_input_names_the_member_and_the_task() {
    let team = Team::new([command(
        HookEvent::TaskCompleted,
        r#"cat > in; echo "$CLAUDE_PROJECT_DIR $CLAUDECODE $CLAUDE_EFFORT" > env"#,
    )]);
    assert_eq!(team.fire(Event::TaskCompleted(task("$(説明)"))).await, Outcome::default());
    let root = &team.caller.root;
    let expected = json!({
        "session_id": "s1", "transcript_path": root.join("transcript.jsonl"), "cwd": root,
        "hook_event_name": "TaskCompleted", "permission_mode": "acceptEdits", "effort": {"level": "high"},
        "team_name": "auth", "teammate_name": "backend", "agent_id": "backend@auth", "agent_type": "api-developer",
        "task_id": "1", "task_subject": "認証", "task_name": "認証", "task_description": "$(説明)",
        "completion_status": "success",
    });
    assert_eq!(serde_json::from_str::<Value>(&team.read("in")).unwrap(), expected);
    assert_eq!(team.read("env"), format!("{} 1 high\n", root.display()));
}

#[tokio::test]
async fn status_two_blocks_only_where_blocking_means_something() {
    let script = ["echo 説明が短すぎます >&2; exit 2"];
    for event in [
        Event::TaskCreated(task("")),
        Event::TeammateIdle,
        Event::PreToolUse(call("Bash")),
        Event::Stop(Stopping::default()),
    ] {
        assert_eq!(outcome(event, &script).await.block.as_deref(), Some("説明が短すぎます"));
    }
    let notice =
        Outcome { messages: vec!["説明が短すぎます".into()], ..Outcome::default() };
    assert_eq!(outcome(start(), &script).await, notice);
    assert_eq!(outcome(Event::PermissionRequest(call("Bash")), &script).await, Outcome::default());
    assert_eq!(
        outcome(Event::TeammateIdle, &["echo why; exit 2"]).await.block.as_deref(),
        Some("why")
    );
}

#[tokio::test]
async fn a_broken_hook_warns_and_does_not_block() {
    let outcome =
        outcome(Event::TeammateIdle, &["echo oops >&2; exit 1", "./missing.sh", "echo '{broken'"])
            .await;
    assert_eq!(outcome.block, None);
    assert_eq!(
        outcome.warnings[0],
        "The TeammateIdle hook `echo oops >&2; exit 1` in settings.json exited with status 1: oops"
    );
    assert!(outcome.warnings[1].contains("127") && outcome.warnings[2].contains("not valid"));
}

#[tokio::test]
async fn a_timeout_blocks_only_a_completion() {
    for (event, blocks) in [(Event::TaskCompleted(task("")), true), (Event::TeammateIdle, false)] {
        let slow =
            Hook { timeout: Some(Duration::from_millis(50)), ..command(event.kind(), "sleep 600") };
        let outcome = Team::new([slow]).fire(event).await;
        assert_eq!(
            (outcome.timed_out, outcome.block.is_some(), outcome.warnings.len()),
            (true, blocks, 1)
        );
    }
}

#[tokio::test]
async fn permission_decisions_rank_deny_then_ask_then_allow() {
    let [allow, ask, deny] = ["allow", "ask", "deny"].map(|decision| {
        printing(&json!({"hookSpecificOutput": {"permissionDecision": decision, "permissionDecisionReason": decision}}))
    });
    let decide = async |scripts: &[&str]| {
        let outcome = outcome(Event::PreToolUse(call("Bash")), scripts).await;
        (outcome.permission, outcome.block)
    };
    assert_eq!(decide(&[&allow]).await, (Some(Permission::Allow), None));
    assert_eq!(decide(&[&ask, &allow]).await, (Some(Permission::Ask("ask".into())), None));
    assert_eq!(decide(&[&deny, &ask, &allow]).await, (None, Some("deny".into())));
    assert_eq!(
        decide(&[&format!("{allow}; echo no >&2; exit 2")]).await,
        (None, Some("no".into()))
    );
    assert_eq!(
        decide(&[r#"echo '{"decision": "block", "reason": "old"}'; exit 1"#]).await,
        (None, Some("old".into()))
    );
}

#[tokio::test]
async fn a_json_reply_can_rewrite_add_context_and_stop() {
    let reply = printing(&json!({
        "continue": false, "stopReason": "done", "systemMessage": "hello",
        "hookSpecificOutput": {"additionalContext": "more", "updatedInput": {"a": 1}, "updatedToolOutput": "out"},
    }));
    let common = Outcome {
        stop: Some("done".into()),
        messages: vec!["hello".into()],
        context: vec!["more".into()],
        ..Outcome::default()
    };
    let before = outcome(Event::PreToolUse(call("Bash")), &[&reply]).await;
    assert_eq!(before, Outcome { updated_input: Some(json!({"a": 1})), ..common.clone() });
    let after =
        Event::PostToolUse { call: call("Bash"), response: json!(""), duration: Duration::ZERO };
    assert_eq!(
        outcome(after, &[&reply]).await,
        Outcome { updated_output: Some(json!("out")), ..common }
    );
    assert_eq!(outcome(Event::TaskCreated(task("")), &[&reply]).await.stop, None);
}

#[tokio::test]
async fn a_permission_request_is_answered_by_its_decision() {
    let answer = async |decision: Value| {
        let reply = printing(&json!({"hookSpecificOutput": {"decision": decision}}));
        outcome(Event::PermissionRequest(call("Bash")), &[&reply]).await
    };
    assert_eq!(answer(json!({"behavior": "allow"})).await.permission, Some(Permission::Allow));
    let denied = answer(json!({"behavior": "deny", "message": "no", "interrupt": true})).await;
    assert_eq!((denied.block, denied.stop), (Some("no".into()), Some("no".into())));
}

#[tokio::test]
async fn plain_output_is_context_only_for_prompts_and_starts() {
    assert_eq!(
        outcome(Event::UserPromptSubmit { prompt: "p".into() }, &["echo 文脈"]).await.context,
        ["文脈"]
    );
    assert_eq!(outcome(Event::PreToolUse(call("Bash")), &["echo 文脈"]).await, Outcome::default());
}

#[tokio::test]
async fn a_hook_that_ignores_a_large_input_and_floods_its_output_is_bounded() {
    let script = "{ echo first; yes 失敗 | head -n 500000; echo last; } >&2; exit 2";
    let reason =
        outcome(Event::TaskCompleted(task(&"長".repeat(500_000))), &[script]).await.block.unwrap();
    assert!(
        reason.starts_with("first\n失敗")
            && reason.ends_with("失敗\nlast")
            && !reason.contains('\u{fffd}')
    );
    assert!(reason.chars().count() < 10_010);
}

#[tokio::test]
async fn a_session_start_hook_exports_variables() {
    let script =
        r#"echo 'export PATH="$PATH:/opt/x" GREETING="こんにちは 世界"' >> "$CLAUDE_ENV_FILE""#;
    let mut exports = outcome(start(), &[script]).await.exports;
    exports.sort();
    assert_eq!(
        exports,
        [
            ("GREETING".into(), "こんにちは 世界".into()),
            ("PATH".into(), "/usr/bin:/bin:/opt/x".into())
        ]
    );
}

#[tokio::test]
async fn arguments_reach_the_program_without_a_shell() {
    let args = Some(vec!["$(id) ${CLAUDE_PROJECT_DIR}".into()]);
    let team = Team::new([hook(
        HookEvent::SessionStart,
        Handler::Command { command: "echo".into(), args, background: false },
    )]);
    assert_eq!(team.fire(start()).await.context, [format!("$(id) {}", team.caller.root.display())]);
}
