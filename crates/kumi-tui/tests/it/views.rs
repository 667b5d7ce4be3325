//! What each view looks like.

use crossterm::event::KeyCode;
use kumi_core::{Departure, Question};
use kumi_journal::{Entry, ToolOutput};
use kumi_tui::Report;
use serde_json::json;

use crate::stage::{LEAD, Stage, bash, name, profile};

const DIFF: &str = "--- a/src/api/auth.ts\n+++ b/src/api/auth.ts\n@@ -1,2 +1,2 @@\n \
                    const code = req.query.code;\n-return exchange(code);\n+return check(code);\n";

fn busy(act: impl FnOnce(&mut Stage)) -> Stage {
    let mut stage = Stage::busy(None);
    act(&mut stage);
    stage
}

fn asked(question: Question) -> Stage {
    busy(|stage| {
        stage.ask("backend", question);
        stage.wait(1_000);
    })
}

fn views() -> [(&'static str, Stage); 14] {
    [
        ("welcome", Stage::new(None)),
        ("lead", Stage::busy(None)),
        ("teammate", busy(|stage| stage.press(KeyCode::Tab))),
        ("pane", Stage::busy(Some("backend"))),
        ("board", busy(|stage| stage.control('t'))),
        ("timeline", busy(|stage| stage.control('r'))),
        ("grid", busy(|stage| stage.control('g'))),
        ("usage", busy(|stage| stage.enter("/usage"))),
        ("help", busy(|stage| stage.enter("/help"))),
        ("diff", busy(|stage| stage.app.receive(Report::Diff(DIFF.to_owned())))),
        ("completion", busy(|stage| stage.write("/de"))),
        ("quit", busy(|stage| stage.control('c'))),
        ("permission", asked(bash("npm install @octokit/oauth-app"))),
        ("plan", asked(Question::Plan { plan: "## Plan\n- Check `state`\n- Add a test".into() })),
    ]
}

#[test]
fn each_view_looks_as_recorded_in_a_small_and_a_large_terminal() {
    for (view, mut stage) in views() {
        for (columns, rows) in [(80, 24), (200, 50)] {
            stage.resize(columns, rows);
            insta::assert_snapshot!(format!("{view}_{columns}x{rows}"), stage.screen());
        }
    }
}

#[test]
fn every_view_survives_tiny_windows_and_is_the_same_afterwards() {
    for (view, mut stage) in views() {
        let before = stage.screen();
        for columns in [0, 1, 2, 3, 5, 9, 39, 40, 102] {
            for rows in [0, 1, 2, 3, 4, 6, 9] {
                stage.resize(columns, rows);
                stage.screen();
            }
        }
        stage.resize(80, 24);
        assert_eq!(stage.screen(), before, "{view}");
    }
}

#[test]
fn what_is_typed_shows_even_in_a_single_row() {
    let mut stage = Stage::busy(None);
    stage.resize(20, 1);
    stage.write("hello");
    assert_eq!(stage.screen(), "› hello\n");
}

#[test]
fn escape_sequences_from_models_and_tools_are_spelt_out() {
    let mut stage = Stage::new(None);
    stage.reply(LEAD, "a\x1b]0;title\x07 b&#27;[2J", &[("Bash", json!({"command": "ls"}))]);
    let output = ToolOutput::error("c\x1b[31m\rd");
    stage.line(LEAD, Entry::Result { call: "Bash".to_owned(), output });
    stage.assert_shows(r"a\u{1b}]0;title\u{7} b\u{1b}[2J");
    stage.assert_shows(r"c\u{1b}[31m\rd");
}

#[test]
fn the_roster_says_why_a_member_is_not_working() {
    let mut stage = Stage::busy(None);
    stage.step(|step| {
        step.request_delayed(&name("backend"), "overloaded".to_owned(), 4_000);
        step.depart(&name("critic"), Departure::Failed { reason: "no key".into(), hint: None });
    });
    stage.assert_shows("backing off: overloaded");
    stage.assert_shows("failed: no key");
}

#[test]
fn the_roster_says_which_worker_a_member_waits_for_or_is_on() {
    let (mut stage, mut far) = (Stage::new(None), profile("far", "haiku"));
    far.spec.worker = Some(vec!["gpu".parse().unwrap()]);
    stage.step(|step| step.spawn(far)).unwrap();
    stage.assert_shows("waiting for a worker labelled gpu");
    stage.step(|step| step.place(&name("far"), Some("box".parse().unwrap())));
    stage.assert_shows("on box");
}

#[test]
fn a_large_roster_keeps_the_selected_member_in_sight() {
    let mut stage = Stage::new(None);
    for number in 1..=50 {
        stage.step(|step| step.spawn(profile(&format!("m{number}"), "haiku"))).unwrap();
    }
    stage.enter("/to m42");
    stage.assert_shows("› ○ m42");
    stage.assert_shows("46 more · 0 of 51 working");
    stage.control('g');
    stage.assert_shows("┏ ○ m42");
}

#[test]
fn a_streamed_reply_is_replaced_by_the_one_on_record() {
    let mut stage = Stage::new(None);
    stage.stream(LEAD, "Half a **tho");
    stage.assert_shows("Half a **tho");
    stage.reply(LEAD, "Half a **thought**", &[]);
    assert_eq!(stage.screen().matches("Half a").count(), 1);
    stage.assert_shows("Half a thought");
}
