//! The queue of things that wait for the user.

use crossterm::event::KeyCode;
use kumi_client::Command;
use kumi_core::{Actor, ApprovalId, Cap, Money, Question, Quote, QuotedPrice, Terms, Verdict};

use crate::stage::{LEAD, Stage, bash, name};

fn answer(approval: u64, approved: bool, always: bool, text: Option<&str>) -> Command {
    let verdict = Verdict { approved, always, text: text.map(str::to_owned) };
    Command::Answer { approval: ApprovalId(approval), verdict }
}

fn asked(question: Question) -> Stage {
    let mut stage = Stage::busy(None);
    stage.ask("backend", question);
    stage.wait(1_000);
    stage
}

#[test]
fn a_prompt_that_appears_mid_sentence_takes_none_of_its_keys() {
    let mut stage = Stage::busy(None);
    stage.write("step ");
    stage.ask("backend", bash("rm -rf build"));
    stage.wait(5_000);
    stage.enter("2");
    stage.wait(100);
    stage.press(KeyCode::Enter);
    assert!(matches!(&stage.sent()[..], [Command::Send { text, .. }] if text == "step 2"));
}

#[test]
fn a_held_enter_key_never_answers() {
    let mut stage = Stage::busy(None);
    stage.ask("backend", bash("rm -rf build"));
    for _ in 0..100 {
        stage.press(KeyCode::Enter);
        stage.wait(30);
    }
    assert_eq!(stage.sent(), []);
}

#[test]
fn a_double_enter_answers_only_the_first_of_two_prompts() {
    let mut stage = asked(bash("npm install"));
    stage.ask("critic", bash("rm -rf build"));
    stage.assert_shows("1 of 2");
    stage.press(KeyCode::Enter);
    stage.step(|step| step.answer(&Actor::User, ApprovalId(1), Verdict::default())).unwrap();
    stage.assert_shows("critic wants to use Bash");
    stage.press(KeyCode::Enter);
    assert_eq!(stage.sent(), [answer(1, true, false, None)]);
}

#[test]
fn a_call_can_be_allowed_for_the_run_or_refused_with_advice() {
    let mut stage = asked(bash("npm install"));
    stage.enter("2");
    assert_eq!(stage.sent(), [answer(1, true, true, None)]);

    let mut stage = asked(bash("npm install"));
    stage.enter("4");
    stage.enter("use pnpm");
    assert_eq!(stage.sent(), [answer(1, false, false, Some("use pnpm"))]);

    let mut stage = asked(bash("npm install"));
    stage.press(KeyCode::Esc);
    assert_eq!(stage.sent(), [answer(1, false, false, None)]);
}

#[test]
fn a_question_is_answered_with_the_words_of_its_option() {
    let options = vec!["GitHub".to_owned(), "Google".to_owned()];
    let mut stage = asked(Question::Choice { question: "Which provider?".to_owned(), options });
    stage.press(KeyCode::Down);
    stage.press(KeyCode::Enter);
    assert_eq!(stage.sent(), [answer(1, true, false, Some("Google"))]);
}

#[test]
fn a_command_that_is_too_long_to_show_says_so_and_scrolls() {
    let mut stage = asked(bash(&format!("echo hello{}rm -rf build", "\n".repeat(12))));
    stage.assert_shows("there is more");
    (0..3).for_each(|_| stage.press(KeyCode::PageDown));
    stage.assert_shows("rm -rf build");
}

#[test]
fn a_pane_is_asked_only_by_its_own_member() {
    let mut stage = Stage::busy(Some("backend"));
    stage.ask("critic", bash("npm install"));
    assert!(!stage.screen().contains("npm install"));
}

#[test]
fn a_limit_can_be_raised_where_it_is_reached() {
    let mut stage = Stage::new(None);
    let dollars = |usd| Cap { cost: Money::from_usd(usd), ..Cap::default() };
    stage.step(|step| step.set_terms(Terms { run: dollars(1.0), ..step.terms().clone() }));
    stage.tell(LEAD, "Go");
    let prompt = Money::from_usd(1.5).unwrap();
    let price = Some(QuotedPrice { prompt, output_token: Money::ZERO });
    stage
        .step(|step| step.reserve(&name(LEAD), Quote { prompt_tokens: 9, max_tokens: 999, price }));
    stage.assert_shows("Raise the limit to $2.00");
    stage.wait(1_000);
    stage.enter("2");
    assert!(matches!(stage.sent()[..], [Command::SetLimits { run, .. }] if run == dollars(2.0)));
}
