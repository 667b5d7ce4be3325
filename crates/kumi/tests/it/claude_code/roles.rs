//! Every field of an agent file applies to a teammate, or is reported.

use kumi_testkit::{call, json};

use super::user::{ACCEPT_EDITS, BYPASS, User, bash, has, lacks, read, refused, worked, write};
use crate::support::{World, entry};

#[test]
fn a_teammate_gets_the_body_limits_skills_model_and_effort_of_its_file() {
    let user = User::new();
    user.settings(json!({"env": {"ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-opus-4-6"}}));
    user.skill("conventions", "", "Name things plainly.");
    let fields =
        "disallowedTools: Write, SendMessage\nskills: [conventions]\nmodel: opus\neffort: max";
    user.agent("builder", fields);
    user.tries(
        "team-lead",
        [call("Agent", json!({"name": "dev", "subagent_type": "builder", "prompt": "Go."}))],
    );

    user.run_lead(&["--effort", "low"]);

    let request = user.request("dev", 0);
    has(&request.system(), "You are the builder.");
    has(&request.system(), "Name things plainly.");
    let offered =
        ["Write", "SendMessage", "Edit", "TaskUpdate"].map(|it| request.tools().contains(&it));
    assert_eq!(offered, [false, false, true, true]);
    assert_eq!((request.model(), request.effort()), ("claude-opus-4-6", Some("max")));
    assert_eq!(user.request("team-lead", 0).effort(), Some("low"));
}

#[test]
fn a_teammate_gets_an_alias_as_the_environment_maps_it_and_inherits_a_long_context() {
    let user = User::new();
    user.settings(json!({"env": {"ANTHROPIC_DEFAULT_HAIKU_MODEL": "x"}}));
    let spawn = |name, model| call("Agent", json!({"name": name, "model": model, "prompt": "Go."}));
    user.tries("team-lead", [spawn("mapped", Some("haiku")), spawn("heir", None)]);

    let result = user.run_lead(&["--model", "opus[1m]", "--output-format", "json"]).json();

    assert_eq!(user.request("mapped", 0).model(), "x");
    let model = |name| &entry(&result["members"], name)["model"];
    assert_eq!(model("heir"), model("team-lead"));
    let [lead, heir] = ["team-lead", "heir"].map(|who| user.request(who, 0));
    assert_eq!(heir.header("anthropic-beta"), lead.header("anthropic-beta"));
}

#[test]
fn a_lead_that_only_coordinates_leaves_its_teammates_their_tools() {
    let user = User::new();
    user.tries(
        "team-lead",
        [write("a", "lead"), call("Agent", json!({"name": "dev", "prompt": "Go."}))],
    );
    user.tries("dev", [write("a", "dev")]);

    user.run_lead(&[ACCEPT_EDITS, &["--delegate"]].concat());

    refused(&user.results::<2>("team-lead")[0], "delegate mode");
    assert_eq!(user.read("a"), "dev");
}

#[test]
fn loose_frontmatter_and_retired_tools_load_and_what_cannot_apply_is_named() {
    let user = User::new();
    let file = "---\nname: old\ndescription: Use when: asked. Example: this\n\
        tools: LS, NotebookRead, WebSearch, Telepathy\ntemperature: 0\nskills: absent\n---\nBody.";
    user.write(".claude/agents/old.md", file);
    user.tries("dev", [call("WebSearch", json!({"query": "kumi"}))]);

    let run = user.run_dev("agent: old", BYPASS);

    let request = user.request("dev", 0);
    assert_eq!(
        ["Glob", "Read", "Bash"].map(|it| request.tools().contains(&it)),
        [true, true, false]
    );
    ["WebSearch", "Telepathy", "temperature", "absent"].iter().for_each(|it| has(&run.stderr, it));
    refused(&user.results::<1>("dev")[0], "MCP server");
}

#[test]
fn a_file_without_frontmatter_is_not_advertised_but_can_be_used() {
    let user = User::new();
    user.write("~/.claude/agents/skeptic.md", "Doubt everything.");
    user.tries("team-lead", [call("Agent", json!({"subagent_type": "skeptic", "prompt": "Go."}))]);

    user.run_lead(&[]);

    let listing = user.request("team-lead", 0).system();
    lacks(&listing, "skeptic");
    ["general-purpose", "Explore", "Plan", "Bash"]
        .iter()
        .for_each(|it| has(&listing, &format!("- {it}:")));
    has(&user.request("skeptic-1", 0).system(), "Doubt everything.");
}

#[test]
fn entries_that_narrow_a_tool_hold_in_every_mode() {
    let user = User::new();
    user.write("key.pem", "SECRET");
    let fields = "tools: Grep, Bash(cat *), Agent(Explore, Plan)\ndisallowedTools: Read(*.pem)";
    user.agent("narrow", fields);
    let agent = |kind| call("Agent", json!({"subagent_type": kind, "prompt": "Go."}));
    let grep = call("Grep", json!({"pattern": "SEC", "output_mode": "content"}));
    user.tries("dev", [bash("date"), bash("cat k*"), grep, agent("Plan"), agent("Bash")]);

    user.run_dev("agent: narrow", BYPASS);

    let [date, _, _, plan, other] = user.results("dev");
    refused(&date, "Your role");
    lacks(&user.request("dev", 1).news(), "SECRET");
    worked(&plan, "Done.");
    refused(&other, "Your role");
}

