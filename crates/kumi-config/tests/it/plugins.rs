use serde_json::json;

use crate::fixture::{Fixture, assert_mentions};

#[test]
fn an_enabled_plugin_adds_its_parts_under_its_name() {
    let fixture = Fixture::untrusted();
    let root = "~/.claude/plugins/cache/market/kit/1.0";
    let index = json!({"plugins": {"kit@market": [{"installPath": fixture.path(root)}]}});
    fixture.write("~/.claude/plugins/installed_plugins.json", index.to_string());
    for (name, text) in [
        (".claude-plugin/plugin.json", r#"{"name": "kit", "hooks": "./hooks/hooks.json"}"#),
        ("agents/qa/tester.md", "---\ndescription: Tests\n---\nSee ${CLAUDE_PLUGIN_ROOT}"),
        ("skills/dir/SKILL.md", "---\nname: lint\n---\nLint"),
        ("commands/go.md", "Go"),
        (
            "hooks/hooks.json",
            r#"{"description": "d", "hooks": {"Stop": [{"hooks": [{"command": "x"}]}]}}"#,
        ),
        (".mcp.json", r#"{"db": {"command": "${CLAUDE_PLUGIN_ROOT}/db"}}"#),
    ] {
        fixture.write(&format!("{root}/{name}"), text);
    }
    assert!(fixture.load().plugins().is_empty());

    fixture.write(
        "~/.claude/settings.json",
        r#"{"enabledPlugins": {"kit@market": true, "gone@market": true}}"#,
    );
    let config = fixture.load();
    assert_eq!(
        config.agent("kit:qa:tester").unwrap().prompt,
        format!("See {}", fixture.path(root).display())
    );
    assert_eq!(
        config.skills().map(|skill| &skill.name).collect::<Vec<_>>(),
        ["kit:lint", "kit:go"]
    );
    let [hook] = config.hooks() else { panic!("{:?}", config.hooks()) };
    assert_eq!(hook.origin.plugin.as_ref().unwrap().root, fixture.path(root));
    assert_eq!(config.mcp().servers[0].name, "plugin_kit_db");
    assert_mentions(config.problems(), "`gone@market`");
    assert_eq!(config.problems().len(), 1);
}
