//! The real terminal UI on a pseudo-terminal of 200 by 50 cells, which `script` provides.

use std::io::{Read, Write};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use kumi_testkit::Wire;

use crate::figures::Figures;
use crate::rig::Bench;

const FRAME_END: &str = "\x1b[?2026l";
const ABOUT_TO_START: &str = "~";

/// Reads until the output has `text` and then `end`.
fn read_until(screen: &mut impl Read, text: &str, end: &str) -> Result<Instant> {
    let (mut seen, mut chunk) = (Vec::new(), [0; 16_384]);
    while !seen.find(text).is_some_and(|at| seen[at..].contains_str(end)) {
        let count = screen.read(&mut chunk)?;
        ensure!(count > 0, "the UI ended with: {}", seen.as_bstr());
        seen.extend(&chunk[..count]);
    }
    Ok(Instant::now())
}

pub(super) fn run(bench: &Bench, figures: &mut Figures) -> Result<()> {
    let rig = bench.rig()?;
    for _ in 0..20 {
        // The shell waits for a line, so that the clock starts when all but Kumi is ready.
        let line =
            format!(r#"stty cols 200 rows 50; printf '{ABOUT_TO_START}'; read _; exec "$KUMI""#);
        let mut script = rig.command("script");
        script.args(["--quiet", "--command", &line, "/dev/null"]).env("KUMI", &bench.kumi);
        script.envs(rig.server.env(Wire::Messages)).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut run = rig.spawn(&mut script)?;
        let (mut keys, mut screen) =
            run.child.stdin.take().zip(run.child.stdout.take()).context("no pipes")?;

        let began = read_until(&mut screen, ABOUT_TO_START, "")?;
        keys.write_all(b"\n")?;
        figures
            .time("UI: exec to the first frame", read_until(&mut screen, "", FRAME_END)? - began);
        std::thread::sleep(std::time::Duration::from_millis(200));
        let began = Instant::now();
        keys.write_all("Ž".as_bytes())?;
        figures.time("UI: a key to its echo", read_until(&mut screen, "Ž", FRAME_END)? - began);
    }
    Ok(())
}
