//! `cargo xtask bench`: runs the scenarios and prints their figures.

use std::fs;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::isolation::Trial;
use crate::machine;
use crate::products::{self, Product};
use crate::report::{Outcome, Report};
use crate::rig::Bench;
use crate::scenarios::Scenario;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to measure; by default all
    scenarios: Vec<Scenario>,
    /// Also measure these, or all three; they are installed from npm into target/peers
    #[arg(long, num_args = 0.., require_equals = true, value_delimiter = ',', value_name = "PEER")]
    peers: Option<Vec<Product>>,
    /// Write the tables into docs/performance.md and the chart into docs/images
    #[arg(long, conflicts_with = "small")]
    write: bool,
    /// Keep the last run's figures for the scenarios that are not named
    #[arg(long, conflicts_with = "small")]
    amend: bool,
    /// Measure this binary instead of building a release one
    #[arg(long, value_name = "PATH")]
    kumi: Option<PathBuf>,
    /// How often to run each scenario; by default 1 to 3 times, the slow ones least
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroU32>,
    /// Shrink the slow scenarios tenfold, to check that they work
    #[arg(long)]
    small: bool,
    /// Where projects and journals go, and so which disk is measured
    #[arg(long, value_name = "DIR", default_value_os_t = std::env::temp_dir())]
    dir: PathBuf,
    /// The tree to search; by default the sources in Cargo's registry
    #[arg(long, value_name = "DIR")]
    tree: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let root = locate(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))?;
        let bench = Bench {
            kumi: locate(self.kumi.clone().map_or_else(crate::build, Ok)?)?,
            tree: locate(self.tree.clone().map_or_else(registry_sources, Ok)?)?,
            peers: root.join("target/peers"),
            tools: root.join("target/tools/bin"),
            small: self.small,
        };
        let peers = self.peers.as_deref().map_or(&[][..], or_all);
        if !peers.is_empty() {
            products::install(peers, &bench.peers)?;
        }

        let saved =
            root.join(if self.small { "target/bench-small.json" } else { "target/bench.json" });
        let mut report = if self.amend {
            serde_json::from_slice(&fs::read(&saved).context("there is no run to amend")?)?
        } else {
            Report::new(machine::describe()?, machine::time_disk_sync(&self.dir)?)
        };
        fs::create_dir_all(root.join("target"))?;
        for &scenario in or_all(&self.scenarios) {
            report.record(scenario, self.measure(&bench, scenario, peers));
            fs::write(&saved, serde_json::to_vec(&report)?)?;
        }

        print!("{}", report.markdown());
        if self.write {
            report.write(&root.join("docs"))?;
        }
        let failures = report.failures();
        ensure!(failures.is_empty(), "these failed: {}", failures.join("; "));
        Ok(())
    }

    /// The products take turns, so that a change in the machine's load falls on all of them.
    fn measure(&self, bench: &Bench, scenario: Scenario, peers: &[Product]) -> Vec<Outcome> {
        let products = [Product::Kumi].iter().chain(peers.iter().filter(|_| scenario.has_peers()));
        let mut outcomes = Vec::from_iter(products.copied().map(Outcome::new));
        for _ in 0..self.runs.map_or(scenario.runs(), NonZeroU32::get) {
            for outcome in outcomes.iter_mut().filter(|outcome| !outcome.failed) {
                let (product, began) = (outcome.product, std::time::Instant::now());
                let result =
                    Trial { scenario, product }.run(bench, &self.dir, &mut outcome.figures);
                outcome.failed = result.is_err();
                let failure = result.err().map(|error| format!(", and failed: {error:#}"));
                eprintln!(
                    "{scenario}, {product}: {:.1?}{}",
                    began.elapsed(),
                    failure.unwrap_or_default()
                );
            }
        }
        outcomes
    }
}

fn or_all<T: clap::ValueEnum>(chosen: &[T]) -> &[T] {
    if chosen.is_empty() { T::value_variants() } else { chosen }
}

fn locate(path: PathBuf) -> Result<PathBuf> {
    path.canonicalize().with_context(|| path.display().to_string())
}

fn registry_sources() -> Result<PathBuf> {
    let default = || Some(std::env::home_dir()?.join(".cargo"));
    let cargo = std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(default);
    Ok(cargo.context("there is no home folder; name a tree with --tree")?.join("registry/src"))
}
