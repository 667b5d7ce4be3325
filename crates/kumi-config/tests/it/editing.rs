use std::fs;

use kumi_config::SettingsFile;
use serde_json::json;

use crate::fixture::Fixture;

#[test]
fn changes_keep_comments_and_take_effect() {
    let fixture = Fixture::untrusted();
    let path = fixture.write(
        "~/kumi/settings.json",
        "{\n  // cheap\n  \"model\": \"haiku\",\n  \"effort\": \"low\"\n}\n",
    );
    let file = SettingsFile::user(&fixture.sources.user_dir);
    for (key, value) in
        [("model", "4"), ("maxMembers", "3"), ("permissions.deny", "Bash"), ("env.KEY", "secret")]
    {
        file.set(key, value).unwrap();
    }
    assert_eq!((file.unset("effort").unwrap(), file.unset("effort").unwrap()), (true, false));
    assert!(fs::read_to_string(path).unwrap().contains("// cheap\n  \"model\": \"4\""));
    assert_eq!(file.get("permissions.deny").unwrap(), Some(json!(["Bash"])));
    assert_eq!(file.list().unwrap().last(), Some(&("env.KEY".into(), json!("…"))));
    assert_eq!(fixture.load().settings().max_members, Some(3));
}

#[test]
fn a_hooks_headers_are_masked_in_the_list() {
    let fixture = Fixture::untrusted();
    let hooks = |token| json!([{"hooks": [{"type": "http", "headers": {"Authorization": token}}]}]);
    fixture.write("~/kumi/settings.json", json!({"hooks": {"Stop": hooks("secret")}}).to_string());
    let listed = SettingsFile::user(&fixture.sources.user_dir).list().unwrap();
    assert_eq!(listed, [("hooks.Stop".to_owned(), hooks("…"))]);
}

#[test]
fn a_bad_key_value_or_file_changes_nothing() {
    let fixture = Fixture::untrusted();
    let file = SettingsFile::project(&fixture.sources.project_root);
    assert!(file.set("modle", "x").unwrap_err().message.contains("did you mean `model`"));
    assert!(file.set("effort", "huge").unwrap_err().message.contains("low, medium"));
    assert!(file.set("maxBudgetUsd", "-1").is_err() && !file.path().exists());
    fixture.write(".kumi/settings.json", "{broken");
    assert!(file.set("model", "x").is_err());
    assert_eq!(fs::read_to_string(file.path()).unwrap(), "{broken");
}

#[test]
fn changes_at_the_same_time_all_land() {
    let fixture = Fixture::untrusted();
    let file = &SettingsFile::user(&fixture.sources.user_dir);
    std::thread::scope(|scope| {
        for n in 0..8 {
            scope.spawn(move || file.set(&format!("env.V{n}"), "x").unwrap());
        }
    });
    assert_eq!(file.list().unwrap().len(), 8);
}
