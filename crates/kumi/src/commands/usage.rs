//! `kumi usage`.

use kumi_client::{Spend, SpendByModel};
use kumi_core::{Account, Team};
use kumi_runtime::Machine;
use serde_json::{Value, json};

use crate::error::Result;
use crate::table::{Table, sections};
use crate::target::Reading;
use crate::terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    team: Reading,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// A name, its account, and what of that is unknown.
type Row<'a> = (&'a str, &'a Account, Vec<&'static str>);

impl Args {
    pub(crate) fn run(self, machine: &Machine) -> Result {
        let dir = self.team.find(machine)?;
        let (mut team, mut by_model) = (Team::default(), SpendByModel::default());
        dir.store()?.each_record(|record| {
            team.apply(&record);
            by_model.enter(&record.event, &team);
        })?;

        let members =
            team.members().map(|it| (it.name().as_str(), &it.account, Spend::unknown(it)));
        let tasks = team.tasks().map(|task| (task.id.as_str(), &task.account, Vec::new()));
        let models = by_model.accounts().map(|(model, account)| (model, account, Vec::new()));
        if self.json {
            let mut usage = object("team", (dir.name(), team.account(), Vec::new()));
            usage["total_cost_usd"] = json!(team.account().cost.usd());
            usage["members"] = members.map(|row| object("name", row)).collect();
            usage["tasks"] = tasks.map(|row| object("id", row)).collect();
            usage["models"] = models.map(|row| object("model", row)).collect();
            return terminal::print_json(&usage);
        }
        let members = table("MEMBER", members.chain([("(total)", team.account(), Vec::new())]));
        terminal::print(sections(&[&members, &table("TASK", tasks), &table("MODEL", models)]))
    }
}

fn object(key: &str, (name, account, unknown): Row<'_>) -> Value {
    let mut object = json!(Spend::from(account));
    object[key] = json!(name);
    if !unknown.is_empty() {
        object["unknown"] = json!(unknown);
    }
    object
}

fn table<'a>(title: &'static str, rows: impl Iterator<Item = Row<'a>>) -> Table<8> {
    let row = |(name, account, unknown): Row<'_>| {
        let known =
            |field, figure| if unknown.contains(&field) { "unknown".into() } else { figure };
        let tokens = |count: u64| known("usage", count.to_string());
        [
            name.to_owned(),
            account.requests.to_string(),
            tokens(account.usage.input_tokens),
            tokens(account.usage.cache_creation_input_tokens),
            tokens(account.usage.cache_read_input_tokens),
            tokens(account.usage.output_tokens),
            known("cost_usd", account.cost.to_string()),
            known("cost_usd", account.saved().to_string()),
        ]
    };
    let header =
        [title, ">REQUESTS", ">INPUT", ">CACHE WRITE", ">CACHE READ", ">OUTPUT", ">COST", ">SAVED"];
    Table::new(header, rows.map(row))
}
