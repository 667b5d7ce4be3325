//! Makes up a team, its terms, and how badly things go for it.

use kumi_core::{Cap, Money, PermissionMode};
use serde_json::{Value, json};

use super::behaviour::Vice;
use super::dice::Dice;
use crate::Options;

/// The project's files. They are few, so that members collide.
pub(super) const FILES: [&str; 4] = ["a/x", "a/y", "b/x", "c/x"];
/// The names of teammates. They are few, so that names are used again.
pub(super) const NAMES: [&str; 5] = ["m1", "m2", "m3", "m4", "m5"];
const SCOPES: [&str; 4] = ["a/**", "a/x", "b/**", "**/x"];

/// Where the team comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    File,
    FileWithLead,
    /// The lead's first reply.
    Lead,
}

pub(super) struct Scenario {
    pub(super) origin: Origin,
    /// A team file's fields.
    pub(super) team: Value,
    pub(super) options: Options,
    pub(super) priced: bool,
    /// The context window that the provider enforces, and the one that Kumi is told of.
    pub(super) windows: (u64, u64),
    /// The most tokens in a reply, thinking included.
    pub(super) verbosity: u64,
    /// In percent: attempts that fail, commands that fail, and members with a vice.
    pub(super) faults: u64,
    pub(super) failures: u64,
    pub(super) vices: u64,
    /// The commonest vice. Some take two to do harm.
    pub(super) vice: Vice,
    /// How many replies are made of random calls.
    pub(super) mischief: u64,
    /// How many commands the user gives unasked.
    pub(super) whims: u64,
    pub(super) crashes: u64,
}

impl Scenario {
    pub(super) fn new(dice: &Dice) -> Self {
        let names = &NAMES[..dice.roll(1..=4) as usize];
        let members: Vec<_> = names.iter().map(|name| member(dice, name)).collect();
        let mut tasks = Vec::new();
        for number in 1..=dice.roll(1..=5) {
            let mut task = task(dice, number, names);
            let earlier = (1..number).filter(|_| dice.chance(35));
            task["blockedBy"] = earlier.map(|number| format!("t{number}")).collect();
            task["id"] = format!("t{number}").into();
            tasks.push(task);
        }
        let window = dice.pick(&[200_000, 200_000, 32_000, 20_000]);
        Self {
            origin: dice.pick(&[Origin::File, Origin::FileWithLead, Origin::Lead]),
            team: json!({"members": members, "tasks": tasks}),
            options: options(dice),
            priced: dice.chance(90),
            windows: (window, dice.pick(&[window, window, 200_000])),
            verbosity: dice.pick(&[100, 2_000, 20_000]),
            faults: dice.pick(&[0, 5, 25]),
            failures: dice.pick(&[0, 20, 60]),
            vices: dice.pick(&[0, 0, 0, 15, 40, 90]),
            vice: Vice::any(dice),
            mischief: dice.pick(&[0, 4, 15]),
            whims: dice.pick(&[0, 0, 2, 6]),
            crashes: dice.pick(&[0, 1, 2, 4]),
        }
    }
}

fn options(dice: &Dice) -> Options {
    use PermissionMode::{AcceptEdits, BypassPermissions, Default};

    let cap = |percent| Cap {
        cost: dice.chance(percent).then(|| Money::from_nanos(dice.roll(10..=500) * 1_000_000)),
        tokens: dice.chance(percent / 3).then(|| dice.roll(10_000..=200_000)),
        turns: dice.chance(percent / 5).then(|| dice.roll(2..=20)),
        seconds: dice.chance(percent / 5).then(|| dice.roll(1..=20)),
    };
    Options {
        permission_mode: Some(dice.pick(&[Default, AcceptEdits, AcceptEdits, BypassPermissions])),
        run_cap: cap(35),
        member_cap: cap(10),
        task_cap: cap(10),
        max_members: Some(dice.pick(&[1, 4, 4, 5])),
        delegate: dice.chance(10),
        commit: dice.chance(15),
        attended: dice.chance(30),
        ..Options::default()
    }
}

/// A member, as a team file or a model describes it.
pub(super) fn member(dice: &Dice, name: &str) -> Value {
    let mut member = json!({"name": name});
    let mut maybe = |percent, field: &str, value: Value| {
        if dice.chance(percent) {
            member[field] = value;
        }
    };
    maybe(40, "prompt", json!("Help out."));
    maybe(20, "isolation", json!("worktree"));
    maybe(12, "requirePlan", json!(dice.pick(&["lead", "user"])));
    maybe(10, "tools", json!(["Read", "Bash"]));
    maybe(10, "writes", json!([dice.pick(&SCOPES)]));
    member
}

/// A task for a team with these `names`. Its `number` tells its `verify` from that of others.
pub(super) fn task(dice: &Dice, number: u64, names: &[&str]) -> Value {
    let mut task = json!({"subject": "Some work"});
    let owner = dice.pick(names);
    let reviewer = dice.any(names.iter().filter(|name| **name != owner));
    if dice.chance(12) {
        task["each"] = json!(names);
        task["rounds"] = json!(dice.roll(1..=2));
    } else {
        if dice.chance(50) {
            task["owner"] = json!(owner);
        }
        if dice.chance(30) {
            task["review"] = json!(reviewer);
        }
    }
    if dice.chance(45) {
        task["writes"] = json!([dice.pick(&SCOPES)]);
    }
    if dice.chance(50) {
        task["verify"] = json!(format!("check {number}"));
    }
    if dice.chance(8) {
        task["output"] = json!("report.md");
    }
    task
}
