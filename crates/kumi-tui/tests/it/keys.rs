//! Typing, moving about and commands.

use crossterm::event::{Event, KeyCode, KeyModifiers, MouseEvent, MouseEventKind};
use kumi_client::Command;
use kumi_core::{Actor, Address, Letter, PermissionMode, Reset};
use kumi_tui::{Effect, Exit, Report};

use crate::stage::{LEAD, Stage, name};

fn send(to: &str, text: &str) -> Command {
    Command::Send { to: Address::Member(name(to)), text: text.to_owned() }
}

#[test]
fn typing_goes_to_the_selected_member_and_escape_interrupts_it() {
    let mut stage = Stage::busy(None);
    stage.press_with(KeyModifiers::SHIFT, KeyCode::Down);
    stage.enter("use 400");
    stage.press(KeyCode::Esc);
    let interrupt = Command::Interrupt { member: "backend".to_owned() };
    assert_eq!(stage.sent(), [send("backend", "use 400"), interrupt]);
    stage.control('p');
    stage.control('p');
    stage.enter("hi");
    assert_eq!(stage.sent(), [send("critic", "hi")]);
}

#[test]
fn a_message_is_marked_until_the_member_has_read_it() {
    let mut stage = Stage::busy(Some("backend"));
    stage.step(|step| step.send(&Actor::User, Letter::to(name("backend"), "use 400"))).unwrap();
    stage.assert_shows("use 400 (not read yet)");
    stage.deliver("backend");
    stage.assert_shows("› use 400\n");
    assert!(!stage.screen().contains("not read yet"));
}

#[test]
fn a_paste_and_the_newline_keys_make_one_message() {
    let mut stage = Stage::new(None);
    stage.event(Event::Paste("one\rtwo".to_owned()));
    stage.control('j');
    stage.enter("three\\");
    stage.enter("four");
    assert_eq!(stage.sent(), [send(LEAD, "one\ntwo\nthree\nfour")]);
}

#[test]
fn the_cursor_counts_wide_characters_as_two_cells() {
    let mut stage = Stage::new(None);
    stage.write("a日本語");
    stage.press(KeyCode::Left);
    stage.terminal.backend_mut().assert_cursor_position((3 + 5, 22));
    stage.press(KeyCode::End);
    stage.write(&"語".repeat(35));
    stage.terminal.backend_mut().assert_cursor_position((3 + 2, 22));
    stage.assert_shows("› a日本語");
}

#[test]
fn the_history_gives_the_draft_back() {
    let mut stage = Stage::new(None);
    stage.enter("first");
    stage.write("draft");
    stage.press(KeyCode::Up);
    stage.assert_shows("› first\n");
    stage.press(KeyCode::Down);
    stage.assert_shows("› draft\n");
}

#[test]
fn a_refused_message_returns_to_the_editor() {
    let mut stage = Stage::new(None);
    stage.enter("precious words");
    let command = stage.sent().remove(0);
    stage.app.receive(Report::Answered(command, Err("team-lead has left".to_owned())));
    stage.assert_shows("› precious words\n");
    stage.assert_shows("team-lead has left");
}

#[test]
fn files_and_skills_are_completed() {
    let mut stage = Stage::new(None);
    stage.write("/dep");
    stage.press(KeyCode::Tab);
    stage.write("@AUTH");
    stage.app.receive(Report::Files(vec!["auth/x.ts".to_owned(), "src/auth.ts".to_owned()]));
    stage.press(KeyCode::Enter);
    stage.enter("now");
    assert_eq!(stage.sent(), [send(LEAD, "/deploy @src/auth.ts now")]);
}

#[test]
fn a_search_finds_what_has_scrolled_away_or_is_folded() {
    let mut stage = Stage::busy(None);
    for number in 0..40 {
        stage.reply(LEAD, &format!("Reply {number}"), &[]);
    }
    stage.control('f');
    stage.write("WENT well");
    stage.assert_shows("TeamCreate went well");
    stage.write("x");
    stage.assert_shows("no match");
    stage.press(KeyCode::Esc);
    stage.press(KeyCode::End);
    stage.assert_shows("Reply 39");
}

#[test]
fn the_wheel_scrolls_and_leaves_the_editor_alone() {
    let mut stage = Stage::busy(None);
    for number in 0..40 {
        stage.reply(LEAD, &format!("Reply {number}"), &[]);
    }
    stage.write("draft");
    let kind = MouseEventKind::ScrollUp;
    stage.event(Event::Mouse(MouseEvent {
        kind,
        column: 0,
        row: 0,
        modifiers: KeyModifiers::NONE,
    }));
    stage.assert_shows("↓ more ─\n › draft\n");
    assert!(!stage.screen().contains("Reply 39"));
}

