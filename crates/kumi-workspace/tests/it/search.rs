//! Glob and Grep.

use kumi_core::Scope;
use kumi_workspace::{Glob, Grep, GrepMode, any_file_matches, find_root};

use crate::team::{Machine, Team, assert_says};

fn team() -> Team {
    let files = [
        (".gitignore", "target\n"),
        ("src/a.rs", "one\nneedle two\nthree\n\n\nNeedle\n"),
        ("src/deep/b.rs", "needle\r\n"),
        (".hidden.md", "needle\n"),
        ("target/c.o.rs", "needle\n"),
        ("secret.txt", "needle\n"),
        ("binary", "needle\0"),
        ("../library/outside.rs", "needle\n"),
    ];
    let team = Team::in_git(Machine::Overlay, &files);
    team.sh("ln -s ../library link; ln -s ../library/outside.rs file-link; touch -t 200101010000 src/a.rs");
    team
}

#[tokio::test]
async fn glob_lists_the_newest_first_and_ignored_files_only_if_there_are_no_others() {
    let team = team();
    let a = team.member("a").await;
    let glob = |pattern: &str| a.0.glob(Glob { pattern: pattern.into(), path: None });
    assert_eq!(glob("*.rs").await.unwrap(), "src/deep/b.rs\nsrc/a.rs\n");
    assert_eq!(glob("./src/*.rs").await.unwrap(), "src/a.rs\n");
    assert_eq!(glob(&format!("{}/src/*.rs", team.root.display())).await.unwrap(), "src/a.rs\n");
    assert_eq!(glob("**/*.o.rs").await.unwrap(), "target/c.o.rs\n");
    for pattern in ["link/*", "secret.txt", "nowhere/*"] {
        assert_eq!(glob(pattern).await.unwrap(), "No files found.");
    }
    assert_says(glob("../library/*").await, "must stay inside");
    (0..120).for_each(|number| team.save(&format!("many/{number}"), ""));
    assert!(glob("many/*").await.unwrap().ends_with("100 of 120 files. Narrow the pattern.]"));
}

#[tokio::test]
async fn grep_has_claude_codes_fields() {
    let team = team();
    let a = team.member("a").await;
    let files = Grep { pattern: "needle".into(), ..Grep::default() };
    let lines =
        Grep { mode: GrepMode::Content, path: Some(a.path("src/a.rs").await), ..files.clone() };
    for (query, expected) in [
        (files.clone(), ".hidden.md\nsrc/a.rs\nsrc/deep/b.rs\n"),
        (Grep { pattern: "needle$".into(), ..files.clone() }, ".hidden.md\nsrc/deep/b.rs\n"),
        (Grep { glob: Some("*.md,b.*".into()), ..files.clone() }, ".hidden.md\nsrc/deep/b.rs\n"),
        (Grep { file_type: Some("md".into()), ..files.clone() }, ".hidden.md\n"),
        (
            Grep { offset: 1, head_limit: Some(1), ..files.clone() },
            "src/a.rs\n[There is more. Narrow the search, or use offset 2.]",
        ),
        (Grep { mode: GrepMode::Count, ignore_case: true, ..lines.clone() }, "src/a.rs:2\n"),
        (
            Grep { before: 1, ignore_case: true, ..lines.clone() },
            "src/a.rs-1-one\nsrc/a.rs:2:needle two\n--\nsrc/a.rs-5-\nsrc/a.rs:6:Needle\n",
        ),
        (Grep { only_matching: true, no_line_numbers: true, ..lines.clone() }, "src/a.rs:needle\n"),
        (
            Grep { pattern: "two.three".into(), multiline: true, ..lines.clone() },
            "src/a.rs:2:needle two\nsrc/a.rs:3:three\n",
        ),
    ] {
        assert_eq!(a.0.grep(query.clone()).await.unwrap(), expected, "{query:?}");
    }
    assert_says(a.0.grep(Grep { pattern: "(".into(), ..files.clone() }).await, "Escape literal");
    assert_says(a.0.grep(Grep { file_type: Some("nope".into()), ..files }).await, "nope");
}

#[test]
fn a_project_is_found_and_searched_without_a_team() {
    let team = team();
    assert_eq!(find_root(&team.root.join("src/deep")), team.root);
    assert!(any_file_matches(&team.root, &Scope::new(["**/b.rs"]).unwrap()));
    assert!(!any_file_matches(&team.root, &Scope::new(["**/*.o.rs"]).unwrap()));
}
