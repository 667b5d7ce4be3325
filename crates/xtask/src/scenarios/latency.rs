//! How long Kumi takes between one model request and the next.

use std::time::Duration;

use anyhow::{Result, ensure};
use kumi_testkit::{call, json};

use crate::figures::Figures;
use crate::rig::{Bench, LEAD, complete, spawn, task};

/// Samples that one run takes of a step that it can repeat.
const REPEATS: usize = 20;

/// Starts a lead in a project with `crowd` agent files and as many skills.
pub(super) fn start(bench: &Bench, figures: &mut Figures, crowd: usize) -> Result<()> {
    let rig = bench.rig()?;
    for n in 0..crowd {
        let (about, body) = ("Knows one subject well. ".repeat(6), "Do one step.\n".repeat(300));
        let text = format!("---\nname: expert-{n}\ndescription: {about}\n---\n{body}");
        rig.write(&format!(".claude/agents/expert-{n}.md"), &text)?;
        rig.write(&format!(".claude/skills/expert-{n}/SKILL.md"), &text)?;
    }

    let run = rig.start(&["run", "Go."])?;
    let lead = rig.server.next(LEAD);

    let case = match crowd {
        0 => String::new(),
        _ => format!(", {crowd} agent files and {crowd} skills"),
    };
    figures.time(format!("Start to first request{case}"), lead.arrived() - run.began);
    figures.bytes(&format!("The lead's first request{case}"), lead.size());
    let (_, time) = rig.hop(lead, spawn("a"), "a")?;
    figures.time(format!("Spawn to the teammate's first request{case}"), time);
    Ok(())
}

pub(super) fn message(bench: &Bench, figures: &mut Figures) -> Result<()> {
    /// Ample for a member that has ended its turn to be idle.
    const REST: Duration = Duration::from_millis(50);
    let rig = bench.rig()?;
    let _run = rig.start(&["run", "Go."])?;
    let (mut teammate, _) = rig.hop(rig.server.next(LEAD), spawn("a"), "a")?;
    for _ in 0..REPEATS {
        teammate.reply("Pong.");
        let lead = rig.server.next(LEAD);
        std::thread::sleep(REST);
        let ping = call("SendMessage", json!({"to": "a", "message": "Ping."}));
        let (woken, time) = rig.hop(lead, ping, "a")?;
        figures.time("Message to an idle member's next request", time);
        teammate = woken;
    }
    Ok(())
}

pub(super) fn chain(bench: &Bench, figures: &mut Figures) -> Result<()> {
    let rig = bench.rig()?;
    rig.server.respond(|request| complete(request, "Done."));

    let run = rig.start_team(3, (0..20).map(|n: usize| task(n, n.checked_sub(1))).collect())?;
    let whole = run.finish()?;

    let requests = rig.server.requests();
    let last = requests.iter().filter_map(|request| request.answered()).max();
    let links = last.map(|last| last - requests[0].arrived()).unwrap_or_default();
    figures.add("Chain of 20 tasks: requests", requests.len() as f64, "");
    figures.time("Chain of 20 tasks: first request to last reply", links);
    figures.time("Chain of 20 tasks: start to exit", whole);
    Ok(())
}

pub(super) fn shell(bench: &Bench, figures: &mut Figures) -> Result<()> {
    for files in [20, bench.size(20_000)] {
        let rig = bench.rig()?;
        (0..files).try_for_each(|n| rig.write(&format!("src/{}/{n}.txt", n / 20), "Text.\n"))?;
        rig.commit()?;
        let _run = rig.start(&["run", "Go.", "--allowedTools", "Bash,Edit"])?;
        let mut lead = rig.server.next(LEAD);
        let later = [
            ("A command that reads", "cat src/0/0.txt"),
            ("A command that writes", "date | tee -a log"),
        ];
        let first = [("The first command", "cat src/0/0.txt")];
        for (what, command) in first.into_iter().chain(later.repeat(REPEATS / 2)) {
            let (next, time) = rig.hop(lead, call("Bash", json!({"command": command})), LEAD)?;
            ensure!(next.results().len() == 1, "the command gave no result");
            figures.time(format!("{what}, {files} files"), time);
            lead = next;
        }
    }
    Ok(())
}
