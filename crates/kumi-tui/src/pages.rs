//! The pages that `/help`, `/usage` and `/config` show, written as Markdown.

use kumi_core::{Account, Cap, Team};

use crate::app::Project;
use crate::block::Block;
use crate::replica::Replica;
use crate::slash::SlashCommand;
use crate::text::tokens;

const KEYS: &str = "\
| Key | Does |
|---|---|
| `Enter` | Send. A member at work reads it with its next request |
| `Ctrl+J` `Alt+Enter` | New line |
| `Shift+↑↓` `Ctrl+P/N` `Tab` | Select a member |
| `Esc` | Go back, or interrupt the selected member |
| `Shift+Tab` | Cycle permission modes and delegate mode |
| `Ctrl+T` `Ctrl+R` `Ctrl+G` | Task board, timeline, grid |
| `Ctrl+O` | Unfold tool calls and details |
| `PgUp` `PgDn` `Home` `End` | Scroll, as the mouse wheel does |
| `Ctrl+F` | Search |
| `↑` `↓` | Earlier messages of yours |
| `@` `/` | Complete a file or a command |
| `Ctrl+C` | Clear the text, or quit |
";

/// The rows of a table that are laid out together, which bounds the cost of a frame.
const TABLE_ROWS: usize = 200;

pub(crate) fn help(commands: &[SlashCommand]) -> Vec<Block> {
    let row = |command: &SlashCommand| {
        let about = kumi_client::one_line(&command.description, 200);
        format!("| `/{}` | {} |\n", command.name, escape(&about))
    };
    let mut blocks = vec![Block::Markdown(KEYS.to_owned())];
    blocks.extend(tables("| Command | Does |\n|---|---|\n", commands.iter().map(row)));
    blocks
}

pub(crate) fn usage(Replica { team, by_model, .. }: &Replica) -> Vec<Block> {
    let (cost, saved) = (team.account().cost, team.account().saved());
    let unknown = team.word_unknown_cost().map(|it| format!(" ({})", escape(&it)));
    let unknown = unknown.unwrap_or_default();
    let mut blocks =
        vec![Block::Markdown(format!("**{cost}** in all{unknown}. Caches saved {saved}."))];
    blocks.extend(spend("Member", team.members().map(|it| (it.name().as_str(), &it.account))));
    blocks.extend(spend("Task", team.tasks().map(|task| (task.id.as_str(), &task.account))));
    blocks.extend(spend("Model", by_model.accounts()));
    blocks
}

fn spend<'a>(kind: &str, accounts: impl Iterator<Item = (&'a str, &'a Account)>) -> Vec<Block> {
    let heading = format!(
        "| {kind} | Requests | Input | Cached | Output | Cost | Saved |\n\
         |---|--:|--:|--:|--:|--:|--:|\n"
    );
    let row = |(name, account): (&str, &Account)| {
        let (usage, name) = (account.usage, escape(name));
        let [input, cached, output] =
            [usage.prompt_tokens(), usage.cache_read_input_tokens, usage.output_tokens].map(tokens);
        let (requests, cost, saved) = (account.requests, account.cost, account.saved());
        format!("| {name} | {requests} | {input} | {cached} | {output} | {cost} | {saved} |\n")
    };
    tables(&heading, accounts.map(row))
}

fn tables(heading: &str, rows: impl Iterator<Item = String>) -> Vec<Block> {
    let table = |rows: &[String]| Block::Markdown(format!("{heading}{}", rows.concat()));
    rows.collect::<Vec<_>>().chunks(TABLE_ROWS).map(table).collect()
}

pub(crate) fn configuration(team: &Team, project: &Project) -> Vec<Block> {
    let terms = team.terms();
    let limits = format!(
        "| For | Limit |\n|---|---|\n| Run | {} |\n| Each member | {} |\n| Each task | {} |\n\
         | Teammates | {} |\n",
        ceiling(&terms.run),
        ceiling(&terms.member),
        ceiling(&terms.task),
        terms.max_members,
    );
    let loaded = project.describe.as_ref().map(|describe| describe()).filter(|it| !it.is_empty());
    let loaded =
        loaded.unwrap_or_else(|| "No agents, skills, hooks or rules were found.".to_owned());
    vec![Block::Markdown(limits), Block::Text(loaded)]
}

fn ceiling(cap: &Cap) -> String {
    let parts = [
        cap.cost.map(|cost| cost.to_string()),
        cap.tokens.map(|count| format!("{} tokens", tokens(count))),
        cap.turns.map(|turns| format!("{turns} turns")),
        cap.seconds.map(|seconds| format!("{seconds} s")),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() { "none".to_owned() } else { parts.join(", ") }
}

/// `text` such that Markdown shows it as it is.
pub fn escape(text: &str) -> String {
    let escaped = |c: char| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]);
    text.replace('\n', " ").chars().flat_map(escaped).collect()
}
