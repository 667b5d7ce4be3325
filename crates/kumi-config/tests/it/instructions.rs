use kumi_config::{Instruction, limits};

use crate::fixture::{Fixture, assert_mentions};

fn texts(files: &[Instruction]) -> Vec<&str> {
    files.iter().map(|file| &*file.text).collect()
}

#[test]
fn instructions_come_from_the_widest_scope_to_the_narrowest_and_once_each() {
    let mut fixture = Fixture::untrusted();
    let order = [
        "../managed/CLAUDE.md",
        "~/.claude/CLAUDE.md",
        "~/.claude/rules/a.md",
        "../CLAUDE.md",
        "CLAUDE.md",
        "AGENTS.md",
        ".claude/rules/deep/a.md",
        "CLAUDE.local.md",
        "app/CLAUDE.md",
    ];
    order.iter().for_each(|name| drop(fixture.write(name, name)));
    fixture.link("app/AGENTS.md", "AGENTS.md");
    fixture.write("app/CLAUDE.local.md", "CLAUDE.md");
    fixture.sources.cwd = fixture.path("app");
    assert_eq!(texts(fixture.load().instructions()), order);
}

#[test]
fn imports_skip_code_and_comments_and_end_at_cycles() {
    let fixture = Fixture::untrusted();
    fixture.write(
        "CLAUDE.md",
        "See @docs/a\\ b.md, not `@no.md`.\n\n<!-- @no.md -->\n\n```\n@no.md\n```\n@gone.md",
    );
    fixture.write("docs/a b.md", "@../CLAUDE.md");
    fixture.write("no.md", "No");
    let config = fixture.load();
    let [first, "@../CLAUDE.md"] = texts(config.instructions())[..] else {
        panic!("{:?}", config.instructions())
    };
    assert!(!first.contains("<!--"));
    assert_mentions(config.problems(), "@gone.md");
}

#[test]
fn imports_go_four_deep() {
    let fixture = Fixture::untrusted();
    fixture.write("CLAUDE.md", "@1.md");
    (1..9).for_each(|n| drop(fixture.write(&format!("{n}.md"), format!("@{}.md", n + 1))));
    let config = fixture.load();
    assert_eq!(config.instructions().len(), 5);
    assert_mentions(config.problems(), "@5.md");
}

#[test]
fn nested_files_and_rules_with_paths_wait_for_a_matching_file() {
    let fixture = Fixture::untrusted();
    fixture.write(".claude/rules/ts.md", "---\npaths: \"*.{ts,tsx}, lib/**\"\n---\nTypes");
    fixture.write("web/CLAUDE.md", "Web");
    let config = fixture.load();
    assert_eq!(config.instructions(), []);
    assert_eq!(texts(&config.near(&fixture.path("web/a/b.tsx")).instructions), ["Types", "Web"]);
    assert_eq!(texts(&config.near(&fixture.path("web/b.css")).instructions), ["Web"]);
    assert_eq!(config.near(&fixture.path("b.css")).instructions, []);
}

#[test]
fn knowledge_is_found_by_glob_home_path_or_name_and_is_bounded() {
    let fixture = Fixture::untrusted();
    let found = ["docs/a.md", "~/notes.md", "~/.claude/knowledge/style.md"]
        .map(|name| fixture.write(name, "Text"));
    fixture.write("docs/deep/b.md", "Too deep");
    fixture.write("docs/big.md", "x".repeat(limits::KNOWLEDGE_BYTES));
    fixture.write(".env", "Denied");
    fixture.link("docs/link.md", ".env");
    let patterns = ["docs/*.md", "docs/a.md", "~/notes.md", "style", "none"].map(String::from);
    let knowledge = fixture.load().knowledge(&patterns, |path| !path.ends_with(".env"));
    assert_eq!(knowledge.files, found);
    assert!(knowledge.text.starts_with("## docs/a.md\n\nText"));
    for text in ["over 256 KiB", "permissions", "matches no file"] {
        assert_mentions(&knowledge.problems, text);
    }
}
