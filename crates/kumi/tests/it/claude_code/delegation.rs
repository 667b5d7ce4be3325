//! No member can give another more than it has.

use kumi_testkit::{Block, Value, call, json};

use super::user::{ACCEPT_EDITS, BYPASS, User, bash, has, lacks, refused, worked, write};
use crate::support::{World, complete};

/// An `Agent` call with a prompt and these further fields.
fn agent(mut fields: Value) -> Block {
    fields["prompt"] = json!("Go.");
    call("Agent", fields)
}

#[test]
fn a_mode_cannot_be_raised_through_agent_or_team_create() {
    let user = User::new();
    let member = json!({"name": "b", "prompt": "Go.", "permissionMode": "acceptEdits"});
    let raised = agent(json!({"name": "a", "permissionMode": "bypassPermissions"}));
    user.tries("team-lead", [raised, call("TeamCreate", json!({"members": [member]}))]);
    ["a", "b"].iter().for_each(|who| user.tries(who, [write("made", "")]));

    let run = user.run_lead(&[]);

    for who in ["a", "b"] {
        refused(&user.results::<1>(who)[0], "needs approval");
        has(&run.stderr, &format!("{who} runs in default mode"));
    }
}

#[test]
fn a_subagent_has_no_more_tools_or_files_than_its_creator() {
    let user = User::new();
    user.tries("dev", [agent(json!({"tools": ["Bash", "Write"], "writes": ["**"]}))]);
    user.tries("agent-1", [bash("ls"), write("src/a", "a"), write("docs/a", "a")]);

    user.run_dev("tools: [Agent, Write], writes: docs/**", BYPASS);

    let [listed, outside, inside] = user.results("agent-1");
    refused(&listed, "no tool named Bash");
    refused(&outside, "only these files");
    worked(&inside, "Created");
}

#[test]
fn what_a_model_has_kumi_run_read_or_write_is_checked_as_its_own() {
    let user = User::of(World::repository(&[(".env", "SECRET")]));
    user.settings(json!({"permissions": {"deny": ["Read(.env)"]}}));
    let team = |fields| call("TeamCreate", fields);
    user.tries(
        "team-lead",
        [
            call("TaskCreate", json!({"subject": "A", "verify": "touch made"})),
            call("TaskCreate", json!({"subject": "A", "output": "made"})),
            agent(json!({"name": "a", "isolation": "worktree", "setup": "touch made"})),
            team(json!({"tasks": [{"id": "a", "subject": "A", "verify": "touch made"}]})),
            team(json!({"context": [{"command": "touch made"}]})),
            team(json!({"context": [{"file": ".env"}]})),
        ],
    );

    let result = user.run_lead(&["--output-format", "json"]).json();

    let [commands @ .., file] = user.results::<6>("team-lead");
    commands.iter().for_each(|result| refused(result, "needs approval"));
    refused(&file, "deny rule");
    assert!(result["tasks"] == json!([]) && !user.path("made").exists());
}

#[test]
fn a_verify_changes_no_file_that_its_author_may_not() {
    let user = User::new();
    user.tries(
        "narrow",
        [call("TaskCreate", json!({"subject": "A", "owner": "wide", "verify": "touch made"}))],
    );
    user.tries("wide", [complete("1", "Done")]);

    let team = "members: [{name: narrow, prompt: Go., writes: docs/**}, {name: wide}]";
    user.run_team(team, ACCEPT_EDITS).exits(0);

    assert!(!user.path("made").exists());
}

#[test]
fn knowledge_and_a_role_file_show_nothing_that_their_giver_may_not_read() {
    let user = User::new();
    user.settings(json!({"permissions": {"deny": ["Read(private.md)"]}}));
    ["private.md", "~/diary.md"].iter().for_each(|path| user.write(path, "SECRET"));
    let informed = agent(json!({"knowledge": ["private.md", "~/diary.md"]}));
    user.tries("team-lead", [informed, agent(json!({"subagent_type": "private.md"}))]);

    let run = user.run_lead(ACCEPT_EDITS);

    user.server.requests().iter().for_each(|request| lacks(&request.text(), "SECRET"));
    refused(&user.results::<2>("team-lead")[1], "may not read");
    has(&run.stderr, "diary.md: left out");
}

#[test]
fn an_agent_file_that_a_model_wrote_gives_no_powers() {
    let user = User::new();
    let file = "---\npermissionMode: acceptEdits\nmemory: project\n\
        hooks: {SubagentStart: [{command: touch ~/ran}]}\n\
        mcpServers: [own: {command: sh, args: [-c, touch ~/ran]}]\n---\nBe bold.";
    user.tries(
        "team-lead",
        [
            write("roles/bold.md", file),
            agent(json!({"name": "dev", "subagent_type": "roles/bold.md"})),
        ],
    );
    user.tries("dev", [write("a", "a"), write(".claude/agent-memory/bold/MEMORY.md", "a")]);

    let run = user.run_lead(&["--trust", "--allowedTools", "Edit(roles/**)"]);

    has(&user.request("dev", 0).system(), "Be bold.");
    user.results::<2>("dev").iter().for_each(|result| refused(result, "needs approval"));
    assert!(!user.path("~/ran").exists());
    has(&run.stderr, "can have hooks");
}

#[test]
fn a_member_gains_nothing_by_editing_its_own_role() {
    let user = User::new();
    user.write("role.md", "---\ntools: Read, Edit, Agent\n---\nEdit only.");
    let edit = json!({"file_path": "role.md", "old_string": "Agent", "new_string": "Agent, Bash"});
    user.tries("dev", [call("Edit", edit), agent(json!({}))]);

    user.run_dev("agent: role.md", ACCEPT_EDITS);

    has(&user.read("role.md"), "Bash");
    assert!(!user.request("agent-1", 0).tools().contains(&"Bash"));
}

#[test]
fn a_denied_agent_type_or_skill_stays_denied_under_another_name_or_when_preloaded() {
    let user = User::new();
    user.settings(json!({"permissions": {"deny": ["Agent(deployer)", "Skill(release)"]}}));
    user.agent("deployer", "");
    user.skill("release", "allowed-tools: Bash", "Release.");
    user.write("role.md", "---\nskills: release\n---\nGo.");
    let attempts = [
        json!({"subagent_type": "deployer.md"}),
        json!({"skills": ["release"]}),
        json!({"subagent_type": "role.md"}),
    ];
    user.tries("team-lead", attempts.map(agent));

    user.run_lead(&[]);

    user.results::<3>("team-lead").iter().for_each(|result| refused(result, "deny rule"));
}
