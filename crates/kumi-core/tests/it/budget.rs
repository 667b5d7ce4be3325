//! Reservations against the ceilings.

use kumi_core::*;
use serde_json::json;

use crate::crew::*;

const CENT: u64 = 10_000_000;

/// Ten cents of prompt, and up to ten of output.
fn quote() -> Quote {
    let prompt = Money::from_nanos(10 * CENT);
    let price = Some(QuotedPrice { prompt, output_token: Money::from_nanos(CENT / 1000) });
    Quote { prompt_tokens: 100, max_tokens: 10_000, price }
}

fn bill(cents: u64) -> Bill {
    Bill { cost: Money::from_nanos(cents * CENT), ..Bill::default() }
}

fn crew_with(run: Cap) -> Crew {
    let mut crew = Crew::new(&["a", "b"], json!([{"subject": "s"}, {"subject": "s"}]));
    crew.step(|step| step.set_terms(Terms { run, ..Terms::default() }));
    crew
}

fn reserve(crew: &mut Crew, member: &str) -> Ticket {
    crew.read(member);
    crew.step(|step| step.reserve(&name(member), quote()))
}

#[test]
fn requests_queue_then_shrink_and_only_then_the_team_pauses() {
    let mut crew = crew_with(Cap { cost: Money::from_usd(0.30), ..Cap::default() });
    let (first, second) = (reserve(&mut crew, "a"), reserve(&mut crew, "b"));
    assert_eq!((crew.team.granted(first), crew.team.granted(second)), (Some(10_000), None));

    crew.step(|step| step.request_ended(first, Some(bill(15)), true));
    assert_eq!(crew.team.granted(second), Some(5_000));

    reserve(&mut crew, "a");
    assert_eq!(*crew.team.phase(), Phase::Running);
    crew.step(|step| step.request_ended(second, Some(bill(11)), true));
    reserve(&mut crew, "b");
    assert!(matches!(crew.team.phase(), Phase::Paused(LimitReached { payer: Payer::Run, .. })));
}

#[test]
fn a_failed_attempt_is_not_repeated_past_the_ceiling() {
    let mut crew = crew_with(Cap { cost: Money::from_usd(0.35), ..Cap::default() });
    let ticket = reserve(&mut crew, "a");
    assert!(crew.step(|step| step.attempt_billed(ticket, bill(10))));
    assert!(!crew.step(|step| step.attempt_billed(ticket, bill(10))));
}

#[test]
fn no_request_starts_after_the_time_limit_until_the_team_is_resumed() {
    let mut crew = crew_with(Cap { seconds: Some(600), ..Cap::default() });
    let first = reserve(&mut crew, "a");
    crew.step(|step| step.request_ended(first, Some(bill(1)), true));
    crew.now += 600_000;
    let late = reserve(&mut crew, "a");
    assert_eq!(crew.team.granted(late), None);

    crew.step(|step| step.resume());
    let again = reserve(&mut crew, "a");
    assert!(crew.team.granted(again).is_some());
}
