//! An outside agent chooses its own model and effort, and whoever asks for others is told so.

use crate::support::World;
use crate::support::story::{finish, has, lacks};

const TEAM: &str = "
members:
  - {name: named, driver: cat, model: opus, effort: max}
  - {name: cast, driver: cat, agent: critic}
  - {name: plain, driver: cat}
  - {name: own}
tasks: [{id: job, subject: Work, owner: own}]
";

fn warnings(flags: &[&str]) -> String {
    let world = World::repository(&[
        ("team.yaml", TEAM),
        (".claude/agents/critic.md", "---\nname: critic\ndescription: Carps\nmodel: haiku\n---\n"),
    ]);
    world.write("~/.claude/settings.json", r#"{"model": "sonnet", "effortLevel": "medium"}"#);
    world.server.respond(finish);
    world.run(&[&["run", "--team", "team.yaml"], flags].concat()).exits(0).stderr
}

#[test]
fn a_choice_in_a_team_or_agent_file_is_named_but_a_default_in_settings_is_not() {
    let warnings = warnings(&[]);

    has(&warnings, "named: model opus is ignored");
    has(&warnings, "named: effort max is ignored");
    has(&warnings, "cast: model haiku is ignored");
    lacks(&warnings, "plain: ");
}

#[test]
fn a_choice_by_flag_is_named() {
    let warnings = warnings(&["--teammate-model", "opus", "--effort", "low"]);

    has(&warnings, "plain: model opus is ignored");
    has(&warnings, "plain: effort low is ignored");
}
