use std::fs::File;

use kumi_config::{Config, TeamFile};

use crate::fixture::{Fixture, assert_mentions};

/// `text` as editors and Windows tools save it.
fn encodings(text: &str) -> [Vec<u8>; 3] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    [windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}

#[test]
fn marks_line_ends_comments_and_trailing_commas_change_nothing() {
    let fixture = Fixture::untrusted();
    let settings = encodings("// why\n{\"model\": \"模型\",}\n");
    let agent = encodings("---\nname: é\ndescription: d\ntools: Read\n---\nOne\nTwo\n");
    let team = encodings("brief: |\n  一\n  二\ntasks: {id: 1.10, subject: s}\n");
    for ((settings, agent), team) in settings.iter().zip(agent).zip(team) {
        fixture.write(".claude/settings.json", settings);
        fixture.write(".claude/agents/a.md", agent);
        let config = fixture.load();
        assert_eq!(config.settings().model.as_deref(), Some("模型"));
        assert_eq!(config.agent("é").unwrap().prompt, "One\nTwo");
        let team =
            TeamFile::open(&fixture.write("t.yaml", team)).unwrap().instantiate(&[]).unwrap();
        assert_eq!(team.brief.as_deref(), Some("一\n二\n"));
        assert_eq!(team.tasks[0].id.as_ref().unwrap().as_str(), "1.10");
    }
}

#[test]
fn another_encoding_is_refused_with_its_line() {
    let fixture = Fixture::untrusted();
    fixture.write(".claude/settings.json", b"{\n\"model\": \"\x93\xfa\"}");
    let error = Config::load(&fixture.sources).err().unwrap();
    assert_eq!(
        (error.position.unwrap().line, error.hint().unwrap()),
        (2, "save the file as UTF-8".into())
    );
}

#[test]
fn a_limit_written_with_a_point_still_holds() {
    let fixture = Fixture::untrusted();
    fixture.write(".claude/settings.json", r#"{"maxMembers": 4.0}"#);
    fixture.agent("brief", "maxTurns: 10.0");
    let config = fixture.load();
    assert_eq!(config.settings().max_members, Some(4));
    assert_eq!(config.agent("brief").unwrap().max_turns.unwrap().get(), 10);
}

#[test]
fn a_comment_or_a_fence_above_frontmatter_does_not_lift_its_restrictions() {
    let fixture = Fixture::untrusted();
    let agent = |name| format!("---\nname: {name}\ndescription: d\ntools: Read\n---\nLook.\n");
    fixture.write(".claude/agents/a.md", format!("<!-- MIT\n-->\n\n<!-- 著作 -->\n{}", agent("a")));
    fixture.write(".claude/agents/b.md", format!("```markdown\n{}```\n", agent("b")));
    let config = fixture.load();
    assert!(!config.agent("a").unwrap().tools.offers("Bash"));
    assert!(config.agent("b").is_err());
    assert_mentions(config.problems(), "Markdown fence");
}

#[test]
fn what_pasting_leaves_in_json_is_named() {
    let fixture = Fixture::untrusted();
    for (text, line, hint) in [("```json\n{}\n```", 1, "fence"), ("{\n  “model”: 1}", 2, "curly")]
    {
        fixture.write(".claude/settings.json", text);
        let error = Config::load(&fixture.sources).err().unwrap();
        assert_eq!(error.position.unwrap().line, line);
        assert!(error.hint().unwrap().contains(hint), "{error:?}");
    }
}

#[test]
fn huge_files_and_alias_bombs_are_refused() {
    let fixture = Fixture::untrusted();
    let huge = fixture.path("huge.yaml");
    File::create(&huge).unwrap().set_len(80 << 20).unwrap();
    assert!(TeamFile::open(&huge).unwrap_err().message.contains("8 MiB"));

    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let deep = format!("a0: &a0 {}\n{}", "x".repeat(1000), (1..12).map(level).collect::<String>());
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(20_000));
    for bomb in [deep, wide] {
        let error = TeamFile::open(&fixture.write("bomb.yaml", bomb)).unwrap_err();
        assert!(error.message.contains("aliases"), "{error}");
    }
}

#[test]
fn loops_of_links_and_pipes_are_skipped() {
    let fixture = Fixture::trusted();
    fixture.agent("kept", "");
    fixture.link(".claude/agents/loop", ".claude/agents");
    fixture.link(".claude/skills/self", ".claude/skills/self");
    fixture.shell("mkfifo CLAUDE.md");
    let config = fixture.load();
    assert!(config.agent("kept").is_ok());
    assert_mentions(config.problems(), "loop");
    assert_mentions(config.problems(), "not a regular file");
}
