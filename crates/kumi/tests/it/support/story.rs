//! The moves that stories about a team are told in.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use kumi_testkit::{Block, Pending, Request, Response, ToolResult, Value, call, json};

use super::{Running, World, assigned, complete, entry};

pub(crate) const LEAD: &str = "team-lead";
pub(crate) const BYPASS: &[&str] = &["--permission-mode", "bypassPermissions"];

pub(crate) fn spawn(name: &str) -> Block {
    call("Agent", json!({"name": name, "prompt": format!("You are {name}.")}))
}

pub(crate) fn send(to: &str, message: &str) -> Block {
    call("SendMessage", json!({"to": to, "message": message}))
}

pub(crate) fn ask(to: &str, message: &str) -> Block {
    call("SendMessage", json!({"to": to, "message": message, "expects_reply": true}))
}

pub(crate) fn shut_down(name: &str) -> Block {
    call("SendMessage", json!({"to": name, "message": {"type": "shutdown_request"}}))
}

pub(crate) fn task_for(owner: &str) -> Block {
    call("TaskCreate", json!({"subject": format!("Work for {owner}"), "owner": owner}))
}

pub(crate) fn set_status(task: &str, status: &str) -> Block {
    call("TaskUpdate", json!({"taskId": task, "status": status}))
}

pub(crate) fn bash(command: &str) -> Block {
    call("Bash", json!({"command": command}))
}

pub(crate) fn read(path: &str) -> Block {
    call("Read", json!({"file_path": path}))
}

pub(crate) fn write(path: &str, content: &str) -> Block {
    call("Write", json!({"file_path": path, "content": content}))
}

/// Completes the task that the member was given last.
pub(crate) fn finish(request: &Request) -> Block {
    let task = assigned(request);
    complete(&task, &format!("{} did {task}.", request.who()))
}

/// Starts a lead with JSON output, and takes its first request.
pub(crate) fn start_lead(world: &World, args: &[&str]) -> (Running, Pending) {
    world.server.reserve(LEAD);
    let run = world.start(&[&["run", "Go.", "--output-format", "json"], args].concat());
    (run, world.server.next(LEAD))
}

/// Answers a request, and takes the same member's next one.
#[track_caller]
pub(crate) fn step(world: &World, request: Pending, reply: impl Into<Response>) -> Pending {
    world.server.next(request.reply(reply).who())
}

/// Gives the lead's last words, now and whenever it is woken again, and returns the run's result.
#[track_caller]
pub(crate) fn conclude(world: &World, run: Running, lead: Pending, status: i32) -> Value {
    world.server.respond(|_| "The end.");
    // A script that ends at once hands the lead back to the responder.
    world.server.script(LEAD, |_| {});
    lead.reply("The end.");
    run.wait().exits(status).json()
}

/// What a lone lead gets for these calls, made in one reply.
#[track_caller]
pub(crate) fn try_calls<const N: usize>(
    world: &World,
    args: &[&str],
    calls: [Block; N],
) -> [ToolResult; N] {
    let (run, lead) = start_lead(world, args);
    let lead = step(world, lead, calls).reply("The end.");
    run.wait().exits(0);
    lead.results().into_iter().cloned().collect::<Vec<_>>().try_into().unwrap()
}

#[track_caller]
pub(crate) fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
pub(crate) fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} in:\n{text}");
}

#[track_caller]
pub(crate) fn refused(result: &ToolResult, reason: &str) {
    assert!(result.is_error, "it was not refused: {}", result.text);
    has(&result.text, reason);
}

/// What a reading command prints with `--json`.
#[track_caller]
pub(crate) fn query(world: &World, command: &str) -> Value {
    world.run(&[command, "--json"]).exits(0).json()
}

/// A member's entry in `kumi status`, once it has this status.
#[track_caller]
pub(crate) fn member_once(world: &World, name: &str, status: &str) -> Value {
    let member = || entry(&query(world, "status")["members"], name).clone();
    eventually(&format!("{name} is {status}"), || {
        Some(member()).filter(|it| it["status"] == status)
    })
}

/// Waits for a state of another process, which no event announces to a test.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, look: impl Fn() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(30);
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(Instant::now() < deadline, "it never came about that {what}"),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A command that outlasts any test, and can be told from every other process.
pub(crate) struct Sleeper(pub(crate) String);

impl Sleeper {
    pub(crate) fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        Self(format!(
            "sleep 300.{}{:03}",
            std::process::id(),
            COUNT.fetch_add(1, Ordering::Relaxed)
        ))
    }

    /// A script that runs it twice, once in a child that ignores the polite signals.
    pub(crate) fn tree(&self) -> String {
        format!("(trap '' TERM HUP INT; {0}) & {0}", self.0)
    }

    pub(crate) fn count(&self, world: &World) -> usize {
        let listing = Running::start(world.program("ps").args(["-A", "-o", "args="])).wait();
        listing.exits(0).stdout.lines().filter(|line| line.trim() == self.0).count()
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, world: &World, count: usize) {
        eventually(&format!("{count} are asleep"), || (self.count(world) == count).then_some(()));
    }
}
