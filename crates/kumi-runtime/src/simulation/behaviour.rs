//! What the models say. They can see the whole team, so that their calls often hit their mark.
//!
//! Mischief runs out, but a vice lasts: only Kumi's own rules can end the run of a team with one.

use kumi_core::{Approver, Member, MemberName, Stage, Task, Team};
use kumi_model::{MalformedInput, ToolCall};
use serde_json::{Value, json};

use super::dice::Dice;
use super::scenario::{self, FILES, NAMES, Origin};
use super::world::World;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Vice {
    /// Works, but never completes a task.
    Unfinished,
    /// Has a message for somebody in every turn.
    Chatty,
    /// Asks a question in every turn, and answers none.
    Asking,
    /// Starts an agent in every turn.
    Spawning,
    /// Repeats one failing call.
    Stuck,
}

impl Vice {
    pub(super) fn any(dice: &Dice) -> Self {
        use Vice::{Asking, Chatty, Spawning, Stuck, Unfinished};
        dice.pick(&[Unfinished, Unfinished, Chatty, Chatty, Asking, Spawning, Stuck])
    }
}

/// What a member's model is like.
pub(super) struct Mind {
    vice: Option<Vice>,
    /// Whether its latest reply had calls.
    has_acted: bool,
}

/// The text and the calls of `name`'s next reply.
pub(super) fn reply(
    world: &World,
    team: &Team,
    name: &MemberName,
) -> (&'static str, Vec<ToolCall>) {
    use Vice::{Asking, Chatty, Spawning, Stuck, Unfinished};

    let (dice, mut minds) = (&world.dice, world.minds.lock());
    let mind = minds.entry(name.clone()).or_insert_with(|| {
        let vice = if dice.chance(75) { world.scenario.vice } else { Vice::any(dice) };
        Mind { vice: dice.chance(world.scenario.vices).then_some(vice), has_acted: false }
    });
    let model = Model { world, team, me: team.member(name.as_str()).unwrap() };
    let calls = match mind.vice {
        _ if world.scenario.origin == Origin::Lead && team.account().requests == 0 => model.form(),
        _ if dice.chance(35) && world.mischief.take() => {
            (0..dice.roll(1..=3)).map(|_| model.mischief()).collect()
        }
        None => model.diligence(),
        Some(Stuck) => vec![call("Read", json!({"file_path": "missing"}))],
        Some(_) if mind.has_acted => Vec::new(),
        Some(Unfinished) => vec![model.work()],
        Some(Chatty) => vec![model.message(false)],
        Some(Asking) => vec![model.message(true)],
        Some(Spawning) => vec![model.spawn()],
    };
    mind.has_acted = !calls.is_empty();
    let with_id = |call| ToolCall { id: format!("call_{}", dice.roll(0..=u64::MAX)), ..call };
    (dice.pick(&["Done.", "Here is what I found.", ""]), calls.into_iter().map(with_id).collect())
}

fn call(name: &str, input: Value) -> ToolCall {
    ToolCall { id: String::new(), name: name.to_owned(), input: Ok(input) }
}

struct Model<'a> {
    world: &'a World,
    team: &'a Team,
    me: &'a Member,
}