#[test]
fn shift_tab_goes_through_the_modes_to_delegate_mode_and_back() {
    let mut stage = Stage::new(None);
    for shown in ["accept edits", "plan mode", "delegate mode", "default mode"] {
        stage.press(KeyCode::BackTab);
        for command in stage.sent() {
            stage.step(|step| match command {
                Command::SetMode { member, mode } => {
                    step.change_member(&member, None, Some(mode)).unwrap();
                }
                Command::SetDelegate { on } => {
                    step.set_terms(kumi_core::Terms { delegate: on, ..step.terms().clone() });
                }
                other => panic!("{other:?}"),
            });
        }
        stage.assert_shows(shown);
    }
}

#[test]
fn commands_apply_to_the_selected_member() {
    let mut stage = Stage::busy(None);
    for line in ["/to backend", "/model haiku", "/mode plan", "/compact tests", "/stop"] {
        stage.enter(line);
    }
    let member = || "backend".to_owned();
    let expected = [
        Command::SetModel { member: member(), model: "haiku".to_owned() },
        Command::SetMode { member: member(), mode: PermissionMode::Plan },
        Command::Reset { member: member(), reset: Reset::Compact("tests".to_owned()) },
        Command::Stop { member: member() },
    ];
    assert_eq!(stage.sent(), expected);
}

#[test]
fn a_mistyped_argument_is_explained_and_kept() {
    let mut stage = Stage::busy(None);
    stage.enter("/undo ap");
    stage.assert_shows("› /undo ap\n");
    stage.assert_shows("schema, api, page");
    assert!(stage.app.take_effects().is_empty());
}

#[test]
fn undo_asks_first_and_keeps_the_changes_by_default() {
    let mut stage = Stage::busy(None);
    stage.enter("/undo api");
    stage.press(KeyCode::Enter);
    assert!(stage.app.take_effects().is_empty());
    stage.enter("/undo api");
    stage.enter("2");
    assert!(
        matches!(&stage.app.take_effects()[..], [Effect::Undo(Some(id))] if id.as_str() == "api")
    );
}

#[test]
fn save_describes_the_teammates_and_their_tasks_without_the_lead() {
    let mut stage = Stage::busy(None);
    stage.enter("/save sign-in");
    let [Effect::Save(file, spec)] = &stage.app.take_effects()[..] else { panic!("not saved") };
    let members: Vec<_> = spec.members.iter().map(|member| member.name.as_str()).collect();
    assert_eq!((file.as_str(), members), ("sign-in", vec!["backend", "frontend", "critic"]));
    assert_eq!(spec.tasks[1].verify.as_deref(), Some("npm test -- auth"));
    assert_eq!(spec.tasks[2].blocked_by[0].as_str(), "api");
}

#[test]
fn quitting_asks_only_when_there_is_work_under_way() {
    let mut idle = Stage::new(None);
    idle.control('c');
    assert!(matches!(idle.app.take_effects()[..], [Effect::Leave(Exit::Finished)]));
    for (keys, exit) in [("", Exit::Paused), ("2", Exit::Detached)] {
        let mut busy = Stage::busy(None);
        busy.control('c');
        assert!(busy.app.take_effects().is_empty());
        busy.enter(keys);
        assert!(matches!(busy.app.take_effects()[..], [Effect::Leave(left)] if left == exit));
    }
}

#[test]
fn a_pane_ends_with_its_member() {
    let mut stage = Stage::busy(Some("backend"));
    stage.step(|step| step.stop(&Actor::User, "critic")).unwrap();
    assert!(stage.app.take_effects().is_empty());
    stage.step(|step| step.stop(&Actor::User, "backend")).unwrap();
    assert!(matches!(stage.app.take_effects()[..], [Effect::Leave(Exit::Ended)]));
}

#[test]
fn a_diff_has_a_gap_between_its_files_and_nowhere_else() {
    let mut stage = Stage::busy(None);
    let patch = |file| format!("diff --git a/{file} b/{file}\n--- a/{file}\n+++ b/{file}\n-old\n");
    stage.app.receive(Report::Diff(patch("x") + &patch("y")));
    stage.assert_shows("diff --git a/x b/x\n --- a/x");
    stage.assert_shows("- old\n\n diff --git a/y b/y");
}
