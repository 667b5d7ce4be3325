//! `kumi review`: the built-in team file of that name.

use std::path::Path;

use kumi_runtime::Machine;
use kumi_workspace::real;

use super::run::NewTeam;
use crate::error::{Error, Result};
use crate::hosting;

pub(crate) const EXAMPLES: &str = "\
The first argument is a path if it exists, and otherwise a revision.

Examples:
  kumi review main..feature src/api
  kumi review --quick --agent api-reviewer
  kumi review --pr 42 --output-format sarif --fail-on high";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A commit, branch or range; by default the uncommitted changes, else this branch
    rev: Option<String>,
    /// Review only these files and folders
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// The same, also for paths that no longer exist
    #[arg(last = true, value_name = "PATH", hide = true)]
    only_paths: Vec<String>,
    /// Review this pull request, which the GitHub CLI fetches
    #[arg(long, value_name = "N")]
    pr: Option<u64>,
    /// Have one reviewer make one pass, with nobody to challenge it
    #[arg(long)]
    quick: bool,
    /// One of your agents that also reviews; repeatable
    #[arg(long = "agent", value_name = "NAME", value_delimiter = ',')]
    agents: Vec<String>,
    #[command(flatten)]
    new: NewTeam,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let Self { mut rev, paths, only_paths, pr, quick, agents, new } = self;
        let is_path = |first: &mut String| {
            pr.is_some() || (only_paths.is_empty() && machine.cwd.join(first).exists())
        };
        let paths = rev.take_if(is_path).into_iter().chain(paths);
        let paths = paths.map(|path| existing(machine, path)).chain(only_paths.into_iter().map(Ok));
        let paths = match paths.map(|path| from_root(machine, &path?)).collect() {
            Ok(paths) => paths,
            Err(error) => return hosting::report_refusal(new.flags.output.format, error),
        };
        let lines = |items: Vec<String>| (!items.is_empty()).then(|| items.join("\n"));
        let inputs = [
            ("rev", rev),
            ("pr", pr.map(|number| number.to_string())),
            ("paths", lines(paths)),
            ("agents", lines(agents)),
            ("depth", quick.then(|| "quick".to_owned())),
        ];
        new.run_built_in(machine, "review", inputs).await
    }
}

/// A mistyped path would leave nothing to review, which in CI looks like a pass.
fn existing(machine: &Machine, path: String) -> Result<String> {
    if machine.cwd.join(&path).exists() {
        return Ok(path);
    }
    let error = Error::refused(format!("there is no file or folder {path}"));
    Err(error.hinting("put paths that are not in the working tree after `--`"))
}

/// A path as a team file has it, given one as the user typed it.
fn from_root(machine: &Machine, typed: &str) -> Result<String> {
    let path = real(&machine.cwd.join(typed));
    let inside = path.strip_prefix(machine.root());
    let inside = inside.map_err(|_| Error::refused(format!("{typed} is outside the project")))?;
    Ok(Path::new(".").join(inside).display().to_string())
}