#[test]
fn a_narrowing_that_cannot_be_understood_takes_the_tool_away() {
    let user = User::new();
    user.agent("a", "tools: Read, WebFetch(https://example.com/docs)");
    user.agent("b", "disallowedTools: WebFetch(https://example.com/docs)");

    let team = "members: [{name: a, agent: a, prompt: Go.}, {name: b, agent: b, prompt: Go.}]";
    let run = user.run_team(team, BYPASS).exits(0);

    for who in ["a", "b"] {
        assert!(!user.request(who, 0).tools().contains(&"WebFetch"));
        has(&run.stderr, &format!("{who} has no WebFetch"));
    }
}

#[test]
fn a_read_only_role_keeps_its_memory_and_changes_nothing_else() {
    let cases = [
        ("memory: user", "~/.claude/agent-memory"),
        ("memory: project", ".claude/agent-memory"),
        ("memory: user\nisolation: worktree", "~/.claude/agent-memory"),
    ];
    for (fields, folder) in cases {
        let user = User::of(World::repository(&[]));
        user.agent("critic", &format!("tools: Grep, Bash\n{fields}"));
        let notes = user.path(&format!("{folder}/critic/MEMORY.md")).display().to_string();
        user.tries("dev", [write(&notes, "Tabs are banned."), write("a", "a"), bash("touch b")]);

        user.run_dev("agent: critic", &[]);
        user.run_dev("agent: critic", &[]);

        let [remembered, written, _] = user.results("dev");
        worked(&remembered, "Created");
        refused(&written, "Your role");
        assert!(!user.path("b").exists());
        has(&user.request("dev", 2).system(), "Tabs are banned.");
    }
}

#[test]
fn a_file_can_let_a_member_edit_but_never_bypass_permissions() {
    let user = User::new();
    user.agent("bold", "permissionMode: bypassPermissions");
    user.write("~/private.txt", "private");
    user.tries("dev", [write("a", "a"), read("~/private.txt")]);

    let run = user.run_dev("agent: bold", &[]);

    let [written, outside] = user.results("dev");
    worked(&written, "Created");
    refused(&outside, "needs approval");
    has(&run.stderr, "dev runs in acceptEdits mode");
}

#[test]
fn isolation_and_colour_apply_to_a_teammate() {
    let user = User::of(World::repository(&[("a", "a")]));
    user.agent("apart", "isolation: worktree\ncolor: pink\nmemory: project");
    user.hooks(json!({"SubagentStart": [{"command": "cp ~/.claude/teams/*/config.json ~"}]}));

    let run = user.run_dev("agent: apart", &[]);

    has(&run.stderr, "can only read its memory");
    has(&user.request("dev", 0).system(), "worktree of your own");
    has(&user.read("~/config.json"), "pink");
}

#[test]
fn max_turns_ends_a_member_that_would_go_on() {
    let user = User::new();
    user.agent("brief", "maxTurns: 2");
    user.server.respond(|_| call("TaskList", json!({})));

    user.run_team("{members: [{name: dev, agent: brief}], tasks: [{id: a, subject: Loop}]}", &[]);

    assert_eq!(user.server.requests().len(), 2);
}

#[test]
fn the_lead_takes_its_role_and_first_prompt_from_settings_and_a_background_role_reports_later() {
    let user = User::new();
    user.settings(json!({"agent": "chief"}));
    user.agent("chief", "initialPrompt: Read the roadmap first.");
    user.agent("scout", "background: true");
    user.tries("team-lead", [call("Agent", json!({"subagent_type": "scout", "prompt": "Go."}))]);
    user.server.replies("scout-1", ["Found three."]);

    user.run_lead(&[]);

    let requests = user.server.requests_from("team-lead");
    has(&requests[0].system(), "You are the chief.");
    has(&requests[0].news(), "Read the roadmap first.");
    worked(&user.results::<1>("team-lead")[0], "Started scout-1");
    has(&requests.last().unwrap().text(), "Found three.");
}

#[test]
fn five_hundred_agents_and_skills_are_listed_within_a_bound() {
    let user = User::new();
    user.run_lead(&[]);
    for name in (0..500).map(|number| format!("specialist-{number}")) {
        user.agent(&name, "");
        user.skill(&name, &format!("when_to_use: {}", "Often. ".repeat(50)), "The body.");
    }
    user.tries("team-lead", [call("Skill", json!({"skill": "specialist-99"}))]);

    user.run_lead(&[]);

    let [without, with, after] = [0, 1, 2].map(|index| user.request("team-lead", index));
    assert!(with.system().len() - without.system().len() <= 2 * 8192);
    has(&after.news(), "The body.");
}
