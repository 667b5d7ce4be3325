//! The team hooks that published guides show, and the files that they read.

use kumi_testkit::{Value, call, json};

use super::user::{ACCEPT_EDITS, RECORD, User, has, on, refused, worked, write};
use crate::support::{assigned, complete, entry};

const COUNT_PENDING: &str = r#"team=$(jq -r .team_name)
pending=$(jq -s 'map(select(.status == "pending")) | length' ~/.claude/tasks/"$team"/*.json)
[ "$pending" -eq 0 ] || { echo "未着手のタスクが${pending}件あります" >&2; exit 2; }"#;

const ONE_TASK: &str = "{members: [name: dev], tasks: [{id: fix, subject: 合計を直す}]}";

/// A user with `command` on `event` in the flat form, and another with it in the nested form.
fn in_both_forms(event: &str, command: &str) -> [User; 2] {
    [json!([{"type": "command", "command": command}]), on("", command)].map(|handlers| {
        let user = User::new();
        user.write(".claude/settings.json", &json!({"hooks": {event: handlers}}).to_string());
        user.run(&["trust"]).exits(0);
        user
    })
}

#[test]
fn an_idle_hook_sends_a_teammate_back_once_while_the_only_pending_task_is_blocked() {
    let team = "{members: [name: quick, name: slow], tasks: [{id: a, subject: 調査, owner: quick},
        {id: b, subject: 設計, owner: slow}, {id: c, subject: 実装, owner: slow, blockedBy: b}]}";
    for user in in_both_forms("TeammateIdle", COUNT_PENDING) {
        user.server.reserve("slow");
        user.server.reserve("quick");
        let run = user.start_team(team, &[]);

        user.server.next("quick").reply(complete("a", "済"));
        let sent_back = user.server.next("quick");
        has(&sent_back.news(), "未着手のタスクが1件あります");
        sent_back.reply("着手できるタスクはありません。");
        user.await_log("though a TeammateIdle hook objects");
        user.server.next("slow").reply(complete("b", "済"));
        user.server.next("slow").reply(complete("c", "済"));

        assert_eq!(run.wait().exits(0).json()["num_turns"], 4);
    }
}

#[test]
fn a_task_created_hook_rejects_descriptions_under_twenty_characters() {
    let check = r#"[ "$(jq '.task_description | length')" -ge 20 ] ||
        { echo "説明は20文字以上にしてください" >&2; exit 2; }"#;
    for user in in_both_forms("TaskCreated", check) {
        let task = |length| {
            call("TaskCreate", json!({"subject": "認証", "description": "あ".repeat(length)}))
        };
        user.tries("team-lead", [task(19), task(20), complete("1", "済")]);

        let result = user.run_lead(&["--output-format", "json"]).json();

        let [short, long, _] = user.results("team-lead");
        refused(&short, "説明は20文字以上にしてください");
        worked(&long, "Created task 1");
        assert_eq!(result["tasks"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_task_completed_hook_runs_npm_test() {
    let check = r#"npm test --no-update-notifier >&2 ||
        { echo "$(jq -r .task_name): テストが失敗しました" >&2; exit 2; }"#;
    for user in in_both_forms("TaskCompleted", check) {
        user.write("package.json", r#"{"scripts": {"test": "grep 正しい sum.txt"}}"#);
        let attempt = |text| [write("sum.txt", text), complete("fix", text)];
        user.server.replies("dev", [attempt("誤り"), attempt("正しい")]);

        let result = user.run_team(ONE_TASK, ACCEPT_EDITS).exits(0).json();

        has(&user.request("dev", 1).news(), "合計を直す: テストが失敗しました");
        assert_eq!(entry(&result["tasks"], "fix")["result"], "正しい");
    }
}

#[test]
fn a_completion_hook_that_always_blocks_or_times_out_fails_the_task_at_the_third_try() {
    for handler in [json!({"command": "exit 2"}), json!({"command": "sleep 600", "timeout": 0.1})] {
        let user = User::new();
        user.hooks(json!({"TaskCompleted": [handler]}));
        user.server.respond(|_| complete("fix", "Done"));

        let result = user.run_team(ONE_TASK, &[]).exits(1).json();

        assert_eq!(entry(&result["tasks"], "fix")["status"], "failed");
        assert_eq!(result["num_turns"], 3);
    }
}

#[test]
fn team_hooks_get_the_fields_that_guides_use_and_a_current_mirror() {
    let user = User::new();
    let copy = "cp -R ~/.claude/tasks/crew ~/tasks && cp -R ~/.claude/teams/crew ~/team";
    user.hooks(json!({"TaskCompleted": on("", RECORD), "TeammateIdle": on("", copy)}));
    user.agent("builder", "");
    user.tries("dev", [complete("fix", "Done")]);

    user.run_team(
        &ONE_TASK.replace("name: dev", "{name: dev, agent: builder}"),
        &["--team-name", "crew"],
    )
    .exits(0);

    let input = &user.hook_inputs()[0];
    let fields = ["task_name", "completion_status", "teammate_name", "agent_id", "agent_type"];
    assert_eq!(
        fields.map(|it| &input[it]),
        ["合計を直す", "success", "dev", "dev@crew", "builder"]
    );
    let file = |path| user.read(path).parse::<Value>().unwrap();
    assert_eq!(file("~/tasks/fix.json")["status"], "completed");
    assert_eq!(file("~/team/config.json")["members"][0]["agentId"], "dev@crew");
    assert_eq!(file("~/team/inboxes/dev.json"), json!([]));
    assert!(!user.path("~/.claude/tasks/crew").exists());
    assert!(!user.path("~/.claude/teams/crew").exists());
}

#[test]
fn there_is_no_mirror_unless_it_is_wanted() {
    let user = User::new();
    user.run_lead(&[]);
    assert!(!user.path("~/.claude").exists());
    user.run_lead(&["--mirror"]);
    assert_eq!(user.path("~/.claude/tasks").read_dir().unwrap().count(), 0);
}

#[test]
fn the_mirror_leaves_a_folder_that_kumi_did_not_create() {
    let user = User::new();
    user.hooks(json!({"TaskCompleted": on("", "true")}));
    user.write("~/.claude/tasks/crew/fix.json", "theirs");
    user.tries("dev", [complete("fix", "Done")]);

    let run = user.run_team(ONE_TASK, &["--team-name", "crew"]).exits(0);

    has(&run.stderr, "is not this team's to write to");
    assert_eq!(user.read("~/.claude/tasks/crew/fix.json"), "theirs");
    assert_eq!(user.path("~/.claude/tasks/crew").read_dir().unwrap().count(), 1);
}

#[test]
fn a_team_starts_from_a_saved_list_and_writes_its_statuses_back() {
    let user = User::new();
    user.settings(json!({"env": {"CLAUDE_CODE_TASK_LIST_ID": "sprint"}}));
    let path = |id| format!("~/.claude/tasks/sprint/{id}.json");
    for (id, status, blockers) in
        [("1", "completed", &[][..]), ("2", "in_progress", &["1"]), ("3", "pending", &["2"])]
    {
        let task = json!({"id": id, "subject": "作業", "activeForm": "作業中", "status": status,
            "owner": "gone", "blockedBy": blockers});
        user.write(&path(id), &task.to_string());
    }
    user.server.respond(|request| complete(&assigned(request), "Done"));

    user.run_team("members: [name: dev]", &[]).exits(0);

    assert_eq!(Vec::from_iter(user.server.requests().iter().map(assigned)), ["2", "3"]);
    for id in ["1", "2", "3"] {
        let task: Value = user.read(&path(id)).parse().unwrap();
        assert_eq!([&task["status"], &task["activeForm"]], ["completed", "作業中"]);
    }
}
