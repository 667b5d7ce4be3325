//! A team and its records, with shorthands for the stories that the tests tell.

use kumi_core::*;
use serde_json::{Value, from_value, json};

#[derive(Default)]
pub(crate) struct Crew {
    pub(crate) team: Team,
    pub(crate) records: Vec<Record>,
    pub(crate) now: u64,
}

pub(crate) fn name(text: &str) -> MemberName {
    text.parse().unwrap()
}

pub(crate) fn id(text: &str) -> TaskId {
    text.parse().unwrap()
}

pub(crate) fn by(text: &str) -> Actor {
    Actor::Member(name(text))
}

pub(crate) fn profile(spec: Value, creator: Actor) -> Profile {
    let spec: MemberSpec = from_value(spec).unwrap();
    let kind = if spec.name.is_lead() { Kind::Lead } else { Kind::Teammate };
    Profile { can_edit: spec.tools.is_none(), spec, kind, creator }
}

pub(crate) fn to_status(status: TaskStatus) -> TaskChange {
    TaskChange { status: Some(status), result: Some("said".into()), ..TaskChange::default() }
}

impl Crew {
    pub(crate) fn new(members: &[&str], tasks: Value) -> Self {
        let mut crew = Self::default();
        crew.form(members.iter().map(|name| json!({"name": name})).collect(), tasks).unwrap();
        crew
    }

    pub(crate) fn form(&mut self, members: Value, tasks: Value) -> Result<Vec<TaskId>, Refusal> {
        let members = from_value::<Vec<Value>>(members).unwrap();
        let members = members.into_iter().map(|spec| profile(spec, Actor::User)).collect();
        self.step(|step| step.form(&Actor::User, None, members, from_value(tasks).unwrap()))
    }

    pub(crate) fn step<T>(&mut self, commands: impl FnOnce(&mut Step<'_>) -> T) -> T {
        let (outcome, records) = self.team.step(Timestamp(self.now), commands);
        self.records.extend(records);
        outcome
    }

    /// Starts or continues a member's turn, and returns what it is told.
    pub(crate) fn read(&mut self, member: &str) -> String {
        let input = self.step(|step| step.deliver(&name(member)));
        input.into_iter().map(|input| input.text).collect::<Vec<_>>().join("\n")
    }

    /// One request in which a member moves a task, and nothing else.
    pub(crate) fn mark(&mut self, member: &str, task: &str, status: TaskStatus) {
        self.read(member);
        self.step(|step| step.update_task(&by(member), &id(task), to_status(status))).unwrap();
        self.step(|step| step.end_batch(&name(member)));
    }

    pub(crate) fn complete(&mut self, member: &str, task: &str) {
        self.mark(member, task, TaskStatus::Completed);
    }

    pub(crate) fn say(&mut self, member: &str, text: &str) {
        self.read(member);
        self.step(|step| step.end_turn(&name(member), text));
    }

    pub(crate) fn change_a_file(&mut self, member: &str) {
        self.read(member);
        self.step(|step| step.files_changed(&name(member), vec![member.into()]));
    }

    pub(crate) fn gate(&mut self, task: &str, outcome: GateOutcome) {
        assert!(matches!(self.task(task).stage, Stage::AtGate(_)), "{:?}", self.task(task).stage);
        let run = self.task(task).gate_run;
        self.step(|step| step.gate_done(&id(task), run, outcome));
    }

    pub(crate) fn task(&self, task: &str) -> &Task {
        self.team.task(&id(task)).unwrap()
    }

    /// The running tasks, each as `id:owner`.
    pub(crate) fn running(&self) -> Vec<String> {
        let running = self.team.tasks().filter(|task| task.is_running());
        running.map(|task| format!("{}:{}", task.id, task.owner().unwrap())).collect()
    }
}
