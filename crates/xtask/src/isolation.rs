//! Runs each trial, with its model server, in namespaces of its own.
//!
//! There it has only loopback, no environment but `PATH`, and one folder that it can write to. It sees only its own
//! processes, and they all end when it does.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use wait_timeout::ChildExt;

use crate::figures::Figures;
use crate::products::Product;
use crate::rig::Bench;
use crate::scenarios::Scenario;

/// Where a trial sees its folder. It is outside `/tmp`, which sandboxes treat specially.
pub(crate) const WORK: &str = "/mnt";
const FIGURES: &str = "figures.json";
/// Several times what the slowest scenario takes.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// One run of one scenario by one product.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub(crate) scenario: Scenario,
    pub(crate) product: Product,
}

impl Trial {
    /// Runs in a fresh folder under `dir`. What it measured is added to `figures` even if it then fails.
    pub(crate) fn run(self, bench: &Bench, dir: &Path, figures: &mut Figures) -> Result<()> {
        let (folder, this) = (tempfile::tempdir_in(dir)?, std::env::current_exe()?);
        let mut bwrap = Command::new("bwrap");
        bwrap.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        bwrap.args(["--unshare-net", "--unshare-pid", "--die-with-parent", "--new-session"]);
        bwrap.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
        for (name, place) in [("work", WORK), ("tmp", "/tmp")] {
            fs::create_dir(folder.path().join(name))?;
            bwrap.arg("--bind").arg(folder.path().join(name)).arg(place);
        }
        for path in [&this, &bench.kumi, &bench.tree, &bench.peers, &bench.tools] {
            bwrap.arg("--ro-bind-try").args([path, path]);
        }
        // An administrator's settings would make Claude Code and Kumi differ from machine to machine.
        if Path::new("/etc/claude-code").exists() {
            bwrap.args(["--tmpfs", "/etc/claude-code"]);
        }
        bwrap.args(["--chdir", WORK]).arg(&this).arg("trial");
        bwrap.arg(serde_json::to_string(&(self, bench))?).stdin(Stdio::null());

        let mut child = bwrap.spawn().context("cannot run bwrap; install bubblewrap")?;
        let status = child.wait_timeout(PATIENCE)?;
        child.kill()?;
        child.wait()?;
        let status = status.with_context(|| format!("it took more than {PATIENCE:?}"))?;
        let measured = fs::read(folder.path().join("work").join(FIGURES));
        figures.merge(serde_json::from_slice(&measured.context("it measured nothing")?)?);
        ensure!(status.success(), "it ended with {status}");
        Ok(())
    }
}

/// The other side of [`Trial::run`].
pub(crate) fn inside(json: &str) -> Result<()> {
    let (trial, bench): (Trial, Bench) = serde_json::from_str(json)?;
    let mut figures = Figures::default();
    // The scripted server reports a request that never comes, or a bad one, by panicking.
    let outcome =
        catch_unwind(AssertUnwindSafe(|| trial.scenario.run(&bench, trial.product, &mut figures)));
    fs::write(Path::new(WORK).join(FIGURES), serde_json::to_vec(&figures)?)?;
    outcome.map_err(|_| anyhow!("the script went wrong"))?
}
