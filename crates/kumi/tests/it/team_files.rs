//! The team file format, as a user meets it.

use kumi_testkit::{Response, call, json};

use crate::support::story::{LEAD, finish, has, lacks};
use crate::support::{World, assigned, entry};

fn ids(result: &kumi_testkit::Value) -> Vec<&str> {
    result["tasks"].as_array().unwrap().iter().map(|task| task["id"].as_str().unwrap()).collect()
}

#[test]
fn a_member_that_is_left_out_takes_its_tasks_and_the_chain_closes() {
    let world = World::repository(&[("old.go", "")]);
    world.write("new.rs", "");
    world.server.respond(finish);
    let team = r#"
inputs: {mode: {default: slow}}
members:
  - {name: go, when: {exists: "*.go"}}
  - {name: java, when: {exists: "*.java"}}
  - {name: rust, when: {changed: "*.rs"}}
  - {name: stale, when: {changed: "*.go"}}
  - {name: fast, when: {equals: ["{{mode}}", fast]}}
tasks:
  - {id: first, subject: A, owner: go, review: java}
  - {id: middle, subject: B, owner: java, blockedBy: first}
  - {id: last, subject: C, each: [rust, stale, fast], blockedBy: middle}
"#;

    let result = world.run_team(team, &[]).exits(0).json();

    assert_eq!(ids(&result), ["first", "last.rust"]);
    assert_eq!(entry(&result["tasks"], "last.rust")["blockedBy"], json!(["first"]));
    assert_eq!(ids(&world.run_team(team, &["--var", "mode=fast"]).exits(0).json()).len(), 3);
}

#[test]
fn copies_argue_in_rounds_and_the_output_has_the_last_round() {
    let world = World::new();
    world.server.respond(finish);
    let team = "{members: {name: voice, count: 2}, tasks: {id: talk, subject: Talk, each: voice, rounds: 2, output: docs/talk.md}}";

    world.run_team(team, &[]).exits(0);

    let saved =
        "## voice-1\n\nvoice-1 did talk.voice-1.2.\n\n## voice-2\n\nvoice-2 did talk.voice-2.2.\n";
    assert_eq!(world.read("docs/talk.md"), saved);
    assert!(!world.path("docs/talk-2.md").exists());
}

#[test]
fn a_subtask_that_waits_for_its_parents_dependant_closes_no_cycle() {
    let world = World::new();
    let create = |id: &str, blockers: &[&str]| {
        call("TaskCreate", json!({"id": id, "subject": id, "blockedBy": blockers}))
    };
    world.server.respond(move |request| match assigned(request).as_str() {
        "plan" => {
            Response::new([create("early", &[]), create("late", &["check"]), finish(request)])
        }
        _ => finish(request).into(),
    });
    let team = "{members: {name: a}, tasks: [{id: plan, subject: P, subtasks: {}}, {id: check, subject: C, blockedBy: plan}]}";

    world.run_team(team, &[]).exits(0);

    let order = Vec::from_iter(world.server.requests().iter().map(assigned));
    assert_eq!(order, ["plan", "early", "check", "late"]);
}

#[test]
fn the_example_in_the_reference_is_a_team() {
    let world = World::new();
    let page = include_str!("../../../../docs/team-files.md");
    let example = page.split("```").nth(1).unwrap().strip_prefix("yaml").unwrap();

    let plan = world.run_team(example, &["--dry-run"]).exits(0).json();

    assert_eq!(entry(&plan["tasks"], "risks.critic.1")["blockedBy"], json!(["api"]));
}

#[test]
fn a_role_picks_the_owner_who_works_in_its_own_folder() {
    let world = World::new();
    world.write("web/index.html", "");
    world.write(
        "~/.claude/agents/designer.md",
        "---\nname: designer\ndescription: Designs\n---\nDesign.\n",
    );
    world.server.respond(finish);
    let team = "{members: [name: a, {name: b, agent: designer, cwd: web}], tasks: {id: page, subject: Page, role: designer}}";

    let result = world.run_team(team, &[]).exits(0).json();

    assert_eq!(entry(&result["tasks"], "page")["owner"], "b");
    has(
        &world.server.requests()[0].text(),
        &format!("You work in {}.", world.path("web").display()),
    );
}

#[test]
fn an_input_is_required_and_stays_text_inside_a_command() {
    let world = World::new();
    world.server.respond(finish);
    let team = "inputs: {who: {description: a name}}\ncontext: {command: 'echo hello {{who}}'}\nmembers: {name: a}\ntasks: {id: 1, subject: Greet}";

    has(&world.run_team(team, &[]).exits(2).stderr, "--var who=<a name>");
    world.run_team(team, &["--var", "who=$(touch made); 'x'"]).exits(0);

    has(&world.server.requests()[0].system(), "hello $(touch made); 'x'");
    assert!(!world.path("made").exists());
}

