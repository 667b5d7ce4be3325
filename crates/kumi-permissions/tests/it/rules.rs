use std::path::Path;

use kumi_core::PermissionMode::*;
use kumi_permissions::{Action, Decision, Effect, Rule, split_rules};
use serde_json::{Value, json};

use crate::member::Verdict::*;
use crate::member::{PROJECT, expect, member, verdict};

#[test]
fn a_list_splits_outside_parentheses() {
    let list = "Read, Bash(git log --format=a,b *)  Agent(a, b),Edit ";
    assert_eq!(split_rules(list), ["Read", "Bash(git log --format=a,b *)", "Agent(a, b)", "Edit"]);
}

#[test]
fn a_bad_rule_is_an_error_that_names_it() {
    let bad = [
        "",
        "Bash(ls",
        "(ls)",
        "Bash()",
        "npm test",
        "Read(a[)",
        "Read(!a)",
        "WebFetch(example.com)",
        "WebFetch(https://a.b)",
    ];
    for text in bad {
        let error = Rule::parse(text, Path::new("/")).expect_err(text);
        assert!(error.to_string().contains(&format!("`{text}`")) && error.hint().is_some());
    }
}

#[test]
fn a_rule_pasted_with_no_break_spaces_still_holds() {
    let m = member(BypassPermissions).denying("Bash(git\u{a0}push\u{a0}*)");
    expect(Denied, |text| m.runs(text), &["git push", "git push origin"]);
}

#[test]
fn fetches_are_judged_by_host() {
    let m = member(Default).allowing(
        "WebFetch(domain:Example.com) WebFetch(domain:*.docs.rs) WebFetch(domain:例え.jp)",
    );
    let m = m.denying("WebFetch(domain:bad.docs.rs)");
    let fetch = |url: &str| m.does("WebFetch", Effect::Fetch(&url.parse().unwrap()));
    expect(
        Granted,
        fetch,
        &["https://EXAMPLE.com:8443/a", "http://a.b.docs.rs", "https://例え.jp/"],
    );
    expect(
        Asked,
        fetch,
        &[
            "https://docs.rs",
            "https://example.com.evil.io",
            "https://example.com@evil.io",
            "http://[::1]/",
        ],
    );
    expect(Denied, fetch, &["https://bad.docs.rs./"]);
}

#[test]
fn mcp_tools_are_allowed_only_by_a_named_server() {
    let m = member(AcceptEdits)
        .allowing("mcp__git mcp__db__get_* mcp__* *")
        .denying("mcp__*__drop mcp__a__b");
    let call = |tool: &str| m.does(tool, Effect::Mcp);
    expect(Granted, call, &["mcp__git__log", "mcp__db__get_row"]);
    expect(Asked, call, &["mcp__github__log", "mcp__db__put"]);
    expect(Denied, call, &["mcp__git__drop", "mcp__a__b__c"]);
}

#[test]
fn agents_skills_and_team_tools_are_free_unless_a_rule_objects() {
    let m = member(DontAsk).denying("Task(Explore) Skill(deploy *) Agent(model:opus)");
    expect(Denied, |kind| m.does("Agent", Effect::Agent(kind)), &["Explore", "explore"]);
    expect(Free, |kind| m.does("Agent", Effect::Agent(kind)), &["Plan"]);
    expect(Denied, |args| m.does("Skill", Effect::Skill { name: "deploy", args }), &["", "prod"]);
    expect(Free, |name| m.does("Skill", Effect::Skill { name, args: "" }), &["deploy-docs"]);
    expect(Free, |tool| m.does(tool, Effect::Other), &["TaskList"]);
    let action =
        Action { tool: "Agent", input: &json!({"model": "opus"}), effect: Effect::Agent("Plan") };
    assert_eq!(verdict(&m.policy.decide(&action, &m.standing)), Denied);
}

#[test]
fn only_a_bare_denial_hides_a_tool() {
    let policy = member(Default).denying("WebFetch Edit Bash(rm *) mcp__db Task*").policy;
    assert!(
        ["WebFetch", "Write", "mcp__db__get", "TaskList"].iter().all(|tool| policy.hides(tool))
    );
    assert!(!["Bash", "Read", "mcp__db2__get"].iter().any(|tool| policy.hides(tool)));
}

#[test]
fn a_question_tells_whether_a_rule_raised_it() {
    let m = member(Default).asking("Bash(git push *)");
    assert!(matches!(m.runs("git push"), Decision::Ask { by_rule: true, suggestion: None, .. }));
    assert!(matches!(m.runs("git pull"), Decision::Ask { by_rule: false, .. }));
}

#[test]
fn a_hooks_condition_sees_into_compound_commands() {
    let m = member(Default);
    let rule = Rule::parse("Bash(git push *)", Path::new(PROJECT)).unwrap();
    let concerns = |text| {
        let action = Action { tool: "Bash", input: &Value::Null, effect: m.command(text, false) };
        rule.concerns(&action, m.policy.places(), m.standing.root)
    };
    assert!(concerns("make && A=1 git push origin") && concerns("git $what"));
    assert!(!concerns("echo git push"));
}
