//! How time, memory and the journal grow with one member's conversation.

use anyhow::{Result, ensure};
use kumi_testkit::{call, json, text};

use crate::figures::Figures;
use crate::rig::{Bench, LEAD, NO_BUDGET, source};

/// How many of the last turns are timed.
const TIMED: usize = 20;

pub(super) fn run(bench: &Bench, figures: &mut Figures) -> Result<()> {
    for turns in [200, 2000].map(|it| bench.size(it)) {
        let (rig, what) = (bench.rig()?, format!("Conversation of {turns} turns"));
        rig.write("code.py", &source("old", turns * 200))?;
        rig.server.forget_requests();
        let run = rig.start(&["run", "Go.", NO_BUDGET])?;
        let mut lead = rig.server.next(LEAD);
        for turn in 0..turns {
            let part = json!({"file_path": "code.py", "offset": turn * 5 + 1, "limit": 5});
            let reply = [text("Nothing wrong so far."), call("Read", part)];
            let (next, time) = rig.hop(lead, reply, LEAD)?;
            if turn + TIMED >= turns {
                figures.time(format!("{what}: one of its last turns"), time);
            }
            lead = next;
        }
        ensure!(lead.turns() == turns, "the conversation was compacted");
        figures.time(format!("{what}: CPU time"), run.process().cpu_time()?);
        figures.add(format!("{what}: peak memory"), run.process().peak_mebibytes()?, "MiB");
        figures.bytes(&format!("{what}: last request"), lead.size());
        lead.reply("Done.");
        run.finish()?;
        figures.bytes(&format!("{what}: journal"), rig.journal_bytes()?);
    }
    Ok(())
}
