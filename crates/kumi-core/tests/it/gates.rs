//! What stands between handing a task in and its being completed.

use kumi_core::*;
use serde_json::json;

use crate::crew::*;

fn failed() -> GateOutcome {
    GateOutcome::Failed("2 tests failed".into())
}

#[test]
fn the_third_failure_fails_the_task_and_its_dependants_stay_blocked() {
    let tasks = json!([{"subject": "s", "verify": "test"}, {"subject": "s", "blockedBy": 1}]);
    let mut crew = Crew::new(&["a"], tasks);
    for _ in 0..2 {
        crew.complete("a", "1");
        crew.gate("1", failed());
        assert!(crew.read("a").contains("2 tests failed"));
    }
    crew.complete("a", "1");
    crew.gate("1", failed());
    assert_eq!((&crew.task("1").stage, &crew.task("2").stage), (&Stage::Failed, &Stage::Pending));
    assert_eq!(*crew.team.phase(), Phase::Settled);
}

#[test]
fn a_neighbours_half_done_work_does_not_count_against_a_task() {
    let mut crew =
        Crew::new(&["a", "b"], json!([{"subject": "s", "verify": "test"}, {"subject": "s"}]));
    crew.change_a_file("b");
    crew.complete("a", "1");
    crew.gate("1", failed());
    assert!(crew.read("a").contains("does not count"));

    crew.complete("a", "1");
    crew.gate("1", failed());
    assert_eq!(crew.task("1").stage, Stage::Parked(Gate::Verify));
    assert_eq!(crew.read("a"), "");

    crew.complete("b", "2");
    crew.gate("1", GateOutcome::Passed);
    assert_eq!((&crew.task("1").stage, crew.task("1").failures), (&Stage::Completed, 0));
}

#[test]
fn two_members_can_review_each_other() {
    let tasks = json!([
        {"subject": "s", "owner": "a", "review": "b"},
        {"subject": "s", "owner": "b", "review": "a"},
    ]);
    let mut crew = Crew::new(&["a", "b"], tasks);
    for (member, task) in [("a", "1"), ("b", "2")] {
        crew.complete(member, task);
        crew.gate(task, GateOutcome::ToReview("+ a line".into()));
    }
    crew.complete("a", "2.review");
    crew.mark("b", "1.review", TaskStatus::Failed);
    assert_eq!(crew.running(), ["1:a"]);
    assert!(crew.read("a").contains("its review gate failed.\nsaid"));
}

#[test]
fn an_open_task_is_completed_only_on_evidence() {
    let mut crew = Crew::default();
    let members =
        json!([{"name": "talker"}, {"name": "doer"}, {"name": "reader", "tools": "Read"}]);
    let task = |owner| json!({"id": owner, "subject": "s", "owner": owner, "verify": "test"});
    crew.form(members, json!([task("talker"), task("doer"), task("reader")])).unwrap();
    crew.change_a_file("doer");
    for member in ["talker", "doer", "reader"] {
        crew.say(member, "My report.");
        assert!(crew.read(member).contains("is still open"));
        crew.say(member, "Done.");
    }
    crew.gate("doer", GateOutcome::Passed);
    crew.gate("reader", GateOutcome::Passed);

    assert_eq!(crew.task("talker").stage, Stage::Failed);
    for task in [crew.task("doer"), crew.task("reader")] {
        assert_eq!((&task.stage, task.inferred), (&Stage::Completed, true));
        assert_eq!(task.result.as_deref(), Some("My report.\n\nDone."));
    }
}

#[test]
fn a_newcomer_cannot_take_the_name_of_a_member_whose_worktree_has_yet_to_land() {
    let mut crew = Crew::new(&[], json!([]));
    crew.form(json!([{"name": "a", "isolation": "worktree"}]), json!([{"subject": "s"}])).unwrap();
    crew.complete("a", "1");
    crew.step(|step| step.stop(&Actor::User, "a")).unwrap();

    let refusal = crew.form(json!([{"name": "a"}]), json!([])).unwrap_err();
    assert_eq!(refusal, Refusal::NameAtGates(name("a")));

    crew.gate("1", GateOutcome::Passed);
    assert_eq!(crew.task("1").stage, Stage::Completed);
    crew.form(json!([{"name": "a"}]), json!([])).unwrap();
}

#[test]
fn work_can_be_sent_back_before_its_reviewer_has_joined() {
    let mut crew = Crew::new(&["a"], json!([]));
    let task = serde_json::from_value(json!({"subject": "s", "review": "absent"})).unwrap();
    crew.step(|step| step.create_tasks(&Actor::User, vec![task])).unwrap();
    crew.complete("a", "1");
    crew.gate("1", GateOutcome::ToReview("+text".into()));

    let change = TaskChange { result: Some("Too long.".into()), ..to_status(TaskStatus::Failed) };
    crew.step(|step| step.update_task(&Actor::User, &id("1.review"), change)).unwrap();

    assert!(crew.read("a").contains("Too long."));
    assert_eq!(crew.task("1.review").stage, Stage::Dropped);
}
