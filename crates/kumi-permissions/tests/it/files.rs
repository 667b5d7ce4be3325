use std::path::Path;

use kumi_core::PermissionMode::*;
use kumi_permissions::Hidden;

use crate::member::Verdict::*;
use crate::member::{PROJECT, WORKTREE, expect, member, reason};

#[test]
fn reads_stay_inside_the_working_directories_symlinks_included() {
    for m in [member(Default), member(AcceptEdits).allowing("Read Read(**)")] {
        expect(
            Asked,
            |path| m.reads(path),
            &["/etc/passwd", "../other/x", "out/x", "out/../x", "/home/u/app2/x"],
        );
    }
    expect(Free, |path| member(Plan).reads(path), &["src/a.rs", ".", "../lib/b.rs", "src/../a"]);
    assert!(
        reason(member(Default).reads("out/x"))
            .contains("--add-dir '/srv/data' or --allowedTools 'Read(//srv/data/x)'")
    );
}

#[test]
fn each_mode_treats_an_edit_as_documented() {
    let modes = [
        (Plan, Denied),
        (DontAsk, Asked),
        (Default, Asked),
        (AcceptEdits, Free),
        (BypassPermissions, Granted),
    ];
    for (mode, verdict) in modes {
        expect(verdict, |path| member(mode).writes(path), &["src/a.rs", "../lib/b.rs"]);
        expect(
            Denied,
            |path| member(mode).allowing("Edit Write").writes(path),
            &["/etc/x", "out/x", "../x"],
        );
        expect(
            Denied,
            |path| member(mode).allowing("Edit").read_only().writes(path),
            &["src/a.rs"],
        );
    }
    assert!(reason(member(Default).writes("a")).contains("--permission-mode acceptEdits"));
}

#[test]
fn a_rule_that_names_a_path_opens_it() {
    let m = member(Default)
        .allowing("Edit(//srv/data/**) Read(~/notes/*.md) Edit(/docs/**) Edit(../shared/**)");
    expect(Granted, |path| m.writes(path), &["/srv/data/x", "out/x", "docs/a/b.md", "../shared/x"]);
    expect(Asked, |path| m.writes(path), &["src/docs/b.md"]);
    expect(Granted, |path| m.reads(path), &["/home/u/notes/日本語.md"]);
    expect(Asked, |path| m.reads(path), &["/home/u/notes/deep/a.md"]);
    expect(Denied, |path| member(Default).allowing("Edit(out/**)").writes(path), &["out/x"]);
}

#[test]
fn a_folder_pattern_floats_when_it_restricts_and_not_when_it_grants() {
    expect(Asked, |path| member(Default).allowing("Edit(src/**)").writes(path), &["vendor/src/a"]);
    expect(
        Denied,
        |path| member(AcceptEdits).denying("Edit(src/**)").writes(path),
        &["src/a", "vendor/src/a"],
    );
}

#[test]
fn a_read_denial_covers_links_edits_searches_and_commands_changes() {
    let m =
        member(BypassPermissions).allowing("Read(.env)").denying("Read(./.env) Read(secrets/**)");
    let paths =
        [".env", "api/.env", "innocent", "secrets", "secrets/a/b", "../lib/.env", "x/../.env"];
    expect(Denied, |path| m.reads(path), &paths);
    expect(Denied, |path| m.writes(path), &paths);
    let secret = Path::new("/home/u/app/api/.env");
    assert!(!m.policy.may_read(secret, &m.standing));
    assert!(m.policy.may_change(secret, &m.standing).unwrap_err().contains("Read(./.env)"));
    assert!(m.policy.may_read(Path::new("/home/u/app/.env.example"), &m.standing));
}

#[test]
fn an_ask_rule_asks_in_every_mode() {
    let m = member(BypassPermissions).allowing("Edit").asking("Edit(*.lock) Read(private/**)");
    expect(Asked, |path| m.writes(path), &["Cargo.lock"]);
    expect(Asked, |path| m.reads(path), &["private/a"]);
}

