//! A list of rules on the first line, and below it a command or a path: a deny rule never allows,
//! and the rule that is offered for "always" does.
//!
//! libFuzzer also stops at a panic that Kumi would catch, since that would still print.
#![no_main]

use std::path::Path;

use kumi_core::PermissionMode;
use kumi_permissions::{
    Action, Command, Decision, Effect, Places, Policy, Rule, Rules, Standing, Target, split_rules,
};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|input: &str| {
    let (list, text) = input.split_once('\n').unwrap_or((input, ""));
    let root = Path::new("/home/user/project");
    let rules: Vec<_> =
        split_rules(list).into_iter().filter_map(|rule| Rule::parse(rule, root).ok()).collect();
    let places = Places {
        home: "/home/user".into(),
        project: root.into(),
        directories: Vec::new(),
        claude_config: "/home/user/.claude".into(),
        kumi_config: "/home/user/.config/kumi".into(),
        state: "/home/user/.local/state/kumi".into(),
    };
    let allowing = Policy::new(places, Rules { allow: rules.clone(), ..Rules::default() });
    let denying = allowing.with(Rules { deny: rules, ..Rules::default() });
    let confined = input.len().is_multiple_of(2);
    let standing = Standing { mode: PermissionMode::Default, root, read_only: false, confined };

    let file = root.join(text);
    let command = Command { text, cwd: root, network: false, resolve: &Path::to_owned };
    let effects = [("Bash", Effect::Run(command)), ("Edit", Effect::Edit(Target::plain(&file)))];
    for (tool, effect) in effects {
        let action = Action { tool, input: &serde_json::Value::Null, effect };
        let allows = |it: &Policy| matches!(it.decide(&action, &standing), Decision::Allow { .. });
        assert!(!allows(&denying) || allows(&allowing));
        if let Decision::Ask { suggestion: Some(rule), .. } = denying.decide(&action, &standing) {
            let always = Rules { allow: vec![rule.clone()], ..Rules::default() };
            assert!(allows(&denying.with(always)), "{rule}");
        }
    }
    denying.hidden(&standing);
});
