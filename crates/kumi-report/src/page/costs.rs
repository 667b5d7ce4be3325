//! Tables of what each member and each task used, and what caching saved.

use kumi_core::{Account, Money, Team};
use maud::{Markup, html};

use super::color;

pub(super) fn tables(team: &Team) -> Markup {
    let members =
        team.members().map(|it| (it.name().as_str(), color(team, Some(it.name())), &it.account));
    let tasks = team.tasks().map(|it| (it.id.as_str(), color(team, it.owner()), &it.account));
    html! {
        (table("Member", members.collect(), team.account()))
        (table("Task", tasks.collect(), team.account()))
        @if let Some(unknown) = team.word_unknown_cost() { p.legend { "(" (unknown) ")" } }
    }
}

fn table(title: &str, rows: Vec<(&str, String, &Account)>, total: &Account) -> Markup {
    // Models without a price are compared by their tokens.
    let weight = |account: &Account| match total.cost {
        Money::ZERO => account.usage.total_tokens(),
        _ => account.cost.nanos(),
    };
    let heaviest = rows.iter().map(|(.., account)| weight(account)).max().unwrap_or(0).max(1);
    html! {
        @if !rows.is_empty() {
            .card.scroll { table {
                thead { tr {
                    th { (title) } th {}
                    @for heading in ["Requests", "Input", "From cache", "Output", "Cost", "Saved"] { th { (heading) } }
                } }
                tbody { @for (name, color, account) in &rows {
                    tr class=(color) {
                        td { (name) }
                        td.share { i style={"width:" (weight(account).saturating_mul(100) / heaviest) "%"} {} }
                        @for cell in cells(account) { td { (cell) } }
                    }
                } }
            } }
        }
    }
}

fn cells(account: &Account) -> [String; 6] {
    let (usage, prompt) = (account.usage, account.usage.prompt_tokens());
    [
        account.requests.to_string(),
        grouped(prompt),
        format!("{}%", usage.cache_read_input_tokens.saturating_mul(100) / prompt.max(1)),
        grouped(usage.output_tokens),
        account.cost.to_string(),
        account.saved().to_string(),
    ]
}

/// Such as `1,204,377`.
pub(super) fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    use kumi_core::{Actor, Event, Kind, Profile, Record, Timestamp};
    use serde_json::json;

    use super::*;

    #[test]
    fn an_outside_agent_of_unknown_cost_is_not_shown_as_free() {
        let spec = serde_json::from_value(json!({"name": "guest", "driver": "codex"})).unwrap();
        let profile = Profile { spec, kind: Kind::Teammate, creator: Actor::User, can_edit: true };
        let mut team = Team::default();
        team.apply(&Record {
            at: Timestamp(0),
            event: Event::MemberJoined { profile: Box::new(profile) },
        });
        let page = tables(&team).into_string();
        assert!(page.contains("cost unknown for"), "{page}");
    }
}
