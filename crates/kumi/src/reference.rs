//! Generates docs/cli.md from the command line's definition, and checks that it is current.

use std::fmt::Write;
use std::{env, fs};

use clap::{Arg, Command, CommandFactory};

use crate::cli::Cli;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/cli.md");
const INTRODUCTION: &str = include_str!("reference.md");

fn reference() -> String {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let mut page = format!("{INTRODUCTION}\n## Commands\n");
    describe(&root, &mut page);

    page += "\n## Flags of a run\n";
    let run = root.find_subcommand("run").unwrap();
    for heading in headings(run) {
        writeln!(page, "\n### {heading}").unwrap();
        page += &table(run.get_arguments().filter(|arg| arg.get_help_heading() == Some(heading)));
    }
    page
}

/// Adds a command and its subcommands. Flags under a heading are shared, so they are only linked.
fn describe(command: &Command, page: &mut String) {
    let usage = command.clone().render_usage().to_string();
    let usage =
        usage.trim_start_matches("Usage:").lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let (name, about) = (command.get_bin_name().unwrap_or("kumi"), command.get_about().unwrap());
    writeln!(page, "\n### `{name}`\n\n{about}.\n\n```text\n{usage}\n```").unwrap();
    *page += &table(command.get_arguments().filter(|arg| arg.get_help_heading().is_none()));

    let links: Vec<_> =
        headings(command).iter().map(|it| format!("[{it}](#{})", it.to_lowercase())).collect();
    if !links.is_empty() {
        writeln!(page, "\nIt also takes the flags under {}.", links.join(", ")).unwrap();
    }
    if let Some(examples) = command.get_after_help() {
        writeln!(page, "\n```text\n{examples}\n```").unwrap();
    }
    for subcommand in command.get_subcommands().filter(|it| !it.is_hide_set()) {
        describe(subcommand, page);
    }
}

fn headings(command: &Command) -> Vec<&str> {
    let shown = command.get_arguments().filter(|arg| !arg.is_hide_set());
    let mut headings: Vec<_> = shown.filter_map(Arg::get_help_heading).collect();
    headings.dedup();
    headings
}

fn table<'a>(args: impl Iterator<Item = &'a Arg>) -> String {
    let rows: String =
        args.filter(|arg| !arg.is_hide_set() && arg.get_id() != "help").map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn row(arg: &Arg) -> String {
    let short = arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let mut meaning = arg.get_help().unwrap().to_string().replace('*', r"\*");
    let values: Vec<_> =
        arg.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())).collect();
    if !values.is_empty() {
        write!(meaning, ": {}", values.join(", ")).unwrap();
    }
    let name = format!("{short}{arg}").replace('|', r"\|");
    format!("| `{name}` | {meaning} |\n")
}

#[test]
fn the_reference_is_current() {
    if env::var_os("KUMI_UPDATE_DOCS").is_some() {
        fs::write(PATH, reference()).unwrap();
    }
    let is_current = fs::read_to_string(PATH).unwrap() == reference();
    assert!(
        is_current,
        "docs/cli.md is stale: run `KUMI_UPDATE_DOCS=1 cargo test -p kumi reference`"
    );
}
