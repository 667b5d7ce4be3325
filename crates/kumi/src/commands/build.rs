//! `kumi build`: the built-in team file of that name.

use kumi_runtime::Machine;

use super::run::NewTeam;
use crate::error::Result;

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi build \"A parser for ISO dates\" --permission-mode acceptEdits
  kumi build specs/search.md --builders 4 --permission-mode acceptEdits";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A sentence, a spec file, a Markdown checklist or a folder of Claude Code task files
    spec: String,
    /// How many members build beside the architect; by default 2
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=16))]
    builders: Option<u32>,
    #[command(flatten)]
    new: NewTeam,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let builders = self.builders.map(|number| number.to_string());
        self.new
            .run_built_in(machine, "build", [("spec", Some(self.spec)), ("builders", builders)])
            .await
    }
}
