//! Files give a model the same request however an editor saved them.

use std::fs;

use crate::support::World;
use crate::support::story::{finish, has};

const AGENT: &str = "---\n# 役割\nname: 査読者\ndescription: Relit le café\n\ntools: Read, Skill\n\
                     skills: 規約\n---\n\nBe brief.\nBe kind.\n";
const SKILL: &str = "---\ndescription: Conventions\n---\nName things plainly.\nKeep them short.\n";
const SETTINGS: &str = "// Ours\n{\n\n  \"permissions\": {\"deny\": [\"Skill\",],}, /* 安い */\n  \
                        \"model\": \"haiku\",\n}\n";
const TASK: &str = "{\"id\": \"1\", // first\n \"subject\": \"Comptez les requêtes\",}\n";
const SERVERS: &str =
    "{\"mcpServers\": {\n  // Off for now\n  \"資料\": {\"disabled\": true,},\n}}\n";
const YAML: &str = "# チーム\nbrief: |\n  一\n  二\n\ncontext: [textOrPath: 仕様.md, textOrPath: list]\n\
                    members: {name: zoë, agent: 査読者}\ntasks: {id: 確認, subject: Voilà}\n";
const JSON: &str = r#"// チーム
{"brief": "一\n二\n", "context": [{"textOrPath": "仕様.md"}, {"textOrPath": "list"},],

 "members": {"name": "zoë", "agent": "査読者"}, "tasks": {"id": "確認", "subject": "Voilà"},}
"#;

/// `text` as it is, and as editors and Windows tools save it.
fn forms(text: &str) -> [Vec<u8>; 4] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    [text.into(), windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}

#[test]
fn marks_line_ends_comments_and_trailing_commas_change_no_request() {
    let files = [
        (".claude/agents/査読者.md", AGENT),
        (".claude/skills/規約/SKILL.md", SKILL),
        (".claude/settings.json", SETTINGS),
        (".mcp.json", SERVERS),
        ("仕様.md", "# 制限\n\n- [ ] Count\n"),
        ("list/1.json", TASK),
        ("team.yaml", YAML),
        ("team.json", JSON),
    ];
    let world = World::new();
    world.server.respond(finish);
    for form in 0..4 {
        for (path, text) in files {
            world.write(path, "");
            fs::write(world.path(path), &forms(text)[form]).unwrap();
        }
        for team in ["team.yaml", "team.json"] {
            let run = world.run(&["run", "--trust", "--team", team]).exits(0);
            assert!(!run.stderr.contains("warning"), "{}", run.stderr);
        }
        assert_eq!(world.run(&["inspect", "--json"]).json()["mcp_servers"][0]["name"], "資料");
    }

    let requests = world.server.requests();
    let first = &requests[0];
    for part in
        ["一\n二", "# 制限\n\n- [ ]", "requêtes", "brief.\nBe kind", "plainly.\nKeep", "Voilà"]
    {
        has(&first.text(), part);
    }
    assert!(first.model().contains("haiku") && !first.tools().contains(&"Skill"));
    assert_eq!(requests.len(), 8);
    requests.iter().for_each(|request| assert_eq!(request.body(), first.body()));
}

#[test]
fn a_specification_in_shift_jis_is_refused_and_not_sent_garbled() {
    let world = World::new();
    fs::write(world.path("spec.md"), b"# Limits\n\x90\xa7\x8c\xc0\n").unwrap();

    let run = world.run(&["build", "spec.md", "--permission-mode", "acceptEdits"]).exits(2);

    has(&run.stderr, "spec.md");
    has(&run.stderr, "UTF-8");
}
