use kumi_config::{Severity, limits};
use kumi_core::{Color, Effort, Isolation, PermissionMode};

use crate::fixture::{Fixture, assert_mentions};

#[test]
fn every_field_applies() {
    let fixture = Fixture::trusted();
    fixture.agent(
        "dev",
        "tools: Read, MultiEdit, Task(a, b), mcp__db # why\ndisallowedTools:\n- mcp__db__drop\nmodel: 'haiku'\n\
         permissionMode: acceptEdits\nmaxTurns: 7\neffort: high\nskills: [a, b]\nmemory: project\n\
         mcpServers:\n  - shared\n  - own:\n      command: run\nbackground: yes\nisolation: worktree\n\
         color: Red\ninitialPrompt: >-\n  Start\n  here\nhooks:\n  Stop:\n    - hooks:\n        - command: x",
    );
    fixture.write(".claude/agent-memory/dev/MEMORY.md", "note\n".repeat(300));
    let agent = fixture.load().agent("dev").unwrap();
    assert_eq!(agent.problems, []);
    let tools = ["Read", "Edit", "Agent(a)", "Agent(b)", "mcp__db", "mcp__shared", "mcp__own"];
    assert_eq!(agent.tools.only.as_ref().unwrap(), &tools);
    let offered = ["Agent", "mcp__db__query", "mcp__db__drop", "mcp__dbx__query", "Bash"];
    assert_eq!(offered.map(|tool| agent.tools.offers(tool)), [true, true, false, false, false]);
    assert_eq!((agent.model.as_deref(), agent.max_turns.unwrap().get()), (Some("haiku"), 7));
    assert_eq!((agent.effort, agent.color), (Some(Effort::High), Some(Color::Red)));
    assert_eq!(agent.permission_mode, Some(PermissionMode::AcceptEdits));
    assert_eq!((agent.isolation, agent.background), (Some(Isolation::Worktree), true));
    assert_eq!(agent.initial_prompt.as_deref(), Some("Start here"));
    assert_eq!((&*agent.mcp_server_names[0], &*agent.mcp_servers[0].name), ("shared", "own"));
    assert_eq!((agent.skills.len(), agent.hooks.len(), &*agent.prompt), (2, 1, "Body"));
    assert_eq!(agent.memory.as_ref().unwrap().read().unwrap().lines().count(), 200);
}

#[test]
fn frontmatter_need_not_be_yaml() {
    let fixture = Fixture::untrusted();
    let head = "name: レビュー\ndescription: Use when: bug #12\nuser: \"hi\"\n<example>\ntools: [Read, mcp__a__*]";
    fixture
        .write(".claude/agents/deep/x.md", format!("\n---\n\n{head}\n---------\nBody\n---\nMore"));
    let agent = fixture.load().agent("レビュー").unwrap();
    assert_eq!(agent.description.as_deref(), Some("Use when: bug #12 user: \"hi\" <example>"));
    assert!(agent.tools.offers("mcp__a__b") && !agent.tools.offers("Bash"));
    assert_eq!(agent.prompt, "Body\n---\nMore");
}

#[test]
fn a_mistaken_restriction_still_restricts_and_is_reported() {
    for field in [
        "allowed-tools: Read",
        "Tools: Read",
        "tool: Read",
        "tools: {write: false}",
        "tools: read_file",
        "disallowed_tools: Write",
        "disalowedTools: Write",
        "disallowedTools: {a: b}",
    ] {
        let fixture = Fixture::untrusted();
        fixture.agent("a", field);
        let agent = fixture.load().agent("a").unwrap();
        assert!(!agent.tools.offers("Write"), "{field}");
        assert!(
            agent.problems.iter().any(|problem| problem.severity == Severity::Warning),
            "{field}"
        );
    }
}

#[test]
fn a_restriction_survives_bad_layout() {
    for field in ["  tools: Read", "tools:Read", "tools = Read", "tools: [Read", "tools:\n\t- Read"]
    {
        let fixture = Fixture::untrusted();
        fixture.agent("a", field);
        assert!(!fixture.load().agent("a").unwrap().tools.offers("Write"), "{field}");
    }
}

#[test]
fn what_cannot_apply_is_named() {
    let fixture = Fixture::untrusted();
    fixture.agent("a", "permissionMode: readonly\ntools: WebSearch, Raed\ntemperature: 1");
    fixture.write(".claude/agents/open.md", "---\nname: open\ntools: Read\nBody");
    let config = fixture.load();
    assert_eq!(config.agent("a").unwrap().permission_mode, Some(PermissionMode::Plan));
    assert!(config.agent("open").is_err());
    for text in
        ["`plan` is used", "MCP server", "did you mean `Read`", "`temperature`", "no closing"]
    {
        assert_mentions(config.problems(), text);
    }
}

#[test]
fn the_project_outranks_the_user_who_outranks_the_built_in_agents() {
    let fixture = Fixture::untrusted();
    fixture.agent("a", "");
    for name in ["a", "Plan"] {
        fixture.write(
            &format!("~/.claude/agents/{name}.md"),
            format!("---\nname: {name}\ndescription: d\n---\nUser"),
        );
    }
    let config = fixture.load();
    assert_eq!(
        ["a", "Plan"].map(|name| config.agent(name).unwrap().prompt.clone()),
        ["Body", "User"]
    );
    assert!(!config.agent("explore").unwrap().tools.offers("Edit"));
    assert!(config.agent("general-purpose").unwrap().tools.offers("Edit"));
    assert!(config.agent("Explor").unwrap_err().to_string().contains("did you mean `Explore`"));
    assert_eq!(config.problems(), []);
}

#[test]
fn a_file_without_frontmatter_is_usable_but_not_advertised() {
    let fixture = Fixture::untrusted();
    fixture.write("~/.claude/agents/security.md", "# Security\nLook hard.");
    let config = fixture.load();
    for name in ["security", "security.md", "~/.claude/agents/security.md"] {
        assert_eq!(config.agent(name).unwrap().prompt, "# Security\nLook hard.");
    }
    assert!(!config.agent_listing().contains("security"));
}

#[test]
fn a_listing_cuts_descriptions_before_names_and_keeps_its_bound() {
    let fixture = Fixture::untrusted();
    for (count, last_line) in [(40, "- agent-0039: 長"), (1000, "(")] {
        for n in 0..count {
            let text = format!("---\nname: agent-{n:04}\ndescription: {}\n---", "長".repeat(400));
            fixture.write(&format!(".claude/agents/{n:04}.md"), text);
        }
        let listing = fixture.load().agent_listing();
        assert!(listing.len() <= limits::LISTING_BYTES && listing.starts_with("- general-purpose"));
        assert!(listing.lines().last().unwrap().starts_with(last_line), "{listing}");
    }
}
