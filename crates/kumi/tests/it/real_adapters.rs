//! The real adapters of other vendors' agents, against the scripted server and with no network.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

use kumi_testkit::{Block, Pending, Response, Value, call, json};

use crate::support::real_agents::{is_cut_off, start_with_agents, team_call};
use crate::support::{Running, World, complete, entry};

const PARTS: &str = "own: open\n\n\n\nclaude: open\n\n\n\ncodex: open\n\n\n\nopencode: open\n";

fn kumi(world: &World, args: &[&str]) -> Running {
    start_with_agents(world, world.kumi(args))
}

fn start(world: &World, members: &[&str], more: &[&str]) -> Running {
    let member = |&name: &&str| json!({"name": name, "driver": (name != "own").then_some(name)});
    let task = |name: &&str| {
        let verify = format!("grep -x '{name}: done' parts.txt");
        json!({"id": name, "subject": "Do your part", "owner": name, "verify": verify})
    };
    let (members, tasks): (Vec<_>, Vec<_>) =
        members.iter().map(|it| (member(it), task(it))).unzip();
    world.write("~/team.yaml", &json!({"members": members, "tasks": tasks}).to_string());
    let file = world.path("~/team.yaml");
    let flags = ["--permission-mode", "acceptEdits", "--output-format", "json"];
    kumi(world, &[&["run", "--team", file.to_str().unwrap()], &flags[..], more].concat())
}

/// One member's model, which always has a request in hand.
struct Model<'a> {
    world: &'a World,
    name: &'static str,
    request: Pending,
}

impl<'a> Model<'a> {
    fn of(world: &'a World, name: &'static str) -> Self {
        Self { world, name, request: world.server.next(name) }
    }

    fn reply(self, response: impl Into<Response>) {
        self.request.reply(response.into().without_thinking());
    }

    fn call(self, call: Block) -> Self {
        let (world, name) = (self.world, self.name);
        self.reply(call);
        Self::of(world, name)
    }

    fn team_tool(self, tool: &str, input: Value) -> Self {
        let call = team_call(self.name, tool, input);
        self.call(call)
    }

    /// Changes the member's own line with the agent's own tools.
    fn edit(self) -> Self {
        let (old, new) = (format!("{}: open", self.name), format!("{}: done", self.name));
        let file = "parts.txt";
        let calls = match self.name {
            "codex" => {
                let patch = format!("*** Update File: {file}\n@@\n-{old}\n+{new}");
                let script =
                    format!("apply_patch <<'E'\n*** Begin Patch\n{patch}\n*** End Patch\nE");
                vec![call("exec_command", json!({"cmd": script}))]
            }
            "opencode" => vec![
                call("read", json!({"filePath": file})),
                call("edit", json!({"filePath": file, "oldString": old, "newString": new})),
            ],
            _ => vec![
                call("Read", json!({"file_path": file})),
                call("Edit", json!({"file_path": file, "old_string": old, "new_string": new})),
            ],
        };
        calls.into_iter().fold(self, Self::call)
    }

    fn finish(self) {
        if self.name == "own" {
            return self.reply(complete("own", "Done"));
        }
        let input = json!({"taskId": self.name, "status": "completed", "result": "Done"});
        self.team_tool("TaskUpdate", input).reply("Finished.");
    }
}

/// Kills the processes whose program has this name. All in this namespace are the test's own.
fn kill(program: &str) {
    let processes = fs::read_dir("/proc").unwrap().map(Result::unwrap);
    let is_meant =
        |it: &fs::DirEntry| it.path().join("exe").read_link().is_ok_and(|it| it.ends_with(program));
    let ids = processes.filter(is_meant).map(|process| process.file_name());
    Running::start(Command::new("sh").args(["-c", "kill -9 \"$@\"", "sh"]).args(ids))
        .wait()
        .exits(0);
}