impl Model<'_> {
    /// Forms the scenario's team, in one call or as Claude Code does.
    fn form(&self) -> Vec<ToolCall> {
        let team = &self.world.scenario.team;
        if self.world.dice.chance(50) {
            return vec![call("TeamCreate", team.clone())];
        }
        let each = |list: &str, tool| {
            team[list].as_array().unwrap().iter().map(move |input| call(tool, input.clone()))
        };
        each("members", "Agent").chain(each("tasks", "TaskCreate")).collect()
    }

    /// What a good model would do next.
    fn diligence(&self) -> Vec<ToolCall> {
        let (dice, me) = (&self.world.dice, self.me);
        let plan = self.team.approvals().find(|it| it.approver == Approver::Lead);
        if let Some(plan) = plan.filter(|_| me.name().is_lead()) {
            let answer = json!({"type": "plan_approval_response", "approve": dice.chance(70)});
            return vec![call("SendMessage", json!({"to": plan.member, "message": answer}))];
        }
        if !me.waits.is_empty() && dice.chance(70) {
            return Vec::new();
        }
        if me.owes_plan() && me.is_teammate() && dice.chance(90) {
            return vec![call("ExitPlanMode", json!({"plan": "Do it well."}))];
        }
        let mut calls: Vec<_> = (0..dice.roll(0..=2)).map(|_| self.work()).collect();
        match self.task() {
            Some(task) if calls.is_empty() || dice.chance(50) => {
                let rejects = task.reviews().is_some() && dice.chance(30);
                let status = if rejects { "failed" } else { "completed" };
                let update = json!({"taskId": task.id, "status": status, "result": "As asked."});
                calls.push(call("TaskUpdate", update));
            }
            None if dice.chance(70) => calls.clear(),
            _ => {}
        }
        calls
    }

    fn task(&self) -> Option<&Task> {
        let tasks = self.me.tasks.iter().map(|id| self.team.task(id).unwrap());
        tasks.rev().find(|task| task.stage == Stage::Working)
    }

    fn work(&self) -> ToolCall {
        let (dice, mark) = (&self.world.dice, self.world.mark());
        let file = dice.pick(&FILES);
        match dice.roll(0..=9) {
            0..=3 => call("Write", json!({"file_path": file, "content": mark})),
            4..=6 => call("Bash", json!({"command": format!("change {mark} {file}")})),
            7 => {
                let command = format!("{} {mark}", dice.pick(&["build", "build", "serve"]));
                call("Bash", json!({"command": command, "run_in_background": true}))
            }
            _ => call("Read", json!({"file_path": file})),
        }
    }

    fn somebody(&self) -> &str {
        let dice = &self.world.dice;
        let others = self.team.members().filter(|member| member.name() != self.me.name());
        let known = dice.any(others).filter(|_| dice.chance(90));
        known.map_or_else(|| dice.pick(&["*", "nobody", "m1"]), |member| member.name().as_str())
    }

    fn message(&self, expects_reply: bool) -> ToolCall {
        let (to, text) = (self.somebody(), self.world.mark());
        call("SendMessage", json!({"to": to, "message": text, "expects_reply": expects_reply}))
    }

    fn spawn(&self) -> ToolCall {
        let dice = &self.world.dice;
        let input = match dice.roll(0..=3) {
            0 => scenario::member(dice, dice.pick(&NAMES)),
            1 => json!({"prompt": "Look into it.", "isolation": "worktree"}),
            _ => json!({"prompt": "Look into it.", "run_in_background": dice.chance(40)}),
        };
        call("Agent", input)
    }

    /// Any call at all, whether or not it is this member's business.
    fn mischief(&self) -> ToolCall {
        let dice = &self.world.dice;
        let task = || dice.any(self.team.tasks()).map_or("t0", |task| task.id.as_str());
        let job = format!("job-{}", dice.roll(1..=3));
        let status = dice.pick(&["pending", "in_progress", "completed", "failed", "deleted"]);
        let shutdown = json!({"type": "shutdown_request"});
        match dice.roll(0..=21) {
            0..=3 => call("TaskUpdate", json!({"taskId": task(), "status": status})),
            4 => call("TaskUpdate", json!({"taskId": task(), "owner": self.me.name()})),
            5 => call("TaskUpdate", json!({"taskId": task(), "owner": self.somebody()})),
            6 => call("TaskUpdate", json!({"taskId": task(), "addBlockedBy": [task()]})),
            7 => call("TaskUpdate", json!({"taskId": task(), "description": "Think again."})),
            8 | 9 => call("TaskCreate", scenario::task(dice, dice.roll(10..=999), &NAMES[..3])),
            10..=12 => self.message(dice.chance(50)),
            13 | 14 => self.spawn(),
            15 => call("SendMessage", json!({"to": self.somebody(), "message": shutdown})),
            16 => call("TaskStop", json!({"task_id": dice.pick(&[self.somebody(), &job, task()])})),
            17 => call("TaskOutput", json!({"task_id": job, "block": dice.chance(50)})),
            18 => call("Note", json!({"text": "Mind the gap."})),
            19 => call("AskUserQuestion", json!({"questions": [{"question": "Which?"}]})),
            20 => {
                let tools = ["TeamDelete", "TaskList", "ExitPlanMode", "Write", "Teleport"];
                call(dice.pick(&tools), json!({"nonsense": 1}))
            }
            _ => ToolCall { input: Err(MalformedInput::CutOff), ..self.work() },
        }
    }
}
