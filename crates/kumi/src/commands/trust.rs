//! `kumi trust`.

use kumi_config::{Config, TrustStore};
use kumi_runtime::{Machine, Options};

use crate::error::Result;
use crate::table::Table;
use crate::terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Stop trusting it, also if Claude Code does
    #[arg(long)]
    revoke: bool,
    /// List the projects that you have decided on
    #[arg(long, conflicts_with = "revoke")]
    list: bool,
}

impl Args {
    pub(crate) fn run(self, machine: &Machine) -> Result {
        let (store, root) = (TrustStore::new(&machine.config_dir), machine.root());
        if self.list {
            let rows = store.decisions()?.into_iter().map(|(root, trusted)| {
                [if trusted { "yes" } else { "no" }.to_owned(), root.display().to_string()]
            });
            return terminal::print_or_say(
                Table::new(["TRUSTED", "PROJECT"], rows),
                "You have decided on no project.",
            );
        }
        if self.revoke {
            store.revoke(&root)?;
            return terminal::print(format!("Kumi no longer trusts {}.", root.display()));
        }
        let config = Config::load(&machine.sources(&Options::default()))?;
        let granted: String = config.withheld().iter().map(|it| format!("\n  {it}")).collect();
        store.grant(&root)?;
        let heading = if granted.is_empty() { "" } else { " These now apply:" };
        terminal::print(format!("Kumi trusts {}.{heading}{granted}", root.display()))
    }
}
