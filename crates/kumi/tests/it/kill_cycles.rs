//! Kills teams at random moments and resumes them, until each has finished.
//!
//! Every reply edits a shared file, appends to a log with the shell and sends mail, each with a
//! mark that no other reply has. What a model was told has happened must be there exactly once.
//! `KUMI_KILL_CYCLES` sets the number of kills, and `KUMI_KILL_SEED` the first team's seed.

use std::collections::BTreeMap;
use std::io::read_to_string;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use kumi_testkit::{Request, Response, Value, json, text};

use crate::support::guard::Guard;
use crate::support::player::{bash, edit, mail};
use crate::support::{World, assigned, complete};

const MEMBERS: [&str; 3] = ["a", "b", "c"];
const TASKS_EACH: usize = 3;
const STEPS_PER_TASK: usize = 2;

fn neighbour(member: &str) -> &'static str {
    let place = MEMBERS.iter().position(|it| *it == member).unwrap();
    MEMBERS[(place + 1) % MEMBERS.len()]
}

fn team() -> Value {
    let task = |round: usize, member: &str| {
        let before = |who| round.checked_sub(1).map(|round| format!("{who}{round}"));
        let blockers = Vec::from_iter([member, neighbour(member)].into_iter().filter_map(before));
        json!({"id": format!("{member}{round}"), "subject": "Work", "owner": member,
            "blockedBy": blockers, "verify": format!("test -e done-{member}{round}")})
    };
    let tasks = (0..TASKS_EACH).flat_map(|round| MEMBERS.map(|member| task(round, member)));
    json!({"members": MEMBERS.map(|name| json!({"name": name})), "tasks": Vec::from_iter(tasks)})
}

/// A model that knows nothing but its conversation.
fn model(request: &Request) -> Response {
    let (who, mark, history) = (request.who(), request.number(), request.text());
    let for_this_task = history.rsplit(" is yours: ").next().unwrap();
    if for_this_task.matches("Step #").count() < STEPS_PER_TASK {
        let heading = format!("[{who}]");
        return Response::new([
            text(format!("Step #{mark}.")),
            edit("shared", &heading, &format!("{heading}\nedit-{mark}.")),
            bash(&format!("echo shell-{mark}. >> log-{who}")),
            mail(neighbour(who), &format!("mail-{mark}.")),
        ]);
    }
    match for_this_task.rsplit_once("Handing in.") {
        Some((_, since)) if !since.contains("Not run") => "Nothing is left.".into(),
        _ => {
            let task = assigned(request);
            let calls = [bash(&format!("touch done-{task}")), complete(&task, "Done")];
            Response::new([text("Handing in.")].into_iter().chain(calls))
        }
    }
}

enum Sign {
    Request,
    Ended,
}

/// Runs `host` until a moment after its `requests`th request. Returns whether it had to be killed.
fn run_until(
    mut host: Command,
    (sender, signs): &(Sender<Sign>, Receiver<Sign>),
    requests: usize,
    moment: Duration,
) -> bool {
    signs.try_iter().for_each(drop);
    let mut host = host.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (stderr, sender) = (host.stderr.take().unwrap(), sender.clone());
    let said = thread::spawn(move || (read_to_string(stderr), sender.send(Sign::Ended)).0);
    let next = || signs.recv_timeout(Duration::from_secs(90));
    let stopped_early = (0..requests).map(|_| next()).find(|it| !matches!(it, Ok(Sign::Request)));
    thread::sleep(moment);
    if !matches!(stopped_early, Some(Ok(Sign::Ended))) {
        host.kill().unwrap();
    }
    let (status, said) = (host.wait().unwrap().code(), said.join().unwrap().unwrap());
    assert!(!matches!(stopped_early, Some(Err(_))), "the team stalled:\n{said}");
    assert!(matches!(status, None | Some(0)), "it exited with {status:?}:\n{said}");
    status.is_none()
}

/// Checks each mark against what its model was told, and counts the outcomes.
fn audit(world: &World, tally: &mut BTreeMap<&str, usize>) {
    let diff = world.run(&["diff"]).exits(0).stdout;
    for who in MEMBERS {
        let requests = world.server.requests_from(who);
        let mut told = BTreeMap::new();
        for (earlier, request) in requests.iter().zip(&requests[1..]) {
            let history = request.text();
            assert!(history.starts_with(earlier.text().trim_end()), "{who} lost its history");
            if let results @ [_, _, _] = &request.results()[..] {
                let step = history.rsplit("Step #").next().unwrap().split('.').next().unwrap();
                told.insert(step.parse::<usize>().unwrap(), results.to_vec());
            }
        }
        let history = requests.last().unwrap().text();
        assert_eq!(history.matches(" is yours: ").count(), TASKS_EACH, "{history}");
        assert!(!history.contains("gate failed"), "{history}");
        let inbox = world.server.requests_from(neighbour(who)).last().unwrap().text();
        let log = world.read(&format!("log-{who}"));
        let places = [("edit", world.read("shared")), ("shell", log), ("mail", inbox)];
        for step in requests.iter().map(Request::number) {
            for (call, (kind, place)) in places.iter().enumerate() {
                let mark = format!("{kind}-{step}.");
                let (outcome, times) = match told.get(&step).map(|results| results[call]) {
                    Some(result) if !result.is_error => ("acknowledged", 1..=1),
                    Some(result) if result.text.contains("interrupted when") => {
                        ("interrupted", 0..=1)
                    }
                    Some(result) if result.text.contains("Not run") => ("not run", 0..=0),
                    Some(result) => panic!("{mark} failed: {}", result.text),
                    None => ("never made", 0..=0),
                };
                let found = place.matches(&mark).count();
                assert!(times.contains(&found), "{mark} was {outcome}, and is there {found} times");
                let is_kept = *kind == "mail" || diff.contains(&format!("+{mark}"));
                assert!(is_kept || outcome != "acknowledged", "{mark} is not in {diff}");
                *tally.entry(outcome).or_default() += 1;
            }
        }
    }
}

#[test]
fn nothing_acknowledged_is_lost_or_done_twice() {
    let number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (cycles, mut seed) = (number("KUMI_KILL_CYCLES", 24), number("KUMI_KILL_SEED", 0));
    let (mut kills, mut tally) = (0, BTreeMap::new());
    while kills < cycles {
        let guard = [Guard::AcceptEdits, Guard::NoSandbox][seed as usize % 2];
        println!("seed {seed}, {guard:?}, after {kills} kills");
        let (mut random, world) = (fastrand::Rng::with_seed(seed), World::new());
        world.write("shared", &MEMBERS.map(|who| format!("[{who}]\n\n\n")).concat());
        MEMBERS.iter().for_each(|who| world.write(&format!("log-{who}"), ""));
        let signs = mpsc::channel();
        let sender = signs.0.clone();
        world.server.respond(move |request| {
            drop(sender.send(Sign::Request));
            model(request)
        });

        let (mut host, mut requests) = (guard.team(&world, &team().to_string()), 1);
        while run_until(host, &signs, requests, Duration::from_micros(random.u64(..80_000))) {
            kills += 1;
            (host, requests) = (guard.kumi(&world, &["resume"]), random.usize(..7));
        }
        audit(&world, &mut tally);
        seed += 1;
    }
    println!("{kills} kills; calls: {tally:?}");
}
