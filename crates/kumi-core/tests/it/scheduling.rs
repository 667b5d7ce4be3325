//! Which task goes to whom, and when.

use kumi_core::*;
use serde_json::{from_value, json};

use crate::crew::*;

#[test]
fn the_longest_chain_goes_first() {
    let tasks = json!([
        {"id": "short", "subject": "s"},
        {"id": "end", "subject": "s", "blockedBy": "long"},
        {"id": "long", "subject": "s"},
    ]);
    assert_eq!(Crew::new(&["a"], tasks).running(), ["long:a"]);
}

#[test]
fn an_owner_gets_the_results_of_its_blockers() {
    let tasks = json!([{"subject": "first"}, {"subject": "second", "blockedBy": 1, "owner": "b"}]);
    let mut crew = Crew::new(&["a", "b"], tasks);
    assert_eq!(crew.read("b"), "");
    crew.complete("a", "1");
    assert!(crew.read("b").contains("<result task=\"1\" by=\"a\">\nsaid\n</result>"));
}

#[test]
fn overlapping_scopes_never_run_together() {
    let tasks = json!([
        {"subject": "s", "writes": "src/**"},
        {"subject": "s", "writes": "src/main.rs"},
        {"subject": "s", "writes": "docs"},
    ]);
    let mut crew = Crew::new(&["a", "b", "c"], tasks);
    assert_eq!(crew.running(), ["1:a", "3:b"]);
    crew.complete("a", "1");
    assert_eq!(crew.running(), ["2:c", "3:b"]);
}

#[test]
fn a_cycle_is_refused_whole_and_named() {
    let mut crew = Crew::default();
    let tasks = json!([
        {"id": "x", "subject": "s", "blockedBy": "y"},
        {"id": "y", "subject": "s", "blockedBy": "x"},
    ]);
    let refusal = crew.form(json!([{"name": "a"}]), tasks).unwrap_err();
    assert_eq!(refusal.to_string(), "dependency cycle: x → y → x");
    assert_eq!(crew.team.members().count() + crew.team.tasks().count(), 0);
}

#[test]
fn a_task_from_a_model_waits_while_the_model_may_still_shape_it() {
    let mut crew = Crew::new(&["team-lead", "a", "b"], json!([]));
    let lead = by("team-lead");
    crew.step(|step| step.send(&Actor::User, Letter::to(name("team-lead"), "go"))).unwrap();
    crew.read("team-lead");
    let tasks = json!([{"subject": "s"}, {"subject": "s", "owner": "b"}]);
    crew.step(|step| step.create_tasks(&lead, from_value(tasks).unwrap())).unwrap();
    assert!(crew.running().is_empty());

    crew.step(|step| step.end_batch(&name("team-lead")));
    assert_eq!(crew.running(), ["2:b"]);

    crew.say("team-lead", "Waiting.");
    assert_eq!(crew.running(), ["1:a", "2:b"]);
}

#[test]
fn a_round_goes_on_without_a_failed_copy_if_most_completed() {
    let tasks = json!([
        {"id": "argue", "subject": "s", "each": ["a", "b", "c"], "rounds": 2},
        {"id": "verdict", "subject": "s", "blockedBy": "argue"},
    ]);
    let mut crew = Crew::new(&["a", "b", "c"], tasks);
    crew.mark("a", "argue.a.1", TaskStatus::Failed);
    crew.complete("b", "argue.b.1");
    assert_eq!(crew.running(), ["argue.c.1:c"]);
    crew.complete("c", "argue.c.1");
    assert_eq!(crew.running(), ["argue.a.2:a", "argue.b.2:b", "argue.c.2:c"]);

    crew.mark("a", "argue.a.2", TaskStatus::Failed);
    crew.mark("b", "argue.b.2", TaskStatus::Failed);
    crew.complete("c", "argue.c.2");
    assert_eq!(crew.task("verdict").stage, Stage::Pending);
    assert_eq!(*crew.team.phase(), Phase::Settled);
}

#[test]
fn a_chain_as_long_as_the_limit_allows_is_checked_and_started() {
    let link =
        |n: usize| json!({"subject": "s", "blockedBy": if n > 1 { vec![n - 1] } else { vec![] }});
    let tasks = (1..20_000).map(link).chain([json!({"subject": "apart"})]).collect();
    assert_eq!(Crew::new(&["a"], tasks).running(), ["1:a"]);
}

#[test]
fn copies_past_the_limit_are_refused() {
    let tasks = json!([{"subject": "s", "rounds": 4_000_000_000_u32}]);
    let refusal = Crew::default().form(json!([]), tasks).unwrap_err();
    assert!(matches!(refusal, Refusal::TooLarge { what: "tasks", .. }));
}

#[test]
fn a_task_that_was_kept_for_an_editor_goes_to_a_reader_once_no_editor_is_left() {
    let mut crew = Crew::new(&[], json!([]));
    let members = json!([{"name": "editor"}, {"name": "reader", "tools": ["Read"]}]);
    crew.form(members, json!([])).unwrap();
    let (to, text) = (Address::Member(name("editor")), "Think.".to_owned());
    let letter = Letter { to, text, expects_reply: false, reply_to: None };
    crew.step(|step| step.send(&Actor::User, letter)).unwrap();
    crew.read("editor");
    crew.form(json!([]), json!([{"subject": "s", "verify": "test"}])).unwrap();
    assert_eq!(crew.task("1").stage, Stage::Pending);

    crew.step(|step| step.stop(&Actor::User, "editor")).unwrap();

    assert_eq!(crew.task("1").owner(), Some(&name("reader")));
}
