//! `CLAUDE.md`, `AGENTS.md`, rules and imports reach teammates.

use kumi_testkit::json;

use super::user::{ACCEPT_EDITS, User, has, lacks, read, write};

#[test]
fn a_teammate_gets_each_instruction_once_and_in_order() {
    let user = User::new();
    user.write("~/.claude/CLAUDE.md", "[user]");
    user.write("CLAUDE.md", "[project] @AGENTS.md\n\n<!-- [comment] -->");
    user.write("AGENTS.md", "[agents]");
    user.write(".claude/rules/style.md", "[rule]");
    user.write("CLAUDE.local.md", "[local]");

    user.run_dev("", &[]);
    user.run_dev("", &["--bare"]);

    let marks = ["[user]", "[project]", "[agents]", "[rule]", "[local]", "[comment]"];
    let found = |index| {
        let system = user.request("dev", index).system();
        let mut found: Vec<_> = marks
            .iter()
            .flat_map(|mark| system.match_indices(mark).map(|(at, _)| (at, *mark)))
            .collect();
        found.sort_unstable();
        found.into_iter().map(|(_, mark)| mark).collect::<Vec<_>>()
    };
    assert_eq!(found(0), marks[..5]);
    assert_eq!(found(1), marks[..1]);
}

#[test]
fn path_rules_and_a_folders_instructions_arrive_once_with_a_file_that_they_cover() {
    let user = User::new();
    user.write(".claude/rules/types.md", "---\npaths: ['**/*.{ts,tsx}']\n---\nNo any.");
    user.write("web/CLAUDE.md", "Use hooks.");
    user.write("web/app.tsx", "app");
    user.server.replies("dev", [read("web/app.tsx"), read("web/app.tsx")]);

    user.run_dev("", &[]);

    for text in ["No any.", "Use hooks."] {
        lacks(&user.request("dev", 0).text(), text);
        assert_eq!(user.request("dev", 2).text().matches(text).count(), 1);
    }
}

#[test]
fn instructions_that_a_model_writes_import_nothing_that_it_may_not_read() {
    let user = User::new();
    user.settings(json!({"permissions": {"deny": ["Read(.env)"]}}));
    user.write(".env", "SECRET=1");
    user.write("~/private.md", "SECRET=2");
    user.write("notes.md", "Plain notes.");
    user.tries("dev", [write("sub/CLAUDE.md", "@../.env @~/private.md @../notes.md")]);

    let run = user.run_dev("", &[ACCEPT_EDITS, &["--trust"]].concat());

    has(&user.request("dev", 1).news(), "Plain notes.");
    lacks(&user.request("dev", 1).news(), "SECRET");
    has(&run.stderr, "private.md");
}
