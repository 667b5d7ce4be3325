use kumi_config::{Config, Inventory, Position};
use kumi_core::{Effort, PermissionMode};

use crate::fixture::{Fixture, assert_mentions};

#[test]
fn each_level_overrides_those_below_and_rules_add_up() {
    let mut fixture = Fixture::trusted();
    fixture.sources.settings = Some(fixture.write("../flag.json", "{}").display().to_string());
    let levels = [
        ("~/.claude/settings.json", "~/.claude"),
        (".claude/settings.json", ""),
        (".claude/settings.local.json", ""),
        ("~/kumi/settings.json", "~/kumi"),
        (".kumi/settings.json", ""),
        ("../flag.json", "../"),
        ("../managed/managed-settings.json", ""),
    ];
    for (index, (file, base)) in levels.into_iter().enumerate() {
        let path = fixture.write(
            file,
            format!(r#"{{"model": "{file}", "permissions": {{"deny": ["Read(/x)"]}}}}"#),
        );
        let config = fixture.load();
        assert_eq!(config.settings().model.as_deref(), Some(file));
        let rule = &config.settings().permissions.deny[index];
        assert_eq!((&rule.path, &rule.base), (&path, &fixture.path(base)));
    }
}

#[test]
fn claude_config_dir_replaces_the_users_folder() {
    let mut fixture = Fixture::untrusted();
    fixture.write("~/.claude/settings.json", r#"{"model": "old"}"#);
    fixture.write("~/work/settings.json", r#"{"effortLevel": "high"}"#);
    fixture.sources.env.insert("CLAUDE_CONFIG_DIR".into(), "~/work".into());
    let config = fixture.load();
    assert_eq!((&config.settings().model, config.settings().effort), (&None, Some(Effort::High)));
}

#[test]
fn broken_settings_refuse_a_run_but_are_still_inspected() {
    let fixture = Fixture::untrusted();
    fixture.agent("kept", "");
    let path =
        fixture.write(".claude/settings.json", "{\n  \"env\": {\"KEY\": \"secret\" \"B\": 1}\n}");
    let error = Config::load(&fixture.sources).err().unwrap();
    assert_eq!(error.path, path);
    assert!(matches!(error.position, Some(Position { line: 2, .. })));
    assert!(!error.to_string().contains("secret"));

    let inventory = Inventory::take(&fixture.sources);
    assert_eq!(inventory.agents[0].name, "kept");
    assert_mentions(&inventory.problems, "line 2, column");
}

#[test]
fn bare_reads_nothing_from_the_project() {
    let mut fixture = Fixture::trusted();
    fixture.sources.bare = true;
    fixture.write(".claude/settings.json", "broken");
    fixture.write("CLAUDE.md", "Project");
    fixture.write("~/.claude/CLAUDE.md", "User");
    fixture.agent("own", "");
    let config = fixture.load();
    assert_eq!(config.instructions().len(), 1);
    assert!(config.agent("own").is_err());
}

#[test]
fn what_does_not_apply_is_named() {
    let fixture = Fixture::trusted();
    fixture.write(
        ".claude/settings.json",
        r#"{"statusLine": {}, "maxMembers": "many", "permissions": {"defaultMode": "auto", "Deny": []}}"#,
    );
    let config = fixture.load();
    assert_eq!(config.settings().permissions.default_mode, Some(PermissionMode::Default));
    for text in ["`statusLine`", "`maxMembers`", "`auto`", "did you mean `deny`"] {
        assert_mentions(config.problems(), text);
    }
}

#[test]
fn disabling_bypass_holds_for_settings_and_agents() {
    let fixture = Fixture::trusted();
    fixture.write(
        "~/.claude/settings.json",
        r#"{"permissions": {"disableBypassPermissionsMode": "disable"}}"#,
    );
    fixture
        .write(".claude/settings.json", r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#);
    fixture.agent("bold", "permissionMode: bypassPermissions");
    let config = fixture.load();
    assert_eq!(config.settings().permissions.default_mode, None);
    assert_eq!(config.agent("bold").unwrap().permission_mode, None);
}

#[test]
fn in_the_home_folder_the_users_settings_are_not_a_projects() {
    let mut fixture = Fixture::untrusted();
    fixture.write("~/.claude/settings.json", r#"{"env": {"A": 1}}"#);
    fixture.sources.cwd = fixture.sources.home.clone();
    fixture.sources.project_root = fixture.sources.home.clone();
    let config = fixture.load();
    assert_eq!(config.settings().env["A"], "1");
    assert_eq!(config.withheld(), []);
}
