//! `kumi inspect`.

use std::path::Path;

use kumi_config::{Inventory, ListedFile};
use kumi_runtime::Machine;

use crate::error::Result;
use crate::flags::Configuration;
use crate::table::{Table, list, optional, sections};
use crate::terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    configuration: Configuration,
}

impl Args {
    pub(crate) fn run(self, machine: &Machine) -> Result {
        let inventory = Inventory::take(&machine.sources(&self.configuration.options()));
        if self.json {
            return terminal::print_json(&inventory);
        }
        let text = describe(&inventory, &machine.cwd);
        terminal::print_or_say(text, "There is no configuration here.")
    }
}

pub(super) fn describe(inventory: &Inventory, cwd: &Path) -> String {
    let Inventory {
        agents,
        skills,
        commands,
        hooks,
        permissions,
        mcp_servers,
        instructions,
        problems,
    } = inventory;
    let short = |path: &Path| path.strip_prefix(cwd).unwrap_or(path).display().to_string();
    let file = |file: &ListedFile| [file.name.clone(), short(&file.path)];
    let agents = agents.iter().map(|agent| {
        let tools = optional(agent.tools.as_ref().map(list));
        [agent.name.clone(), short(&agent.path), optional(agent.model.as_ref()), tools]
    });
    let rules =
        [("allow", &permissions.allow), ("ask", &permissions.ask), ("deny", &permissions.deny)];
    let rules = rules
        .into_iter()
        .flat_map(|(kind, rules)| rules.iter().map(move |rule| [kind.to_owned(), rule.clone()]));
    let problems: String =
        problems.iter().map(|it| format!("\n{}: {}", short(&it.path), it.message)).collect();
    sections(&[
        &Table::new(["INSTRUCTIONS"], instructions.iter().map(|file| [short(&file.path)])),
        &Table::new(["AGENT", "FILE", "MODEL", "TOOLS"], agents),
        &Table::new(["SKILL", "FILE"], skills.iter().map(file)),
        &Table::new(["COMMAND", "FILE"], commands.iter().map(file)),
        &Table::new(
            ["HOOK", "FILE"],
            hooks.iter().map(|hook| [hook.event.clone(), short(&hook.path)]),
        ),
        &Table::new(["PERMISSION", "RULE"], rules),
        &Table::new(["MCP SERVER"], mcp_servers.iter().map(|server| [server.name.clone()])),
        &if problems.is_empty() { problems } else { format!("PROBLEMS{problems}") },
    ])
}
