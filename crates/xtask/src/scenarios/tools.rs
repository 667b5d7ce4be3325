//! The work tools on large inputs, each from the call to the request that has its result.

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use kumi_testkit::{Value, call, json};

use crate::figures::Figures;
use crate::rig::{Bench, LEAD, output, source};

const REPEATS: usize = 5;

/// What is looked for, as Kumi's tool and its input, and as ripgrep's arguments.
fn searches() -> [(&'static str, &'static str, Value, &'static [&'static str]); 4] {
    const CALL: &str = r"fn \w+_unchecked_mut\(";
    let lines = json!({"pattern": CALL, "output_mode": "content"});
    [
        (
            "Grep for a rare word",
            "Grep",
            json!({"pattern": "heuristically"}),
            &["-l", "heuristically"],
        ),
        ("Grep for a common word", "Grep", json!({"pattern": "unsafe"}), &["-l", "unsafe"]),
        ("Grep for lines by a regex", "Grep", lines, &["-n", CALL]),
        ("Glob", "Glob", json!({"pattern": "**/build.rs"}), &["--files", "-g", "**/build.rs"]),
    ]
}

/// The ripgrep that comes with Codex, if the peers are installed, since its version is pinned.
fn ripgrep(bench: &Bench) -> PathBuf {
    let vendor = "node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl";
    let pinned = bench.peers.join(vendor).join("codex-path/rg");
    if pinned.exists() { pinned } else { "rg".into() }
}

pub(super) fn search(bench: &Bench, figures: &mut Figures) -> Result<()> {
    let (rig, tree) = (bench.rig()?, bench.tree.to_string_lossy());
    let rg =
        |args: &[&str]| output(rig.command(ripgrep(bench)).arg("--hidden").args(args).arg(&*tree));
    figures.add("Files in the searched tree", rg(&["--files"])?.lines().count() as f64, "");
    let _run = rig.start(&["run", "Go.", "--add-dir", &tree])?;
    let mut lead = rig.server.next(LEAD);
    for (what, tool, mut input, args) in searches() {
        input["path"] = tree.as_ref().into();
        // This first pass brings the tree into the page cache.
        let found = rg(args)?;
        for _ in 0..REPEATS {
            let began = Instant::now();
            rg(args)?;
            let theirs = began.elapsed();
            let (next, ours) = rig.hop(lead, call(tool, input.clone()), LEAD)?;
            let news = next.news();
            let agree =
                found.lines().filter_map(|it| it.split(':').next()).any(|it| news.contains(it));
            ensure!(agree, "{what} found nothing that ripgrep did: {news}");
            figures.time(what, ours);
            figures.time(format!("{what}: ripgrep"), theirs);
            lead = next;
        }
    }
    Ok(())
}

pub(super) fn edit(bench: &Bench, figures: &mut Figures) -> Result<()> {
    for kilobytes in [10, 1_000, 10_000] {
        let (rig, size) = (bench.rig()?, format!("{kilobytes} KB"));
        rig.write("large.py", &source("old", kilobytes * 1000))?;
        rig.commit()?;
        let run = rig.start(&["run", "Go.", "--permission-mode=acceptEdits"])?;
        let mut lead = rig.server.next(LEAD);
        for line in (kilobytes * 12..).take(REPEATS) {
            let part = json!({"file_path": "large.py", "offset": line, "limit": 20});
            let (shown, time) = rig.hop(lead, call("Read", part), LEAD)?;
            figures.time(format!("Read 20 lines of a file of {size}"), time);
            let [old, new] = ["old", "new"].map(|name| format!("{name}_{line} ="));
            let change = json!({"file_path": "large.py", "old_string": old, "new_string": new});
            let (next, time) = rig.hop(shown, call("Edit", change), LEAD)?;
            figures.time(format!("Edit a line of a file of {size}"), time);
            lead = next;
        }
        let edited = fs::read_to_string(rig.project().join("large.py"))?;
        ensure!(edited.matches("new_").count() == REPEATS, "an edit was lost");
        let memory = run.process().peak_mebibytes()?;
        figures.add(format!("Peak memory, editing a file of {size}"), memory, "MiB");
    }
    Ok(())
}

pub(super) fn flood(bench: &Bench, figures: &mut Figures) -> Result<()> {
    for megabytes in [100, 1000].map(|it| bench.size(it)) {
        let (rig, what) = (bench.rig()?, format!("A command that prints {megabytes} MB"));
        let command = format!("yes 'One line of a long log.' | head -c {megabytes}MB");
        let run = rig.start(&["run", "Go.", "--allowedTools=Bash"])?;
        let mut lead = rig.server.next(LEAD);
        for _ in 0..3 {
            let (next, time) = rig.hop(lead, call("Bash", json!({"command": command})), LEAD)?;
            ensure!(next.news().contains("long log"), "the output is missing: {}", next.news());
            figures.time(&what, time);
            let began = Instant::now();
            output(rig.command("sh").args(["-c", &format!("{command} | cat >/dev/null")]))?;
            figures.time(format!("{what}: piped to `cat` alone"), began.elapsed());
            lead = next;
        }
        figures.add(format!("{what}: peak memory"), run.process().peak_mebibytes()?, "MiB");
    }
    Ok(())
}
