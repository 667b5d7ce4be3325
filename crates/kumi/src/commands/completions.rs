//! `kumi completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::error::Result;
use crate::terminal;

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi completions bash > ~/.local/share/bash-completion/completions/kumi
  kumi completions zsh > \"${fpath[1]}/_kumi\"
  kumi completions fish > ~/.config/fish/completions/kumi.fish";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

impl Args {
    pub(crate) fn run(self) -> Result {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "kumi", &mut script);
        terminal::print_content(&script)
    }
}
