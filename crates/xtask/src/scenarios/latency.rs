//! How long a product takes between one model request and the next.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kumi_testkit::{Pending, Response, call, json, text};

use crate::figures::Figures;
use crate::job::{Job, Task, name};
use crate::play::{is_of_a_member, play};
use crate::products::{Adapter, PROMPT, Product};
use crate::rig::{Bench, LEAD, Rig};

/// Samples that one run takes of a step that it can repeat.
const REPEATS: usize = 20;

/// Starts a lead, in a project with `crowd` agent files and as many skills.
pub(super) fn start(
    bench: &Bench,
    product: Product,
    figures: &mut Figures,
    crowd: usize,
) -> Result<()> {
    let (rig, mut measure) = (bench.rig()?, "Start to first request".to_owned());
    for n in 0..crowd {
        let (about, body) = ("Knows one subject well. ".repeat(6), "Do one step.\n".repeat(300));
        let text = format!("---\nname: expert-{n}\ndescription: {about}\n---\n{body}");
        rig.write(format!(".claude/agents/expert-{n}.md"), &text)?;
        rig.write(format!(".claude/skills/expert-{n}/SKILL.md"), &text)?;
    }
    if crowd > 0 {
        measure = format!("With {crowd} agent files and {crowd} skills: start to first request");
    }
    let mut command = product.adapter(bench).headless(&rig, PROMPT)?;
    rig.server.respond(|_| "OK");
    for launch in 0..=REPEATS / 2 {
        let (earlier, run) =
            (rig.server.requests().len(), rig.spawn(command.stdout(Stdio::null()))?);
        let began = run.began;
        run.finish()?;
        let first = rig.server.requests().into_iter().skip(earlier).find(is_of_a_member);
        let time = first.context("it made no request")?.arrived() - began;
        // The first launch sets up the home folder and fills the page cache.
        if launch > 0 {
            figures.time(&measure, time);
        }
    }
    Ok(())
}

/// A lead that stays in its turn, so that it can act whenever the scenario likes.
struct Lead<'a> {
    rig: &'a Rig,
    product: &'a dyn Adapter,
    request: Pending,
}

impl Lead<'_> {
    /// Makes a call, and times it until `teammate` asks, who then goes idle.
    fn rouse(
        self,
        call: kumi_testkit::Block,
        teammate: &str,
        sign: &str,
    ) -> Result<(Self, Duration)> {
        let Self { rig, product, request } = self;
        let (woken, time) = rig.hop(request, Response::from(call).without_thinking(), teammate)?;
        ensure!(woken.news().contains(sign), "{teammate} woke for something else: {woken:?}");
        woken.reply(
            Response::from(product.wait().unwrap_or_else(|| text("Ready."))).without_thinking(),
        );
        let request = rig.server.next(LEAD);
        product.hear(&request);
        Ok((Self { rig, product, request }, time))
    }
}

/// Spawns five teammates, one at a time, and then sends them messages in turn.
pub(super) fn signals(bench: &Bench, product: Product, figures: &mut Figures) -> Result<()> {
    const TEAMMATES: usize = 5;
    let (rig, product) = (bench.rig()?, product.adapter(bench));
    (0..TEAMMATES).map(name).chain([LEAD.into()]).for_each(|who| rig.server.reserve(&who));
    rig.server.respond(|_| "OK");
    let _session = product.start_team(&rig, PROMPT)?;
    let mut lead = Lead { rig: &rig, product: &*product, request: rig.server.next(LEAD) };
    let mut random = fastrand::Rng::with_seed(1);
    for n in 0..TEAMMATES + REPEATS {
        // Long enough for all to be at rest, and uneven, so that a product that polls is met at any phase.
        std::thread::sleep(Duration::from_millis(random.u64(100..600)));
        let (to, words) = (name(n % TEAMMATES), format!("Word {n}."));
        let (measure, call) = match n {
            0..TEAMMATES => ("Spawn to the teammate's first request", product.spawn(&to, &words)),
            _ => ("Message to an idle member's next request", product.send(&to, &words)),
        };
        let (next, time) = lead.rouse(call, &to, &words)?;
        figures.time(measure, time);
        lead = next;
    }
    Ok(())
}

/// Twenty empty tasks, each blocked by the one before, which the members take in turn.
pub(super) fn chain(
    bench: &Bench,
    product: Product,
    figures: &mut Figures,
    members: usize,
) -> Result<()> {
    let task = |id: usize| Task {
        owner: id % members,
        blockers: Vec::from_iter(id.checked_sub(1)),
        ..Task::default()
    };
    let job = Job { tasks: (0..20).map(task).collect(), ..Job::default() };

    let results = play(&bench.rig()?, &product.adapter(bench), job)?.results;

    let ends: Vec<Instant> = results.iter().map(|&(_, end)| end).collect();
    let who = if members == 1 { "one member".into() } else { format!("{members} members") };
    figures.time(format!("Chain of 20 empty tasks, {who}"), ends[ends.len() - 1] - ends[0]);
    Ok(())
}

pub(super) fn shell(bench: &Bench, figures: &mut Figures) -> Result<()> {
    for files in [20, bench.size(20_000)] {
        let rig = bench.rig()?;
        (0..files).try_for_each(|n| rig.write(format!("src/{}/{n}.txt", n / 20), "Text.\n"))?;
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
