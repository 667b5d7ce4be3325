//! Random teams whose members do random things, checked against what must always hold.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use kumi_core::*;
use serde_json::{Value, from_value, json};

use crate::crew::*;

const NAMES: [&str; 6] = ["team-lead", "a", "b", "c", "d", "e"];
/// After this many moves the members stop making new work, as models do when the budget ends.
const MISCHIEF: usize = 120;

#[test]
fn any_team_keeps_the_rules_and_settles() {
    for seed in 0..500 {
        println!("seed {seed}");
        Game::new(seed).play();
    }
}

struct Game {
    rng: Rng,
    crew: Crew,
    /// Each message's unique text, with the member that is to read it and how often it has.
    mail: BTreeMap<String, (MemberName, u64, usize)>,
    started: BTreeSet<TaskId>,
    checked: usize,
}

impl Game {
    fn new(seed: u64) -> Self {
        let (rng, crew) = (Rng::with_seed(seed), Crew::default());
        let mut game =
            Self { rng, crew, mail: BTreeMap::new(), started: BTreeSet::new(), checked: 0 };
        let (completion_hooks, idle_hooks) = (game.rng.bool(), game.rng.bool());
        game.crew.step(|step| {
            step.set_terms(Terms { completion_hooks, idle_hooks, ..Terms::default() })
        });
        let first = game.rng.usize(0..2);
        let members = NAMES[first..].iter().map(|name| json!({"name": name})).collect();
        let tasks = (0..game.rng.usize(1..12)).map(|earlier| game.some_task(earlier)).collect();
        game.crew.form(members, tasks).unwrap();
        game
    }

    fn some_task(&mut self, earlier: usize) -> Value {
        let rng = &mut self.rng;
        let blockers: Vec<_> = (1..=earlier).filter(|_| rng.u8(0..5) == 0).collect();
        json!({
            "subject": "s",
            "blockedBy": blockers,
            "owner": rng.choice([None, None, Some("a"), Some("b")]),
            "review": rng.choice([None, None, None, Some("c")]),
            "verify": rng.choice([None, Some("test")]),
            "writes": rng.choice([None, Some("src"), Some("src/a"), Some("docs")]),
        })
    }

    fn play(&mut self) {
        for moves in 0..3000 {
            self.check();
            if *self.crew.team.phase() == Phase::Settled {
                return self.check_ending();
            }
            self.make_a_move(moves < MISCHIEF);
        }
        panic!("it never settled:\n{}", self.crew.team.word_task_list());
    }

    fn make_a_move(&mut self, mischief: bool) {
        let team = &self.crew.team;
        let members = team.members().filter(|member| member.has_work()).map(|m| m.name().clone());
        let gates = team.tasks().filter(|task| matches!(task.stage, Stage::AtGate(_)));
        let (members, gates): (Vec<_>, Vec<_>) = (members.collect(), gates.cloned().collect());
        match (self.rng.u8(0..10), self.rng.choice(members), self.rng.choice(gates)) {
            (0, ..) if mischief => self.crash(),
            (0..8, Some(member), _) => self.take_a_turn(&member, mischief),
            (_, _, Some(task)) => {
                let outcome = match task.stage {
                    Stage::AtGate(Gate::Review) => GateOutcome::ToReview(String::new()),
                    _ if self.rng.bool() => GateOutcome::Passed,
                    _ => GateOutcome::Failed("no".into()),
                };
                self.crew.gate(task.id.as_str(), outcome);
            }
            _ => {
                let objection = self.rng.bool().then_some("go on");
                let names: Vec<_> = team.members().map(|member| member.name().clone()).collect();
                self.crew
                    .step(|step| names.iter().for_each(|name| step.idle_checked(name, objection)));
            }
        }
    }

    fn crash(&mut self) {
        let mut replayed = Team::default();
        self.crew.records.iter().for_each(|record| replayed.apply(record));
        assert!(replayed.members().eq(self.crew.team.members()));
        assert_eq!(replayed.word_task_list(), self.crew.team.word_task_list());
        self.crew.team = replayed;
        self.crew.step(|step| step.resume());
    }

    fn take_a_turn(&mut self, member: &MemberName, mischief: bool) {
        let input = self.crew.read(member.as_str());
        for (text, (recipient, _, reads)) in &mut self.mail {
            let count = input.matches(text).count();
            assert!(count == 0 || recipient == member);
            *reads += count;
        }
        if self.rng.u8(0..4) == 0 {
            return self.crew.step(|step| step.end_turn(member, "That is all."));
        }
        for _ in 0..self.rng.u8(1..4) {
            let before = self.crew.records.len();
            match self.call_a_tool(member, mischief) {
                Ok(()) | Err(Refusal::CutOff) => {}
                Err(refusal) => assert_eq!(self.crew.records.len(), before, "{refusal}"),
            }
        }
        self.crew.step(|step| step.end_batch(member));
    }