#[test]
fn a_mistake_is_shown_at_its_line() {
    let world = World::new();
    world.server.respond(finish);
    for (task, error) in [
        ("{id: a, subject: A, blockedby: b}", "did you mean `blockedBy`"),
        ("{id: a, subject: A, blockedBy: a}", "cycle"),
        ("{id: a, subject: A, owner: nobody}", "nobody"),
        ("{id: a, subject: A, returns: finding}", "did you mean `findings`"),
        ("{id: a, subject: A, subtasks: {review: nobody}}", "nobody"),
    ] {
        let run =
            world.run_team(&format!("members: {{name: m}}\ntasks:\n  - {task}\n"), &[]).exits(2);
        has(&run.stderr, "team.yaml:3:");
        has(&run.stderr, error);
    }
    let run = world.run_team("members: {name: m}\ncontext:\n  - diff: {path: src}\n", &[]).exits(2);
    has(&run.stderr, "team.yaml:3:");
    has(&run.stderr, "did you mean `paths`");
}

#[test]
fn a_dry_run_shows_the_plan_and_the_ceiling_and_runs_nothing() {
    let world = World::new();
    world.write("team.yaml", "{context: {command: touch made}, members: {name: a, writes: src}, tasks: [{id: one, subject: A, writes: src/x}, {id: two, subject: B, blockedBy: one}]}");

    let plan = world.run(&["run", "--team", "team.yaml", "--dry-run"]).exits(0).stdout;

    for part in ["src/x", "two", "$20.00"] {
        has(&plan, part);
    }
    assert!(world.server.requests().is_empty() && !world.path("made").exists());
}

#[test]
fn a_name_means_the_trusted_projects_team_then_the_users_then_the_built_in_one() {
    let world = World::repository(&[]);
    let team = |name| {
        format!(
            "{{inputs: {{question: }}, members: {{name: {name}}}, tasks: {{id: 1, subject: A}}}}"
        )
    };
    let plan = |flags: &[&str]| {
        world.run(&[&["debate", "Why?", "--dry-run"], flags].concat()).exits(0).stdout
    };

    world.write(".kumi/teams/debate.yaml", &team("projects"));
    has(&plan(&[]), "red-team");
    world.write("~/.config/kumi/teams/debate.yaml", &team("users"));
    has(&plan(&[]), "users");
    has(&plan(&["--trust"]), "projects");
}

#[test]
fn the_schema_has_the_keys_that_a_user_may_write() {
    let schema = World::new().run(&["teams", "--schema"]).exits(0).json();

    let task = schema["definitions"]["TaskSpec"]["properties"].as_object().unwrap();
    assert!(
        task.contains_key("returns")
            && task.contains_key("subtasks")
            && !task.contains_key("reviewed")
    );
    assert!(schema["definitions"]["DiffSpec"]["properties"]["paths"].is_object());
}

#[test]
fn a_team_that_a_lead_made_is_saved_and_runs_again_without_it() {
    let world = World::repository(&[]);
    let tasks = json!([{"subject": "First", "owner": "a"}, {"subject": "Second", "blockedBy": ["1"], "review": "b"}]);
    let team = json!({"brief": "Be brief.", "members": [{"name": "a", "prompt": "Go."}, {"name": "b"}], "tasks": tasks});
    world.server.respond(move |request| match (request.who(), request.turns()) {
        (LEAD, 0) => Response::from(call("TeamCreate", team.clone())),
        (LEAD, _) => "Done.".into(),
        _ => finish(request).into(),
    });
    world.run(&["run", "Make a team."]).exits(0);

    assert_eq!(world.run(&["teams", "save", "pair"]).exits(0).stdout, ".kumi/teams/pair.yaml\n");
    let (saved, before) = (world.read(".kumi/teams/pair.yaml"), world.server.requests().len());
    world.run(&["teams", "save", "pair"]).exits(2);
    world.run(&["teams", "save", "../out"]).exits(2);
    world.run(&["run", "--team", "pair", "--trust"]).exits(0);

    lacks(&saved, "permissionMode");
    lacks(&saved, "model");
    let again = &world.server.requests()[before..];
    assert_eq!(Vec::from_iter(again.iter().map(assigned)), ["1", "2", "2.review"]);
    has(&again[0].system(), "Be brief.");
}
