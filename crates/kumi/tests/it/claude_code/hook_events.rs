//! Every hook event, every kind of handler, and what their replies do.

use std::collections::BTreeSet;
use std::sync::mpsc;

use kumi_testkit::{Response, Value, call, json};

use super::user::{
    ACCEPT_EDITS, PATIENCE, RECORD, User, bash, has, lacks, on, read, refused, replying, worked,
    write,
};
use super::web_server::{Page, WebServer};
use crate::support::complete;

const EVENTS: [&str; 15] = [
    "Notification",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "PreCompact",
    "PreToolUse",
    "SessionEnd",
    "SessionStart",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "TaskCompleted",
    "TaskCreated",
    "TeammateIdle",
    "UserPromptSubmit",
];

/// Runs a team through all the events, each with `handler`, and returns what the user was told.
fn meet_every_event(user: &User, handler: Value) -> String {
    let hooks = EVENTS.map(|event| (event.to_owned(), json!([handler])));
    user.hooks(Value::from_iter(hooks));
    user.server
        .respond(|request| if request.who().is_empty() { r#"{"ok": true}"# } else { "Done." });
    let (asked, asking) = mpsc::channel();
    user.server.script("team-lead", move |model| {
        let task = call("TaskCreate", json!({"subject": "Look", "owner": "dev"}));
        let helper = call("Agent", json!({"prompt": "Look."}));
        model.request().reply([task, helper, read("absent.txt"), write("a.txt", "a")]);
        asked.send(()).unwrap();
        model.request().reply(call("Agent", json!({"name": "dev", "prompt": "Work."})));
        model.request().reply(Response::too_long(300_000, 200_000));
    });
    user.tries("dev", [complete("1", "Done")]);

    let run = user.start(&["run", "Go.", "--ask"]);
    asking.recv_timeout(PATIENCE).unwrap();
    user.await_approval();
    user.run(&["approve"]).exits(0);
    let warnings = run.wait().exits(0).stderr;
    lacks(&warnings, "hook `");
    warnings
}

fn events_of(inputs: impl IntoIterator<Item = Value>) -> Vec<String> {
    let names =
        inputs.into_iter().map(|input| input["hook_event_name"].as_str().unwrap().to_owned());
    BTreeSet::from_iter(names).into_iter().collect()
}

#[test]
fn command_handlers_fire_on_every_event_and_always_learn_the_member() {
    let user = User::new();
    meet_every_event(&user, json!({"type": "command", "command": RECORD}));
    assert!(user.hook_inputs().iter().all(|input| input["teammate_name"].is_string()));
    assert_eq!(events_of(user.hook_inputs()), EVENTS);
}

#[test]
fn http_handlers_fire_on_every_event() {
    let (user, web) = (User::new(), WebServer::start(|_| Page::Text("{}".into())));
    meet_every_event(&user, json!({"type": "http", "url": web.url}));
    assert_eq!(events_of(web.bodies.try_iter().map(|body| body.parse().unwrap())), EVENTS);
}

#[test]
fn prompt_handlers_fire_on_every_event_but_the_end_of_the_session() {
    let user = User::new();
    let warnings =
        meet_every_event(&user, json!({"type": "prompt", "prompt": "Is this fine? $ARGUMENTS"}));
    let asked: String = user.server.requests_from("").iter().map(|it| it.text()).collect();
    let unasked = |event: &&str| !asked.contains(&format!(r#""hook_event_name":"{event}""#));
    assert_eq!(Vec::from_iter(EVENTS.into_iter().filter(unasked)), ["SessionEnd"]);
    has(&warnings, "a `SessionEnd` hook does not run");
}

#[test]
fn http_and_prompt_handlers_can_refuse() {
    let verdict = json!({"decision": "block", "reason": "the service says no"});
    let (user, web) = (User::new(), WebServer::start(move |_| Page::Text(verdict.to_string())));
    user.hooks(json!({
        "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "http", "url": web.url}]}],
        "TaskCreated": [{"type": "prompt", "prompt": "Is it clear?"}],
    }));
    user.server.replies("", [r#"{"ok": false, "reason": "too vague"}"#]);
    user.tries("dev", [bash("ls"), call("TaskCreate", json!({"subject": "Stuff"}))]);

    user.run_dev("", &[]);

    let [listed, created] = user.results("dev");
    refused(&listed, "the service says no");
    refused(&created, "too vague");
}

#[test]
fn a_projects_guard_blocks_lead_teammate_and_subagent_and_is_told_who_acted() {
    let user = User::new();
    let guard = on("Bash|TaskList", &format!("{RECORD}; echo 禁止 >&2; exit 2"));
    user.write(".claude/settings.json", &json!({"hooks": {"PreToolUse": guard}}).to_string());
    user.agent("tester", "");
    let spawn = |fields| call("Agent", fields);
    user.tries(
        "team-lead",
        [
            bash("ls"),
            spawn(json!({"name": "a", "prompt": "Go."})),
            spawn(json!({"name": "b", "prompt": "Go.", "subagent_type": "tester"})),
            spawn(json!({"prompt": "Go.", "subagent_type": "Explore"})),
        ],
    );
    user.tries("a", [call("TaskList", json!({}))]);
    ["b", "explore-1"].iter().for_each(|who| user.tries(who, [bash("ls")]));

    user.run_lead(&["--trust", "--team-name", "t"]);

    let inputs = user.hook_inputs();
    let members = [
        ("team-lead", "team-lead"),
        ("a", "general-purpose"),
        ("b", "tester"),
        ("explore-1", "Explore"),
    ];
    for (who, kind) in members {
        refused(user.request(who, 1).results()[0], "禁止");
        let input = inputs.iter().find(|input| input["teammate_name"] == who).unwrap();
        assert_eq!([&input["agent_id"], &input["agent_type"]], [&format!("{who}@t"), kind]);
    }
}

#[test]
fn hooks_rewrite_a_call_and_its_result_and_add_context() {
    let user = User::new();
    user.hooks(json!({
        "PreToolUse": on("Bash", &replying(json!({"updatedInput": {"command": "echo rewritten"}}))),
        "PostToolUse": on("Read", &replying(json!({"updatedToolOutput": "redacted", "additionalContext": "Mind the style."}))),
        "PostToolUseFailure": on("", "echo 'Try the docs folder.' >&2; exit 2"),
    }));
    user.write("a.txt", "private");
    user.tries("dev", [bash("echo original"), read("a.txt"), read("absent.txt")]);

    user.run_dev("", &[]);

    let [echoed, shown, _] = user.results("dev");
    assert_eq!([echoed.text, shown.text], ["rewritten", "redacted"]);
    has(&user.request("dev", 1).news(), "Mind the style.");
    has(&user.request("dev", 1).news(), "Try the docs folder.");
}

#[test]
fn a_hooks_allow_answers_for_the_user_even_in_dont_ask_mode_but_never_beats_a_rule() {
    let user = User::new();
    user.settings(json!({
        "permissions": {"defaultMode": "dontAsk", "deny": ["Edit(denied)"], "ask": ["Edit(asked)"]},
        "hooks": {"PreToolUse": on("Write", &replying(json!({"permissionDecision": "allow"})))},
    }));
    user.tries(
        "dev",
        [write("free", "a"), write("denied", "a"), write("asked", "a"), bash("touch b")],
    );

    user.run_dev("", &["--ask"]);

    let [free, denied, asked, other] = user.results("dev");
    worked(&free, "Created");
    refused(&denied, "deny rule");
    refused(&asked, "dontAsk");
    refused(&other, "dontAsk");
}

#[test]
fn session_start_gives_every_member_context_and_variables() {
    let user = User::new();
    let start = r#"echo 'The sprint ends today.'; echo 'export STAGE=検証' >> "$CLAUDE_ENV_FILE""#;
    user.hooks(json!({"SessionStart": on("startup", start)}));
    user.tries("dev", [bash("printenv STAGE")]);

    user.run_dev("", ACCEPT_EDITS);

    has(&user.request("dev", 0).news(), "The sprint ends today.");
    worked(&user.results::<1>("dev")[0], "検証");
}

#[test]
fn a_prompt_hook_adds_context_for_all_who_are_addressed_or_drops_the_prompt() {
    let user = User::new();
    let check =
        "grep -q password && { echo 'No secrets.' >&2; exit 2; }; echo 'Answer in Japanese.'";
    user.hooks(json!({"UserPromptSubmit": on("", check)}));
    has(&user.run(&["run", "My password is x"]).stderr, "No secrets.");
    assert!(user.server.requests().is_empty());

    user.server.reserve("dev");
    let run = user.start_team("members: [{name: dev, prompt: Go.}]", &[]);
    let first = user.server.next("dev");
    user.run(&["send", "*", "Hello all."]).exits(0);
    first.reply(bash("ls"));
    let news = user.server.next("dev").reply("Done.").news();

    run.wait().exits(0);
    has(&news, "Hello all.");
    has(&news, "Answer in Japanese.");
}

#[test]
fn a_stop_hook_reads_the_transcript_and_is_overruled_after_eight_blocks() {
    let user = User::new();
    let object = r#"tail -n 1 "$(jq -r .transcript_path)" | jq -r '"You said: " + .message.content[0].text' >&2; exit 2"#;
    user.hooks(json!({"Stop": on("", object)}));

    let run = user.run_lead(&[]);

    has(&user.request("team-lead", 1).news(), "You said: Done.");
    assert_eq!(user.server.requests().len(), 9);
    has(&run.stderr, "objected 8 times");
}

#[test]
fn a_hook_that_fails_is_reported_and_one_that_says_so_stops_the_member() {
    let user = User::new();
    let stop = r#"echo '{"continue": false, "stopReason": "enough for today"}'"#;
    user.hooks(json!({"PreToolUse": on("", "./absent.sh"), "PostToolUse": on("", stop)}));
    user.tries("dev", [bash("ls")]);

    let run = user.run_team("members: [{name: dev, prompt: Go.}]", &[]);

    has(&run.stderr, "absent.sh");
    has(&run.stderr, "enough for today");
    assert_eq!(user.server.requests().len(), 1);
}

#[test]
fn a_slow_hook_holds_up_only_its_own_member() {
    let user = User::new();
    let meet = "if grep -q waiting; then cat ~/pipe >&2; exit 2; else echo released > ~/pipe; fi";
    user.hooks(json!({"PreToolUse": on("Bash", meet)}));
    assert!(user.program("mkfifo").arg(user.path("~/pipe")).status().unwrap().success());
    user.tries("slow", [bash("echo waiting")]);
    user.server.replies("quick", [call("TaskList", json!({})), bash("ls")]);

    user.run_team("members: [{name: slow, prompt: Go.}, {name: quick, prompt: Go.}]", &[]).exits(0);

    refused(&user.results::<1>("slow")[0], "released");
    lacks(&user.request("quick", 2).news(), "released");
}