    fn call_a_tool(&mut self, member: &MemberName, mischief: bool) -> Result<(), Refusal> {
        let (me, other) = (Actor::from(member), NAMES[self.rng.usize(..NAMES.len())]);
        let tasks: Vec<_> = self.crew.team.tasks().map(|task| task.id.clone()).collect();
        let mut any_task = || self.rng.choice(&tasks).cloned().unwrap_or(id("1"));
        let (task, second) = (any_task(), any_task());
        let team = &self.crew.team;
        let own = team.current_task(team.member(member.as_str())?).map(|task| task.id.clone());
        let change = match self.rng.u8(..if mischief { 16 } else { 4 }) {
            0..3 => {
                let change = to_status(TaskStatus::Completed);
                return self.crew.step(|step| step.update_task(&me, &own.unwrap_or(task), change));
            }
            3 => return self.run(|step| step.files_changed(member, vec!["src/a".into()])),
            4 => return self.run(|step| step.ran_into_hold(member, task)),
            5 | 6 => return self.send(&me, other),
            7 => {
                let spec = from_value(self.some_task(0)).unwrap();
                return self.crew.step(|step| step.create_tasks(&me, vec![spec])).map(drop);
            }
            8 if self.rng.bool() => {
                return self.crew.step(|step| step.dismiss(&me, other)).map(drop);
            }
            8 => {
                let failed = Departure::Failed { reason: "bad key".into(), hint: None };
                return self.run(|step| step.depart(member, failed));
            }
            9 => {
                let newcomer = profile(json!({"name": other, "prompt": "Help."}), me);
                return self.crew.step(|step| step.spawn(newcomer));
            }
            10 => TaskChange { add_blocked_by: vec![second], ..TaskChange::default() },
            11 => TaskChange { owner: Some(Some(name(other))), ..TaskChange::default() },
            _ => {
                use TaskStatus::{Completed, Deleted, Failed, InProgress, Pending};
                to_status([Pending, InProgress, Completed, Failed, Deleted][self.rng.usize(..5)])
            }
        };
        self.crew.step(|step| step.update_task(&me, &task, change))
    }

    fn run(&mut self, command: impl FnOnce(&mut Step<'_>)) -> Result<(), Refusal> {
        self.crew.step(command);
        Ok(())
    }

    fn send(&mut self, from: &Actor, to: &str) -> Result<(), Refusal> {
        let text = format!("[letter {}]", self.mail.len());
        let letter = Letter { expects_reply: self.rng.bool(), ..Letter::to(name(to), &text) };
        self.crew.step(|step| step.send(from, letter))?;
        self.mail.insert(text, (name(to), self.crew.team.member(to)?.serial, 0));
        Ok(())
    }

    fn check(&mut self) {
        let team = &self.crew.team;
        for record in &self.crew.records[self.checked..] {
            match &record.event {
                Event::TaskStarted { task, .. } => {
                    assert!(self.started.insert(task.clone()), "{task}")
                }
                Event::TaskReleased { task, .. } => drop(self.started.remove(task)),
                _ => {}
            }
        }
        self.checked = self.crew.records.len();
        for task in team.tasks().filter(|task| task.is_running()) {
            let owners = team.members().filter(|member| member.tasks.contains(&task.id));
            assert!(owners.map(Member::name).eq(task.owner()), "{task:?}");
            assert!(task.spec.blocked_by.iter().all(|id| team.task(id).unwrap().is_met()));
            let rivals = team.tasks().filter(|other| other.is_running() && other.id != task.id);
            assert_eq!(
                rivals.filter(|other| other.spec.writes.overlaps(&task.spec.writes)).count(),
                0
            );
        }
        assert!(self.mail.values().all(|(_, _, reads)| *reads <= 1));
    }

    fn check_ending(&self) {
        let team = &self.crew.team;
        assert!(team.members().all(|member| !member.has_work() && member.waits.is_empty()));
        for (text, (recipient, serial, reads)) in &self.mail {
            let member = team.member(recipient.as_str()).unwrap();
            assert!(
                *reads == 1 || !member.is_alive() || member.serial != *serial,
                "{text} was lost"
            );
        }
        let lead_is_gone = team.lead().is_some_and(|lead| !lead.is_alive());
        let awaits_review = team.tasks().any(|task| matches!(task.stage, Stage::InReview(_)));
        for task in team.tasks().filter(|task| task.is_open() && !lead_is_gone) {
            // A review that nobody can take keeps its author from all other work.
            let excused = team.obstacle(task).is_some() || awaits_review;
            assert!(excused, "nothing was in the way of {task:?}");
        }
    }
}
