//! The command line: which commands there are, and which module carries out each.

use clap::{Arg, Parser, Subcommand};
use kumi_runtime::Machine;

use crate::commands::*;
use crate::error::Result;
use crate::hosting;

const EXAMPLES: &str = "\
Examples:
  kumi                                  Open the terminal UI with a lead
  kumi review                           Review your uncommitted changes
  kumi run \"Add tests for src/parser\"   Give a lead a job, with no UI
  kumi run --team release.yaml          Run a team file
  kumi status                           See how the latest team stands

Plain `kumi` and `kumi -p` take the flags that `kumi run --help` lists.";

/// Runs a team of coding agents on a repository
#[derive(Debug, Parser)]
#[command(name = "kumi", version, max_term_width = 100, after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, mut_args = hide_run_flags)]
pub(crate) struct Cli {
    /// Run with no UI and print the result, as `kumi run` does
    #[arg(short, long)]
    print: bool,
    #[command(flatten)]
    ui: ui::Args,
    #[command(flatten)]
    run: run::Args,
    #[command(subcommand)]
    command: Option<Command>,
}

/// Keeps the first page of help to the commands. The flags of a run are those under headings.
fn hide_run_flags(arg: Arg) -> Arg {
    if arg.get_help_heading().is_some() { arg.hide(true) } else { arg }
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run a lead or a team file with no UI, until the team has settled
    #[command(after_help = run::EXAMPLES)]
    Run(run::Args),
    /// Review a change for security, performance and tests
    #[command(after_help = review::EXAMPLES)]
    Review(review::Args),
    /// Build something from a specification
    #[command(after_help = build::EXAMPLES)]
    Build(build::Args),
    /// Find the cause of a bug by testing rival hypotheses
    #[command(after_help = hunt::EXAMPLES)]
    Hunt(hunt::Args),
    /// Argue a question out, and give a verdict
    #[command(after_help = debate::EXAMPLES)]
    Debate(debate::Args),
    /// Carry on a paused, interrupted or crashed team, or print a finished one's result
    #[command(after_help = resume::EXAMPLES)]
    Resume(resume::Args),
    /// Open the terminal UI on a running team
    Attach(attach::Args),
    /// Let your own coding agent lead or join a team, as its MCP server
    #[command(after_help = mcp::EXAMPLES)]
    Mcp(mcp::Args),
    /// Offer this machine's workspaces to teams that run with --nats
    #[command(after_help = worker::EXAMPLES)]
    Worker(worker::Args),

    /// List this project's teams, the latest first
    Ls(ls::Args),
    /// Show how a team stands
    Status(status::Args),
    /// Show a team's task list
    Tasks(tasks::Args),
    /// Show what happened in a team, or one member's whole conversation
    #[command(after_help = log::EXAMPLES)]
    Log(log::Args),
    /// Show tokens, cost and cache savings by member, task and model
    Usage(usage::Args),

    /// Send a message to a member of a live team
    #[command(after_help = send::EXAMPLES)]
    Send(send::Args),
    /// Add a teammate to a live team
    #[command(after_help = spawn::EXAMPLES)]
    Spawn(spawn::Args),
    /// Stop a member, or suspend the whole team
    Stop(stop::Args),
    /// Answer what a member asks: a tool call, a plan or a question
    #[command(after_help = approve::EXAMPLES)]
    Approve(approve::Args),
    /// Change a member of a live team
    Member(member::Args),

    /// Show the changes of a run or a task
    #[command(after_help = diff::EXAMPLES)]
    Diff(diff::Args),
    /// Take back the changes of a run or a task, keeping later ones
    #[command(after_help = undo::EXAMPLES)]
    Undo(undo::Args),
    /// Write an HTML page about a run: timeline, tasks, cost, mail, changes and findings
    Report(report::Args),
    /// Remove ended teams, and with them what `diff` and `undo` read
    Clean(clean::Args),

    /// List the team files, print one, or save a team as one
    #[command(after_help = teams::EXAMPLES)]
    Teams(teams::Args),
    /// Show what configuration there is, and where it comes from
    Inspect(inspect::Args),
    /// Let this project's hooks, servers and permission rules apply
    Trust(trust::Args),
    /// Read and change Kumi's own settings
    #[command(after_help = config::EXAMPLES)]
    Config(config::Args),
    /// Check the set-up, without contacting anything
    Doctor(doctor::Args),
    /// Print a completion script for a shell
    #[command(after_help = completions::EXAMPLES)]
    Completions(completions::Args),
    /// Write the manual pages into a folder
    #[command(after_help = man::EXAMPLES)]
    Man(man::Args),

    /// Be the host that `--detach` starts
    #[command(hide = true)]
    Host,
}

impl Cli {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        match self.command {
            Some(command) => command.run(machine).await,
            None if self.print => self.run.run(machine).await,
            None => self.ui.run(machine, self.run).await,
        }
    }
}

impl Command {
    async fn run(self, machine: &Machine) -> Result {
        match self {
            Self::Run(args) => args.run(machine).await,
            Self::Review(args) => args.run(machine).await,
            Self::Build(args) => args.run(machine).await,
            Self::Hunt(args) => args.run(machine).await,
            Self::Debate(args) => args.run(machine).await,
            Self::Resume(args) => args.run(machine).await,
            Self::Attach(args) => args.run(machine).await,
            Self::Mcp(args) => args.run(machine).await,
            Self::Worker(args) => args.run(machine).await,
            Self::Ls(args) => args.run(machine),
            Self::Status(args) => args.run(machine),
            Self::Tasks(args) => args.run(machine),
            Self::Log(args) => args.run(machine).await,
            Self::Usage(args) => args.run(machine),
            Self::Send(args) => args.run(machine).await,
            Self::Spawn(args) => args.run(machine).await,
            Self::Stop(args) => args.run(machine).await,
            Self::Approve(args) => args.run(machine).await,
            Self::Member(args) => args.run(machine).await,
            Self::Diff(args) => args.run(machine),
            Self::Undo(args) => args.run(machine),
            Self::Report(args) => args.run(machine),
            Self::Clean(args) => args.run(machine).await,
            Self::Teams(args) => args.run(machine),
            Self::Inspect(args) => args.run(machine),
            Self::Trust(args) => args.run(machine),
            Self::Config(args) => args.run(machine),
            Self::Doctor(args) => args.run(machine).await,
            Self::Completions(args) => args.run(),
            Self::Man(args) => args.run(),
            Self::Host => hosting::detach::serve(machine).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_definition_is_consistent() {
        Cli::command().debug_assert();
    }

    fn examples(command: &clap::Command) -> Vec<String> {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let own = help.lines().filter_map(|line| line.strip_prefix("  ")).map(str::to_owned);
        own.chain(command.get_subcommands().flat_map(examples)).collect()
    }

    #[test]
    fn every_example_in_the_help_is_accepted() {
        let examples = examples(&Cli::command());
        assert!(!examples.is_empty());
        for example in examples {
            // A remark follows after two spaces.
            let words = shlex::split(example.split("  ").next().unwrap()).unwrap();
            let start = words.iter().rposition(|word| word == "kumi").unwrap();
            let line =
                words[start..].iter().take_while(|word| !["|", "<", ">"].contains(&word.as_str()));
            Cli::try_parse_from(line).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }

    #[test]
    fn a_prompt_after_print_is_never_a_command() {
        let cli = Cli::try_parse_from(["kumi", "-p", "review"]).unwrap();
        assert!(cli.print && cli.command.is_none());
        assert_eq!(cli.run.prompt.as_deref(), Some("review"));
    }
}
