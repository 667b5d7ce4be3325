//! `cargo xtask bench`: runs the scenarios and prints their figures.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::figures::Figures;
use crate::isolation::Trial;
use crate::machine;
use crate::rig::Bench;
use crate::scenarios::Scenario;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to measure; by default all
    scenarios: Vec<Scenario>,
    /// Measure this binary instead of building a release one
    #[arg(long, value_name = "PATH")]
    kumi: Option<PathBuf>,
    /// How often to run each scenario; by default 1 to 5 times, the slow ones least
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
        let Self { mut scenarios, kumi, runs, small, dir, tree } = self;
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let bench = Bench {
            kumi: locate(kumi.map_or_else(crate::build, Ok)?)?,
            tree: locate(tree.map_or_else(registry_sources, Ok)?)?,
            peers: locate(root)?.join("target/peers"),
            small,
        };
        if scenarios.is_empty() {
            scenarios = <Scenario as clap::ValueEnum>::value_variants().to_vec();
        }

        println!("{}.\n\n{}", machine::describe()?, Figures::HEADER);
        print!("{}", machine::time_disk_sync(&dir)?);
        let mut failures = 0;
        for scenario in scenarios {
            let mut figures = Figures::default();
            for _ in 0..runs.map_or(scenario.runs(), NonZeroU32::get) {
                if let Err(error) = (Trial { scenario }).run(&bench, &dir, &mut figures) {
                    eprintln!("{scenario} failed: {error:#}");
                    failures += 1;
                    break;
                }
            }
            print!("{figures}");
        }
        ensure!(failures == 0, "{failures} of the scenarios failed");
        Ok(())
    }
}

fn locate(path: PathBuf) -> Result<PathBuf> {
    path.canonicalize().with_context(|| path.display().to_string())
}

fn registry_sources() -> Result<PathBuf> {
    let default = || Some(std::env::home_dir()?.join(".cargo"));
    let cargo = std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(default);
    Ok(cargo.context("there is no home folder; name a tree with --tree")?.join("registry/src"))
}
