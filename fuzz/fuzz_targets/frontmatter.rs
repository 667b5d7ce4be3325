//! Any bytes, as an agent file, a skill and a rule: loading goes on, and reports no control codes.
#![no_main]

use std::fs;

use kumi_config::{Config, Invocation, Sources};
use libfuzzer_sys::fuzz_target;
use tempfile::TempDir;

thread_local!(static FOLDER: TempDir = TempDir::new().unwrap());

fuzz_target!(|bytes: &[u8]| {
    let top = FOLDER.with(|folder| folder.path().to_owned());
    // The skill is the user's own, so that its commands are filled in. Nothing runs them.
    for folder in [".claude/agents", ".claude/rules", "home/.claude/commands"] {
        let folder = top.join(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("sample.md"), bytes).unwrap();
    }
    let sources = Sources {
        cwd: top.clone(),
        project_root: top.clone(),
        home: top.join("home"),
        user_dir: top.join("home/kumi"),
        // Untrusted, so that no import leads out of the folder.
        ..Sources::default()
    };
    let config = Config::load(&sources).unwrap();
    assert!(config.problems().iter().all(|problem| !problem.message.contains(char::is_control)));
    assert!(config.agents().all(|agent| !agent.name.contains(char::is_control)));
    for skill in config.skills() {
        drop(skill.expand(&Invocation { arguments: "a 'b c' é$(d)", ..Invocation::default() }));
    }
});
