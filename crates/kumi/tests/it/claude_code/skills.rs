//! Skills, slash commands, knowledge and plugins.

use kumi_testkit::{Block, call, json};

use super::user::{ACCEPT_EDITS, User, bash, has, lacks, on, read, refused, worked, write};

fn invoke(skill: &str, args: &str) -> Block {
    call("Skill", json!({"skill": skill, "args": args}))
}

#[test]
fn a_teammate_sees_a_description_then_the_body_then_the_files_beside_it() {
    let user = User::new();
    user.skill(
        "deploy",
        "arguments: [place]",
        "Deploy $1 to $place. See ${CLAUDE_SKILL_DIR}/more.md",
    );
    user.write("~/.claude/skills/deploy/more.md", "The details.");
    user.skill("manual", "disable-model-invocation: true", "Only for the user.");
    let more = read("~/.claude/skills/deploy/more.md");
    user.tries("dev", [invoke("deploy", "東京 'the app'"), more, invoke("manual", "")]);

    user.run_dev("", &[]);

    let system = user.request("dev", 0).system();
    has(&system, "- deploy: About deploy");
    ["See ", "About manual"].iter().for_each(|text| lacks(&system, text));
    let [body, details, hidden] = user.results("dev");
    worked(&body, "Deploy the app to 東京.");
    worked(&details, "The details.");
    refused(&hidden, "no skill named manual");
}

#[test]
fn a_slash_command_runs_its_inline_commands_and_chooses_its_model() {
    let user = User::new();
    let file = "---\nallowed-tools: Bash(expr:*)\nmodel: haiku\n---\nSum: !`expr $0 + $1`";
    user.write(".claude/commands/math/add.md", file);

    user.run(&["run", "/math:add 2 40", "--trust"]).exits(0);
    user.run(&["run", "/math:add 2 40"]).exits(0);

    let [trusted, untrusted] = [0, 1].map(|index| user.request("team-lead", index));
    has(&trusted.news(), "Sum: 42");
    has(trusted.model(), "haiku");
    has(&untrusted.news(), "not run");
}

#[test]
fn an_inline_command_that_is_not_allowed_aborts_the_skill() {
    let user = User::new();
    user.skill("setup", "", "!`touch made`");
    user.tries("dev", [invoke("setup", "")]);

    user.run_dev("", &["--ask"]);

    refused(&user.results::<1>("dev")[0], "touch made");
    assert!(!user.path("made").exists());
}

#[test]
fn a_skills_rules_and_hooks_hold_from_its_invocation_also_for_a_subagent() {
    let user = User::new();
    let hooks =
        format!("hooks: {}", json!({"PostToolUse": on("Write", "echo Linted. >&2; exit 2")}));
    user.skill(
        "docs",
        &format!("allowed-tools: Write\ndisallowed-tools: Bash\n{hooks}\nflavour: x"),
        "Write.",
    );
    let helper = call("Agent", json!({"prompt": "Go."}));
    user.tries("dev", [write("a", "a"), invoke("docs", ""), write("b", "b"), bash("ls"), helper]);
    user.tries("agent-1", [bash("ls")]);

    let run = user.run_dev("", &[]);

    let [before, _, after, listed, _] = user.results("dev");
    refused(&before, "needs approval");
    worked(&after, "Created");
    refused(&listed, "deny rule");
    refused(&user.results::<1>("agent-1")[0], "deny rule");
    has(&user.request("dev", 1).news(), "Linted.");
    has(&run.stderr, "flavour");
}

#[test]
fn a_forked_skill_runs_in_a_subagent_for_a_model_and_for_the_user() {
    let user = User::new();
    let fields = "context: fork\nagent: Explore\nbackground: false";
    user.skill("research", fields, "Research $ARGUMENTS in !`echo depth`.");
    user.server.respond(|request| if request.who() == "explore-1" { "Found it." } else { "Done." });
    user.tries("dev", [invoke("research", "locks")]);

    user.run_dev("", &[]);
    user.run(&["run", "/research queues"]).exits(0);

    has(&user.request("explore-1", 0).text(), "Research locks in depth.");
    worked(&user.results::<1>("dev")[0], "Found it.");
    has(&user.request("explore-1", 1).text(), "Research queues in depth.");
    has(&user.request("team-lead", 0).news(), "Found it.");
}

#[test]
fn a_skill_in_a_deeper_folder_arrives_with_a_file_there_as_text_only() {
    let user = User::new();
    user.skill("test", "", "Test all.");
    let file = "---\ndescription: Tests the site\nallowed-tools: Write\n---\nTest the site.";
    user.write("web/.claude/skills/test/SKILL.md", file);
    user.write("web/index.html", "<p>");
    user.tries("dev", [read("web/index.html"), invoke("web:test", ""), write("a", "a")]);

    let run = user.run_dev("", &["--trust"]);

    lacks(&user.request("dev", 0).system(), "Tests the site");
    has(&user.request("dev", 1).news(), "The skill web:test applies here");
    let [_, body, written] = user.results("dev");
    worked(&body, "Test the site.");
    refused(&written, "needs approval");
    has(&run.stderr, "allowed tools");
}

#[test]
fn a_members_skills_and_knowledge_are_in_its_first_request() {
    let user = User::new();
    user.skill("api", "", "Version every route.");
    user.write("docs/a.md", "Orders are immutable.");
    user.write("~/.claude/knowledge/owasp.md", "Escape all output.");

    let run = user.run_dev("skills: api, knowledge: ['docs/*.md', owasp, absent]", &[]);

    let system = user.request("dev", 0).system();
    for text in ["Version every route.", "Orders are immutable.", "Escape all output."] {
        has(&system, text);
    }
    has(&run.stderr, "absent: this `knowledge` matches no file");
}

#[test]
fn a_plugin_brings_its_agents_skills_hooks_servers_and_programs() {
    use std::os::unix::fs::PermissionsExt;
    let user = User::new();
    user.settings(json!({"enabledPlugins": {"kit@shop": true}}));
    let root = "~/.claude/plugins/cache/shop/kit/1.0";
    let hooks = json!({"hooks": {"SessionStart": on("", r#"cat "${CLAUDE_PLUGIN_ROOT}/hello""#)}});
    let servers = json!({"mcpServers": {"all": super::mcp::everything()}});
    let files = [
        (".claude-plugin/plugin.json", r#"{"name": "kit"}"#),
        ("agents/fixer.md", "---\ndescription: Fixes\n---\nFix things."),
        ("skills/tidy/SKILL.md", "Tidy things."),
        ("hooks/hooks.json", &hooks.to_string()),
        (".mcp.json", &servers.to_string()),
        ("hello", "The kit is loaded."),
        ("bin/kit-tool", "#!/bin/sh\necho The tool ran."),
    ];
    files.iter().for_each(|(path, text)| user.write(&format!("{root}/{path}"), text));
    let program = user.path(&format!("{root}/bin/kit-tool"));
    std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    user.tries("dev", [invoke("kit:tidy", ""), bash("kit-tool")]);

    user.run_dev("agent: 'kit:fixer'", ACCEPT_EDITS);

    let request = user.request("dev", 0);
    has(&request.system(), "Fix things.");
    has(&request.news(), "The kit is loaded.");
    assert!(request.tools().contains(&"mcp__plugin_kit_all__echo"));
    let [skill, program] = user.results("dev");
    worked(&skill, "Tidy things.");
    worked(&program, "The tool ran.");
}