#[test]
fn only_configuration_is_protected_and_no_rule_covers_it() {
    let m = member(AcceptEdits)
        .allowing("Edit Edit(.claude/**) Edit(.git/**) Edit(~/.claude/**) Edit(~/.config/**)");
    let configuration = [
        ".claude/settings.json",
        ".claude/agents/a.md",
        ".Claude/Settings.local.json",
        "api/.claude/hooks/h.sh",
        ".kumi/teams/t.yaml",
        ".git/config",
        "hooks/pre-commit",
        ".mcp.json",
        ".vscode/tasks.json",
        "/home/u/.claude/settings.json",
        "/home/u/.config/kumi/settings.json",
    ];
    expect(Asked, |path| m.writes(path), &configuration);
    expect(
        Free,
        |path| member(AcceptEdits).writes(path),
        &[".claude/review/a.md", ".kumi/x", ".gitignore"],
    );
    expect(Asked, |path| m.writes(path), &[".git/index"]);

    let change = |path: &str| m.policy.may_change(&Path::new(PROJECT).join(path), &m.standing);
    assert!(change(".git/index").is_ok() && change(".claude/review/a.md").is_ok());
    assert!(change(".git/hooks/pre-commit").is_err() && change(".claude").is_err());
    assert!(
        m.policy.protected_paths(&m.standing).contains(&"/home/u/app/.claude/settings.json".into())
    );
}

#[test]
fn every_member_reads_the_users_roles_and_skills_but_nothing_else_there() {
    let m = member(DontAsk).read_only();
    let shared = [
        "/home/u/.claude/agents/a.md",
        "/home/u/.claude/knowledge/k.md",
        "/home/u/.claude/skills/s/SKILL.md",
    ];
    expect(Free, |path| m.reads(path), &shared);
    let private = [
        "/home/u/.claude/.credentials.json",
        "/home/u/.claude/agents/../settings.json",
        "/home/u/.claude",
    ];
    expect(Asked, |path| m.reads(path), &private);
}

#[test]
fn nothing_opens_kumis_state() {
    let m = member(BypassPermissions).allowing("Read(//**) Edit(//**) Bash");
    let paths = ["/home/u/.state/kumi/team.db", "journal", WORKTREE];
    expect(Denied, |path| m.reads(path), &paths);
    expect(Denied, |path| m.writes(path), &paths);
    expect(Denied, |text| m.runs(text), &["cat journal", "echo > ~/.state/kumi/x"]);
}

#[test]
fn a_worktree_is_its_members_project() {
    let m =
        member(Default).in_worktree().allowing("Edit(/src/**)").denying("Read(/config/keys.json)");
    expect(Granted, |path| m.writes(path), &["src/a.rs"]);
    expect(Free, |path| m.reads(path), &["README.md", "/home/u/app/README.md"]);
    expect(
        Denied,
        |path| m.reads(path),
        &["config/keys.json", "/home/u/app/config/keys.json", "../other/a"],
    );
    expect(Denied, |path| m.writes(path), &["/home/u/app/src/a.rs"]);
    expect(Asked, |path| m.writes(path), &[".claude/settings.json"]);
}

#[test]
fn read_denials_are_listed_for_the_sandbox() {
    let m = member(Default).in_worktree().denying("Read(~/.ssh/**) Read(/config/*.pem) Edit(a)");
    let hidden = |base: &str, glob: Option<&str>| Hidden {
        base: base.into(),
        glob: glob.map(str::to_owned),
    };
    let expected = [
        hidden("/home/u/.ssh", None),
        hidden("/home/u/app/config", Some("*.pem")),
        hidden(&format!("{WORKTREE}/config"), Some("*.pem")),
    ];
    assert_eq!(m.policy.hidden(&m.standing), expected);
}
