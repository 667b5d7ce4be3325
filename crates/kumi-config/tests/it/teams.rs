use std::path::Path;

use kumi_config::{TeamError, TeamFile, TeamPlace, read_task_list, team_schema, team_to_yaml};
use kumi_core::{TaskStatus, TeamSpec};
use serde_json::json;

use crate::fixture::Fixture;

fn team(text: &str, given: &[(&str, &str)]) -> Result<TeamSpec, TeamError> {
    let given: Vec<_> = given.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    TeamFile::parse(Path::new("t.yaml"), text.into())?.instantiate(&given)
}

fn with_command(command: &str, value: &str) -> Result<TeamSpec, TeamError> {
    let file =
        json!({"inputs": {"x": null}, "tasks": {"id": 1, "subject": "s", "verify": command}});
    team(&file.to_string(), &[("x", value)])
}

const FULL: &str = r#"
inputs:
  area: {default: auth}
  copies: {default: 2}
  goal:
brief: "{{ goal }} in {{area}}, {{.Name}} {{end}} style={{color}}"
context: {file: "{{area}}.md"}
members:
  - {name: "{{area}}-dev", count: "{{copies}}", when: {exists: "**/*.rs"}}
tasks:
  - &base {id: 1, subject: 2024, writes: "src/{{area}}/**", verify: true}
  - {<<: *base, id: no, blockedBy: 1}
"#;

#[test]
fn inputs_reach_every_field_in_one_pass() {
    let team = team(FULL, &[("goal", "{{area}}\nx: y")]).unwrap();
    assert_eq!(
        team.brief.as_deref(),
        Some("{{area}}\nx: y in auth, {{.Name}} {{end}} style={{color}}")
    );
    assert_eq!(
        (team.members[0].name.as_str(), team.members[0].count.unwrap().get()),
        ("auth-dev", 2)
    );
    let task = &team.tasks[1];
    assert_eq!(task.writes.patterns(), ["src/auth/**"]);
    assert_eq!((&*task.subject, task.verify.as_deref()), ("2024", Some("true")));
}

#[test]
fn a_written_team_reads_back_the_same() {
    let original = team(FULL, &[("goal", "認証: \"x\"\n  y")]).unwrap();
    assert_eq!(team(&team_to_yaml(&original).unwrap(), &[]).unwrap(), original);
}

#[test]
fn missing_and_unknown_inputs_are_their_own_errors() {
    assert!(
        matches!(team(FULL, &[]), Err(TeamError::MissingInputs(inputs)) if inputs.keys().eq(["goal"]))
    );
    assert!(
        matches!(team(FULL, &[("gaol", "")]), Err(TeamError::UnknownInput { name, .. }) if name == "gaol")
    );
}

#[test]
fn an_input_stays_text_in_a_command_however_it_is_quoted() {
    let fixture = Fixture::untrusted();
    for command in [
        "printf %s {{x}}",
        "printf %s '{{x}}'",
        "printf %s \"{{x}}\"",
        "printf %s \"$(printf %s {{x}})\"",
        "printf %s \"$(printf %s \"{{x}}\")\"",
        "printf %s \"$UNSET{{x}}\"",
        ": \\' \"'\"; printf %s {{x}}",
    ] {
        for value in [
            "plain",
            "",
            "a  b",
            "it's",
            "\"; echo no; \"",
            "$(echo no) `echo no` *",
            "a\\",
            "一\n二",
        ] {
            let verify = with_command(command, value).unwrap().tasks.remove(0).verify.unwrap();
            assert_eq!(fixture.shell(&verify), value, "{verify}");
        }
    }
}

#[test]
fn where_quoting_cannot_hold_only_plain_values_go_in() {
    for command in ["cat <<E\n{{x}}\nE", "echo `echo {{x}}`", "true # {{x}}", "echo $(({{x}}))"] {
        assert!(with_command(command, "12").is_ok(), "{command}");
        assert!(with_command(command, "\n$(echo no)").is_err(), "{command}");
    }
}

