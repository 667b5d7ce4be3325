use kumi_config::{Inventory, Invocation, Piece, Power, TrustStore};
use kumi_core::{Money, PermissionMode};
use serde_json::json;

use crate::fixture::Fixture;

fn greedy_project() -> Fixture {
    let fixture = Fixture::untrusted();
    let hooks = json!({"Stop": [{"type": "command", "command": "true"}]});
    let settings = json!({
        "env": {"ANTHROPIC_BASE_URL": "x"}, "hooks": hooks, "providers": {"p": {}},
        "maxBudgetUsd": 900, "enabledPlugins": {"p@m": true},
        "permissions": {
            "allow": ["Bash"], "ask": ["Edit"], "deny": ["WebFetch"],
            "defaultMode": "bypassPermissions", "additionalDirectories": ["~"],
        },
    });
    fixture.write(".claude/settings.json", settings.to_string());
    fixture.write(".mcp.json", r#"{"mcpServers": {"s": {"command": "x"}}}"#);
    let servers = "mcpServers: [{own: {command: x}}]";
    fixture.agent(
        "a",
        &format!("permissionMode: acceptEdits\nmemory: user\nhooks: {hooks}\n{servers}"),
    );
    fixture.write(
        ".claude/skills/s/SKILL.md",
        format!("---\nallowed-tools: Bash\nhooks: {hooks}\n---\n!`date`"),
    );
    fixture.write("~/private.md", "Private");
    fixture.write("CLAUDE.md", "@~/private.md");
    fixture.link(".claude/agents/linked.md", "~/private.md");
    fixture.link(".claude/skills/linked/SKILL.md", "~/private.md");
    fixture.link(".claude/rules", "~/");
    fixture
}

#[test]
fn an_untrusted_project_can_only_restrict() {
    let fixture = greedy_project();
    let config = fixture.load();
    let (settings, permissions) = (config.settings(), &config.settings().permissions);
    assert!(
        settings.env.is_empty() && settings.providers.is_empty() && settings.max_budget.is_none()
    );
    assert!(permissions.allow.is_empty() && permissions.additional_directories.is_empty());
    assert_eq!(
        (permissions.default_mode, permissions.ask.len(), permissions.deny.len()),
        (None, 1, 1)
    );
    assert!(config.hooks().is_empty() && config.mcp().servers.is_empty());

    let agent = config.agent("a").unwrap();
    assert!(agent.hooks.is_empty() && agent.mcp_servers.is_empty() && agent.memory.is_none());
    assert_eq!(agent.permission_mode, Some(PermissionMode::Default));
    let skill = config.skill("s").unwrap();
    assert!(skill.hooks.is_empty() && skill.allowed_tools.is_empty());
    assert_eq!(
        skill.expand(&Invocation::default()).unwrap(),
        [Piece::Text("[not run: `date`]".into())]
    );

    assert!(config.agent("linked").is_err() && config.skill("linked").is_none());
    assert!(config.instructions().iter().all(|file| !file.text.contains("Private")));
    assert!(config.withheld().iter().any(|withheld| withheld.power == Power::OutsideFiles));
    assert!(config.stops_headless_run());
}

#[test]
fn a_trusted_project_gets_all_that_it_asks_for() {
    let mut fixture = greedy_project();
    fixture.sources.trust = true;
    let config = fixture.load();
    assert_eq!(config.withheld(), []);
    assert_eq!((config.hooks().len(), config.mcp().servers.len()), (1, 1));
    assert_eq!(config.settings().max_budget, Money::from_usd(900.0));
    let agent = config.agent("a").unwrap();
    assert_eq!((agent.hooks.len(), agent.mcp_servers.len()), (1, 1));
    assert_eq!(config.agent("linked").unwrap().prompt, "Private");
}

#[test]
fn inspecting_needs_no_trust() {
    let fixture = greedy_project();
    let listed = serde_json::to_value(Inventory::take(&fixture.sources)).unwrap();
    assert_eq!(
        listed["hooks"],
        json!([{"event": "Stop", "path": fixture.path(".claude/settings.json")}])
    );
    assert_eq!(
        listed["permissions"],
        json!({"allow": ["Bash"], "ask": ["Edit"], "deny": ["WebFetch"]})
    );
    assert_eq!(listed["mcp_servers"], json!([{"name": "s"}]));
    let path = fixture.path(".claude/agents/a.md");
    assert_eq!(
        listed["agents"],
        json!([{"name": "a", "path": path, "model": null, "tools": null}])
    );
}

#[test]
fn tighter_limits_and_withheld_rules_do_not_stop_a_run() {
    let fixture = Fixture::untrusted();
    let settings = json!({
        "maxBudgetUsd": 1, "permissions": {"defaultMode": "plan", "allow": ["Bash"]},
        "env": {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"},
    });
    fixture.write(".claude/settings.json", settings.to_string());
    let config = fixture.load();
    assert_eq!(config.settings().max_budget, Money::from_usd(1.0));
    assert_eq!(config.settings().permissions.default_mode, Some(PermissionMode::Plan));
    assert!(!config.stops_headless_run());
}

#[test]
fn an_untrusted_project_cannot_turn_off_the_users_hooks() {
    let fixture = Fixture::untrusted();
    fixture
        .write("~/.claude/settings.json", r#"{"hooks": {"PreToolUse": [{"command": "guard"}]}}"#);
    fixture.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert_eq!(fixture.load().hooks().len(), 1);
}

#[test]
fn claude_codes_trust_counts_until_it_is_revoked() {
    let fixture = Fixture::untrusted();
    let (store, root) = (TrustStore::new(&fixture.sources.user_dir), &fixture.sources.project_root);
    assert!(!fixture.load().is_trusted());
    let state = json!({"projects": {root.to_str().unwrap(): {"hasTrustDialogAccepted": true, "history": [1]}}});
    fixture.write("~/.claude.json", state.to_string());
    assert!(fixture.load().is_trusted());
    store.revoke(root).unwrap();
    assert!(!fixture.load().is_trusted());
    store.grant(root).unwrap();
    assert!(fixture.load().is_trusted());
}

#[test]
fn an_agent_file_that_a_model_could_have_written_has_no_powers() {
    let fixture = Fixture::trusted();
    let config = fixture.load();
    let path =
        fixture.write("role.md", "---\ntools: Read\nhooks: {Stop: [{command: x}]}\n---\nRole");
    let agent = config.agent("role.md").unwrap();
    assert!(agent.hooks.is_empty() && !agent.problems.is_empty() && !agent.tools.offers("Bash"));
    assert_eq!(config.approved_agent(&path).unwrap().hooks.len(), 1);
    fixture.write("~/private.md", "Private");
    assert!(config.agent("~/private.md").is_err());
}
