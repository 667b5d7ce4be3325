//! A model that goes round in circles is warned, then made to answer, and at last given up on.

use kumi_testkit::{Request, Response, Wire, json};

use crate::support::story::{has, lacks, read, write};
use crate::support::{World, complete};

const READER: &str = "
members: [{name: a, tools: [Read]}]
tasks: [{id: work, subject: Look}]
";

fn demands_words(request: &Request) -> bool {
    [json!("none"), json!({"type": "none"})].contains(&request.body()["tool_choice"])
}

#[test]
fn a_member_that_keeps_reading_the_same_files_is_warned_and_then_has_to_answer() {
    for wire in Wire::ALL {
        let mut world = World::repository(&[("0", "zero"), ("1", "one")]);
        world.wire = wire;
        world.server.respond(|request| match request.turns() {
            _ if demands_words(request) => Response::from("Both are fine."),
            turn @ ..5 => read(&(turn % 2).to_string()).into(),
            _ => complete("work", "Both are fine.").into(),
        });

        world.run_team(READER, &[]).exits(0);

        let requests = world.server.requests();
        let silenced: Vec<_> = requests.iter().map(demands_words).collect();
        assert_eq!(silenced, [false, false, false, false, false, true, false]);
        lacks(&requests[3].news(), "repeating");
        has(&requests[4].news(), "You are repeating calls");
    }
}

#[test]
fn a_member_that_repeats_itself_even_then_fails() {
    let world = World::repository(&[("0", "zero")]);
    world.server.respond(|_| Response::from(read("0")));

    let run = world.run_team(READER, &[]).exits(1);

    has(&run.stderr, "the same Read call again and again");
    assert_eq!(world.server.requests().len(), 8);
}

#[test]
fn reading_a_file_again_between_changes_is_not_repeating() {
    let world = World::repository(&[("0", "zero")]);
    world.server.respond(|request| match request.turns() {
        turn @ ..12 if turn % 2 == 0 => Response::from(read("0")),
        turn @ ..12 => write("count", &turn.to_string()).into(),
        _ => complete("work", "Counted.").into(),
    });

    let team = READER.replace("[Read]", "[Read, Write]");
    world.run_team(&team, &["--permission-mode", "acceptEdits"]).exits(0);

    lacks(&world.server.requests().pop().unwrap().text(), "repeating");
}