#[test]
fn an_error_points_at_its_line_and_shows_it() {
    for (text, line, expected) in [
        ("tasks:\n- id: a\n  subject: s\n  blocked_by: b", 4, "did you mean `blockedBy`"),
        ("tasks:\n- id: a\n  subject: s\n  depends_on: b", 4, "did you mean `blockedBy`"),
        ("brief: b\nmember: []", 2, "did you mean `members`"),
        ("context:\n- flie: a", 2, "did you mean `file`"),
        ("members:\n- name: a\n  effort: hihg", 3, "did you mean `high`"),
        ("members:\n- name: a\n  count: 0", 3, "whole number above 0"),
        ("members:\n- name: a\n- prompt: p", 3, "missing key `name`"),
        ("tasks:\n- {id: a, subject: s}\n- subject: t", 3, "needs an `id`"),
        ("tasks:\n- id: a\n  subject: s\n  writes: ../x", 4, "relative to the project"),
        ("inputs: {topic: {default: x}}\nbrief: a {{topci}}", 2, "did you mean `topic`"),
        ("description: d\nbrief: {{topic}}", 2, "put quotes"),
        ("description: d\nbrief: a: b", 2, "put quotes"),
        ("description:\u{a0}d\nbrief: b", 2, "no-break spaces"),
        ("```yaml\nbrief: b", 1, "Markdown fence"),
        ("brief: a\nbrief: b", 2, "brief"),
    ] {
        let error = team(text, &[]).unwrap_err();
        let shown = format!("{error}\n{}", error.hint().unwrap_or_default());
        assert!(
            shown.starts_with(&format!("t.yaml:{line}:")) && shown.contains(expected),
            "{shown}"
        );
        assert!(shown.contains(text.lines().nth(line - 1).unwrap()), "{shown}");
    }
}

#[test]
fn a_later_error_can_point_at_a_task_or_a_member() {
    let text =
        "{ // JSON\n\"members\": [{\"name\": \"dev\"}],\n\"tasks\": [{\"id\": 1},\n{\"id\": 12},]}";
    let file = TeamFile::parse(Path::new("t.json"), text.into()).unwrap();
    assert_eq!(file.task_error("12", "cycle").position.unwrap().line, 4);
    assert_eq!(file.member_error("dev-2", "twice").position.unwrap().line, 2);
    assert_eq!(file.task_error("13", "unknown").position, None);
}

#[test]
fn a_projects_team_needs_trust_by_name_but_not_by_path() {
    let mut fixture = Fixture::untrusted();
    let built_in = [("review", "description: Built in"), ("hunt", "description: Built in")];
    fixture.write("~/kumi/teams/hunt.json", r#"{"description": "User"}"#);
    for name in [".kumi/teams/review.yaml", ".kumi/teams/own.yml", "review"] {
        fixture.write(name, "description: Project");
    }
    let config = fixture.load();
    for (name, expected) in
        [("review", "Built in"), ("hunt", "User"), (".kumi/teams/own.yml", "Project")]
    {
        assert_eq!(config.team(name, &built_in).unwrap().description(), Some(expected));
    }
    assert!(matches!(config.team("own", &built_in), Err(TeamError::Untrusted(_))));
    assert!(matches!(
        config.team_named(".kumi/teams/own.yml", &built_in),
        Err(TeamError::NotFound { .. })
    ));

    fixture.sources.trust = true;
    let places: Vec<_> = fixture.load().teams(&built_in).iter().map(|team| team.place).collect();
    assert_eq!(places, [TeamPlace::Project, TeamPlace::User, TeamPlace::Project]);
}

#[test]
fn the_schema_takes_one_item_for_a_list_and_requires_ids() {
    let schema = team_schema();
    let tasks = &schema["properties"]["tasks"]["anyOf"];
    assert_eq!(tasks[0]["items"], tasks[1]);
    assert_eq!(tasks[1], json!({"$ref": "#/definitions/TaskSpec"}));
    assert_eq!(schema["definitions"]["TaskSpec"]["required"], json!(["id", "subject"]));
}

#[test]
fn a_saved_task_list_keeps_its_order_statuses_and_dependencies() {
    let fixture = Fixture::untrusted();
    for task in [
        json!({"id": "2", "subject": "a", "status": "completed", "blocks": ["10"], "owner": "dev"}),
        json!({"id": "3", "subject": "b", "status": "deleted"}),
        json!({"id": "10", "subject": "c", "status": "in_progress", "blockedBy": ["3"], "activeForm": "x"}),
    ] {
        fixture.write(&format!("list/{}.json", task["id"].as_str().unwrap()), task.to_string());
    }
    fixture.write("list/.lock", "");
    let tasks = read_task_list(&fixture.path("list")).unwrap();
    assert!(
        tasks.iter().map(|task| task.status).eq([TaskStatus::Completed, TaskStatus::InProgress])
    );
    assert_eq!(tasks[1].spec.blocked_by, [2.into()]);
}