#[test]
fn codex_edits_its_worktree_and_the_change_lands() {
    if !is_cut_off() {
        return;
    }
    let world = World::repository(&[("parts.txt", PARTS)]);
    world.server.reserve("codex");
    let host = start(&world, &["codex"], &[]);

    let codex = Model::of(&world, "codex").edit();
    assert_eq!(world.read("parts.txt"), PARTS);
    codex.finish();

    let result = host.wait().exits(0).json();
    assert_eq!(world.read("parts.txt"), PARTS.replace("codex: open", "codex: done"));
    assert_eq!(entry(&result["members"], "codex")["unknown"], json!(["usage", "cost_usd"]));
    assert_eq!(result["permission_denials"], json!([]));
}

#[test]
#[ignore = "needs three adapters, which docs/outside-agents.md lists"]
fn each_adapter_asks_before_a_command_and_takes_a_refusal() {
    if !is_cut_off() {
        return;
    }
    for name in ["claude", "codex", "opencode"] {
        let world = World::repository(&[("parts.txt", PARTS)]);
        world.server.reserve(name);
        let host = start(&world, &[name], &["--allowedTools", "Bash(touch allowed)"]);
        let shell = |script: &str| match name {
            "claude" => call("Bash", json!({"command": script})),
            "codex" => call("exec_command", json!({"cmd": script})),
            _ => call("bash", json!({"command": script, "description": "Make a file"})),
        };

        let model =
            Model::of(&world, name).call(shell("touch allowed")).call(shell("touch refused"));
        model.edit().finish();

        let result = host.wait().exits(0).json();
        assert!(world.path("allowed").exists() && !world.path("refused").exists(), "{name}");
        assert_eq!(result["permission_denials"][0]["tool_input"]["command"], "touch refused");
    }
}

#[test]
#[ignore = "needs three adapters, which docs/outside-agents.md lists"]
fn a_mixed_team_finishes_after_an_agent_and_then_the_host_are_killed() {
    if !is_cut_off() {
        return;
    }
    let names = ["own", "claude", "codex", "opencode"];
    let world = World::repository(&[("parts.txt", PARTS)]);
    names.iter().for_each(|name| world.server.reserve(name));
    let host = start(&world, &names, &[]);

    // Each edits and writes to the next, which reads that with its next team-tool result.
    let greeting = |at: usize| format!("Greetings from {}", names[at % 4]);
    let models = names.map(|name| Model::of(&world, name)).into_iter().enumerate();
    let models = Vec::from_iter(models.map(|(at, model)| {
        let mail = json!({"to": names[(at + 1) % 4], "message": greeting(at)});
        model.edit().team_tool("SendMessage", mail)
    }));
    let models = Vec::from_iter(models.into_iter().map(|it| it.team_tool("TaskList", json!({}))));
    for (at, model) in models.iter().enumerate() {
        assert_eq!(model.request.text().matches(&greeting(at + 3)).count(), 1, "{}", model.name);
    }

    kill("codex-acp");
    let [own, claude, codex, opencode] = <[_; 4]>::try_from(models).ok().unwrap();
    codex.request.wait_for_hang_up();
    // Its task is free, and goes to the first member that has finished its own.
    own.finish();
    let heir = Model::of(&world, "own");
    assert!(heir.request.news().contains("Task codex is yours"));
    drop(host);
    [heir, claude, opencode].iter().for_each(|model| model.request.wait_for_hang_up());

    let host = kumi(&world, &["resume", "--output-format", "json"]);
    for (at, name) in [(1, "claude"), (3, "opencode")] {
        let model = Model::of(&world, name);
        assert!(model.request.turns() >= 3, "{name} did not load its session");
        assert!(model.request.text().contains(&greeting(at + 3)));
        model.finish();
    }
    let hand_back = json!({"taskId": "codex", "owner": "codex", "status": "pending"});
    Model::of(&world, "own").reply(call("TaskUpdate", hand_back));
    let codex = Model::of(&world, "codex");
    assert!(codex.request.turns() >= 3, "codex did not load its session");
    codex.finish();

    let result = host.wait().exits(0).json();
    assert_eq!(world.read("parts.txt"), PARTS.replace("open\n", "done\n"));
    assert!(entry(&result["members"], "claude")["cost_usd"].as_f64().unwrap() > 0.0);
    assert!(world.run(&["log", "--member", "claude"]).exits(0).stdout.contains("parts.txt"));
}
